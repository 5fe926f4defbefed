from itertools import islice

import pytest

from tests.support.sse import sse_events
from tests.support.threads import Thread
from tests.support.waiting import eventually


def names(events):
    return [event.event for event in events]


def as_sent(events):
    return [(event.id, event.event, event.data) for event in events]


def test_values_and_updates_come_in_order_between_metadata_and_end(server):
    thread = Thread(server, "steps")
    events = thread.stream(input={"n": 0}, stream_mode=["values", "updates"])
    run_id = events[0].data["run_id"]
    assert names(events) == ["metadata", "values", *["updates", "values"] * 3, "end"]
    assert events[2].data == {"a": {"log": ["a"], "n": 1}}
    assert events[-1].data == {"run_id": run_id, "status": "success"}
    assert len({event.id for event in events} - {None}) == len(events)
    assert thread.status_of(run_id) == "success"


def test_tokens_stream_as_tuples_through_the_sdk(server):
    parts = list(
        server.sdk.runs.stream(
            None, "chat", input={"messages": ["one two three"]}, stream_mode="messages-tuple"
        )
    )
    tokens = [part.data for part in parts if part.event == "messages"]
    assert [chunk["content"] for chunk, _ in tokens][:3] == ["one", " two", " three"]
    assert {(chunk["type"], metadata["langgraph_node"]) for chunk, metadata in tokens} == {
        ("AIMessageChunk", "reply")
    }


def test_the_messages_mode_accumulates(server):
    events = Thread(server, "chat").stream(input={"messages": ["one two"]}, stream_mode="messages")
    assert names(events)[:3] == ["metadata", "messages/metadata", "messages/partial"]
    assert [(event.data[0]["type"], event.data[0]["content"]) for event in events[2:4]] == [
        ("ai", "one"),
        ("ai", "one two"),
    ]


@pytest.mark.parametrize("subgraphs", [True, False])
def test_a_subgraphs_events_come_only_when_asked_for(server, subgraphs):
    thread = Thread(server, "nested_chat")
    events = thread.stream(
        input={"messages": ["a b"]}, stream_mode=["messages-tuple", "updates"], stream_subgraphs=subgraphs
    )
    inner = {name.partition(":")[0] for name in names(events) if "|" in name}
    assert inner == ({"messages|inner", "updates|inner"} if subgraphs else set())


def test_a_dropped_stream_goes_on_exactly_after_its_last_event(server, gate):
    thread = Thread(server, "progress")
    with thread.open_stream(input={**gate.input, "n": 10}, stream_mode="custom") as response:
        first = list(islice(sse_events(response), 5))
    run_id = first[0].data["run_id"]
    with thread.open_rejoin(run_id, first[-1].id) as response:
        gate.open()
        rest = list(sse_events(response))
    assert [event.data["index"] for event in first[1:] + rest[:-1]] == [*range(10), "last"]
    assert rest[-1].data["status"] == "success"
    assert as_sent(thread.rejoin(run_id)) == as_sent(first + rest)
    assert thread.rejoin(run_id, rest[-1].id) == []


def test_a_reader_far_behind_gets_every_event_from_the_stored_log(server, gate):
    thread = Thread(server, "progress")
    run_id = thread.start(input={**gate.input, "n": 3000, "amount": 1000}, stream_mode="custom")
    gate.reached("reported")
    with thread.open_rejoin(run_id) as response:
        events = sse_events(response)
        indexes = [event.data.get("index") for event in islice(events, 3001)]
        gate.open()
        assert names(events) == ["custom", "end"]
    assert indexes == [None, *range(3000)]


def test_large_states_replay_as_they_were_streamed(server):
    thread = Thread(server, "steps")
    for _ in range(2):
        events = thread.stream(input={"value": list(range(3000))})
        assert as_sent(thread.rejoin(events[0].data["run_id"])) == as_sent(events)


def test_with_no_last_event_id_only_new_events_come(server, gate):
    thread = Thread(server, "progress")
    run_id = thread.start(input={**gate.input, "n": 3}, stream_mode="custom")
    with thread.open_rejoin(run_id) as earlier:
        list(islice(sse_events(earlier), 4))
    with thread.open_rejoin(run_id, after=None) as response:
        gate.open()
        assert [event.data.get("index") for event in sse_events(response)] == ["last", None]
    assert names(thread.rejoin(run_id, after=None)) == ["end"]


def test_an_unknown_id_is_announced_and_modes_filter(server):
    thread = Thread(server, "steps")
    run_id = thread.stream(input={}, stream_mode=["values", "updates"])[0].data["run_id"]
    events = thread.rejoin(run_id, "junk", stream_mode="updates")
    assert names(events) == ["gap", "updates", "updates", "updates", "end"]
    assert events[0].data == {"reason": "unknown_id"}


def test_a_queued_runs_stream_waits_for_its_turn(server, gate):
    thread = Thread(server, "steps")
    thread.start(input=gate.input)
    with thread.open_stream(input={}) as response:
        gate.open()
        events = list(sse_events(response))
    assert (events[0].event, events[-2].data["n"]) == ("metadata", 6)


@pytest.mark.parametrize("route", ["/runs/stream", "/runs/wait"])
@pytest.mark.parametrize(("on_disconnect", "status"), [(None, "success"), ("cancel", "interrupted")])
def test_a_disconnect_cancels_only_when_asked(server, gate, route, on_disconnect, status):
    thread = Thread(server)
    body = {"assistant_id": "steps", "input": gate.input, "on_disconnect": on_disconnect}
    with server.http.stream("POST", thread.path + route, json=body) as response:
        run_id = response.headers["content-location"].rpartition("/")[2]
        gate.reached("b")
    if on_disconnect is None:
        gate.open()
    eventually(lambda: thread.status_of(run_id) == status)


def test_what_a_cancelled_run_had_streamed_can_be_replayed(server, gate):
    thread = Thread(server, "progress")
    run_id = thread.start(input={**gate.input, "n": 10}, stream_mode="custom")
    with thread.open_rejoin(run_id) as response:
        list(islice(sse_events(response), 11))
    server.sdk.runs.cancel(thread.id, run_id, wait=True)
    events = thread.rejoin(run_id)
    assert [event.data["index"] for event in events[1:-1]] == list(range(10))
    assert events[-1].data["status"] == "interrupted"


@pytest.fixture(scope="module")
def frugal(module_serve):
    limits = {"HEARTBEAT_SECONDS": 0.1, "EVENT_RETENTION_SECONDS": 3, "MAX_STORED_EVENT_BYTES": 1}
    return module_serve(env={f"WAYPOST_{name}": value for name, value in limits.items()})


@pytest.mark.parametrize(("route", "beat"), [("/runs/stream", b": heartbeat\r\n"), ("/runs/wait", b"\n")])
def test_a_silent_node_gets_heartbeats(frugal, gate, route, beat):
    with frugal.http.stream("POST", route, json={"assistant_id": "steps", "input": gate.input}) as response:
        assert response.headers["x-accel-buffering"] == "no"
        assert any(beat in chunk for chunk in response.iter_raw())


def test_expired_events_become_a_gap_and_temporary_threads_go_with_them(frugal):
    thread = Thread(frugal, "steps")
    run_id = thread.stream(input={})[0].data["run_id"]
    temporary = frugal.sdk.runs.create(None, "steps", input={})["thread_id"]
    eventually(lambda: names(thread.rejoin(run_id)) == ["gap", "end"])
    assert thread.rejoin(run_id)[0].data == {"reason": "expired"}
    assert thread.join(run_id)["n"] == 3
    eventually(lambda: not frugal.sql("SELECT 1 FROM checkpoints WHERE thread_id = %s", [temporary]))


def test_events_past_the_storage_limit_are_streamed_and_replayed_as_a_gap(frugal, gate):
    thread = Thread(frugal, "progress")
    with thread.open_stream(input={**gate.input, "n": 50}, stream_mode="custom") as response:
        run_id = response.headers["content-location"].rpartition("/")[2]
        counted = "SELECT 1 FROM waypost.events WHERE run_id = %s AND last_number = 51"
        eventually(lambda: frugal.sql(counted, [run_id]))
        gate.open()
        assert names(sse_events(response)).count("custom") == 51
    assert [(event.event, event.data.get("reason")) for event in thread.rejoin(run_id)[-2:]] == [
        ("gap", "too_large"),
        ("end", None),
    ]
