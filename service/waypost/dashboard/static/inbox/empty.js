// What the inbox shows when no review is open.

import { listAssistants } from "../api/assistants.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/route.js";
import { button } from "../parts/controls.js";
import { emptyState } from "../parts/notices.js";
import { servesExamples, tryAnApproval } from "../playground/examples.js";

export function nothingMatches() {
  return emptyState(
    "inbox",
    "Nothing here",
    "No review matches these filters.",
    h("a.button.plain", { href: link(["inbox"]) }, "Clear filters"),
  );
}

export function allClear() {
  const playground = h("a.button.plain", { href: link(["playground"]) }, "Open the playground");
  listAssistants().then(
    (assistants) =>
      servesExamples(assistants) && playground.before(button("Try an example approval", tryAnApproval, "primary")),
    () => playground.remove(),
  );
  return emptyState(
    "check",
    "All clear",
    "When a graph needs a person, its question appears here at once. There is no need to reload.",
    playground,
  );
}

export function noneOpen(openFirst) {
  return emptyState(
    "inbox",
    "Pick a review",
    "Choose one from the list, or press J to start at the top.",
    button("Open the first", openFirst, "primary"),
  );
}
