// The list of reviews.

import { nameOf } from "../api/session.js";
import { h, keyedList } from "../lib/dom.js";
import { ago, deadline } from "../lib/time.js";
import { badge, statusBadge } from "../parts/notices.js";
import { gistOf } from "../reviews/answer-view.js";
import { claimBadge } from "../reviews/claim.js";
import { questionOf } from "../reviews/question.js";

export function reviewRows({ linkTo, ontick }) {
  const element = h("ul.rows", { "aria-label": "Reviews" });
  const draw = keyedList(element, {
    key: (review) => review.review_id,
    facts: (review) => [review.status, review.claimed_by, review.can_answer, review.error, linkTo(review)],
    draw: (review) => row(review, linkTo(review), ontick),
  });

  function show(reviews, openId, ticked) {
    draw(reviews);
    reviews.forEach(({ review_id }, index) => {
      const [box, anchor] = element.children[index].querySelectorAll("input, a");
      box.checked = ticked.has(review_id);
      anchor.ariaCurrent = review_id === openId ? "true" : null;
    });
  }

  return { element, show, reveal: () => element.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" }) };
}

function row(review, href, ontick) {
  const { title, summary } = questionOf(review);
  const open = review.status === "pending";
  const box = h("input", {
    type: "checkbox",
    "aria-label": `Select: ${title}`,
    disabled: !review.can_answer,
    onchange: () => ontick(review),
  });
  const marks = open
    ? [review.expires_at && deadline(review.expires_at), claimBadge(review), review.error && badge("Reopened", "bad")]
    : closedMarks(review);
  return h(
    "li.row",
    h("label.tick", box),
    h(
      "a",
      { href },
      h("strong", { dir: "auto" }, title),
      summary && h("span.summary", summary),
      h("span.meta", badge(review.graph_id), ago(review.created_at), marks),
    ),
  );
}

function closedMarks(review) {
  if (review.status !== "answered") return statusBadge(review.status);
  const [gist, tone] = gistOf(review, review.answer.resume);
  return badge(`${gist} by ${nameOf(review.answer.by)}`, tone);
}
