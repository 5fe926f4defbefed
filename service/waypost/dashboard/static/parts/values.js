// Any JSON value, laid out for people who have never seen JSON; and as JSON, for those who have.

import { h } from "../lib/dom.js";
import { differences, isEmpty, isNested, isObject, pretty } from "../lib/json.js";
import { isMessage, roleName, textOf } from "../lib/messages.js";
import { humanize, inWords, number, plural } from "../lib/words.js";
import { button, disclosure } from "./controls.js";

const OPEN_LEVELS = 3;
const ITEMS_AT_ONCE = 50;

export function valueView(value, depth = 0) {
  if (isEmpty(value)) return h("span.muted", "none");
  if (!isNested(value)) return h("span.text", inWords(value));
  if (isPlainMessage(value) || isStoredMessage(value)) return brief(value);
  if (depth >= OPEN_LEVELS) return disclosure(plural(Object.keys(value).length, "item"), () => valueView(value));
  if (isObject(value)) {
    const row = ([key, each]) => h("div", h("dt", humanize(key)), h("dd", valueView(each, depth + 1)));
    return h("dl.facts", Object.entries(value).map(row));
  }
  return longList("ul.items", value, (each) => valueView(each, depth + 1));
}

/** Any other object is shown in full: someone may be about to approve it. */
const isPlainMessage = (value) =>
  isMessage(value) && typeof value.content === "string" && Object.keys(value).length === 2;

const isStoredMessage = (value) => isMessage(value) && "additional_kwargs" in value;

export const codeBlock = (text) => h("pre", { tabindex: 0 }, text);
export const jsonView = (value, summary = "Show as JSON") => disclosure(summary, () => codeBlock(pretty(value)));

/** What would change, or did, field by field. */
export function changesView(before, after) {
  const changes = differences(before, after);
  if (!changes.length) return h("p.muted", "Nothing changed.");
  const place = (path) => path.map((key) => (typeof key === "number" ? `#${key + 1}` : humanize(key))).join(" › ");
  const side = (tag, label, value) => value !== undefined && h(tag, h("span.unseen", label), brief(value));
  return longList("ul.changes", changes, (change) => [
    h("span.muted", place(change.path)),
    side("del", "Was: ", change.before),
    side("ins", "Now: ", change.after),
  ]);
}

/** A stored message has a dozen fields, of which a reader wants two. */
function brief(value) {
  if (Array.isArray(value) && value.length && value.every(isMessage)) return longList("ul.items", value, brief);
  if (!isMessage(value)) return valueView(value, 1);
  const calls = (value.tool_calls ?? []).map((call) => `${call.name} (${JSON.stringify(call.args)})`);
  return h("span.text", `${roleName(value)}: ${[textOf(value), ...calls].join(" ").trim()}`);
}

function longList(selector, items, draw) {
  const list = h(selector);
  const showFrom = (start) => {
    const end = start + ITEMS_AT_ONCE;
    list.append(...items.slice(start, end).map((item) => h("li", draw(item))));
    if (end >= items.length) return;
    const more = () => {
      list.lastChild.remove();
      showFrom(end);
    };
    list.append(h("li", button(`Show more (${number(items.length - end)} left)`, more, "quiet")));
  };
  showFrom(0);
  return list;
}
