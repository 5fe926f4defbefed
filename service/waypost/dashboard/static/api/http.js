// Requests to the public API, which is beside the page.

import { parseJson } from "../lib/json.js";
import { queryString } from "../lib/route.js";

class ApiError extends Error {
  /** `status` is 0 if the server was not reached. */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Fires `refused` when the server no longer knows the caller. */
export const credentials = new EventTarget();

/** A template tag that escapes what is put into a path. */
export const path = (fixed, ...parts) => String.raw(fixed, ...parts.map(encodeURIComponent));
export const urlOf = (route, query) => new URL(route + queryString(query), document.baseURI).href;

/** Resolves once the headers of a successful reply are in. */
export async function send(method, route, { body, query, headers, signal } = {}) {
  let response;
  try {
    response = await fetch(urlOf(route, query), {
      method,
      signal,
      cache: "no-store",
      body: JSON.stringify(body),
      headers: { "content-type": "application/json", "x-waypost-csrf": "1", ...headers },
    });
  } catch (error) {
    throw signal?.aborted
      ? error
      : new ApiError(0, "The server cannot be reached. Check your connection and try again.");
  }
  if (response.ok) return response;
  if (response.status === 401 && route !== "session") credentials.dispatchEvent(new Event("refused"));
  const { detail } = await response.json().catch(() => ({}));
  throw new ApiError(response.status, typeof detail === "string" ? detail : `The server answered ${response.status}.`);
}

export async function bodyOf(response) {
  const text = await response.text();
  return text ? parseJson(text) : null;
}

export const get = (route, query, signal) => send("GET", route, { query, signal }).then(bodyOf);
export const post = (route, body, signal) => send("POST", route, { body, signal }).then(bodyOf);
export const remove = (route) => send("DELETE", route).then(bodyOf);

/** Returns a POST function. Repeating a body whose reply was lost repeats its key, so it takes effect once. */
export function idempotentPost() {
  let unanswered = null;
  return async (route, body, options) => {
    const request = JSON.stringify([route, body]);
    if (unanswered?.request !== request)
      unanswered = { request, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    try {
      const response = await send("POST", route, { ...options, body, headers: { "idempotency-key": unanswered.key } });
      unanswered = null;
      return response;
    } catch (error) {
      if (error.status >= 400 && error.status < 500) unanswered = null;
      throw error;
    }
  };
}
