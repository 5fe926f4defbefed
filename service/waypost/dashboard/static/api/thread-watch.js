// Keeps one thread up to date. It holds a connection only while a run is under way and the tab is in view.

import { asMessage, messagesOf, textOf } from "../lib/messages.js";
import { coalesced, turns, whileVisible } from "../lib/pacing.js";
import { eventsOf } from "./events.js";
import { get, path, post, send } from "./http.js";
import { LiveRun } from "./live-run.js";
import { onReviewChange } from "./review-feed.js";
import { isActive } from "./threads.js";

const POLL_MS = 1500;
const REST_MS = 150;
const FRAME_MS = 40;
const SUMMARY = ["thread_id", "status", "metadata", "error", "created_at", "updated_at", "state_updated_at"];
export const RUNS_AT_ONCE = 20;

/** Fires `change` when what is stored has changed, and `progress` for that and for each streamed event. */
export class ThreadWatch extends EventTarget {
  /** Undefined until it is loaded, and null if there is no such thread. */
  thread;
  state;
  runs = [];
  /** Those that are pending. */
  reviews = [];
  live = null;
  /** Why the last refresh failed, if it did. */
  error = null;

  #stale = true;
  #following = null;
  #nextStream;
  #poll = coalesced(() => this.#load(), REST_MS);
  #progressed = coalesced(() => this.dispatchEvent(new Event("progress")), FRAME_MS);

  constructor(threadId, signal) {
    super();
    this.threadId = threadId;
    this.signal = signal;
    this.#nextStream = turns(signal);
    whileVisible(POLL_MS, signal, this.#poll);
    document.addEventListener("visibilitychange", () => this.#follow(), { signal });
    onReviewChange(signal, (review) => (review && review.thread_id !== threadId) || this.refresh());
    this.#poll();
  }

  on(event, listener) {
    this.addEventListener(event, listener, { signal: this.signal });
  }

  refresh() {
    this.#stale = true;
    this.#poll();
  }

  get assistantId() {
    return this.thread.metadata.assistant_id ?? this.thread.metadata.graph_id;
  }

  get activeRun() {
    return this.runs.findLast((run) => run.status === "running") ?? this.runs.findLast(isActive);
  }

  /** Those stored, then the input of a run that has not stored it yet, then those still being written. */
  get messages() {
    const stored = messagesOf(this.state?.values);
    const run = this.activeRun;
    const applied = run?.run_id === this.state?.metadata.run_id && this.state?.metadata.source !== "input";
    const sent = run && !applied ? [run.kwargs.input?.messages ?? []].flat().map(asMessage) : [];
    return [...stored, ...sent, ...this.streamedBeyond(stored)];
  }

  streamedBeyond(stored) {
    const ids = new Set(stored.map((message) => message.id));
    const unstored = (message) => !ids.has(message.id) && (textOf(message) || message.tool_calls?.length);
    return [...(this.live?.messages.values() ?? [])].filter(unstored);
  }

  async #load() {
    const { threadId, signal } = this;
    try {
      const [thread = null] = await post("threads/search", { ids: [threadId], select: SUMMARY }, signal);
      const moved = thread?.updated_at !== this.thread?.updated_at || thread?.status === "busy";
      if (!(moved || this.#stale || this.error || this.activeRun)) return;
      this.#stale = false;
      Object.assign(this, thread ? await this.#details() : { runs: [], reviews: [] }, { thread, error: null });
    } catch (error) {
      if (signal.aborted) return;
      this.error = error;
    }
    this.#follow();
    this.dispatchEvent(new Event("change"));
    this.#progressed();
  }

  /** The runs are read first: once one shows as ended, the state holds all that it wrote. */
  async #details() {
    const { threadId, signal } = this;
    const runs = await get(path`threads/${threadId}/runs`, { limit: RUNS_AT_ONCE }, signal);
    const [state, { items }] = await Promise.all([
      get(path`threads/${threadId}/state`, { subgraphs: true }, signal),
      get("reviews", { thread_id: threadId, status: "pending", order: "oldest", limit: 100 }, signal),
    ]);
    return { runs, state, reviews: items };
  }

  #follow() {
    const run = this.activeRun;
    if (this.live?.runId !== run?.run_id) this.live = run ? new LiveRun(run.run_id) : null;
    const wanted = run?.status === "running" && !document.hidden ? this.live : null;
    if (wanted === this.#following) return;
    this.#following = wanted;
    const signal = this.#nextStream();
    if (wanted) this.#stream(wanted, signal);
  }

  async #stream(live, signal) {
    try {
      const route = path`threads/${this.threadId}/runs/${live.runId}/stream`;
      const response = await send("GET", route, { headers: { "last-event-id": "-1" }, signal });
      for await (const event of eventsOf(response)) {
        live.apply(event);
        this.#progressed();
      }
      this.refresh();
    } catch {
      // The next poll joins again, if the run is still going.
    }
    if (!signal.aborted) this.#following = null;
  }
}
