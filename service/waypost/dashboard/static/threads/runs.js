// A thread's runs, with how long each took and why it failed.

import { get, path } from "../api/http.js";
import { mayChange } from "../api/session.js";
import { RUNS_AT_ONCE } from "../api/thread-watch.js";
import { cancelRun, isActive } from "../api/threads.js";
import { h, keyedList } from "../lib/dom.js";
import { messagesOf, textOf } from "../lib/messages.js";
import { ago, duration } from "../lib/time.js";
import { inWords, shorten } from "../lib/words.js";
import { button } from "../parts/controls.js";
import { failure, runBadge } from "../parts/notices.js";
import { jsonView } from "../parts/values.js";

export function runList(watch) {
  const list = h("ol.stack");
  const runs = new Map();
  const draw = keyedList(list, {
    key: (run) => run.run_id,
    facts: (run) => run.status,
    draw: (run) => runView(run, watch),
  });
  const older = button(
    "Show older runs",
    async () => {
      const page = await get(
        path`threads/${watch.threadId}/runs`,
        { limit: RUNS_AT_ONCE, offset: runs.size },
        watch.signal,
      );
      older.hidden = page.length < RUNS_AT_ONCE;
      add(page);
    },
    "quiet",
  );

  function add(page) {
    for (const run of page) runs.set(run.run_id, run);
    draw([...runs.values()].sort((a, b) => new Date(b.created_at) - new Date(a.created_at)));
  }

  function reload() {
    if (runs.size <= RUNS_AT_ONCE) {
      runs.clear();
      older.hidden = watch.runs.length < RUNS_AT_ONCE;
    }
    add(watch.runs);
  }

  watch.on("change", reload);
  return { element: h("div.stack", list, older), reload };
}

function cause({ input, command }) {
  if (command?.resume) return "Resumed with an answer";
  if (input == null) return "Continued from a checkpoint";
  const said = messagesOf(input).at(-1);
  return shorten(said ? textOf(said) : inWords(input)) || "Started with empty input";
}

function runView(run, watch) {
  const cancel =
    isActive(run) && mayChange(watch.state) && button("Cancel", () => cancelRun(run).finally(() => watch.refresh()));
  const timing = run.started_at &&
    run.ended_at && [
      h("span", `took ${duration(run.started_at, run.ended_at)}`),
      h("span", `queued ${duration(run.created_at, run.started_at)}`),
    ];
  return h(
    "li.card.stack.run",
    h("div.spread", h("strong.text", cause(run.kwargs)), cancel),
    h("div.meta", runBadge(run.status), ago(run.created_at), timing, h("span.clipped", run.run_id)),
    run.error && failure("The run failed.", run.error),
    jsonView(run.kwargs, "Request"),
  );
}
