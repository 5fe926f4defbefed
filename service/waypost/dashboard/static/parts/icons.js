// Line icons on a 20-unit grid.

import { svg } from "../lib/dom.js";

const PATHS = {
  inbox: "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  threads: "M3 4h14v10H9l-4 3v-3H3zM7 7.500h6M7 10.500h4",
  playground: "M6 4l10 6-10 6z",
  history: "M10 3a7 7 0 100 14 7 7 0 000-14zM10 6v4l3 2",
  check: "M4 10.500l4 4 8-9",
  back: "M12 4l-6 6 6 6",
  next: "M8 4l6 6-6 6",
  tool: "M11 3L5 11h4.500L9 17l6-8h-4.500z",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
