// Reads server-sent events. `EventSource` will not do: it cannot ask for a replay, nor for events of any name.

import { parseJson } from "../lib/json.js";

export async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const frames = (unfinished + chunk.value).split(/\r?\n\r?\n/);
    unfinished = frames.pop();
    for (const frame of frames) {
      const fields = Object.fromEntries(frame.split(/\r?\n/).map((line) => line.split(/: ?(.*)/s, 2)));
      if (fields.data) yield { name: fields.event, data: parseJson(fields.data) };
    }
  }
}
