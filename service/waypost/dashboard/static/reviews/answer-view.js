// An answer that was given, in plain terms.

import { h } from "../lib/dom.js";
import { isObject } from "../lib/json.js";
import { inWords, shorten } from "../lib/words.js";
import { badge } from "../parts/notices.js";
import { changesView, valueView } from "../parts/values.js";
import { verdictOf } from "./question.js";
import { callFacts } from "./tool-controls.js";
import { decisionsIn, toolRequest } from "./tool-shapes.js";

const DECIDED = {
  approve: ["Approved", "good"],
  edit: ["Approved with changes", "good"],
  reject: ["Rejected", "bad"],
  respond: ["Responded", "plain"],
};
const decided = (type) => DECIDED[type] ?? ["Answered", "plain"];

/** The answer's gist, such as "Approved", and its tone. */
export function gistOf(review, resume) {
  if (toolRequest(review)) {
    const types = new Set(decisionsIn(resume).map(({ type }) => type));
    return decided(types.size === 1 && [...types][0]);
  }
  if (review.kind === "breakpoint") return ["Continued", "good"];
  const verdict = verdictOf(review.response_schema);
  const given = isObject(resume) ? resume[verdict?.key] : resume;
  return decided(verdict?.key && given !== undefined && ["approve", "reject"].find((type) => verdict[type] === given));
}

export function answerInWords(review, resume) {
  return toolRequest(review)
    ? decisionsIn(resume)
        .map(({ type }) => decided(type)[0])
        .join(", ")
    : shorten(inWords(resume));
}

export function answerView(review, resume) {
  const calls = toolRequest(review)?.calls;
  if (!calls) return review.kind !== "breakpoint" && h("div.preview", h("span.label", "Answer"), valueView(resume));
  const decisions = decisionsIn(resume);
  return calls.map((call, index) => {
    const { type, args, message } = decisions[index] ?? {};
    return h(
      "section.call.stack",
      callFacts(call, calls.length > 1),
      valueView(call.args),
      calls.length > 1 && h("div", badge(...decided(type))),
      type === "edit" && h("div.preview", h("span.label", "Changes"), changesView(call.args, args)),
      typeof message === "string" &&
        h("div.preview", h("span.label", type === "reject" ? "Reason" : "Response"), h("p.text", message)),
    );
  });
}
