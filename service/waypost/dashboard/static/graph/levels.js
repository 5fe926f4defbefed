// The API draws a graph flat, with ids such as `after_sales:refund`. This gives it back its nesting.

export const START = "__start__";
export const END = "__end__";

/** A level is `{nodes, edges}`. A node is `{id, name}`, with a `level` of its own if it is a subgraph. */
export function levelOf(drawing, prefix = "") {
  const inside = (id) => String(id).startsWith(prefix);
  const nameHere = (id) => String(id).slice(prefix.length).split(":")[0];
  const nodes = new Map();
  for (const { id } of drawing.nodes.filter((node) => inside(node.id))) {
    const name = nameHere(id);
    if (nodes.has(name)) continue;
    nodes.set(name, {
      id: prefix + name,
      name,
      level: prefix + name === String(id) ? null : levelOf(drawing, `${prefix}${name}:`),
    });
  }
  const edges = new Map();
  for (const edge of drawing.edges.filter(({ source, target }) => inside(source) && inside(target))) {
    const [source, target] = [nodes.get(nameHere(edge.source)), nodes.get(nameHere(edge.target))];
    if (source !== target || !source.level)
      edges.set(edgeKey(source.id, target.id), { ...edge, source: source.id, target: target.id });
  }
  // LangGraph adds nodes of its own, such as error handlers, that no edge leads to.
  const joined = new Set([...edges.values()].flatMap(({ source, target }) => [source, target]));
  const shown = [...nodes.values()].filter((node) => joined.has(node.id) || !node.name.startsWith("__"));
  return { nodes: shown.sort((a, b) => (b.name === START) - (a.name === START)), edges: [...edges.values()] };
}

export const edgeKey = (source, target) => JSON.stringify([source, target]);
