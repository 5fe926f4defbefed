import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { mock, test } from "node:test";
import { Client } from "@langchain/langgraph-sdk";
import { collect, connection, eventually, newGate, say } from "./support.js";

const UNSUPPORTED = ["threads.stream"]; // protocol v2

const client = new Client(connection);
const { assistants, threads, runs, crons, store } = client;
const spies = Object.entries({ assistants, threads, runs, crons, store }).flatMap(([name, resource]) =>
  Object.getOwnPropertyNames(Object.getPrototypeOf(resource))
    .filter((method) => method !== "constructor")
    .map((method) => [`${name}.${method}`, mock.method(resource, method).mock]),
);

const unique = () => ({ mark: randomUUID() });
const newThread = async (options) => (await threads.create(options)).thread_id;
const names = (parts) => parts.map((part) => part.event);

async function threadAfter(graph, options) {
  const threadId = await newThread(options);
  await runs.wait(threadId, graph, { input: { n: 0 } });
  return threadId;
}

async function heldRun() {
  const [threadId, gate] = [await newThread(), newGate()];
  const { run_id: runId } = await runs.create(threadId, "steps", { input: { gate: gate.path } });
  await eventually(async () => assert.deepEqual((await threads.getState(threadId)).next, ["b"]));
  return { threadId, runId, gate };
}

test("assistants have versions, and are found and deleted", async () => {
  const metadata = unique();
  const { assistant_id: id } = await assistants.create({ graphId: "tone", context: { tone: "dry" }, metadata });
  await assistants.create({ graphId: "steps", metadata });
  const tone = async () => (await runs.wait(null, id, { input: {} })).value;

  await assistants.update(id, { config: { configurable: { tone: "warm" } }, name: "Warm" });
  assert.equal(await tone(), "warm");
  assert.equal((await assistants.get(id)).name, "Warm");
  assert.equal((await assistants.getVersions(id)).length, 2);
  await assistants.setLatest(id, 1);
  assert.equal(await tone(), "dry");

  const page = await assistants.search({ metadata, limit: 1, select: ["graph_id"], includePagination: true });
  assert.deepEqual(page, { assistants: [{ graph_id: "steps" }], next: "1" });
  await assistants.delete(id, { deleteThreads: true });
  assert.equal(await assistants.count({ metadata }), 1);
});

test("a graph is described", async () => {
  const { nodes } = await assistants.getGraph("layers", { xray: true });
  const { context_schema: context } = await assistants.getSchemas("tone");
  const subgraphs = await assistants.getSubgraphs("layers", { namespace: "middle|core", recurse: true });

  assert(nodes.some((node) => node.id === "middle:core:ask"));
  assert.deepEqual(Object.keys(context.properties), ["tone"]);
  assert.deepEqual(Object.keys(subgraphs), ["middle|core"]);
});

test("threads are updated, found, copied, pruned and deleted", async () => {
  const metadata = unique();
  const threadId = await threadAfter("steps", { metadata, ttl: 60 });

  assert.equal(await threads.update(threadId, { metadata: { a: 1 }, ttl: 5, returnMinimal: true }), undefined);
  const thread = await threads.get(threadId, { include: ["ttl"] });
  assert.deepEqual([thread.metadata.a, thread.ttl.ttl_minutes], [1, 5]);
  const query = { metadata, values: { n: 3 }, select: ["status"], extract: { last: "values.log[-1]" } };
  assert.deepEqual(await threads.search(query), [{ status: "idle", extracted: { last: "c" } }]);

  const copy = await threads.copy(threadId);
  assert.equal(await threads.count({ metadata }), 2);
  assert.deepEqual(await threads.prune([copy.thread_id]), { pruned_count: 1 });
  await threads.delete(threadId);
  assert.equal(await threads.count({ metadata }), 0);
});

test("state is read, edited and forked", async () => {
  const supersteps = [{ updates: [{ values: { n: 1, log: ["given"] }, asNode: "a" }] }];
  const threadId = await newThread({ graphId: "steps", supersteps });
  await runs.wait(threadId, "steps");
  const [, middle, first] = await threads.getHistory(threadId);
  const select = ["values.n", "next"];

  assert.deepEqual(await threads.getState(threadId, first.checkpoint), first);
  assert.deepEqual(await threads.getState(threadId, undefined, { select }), { values: { n: 3 }, next: [] });
  assert.deepEqual(await threads.getState(threadId, first.checkpoint.checkpoint_id, { select }), {
    values: { n: 1 },
    next: ["b"],
  });
  assert.deepEqual(await threads.getHistory(threadId, { before: { configurable: middle.checkpoint } }), [first]);

  const fork = await threads.updateState(threadId, { values: { n: 10 }, asNode: "a", checkpoint: first.checkpoint });
  const values = await runs.wait(threadId, "steps", { checkpointId: fork.configurable.checkpoint_id });
  assert.deepEqual(values, { n: 12, log: ["given", "b", "c"] });
});

test("patchState adds to the thread's metadata", async () => {
  const threadId = await threadAfter("steps");

  await threads.patchState(threadId, { a: 1 });

  assert.equal((await threads.get(threadId)).metadata.a, 1);
});

test("a pause is streamed, and answered once", async () => {
  const threadId = await newThread();
  const parts = await collect(runs.stream(threadId, "approval", { input: {}, streamMode: "updates" }));
  const [question] = parts.at(-2).data.__interrupt__;
  const answer = { command: { resume: { [question.id]: false } }, strictResume: true };

  assert.deepEqual(names(parts), ["metadata", "updates", "updates", "end"]);
  assert.equal((await runs.wait(threadId, "approval", answer)).value, false);
  await assert.rejects(runs.wait(threadId, "approval", answer), { status: 409 });
});

test("a failure is thrown", async () => {
  await assert.rejects(runs.wait(null, "failing", { input: {} }), /ValueError: kaboom/);
});

test("a run is rejoined, with a thread or without", async () => {
  const streamMode = ["values", "updates"];
  const { thread_id: threadId, run_id: runId } = await runs.create(null, "steps", { input: {}, streamMode });
  const parts = await collect(runs.joinStream(threadId, runId, { lastEventId: "-1" }));
  const filtered = await collect(runs.joinStream(threadId, runId, { lastEventId: "-1", streamMode: ["updates"] }));

  assert.deepEqual(await runs.join(threadId, runId), parts.at(-2).data);
  assert.deepEqual(await collect(runs.joinStream(null, runId, { lastEventId: parts[2].id })), parts.slice(3));
  assert(names(filtered).includes("updates") && !names(filtered).includes("values"));
});

test("a stream keeps to the namespaces asked for", async () => {
  const options = { input: {}, streamMode: "updates", streamSubgraphs: true };
  const all = await collect(runs.stream(null, "layers", options));
  const threadId = await newThread();
  const run = await runs.create(threadId, "layers", options);
  await runs.join(threadId, run.run_id);
  const namespace = (await threads.getState(threadId)).tasks[0].checkpoint.checkpoint_ns;

  const inner = await collect(
    runs.joinStream(threadId, run.run_id, { lastEventId: "-1", streamNamespaces: [namespace] }),
  );

  const updates = (parts) => names(parts).filter((name) => name.startsWith("updates"));
  assert.equal(updates(inner).length, updates(all).length - 1); // all but the root's
  assert(updates(inner).every((name) => name.startsWith(`updates|${namespace}`)));
});

test("a thread's stream shows its runs", async () => {
  const threadId = await newThread();
  await runs.wait(threadId, "chat", { input: say("hello") });
  const reader = new AbortController();
  const options = { lastEventId: "-1", streamMode: ["lifecycle", "run_modes"], signal: reader.signal };

  const parts = await collect(threads.joinStream(threadId, options), (part) => part.data.status === "run_done");
  reader.abort();

  assert.deepEqual(names(parts), ["metadata", "values", "values", "metadata"]);
});

test("runs are cancelled, listed and deleted", async () => {
  const { threadId, runId } = await heldRun();
  const [queued] = await runs.createBatch([{ threadId, assistantId: "steps", input: {}, afterSeconds: 60 }]);

  await runs.cancelMany({ threadId, runIds: [queued.run_id], action: "rollback" });
  await runs.cancel(threadId, runId, true, "interrupt", { reason: "taken" });

  assert.match((await runs.get(threadId, runId)).cancel_reason, /^taken/);
  assert.deepEqual(await runs.list(threadId, { select: ["run_id", "status"] }), [
    { run_id: runId, status: "interrupted" },
  ]);
  await runs.delete(threadId, runId);
  assert.deepEqual(await runs.list(threadId), []);
});

test("leaving a join cancels the run if asked to", async () => {
  const { threadId, runId } = await heldRun();
  const signal = AbortSignal.timeout(500);

  await assert.rejects(runs.join(threadId, runId, { cancelOnDisconnect: true, signal }));

  await eventually(async () => assert.equal((await runs.get(threadId, runId)).status, "interrupted"));
});

test("crons are created, changed, found and deleted", async () => {
  const [metadata, threadId] = [unique(), await newThread()];
  const yearly = { schedule: "0 0 1 1 *", input: {}, metadata };
  const alone = await crons.create("steps", { ...yearly, timezone: "Asia/Tokyo", onRunCompleted: "keep" });
  const onThread = await crons.createForThread(threadId, "steps", yearly);

  assert.match(new Date(alone.next_run_date).toISOString(), /-12-31T15:00/);
  await crons.update(onThread.cron_id, { enabled: false });
  assert.deepEqual(await crons.search({ metadata, enabled: false, select: ["thread_id"] }), [{ thread_id: threadId }]);
  await crons.delete(alone.cron_id);
  assert.equal(await crons.count({ metadata }), 1);
});

test("the store keeps items", async () => {
  const root = randomUUID();
  await store.putItem([root, "north"], "fjord", { text: "by the sea" }, { ttl: 5 });
  await store.putItem([root, "south"], "alps", { view: "hill" }, { index: ["view"] });

  assert.deepEqual((await store.getItem([root, "north"], "fjord", { refreshTtl: true })).value, { text: "by the sea" });
  assert.equal((await store.searchItems([root], { query: "hill" })).items[0].key, "alps");
  await store.deleteItem([root, "north"], "fjord");
  assert.equal(await store.getItem([root, "north"], "fjord"), null);
  assert.deepEqual(await store.listNamespaces({ prefix: [root] }), { namespaces: [[root, "south"]] });
});

test("protocol v2 is refused with a word of advice", async () => {
  const thread = new Client(connection).threads.stream({ assistantId: "chat", maxReconnectAttempts: 0 });

  await assert.rejects(thread.run.start({ input: say("hello") }), /Protocol v2 is not supported/);
  await thread.close();
});

test("the tests above call every method", () => {
  assert.deepEqual(
    spies.filter(([, spy]) => spy.callCount() === 0).map(([name]) => name),
    UNSUPPORTED,
  );
});
