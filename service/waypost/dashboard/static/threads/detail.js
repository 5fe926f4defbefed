// One thread: its conversation, state, runs and timeline, beside its graph.

import { mayChange } from "../api/session.js";
import { ThreadWatch } from "../api/thread-watch.js";
import { subgraphStates } from "../api/threads.js";
import { graphPanel } from "../graph/panel.js";
import { fill, fillIfChanged, h } from "../lib/dom.js";
import { isEmpty, without } from "../lib/json.js";
import { otherValues } from "../lib/messages.js";
import { link } from "../lib/route.js";
import { ago } from "../lib/time.js";
import { humanize } from "../lib/words.js";
import { button } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { badge, emptyState, problem, statusBadge } from "../parts/notices.js";
import { jsonView, valueView } from "../parts/values.js";
import { runActions } from "./actions.js";
import { dialogue } from "./dialogue.js";
import { editState } from "./edit.js";
import { runList } from "./runs.js";
import { timeline } from "./timeline.js";

const TABS = {
  conversation: (watch) => ({ element: dialogue(watch) }),
  state: stateTab,
  runs: runList,
  timeline,
  graph: () => ({}),
};

export function threadDetail(threadId, signal) {
  const watch = new ThreadWatch(threadId, signal);
  const element = h("div.workbench");
  const [about, actions, body, side] = [h("div.meta"), h("div.actions"), h("div.tab-body"), h("div.side")];
  const links = new Map(
    Object.keys(TABS).map((name) => [
      name,
      h("a", { href: link(["threads", threadId, name]), "data-tab": name }, humanize(name)),
    ]),
  );
  const back = h("a.with-icon.muted", { href: link(["threads"]) }, icon("back"), "Threads");
  const head = h("div.bench-head", h("div.stack.tight", back, h("h1.text", threadId), about), actions);
  const main = h("div.bench", head, h("nav.tabs", { "aria-label": "Parts of the thread" }, [...links.values()]), body);
  const made = {};
  let tab = "conversation";

  function showTab(name = tab) {
    tab = Object.hasOwn(TABS, name) ? name : "conversation";
    if (!watch.thread) return;
    for (const [each, anchor] of links) anchor.ariaCurrent = each === tab ? "page" : null;
    element.dataset.tab = tab;
    made[tab] ??= TABS[tab](watch);
    fill(body, made[tab].element);
    made[tab].reload?.();
  }

  watch.on("change", () => {
    const { thread, error } = watch;
    fillIfChanged(element, thread ? "found" : (error?.message ?? "gone"), () => {
      if (!thread)
        return error
          ? problem(error)
          : emptyState(
              "threads",
              "No such thread",
              "It was deleted, or it is not yours to see.",
              h("a", { href: link(["threads"]) }, "All threads"),
            );
      queueMicrotask(showTab);
      return [main, side];
    });
    if (!thread) return;
    const { graph_id } = thread.metadata;
    fillIfChanged(side, watch.assistantId ?? null, () => watch.assistantId && graphPanel(watch.assistantId, watch));
    fillIfChanged(about, [thread.status, thread.updated_at], () => [
      statusBadge(thread.status),
      graph_id && badge(`${graph_id}`),
      h("span", "updated ", ago(thread.updated_at)),
    ]);
    fillIfChanged(
      actions,
      [
        watch.runs[0]?.status,
        watch.runs[0]?.run_id,
        watch.activeRun?.run_id,
        watch.reviews.length,
        watch.state.checkpoint_id,
      ],
      () => [
        runActions(watch),
        graph_id &&
          mayChange(watch.state) &&
          !watch.activeRun && [
            button("Edit state", () => editState(watch)),
            h("a.button.plain", { href: link(["playground", watch.assistantId, threadId]) }, "Open in playground"),
          ],
      ],
    );
  });
  return { element, showTab };
}

function stateTab(watch) {
  const element = h("div.stack");
  const reload = () => {
    const { values, checkpoint_id } = watch.state;
    const metadata = without(watch.thread.metadata, "graph_id", "assistant_id");
    const inner = subgraphStates(watch.state);
    fillIfChanged(element, [checkpoint_id, otherValues(values), inner, metadata], () => [
      h(
        "section.card.stack",
        h("h2", "Values"),
        valueView(otherValues(values)),
        jsonView(values, "Show as JSON, with messages"),
      ),
      inner.map((each) =>
        h("section.card.stack", h("h2", `Inside ${each.name}`), valueView(each.values), jsonView(each.values)),
      ),
      !isEmpty(metadata) && h("section.card.stack", h("h2", "Metadata"), valueView(metadata)),
    ]);
  };
  watch.on("change", () => watch.thread && reload());
  return { element, reload };
}
