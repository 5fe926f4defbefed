// A form field for any JSON Schema.

import { fill, h } from "../lib/dom.js";
import { isEmpty, isObject, same } from "../lib/json.js";
import { humanize } from "../lib/words.js";
import { button, labelled, select } from "../parts/controls.js";
import { caption, choiceField, freeField, jsonField, numberField, textField } from "./inputs.js";
import { propertiesOf, resolve, schemaLike } from "./schema.js";

const MOST_LEVELS = 8; // a schema may require itself

/**
 * Gives `{element, read}`. `spec` has the `label`, whether it is `required`, a `value` to start from, the `root`
 * schema that references point into, and `bare` for an object that needs no frame.
 */
export function field(given, spec) {
  const root = spec.root ?? given;
  const schema = resolve(given, root);
  const value = spec.value ?? schema.default ?? undefined;
  const made = build(schema, {
    ...spec,
    root,
    value,
    required: spec.required && !schema.nullable,
    depth: (spec.depth ?? 0) + 1,
  });
  // An input can alter a value just by holding it (line ends, an empty text), so what nobody touched stays as it came.
  let touched = false;
  made.element?.addEventListener("input", () => {
    touched = true;
  });
  const empty = schema.nullable && (spec.required || value !== undefined) ? null : undefined;
  const read = () => {
    if (!touched && spec.value !== undefined) return spec.value;
    const entered = made.read();
    return entered === undefined ? empty : entered;
  };
  return { ...made, read };
}

function build(schema, spec) {
  if ("const" in schema) return { element: null, read: () => schema.const };
  if (spec.depth > MOST_LEVELS || (same(spec.value, {}) && !schema.properties)) return jsonField(schema, spec);
  if (schema.enum || schema.type === "boolean") return choiceField(schema, spec);
  if (schema.type === "string") return textField(schema, spec);
  if (schema.type === "number" || schema.type === "integer") return numberField(schema, spec);
  if (schema.type === "array" && !schema.prefixItems) return listField(schema, spec);
  if (schema.properties) return spec.required || spec.value ? objectField(schema, spec) : optionalField(schema, spec);
  if (spec.value !== undefined) return build(schemaLike(spec.value), spec);
  if (schema.anyOf?.length) return unionField(schema, spec);
  return schema.type ? jsonField(schema, spec) : freeField(schema, spec);
}

function group(schema, spec, ...children) {
  if (spec.bare) return h("div.stack", children);
  return h(
    "fieldset.stack",
    h("legend", caption(spec)),
    schema.description && h("p.hint", schema.description),
    children,
  );
}

const announceEdit = (element) => element.dispatchEvent(new Event("input", { bubbles: true }));

function objectField(schema, spec) {
  const start = isObject(spec.value) ? spec.value : {};
  const members = new Map(
    propertiesOf(schema, spec.root).map(({ key, schema: each, required }) => {
      // Pydantic makes up a title from the key, in Title Case.
      const titled = each.title && each.title.toLowerCase() !== humanize(key).toLowerCase();
      const value = Object.hasOwn(start, key) ? start[key] : undefined;
      return [
        key,
        field(each, {
          label: titled ? each.title : humanize(key),
          required,
          value,
          root: spec.root,
          depth: spec.depth,
        }),
      ];
    }),
  );
  const read = () => {
    const entries = new Map([...Object.entries(start), ...[...members].map(([key, member]) => [key, member.read()])]);
    return Object.fromEntries([...entries].filter(([, value]) => value !== undefined));
  };
  return {
    element: group(
      schema,
      spec,
      [...members.values()].map((member) => member.element),
    ),
    read,
    members,
  };
}

/** An object that may be left out is a list of at most one. */
function optionalField(schema, spec) {
  const list = listField({ items: { ...schema, nullable: false }, maxItems: 1, description: schema.description }, spec);
  return { element: list.element, read: () => list.read()?.[0] };
}

function listField(schema, spec) {
  const items = [];
  const rows = h("div.stack");
  const adder = button(
    `Add to ${spec.label.toLowerCase()}`,
    () => {
      add().querySelector("input, textarea, select")?.focus();
      announceEdit(rows);
    },
    "quiet",
  );

  function add(value) {
    const label = schema.maxItems === 1 ? spec.label : `${spec.label} ${items.length + 1}`;
    const item = field(schema.items ?? {}, {
      label,
      required: value !== "" && value !== null,
      value,
      root: spec.root,
      depth: spec.depth,
      bare: schema.maxItems === 1,
    });
    const row = h(
      "div.list-item",
      item.element,
      button(
        "Remove",
        () => {
          items.splice(items.indexOf(item), 1);
          row.remove();
          adder.hidden = false;
          adder.focus();
          announceEdit(rows);
        },
        "quiet",
      ),
    );
    adder.hidden = items.push(item) >= schema.maxItems;
    return rows.appendChild(row);
  }

  for (const value of Array.isArray(spec.value) ? spec.value : []) add(value);
  const read = () =>
    items.length || spec.required || !isEmpty(spec.value) ? items.map((item) => item.read()) : undefined;
  return { element: group(schema, { ...spec, bare: false }, rows, h("div", adder)), read };
}

function unionField(schema, spec) {
  const options = schema.anyOf.map((option) => resolve(option, spec.root));
  const name = (option) => humanize(option.title ?? option.typeName ?? option.const ?? option.type ?? "anything");
  const menu = select(options.map((option, index) => [`${index}`, name(option)]));
  const slot = h("div");
  const made = [];
  const chosen = () => {
    made[menu.value] ??= field(options[menu.value], { ...spec, bare: true });
    return made[menu.value];
  };
  menu.addEventListener("change", () => fill(slot, chosen().element));
  fill(slot, chosen().element);
  return { element: group(schema, spec, labelled("Kind", menu), slot), read: () => chosen().read() };
}
