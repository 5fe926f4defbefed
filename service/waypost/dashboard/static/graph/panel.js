// The picture of a graph, marked with where a thread has been and where it is.

import { drawingOf } from "../api/assistants.js";
import { fill, h } from "../lib/dom.js";
import { coalesced } from "../lib/pacing.js";

import { levelOf } from "./levels.js";
import { drawGraph } from "./picture.js";
import { standingNodes, trailOf } from "./trail.js";

const SMALLEST_SCALE = 0.75; // below this the names cannot be read, so the picture scrolls
const REST_MS = 500;
const LEGEND = ["taken", "running", "paused", "failed"];

/** With no `watch`, it shows the graph alone. */
export function graphPanel(assistantId, watch) {
  const canvas = h("div.canvas", { tabindex: 0, role: "group", "aria-label": "Graph picture" });
  const legend = h("div.meta", Boolean(watch) && LEGEND.map((mark) => h("span.legend", { "data-mark": mark }, mark)));

  const element = h("section.graph-panel", h("div.spread", h("h2", "Graph"), legend), canvas);
  const chosen = new Map(); // the subgraphs that the reader opened or closed
  let level = null;
  let picture = null;
  let opened = "";
  let trail = { nodes: new Set(), edges: new Set() };
  let shownAt;

  const wasAt = (id) => trail.nodes.has(id) || Boolean(watch?.live?.visited.has(id));
  const subgraphs = ({ nodes }) => nodes.flatMap((node) => (node.level ? [node.id, ...subgraphs(node.level)] : []));
  // Left alone, the outermost subgraphs on the path are open, and any in which the thread now stands.
  const isOpen = (id) =>
    chosen.get(id) ??
    ((wasAt(id) && !id.includes(":")) || Boolean(watch && !watch.activeRun && standingNodes(watch).has(id)));

  function toggle(id) {
    chosen.set(id, !isOpen(id));
    show();
    picture.nodes.get(id).focus({ preventScroll: true });
  }

  function show() {
    const wanted = JSON.stringify(subgraphs(level).filter(isOpen));
    if (wanted !== opened) {
      opened = wanted;
      picture = drawGraph(level, { isOpen, toggle });
      picture.element.style.minWidth = `${picture.width * SMALLEST_SCALE}px`;
      picture.element.style.minHeight = `${picture.height * SMALLEST_SCALE}px`;
      fill(canvas, picture.element);
    }
    const standing = watch ? standingNodes(watch) : new Map();
    for (const [id, node] of picture.nodes) {
      node.dataset.mark = standing.get(id) ?? (wasAt(id) ? "taken" : "");
      node.firstChild.textContent = [id.split(":").at(-1), node.dataset.mark].filter(Boolean).join(", ");
    }
    for (const [key, edge] of picture.edges) edge.toggleAttribute("data-taken", trail.edges.has(key));
    reveal([...standing.keys()].findLast((id) => picture.nodes.has(id)));
  }

  /** Scrolls the picture, and never the page, when the thread moves. */
  function reveal(id) {
    if (!id || shownAt === opened + id) return;
    shownAt = opened + id;
    const [node, frame] = [picture.nodes.get(id), canvas].map((each) => each.getBoundingClientRect());
    canvas.scrollBy(
      node.x + node.width / 2 - frame.x - frame.width / 2,
      node.y + node.height / 2 - frame.y - frame.height / 2,
    );
  }

  async function start() {
    try {
      level = levelOf(await drawingOf(assistantId));
    } catch (error) {
      fill(canvas, h("p.muted", `The graph cannot be drawn. ${error.message}`));
      return;
    }
    show();
    if (!watch) return;
    let readAt;
    const retrace = coalesced(async () => {
      const at = JSON.stringify([
        watch.state?.checkpoint_id,
        watch.thread?.updated_at,
        [...standingNodes(watch).keys()],
      ]);
      if (!watch.thread || watch.error || at === readAt) return;
      trail = await trailOf(watch, level);
      readAt = at;
      show();
    }, REST_MS);
    watch.on("progress", show);
    watch.on("change", retrace);
    retrace();
  }

  start();
  return element;
}
