// A thread's conversation as it happens, with its open questions to answer in place.

import { standingNodes } from "../graph/trail.js";
import { fillIfChanged, h, keyedList } from "../lib/dom.js";
import { isEmpty } from "../lib/json.js";
import { otherValues } from "../lib/messages.js";
import { link } from "../lib/route.js";
import { conversation } from "../parts/conversation.js";
import { badge, failure } from "../parts/notices.js";
import { valueView } from "../parts/values.js";
import { cardFor } from "../reviews/card.js";

const NEAR_END = 120;

/** The element scrolls, and stays at its end unless the reader has moved away from there. */
export function dialogue(watch) {
  const messages = conversation();
  const [values, pauses, standing] = [h("div"), h("div.stack"), h("div")];
  const content = h("div.stack", messages.element, values, pauses, standing);
  const element = h("div.dialogue", { tabindex: 0, role: "group", "aria-label": "Conversation" }, content);
  const showPauses = keyedList(pauses, { key: (review) => review.review_id, facts: () => null, draw: pauseView });
  let atEnd = true;
  let lastTop = 0;

  element.addEventListener("scroll", () => {
    const nearEnd = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END;
    atEnd = nearEnd || (atEnd && element.scrollTop >= lastTop);
    lastTop = element.scrollTop;
  });
  const growth = new ResizeObserver(() => atEnd && element.scrollTo(0, element.scrollHeight));
  growth.observe(content);
  watch.signal.addEventListener("abort", () => growth.disconnect());

  function showStored() {
    showPauses(watch.reviews);
    watch.reviews.forEach(cardFor);
    const state = watch.messages.length ? null : otherValues(watch.state?.values);
    fillIfChanged(values, [state], () => !isEmpty(state) && h("div.card.stack", h("h2", "State"), valueView(state)));
  }

  function showProgress() {
    messages.show(watch.messages);
    const node = watch.activeRun && [...standingNodes(watch).keys()].at(-1);
    const facts = [watch.activeRun?.status, node, watch.thread?.error, watch.runs[0]?.status, watch.reviews.length];
    fillIfChanged(standing, facts, () => standingView(watch, node));
  }

  watch.on("change", showStored);
  watch.on("progress", showProgress);
  showStored();
  showProgress();
  return element;
}

function pauseView(review) {
  const inInbox = h("a", { href: link(["inbox", review.review_id]) }, "Open in inbox");
  return h(
    "section.card.stack.pause",
    h("div.spread", badge("Waiting for an answer", "wait"), inInbox),
    cardFor(review).element,
  );
}

function standingView({ activeRun, thread, runs, reviews }, node) {
  if (activeRun?.status === "pending") return h("p.working", "Queued…");
  if (activeRun)
    return h("p.working", node && !node.startsWith("__") ? `Running ${node.replaceAll(":", " › ")}…` : "Running…");
  if (reviews.length) return null;
  if (thread?.error) return failure("The run failed.", thread.error);
  return runs[0]?.status === "interrupted" && h("p.muted", "The run was cancelled.");
}
