// Approve, edit, reject or respond, for each tool call.

import { field } from "../forms/fields.js";
import { schemaLike } from "../forms/schema.js";
import { fill, h } from "../lib/dom.js";
import { isEmpty, same } from "../lib/json.js";
import { humanize } from "../lib/words.js";
import { segments } from "../parts/controls.js";
import { icon } from "../parts/icons.js";
import { changesView, valueView } from "../parts/values.js";

const SEND = { approve: "Approve", edit: "Approve with changes", reject: "Reject", respond: "Send response" };
// The middleware's own description only repeats the call, as Python.
const STOCK_DESCRIPTION = /^Tool execution requires approval$|\n\nTool: .*\nArgs: [\s\S]*$/;

export function toolControls({ calls, resume }) {
  const submit = h("button.button.primary");
  const cards = calls.map((call) => callCard(call, calls.length > 1, relabel));
  relabel();

  function relabel() {
    const types = new Set(cards.map((card) => card.type()));
    const [type] = types;
    submit.textContent =
      types.size > 1 ? `Send ${cards.length} decisions` : `${SEND[type] ?? "Send"}${cards.length > 1 ? " (all)" : ""}`;
    submit.classList.toggle("danger", types.size === 1 && type === "reject");
  }

  return {
    fields: cards.map((card) => card.element),
    buttons: [submit],
    read: () => resume(cards.map((card) => card.read())),
    pick(type) {
      if (!calls.every((call) => call.allowed.includes(type))) return;
      // Approving does not throw away an edit, which is an approval too.
      for (const card of cards) if (type !== "approve" || card.type() !== "edit") card.choose(type);
      submit.focus();
    },
  };
}

export function callFacts(call, named) {
  const description = String(call.description ?? "")
    .replace(STOCK_DESCRIPTION, "")
    .replace(STOCK_DESCRIPTION, "");
  return [named && h("h3.with-icon", icon("tool"), humanize(call.name)), description && h("p.text", description)];
}

function callCard(call, named, onchange) {
  const makers = {
    approve: () => ({}),
    edit: () => editor(call),
    reject: () => (call.rejectsSilently ? {} : messageBox("Reason", false, "The assistant is told why.")),
    respond: () => messageBox("Response", true, "The action is skipped, and the assistant gets this text."),
  };
  const panels = {}; // kept, so that switching back and forth loses nothing
  const args = h("div", !isEmpty(call.args) && valueView(call.args));
  const slot = h("div");
  const options = call.allowed.map((type) => [type, humanize(type)]);
  const choice = segments(`Decision on ${humanize(call.name)}`, options, {
    value: call.allowed[0],
    onchange: (type) => {
      show(type);
      onchange();
    },
  });

  function show(type) {
    panels[type] ??= makers[type]?.() ?? {};
    fill(slot, panels[type].element);
  }

  show(choice.read());
  return {
    element: h("section.call.stack", callFacts(call, named), args, choice.element, slot),
    type: choice.read,
    choose: choice.choose,
    read: () => ({ type: choice.read(), ...panels[choice.read()].read?.() }),
  };
}

function messageBox(label, required, description) {
  const box = field({ type: "string", description }, { label, required });
  return { element: box.element, read: () => ({ message: box.read() }) };
}

function editor({ args, argsSchema, root }) {
  const described = argsSchema?.properties || argsSchema?.$ref;
  const form = field(described ? argsSchema : schemaLike(args ?? {}), {
    label: "Details",
    value: args ?? {},
    required: true,
    bare: true,
    root,
  });
  const changes = h("div", changesView(args, args));
  form.element.addEventListener("input", () => fill(changes, changesView(args, form.read())));
  const read = () => {
    if (same(args, form.read())) throw new Error("Nothing is changed yet. Change a field, or choose Approve.");
    return { args: form.read() };
  };
  return { element: h("div.stack", form.element, h("div.preview", h("span.label", "Your changes"), changes)), read };
}
