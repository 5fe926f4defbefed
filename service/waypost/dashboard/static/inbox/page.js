// The inbox: the list of reviews beside the one that is open.

import { fillIfChanged, h } from "../lib/dom.js";
import { same } from "../lib/json.js";
import { turns } from "../lib/pacing.js";
import { go, link } from "../lib/route.js";
import { number } from "../lib/words.js";
import { button, pager } from "../parts/controls.js";
import { problem } from "../parts/notices.js";
import { bulkButtons, confirmQuick } from "./bulk.js";
import { reviewDetail } from "./detail.js";
import { allClear, noneOpen, nothingMatches } from "./empty.js";
import { apiFilters, filterBar } from "./filters.js";
import { listenForKeys, showShortcuts } from "./keys.js";
import { ReviewQueue } from "./queue.js";
import { reviewRows } from "./rows.js";

export function inboxPage(signal) {
  let query = null;
  let openId;
  let detail = null;
  let listed = [];
  const ticked = new Set();
  const nextDetail = turns(signal);
  const linkTo = (review) => link(["inbox", review?.review_id], query);
  const queue = new ReviewQueue(signal, draw);
  const filters = filterBar((changed) => go(["inbox"], { ...query, ...changed }));
  const rows = reviewRows({ linkTo, ontick: tick });
  const tickAll = h("input", {
    type: "checkbox",
    "aria-label": "Select all on this page",
    onchange: () => tickEvery(tickAll.checked),
  });
  const [tally, bulk, trouble, paging] = [h("span.muted", { role: "status" }), h("div.actions"), h("div"), h("div")];
  const pane = h("div.pane");
  const element = h(
    "div.inbox",
    h(
      "section.queue",
      h(
        "div.queue-head",
        h("div.spread", h("h1", "Inbox"), button("Shortcuts", showShortcuts, "quiet.for-keyboards")),
        filters.element,
      ),
      h("div.queue-bar", h("label.tick", tickAll), tally, bulk),
      h("div.queue-list", trouble, rows.element, paging),
    ),
    pane,
  );

  const answerable = () => listed.filter((review) => review.can_answer);
  const chosen = () => answerable().filter((review) => ticked.has(review.review_id));

  function tick(review) {
    if (review && !ticked.delete(review.review_id)) ticked.add(review.review_id);
    draw();
  }

  function tickEvery(wanted) {
    ticked.clear();
    if (wanted) for (const review of answerable()) ticked.add(review.review_id);
    draw();
  }

  /** The open review keeps its row after it closes, so that the list does not move and "next" has a meaning. */
  function withOpenReview(items) {
    const place = listed.findIndex((review) => review.review_id === openId);
    if (place < 0 || items.some((review) => review.review_id === openId)) return items;
    const above = new Set(listed.slice(0, place).map((review) => review.review_id));
    return items.toSpliced(
      items.findLastIndex((review) => above.has(review.review_id)) + 1,
      0,
      detail.review ?? listed[place],
    );
  }

  function draw() {
    fillIfChanged(trouble, queue.error?.message ?? null, () => queue.error && problem(queue.error));
    filters.show(query, queue.counts);
    if (!queue.items) return;
    listed = withOpenReview(queue.items);
    rows.show(listed, openId, ticked);
    const total = query.graph ? (queue.counts.by_graph[query.graph] ?? 0) : queue.counts.total;
    drawSelection(total);
    const range = `${number(queue.offset + 1)}–${number(queue.offset + queue.items.length)} of ${number(total)}`;
    fillIfChanged(paging, [range, queue.hasNextPage], () =>
      pager(range, queue.offset > 0 && (() => turnPage(-1)), queue.hasNextPage && (() => turnPage(1))),
    );
    element.dataset.showing = openId ? "review" : listed.length ? "list" : "nothing";
    if (!openId) fillIfChanged(pane, [listed.length > 0, query], placeholder);
  }

  function drawSelection(total) {
    const reviews = chosen();
    const noun = apiFilters(query).status === "pending" ? "waiting" : query.view;
    tally.textContent = reviews.length ? `${reviews.length} selected` : `${number(total)} ${noun}`;
    tickAll.disabled = !answerable().length;
    tickAll.checked = reviews.length > 0 && reviews.length === answerable().length;
    tickAll.indeterminate = reviews.length > 0 && !tickAll.checked;
    fillIfChanged(
      bulk,
      reviews.map((review) => review.review_id),
      () => reviews.length > 0 && bulkButtons(reviews, () => tickEvery(false)),
    );
  }

  function placeholder() {
    if (listed.length) return noneOpen(() => move(1));
    return query.view || query.graph || query.thread ? nothingMatches() : allClear();
  }

  async function turnPage(step) {
    listed = [];
    await (step > 0 ? queue.nextPage() : queue.previousPage());
    rows.element.parentNode.scrollTo(0, 0);
  }

  async function move(step) {
    let target = listed[listed.findIndex((review) => review.review_id === openId) + step];
    if (!target && (step > 0 ? queue.hasNextPage : queue.offset > 0)) {
      await turnPage(step);
      target = listed.at(step > 0 ? 0 : -1);
    }
    // Past the end, a reader who has just answered goes on with whatever is left.
    if (!target && step > 0 && detail?.review?.status !== "pending" && !query.view)
      target = queue.items?.find((review) => review.review_id !== openId) ?? {};
    if (!target) return;
    go(["inbox", target.review_id], query);
    open(target.review_id); // at once: the next key may come before `hashchange`
  }

  function open(reviewId) {
    if (reviewId === openId) return;
    openId = reviewId;
    const known = listed.find((review) => review.review_id === openId);
    const options = { known, linkTo, goNext: () => move(1), onchange: draw, signal: nextDetail() };
    detail = openId ? reviewDetail(openId, options) : null;
    element.dataset.showing = openId ? "review" : "list";
    fillIfChanged(pane, openId ?? null, () => detail?.element);
    draw();
    rows.reveal();
    pane.scrollTo(0, 0);
    detail?.element.focus({ preventScroll: true });
  }

  function show({ parts, query: wanted }) {
    if (!same(wanted, query)) {
      query = wanted;
      listed = [];
      ticked.clear();
      queue.filter(apiFilters(query));
    }
    open(parts[1] || undefined);
  }

  const decide = (type) => () =>
    chosen().length ? confirmQuick(chosen(), type, () => tickEvery(false)) : detail?.pick(type);
  listenForKeys(
    {
      j: () => move(1),
      k: () => move(-1),
      a: decide("approve"),
      r: decide("reject"),
      c: () => detail?.claim(),
      x: () => tick(detail?.review),
    },
    signal,
  );
  return { element, show };
}
