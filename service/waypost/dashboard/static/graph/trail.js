// The way that a thread took through its graph since its latest input, read from its checkpoints.

import { checkpointsOf } from "../api/threads.js";
import { END, edgeKey } from "./levels.js";

const MOST_STEPS = 60;
const FEW_STEPS = 12;

/** Gives the `nodes` and `edges` that were taken. It goes into the subgraphs that the picture has. */
export async function trailOf(
  watch,
  level,
  trail = { nodes: new Set(), edges: new Set() },
  prefix = "",
  checkpoint = undefined,
) {
  const steps = await latestTurn(watch, checkpoint);
  const idsAt = (step) =>
    (step.tasks.length ? step.tasks.map((task) => task.name) : [END]).map((name) => prefix + name);
  steps.forEach((step, index) => {
    for (const id of idsAt(step)) {
      trail.nodes.add(id);
      for (const source of index ? idsAt(steps[index - 1]) : []) trail.edges.add(edgeKey(source, id));
    }
  });
  const tasks = steps.flatMap((step) => step.tasks);
  await Promise.all(
    level.nodes.map((node) => {
      const call = node.level && tasks.findLast((task) => task.name === node.name)?.checkpoint;
      // A subgraph that keeps no checkpoints has no history to read.
      return (
        call &&
        trailOf(watch, node.level, trail, `${node.id}:`, { checkpoint_ns: call.checkpoint_ns }).catch(() => null)
      );
    }),
  );
  return trail;
}

/** Oldest first. Following parents leaves out the branches that a fork abandoned. */
async function latestTurn({ threadId, signal }, checkpoint, limit = FEW_STEPS) {
  const history = await checkpointsOf(threadId, { limit, checkpoint }, signal);
  const byId = new Map(history.map((step) => [step.checkpoint_id, step]));
  const steps = [];
  for (let step = history[0]; step; step = byId.get(step.parent_checkpoint_id)) {
    steps.unshift(step);
    if (step.metadata.source === "input") return steps;
  }
  return history.length === FEW_STEPS && limit === FEW_STEPS
    ? latestTurn({ threadId, signal }, checkpoint, MOST_STEPS)
    : steps;
}

/** Where the thread stands now: node id to "running", "paused" or "failed". */
export function standingNodes(watch) {
  const found = new Map();
  const busy = Boolean(watch.activeRun);
  const visit = (state, prefix) => {
    for (const task of state?.tasks ?? []) {
      if (!state.next.includes(task.name) && !task.error && !task.interrupts.length) continue;
      found.set(prefix + task.name, busy ? "running" : task.error ? "failed" : "paused");
      visit(task.state, `${prefix}${task.name}:`);
    }
  };
  // A stream tells sooner than a checkpoint, but only if the run was asked for task events.
  if (watch.live?.visited.size) for (const id of watch.live.running.values()) found.set(id, "running");
  else visit(watch.state, "");
  return found;
}
