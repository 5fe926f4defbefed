// Fields for single values. Each is `{element, read}`, and `read` gives undefined for one left empty.

import { h } from "../lib/dom.js";
import { parseJson, pretty, same } from "../lib/json.js";
import { humanize, inWords } from "../lib/words.js";
import { labelled, segments, select } from "../parts/controls.js";

const INPUT_TYPES = new Map([
  ["date", "date"],
  ["email", "email"],
  ["uri", "url"],
]);
const MOST_SEGMENTS = 4;

export const caption = ({ label, required }) => [label, !required && h("span.muted", " (optional)")];

export function textField(schema, spec) {
  const type = INPUT_TYPES.get(schema.format);
  const input = h(type ? "input" : "textarea", {
    type,
    rows: !type && 1,
    dir: "auto",
    value: spec.value,
    required: spec.required,
    minlength: schema.minLength,
    maxlength: schema.maxLength,
  });
  const cleared = spec.value ? "" : undefined;
  return { element: labelled(caption(spec), input, schema.description), read: () => input.value || cleared };
}

export function numberField(schema, spec) {
  const whole = schema.type === "integer";
  const input = h("input", {
    type: "number",
    step: whole ? 1 : "any",
    min: whole && schema.minimum !== undefined ? Math.ceil(schema.minimum) : schema.minimum,
    max: schema.maximum,
    required: spec.required,
    value: spec.value == null ? "" : JSON.stringify(spec.value),
  });
  const typed = () => (/^-?[1-9]\d*$/.test(input.value) ? parseJson(input.value) : input.valueAsNumber);
  return {
    element: labelled(caption(spec), input, schema.description),
    read: () => (input.value ? typed() : undefined),
  };
}

export function choiceField(schema, spec) {
  const values = schema.enum ?? [true, false];
  const options = values.map((value) => [value, humanize(inWords(value))]);
  if (values.length <= MOST_SEGMENTS) {
    const choice = segments(spec.label, options, spec);
    const hint = schema.description && h("p.hint", schema.description);
    return { ...choice, element: h("div.field", h("span.label", caption(spec)), choice.element, hint) };
  }
  const placeOf = (wanted) => `${values.findIndex((value) => same(value, wanted)) + 1 || ""}`;
  const menu = select(
    [["", "Choose…"], ...options.map(([value, text]) => [placeOf(value), text])],
    placeOf(spec.value),
    { required: spec.required },
  );
  return {
    element: labelled(caption(spec), menu, schema.description),
    read: () => values[menu.selectedIndex - 1],
    choose: (value) => {
      menu.value = placeOf(value);
      menu.dispatchEvent(new Event("input", { bubbles: true }));
    },
  };
}

export function jsonField(schema, spec) {
  const input = h("textarea.code", {
    rows: 4,
    spellcheck: "false",
    required: spec.required,
    value: pretty(spec.value),
  });
  const read = () => {
    input.setCustomValidity("");
    try {
      return input.value.trim() ? parseJson(input.value) : undefined;
    } catch (error) {
      input.setCustomValidity(`This is not valid JSON. ${error.message}`);
    }
  };
  input.addEventListener("input", read);
  const write = (value) => {
    input.value = pretty(value);
    input.dispatchEvent(new Event("input", { bubbles: true }));
  };
  return { element: labelled(caption(spec), input, schema.description ?? "Written as JSON."), read, write };
}

/** For a value that may be anything: plain text, or JSON on request. */
export function freeField(schema, spec) {
  const fields = {
    text: textField(schema, spec),
    json: jsonField(schema, spec),
  };
  const slot = h("div", fields.text.element);
  const mode = segments(
    `Format of ${spec.label}`,
    [
      ["text", "Text"],
      ["json", "JSON"],
    ],
    {
      value: "text",
      onchange: (chosen) => slot.replaceChildren(fields[chosen].element),
    },
  );
  return { element: h("div.free-field", slot, mode.element), read: () => fields[mode.read()].read() };
}
