"""The `tools`, `lifecycle` and `command` events, and the ways to narrow a run's stream."""

import pytest
from langgraph.errors import ParentCommand
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command

from tests.support.sse import sse_events
from tests.support.threads import Gate, Thread


def says(text):
    return {"messages": [{"role": "user", "content": text}]}


def of_mode(events, mode):
    return [event for event in events if event.event.partition("|")[0] == mode]


def test_a_tool_call_from_start_to_end(host):
    events = of_mode(Thread(host, "tooling").stream(input=says("bees"), stream_mode="tools"), "tools")
    start, delta, end = (event.data for event in events)
    call = {"toolCallId": "call-1", "name": "research"}
    assert start == {"event": "on_tool_start", "input": {"topic": "bees"}, **call}
    assert delta == {"event": "on_tool_event", "data": "looking", **call}
    assert (end["event"], end["name"], end["output"]["content"]) == ("on_tool_end", "research", "found")


def test_a_failing_tool_does_not_show_a_drivers_text(host):
    events = Thread(host, "tooling").stream(input=says("secret"), stream_mode="tools")
    assert of_mode(events, "tools")[-1].data["event"] == "on_tool_error"
    assert "hunter2" not in repr(events)


@pytest.mark.parametrize("subgraphs", [True, False])
def test_a_subagent_is_tied_to_its_tool_call(host, subgraphs):
    modes = ["lifecycle", "updates"]
    events = Thread(host, "tooling").stream(input=says("bees"), stream_mode=modes, stream_subgraphs=subgraphs)
    started, completed = of_mode(events, "lifecycle")
    ns = started.event.removeprefix("lifecycle|")
    assert started.data == {"event": "started", "namespace": [ns], "tool_call_id": "call-1"}
    assert completed.data == {**started.data, "event": "completed"}
    assert (f"updates|{ns}" in [event.event for event in events]) == subgraphs
    assert not of_mode(events, "tasks")


def test_subgraphs_that_pause_fail_or_are_cancelled(host, tmp_path):
    def story(events):
        return [event.data["event"] for event in of_mode(events, "lifecycle")]

    thread = Thread(host, "ask_then_fail")
    assert story(thread.stream(input={"n": 0}, stream_mode="lifecycle")) == ["started", "interrupted"]
    events = thread.stream(command={"resume": "yes"}, stream_mode="lifecycle")
    assert story(events) == ["started", "failed"]
    assert of_mode(events, "lifecycle")[-1].data["error"] == {"error": "ValueError", "message": "kaboom"}
    held = Thread(host, "pauses").stream(input={"to": "held"}, stream_mode="lifecycle")
    assert story(held) == ["started", "interrupted"]

    thread, gate = Thread(host, "nested"), Gate(tmp_path)
    thread.wait(input=gate.input)
    run_id = thread.start(command={"resume": "yes"}, stream_mode="lifecycle")
    gate.reached("apply")
    host.sdk.runs.cancel(thread.id, run_id, wait=True)
    assert story(thread.rejoin(run_id)) == ["started", "interrupted"]


@pytest.mark.parametrize("modes", [["messages-tuple"], ["messages-tuple", "lifecycle"]])
def test_lifecycle_does_not_change_which_messages_arrive(host, modes):
    events = Thread(host, "nested_chat").stream(input=says("two words"), stream_mode=modes)
    assert [(event.event, event.data[0]["content"]) for event in of_mode(events, "messages")] == [
        ("messages", "two words")
    ]


def test_a_remote_subgraphs_tokens_accumulate(host, server):
    events = Thread(host, "remote_chat").stream(
        input=says("two words"),
        context={"url": server.url},
        stream_mode=["messages", "lifecycle"],
        stream_subgraphs=True,
    )
    assert [event.data[0]["content"] for event in events if event.event == "messages/partial"][:2] == [
        "two",
        "two words",
    ]
    assert events[-1].data["status"] == "success"


def test_a_namespace_leaves_out_its_subagents_but_not_their_lifecycle(host):
    thread = Thread(host, "tooling")
    body = {"assistant_id": "tooling", "input": says("bees"), "stream_mode": ["updates", "lifecycle"]}
    response = host.http.post(f"{thread.path}/runs/stream?namespace=", json=body | {"stream_subgraphs": True})
    events = list(sse_events(response))
    ns, run_id = of_mode(events, "lifecycle")[0].data["namespace"][0], events[0].data["run_id"]
    assert {event.event for event in events} == {"metadata", "updates", f"lifecycle|{ns}", "end"}
    assert [event.event for event in thread.rejoin(run_id, namespace=ns)] == [
        "metadata",
        f"updates|{ns}",
        "end",
    ]
    assert thread.rejoin(run_id, namespace="") == events
    assert {"stream_lifecycle": True, "stream_namespaces": True}.items() <= host.http.get("/info").json()[
        "flags"
    ].items()


def test_a_rejoin_from_a_checkpoint_skips_what_the_state_shows(host, tmp_path):
    thread, gate = Thread(host, "steps"), Gate(tmp_path)
    thread.wait(input={"n": 0})
    before = thread.get("/state")["checkpoint_id"]
    run_id = thread.start(input=gate.input, stream_mode=["updates", "messages-tuple"], durability="sync")
    gate.reached("b")
    after_a = thread.get("/state")["checkpoint_id"]
    gate.open()

    def nodes(checkpoint_id):
        return [
            next(iter(each.data))
            for each in of_mode(thread.rejoin(run_id, checkpoint_id=checkpoint_id), "updates")
        ]

    assert (nodes(after_a), nodes(before)) == (["b", "c"], ["a", "b", "c"])


def test_a_threadless_run_is_joined_by_its_id_alone(host):
    run = host.sdk.runs.create(None, "steps", input={"n": 0})
    *_, values, end = sse_events(
        host.http.get(f"/runs/{run['run_id']}/stream", headers={"Last-Event-ID": "-1"})
    )
    assert (values.data["n"], end.event) == (3, "end")
    assert host.http.get(f"/runs/{run['assistant_id']}/stream").status_code == 404


def test_a_command_to_the_parent_reaches_a_remote_graph(host):
    with pytest.raises(ParentCommand) as raised:
        RemoteGraph("handoff", sync_client=host.sdk).invoke({"answers": []})
    assert raised.value.args == (Command(graph=Command.PARENT, update={"answers": ["left"]}, goto="desk"),)
