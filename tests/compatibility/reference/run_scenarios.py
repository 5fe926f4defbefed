"""Scenarios for runs and their streams. `see` is an Observer."""

from uuid import uuid4

from tests.support.threads import ok
from tests.support.waiting import eventually

HELLO = {"messages": [{"role": "user", "content": "one two"}]}
FROM_THE_START = {"last-event-id": "-1"}


def play_runs(see):
    path = see.thread()
    run_id = see.post("create", f"{path}/runs", assistant_id="steps", input={}, after_seconds=1)["run_id"]
    run = f"{path}/runs/{run_id}"
    see.get("join", f"{run}/join")
    see.get("get", run)
    see.get("list", f"{path}/runs")
    see.get("list by status", f"{path}/runs", status="error")
    see.get("select", f"{path}/runs", select=["run_id", "status"])
    see.send("cancel a finished run", "POST", f"{run}/cancel")
    see.send("delete", "DELETE", run)
    see.get("get deleted", run)
    see.get("join deleted", f"{run}/join")
    see.get("stream deleted", f"{run}/stream")
    see.post("unknown thread", f"/threads/{uuid4()}/runs/wait", assistant_id="steps", input={})
    see.post(
        "new thread", f"/threads/{uuid4()}/runs/wait", assistant_id="steps", input={}, if_not_exists="create"
    )
    see.post("unknown graph", f"{path}/runs", assistant_id="nowhere", input={})
    see.post("unknown mode", f"{path}/runs/stream", assistant_id="steps", input={}, stream_mode="all")
    see.post("unknown field", "/runs/wait", assistant_id="steps", input={}, colour="red")
    see.post("no assistant", f"{path}/runs/wait", input={})
    see.post("no input", f"{see.thread()}/runs/wait", assistant_id="steps")
    see.post("odd values", "/runs/wait", assistant_id="odd", input={})


def play_threadless_runs(see):
    see.post("stream", "/runs/stream", assistant_id="steps", input={})
    kept = see.post("create", "/runs", assistant_id="steps", input={}, on_completion="keep", after_seconds=1)
    path = f"/threads/{kept['thread_id']}"
    see.get("join", f"{path}/runs/{kept['run_id']}/join")
    see.get("kept thread", path)
    see.send(
        "batch", "POST", "/runs/batch", json=[{"assistant_id": "steps", "input": {}, "after_seconds": 1}] * 2
    )
    see.send("empty batch", "POST", "/runs/batch", json=[])


def play_failures(see):
    path = see.thread()
    events = see.post("stream", f"{path}/runs/stream", assistant_id="failing", input={})
    run = f"{path}/runs/{events[0].data['run_id']}"
    see.get("join", f"{run}/join")
    see.get("run", run)
    see.get("thread", path)
    see.get("state", f"{path}/state")
    see.post("wait", "/runs/wait", assistant_id="failing", input={})
    see.post("recursion limit", "/runs/wait", assistant_id="steps", input={}, config={"recursion_limit": 2})
    see.post("input of the wrong kind", "/runs/wait", assistant_id="steps", input="text")


def play_stream_modes(see):
    for mode in (
        "values",
        "updates",
        "messages",
        "messages-tuple",
        "tasks",
        "checkpoints",
        "debug",
        "events",
    ):
        see.post(mode, f"{see.thread()}/runs/stream", assistant_id="chat", input=HELLO, stream_mode=mode)
    see.post("custom", "/runs/stream", assistant_id="progress", input={"n": 2}, stream_mode="custom")
    for mode in ("tools", "lifecycle"):
        see.post(mode, "/runs/stream", assistant_id="agent", input=HELLO, stream_mode=mode)


def play_mixed_stream_modes(see):
    for step, body in {
        "both message modes": {"stream_mode": ["messages", "messages-tuple"], "assistant_id": "chat"},
        "as useStream asks": {"stream_mode": ["messages-tuple", "values", "updates"], "assistant_id": "chat"},
        "subgraph left out": {"stream_mode": ["messages-tuple", "updates"]},
        "subgraph tokens": {"stream_mode": ["messages-tuple", "updates"], "stream_subgraphs": True},
        "subgraph messages": {"stream_mode": "messages", "stream_subgraphs": True},
    }.items():
        see.post(step, "/runs/stream", input=HELLO, **{"assistant_id": "nested_chat"} | body)
    see.post("command to the parent", "/runs/stream", assistant_id="handoff", input={}, stream_mode="updates")


def play_tool_calls(see):
    for mode in ("messages-tuple", "messages"):
        stream, body = (
            f"{see.thread()}/runs/stream",
            {"assistant_id": "agent", "stream_mode": [mode, "values"]},
        )
        see.post(f"ask, {mode}", stream, input=HELLO, **body)
        see.post(f"answer, {mode}", stream, command={"resume": True}, **body)


def play_rejoining(see):
    path, body = see.thread(), {"assistant_id": "steps", "input": {}, "stream_mode": ["values", "updates"]}
    events = see.post("stream", f"{path}/runs/stream", stream_resumable=True, **body)
    stream = f"{path}/runs/{events[0].data['run_id']}/stream"
    see.send("from the start", "GET", stream, headers=FROM_THE_START)
    see.send("from an event", "GET", stream, headers={"last-event-id": events[3].id})
    see.send("one mode", "GET", stream, headers=FROM_THE_START, params={"stream_mode": "updates"})
    see.send("from a junk id", "GET", stream, headers={"last-event-id": "junk"})
    see.get("only new events", stream)
    see.send("whole thread", "GET", f"{path}/stream", headers={"last-event-id": "-"}, until=_closes_a_run)


def _closes_a_run(event):
    return event.event == "metadata" and event.data.get("status") == "run_done"


def _held_run(see):
    """A run that waits in its second node."""
    path, gate = see.thread(), see.gate()
    body = {"assistant_id": "steps", "input": gate.input, "durability": "sync"}
    run_id = ok(see.http.post(f"{path}/runs", json=body))["run_id"]
    gate.reached("b")
    return path, f"{path}/runs/{run_id}", gate


def _note_outcome(see, step, path, run):
    thread = eventually(lambda: (found := ok(see.http.get(path)))["status"] != "busy" and found)
    log = ok(see.http.get(f"{path}/state"))["values"].get("log")
    run_status = see.http.get(run).json().get("status", "deleted")
    see.note(step, {"run": run_status, "thread": thread["status"], "error": thread.get("error"), "log": log})


def play_multitask(see):
    for strategy in ("reject", "enqueue", "interrupt", "rollback"):
        path, run, gate = _held_run(see)
        body = {"assistant_id": "steps", "input": {"log": ["second"]}, "multitask_strategy": strategy}
        see.note(strategy, {"status": see.http.post(f"{path}/runs", json=body).status_code})
        if strategy in ("interrupt", "rollback"):
            eventually(lambda run=run: see.http.get(run).json().get("status") != "running")
        gate.open()
        _note_outcome(see, f"after {strategy}", path, run)


def play_cancelling(see):
    for step, params in {"cancel": {}, "wait": {"wait": 1}}.items():
        path, run, _ = _held_run(see)
        see.send(step, "POST", f"{run}/cancel", params=params)
        _note_outcome(see, f"after {step}", path, run)
    path, run, _ = _held_run(see)
    see.send("rollback", "POST", f"{run}/cancel", params={"action": "rollback"})
    eventually(lambda: see.http.get(run).status_code == 404)
    see.note("after rollback", {key: ok(see.http.get(path))[key] for key in ("status", "values")})
    see.get("state after rollback", f"{path}/state")
    path, run, _ = _held_run(see)
    see.post("edit while busy", f"{path}/state", values={"n": 1})
    see.post(
        "many", "/runs/cancel", thread_id=path.removeprefix("/threads/"), run_ids=[run.rpartition("/")[2]]
    )
    _note_outcome(see, "after many", path, run)
    see.post("many, with no filter", "/runs/cancel")
