// Where a review stands: who has it, who closed it, or why it is open again.

import { nameOf, session } from "../api/session.js";
import { h } from "../lib/dom.js";
import { ago } from "../lib/time.js";
import { notice } from "../parts/notices.js";
import { gistOf } from "./answer-view.js";

const PYDANTIC_ASIDES =
  /^\d+ validation errors? for .*\n| *Value error, | \[type=.*\]$|\n +For further information visit .*/gm;

/** `overtaken` says that the reader was at work on it when it closed. */
export function standingView(review, overtaken) {
  if (review.status === "pending") return openStanding(review);
  const kept = overtaken && h("p", "Your answer was not sent. What you typed is kept below.");
  const when = [" ", ago(review.closed_at)];
  if (review.status === "superseded") {
    const why = `${review.closed_by ? nameOf(review.closed_by) : "someone"} sent new input or changed the thread`;
    return notice("wait", ["Superseded", ...when], h("p", `This request no longer applies: ${why}.`), kept);
  }
  if (review.status === "expired") {
    const result = review.answer ? "so the default answer was sent" : "and the thread stays paused";
    return notice("wait", ["Expired", ...when], h("p", `Nobody answered in time, ${result}.`), kept);
  }
  const { by, resume, comment } = review.answer;
  const [gist, tone] = gistOf(review, resume);
  const heading = [`${gist} by ${nameOf(by)}`, ...when];
  return notice(
    overtaken ? "wait" : tone === "bad" ? "plain" : "good",
    heading,
    comment && h("p.text", `Comment: ${comment}`),
    kept,
  );
}

function openStanding({ error, can_answer, claimed_by, permission }) {
  const reopened =
    error &&
    notice(
      "bad",
      "The last answer did not go through, so this is open again.",
      h("p.text", error.message.replace(PYDANTIC_ASIDES, "") || error.error),
    );
  if (can_answer) return reopened;
  if (claimed_by && claimed_by !== session.identity)
    return [reopened, notice("plain", `${claimed_by} is working on this.`)];
  const rule = permission && `It takes the “${permission}” permission, and nobody answers their own request.`;
  return [reopened, notice("plain", "Someone else has to answer this.", rule && h("p", rule))];
}
