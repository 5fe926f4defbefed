// The review that is open in the inbox.

import { get, path } from "../api/http.js";
import { onReviewChange } from "../api/review-feed.js";
import { fill, fillIfChanged, h } from "../lib/dom.js";
import { coalesced } from "../lib/pacing.js";
import { ago, deadline } from "../lib/time.js";
import { humanize } from "../lib/words.js";
import { button } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { badge, emptyState, problem } from "../parts/notices.js";
import { jsonView } from "../parts/values.js";
import { cardFor } from "../reviews/card.js";
import { claimBadge, claimButton } from "../reviews/claim.js";
import { storyOf } from "./story.js";

/** `known` is the review as the list has it, if it does. `linkTo` gives a review's address, or with none the list's. */
export function reviewDetail(reviewId, { known, linkTo, goNext, onchange, signal }) {
  const element = h("article.review", { tabindex: -1, "aria-label": "Review" });
  const [about, claiming] = [h("div.meta"), h("div.actions")];
  const next = button(["Next review", h("kbd", { "aria-hidden": "true" }, "J")], goNext, "primary");
  let review = null;
  let card = null;
  let story = null;

  function show(latest) {
    card = cardFor(latest);
    review = card.current();
    const { status, claimed_by, can_answer } = review;
    fillIfChanged(about, [status, claimed_by], () => aboutView(review));
    const focused = claiming.contains(document.activeElement);
    fillIfChanged(claiming, [status, claimed_by, can_answer], () => claimButton(review));
    if (focused) claiming.firstChild?.focus();
    next.hidden = status === "pending";
    if (!story) layOut();
    else {
      story.reload();
      onchange();
    }
  }

  function layOut() {
    story = storyOf(() => review, linkTo, signal);
    const payload = { value: review.value, response_schema: review.response_schema };
    fill(
      element,
      h("h1.back", h("a.with-icon", { href: linkTo() }, icon("back"), "Inbox")),
      h(
        "div.stack.decision",
        h("section.card.stack", h("div.spread", about, claiming), card.element, h("div.actions", next)),
        story.after,
        jsonView(payload, "Technical details"),
      ),
      story.before,
    );
  }

  const reload = coalesced(async () => {
    try {
      show(await get(path`reviews/${reviewId}`, {}, signal));
    } catch (error) {
      if (review || signal.aborted) return;
      const gone = emptyState(
        "inbox",
        "No such review",
        "It was deleted with its thread, or it is not yours to see.",
        h("a", { href: linkTo() }, "Back to the inbox"),
      );
      fill(element, [404, 422].includes(error.status) ? gone : problem(error));
    }
  });

  element.addEventListener("answered", () => {
    show(card.current());
    next.focus();
    story.revealOutcome();
  });
  // An event may be older than what is shown, so it only prompts a fresh look.
  onReviewChange(signal, (changed) => (changed && changed.review_id !== reviewId) || reload());
  if (known) show(known);
  reload();
  return {
    element,
    pick: (type) => card?.pick(type),
    claim: () => claiming.firstChild?.click(),
    get review() {
      return review;
    },
  };
}

function aboutView(review) {
  const open = review.status === "pending";
  return [
    badge(review.graph_id),
    !review.node.includes("Middleware.") && h("span", humanize(review.node)),
    h("span", "asked ", ago(review.created_at)),
    open && review.expires_at && deadline(review.expires_at),
    open && claimBadge(review),
  ];
}
