// Reads JSON Schemas.

import { isLongInteger, isObject, without } from "../lib/json.js";

const MOST_HOPS = 20; // a reference may lead back to itself
// A graph may send any dictionary as its schema. A keyword that makes no sense is ignored.
const isText = (value) => typeof value === "string";
const isSchemaList = (value) => Array.isArray(value) && value.every(isObject);
const WELL_FORMED = new Map([
  ["title", isText],
  ["description", isText],
  ["enum", Array.isArray],
  ["properties", isObject],
  ["anyOf", isSchemaList],
  ["oneOf", isSchemaList],
]);

/** Follows references, and reduces "X or null" to X with `nullable`. */
export function resolve(given, root, hops = 0) {
  if (!isObject(given) || hops > MOST_HOPS) return {};
  const schema = Object.fromEntries(
    Object.entries(given).filter(([keyword, value]) => WELL_FORMED.get(keyword)?.(value) ?? true),
  );
  const merged = (inner, key, more) => resolve({ ...inner, ...without(schema, key), ...more }, root, hops + 1);
  if (typeof schema.$ref === "string") {
    // What a definition says of itself is a class's name and docstring, not a field's label.
    const target =
      schema.$ref
        .split("/")
        .slice(1)
        .reduce((at, key) => at?.[key], root) ?? {};
    return merged({ ...without(target, "title", "description"), typeName: target.title }, "$ref");
  }
  if (schema.allOf?.length === 1) return merged(schema.allOf[0], "allOf");
  if (schema.oneOf) return merged({ anyOf: schema.oneOf }, "oneOf");
  if (Array.isArray(schema.type)) return merged({ anyOf: schema.type.map((type) => ({ type })) }, "type");
  if (schema.anyOf) {
    const options = schema.anyOf.filter((option) => option.type !== "null");
    const nullable = options.length < schema.anyOf.length;
    return options.length === 1 ? merged(options[0], "anyOf", { nullable }) : { ...schema, anyOf: options, nullable };
  }
  return schema;
}

export function propertiesOf(schema, root) {
  return Object.entries(schema.properties ?? {}).map(([key, each]) => ({
    key,
    schema: resolve(each, root),
    required: Array.isArray(schema.required) && schema.required.includes(key),
  }));
}

/** A schema for editing a value that came without one. */
export function schemaLike(value) {
  if (Array.isArray(value)) {
    const items = value.map(schemaLike);
    const alike = items.every((each) => each.type === items[0].type && each.type !== "object" && each.type !== "array");
    return { type: "array", items: alike ? (items[0] ?? { type: "string" }) : {} };
  }
  if (isObject(value)) {
    const properties = Object.fromEntries(Object.entries(value).map(([key, each]) => [key, schemaLike(each)]));
    return {
      type: "object",
      properties,
      required: Object.keys(value).filter((key) => value[key] !== "" && value[key] !== null),
    };
  }
  if (value === null) return { type: "string", nullable: true };
  return { type: isLongInteger(value) ? "integer" : typeof value };
}
