// A conversation. Only its end is drawn at first, so a thread of any length opens at once.

import { h, keyedList } from "../lib/dom.js";
import { roleName, roleOf, textOf } from "../lib/messages.js";
import { humanize, number, shorten } from "../lib/words.js";
import { button, disclosure } from "./controls.js";
import { icon } from "./icons.js";
import { badge } from "./notices.js";
import { valueView } from "./values.js";

const EARLIER_AT_ONCE = 200;

export function conversation(atFirst = 40) {
  let all = [];
  let start = null;
  const list = h("ol.conversation");
  const earlier = button("", () => show(all, Math.max(0, start - EARLIER_AT_ONCE)), "quiet");
  const draw = keyedList(list, {
    key: ({ index }) => index,
    facts: ({ message }) => [roleName(message), message.content, message.tool_calls],
    draw: ({ message }) => messageView(message),
  });

  function show(messages, from = start) {
    all = messages;
    const kept = from !== null && from < all.length;
    start = kept ? from : Math.max(0, all.length - atFirst);
    earlier.hidden = start === 0;
    earlier.textContent = `Show earlier messages (${number(start)})`;
    draw(all.slice(start).map((message, offset) => ({ message, index: start + offset })));
    if (!all.length) start = null;
  }

  show([]);
  return { element: h("div.stack", earlier, list), show };
}

function messageView(message) {
  const role = roleOf(message) ?? "assistant";
  const text = textOf(message);
  if (role === "tool") {
    const summary = [
      `${roleName(message)} returned `,
      message.status === "error" && badge("Not done", "bad"),
      h("span.muted", shorten(text, 70)),
    ];
    return h(
      "li.message",
      { "data-role": role },
      disclosure(summary, () => h("p.text", text)),
    );
  }
  return h(
    "li.message",
    { "data-role": role },
    h("span.speaker", roleName(message)),
    text && h("p.text.bubble", { dir: "auto" }, text),
    (message.tool_calls ?? []).filter((call) => call.name).map(callView),
  );
}

function callView(call) {
  return h("div.tool-call", h("strong.with-icon", icon("tool"), humanize(call.name)), valueView(call.args));
}
