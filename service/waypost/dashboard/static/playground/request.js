// The request that starts a run: sent, or written out for a terminal.

import { idempotentPost, path, post, urlOf } from "../api/http.js";
import { session } from "../api/session.js";
import { LIVE } from "../api/threads.js";
import { h } from "../lib/dom.js";
import { pretty } from "../lib/json.js";
import { button } from "../parts/controls.js";
import { openDialog } from "../parts/dialog.js";
import { toast } from "../parts/notices.js";
import { codeBlock } from "../parts/values.js";

const postOnce = idempotentPost();

/** In the background, so that it outlives the page. Gives the thread's id, which is a new one if none was given. */
export async function startRun(body, threadId) {
  const id = threadId ?? (await post("threads", {})).thread_id;
  await postOnce(path`threads/${id}/runs`, { ...body, ...LIVE });
  return id;
}

export function showCurl(body, threadId) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const lines = [
    `curl -N ${quoted(urlOf(threadId ? path`threads/${threadId}/runs/stream` : "runs/stream"))}`,
    "-H 'content-type: application/json'",
    session.credentials_required && '-H "x-api-key: $KEY"',
    `-d ${quoted(pretty({ ...body, stream_mode: ["messages-tuple", "updates"], stream_subgraphs: true }))}`,
  ];
  const command = codeBlock(lines.filter(Boolean).join(" \\\n  "));
  // Selecting comes first: over plain HTTP there is no clipboard, and the reader copies by hand.
  const copy = async () => {
    getSelection().selectAllChildren(command);
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(command.textContent);
    toast("Copied");
  };
  openDialog("This request as curl", () => [command, h("div.actions", button("Copy", copy, "primary"))]);
}
