// A table that folds into cards on a phone.

import { h, keyedList } from "../lib/dom.js";

export function table(columns, { key, cells }) {
  const body = h("tbody");
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  const element = h("table", { hidden: true }, head, body);
  const draw = keyedList(body, {
    key,
    draw: (item) =>
      h(
        "tr",
        cells(item).map((cell) => h("td", cell)),
      ),
  });
  const show = (items) => {
    element.hidden = !items.length;
    draw(items);
  };
  return { element, show };
}
