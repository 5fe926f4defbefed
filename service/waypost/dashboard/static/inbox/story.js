// What led to a review, and what the run did once it was answered.

import { get, path } from "../api/http.js";
import { ThreadWatch } from "../api/thread-watch.js";
import { checkpointsOf, getRun, isActive, subgraphStates, valuesAt } from "../api/threads.js";
import { fillIfChanged, h } from "../lib/dom.js";
import { differences, isEmpty } from "../lib/json.js";
import { messagesOf, otherValues } from "../lib/messages.js";
import { coalesced } from "../lib/pacing.js";
import { link } from "../lib/route.js";
import { humanize } from "../lib/words.js";
import { disclosure } from "../parts/controls.js";
import { conversation } from "../parts/conversation.js";
import { failure, notice, problem } from "../parts/notices.js";
import { changesView, valueView } from "../parts/values.js";
import { questionOf } from "../reviews/question.js";

const MOST_STEPS = 100;
const MESSAGES_AT_FIRST = 8;

/** `current` gives the review as it now stands. `linkTo` gives the address of another. */
export function storyOf(current, linkTo, signal) {
  const watch = new ThreadWatch(current().thread_id, signal);
  const [earlier, later] = [conversation(MESSAGES_AT_FIRST), conversation(MESSAGES_AT_FIRST)];
  const [facts, trail, changes, ending] = [h("div.stack"), h("p.muted"), h("div"), h("div.stack")];
  const whole = h("a", { href: link(["threads", watch.threadId]) }, "Open thread");
  const before = h(
    "section.stack.context",
    h("div.spread", h("h2", "What led to this"), whole),
    earlier.element,
    facts,
  );
  const after = h(
    "section.card.stack",
    { hidden: true },
    h("h2", "What happened next"),
    trail,
    later.element,
    changes,
    ending,
  );
  let turn = null;
  let revealing = false;

  async function load() {
    const review = current();
    if (watch.error && turn) return;
    if (watch.thread === undefined) {
      fillIfChanged(facts, watch.error?.message ?? null, () => watch.error && problem(watch.error));
      return;
    }
    whole.hidden = !watch.thread;
    if (!watch.thread) {
      fillIfChanged(facts, "gone", () => h("p.muted", "The thread is no longer kept."));
      turn = await turnOfDiscarded(review, turn?.before, signal);
      showOutcome(review);
      return;
    }
    turn = await turnAround(review, watch);
    const rest = otherValues(turn.before);
    const said = messagesOf(turn.before);
    earlier.show(said);
    const inner = review.status === "pending" ? subgraphStates(watch.state, review.interrupt_id) : [];
    fillIfChanged(facts, [rest, inner], () => [
      stateView(rest, said.length > 0),
      inner.map(({ name, values }) => disclosure(`Details of “${humanize(name)}”`, () => valueView(values))),
    ]);
    showOutcome(review);
  }

  function showOutcome(review) {
    const asked = watch.reviews.filter((each) => each.review_id !== review.review_id);
    after.hidden = !(turn.run || (review.status === "superseded" && asked.length));
    trail.textContent = turn.nodes.length ? `Steps: ${turn.nodes.map(humanize).join(" → ")}` : "";
    const [was, is] = [otherValues(turn.before), otherValues(turn.after)];
    fillIfChanged(changes, [was, is], () => {
      if (!differences(was, is).length) return null;
      return newMessages().length ? disclosure("Changed details", () => changesView(was, is)) : changesView(was, is);
    });
    fillIfChanged(ending, [turn.run?.status, asked.map((each) => each.review_id)], () =>
      endingView(turn.run, asked, linkTo),
    );
    showMessages();
    if (!revealing || after.hidden) return;
    after.scrollIntoView({ block: "nearest" });
    revealing = false;
  }

  function newMessages() {
    const known = messagesOf(turn.before);
    const ids = new Set(known.map((message) => message.id));
    return messagesOf(turn.after).filter((message, index) =>
      message.id ? !ids.has(message.id) : index >= known.length,
    );
  }

  function showMessages() {
    const streamed =
      watch.live && watch.live.runId === turn.run?.run_id ? watch.streamedBeyond(messagesOf(turn.after)) : [];
    later.show([...newMessages(), ...streamed]);
  }

  // A temporary thread goes when its run ends, which may be between two requests.
  const reload = coalesced(() => load().catch((error) => (error.status === 404 ? null : Promise.reject(error))));
  watch.on("change", reload);
  watch.on("progress", () => turn && showMessages());
  const revealOutcome = () => {
    revealing = true;
  };
  return { before, after, reload, revealOutcome };
}

/** The values when the review was asked and after its answer's run, with that run and the nodes that it ran. */
async function turnAround(review, { threadId, signal, state, runs }) {
  const at = (checkpoint_id) =>
    checkpoint_id === state.checkpoint_id ? state.values : valuesAt(threadId, { checkpoint_id }, signal);
  const writtenBy = (run_id, limit) => (run_id ? checkpointsOf(threadId, { metadata: { run_id }, limit }, signal) : []);
  if (review.status === "pending") return { before: state.values, after: state.values, nodes: [] };

  const runId = review.answer?.run_id;
  const run =
    runId && (runs.find((each) => each.run_id === runId) ?? (await getRun(threadId, runId, signal).catch(() => null)));
  const [[asked], steps] = await Promise.all([writtenBy(review.run_id, 1), writtenBy(runId, MOST_STEPS)]);
  const before = await at(asked?.checkpoint_id ?? steps.at(-1)?.parent_checkpoint_id ?? state.checkpoint_id);
  const after = steps.length ? await at(steps[0].checkpoint_id) : before;
  const taken = steps.length ? [...steps, asked].filter(Boolean).toReversed() : [];
  const nodes = taken.flatMap((step) => step.tasks.map((task) => task.name));
  return { before, after, run, nodes: nodes.filter((name) => !name.includes("Middleware.")) };
}

/** A run with no thread of its own loses its temporary one when it ends. Its result is kept for a while. */
async function turnOfDiscarded({ thread_id, answer }, before, signal) {
  const result =
    answer && (await get(path`threads/${thread_id}/runs/${answer.run_id}/join`, {}, signal).catch(() => null));
  if (!result) return { nodes: [] };
  const run = { status: "ended", error: result.__error__ };
  return { before: before ?? {}, after: run.error ? before : result, run, nodes: [] };
}

function stateView(values, afterConversation) {
  if (isEmpty(values)) return !afterConversation && h("p.muted", "Nothing came before it.");
  return afterConversation ? disclosure("Case details", () => valueView(values)) : valueView(values);
}

function endingView(run, asked, linkTo) {
  if (run && isActive(run)) return h("p.working", "Working…");
  if (run?.error) return failure("The run failed.", run.error);
  if (asked.length) {
    const links = asked.map((review) => h("a", { href: linkTo(review) }, questionOf(review).title));
    return notice("wait", "The thread now waits for:", links);
  }
  return h("p.muted", run?.status === "interrupted" ? "The run was cancelled." : "The run finished.");
}
