// The inbox's filters. They live in the address, so that a view can be bookmarked.

import { graphOptions } from "../api/assistants.js";
import { session } from "../api/session.js";
import { fillIfChanged, h } from "../lib/dom.js";
import { number } from "../lib/words.js";
import { select } from "../parts/controls.js";
import { statusName } from "../parts/notices.js";

const VIEWS = [
  ["", "Waiting"],
  ["mine", "Claimed by me"],
  ...["answered", "expired", "superseded"].map((status) => [status, statusName(status)]),
];
const ORDERS = [
  ["oldest", "Oldest first"],
  ["newest", "Newest first"],
];

export function apiFilters({ view, graph, order, thread }) {
  const open = !view || view === "mine";
  return {
    status: open ? "pending" : view,
    claimed_by: view === "mine" ? session.identity : null,
    graph_id: graph,
    thread_id: thread,
    order: order ?? (open ? "oldest" : "newest"),
  };
}

/** `change` gets the part of the query that the reader changed. */
export function filterBar(change) {
  const slots = { view: h("span"), graph: h("span"), order: h("span") };
  const labels = { view: "Show", graph: "Graph", order: "Order" };

  function offer(name, options, value) {
    const current = slots[name].firstChild;
    // Redrawing would close a menu under the reader's hand.
    if (current === document.activeElement && current.value === (value ?? "")) return;
    const onchange = (event) => change({ [name]: event.target.value });
    fillIfChanged(slots[name], [options, value], () =>
      select(options, value, { "aria-label": labels[name], onchange }),
    );
  }

  async function show(query, counts) {
    offer("view", VIEWS, query.view);
    offer("order", ORDERS, apiFilters(query).order);
    const byGraph = new Map(Object.entries(counts?.by_graph ?? {}));
    const counted = ([id, text]) => [id, byGraph.has(id) ? `${text} (${number(byGraph.get(id))})` : text];
    offer("graph", (await graphOptions(...byGraph.keys())).map(counted), query.graph);
  }

  return { element: h("div.filters", Object.values(slots)), show };
}
