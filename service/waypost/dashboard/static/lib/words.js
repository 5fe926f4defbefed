// Names and values in plain words.

import { isEmpty, isNested, isObject } from "./json.js";

/** `send_email` and `sendEmail` become "Send email". */
export function humanize(name) {
  const words = String(name)
    .replace(/([a-z])([A-Z])(?=[a-z])/g, (_, last, first) => `${last} ${first.toLowerCase()}`)
    .replace(/_+/g, " ")
    .replace(/\b(id|url)\b/gi, (word) => word.toUpperCase())
    .trim();
  return words ? words[0].toUpperCase() + words.slice(1) : String(name);
}

export const number = (count) => count.toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function shorten(text, most = 160) {
  return text.length > most ? `${text.slice(0, most).toWellFormed().trimEnd()}…` : text;
}

/** Any value on one line. */
export function inWords(value) {
  if (isEmpty(value)) return "none";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (!isNested(value)) return typeof value === "string" ? value : JSON.stringify(value);
  if (typeof value.content === "string" && value.role && Object.keys(value).length === 2) return value.content;
  if (!isObject(value)) return value.slice(0, 10).map(inWords).join(", ");
  return Object.entries(value)
    .filter(([, each]) => !isEmpty(each))
    .map(([key, each]) => `${humanize(key)}: ${shorten(inWords(each))}`)
    .join(" · ");
}
