// A thread's checkpoints, newest first, each with the step that made it and what that changed.

import { mayChange } from "../api/session.js";
import { checkpointsOf, valuesAt } from "../api/threads.js";
import { h, keyedList } from "../lib/dom.js";
import { isObject } from "../lib/json.js";
import { coalesced } from "../lib/pacing.js";
import { duration, fullTime } from "../lib/time.js";
import { button, disclosure } from "../parts/controls.js";
import { badge, notice } from "../parts/notices.js";
import { changesView, jsonView } from "../parts/values.js";
import { forkFrom } from "./edit.js";

const PAGE_SIZE = 25;
const SOURCES = { input: "Input received", update: "State edited", fork: "Forked" };

/** With a `namespace`, that of one call of a subgraph. */
export function timeline(watch, namespace) {
  const list = h("ol.timeline");
  const steps = new Map();
  const older = button("Show older steps", () => load(sorted().at(-1).checkpoint_id), "quiet");
  const sorted = () => [...steps.values()].sort((a, b) => (a.checkpoint_id < b.checkpoint_id ? 1 : -1));
  const draw = keyedList(list, {
    key: ({ step }) => step.checkpoint_id,
    facts: ({ step, parent, marks }) => [step.tasks, Boolean(parent), marks],
    draw: (entry) => stepView(entry, watch, namespace),
  });
  older.hidden = true;

  async function load(before) {
    const checkpoint = namespace && { checkpoint_ns: namespace };
    const page = await checkpointsOf(watch.threadId, { limit: PAGE_SIZE, before, checkpoint }, watch.signal);
    // A newest page that does not reach what is shown would leave a hole.
    const fresh = !before && !page.some((step) => steps.has(step.checkpoint_id));
    if (fresh) steps.clear();
    if (fresh || before) older.hidden = page.length < PAGE_SIZE;
    for (const step of page) steps.set(step.checkpoint_id, step);
    const all = sorted();
    const current = new Set();
    for (let step = all[0]; step; step = steps.get(step.parent_checkpoint_id)) current.add(step);
    const entries = all.map((step, index) => ({
      step,
      parent: steps.get(step.parent_checkpoint_id),
      marks: { head: index === 0, abandoned: !current.has(step) },
    }));
    // A step is named by its parent, so the oldest waits for the next page.
    draw(older.hidden ? entries : entries.slice(0, -1));
  }

  const reload = coalesced(() => load());
  watch.on("change", () => list.checkVisibility() && reload());
  return { element: h("div.stack", list, older), reload };
}

function stepView({ step, parent, marks }, watch, namespace) {
  const ran = SOURCES[step.metadata.source] ? [] : (parent?.tasks ?? []);
  const names = [...new Set(ran.map((task) => (task.name === "__start__" ? "Input applied" : task.name)))];
  const written = new Set(ran.flatMap((task) => (isObject(task.result) ? Object.keys(task.result) : [])));
  const failed = step.tasks.filter((task) => task.error);
  const summary = h(
    "span.step",
    h("strong", SOURCES[step.metadata.source] ?? (names.join(", ") || `Step ${step.metadata.step}`)),
    marks.abandoned && badge("Old branch"),
    failed.length > 0 && badge(`${failed[0].name} failed`, "bad"),
    marks.head && step.next.length > 0 && badge(`Next: ${step.next.join(", ")}`, "wait"),
    h(
      "span.muted.when",
      { title: fullTime(step.created_at) },
      ran.length ? duration(parent.created_at, step.created_at) : fullTime(step.created_at),
    ),
    written.size > 0 && h("span.muted.written", `wrote ${[...written].join(", ")}`),
  );
  const subgraphCalls = [...ran, ...(marks.head ? step.tasks : [])].filter((task) => task.checkpoint);

  async function details() {
    const at = (checkpoint_id) => valuesAt(watch.threadId, { checkpoint_id, checkpoint_ns: namespace }, watch.signal);
    const [before, after] = await Promise.all([at(step.parent_checkpoint_id), at(step.checkpoint_id)]);
    return h(
      "div.stack",
      failed.map((task) => notice("bad", `The next step, ${task.name}, failed.`, h("p.text", task.error))),
      changesView(before, after),
      subgraphCalls.map((task) => disclosure(`Steps inside ${task.name}`, () => innerTimeline(watch, task))),
      jsonView(after, "State after this step"),
      h(
        "div.spread",
        h("span.meta", `Checkpoint ${step.checkpoint_id}`),
        !namespace &&
          mayChange(watch.state) &&
          button("Fork from here", () => forkFrom(watch, step.checkpoint_id, after)),
      ),
    );
  }

  return h("li", { "data-abandoned": marks.abandoned }, disclosure(summary, details));
}

function innerTimeline(watch, task) {
  const inner = timeline(watch, task.checkpoint.checkpoint_ns);
  inner.reload();
  return inner.element;
}
