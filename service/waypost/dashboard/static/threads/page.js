// Threads: the list, or one of them.

import { fill, h } from "../lib/dom.js";
import { turns } from "../lib/pacing.js";
import { threadDetail } from "./detail.js";
import { threadList } from "./list.js";

export function threadsPage(signal) {
  const element = h("div.fills");
  const nextView = turns(signal);
  let list = null;
  let detail = null;

  function show({ parts: [, threadId, tab], query }) {
    if (!threadId) {
      detail = null;
      list ??= threadList(nextView());
      if (!list.element.isConnected) fill(element, list.element);
      list.show(query);
      return;
    }
    list = null;
    if (detail?.threadId !== threadId) {
      detail = { threadId, ...threadDetail(threadId, nextView()) };
      fill(element, detail.element);
    }
    detail.showTab(tab ?? "");
  }

  return { element, show };
}
