// Where a run's input is written: a chat box, a form made from the graph's input schema, or JSON.

import { field } from "../forms/fields.js";
import { jsonField } from "../forms/inputs.js";
import { resolve } from "../forms/schema.js";
import { fill, h } from "../lib/dom.js";
import { isEmpty, without } from "../lib/json.js";
import { button, disclosure, form, segments } from "../parts/controls.js";
import { showCurl } from "./request.js";

/** `submit` gets the body of the run. `lastBody` gives that of the thread's latest run, if it had input. `caution` is shown above the fields. */
export function composer({ assistantId, threadId, schemas, lastBody, submit, caution }) {
  const modes = inputModes(schemas, `waypost draft ${assistantId} ${threadId ?? ""}`);
  const slot = h("div");
  const send = h("button.button.primary");
  const choice = segments(
    "Input",
    [...modes.keys()].map((name) => [name, name]),
    { value: [...modes.keys()][0], onchange: showMode },
  );
  const context =
    schemas.context_schema?.properties &&
    field(schemas.context_schema, { label: "Context", required: true, bare: true });
  const settings = context && disclosure("Settings for the run", () => context.element);
  if (schemas.context_schema?.required?.length) settings.open = true;
  const mode = () => modes.get(choice.read());
  const body = () => {
    const chosen = context?.element.isConnected ? context.read() : undefined;
    return { assistant_id: assistantId, input: mode().read() ?? {}, context: isEmpty(chosen) ? undefined : chosen };
  };
  const curl = button("Copy as curl", () => showCurl((mode().isBlank?.() && lastBody()) || body(), threadId), "quiet");
  const element = form([caution, slot, settings], [choice.element, h("span.spacer"), curl, send], async () => {
    const sent = body();
    const restore = mode().clear?.();
    await submit(sent).catch((error) => {
      restore?.();
      throw error;
    });
  });

  function showMode() {
    fill(slot, mode().element);
    send.textContent = choice.read() === "Chat" ? "Send" : "Run";
  }

  showMode();
  element.classList.add("composer");
  return element;
}

function inputModes({ input_schema: root, state_schema: state }, draftKey) {
  const schema = resolve(root, root);
  // A graph with no input schema of its own has its state's, which requires even what the graph has yet to write.
  const isWholeState = Object.keys(state?.properties ?? {}).every((key) => key in (schema.properties ?? {}));
  schema.required = isWholeState ? [] : schema.required?.filter((key) => key !== "messages");
  const others = without(schema.properties ?? {}, "messages");
  const chats = Boolean(schema.properties?.messages);
  const modes = new Map();
  if (chats) modes.set("Chat", chatBox(draftKey));
  if (!chats || !isEmpty(others)) modes.set("Form", inputForm(root, schema, others, chats));
  modes.set("JSON", jsonField({}, { label: "Input", required: true, value: chats ? { messages: [] } : {} }));
  return modes;
}

export const asMessages = (content) => [{ role: "user", content }];

function inputForm(root, schema, others, chats) {
  const properties = chats ? { messages: { type: "string", title: "Message" }, ...others } : others;
  const made = field(schema.properties ? { ...schema, properties } : schema, {
    label: "Input",
    required: true,
    bare: true,
    root,
  });
  const read = () => {
    const input = made.read();
    return chats && input.messages ? { ...input, messages: asMessages(input.messages) } : input;
  };
  return { element: h("div.scrolls", made.element), read };
}

/** What is typed survives a reload of this tab. */
function chatBox(draftKey) {
  const box = h("textarea", {
    rows: 1,
    required: true,
    dir: "auto",
    placeholder: "Write a message",
    "aria-label": "Message",
  });
  const write = (text) => {
    box.value = text;
    if (text) sessionStorage.setItem(draftKey, text);
    else sessionStorage.removeItem(draftKey);
  };
  box.value = sessionStorage.getItem(draftKey) ?? "";
  box.addEventListener("input", () => sessionStorage.setItem(draftKey, box.value));
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.form.requestSubmit();
  });
  return {
    element: box,
    read: () => ({ messages: asMessages(box.value) }),
    isBlank: () => !box.value,
    /** Gives the function that undoes it. */
    clear() {
      const text = box.value;
      write("");
      return () => write(text);
    },
  };
}
