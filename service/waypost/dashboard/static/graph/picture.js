// Draws a graph, with a subgraph as a box that opens.

import { svg } from "../lib/dom.js";
import { layOut } from "./layout.js";
import { END, edgeKey, START } from "./levels.js";

const NODE_HEIGHT = 30;
const LINE_HEIGHT = 14;
const PADDING = 14;
const LOOP = 20;
const ruler = new OffscreenCanvas(1, 1).getContext("2d");

/** Gives the `element`, with its `nodes` by id and its `edges` by key. */
export function drawGraph(level, { isOpen, toggle }) {
  ruler.font = `500 12px ${getComputedStyle(document.body).fontFamily}`;
  const parts = { nodes: new Map(), edges: new Map(), isOpen, toggle };
  const { group, width, height } = drawLevel(level, parts);
  const [wide, high] = [width + 2 * LOOP, height + 8];
  const element = svg(
    "svg.graph",
    {
      viewBox: `${-LOOP} -4 ${wide} ${high}`,
      width: wide,
      height: high,
      role: "group",
      "aria-label": "Nodes and edges",
    },
    group,
  );
  return { element, width: wide, height: high, nodes: parts.nodes, edges: parts.edges };
}

function drawLevel(level, parts) {
  const { boxes, edges, ...size } = layOut(
    level.nodes.map((node) => drawNode(node, parts)),
    level.edges,
  );
  for (const { group, x, y } of boxes) group.setAttribute("transform", `translate(${x} ${y})`);
  return {
    ...size,
    group: svg(
      "g",
      edges.map((edge) => drawEdge(edge, parts)),
      boxes.map((box) => box.group),
    ),
  };
}

function drawNode(node, parts) {
  const terminal = { [START]: "Start", [END]: "End" }[node.name.startsWith("__") && node.name];
  const open = node.level && parts.isOpen(node.id);
  // Middleware has names such as `HumanInTheLoopMiddleware.after_model`.
  const lines = node.level ? [`${open ? "−" : "+"} ${node.name}`] : (terminal ?? node.name).split(/(?<=.{12})(?=\.)/);
  const labelWidth = Math.max(...lines.map((line) => ruler.measureText(line).width)) + 24;
  const labelHeight = terminal ? 22 : NODE_HEIGHT + (lines.length - 1) * LINE_HEIGHT;
  const inner = open ? drawLevel(node.level, parts) : null;
  const width = Math.max(labelWidth, inner ? inner.width + 2 * PADDING : 0);
  const height = labelHeight + (inner ? inner.height + PADDING + 2 : 0);
  inner?.group.setAttribute("transform", `translate(${(width - inner.width) / 2} ${labelHeight + 2})`);

  const firstLine = (labelHeight - (lines.length - 1) * LINE_HEIGHT) / 2;
  const face = svg(
    "g.node",
    {
      "data-node": node.id,
      "data-kind": terminal ? "terminal" : open ? "open" : "step",
      ...(node.level ? opener(node, open, parts) : { role: "img" }),
    },
    svg("title"),
    svg("rect", { width, height, rx: terminal ? 11 : 8 }),
    lines.map((line, index) =>
      svg("text", { x: open ? labelWidth / 2 : width / 2, y: firstLine + index * LINE_HEIGHT }, line),
    ),
  );
  parts.nodes.set(node.id, face);
  return { id: node.id, width, height, group: svg("g", face, inner?.group) };
}

function opener(node, open, { toggle }) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    toggle(node.id);
  };
  return { role: "button", tabindex: 0, "aria-expanded": `${open}`, onclick: () => toggle(node.id), onkeydown };
}

function drawEdge({ source, target, conditional, data, points, loopsOn }, parts) {
  const [line, tip] = loopsOn ? loop(loopsOn) : curve(points);
  const group = svg(
    "g.edge",
    { "data-conditional": conditional },
    data && svg("title", `${data}`),
    svg("path.line", { d: line }),
    svg("path.tip", { d: tip }),
  );
  parts.edges.set(edgeKey(source, target), group);
  return group;
}

function curve(points) {
  const [endX, endY] = points.at(-1);
  const back = endY > points[0][1] ? -6 : 6;
  // The last bend ends short of the box, to leave the arrow's tip a straight run.
  const bends = points.map(([x, y], index) => [x, index >= points.length - 2 && y === endY ? y + back : y]);
  const segments = bends.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = bends[index];
    return `C${fromX} ${(fromY + y) / 2} ${x} ${(fromY + y) / 2} ${x} ${y}`;
  });
  return [`M${bends[0].join(" ")}${segments.join("")}L${endX} ${endY + back}`, `M${endX} ${endY}l-3.500 ${back}h7z`];
}

function loop({ x, y, width, height }) {
  const [right, middle] = [x + width, y + height / 2];
  return [`M${right} ${middle - 7}c${LOOP} -6 ${LOOP} 16 6 14`, `M${right} ${middle + 7}l6 -3.500v7z`];
}
