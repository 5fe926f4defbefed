"""The fields of a run that say when it runs, where it stops and what it saves."""

from datetime import datetime, timedelta
from uuid import uuid4

import pytest

from tests.support.threads import Gate, Thread, ok


@pytest.mark.parametrize(
    ("strategy", "log", "statuses"),
    [
        ("enqueue", ["old", *"abc", "new", *"abc"], ["success", "success"]),
        ("interrupt", ["old", "a", "new", *"abc"], ["success", "interrupted"]),
        ("rollback", ["new", *"abc"], ["success"]),
        ("reject", ["old", *"abc"], ["success"]),
    ],
)
def test_multitask_strategies(host, tmp_path, strategy, log, statuses):
    thread, gate = Thread(host, "steps"), Gate(tmp_path)
    old = thread.start(input=gate.input | {"log": ["old"]})
    gate.reached("b")
    new = thread.post("/runs", input={"log": ["new"]}, multitask_strategy=strategy)
    assert new.status_code == (409 if strategy == "reject" else 200)
    if strategy in ("interrupt", "rollback"):
        thread.join(old)
    gate.open()
    assert thread.join(new.json().get("run_id", old))["log"] == log
    assert [run["status"] for run in thread.get("/runs")] == statuses


def test_a_delayed_run_makes_its_thread_busy_and_waits(host):
    thread = Thread(host, "steps")
    thread.join(run_id := thread.start(input={"n": 0}, after_seconds=0.3))
    created, started = (
        datetime.fromisoformat(thread.get(f"/runs/{run_id}")[at]) for at in ("created_at", "started_at")
    )
    assert started - created >= timedelta(seconds=0.3)
    thread.start(input={"n": 0}, after_seconds=600)
    assert (thread.get()["status"], thread.post("/state", values={"n": 1}).status_code) == ("busy", 409)


@pytest.mark.parametrize(("on_completion", "afterwards"), [(None, 200), ("keep", 200), ("delete", 404)])
def test_a_run_creates_its_thread_only_if_asked(host, on_completion, afterwards):
    path, body = f"/threads/{uuid4()}", {"assistant_id": "steps", "input": {"n": 0}}
    assert host.http.post(f"{path}/runs/wait", json=body).status_code == 404
    body |= {"if_not_exists": "create", "on_completion": on_completion}
    assert ok(host.http.post(f"{path}/runs/wait", json=body))["n"] == 3
    assert host.http.get(path).status_code == afterwards


@pytest.mark.parametrize(
    "stop", [{"interrupt_before": ["b"]}, {"interrupt_after": ["a"]}, {"interrupt_after": "*"}]
)
@pytest.mark.parametrize("stream_mode", ["values", "events"])
def test_breakpoints_given_with_a_run(host, stop, stream_mode):
    thread = Thread(host, "steps")
    assert thread.wait(input={"n": 0}, stream_mode=stream_mode, **stop)["log"] == ["a"]
    assert (thread.get()["status"], thread.get("/state")["next"]) == ("interrupted", ["b"])
    assert thread.wait()["log"] == [*"abc"]


@pytest.mark.parametrize(
    ("option", "saved"),
    [({"durability": "sync"}, 5), ({"durability": "exit"}, 1), ({"checkpoint_during": False}, 1)],
)
def test_durability(host, option, saved):
    thread = Thread(host, "steps")
    assert thread.wait(input={"n": 0}, **option)["n"] == 3
    assert len(thread.get("/history", limit=10)) == saved


@pytest.mark.parametrize(
    ("option", "durability"),
    [({}, "sync"), ({"durability": "async"}, "async"), ({"checkpoint_during": False}, "exit")],
)
def test_an_answer_keeps_the_durability_unless_it_names_one(host, option, durability):
    thread = Thread(host, "approval")
    thread.wait(input={"amount": 1}, durability="sync")
    ok(thread.answer("yes", **option))
    assert thread.get("/runs")[0]["kwargs"]["durability"] == durability


def test_replay_and_fork_keep_the_earlier_branch(host):
    thread = Thread(host, "steps")
    thread.wait(input={"n": 0})
    end, _, before_b, *_ = host.sdk.threads.get_history(thread.id)
    assert thread.wait(checkpoint_id=before_b["checkpoint_id"])["log"] == [*"abc"]
    fork = host.sdk.threads.update_state(
        thread.id, {"n": 100}, as_node="b", checkpoint=before_b["checkpoint"]
    )
    assert thread.wait(checkpoint=fork["checkpoint"]) == {"n": 101, "log": ["a", "c"]}
    assert host.sdk.threads.get_state(thread.id, checkpoint=end["checkpoint"])["values"] == end["values"]


@pytest.mark.parametrize(
    ("mode", "shown", "expected"),
    [
        ("tasks", lambda data: data["name"], [*"aabbcc"]),
        ("checkpoints", lambda data: data["next"], [["__start__"], ["a"], ["b"], ["c"], []]),
        (
            "debug",
            lambda data: data["type"],
            ["checkpoint", *3 * ["checkpoint", "task", "task_result"], "checkpoint"],
        ),
        ("events", lambda data: data["event"] == "on_chain_end" and data["name"], [*"abc", "steps"]),
    ],
)
def test_the_modes_for_debugging(host, mode, shown, expected):
    _, *events, _ = Thread(host, "steps").stream(input={"n": 0}, stream_mode=mode)
    assert {event.event for event in events} == {mode}
    assert [each for event in events if (each := shown(event.data)) is not False] == expected


def test_checkpoint_events_show_where_they_are_and_nothing_else_of_the_config(host):
    modes = ["events", "debug", "checkpoints"]
    events = Thread(host, "steps").stream(input={"n": 0}, stream_mode=modes, context={"token": "hunter2"})
    assert "hunter2" not in repr(events)
    first, second = (
        event.data["payload"] for event in [each for each in events if each.event == "debug"][:2]
    )
    assert (first["parent_checkpoint"], second["parent_checkpoint"]) == (None, first["checkpoint"])
    assert first["checkpoint"].keys() == {"thread_id", "checkpoint_ns", "checkpoint_id"}


def test_a_run_that_takes_too_long_times_out_and_can_be_continued(serve, tmp_path):
    thread, gate = Thread(serve(env={"WAYPOST_RUN_TIMEOUT_SECONDS": 2}), "steps"), Gate(tmp_path)
    *_, error, end = thread.stream(input=gate.input)
    assert (error.data["error"], end.data["status"], thread.get()["status"]) == (
        "TimeoutError",
        "timeout",
        "error",
    )
    gate.open()
    assert thread.wait()["log"] == [*"abc"]
