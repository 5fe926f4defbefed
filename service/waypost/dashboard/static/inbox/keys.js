// The inbox's keyboard shortcuts.

import { h } from "../lib/dom.js";
import { openDialog } from "../parts/dialog.js";

const HELP = [
  ["J", "Next review"],
  ["K", "Previous review"],
  ["A", "Approve, then Enter to send"],
  ["R", "Reject, then Enter to send"],
  ["C", "Claim or release"],
  ["X", "Select, to answer several at once"],
  ["Ctrl Enter", "Send, from a text box"],
  ["Esc", "Leave a text box"],
  ["?", "This list"],
];

export function showShortcuts() {
  const row = ([key, meaning]) => h("div", h("dt", h("kbd", key)), h("dd", meaning));
  openDialog("Keyboard shortcuts", () => h("dl.facts", HELP.map(row)));
}

export function listenForKeys(actions, signal) {
  const byKey = new Map(Object.entries({ ...actions, "?": showShortcuts }));
  const onKey = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    const action = byKey.get(event.key.toLowerCase());
    if (!action) return;
    event.preventDefault();
    action();
  };
  document.addEventListener("keydown", onKey, { signal });
}
