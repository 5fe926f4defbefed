// What a run has streamed so far: its messages, token by token, and the nodes that are at work.

import { textOf } from "../lib/messages.js";

export class LiveRun {
  messages = new Map();
  /** Task id to node. A node is named by its path, such as `after_sales:refund`. */
  running = new Map();
  visited = new Set();

  constructor(runId) {
    this.runId = runId;
  }

  apply({ name, data }) {
    const [mode, ...namespace] = name.split("|");
    if (mode === "metadata") this.#startOver();
    else if (mode === "messages") this.#addChunk(data[0]);
    else if (mode === "messages/partial" || mode === "messages/complete") this.messages.set(data[0].id, data[0]);
    else if (mode === "tasks") this.#noteTask(data, namespace);
  }

  /** A new attempt, or a replay after a lost connection, sends its tokens again. */
  #startOver() {
    this.messages.clear();
    this.running.clear();
  }

  #addChunk(chunk) {
    if (chunk.type !== "AIMessageChunk") {
      this.messages.set(chunk.id, chunk);
      return;
    }
    const soFar = this.messages.get(chunk.id) ?? { id: chunk.id, type: "ai", name: chunk.name, content: "" };
    this.messages.set(chunk.id, { ...soFar, content: textOf(soFar) + textOf(chunk) });
  }

  #noteTask(task, namespace) {
    const node = [...namespace.map((part) => part.split(":")[0]), task.name].join(":");
    this.visited.add(node);
    if ("result" in task) this.running.delete(task.id);
    else this.running.set(task.id, node);
  }
}
