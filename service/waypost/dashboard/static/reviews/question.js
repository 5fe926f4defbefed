// What a review asks, in plain terms, and what "approve" and "reject" mean for it.

import { propertiesOf, resolve } from "../forms/schema.js";
import { isNested, isObject, without } from "../lib/json.js";
import { humanize, inWords, shorten } from "../lib/words.js";
import { toolRequest } from "./tool-shapes.js";

const QUESTION_KEYS = ["question", "prompt", "title", "message", "task", "instruction", "description"];
const LONGEST_TITLE = 160;
const APPROVAL_KEY = /^(is_?)?(approved?|accept(ed)?|confirm(ed)?|allow(ed)?|proceed|ok)$/i;
const OPTION_WORDS = {
  approve: /^(approved?|accept(ed)?|confirm|allow|yes)$/i,
  reject: /^(reject(ed)?|decline|deny|no)$/i,
};

/** Gives the `title`, the `details` that the title leaves out, and a one-line `summary` of those. */
export function questionOf(review) {
  const { value, node } = review;
  const calls = toolRequest(review)?.calls;
  if (calls) {
    const names = [...new Set(calls.map((call) => humanize(call.name)))].join(", ");
    const title = calls.length > 1 ? `${calls.length} actions: ${names}` : names;
    return { title: shorten(title), summary: shorten(calls.map((call) => inWords(call.args)).join(" · ")) };
  }
  if (review.kind === "breakpoint") return { title: `Paused at “${humanize(node)}”`, summary: "Waiting to go on" };
  const key = isObject(value) && QUESTION_KEYS.find((each) => typeof value[each] === "string" && value[each].trim());
  const asked = key ? value[key] : typeof value === "string" ? value.trim() : "";
  const title = asked ? shorten(asked.trim().split("\n")[0], LONGEST_TITLE) : `“${humanize(node)}” needs an answer`;
  const rest = key ? without(value, key) : undefined;
  const details = title === asked ? rest : value;
  const nothing = details == null || (isNested(details) && !Object.keys(details).length);
  return nothing ? { title, summary: "" } : { title, details, summary: shorten(inWords(details)) };
}

/** If the answer turns on one yes or no, or one choice: `{key, approve, reject}`. No `key` means the whole answer. */
export function verdictOf(root) {
  const schema = resolve(root, root);
  const members = schema.properties ? propertiesOf(schema, root) : [{ schema }];
  for (const { key, schema: each } of members) {
    const complete = members.every((other) => other.key === key || !other.required);
    if (each.type === "boolean" && (key === undefined || APPROVAL_KEY.test(key))) {
      return { key, approve: true, reject: false, complete, yesOrNo: true };
    }
    const [approve, reject] = Object.values(OPTION_WORDS).map((words) =>
      each.enum?.find((option) => words.test(option)),
    );
    if (approve || reject) return { key, approve, reject, complete };
  }
}

/** `{resume}` for "approve" or "reject", or nothing if this review needs more than that. */
export function quickAnswer(review, type) {
  const tools = toolRequest(review);
  if (tools) {
    const allowed = tools.calls.every((call) => call.allowed.includes(type));
    return allowed ? { resume: tools.resume(tools.calls.map(() => ({ type }))) } : undefined;
  }
  if (review.kind === "breakpoint") return type === "approve" ? { resume: null } : undefined;
  const verdict = verdictOf(review.response_schema);
  if (!verdict?.complete || verdict[type] === undefined) return;
  return { resume: verdict.key === undefined ? verdict[type] : { [verdict.key]: verdict[type] } };
}
