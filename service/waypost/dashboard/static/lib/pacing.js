// Keeps repeated work from piling up.

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Runs `work` at once. Calls made while it runs, or within `restMs` after, add up to one more run. */
export function coalesced(work, restMs = 0) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      try {
        await work();
      } catch (error) {
        Promise.reject(error); // reported as unhandled, without costing the run that is wanted next
      }
      await sleep(restMs);
    }
    running = false;
  };
}

/** Calls `work` every `ms` while the tab is in view, and when it comes back into view. */
export function whileVisible(ms, signal, work) {
  const ifVisible = () => document.hidden || work();
  const timer = setInterval(ifVisible, ms);
  document.addEventListener("visibilitychange", ifVisible, { signal });
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** Returns a function that gives a fresh signal and aborts the one before. All end with `parent`. */
export function turns(parent) {
  let current = new AbortController();
  return () => {
    current.abort();
    current = new AbortController();
    return AbortSignal.any([parent, current.signal]);
  };
}
