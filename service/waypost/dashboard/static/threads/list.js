// Finding threads.

import { graphOptions } from "../api/assistants.js";
import { post } from "../api/http.js";
import { fill, fillIfChanged, h } from "../lib/dom.js";
import { parseJson } from "../lib/json.js";
import { asMessage, textOf } from "../lib/messages.js";
import { turns, whileVisible } from "../lib/pacing.js";
import { go, link } from "../lib/route.js";
import { ago } from "../lib/time.js";
import { shorten } from "../lib/words.js";
import { labelled, pager, select } from "../parts/controls.js";
import { badge, emptyState, problem, statusBadge, statusName } from "../parts/notices.js";
import { table } from "../parts/table.js";

const PAGE_SIZE = 30;
const POLL_MS = 4000;
const STATUSES = ["busy", "interrupted", "error", "idle"];
const COLUMNS = { select: ["thread_id", "status", "metadata", "updated_at"], extract: { first: "values.messages[0]" } };

export function threadList(signal) {
  let query = {};
  let offset = 0;
  const change = (changed) => go(["threads"], { ...query, offset: null, ...changed });
  const inputs = {
    q: h("input", { type: "search", placeholder: "Thread ID, or key=value" }),
    graph: select([["", "All graphs"]]),
    status: select([["", "Any status"], ...STATUSES.map((status) => [status, statusName(status)])]),
  };
  for (const [name, input] of Object.entries(inputs))
    input.addEventListener("change", () => change({ [name]: input.value.trim() }));
  const found = table(["Thread", "Graph", "Status", "Updated"], { key: (thread) => thread.thread_id, cells });
  const footer = h("div");
  const nextLoad = turns(signal);

  async function load() {
    const mine = nextLoad();
    try {
      const threads = await post(
        "threads/search",
        { ...COLUMNS, ...searchFor(query), sort_by: "updated_at", limit: PAGE_SIZE + 1, offset },
        mine,
      );
      found.show(threads.slice(0, PAGE_SIZE));
      fillIfChanged(footer, [threads.length, query], () => footerView(threads.length));
    } catch (error) {
      if (!mine.aborted) fillIfChanged(footer, error.message, () => problem(error));
    }
  }

  function footerView(count) {
    const turn = (by) => () => change({ offset: Math.max(0, offset + by) });
    if (count || offset)
      return pager(
        `Page ${Math.floor(offset / PAGE_SIZE) + 1}`,
        offset > 0 && turn(-PAGE_SIZE),
        count > PAGE_SIZE && turn(PAGE_SIZE),
      );
    if (query.q || query.status || query.graph) {
      return emptyState(
        "threads",
        "No thread matches",
        "Search by a thread’s whole ID, by metadata as in customer=42, or by state as in values.outcome=kept.",
      );
    }
    return emptyState(
      "threads",
      "No threads yet",
      "Each conversation or job is a thread.",
      h("a.button.plain", { href: link(["playground"]) }, "Start one in the playground"),
    );
  }

  async function show(wanted) {
    query = wanted;
    offset = Math.max(0, Number.parseInt(query.offset, 10) || 0);
    load();
    fill(inputs.graph, [...select(await graphOptions(), query.graph).children]);
    for (const [name, input] of Object.entries(inputs))
      if (input !== document.activeElement || name !== "q") input.value = query[name] ?? "";
  }

  whileVisible(POLL_MS, signal, load);
  const filters = h(
    "div.filters",
    h("div.wide", labelled("Search", inputs.q)),
    labelled("Graph", inputs.graph),
    labelled("Status", inputs.status),
  );
  return { element: h("div.page.stack", h("h1", "Threads"), filters, found.element, footer), show };
}

/** `key=value` asks for metadata, `values.key=value` for state, and anything else is an id. */
function searchFor({ q, graph, status }) {
  const body = { status, metadata: { graph_id: graph } };
  const [, key, text] = q?.match(/^([^=]+?)\s*=\s*(.*)$/) ?? [];
  if (!key) return { ...body, ids: q ? [q] : undefined };
  const steps = key.split(".");
  const root = steps.length > 1 && ["values", "metadata"].includes(steps[0]) ? steps.shift() : "metadata";
  return {
    ...body,
    [root]: { ...body[root], ...steps.reduceRight((inner, step) => ({ [step]: inner }), literal(text)) },
  };
}

function literal(text) {
  try {
    return parseJson(text);
  } catch {
    return text;
  }
}

function cells({ thread_id, metadata, status, updated_at, extracted }) {
  const opening = extracted.first && shorten(textOf(asMessage(extracted.first)), 100);
  return [
    [
      h("a.title", { href: link(["threads", thread_id]) }, opening || thread_id),
      opening && h("div.meta", h("span.clipped", thread_id)),
    ],
    metadata.graph_id && badge(`${metadata.graph_id}`),
    statusBadge(status),
    ago(updated_at),
  ];
}
