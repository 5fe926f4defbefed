// Answering several reviews at once.

import { post } from "../api/http.js";
import { reviewChanged } from "../api/review-feed.js";
import { h } from "../lib/dom.js";
import { same } from "../lib/json.js";
import { humanize, plural } from "../lib/words.js";
import { button, form, labelled } from "../parts/controls.js";
import { openDialog } from "../parts/dialog.js";
import { notice, toast } from "../parts/notices.js";
import { answerControls } from "../reviews/answer-controls.js";
import { questionOf, quickAnswer } from "../reviews/question.js";
import { toolRequest } from "../reviews/tool-shapes.js";

export function bulkButtons(reviews, done) {
  const quick = ["approve", "reject"].filter((type) => reviews.some((review) => quickAnswer(review, type)));
  if (quick.length)
    return quick.map((type) => button(`${humanize(type)} all`, () => confirmQuick(reviews, type, done)));
  const alike = (review) => !toolRequest(review) && same(review.response_schema, reviews[0].response_schema);
  return reviews.every(alike)
    ? button("Answer all", () => confirmSame(reviews, done))
    : h("span.muted", "Answer these one by one");
}

export function confirmQuick(reviews, type, done) {
  const fitting = reviews.filter((review) => quickAnswer(review, type));
  if (!fitting.length) return;
  const left = reviews.filter((review) => !fitting.includes(review));
  const label = `${humanize(type)} ${plural(fitting.length, "review")}`;
  const submit = h(`button.button.primary${type === "reject" ? ".danger" : ""}`, { autofocus: true }, label);
  const fields =
    left.length > 0 &&
    notice(
      "wait",
      "Left out, because they need an answer of their own:",
      titles(left, () => null),
    );
  confirm(label, fitting, { fields, buttons: [submit], read: (_, review) => quickAnswer(review, type).resume }, done);
}

function confirmSame(reviews, done) {
  confirm(`One answer for ${plural(reviews.length, "review")}`, reviews, answerControls(reviews[0]), done);
}

function titles(reviews, note = (review) => questionOf(review).summary) {
  const item = (review) => h("li", h("strong", questionOf(review).title), h("p.hint", note(review)));
  return h("ul.items.scrolls", { tabindex: 0 }, reviews.map(item));
}

function confirm(heading, reviews, controls, done) {
  const comment = h("textarea", { rows: 1 });
  openDialog(heading, (close) =>
    form(
      [titles(reviews), controls.fields, labelled("Comment (optional)", comment)],
      controls.buttons,
      async (pressed) => {
        const items = reviews.map((review) => ({
          review_id: review.review_id,
          resume: controls.read(pressed, review),
          comment: comment.value || undefined,
        }));
        const { results } = await post("reviews/resume", { items });
        close();
        done();
        reviewChanged(null);
        report(reviews, results);
      },
    ),
  );
}

function report(reviews, results) {
  const refused = new Map(
    results.filter((result) => !result.review).map((result) => [result.review_id, result.detail]),
  );
  const summary = `${plural(results.length - refused.size, "review")} answered`;
  if (!refused.size) {
    toast(summary);
    return;
  }
  const failed = reviews.filter((review) => refused.has(review.review_id));
  openDialog(`${summary}, ${refused.size} not`, () => titles(failed, (review) => refused.get(review.review_id)));
}
