// Chat messages, in the several forms that graphs keep them in.

import { isObject, without } from "./json.js";
import { humanize, inWords } from "./words.js";

const ROLES = new Map([
  ["human", "user"],
  ["user", "user"],
  ["ai", "assistant"],
  ["AIMessageChunk", "assistant"],
  ["assistant", "assistant"],
  ["tool", "tool"],
  ["system", "system"],
]);

export const roleOf = (message) => ROLES.get(message.role) ?? ROLES.get(message.type);
export const roleName = (message) => humanize(message.name || roleOf(message) || message.role || "message");
export const isMessage = (value) => isObject(value) && "content" in value && roleOf(value) !== undefined;

export function asMessage(value) {
  if (isObject(value) && "content" in value) return value;
  if (Array.isArray(value) && ROLES.has(value[0])) return { role: value[0], content: value[1] };
  return { role: "user", content: inWords(value) };
}

export function messagesOf(values) {
  if (Array.isArray(values)) return values.every(isMessage) ? values : [];
  return [values?.messages ?? []].flat().map(asMessage);
}

/** The state apart from its conversation. */
export function otherValues(values) {
  if (isObject(values)) return without(values, "messages");
  return messagesOf(values).length ? null : values;
}

export function textOf({ content }) {
  return [content ?? []].flat().map(blockText).join("");
}

function blockText(block) {
  if (typeof block === "string") return block;
  if (typeof block?.text === "string") return block.text;
  if (["image", "image_url", "audio", "video", "file"].includes(block?.type))
    return `[${block.type.replace("_url", "")}]`;
  // Tool calls are shown from `tool_calls`, and a model's reasoning is not part of its reply.
  return /tool_|input_json|function_call|thinking|reasoning/.test(block?.type) ? "" : inWords(block);
}
