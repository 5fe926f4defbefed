// One review: what it asks, and the form that answers it.

import { bodyOf, get, idempotentPost, path } from "../api/http.js";
import { reviewChanged } from "../api/review-feed.js";
import { session } from "../api/session.js";
import { fillIfChanged, h } from "../lib/dom.js";
import { same } from "../lib/json.js";
import { humanize } from "../lib/words.js";
import { disclosure, form, labelled } from "../parts/controls.js";
import { toast } from "../parts/notices.js";
import { valueView } from "../parts/values.js";
import { answerControls } from "./answer-controls.js";
import { answerView } from "./answer-view.js";
import { questionOf } from "./question.js";
import { standingView } from "./standing.js";
import { toolRequest } from "./tool-shapes.js";

const MOST_KEPT = 200;
const cards = new Map();

/** The same card each time, so that what was typed is still there after a look elsewhere. */
export function cardFor(review) {
  const card = cards.get(review.review_id) ?? reviewCard(review);
  cards.delete(review.review_id);
  cards.set(review.review_id, card);
  if (cards.size > MOST_KEPT) cards.delete(cards.keys().next().value);
  card.update(review);
  return card;
}

/** Its element fires `answered`, which bubbles, when the reader's answer has been accepted. */
function reviewCard(first) {
  let review = first;
  let typed = false;
  let sending = false;
  let sent = null; // the last answer that may have been accepted
  const { title, details } = questionOf(review);
  const postOnce = idempotentPost();
  const controls = answerControls(review);
  const comment = h("textarea", { rows: 1 });
  const commentBox = disclosure("Add a comment", () =>
    labelled("Comment", comment, "Kept in the history. The graph does not see it."),
  );
  const answerForm = form([controls.fields, commentBox], controls.buttons, submit);
  const standing = h("div.stack");
  const given = h("div.stack");
  const heading = h("h2.question", { dir: "auto" }, title);
  const element = h(
    "div.stack.review-card",
    heading,
    standing,
    details !== undefined && valueView(details),
    given,
    answerForm,
  );

  answerForm.addEventListener("input", () => {
    typed = true;
  });
  answerForm.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    const buttons = controls.buttons.filter((each) => !each.hidden);
    if (buttons.length === 1) buttons[0].click();
    else buttons[0].focus();
  });

  async function submit(pressed) {
    const body = { resume: controls.read(pressed), comment: comment.value || undefined };
    const route = path`reviews/${review.review_id}`;
    [typed, sending, sent] = [true, true, body];
    try {
      const answered = await bodyOf(await postOnce(`${route}/resume`, body));
      sending = false;
      settle(answered);
      element.dispatchEvent(new Event("answered", { bubbles: true }));
    } catch (error) {
      sending = false;
      if (error.status === 422)
        error.message = error.message.replace(/^resume\.?([^:]*)/, (_, place) =>
          humanize(place.split(".").at(-1) || "answer"),
        );
      if (error.status === 0) reviewChanged(review); // it may have arrived all the same
      if (error.status !== 409) throw error;
      sent = null;
      settle(await get(route));
      if (review.status === "pending") throw error;
      if (!element.isConnected) toast(`Your answer to “${title}” was not sent. ${error.message}`, "bad");
    }
  }

  function settle(latest) {
    update(latest);
    reviewChanged(latest);
  }

  function update(latest) {
    if (sending) return; // only the reply can tell whose answer this is
    // Only an error opens a review again, so without one this is an older reading.
    if (review.status !== "pending" && latest.status === "pending" && !latest.error) return;
    const newError = latest.error && !same(latest.error, review.error);
    review = latest;
    const open = review.status === "pending";
    const { status, answer, error, can_answer, claimed_by } = review;
    const mine = sent && answer?.by === session.identity && same(answer.resume, sent.resume);
    const overtaken = !open && typed && !mine;
    fillIfChanged(standing, [status, answer, error, can_answer, claimed_by, overtaken], () =>
      standingView(review, overtaken),
    );
    fillIfChanged(given, answer, () => answer && answerView(review, answer.resume));
    if (newError && sent) standing.scrollIntoView({ block: "nearest" });
    const mode = open && can_answer ? "open" : typed && !mine ? "kept" : "closed";
    answerForm.dataset.mode = mode;
    // An unanswered tool call is shown by its form alone.
    answerForm.hidden = mode === "closed" && (Boolean(answer) || !toolRequest(review));
    for (const each of controls.buttons) each.disabled = each.hidden || mode !== "open";
  }

  return {
    element,
    update,
    current: () => review,
    pick: (type) => review.status === "pending" && review.can_answer && controls.pick(type),
  };
}
