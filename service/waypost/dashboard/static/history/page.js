// The audit log: who was asked what, and what they answered.

import { get, urlOf } from "../api/http.js";
import { onReviewChange } from "../api/review-feed.js";
import { fillIfChanged, h } from "../lib/dom.js";
import { coalesced, turns } from "../lib/pacing.js";
import { go, link } from "../lib/route.js";
import { fullTime } from "../lib/time.js";
import { humanize } from "../lib/words.js";
import { labelled, pager, select } from "../parts/controls.js";
import { badge, emptyState, problem } from "../parts/notices.js";
import { table } from "../parts/table.js";
import { answerInWords } from "../reviews/answer-view.js";
import { questionOf } from "../reviews/question.js";

const PAGE_SIZE = 50;
const REST_MS = 1000;
const TONES = { answered: "good", reopened: "bad", overridden: "bad", expired: "wait", superseded: "wait" };
const ACTIONS = [
  "requested",
  "claimed",
  "released",
  "answered",
  "reopened",
  "expired",
  "superseded",
  "overridden",
  "erased",
];

export function historyPage(signal) {
  let filters = {};
  let cursors = [];
  const nextLoad = turns(signal);
  const inputs = {
    action: select([["", "Everything"], ...ACTIONS.map((action) => [action, humanize(action)])]),
    actor: h("input"),
    thread: h("input"),
    from: h("input", { type: "date" }),
    to: h("input", { type: "date" }),
  };
  const labels = { action: "What", actor: "Who", thread: "Thread", from: "From", to: "To" };
  const onchange = () =>
    go(["history"], Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, input.value.trim()])));
  const download = h("a.button.plain", { download: "waypost-audit.csv" }, "Download CSV");
  const log = table(["When", "What", "Who", "Request", "Answer"], { key: (entry) => entry.audit_id, cells });
  const footer = h("div");
  const element = h(
    "div.page.stack",
    h("div.spread", h("h1", "History"), download),
    h(
      "div.filters",
      { onchange },
      Object.entries(inputs).map(([name, input]) => labelled(labels[name], input)),
    ),
    log.element,
    footer,
  );

  async function load() {
    const mine = nextLoad();
    try {
      const { items, next_cursor } = await get("audit", { ...filters, limit: PAGE_SIZE, cursor: cursors.at(-1) }, mine);
      const turn = (to) => () => {
        cursors = to;
        load();
      };
      log.show(items);
      fillIfChanged(footer, [items.length, cursors, next_cursor], () =>
        items.length
          ? pager(
              `Page ${cursors.length + 1}`,
              cursors.length > 0 && turn(cursors.slice(0, -1)),
              next_cursor && turn([...cursors, next_cursor]),
            )
          : emptyState(
              "history",
              "Nothing recorded",
              "Every request, claim and answer that matches the filters appears here.",
            ),
      );
    } catch (error) {
      if (!mine.aborted) fillIfChanged(footer, error.message, () => problem(error));
    }
  }

  function show({ query }) {
    for (const [name, input] of Object.entries(inputs))
      if (input !== document.activeElement) input.value = query[name] ?? "";
    filters = {
      action: query.action,
      actor: query.actor,
      thread_id: query.thread,
      since: midnight(query.from, 0),
      until: midnight(query.to, 1),
    };
    cursors = [];
    download.href = urlOf("audit", { ...filters, format: "csv" });
    load();
  }

  onReviewChange(
    signal,
    coalesced(() => cursors.length || load(), REST_MS),
  );
  return { element, show };
}

/** In the reader's time zone. */
function midnight(day, daysLater) {
  const at = new Date(`${day}T00:00`);
  at.setDate(at.getDate() + daysLater);
  return at.toJSON();
}

function cells(entry) {
  const review = { value: entry.shown, node: entry.node ?? "" };
  const asked =
    entry.review_id &&
    h(
      "a",
      { href: link(["inbox", entry.review_id]) },
      entry.shown === null ? humanize(review.node) : questionOf(review).title,
    );
  return [
    h("time", { datetime: entry.at }, fullTime(entry.at)),
    badge(humanize(entry.action), TONES[entry.action]),
    entry.actor,
    [
      asked,
      h(
        "div.meta",
        entry.graph_id && badge(entry.graph_id),
        h("a.clipped", { href: link(["threads", entry.thread_id]) }, entry.thread_id),
      ),
    ],
    [
      entry.answer !== null && h("p.text", answerInWords(review, entry.answer)),
      entry.comment && h("p.text.muted", `Comment: ${entry.comment}`),
      entry.detail && h("p.text.muted", entry.detail),
    ],
  ];
}
