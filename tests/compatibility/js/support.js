// test_javascript.py starts the server, and sets these variables.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

const { SERVER_URL, GATE_FOLDER } = process.env;
assert(SERVER_URL && GATE_FOLDER, "Run these through pytest: tests/compatibility/test_javascript.py");

export const connection = { apiUrl: SERVER_URL, apiKey: null };

export const say = (content) => ({ messages: [{ type: "human", content }] });

/** With `path` as the input's `gate`, a gated node waits until `open` is called. */
export function newGate() {
  const path = join(GATE_FOLDER, randomUUID());
  return { path, open: () => writeFileSync(path, "") };
}

/** Calls `check` until it stops throwing. */
export async function eventually(check) {
  const deadline = Date.now() + 20_000;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await pause(20);
    }
  }
}

export async function collect(stream, until = () => false) {
  const parts = [];
  for await (const part of stream) {
    parts.push(part);
    if (until(part)) break;
  }
  return parts;
}
