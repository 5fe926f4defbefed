// A thread's checkpoints and runs.

import { get, path, post } from "./http.js";

const WITHOUT_VALUES = ["next", "tasks", "metadata", "created_at", "checkpoint_id", "parent_checkpoint_id"];

/** What a run must stream for the dashboard to show its tokens and nodes. */
export const LIVE = { stream_mode: ["messages-tuple", "tasks"], stream_subgraphs: true };

export const isActive = (run) => run.status === "pending" || run.status === "running";

/** Newest first, and without their values: each would repeat the whole conversation. */
export function checkpointsOf(threadId, query, signal) {
  return post(path`threads/${threadId}/history`, { select: WITHOUT_VALUES, ...query }, signal);
}

export async function valuesAt(threadId, checkpoint, signal) {
  if (!checkpoint.checkpoint_id) return {};
  return (await post(path`threads/${threadId}/state/checkpoint`, { checkpoint, select: ["values"] }, signal)).values;
}

/** The subgraphs that are under way, outermost first, as `{name, values}`. With `interruptId`, those that ask it. */
export function subgraphStates(state, interruptId) {
  const asks = (task) => !interruptId || task.interrupts.some(({ id }) => id === interruptId);
  return state.tasks
    .filter((task) => task.state && asks(task))
    .flatMap((task) => [{ name: task.name, values: task.state.values }, ...subgraphStates(task.state, interruptId)]);
}

export const getRun = (threadId, runId, signal) => get(path`threads/${threadId}/runs/${runId}`, {}, signal);
export const cancelRun = (run) => post(path`threads/${run.thread_id}/runs/${run.run_id}/cancel`);

/** Starts a run with the settings of `earlier`. With no `input` in `body`, it goes on from a checkpoint. */
export function runLike(earlier, body) {
  const { config, context, interrupt_before, interrupt_after, durability } = earlier.kwargs;
  const { configurable, ...settings } = config; // `configurable` mirrors `context`
  return post(path`threads/${earlier.thread_id}/runs`, {
    ...LIVE,
    assistant_id: earlier.assistant_id,
    multitask_strategy: "reject",
    config: settings,
    context,
    interrupt_before,
    interrupt_after,
    durability,
    ...body,
  });
}
