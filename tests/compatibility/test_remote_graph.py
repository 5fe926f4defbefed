"""`RemoteGraph`, on its own and as a node of a graph in this process."""

import operator
from typing import Annotated, Any, TypedDict
from uuid import uuid4

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.pregel.remote import RemoteException, RemoteGraph
from langgraph.types import Command

HELLO = {"messages": [{"role": "user", "content": "one two"}]}


class State(TypedDict, total=False):
    amount: int
    value: Any
    closed: Annotated[int, operator.add]


@pytest.fixture
def remote(host):
    return lambda graph: RemoteGraph(graph, client=host.async_sdk(), sync_client=host.sdk)


@pytest.fixture
def thread():
    return {"configurable": {"thread_id": str(uuid4())}}


def parent_of(subgraph, state=State):
    builder = StateGraph(state).add_sequence([("remote", subgraph), ("closing", lambda _: {"closed": 1})])
    return builder.add_edge(START, "remote").compile(checkpointer=InMemorySaver())


def answers(result, answer):
    return Command(resume={question.id: answer(question.value) for question in result["__interrupt__"]})


async def test_invoke(remote):
    assert remote("steps").invoke({"n": 10}) == {"n": 13, "log": ["a", "b", "c"]}
    assert (await remote("tone").ainvoke({}, context={"tone": "dry"}))["value"] == "dry"
    assert remote("tone").with_config(configurable={"tone": "warm"}).invoke({})["value"] == "warm"


def test_a_failure_is_raised(remote):
    with pytest.raises(RemoteException, match="kaboom"):
        remote("failing").invoke({})


async def test_stream(remote):
    updates = list(remote("steps").stream({}, stream_mode="updates"))
    tokens = [
        part async for part in remote("nested_chat").astream(HELLO, stream_mode="messages", subgraphs=True)
    ]

    assert [list(update) for update in updates] == [["a"], ["b"], ["c"]]
    assert "".join(message["content"] for _, (message, _) in tokens) == "one two"
    assert {namespace[0].partition(":")[0] for namespace, _ in tokens} == {"inner"}


async def test_state_history_and_edits(remote, thread):
    graph = remote("steps")
    graph.invoke({}, thread, interrupt_before=["c"])

    assert graph.get_state(thread).next == ("c",)
    history = [snapshot async for snapshot in graph.aget_state_history(thread)]
    assert [snapshot.next for snapshot in history] == [("c",), ("b",), ("a",), ("__start__",)]
    assert list(graph.get_state_history(thread, before=history[1].config, limit=1)) == [history[2]]
    assert (await graph.aget_state(history[1].config)).values == {"n": 1, "log": ["a"]}

    fork = await graph.aupdate_state(history[1].config, {"n": 10}, as_node="a")
    assert graph.invoke(None, fork) == {"n": 12, "log": ["a", "b", "c"]}


def test_drawing(remote):
    assert "middle:core:ask" in remote("layers").get_graph(xray=True).nodes


def test_a_pause_is_read_and_answered(remote, thread):
    graph = remote("nested")
    graph.invoke({"amount": 5}, thread)
    [task] = graph.get_state(thread, subgraphs=True).tasks

    assert task.interrupts[0].value == {"question": "approve?", "amount": 5}
    assert task.state.next == ("ask",)
    assert graph.invoke(Command(resume="yes"), thread)["value"] == "yes"


async def test_as_a_subgraph_it_pauses_its_parent_and_is_resumed_by_id(host, remote, thread):
    parent = parent_of(remote("approval"))

    paused = await parent.ainvoke({"amount": 5}, thread)
    [review] = host.http.get("/reviews", params=thread["configurable"]).json()["items"]
    assert review["interrupt_id"] == paused["__interrupt__"][0].id
    done = await parent.ainvoke(answers(paused, lambda _: "yes"), thread)

    assert done == {"amount": 5, "value": "yes", "closed": 1}
    assert host.sdk.threads.get(**thread["configurable"])["values"]["log"] == ["draft", "asked", "apply"]


def test_as_a_subgraph_it_asks_twice(remote, thread):
    parent = parent_of(remote("twice"))
    result = parent.invoke({}, thread)

    for _ in range(2):
        result = parent.invoke(answers(result, lambda question: f"{question} yes"), thread)

    assert result == {"value": ["$150? yes", "$9000? yes"], "closed": 1}


def test_as_a_subgraph_it_asks_in_parallel(host, remote, thread):
    parent = parent_of(remote("parallel"))
    done = parent.invoke({}, thread)

    for _ in range(2):  # it passes on one question at a time
        done = parent.invoke(answers(done, str.upper), thread)

    log = host.sdk.threads.get(**thread["configurable"])["values"]["log"]
    assert (done["closed"], log) == (1, [["left", "LEFT?"], ["right", "RIGHT?"], "join"])


def test_as_a_subgraph_its_tokens_reach_the_parents_stream(remote, thread):
    parts = parent_of(remote("chat"), MessagesState).stream(
        HELLO, thread, stream_mode="messages", subgraphs=True
    )

    assert [message["content"] for _, (message, _) in parts if isinstance(message, dict)][:2] == [
        "one",
        " two",
    ]
