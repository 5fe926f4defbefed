// Times as people say them. Those on the page keep themselves up to date.

import { h } from "./dom.js";

const UNITS = [
  [2 * 86400, 86400, "d"],
  [3600, 3600, "h"],
  [60, 60, "min"],
];
const SOON_SECONDS = 3600;
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const fullTime = (at) => DATE.format(new Date(at));
export const ago = (at) => clock("ago", at);
export const deadline = (at) => clock("deadline", at);

export function duration(from, to) {
  const seconds = (new Date(to ?? Date.now()) - new Date(from)) / 1000;
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : span(seconds);
}

function span(seconds) {
  const unit = UNITS.find(([least]) => seconds >= least);
  return unit && `${Math.floor(seconds / unit[1])} ${unit[2]}`;
}

function clock(kind, at) {
  return tick(h("time", { datetime: at, title: fullTime(at), "data-clock": kind }));
}

function tick(element) {
  const ahead = (new Date(element.dateTime) - Date.now()) / 1000;
  if (element.dataset.clock === "ago") {
    element.textContent = span(-ahead) ? `${span(-ahead)} ago` : "just now";
  } else {
    element.textContent = ahead > 0 ? `due in ${span(ahead) ?? "under a minute"}` : "overdue";
    element.classList.toggle("urgent", ahead < SOON_SECONDS);
  }
  return element;
}

setInterval(() => document.querySelectorAll("time[data-clock]").forEach(tick), 10_000);
