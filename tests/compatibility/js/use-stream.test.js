import "./browser.js";
import assert from "node:assert/strict";
import { afterEach, test } from "node:test";
import { Client } from "@langchain/langgraph-sdk";
import { useStream } from "@langchain/langgraph-sdk/react";
import { createElement } from "react";
import { createRoot } from "react-dom/client";
import { connection, eventually, newGate, say } from "./support.js";

const client = new Client(connection);
const openPages = new Set();

afterEach(() => {
  for (const page of openPages) page.close();
});

/** Mounts a chat. `stream` is the hook's latest value, and `frames` has the texts of every render. */
async function openPage(assistantId, options = {}) {
  const tab = new AbortController();
  const root = createRoot(document.createElement("div"));
  const page = {
    frames: [],
    shows: (...texts) => eventually(() => assert.deepEqual(page.frames.at(-1), texts)),
    settled: () => eventually(() => assert(!page.stream.isLoading && !page.stream.isThreadLoading)),
    close() {
      root.unmount();
      tab.abort();
      openPages.delete(page);
    },
  };
  // A closed tab drops its connections, and its scripts never hear of it.
  const callerOptions = { fetch: (url, init) => fetchUntil(tab.signal, url, init) };

  function Chat() {
    page.stream = useStream({
      ...connection,
      assistantId,
      callerOptions,
      onThreadId: (id) => (page.threadId = id),
      ...options,
    });
    page.frames.push(page.stream.messages.map((message) => message.content));
    return null;
  }

  root.render(createElement(Chat));
  openPages.add(page);
  await eventually(() => assert(page.stream));
  return page;
}

async function fetchUntil(closed, url, init) {
  const response = await fetch(url, init);
  if (!response.body) return response;
  const { readable, writable } = new TransformStream();
  response.body.pipeTo(writable, { signal: closed, preventAbort: true }).catch((error) => {
    if (!closed.aborted) writable.abort(error);
  });
  return new Response(readable, response);
}

const latestRun = async (threadId) => (await client.runs.list(threadId))[0];

test("submit makes a thread, and the reply shows token by token", async () => {
  const [page, gate] = [await openPage("halting_chat"), newGate()];

  page.stream.submit({ ...say("one two three four"), gate: gate.path });
  await page.shows("one two three four", "Hello.", "one two");
  assert(page.stream.isLoading);
  gate.open();
  await page.shows("one two three four", "Hello.", "one two three four");
  await page.settled();

  assert.equal(page.stream.error, undefined);
  assert.equal(page.stream.getMessagesMetadata(page.stream.messages[2]).streamMetadata.langgraph_node, "reply");
  assert.equal((await client.threads.get(page.threadId)).values.messages.length, 3);
});

test("a tool's question survives a reload, and is answered", async () => {
  const first = await openPage("agent");
  await first.stream.submit(say("refund me"));
  await eventually(() => assert.equal(first.stream.interrupt?.value, "Refund 40?"));
  first.close();

  const events = [];
  const page = await openPage("agent", { threadId: first.threadId, onToolEvent: (each) => events.push(each.event) });
  await eventually(() => assert.equal(page.stream.interrupt?.value, "Refund 40?"));
  assert.equal(page.stream.toolCalls[0].state, "pending");
  await page.stream.submit(null, { command: { resume: true } });
  await page.shows("refund me", "", "paid", "paid");
  await page.settled();

  assert.equal(page.stream.interrupt, undefined);
  assert.equal(page.stream.toolCalls[0].state, "completed");
  assert.deepEqual(events, ["on_tool_start", "on_tool_end"]);
});

test("an answer from a stale page shows as an error, and changes nothing", async () => {
  const page = await openPage("agent");
  await page.stream.submit(say("refund me"));
  await client.runs.wait(page.threadId, "agent", { command: { resume: false } });

  await page.stream.submit(null, { command: { resume: true } });

  await eventually(() => assert.equal(page.stream.error?.status, 409));
  assert.equal((await client.threads.get(page.threadId)).values.messages.at(-1).content, "declined");
});

test("parallel questions are answered one at a time", async () => {
  const page = await openPage("parallel", { fetchStateHistory: true });
  const questions = () => page.stream.interrupts.map((each) => each.value).sort();
  const answer = (question) => {
    const { id } = page.stream.interrupts.find((each) => each.value === question);
    return page.stream.submit(null, { command: { resume: { [id]: "yes" } } });
  };

  await page.stream.submit({});
  await eventually(() => assert.deepEqual(questions(), ["left?", "right?"]));
  await answer("left?");
  await eventually(() => assert.deepEqual(questions(), ["right?"]));
  await answer("right?");

  await eventually(() => assert.equal(page.stream.values.log.at(-1), "join"));
  assert.deepEqual(questions(), []);
});

test("after a reload in mid-reply, the page rejoins and no token is lost or doubled", async () => {
  const [first, gate] = [await openPage("halting_chat", { reconnectOnMount: true }), newGate()];
  const text = "one two three four";
  first.stream.submit({ ...say(text), gate: gate.path });
  await first.shows(text, "Hello.", "one two");
  first.close();

  const page = await openPage("halting_chat", { reconnectOnMount: true, threadId: first.threadId });
  await page.shows(text, "Hello.", "one two");
  assert(page.stream.isLoading);
  gate.open();
  await page.shows(text, "Hello.", text);
  await page.settled();

  for (const [, greeting = "Hello.", reply = ""] of page.frames) {
    assert(greeting === "Hello." && text.startsWith(reply), `showed ${greeting} ${reply}`);
  }
  assert.equal((await client.runs.list(first.threadId)).length, 1);
});

for (const reconnectOnMount of [false, true]) {
  test(`stop cancels the run (reconnectOnMount: ${reconnectOnMount})`, async () => {
    const page = await openPage("halting_chat", { reconnectOnMount });
    page.stream.submit({ ...say("one two three"), gate: newGate().path });
    await page.shows("one two three", "Hello.", "one two");

    await page.stream.stop();

    await eventually(async () => assert.equal((await latestRun(page.threadId)).status, "interrupted"));
    await page.settled();
  });
}

test("editing a message makes a branch, and the old one can be gone back to", async () => {
  const page = await openPage("chat", { fetchStateHistory: { limit: 100 } });
  const about = (index) => page.stream.getMessagesMetadata(page.stream.messages[index]);
  async function send(text, options) {
    await page.stream.submit(say(text), options);
    await eventually(() => assert.equal(page.stream.history.at(-1)?.values.messages.at(-1).content, text));
    await page.settled();
  }

  await send("first");
  await send("second");
  await send("edited", { checkpoint: about(2).firstSeenState.parent_checkpoint });
  await page.shows("first", "first", "edited", "edited");

  const { branch, branchOptions } = about(2);
  assert.equal(branchOptions.length, 2);
  page.stream.setBranch(branchOptions.find((each) => each !== branch));
  await page.shows("first", "first", "second", "second");
  await page.stream.submit(say("third"));
  const { values } = await client.threads.getState(page.threadId);
  const texts = values.messages.map((message) => message.content);
  assert.deepEqual(texts, ["first", "first", "second", "second", "third", "third"]);
});

test("regenerating a reply makes a branch", async () => {
  const page = await openPage("chat", { fetchStateHistory: true });
  const aboutReply = () => page.stream.getMessagesMetadata(page.stream.messages[1]);
  await page.stream.submit(say("hello"));
  const before = await eventually(() => ({
    id: aboutReply().messageId,
    from: aboutReply().firstSeenState.parent_checkpoint,
  }));

  await page.stream.submit(undefined, { checkpoint: before.from });

  await eventually(() => assert.equal(aboutReply().branchOptions?.length, 2));
  await page.shows("hello", "hello");
  assert.notEqual(page.stream.messages[1].id, before.id);
});

test("a failure shows as the hook's error", async () => {
  const page = await openPage("failing");

  await page.stream.submit({});

  await eventually(() => assert.equal(page.stream.error?.message, "kaboom"));
  assert.equal(page.stream.error.name, "ValueError");
});
