// Buttons, choices and labels.

import { fill, h, uniqueId } from "../lib/dom.js";
import { icon } from "./icons.js";
import { problem, toast } from "./notices.js";

/** A button that takes no second click while `action` is under way. `style` is a class, such as "primary". */
export function button(label, action, style = "plain") {
  const element = h(`button.button.${style}`, { type: "button" }, label);
  element.addEventListener("click", () => whileBusy(element, action));
  return element;
}

/** A form whose `submit` gets the button that was pressed. What it throws is shown above the buttons. */
export function form(fields, buttons, submit) {
  const trouble = h("div");
  const element = h("form.stack", fields, trouble, h("div.actions", buttons));
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    fill(trouble);
    whileBusy(element, () => submit(event.submitter)).catch((error) => {
      if (element.isConnected) fill(trouble, problem(error));
      else toast(error.message, "bad");
    });
  });
  return element;
}

async function whileBusy(element, action) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await action();
  } finally {
    element.ariaBusy = null;
  }
}

export function labelled(label, control, hint) {
  control.id = uniqueId();
  const help = hint && h("p.hint", { id: uniqueId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div.field", h("label", { for: control.id }, label), control, help);
}

/** `options` are pairs of value and text. A `value` that is not among them is added. */
export function select(options, value, attributes) {
  const all = !value || options.some(([each]) => each === value) ? options : [...options, [value, value]];
  return h(
    "select",
    { ...attributes, value: value ?? all[0][0] },
    all.map(([each, text]) => h("option", { value: each }, text)),
  );
}

/** One of a few, side by side. `options` are pairs of any value and its text. */
export function segments(label, options, { value, required, onchange } = {}) {
  const name = uniqueId();
  const inputs = options.map(([each]) =>
    h("input", { type: "radio", name, required, checked: each === value, onchange: () => onchange?.(each) }),
  );
  const labels = options.map(([, text], index) => h("label", inputs[index], h("span", text)));
  return {
    element: h("div.segments", { role: "radiogroup", "aria-label": label }, labels),
    read: () => options[inputs.findIndex((input) => input.checked)]?.[0],
    choose: (wanted) => inputs[options.findIndex(([each]) => each === wanted)].click(),
  };
}

/** A section that is drawn when it is first opened. `draw` may be async. */
export function disclosure(summary, draw) {
  const body = h("div.disclosed");
  const element = h("details", h("summary", summary), body);
  // The browser cannot point at a wrong field that is folded away.
  element.addEventListener("invalid", () => element.toggleAttribute("open", true), true);
  element.addEventListener("toggle", async () => {
    if (element.open && !body.firstChild) fill(body, await draw());
  });
  return element;
}

/** Links to the pages before and after this one. Either action may be absent. */
export function pager(text, back, onward) {
  const step = (name, label, action) =>
    h("button.button.quiet", { type: "button", "aria-label": label, disabled: !action, onclick: action }, icon(name));
  return (
    (back || onward) &&
    h("div.pager", h("span.muted", text), step("back", "Previous page", back), step("next", "Next page", onward))
  );
}
