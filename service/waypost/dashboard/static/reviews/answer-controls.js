// The controls that fit a review's payload.
//
// They are `{fields, buttons, read, pick}`. `read` gets the pressed button and gives the answer. `pick` gets
// "approve" or "reject", readies that answer and moves the focus to the button that sends it.

import { field } from "../forms/fields.js";
import { resolve } from "../forms/schema.js";
import { h } from "../lib/dom.js";
import { without } from "../lib/json.js";
import { verdictOf } from "./question.js";
import { toolControls } from "./tool-controls.js";
import { toolRequest } from "./tool-shapes.js";

export function answerControls(review) {
  const tools = toolRequest(review);
  if (tools) return toolControls(tools);
  if (review.kind === "breakpoint") return goOn();
  const root = review.response_schema ?? {};
  const verdict = verdictOf(root);
  return verdict?.yesOrNo ? yesOrNo(root, verdict.key) : generated(root, verdict);
}

function goOn() {
  const submit = h("button.button.primary", "Continue");
  return {
    fields: h("p.muted", "The run stops here by design. It goes on when you say so."),
    buttons: [submit],
    read: () => null,
    pick: (type) => type === "approve" && submit.focus(),
  };
}

function yesOrNo(root, key) {
  const schema = resolve(root, root);
  const others =
    key &&
    field(
      { ...schema, properties: without(schema.properties, key) },
      { label: "Answer", required: true, bare: true, root },
    );
  const buttons = {
    approve: h("button.button.primary", key ? "Approve" : "Yes"),
    reject: h("button.button.plain", key ? "Reject" : "No"),
  };
  return {
    fields: others?.element,
    // Enter in a field presses a form's first button, which must not decide.
    buttons: [h("button", { disabled: true, hidden: true }), buttons.approve, buttons.reject],
    read(pressed) {
      const approved = pressed === buttons.approve;
      return key ? { [key]: approved, ...others.read() } : approved;
    },
    pick: (type) => buttons[type].focus(),
  };
}

function generated(root, verdict) {
  const answer = field(root, { label: "Your answer", required: true, bare: true });
  const submit = h("button.button.primary", "Send answer");
  return {
    fields: answer.element,
    buttons: [submit],
    read: () => answer.read() ?? null,
    pick(type) {
      if (verdict?.[type] === undefined) {
        answer.element?.querySelector("input, textarea, select")?.focus();
        return;
      }
      (answer.members?.get(verdict.key) ?? answer).choose(verdict[type]);
      submit.focus();
    },
  };
}
