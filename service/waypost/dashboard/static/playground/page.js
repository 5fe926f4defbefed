// The playground: pick a graph and run it.

import { listAssistants, schemasOf } from "../api/assistants.js";
import { ThreadWatch } from "../api/thread-watch.js";
import { graphPanel } from "../graph/panel.js";
import { fill, fillIfChanged, h } from "../lib/dom.js";
import { turns } from "../lib/pacing.js";
import { go, link } from "../lib/route.js";
import { button } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { badge, emptyState, problem } from "../parts/notices.js";
import { runActions } from "../threads/actions.js";
import { dialogue } from "../threads/dialogue.js";
import { asMessages, composer } from "./composer.js";
import { suggestionsFor } from "./examples.js";
import { startRun } from "./request.js";

export function playgroundPage(pageSignal) {
  const element = h("div.fills");
  const nextView = turns(pageSignal);

  async function show({ parts: [, assistantId, threadId] }) {
    const signal = nextView();
    const view = await (assistantId ? bench(assistantId, threadId, signal) : gallery()).catch((error) =>
      h("div.page", problem(error)),
    );
    if (signal.aborted) return;
    fill(element, view);
    if (matchMedia("(pointer: fine)").matches) view.querySelector(".composer textarea")?.focus();
  }

  return { element, show };
}

const isDefault = (assistant) => assistant.metadata.created_by === "system";

async function gallery() {
  const card = (assistant) => {
    const href = link(["playground", isDefault(assistant) ? assistant.graph_id : assistant.assistant_id]);
    return h(
      "li",
      h(
        "a.card.stack.tight",
        { href },
        h("div.spread", h("h2.text", assistant.name), !isDefault(assistant) && badge(assistant.graph_id)),
        h("p.muted.text", assistant.description),
      ),
    );
  };
  const cards = (await listAssistants()).map(card);
  const none = emptyState("playground", "No graphs to show", "Your account may not list this server’s assistants.");
  return h(
    "div.page.stack",
    h(
      "div.stack.tight",
      h("h1", "Playground"),
      h("p.muted", "Pick a graph to try. Runs here are real: tools are called and threads are kept."),
    ),
    cards.length ? h("ul.gallery", cards) : none,
  );
}

async function bench(assistantId, threadId, signal) {
  const [assistants, schemas] = await Promise.all([listAssistants(), schemasOf(assistantId)]);
  const assistant = assistants.find(
    (each) => each.assistant_id === assistantId || (isDefault(each) && each.graph_id === assistantId),
  );
  const watch = threadId ? new ThreadWatch(threadId, signal) : null;

  async function submit(body) {
    const id = await startRun(body, threadId);
    if (watch) watch.refresh();
    else go(["playground", assistantId, id]);
  }

  function lastBody() {
    const input = watch?.runs.find((run) => run.kwargs.input != null)?.kwargs.input;
    return input && { assistant_id: assistantId, input };
  }

  const caution = h(
    "p.hint",
    { hidden: true },
    "The graph is waiting for an answer above. New input here drops that question.",
  );
  watch?.on("change", () => {
    caution.hidden = !watch.reviews.length;
  });

  const suggest = (text) =>
    button(text, () => submit({ assistant_id: assistantId, input: { messages: asMessages(text) } }), "chip");
  const welcome = () =>
    emptyState(
      "playground",
      "Start a thread",
      assistant?.description ?? "Send some input, and watch the graph work.",
      suggestionsFor(assistantId, assistants).map(suggest),
    );
  const back = h("a.with-icon.muted", { href: link(["playground"]) }, icon("back"), "All graphs");
  const head = h(
    "div.bench-head",
    h("div.stack.tight", back, h("h1.text", assistant?.name ?? schemas.graph_id)),
    watch && threadActions(assistantId, watch),
  );
  return h(
    "div.workbench.playground",
    h(
      "div.bench",
      head,
      h("div.tab-body", watch ? dialogue(watch) : welcome()),
      composer({ assistantId, threadId, schemas, lastBody, submit, caution }),
    ),
    h("div.side", graphPanel(assistantId, watch)),
  );
}

function threadActions(assistantId, watch) {
  const forRun = h("div.actions");
  watch.on("change", () => {
    const facts = [
      watch.runs[0]?.run_id,
      watch.runs[0]?.status,
      watch.activeRun?.run_id,
      watch.reviews.length,
      watch.thread === null,
    ];
    fillIfChanged(forRun, facts, () => (watch.thread === null ? badge("No such thread", "bad") : runActions(watch)));
  });
  const inspect = h("a.button.plain", { href: link(["threads", watch.threadId, "timeline"]) }, "Inspect");
  return h(
    "div.actions",
    forRun,
    inspect,
    h("a.button.plain", { href: link(["playground", assistantId]) }, "New thread"),
  );
}
