// Changes to reviews, as they happen. A browser opens six connections to a host, and a stream in each tab
// would use them up. So the newest tab holds the one stream and relays it; if it falls silent, another does.

import { sleep } from "../lib/pacing.js";
import { eventsOf } from "./events.js";
import { send, urlOf } from "./http.js";

const BEAT_MS = 1000;
const SILENCE_MS = 3500;
const RETRY_MS = 2000;

const tabs = new BroadcastChannel(urlOf("reviews/stream"));
const feed = new EventTarget();
let held = null;
let lastHeard = 0;
let connected = true;

/** `listener` gets the `review_id` and `thread_id` of what changed, or null when anything may have. */
export function onReviewChange(signal, listener) {
  feed.addEventListener("change", (event) => listener(event.detail), { signal });
}

export function onConnectionChange(listener) {
  feed.addEventListener("connection", () => listener(connected));
}

/** Tells this tab of a change that it has made itself, ahead of the stream. */
export function reviewChanged(review) {
  feed.dispatchEvent(new CustomEvent("change", { detail: review }));
}

export function startReviewFeed() {
  tabs.onmessage = ({ data }) => {
    lastHeard = Date.now();
    if (held && data.since > held.since) release();
    receive(data);
  };
  setInterval(() => {
    if (held) relay({ connected });
    else if (Date.now() - lastHeard > SILENCE_MS) hold();
  }, BEAT_MS);
  addEventListener("pagehide", release);
  hold();
}

function receive(news) {
  if (news.connected !== connected) {
    connected = news.connected;
    feed.dispatchEvent(new Event("connection"));
  }
  if ("review" in news) reviewChanged(news.review);
}

function relay(news) {
  tabs.postMessage({ ...news, since: held.since });
  receive(news);
}

function release() {
  held?.stop.abort();
  held = null;
}

async function hold() {
  held = { since: Date.now() + Math.random(), stop: new AbortController() };
  const { signal } = held.stop;
  relay({ connected });
  while (!signal.aborted) {
    try {
      const response = await send("GET", "reviews/stream", { signal });
      relay({ connected: true, review: null }); // changes may have been missed until now
      for await (const { name, data } of eventsOf(response)) {
        if (name !== "review") continue;
        const { review_id, thread_id } = data.review;
        relay({ connected: true, review: { review_id, thread_id } });
      }
    } catch {
      if (!signal.aborted) relay({ connected: false });
    }
    await sleep(RETRY_MS);
  }
}
