// One page of the reviews that match the filters, kept current. A page at a time costs the same for any backlog.

import { get } from "../api/http.js";
import { onReviewChange } from "../api/review-feed.js";
import { coalesced, whileVisible } from "../lib/pacing.js";

const PAGE_SIZE = 50;
const REST_MS = 300;
const POLL_MS = 20_000; // for what sends no event, such as a deleted thread

export class ReviewQueue {
  /** Null until the first page is in. */
  items = null;
  counts = null;
  error = null;

  #filters = null;
  #cursors = [];
  #nextCursor = null;
  #latestLoad = 0;
  #shownLoad = 0;

  constructor(signal, onchange) {
    this.signal = signal;
    this.onchange = onchange;
    const refresh = coalesced(() => this.#load(), REST_MS);
    onReviewChange(signal, refresh);
    whileVisible(POLL_MS, signal, refresh);
  }

  get offset() {
    return this.#cursors.length * PAGE_SIZE;
  }

  get hasNextPage() {
    return Boolean(this.#nextCursor);
  }

  filter(filters) {
    this.#filters = filters;
    this.#cursors = [];
    return this.#load();
  }

  nextPage() {
    if (this.#nextCursor) this.#cursors.push(this.#nextCursor);
    this.#nextCursor = null;
    return this.#load();
  }

  previousPage() {
    this.#cursors.pop();
    return this.#load();
  }

  async #load() {
    const mine = ++this.#latestLoad;
    const { order, ...filters } = this.#filters;
    try {
      const [page, counts] = await Promise.all([
        get("reviews", { ...filters, order, limit: PAGE_SIZE, cursor: this.#cursors.at(-1) }, this.signal),
        get("reviews/count", { ...filters, graph_id: null }, this.signal),
      ]);
      if (mine < this.#shownLoad) return;
      if (!page.items.length && this.#cursors.length) return await this.previousPage();
      this.#shownLoad = mine;
      this.#nextCursor = page.next_cursor;
      Object.assign(this, { items: page.items, counts, error: null });
    } catch (error) {
      if (this.signal.aborted) return;
      this.error = error;
    }
    this.onchange();
  }
}
