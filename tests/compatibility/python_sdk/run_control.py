"""Streaming, listing and cancelling runs."""

from contextlib import closing
from functools import partial

import pytest
from langgraph_sdk.errors import NotFoundError
from langgraph_sdk.schema import RunSelectField, StreamMode

from tests.compatibility.python_sdk.helpers import (
    assert_selects_each,
    await_status,
    finished_thread,
    held_run,
    literals,
    new_thread,
)

HELLO = {"messages": [{"role": "user", "content": "one two"}]}
# For each mode: a graph that has something to show in it, its input, and the name of an event.
_MODES = {
    "messages": ("chat", HELLO, "messages/partial"),
    "messages-tuple": ("chat", HELLO, "messages"),
    "custom": ("progress", {"n": 1}, "custom"),
    "tools": ("agent", HELLO, "tools"),
    "lifecycle": ("nested_chat", HELLO, "lifecycle"),
}


def check_every_stream_mode(sdk, kit):
    for mode in literals(StreamMode):
        graph, given, event = _MODES.get(mode, ("steps", {}, mode))
        parts = list(sdk.runs.stream(None, graph, input=given, stream_mode=mode))

        assert (parts[0].event, parts[-1].event) == ("metadata", "end")
        assert event in {part.event.partition("|")[0] for part in parts}, mode


def check_a_stream_in_the_second_format(sdk, kit):
    options = {"stream_mode": ["messages-tuple"], "stream_subgraphs": True, "stream_resumable": True}
    parts = sdk.runs.stream(
        None, "nested_chat", input=HELLO, version="v2", feedback_keys=["score"], **options
    )
    tokens = [part for part in parts if part["type"] == "messages"]

    assert "".join(part["data"][0]["content"] for part in tokens) == "one two"
    assert {part["ns"][0].partition(":")[0] for part in tokens} == {"inner"}


def check_a_background_run_is_streamed(sdk, kit):
    thread_id = new_thread(sdk)
    options = {"stream_mode": ["values", "updates"], "stream_subgraphs": True, "stream_resumable": True}
    run = sdk.runs.create(thread_id, "nested_chat", input=HELLO, **options)
    join = partial(sdk.runs.join_stream, thread_id, run["run_id"])

    parts = list(join(last_event_id="-1"))

    assert any(part.event.startswith("updates|inner:") for part in parts)
    assert list(join(last_event_id=parts[2].id)) == parts[3:]
    names = {part.event.partition("|")[0] for part in join(last_event_id="-1", stream_mode="updates")}
    assert names - {"metadata", "end"} == {"updates"}


def check_leaving_a_joined_stream_cancels_the_run(sdk, kit):
    thread_id, run_id, _ = held_run(sdk, kit)

    with closing(
        sdk.runs.join_stream(thread_id, run_id, last_event_id="-1", cancel_on_disconnect=True)
    ) as parts:
        assert next(parts).event == "metadata"

    await_status(sdk, thread_id, run_id, "interrupted")


def check_a_failure_is_raised_or_returned(sdk, kit):
    with pytest.raises(Exception, match="ValueError: kaboom"):
        sdk.runs.wait(None, "failing", input={})
    values = sdk.runs.wait(None, "failing", input={}, raise_error=False)

    assert values == {"__error__": {"error": "ValueError", "message": "kaboom"}}


def check_runs_are_listed_and_deleted(sdk, kit):
    thread_id = finished_thread(sdk)
    sdk.runs.wait(thread_id, "failing", input={}, raise_error=False)
    listed = partial(sdk.runs.list, thread_id)
    failed, succeeded = listed()

    assert listed(limit=1) == listed(status="error") == [failed]
    assert listed(offset=1) == [succeeded] == [sdk.runs.get(thread_id, succeeded["run_id"])]
    assert_selects_each(listed, RunSelectField)
    sdk.runs.delete(thread_id, failed["run_id"])
    assert listed() == [succeeded]


def check_a_batch(sdk, kit):
    thread_id = new_thread(sdk)
    payloads = [
        {"thread_id": each, "assistant_id": "steps", "input": {"n": 10}} for each in (thread_id, None)
    ]

    runs = sdk.runs.create_batch(payloads)

    assert runs[0]["thread_id"] == thread_id
    assert [sdk.runs.join(run["thread_id"], run["run_id"])["n"] for run in runs] == [13, 13]


def check_a_run_is_cancelled(sdk, kit):
    thread_id, run_id, _ = held_run(sdk, kit)
    sdk.runs.cancel(thread_id, run_id)
    await_status(sdk, thread_id, run_id, "interrupted")

    thread_id, run_id, _ = held_run(sdk, kit)
    sdk.runs.cancel(thread_id, run_id, wait=True, action="rollback")
    assert sdk.threads.get_history(thread_id) == []
    with pytest.raises(NotFoundError):
        sdk.runs.get(thread_id, run_id)


def check_many_runs_are_cancelled(sdk, kit):
    thread_id, running, _ = held_run(sdk, kit)
    sdk.runs.create(thread_id, "steps", input={})

    sdk.runs.cancel_many(status="pending", action="rollback")
    assert [(run["run_id"], run["status"]) for run in sdk.runs.list(thread_id)] == [(running, "running")]
    sdk.runs.cancel_many(thread_id=thread_id, run_ids=[running])
    await_status(sdk, thread_id, running, "interrupted")
