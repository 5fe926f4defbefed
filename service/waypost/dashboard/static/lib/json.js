// JSON values as graphs send them.

const LONG_INTEGER = /(^|[:[,\s])-?\d{16,}/;

/** Keeps the digits of an integer beyond 2^53: an edit must not round the account number beside it. */
export function parseJson(text) {
  if (!LONG_INTEGER.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? JSON.rawJSON(source) : value,
  );
}

export const isLongInteger = (value) => JSON.isRawJSON(value);
export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isLongInteger(value);
export const isNested = (value) => Array.isArray(value) || isObject(value);
export const isEmpty = (value) => value == null || value === "" || (isNested(value) && Object.keys(value).length === 0);
export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
export const pretty = (value) => JSON.stringify(value, null, 2);

export const without = (object, ...keys) =>
  Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));

/** The places where two values differ, as `{path, before, after}`. A side that lacks the place is undefined. */
export function differences(before, after, path = []) {
  if (same(before, after)) return [];
  if (!isNested(before) || !isNested(after) || Array.isArray(before) !== Array.isArray(after)) {
    return [{ path, before, after }];
  }
  const [old, current] = [before, after].map(
    (side) => new Map(Array.isArray(side) ? side.entries() : Object.entries(side)),
  );
  const keys = new Set([...old.keys(), ...current.keys()]);
  return [...keys].flatMap((key) => differences(old.get(key), current.get(key), [...path, key]));
}
