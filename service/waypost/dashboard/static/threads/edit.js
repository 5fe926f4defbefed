// Editing a thread's state, and forking it from an earlier checkpoint.

import { drawingOf } from "../api/assistants.js";
import { path, post } from "../api/http.js";
import { runLike } from "../api/threads.js";
import { jsonField } from "../forms/inputs.js";
import { levelOf } from "../graph/levels.js";
import { fill, h } from "../lib/dom.js";
import { isEmpty, isObject } from "../lib/json.js";
import { button, form, labelled, select } from "../parts/controls.js";
import { openDialog } from "../parts/dialog.js";
import { notice, toast } from "../parts/notices.js";
import { changesView } from "../parts/values.js";

const HINT =
  "It is applied as a node’s output would be: a field with a reducer, such as messages, is merged, not replaced.";

export const editState = (watch) => openEditor(watch, watch.state.values, null);
export const forkFrom = (watch, checkpointId, values) => openEditor(watch, values, checkpointId);

async function openEditor(watch, values, checkpointId) {
  const update = jsonField({ description: HINT }, { label: "Update", required: !checkpointId });
  const preview = h("div.preview", { hidden: true });
  const asNode = select([["", "The node that ran last"], ...(await nodeNames(watch)).map((name) => [name, name])]);
  const runOn = h("input", { type: "checkbox", checked: Boolean(checkpointId) });
  const include = (key) => update.write({ ...update.read(), [key]: editablePart(values, key) });
  const keys = isObject(values) ? Object.keys(values) : [];

  update.element.addEventListener("input", () => {
    const changed = update.read();
    preview.hidden = !isObject(changed);
    if (preview.hidden) return;
    const known = Object.keys(changed).filter((key) => keys.includes(key));
    fill(
      preview,
      h("span.label", "Your changes"),
      changesView(Object.fromEntries(known.map((key) => [key, editablePart(values, key)])), changed),
    );
  });

  async function save() {
    let from = checkpointId;
    if (!isEmpty(update.read())) {
      const body = { values: update.read(), as_node: asNode.value || null, checkpoint_id: checkpointId };
      from = (await post(path`threads/${watch.threadId}/state`, body)).checkpoint_id;
    } else if (!runOn.checked) {
      throw new Error("There is nothing to do: write an update, or let the graph run on.");
    }
    if (runOn.checked) await runLike(watch.runs[0], { checkpoint_id: from });
    watch.refresh();
  }

  const fields = [
    checkpointId &&
      h(
        "p.muted",
        "The thread goes on from this checkpoint, and later steps run again. The old branch stays in the timeline.",
      ),
    watch.reviews.length > 0 && notice("wait", "This supersedes the open reviews of the thread."),
    keys.length > 0 &&
      h(
        "div.field",
        h("span.label", "Change a field"),
        h(
          "div.actions",
          keys.map((key) => button(key, () => include(key), "chip")),
        ),
      ),
    update.element,
    preview,
    labelled("As if written by", asNode),
    watch.runs.length > 0 && h("label.with-icon", runOn, "Run on from there"),
  ];
  openDialog(checkpointId ? "Fork from this checkpoint" : "Edit state", (close) =>
    form(fields, h("button.button.primary", checkpointId ? "Fork" : "Save"), async () => {
      await save();
      close();
      toast(checkpointId ? "Forked" : "State saved");
    }),
  );
}

/** Of a conversation, its last message: one with the same id takes its place. */
function editablePart(values, key) {
  return key === "messages" && Array.isArray(values.messages) ? values.messages.slice(-1) : values[key];
}

async function nodeNames(watch) {
  const drawing = await drawingOf(watch.assistantId).catch(() => ({ nodes: [], edges: [] }));
  return levelOf(drawing).nodes.map((node) => node.name);
}
