// A modal dialog.

import { h, uniqueId } from "../lib/dom.js";
import { button } from "./controls.js";

/** `draw` gets the function that closes the dialog. */
export function openDialog(title, draw) {
  const heading = h("h2", { id: uniqueId() }, title);
  const dialog = h("dialog", { "aria-labelledby": heading.id, onclose: () => dialog.remove() });
  const close = () => dialog.close();
  dialog.append(h("div.stack", h("div.spread", heading, button("Close", close, "quiet")), draw(close)));
  document.body.append(dialog);
  dialog.showModal();
}
