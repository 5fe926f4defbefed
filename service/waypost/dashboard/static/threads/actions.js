// Stopping a run, and trying one again.

import { mayChange } from "../api/session.js";
import { cancelRun, runLike } from "../api/threads.js";
import { button } from "../parts/controls.js";

const AGAIN = { error: "Retry", timeout: "Retry", interrupted: "Continue" };

export function runActions(watch) {
  const {
    activeRun,
    runs: [latest],
    state,
  } = watch;
  if (!latest || !mayChange(state)) return null;
  const act = (label, action) => button(label, () => action().finally(() => watch.refresh()));
  if (activeRun) return act("Cancel run", () => cancelRun(activeRun));
  // An open question is the way on, if there is one.
  if (!AGAIN[latest.status] || watch.reviews.length) return null;
  // Steps that were saved are not run again. If none was, the input has yet to be applied.
  const saved = state.metadata.run_id === latest.run_id || state.metadata.source === "update";
  return act(AGAIN[latest.status], () => runLike(latest, { input: saved ? null : latest.kwargs.input }));
}
