// Places boxes in layers from top to bottom, and routes edges between them (after Sugiyama).

const LAYER_GAP = 34;
const BOX_GAP = 18;
const LANE_GAP = 10;
const SWEEPS = 8;

/**
 * `boxes` are `{id, width, height}` and `edges` are `{source, target}`; the first box is the entry. Gives the size of
 * the whole, each box with the `x` and `y` of its corner, and each edge with the `points` that it passes.
 */
export function layOut(boxes, edges) {
  const spots = new Map(boxes.map((box) => [box.id, { ...box, above: [], below: [] }]));
  const links = pointDownwards(
    spots,
    edges.filter((edge) => edge.source !== edge.target),
  );
  const layers = stack(spots, links);
  order(layers);
  const size = place(layers);
  const loops = edges
    .filter((edge) => edge.source === edge.target)
    .map((edge) => ({ ...edge, loopsOn: spots.get(edge.source) }));
  const routed = links.map((each) => ({ ...each.edge, points: route(each) }));
  for (const spot of spots.values()) spot.x = spot.middle - spot.width / 2;
  return { ...size, boxes: [...spots.values()], edges: [...routed, ...loops] };
}

/** Turns round each edge that closes a cycle. */
function pointDownwards(spots, edges) {
  const links = [];
  const finished = new Map();
  const visit = (id) => {
    finished.set(id, false);
    for (const edge of edges.filter(({ source }) => source === id)) {
      const turned = finished.get(edge.target) === false;
      const [from, to] = turned ? [edge.target, id] : [id, edge.target];
      links.push({ edge, turned, from: spots.get(from), to: spots.get(to) });
      if (!finished.has(edge.target)) visit(edge.target);
    }
    finished.set(id, true);
  };
  for (const id of spots.keys()) if (!finished.has(id)) visit(id);
  return links;
}

/** Puts each box below all that lead to it. An edge gets a lane of its own in each layer that it crosses. */
function stack(spots, links) {
  const depthOf = (spot) => {
    spot.depth ??= Math.max(0, ...links.filter(({ to }) => to === spot).map(({ from }) => depthOf(from) + 1));
    return spot.depth;
  };
  const layers = Array.from({ length: Math.max(0, ...[...spots.values()].map(depthOf)) + 1 }, () => []);
  for (const spot of spots.values()) layers[spot.depth].push(spot);
  for (const link of links) {
    const lanes = layers.slice(link.from.depth + 1, link.to.depth).map((layer) => {
      const lane = { width: 0, height: 0, above: [], below: [] };
      layer.push(lane);
      return lane;
    });
    link.chain = [link.from, ...lanes, link.to];
    link.chain.slice(1).forEach((spot, index) => {
      spot.above.push(link.chain[index]);
      link.chain[index].below.push(spot);
    });
  }
  return layers;
}

const mean = (spots, key) => spots.reduce((sum, spot) => sum + spot[key], 0) / spots.length;

function sweep(layers, visit) {
  for (let round = 0; round < SWEEPS; round++) {
    const upwards = round % 2 === 0;
    for (const layer of upwards ? layers.toReversed() : layers) visit(layer, upwards ? "below" : "above");
  }
}

/** Sorts each layer by where its neighbours are, which undoes most crossings. */
function order(layers) {
  const renumber = (layer) => {
    for (const [index, spot] of layer.entries()) spot.rank = (index + 0.5) / layer.length;
  };
  layers.forEach(renumber);
  sweep(layers, (layer, side) => {
    const pull = new Map(layer.map((spot) => [spot, spot[side].length ? mean(spot[side], "rank") : spot.rank]));
    renumber(layer.sort((a, b) => pull.get(a) - pull.get(b)));
  });
}

function place(layers) {
  for (const layer of layers) spread(layer, () => 0);
  sweep(layers, (layer) => spread(layer, (spot) => mean([...spot.above, ...spot.below, spot], "middle")));
  sweep(layers, (layer, side) => spread(layer, (spot) => mean(spot[side].length ? spot[side] : [spot], "middle")));
  const all = layers.flat();
  const left = Math.min(...all.map((spot) => spot.middle - spot.width / 2));
  let top = 0;
  for (const layer of layers) {
    const height = Math.max(0, ...layer.map((spot) => spot.height));
    for (const spot of layer)
      Object.assign(spot, {
        middle: spot.middle - left,
        y: top + (height - spot.height) / 2,
        top,
        bottom: top + height,
      });
    top += height + LAYER_GAP;
  }
  return { width: Math.max(0, ...all.map((spot) => spot.middle + spot.width / 2)), height: top - LAYER_GAP };
}

/** Brings each spot as near to where it wants to be as its neighbours allow: those that collide move as one. */
function spread(layer, wanted) {
  const groups = [];
  let offset = 0;
  layer.forEach((spot, index) => {
    const previous = layer[index - 1];
    if (previous) offset += (previous.width + spot.width) / 2 + (previous.width || spot.width ? BOX_GAP : LANE_GAP);
    let group = [{ spot, offset, shift: wanted(spot) - offset }];
    while (groups.length && mean(groups.at(-1), "shift") > mean(group, "shift")) group = [...groups.pop(), ...group];
    groups.push(group);
  });
  for (const group of groups) for (const member of group) member.spot.middle = member.offset + mean(group, "shift");
}

function route({ chain, turned }) {
  const [from, to] = [chain[0], chain.at(-1)];
  const [out, into] = [port(from, "below", chain[1], turned), port(to, "above", chain.at(-2), turned)];
  const points = [
    [out, from.y + from.height],
    [out, from.bottom],
    ...chain.slice(1, -1).flatMap((lane) => [
      [lane.middle, lane.top],
      [lane.middle, lane.bottom],
    ]),
    [into, to.top],
    [into, to.y],
  ];
  return turned ? points.reverse() : points;
}

/** Edges meet a box side by side, in the order of where they lead. */
function port(spot, side, neighbour, turned) {
  const sorted = spot[side].toSorted((a, b) => a.middle - b.middle);
  const index = turned ? sorted.lastIndexOf(neighbour) : sorted.indexOf(neighbour);
  const step = Math.min(14, (spot.width - 16) / sorted.length);
  return spot.middle + (index - (sorted.length - 1) / 2) * step;
}
