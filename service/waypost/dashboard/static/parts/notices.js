// What the page says about how things stand: badges, notices, empty states and passing messages.

import { h } from "../lib/dom.js";
import { icon } from "./icons.js";

const TOAST_MS = 8000;
const STATUSES = {
  pending: ["Waiting", "wait"],
  answered: ["Answered", "good"],
  expired: ["Expired", "plain"],
  superseded: ["Superseded", "plain"],
  idle: ["Idle", "plain"],
  busy: ["Running", "live"],
  interrupted: ["Paused", "wait"],
  error: ["Failed", "bad"],
};
const RUN_STATUSES = {
  pending: ["Queued", "plain"],
  running: ["Running", "live"],
  success: ["Succeeded", "good"],
  interrupted: ["Cancelled", "plain"],
  error: ["Failed", "bad"],
  timeout: ["Timed out", "bad"],
};

export const toasts = h("div.toasts", { role: "status" });

export const badge = (text, tone = "plain") => h("span.badge", { "data-tone": tone }, text);
export const statusName = (status) => STATUSES[status][0];
export const statusBadge = (status) => badge(...(STATUSES[status] ?? [status]));
export const runBadge = (status) => badge(...(RUN_STATUSES[status] ?? [status]));

export function notice(tone, heading, ...more) {
  return h("div.notice", { "data-tone": tone, role: tone === "bad" ? "alert" : "status" }, h("strong", heading), more);
}

export const problem = (error) => notice("bad", error.message);
export const failure = (heading, { error, message }) => notice("bad", heading, h("p.text", `${error}: ${message}`));

export function emptyState(iconName, heading, text, ...actions) {
  return h("div.empty", icon(iconName), h("h2", heading), h("p", text), h("div.actions", actions));
}

export function toast(message, tone = "plain") {
  if ([...toasts.children].some((each) => each.textContent === message)) return;
  const element = toasts.appendChild(h("div.toast", { "data-tone": tone }, message));
  setTimeout(() => element.remove(), TOAST_MS);
}
