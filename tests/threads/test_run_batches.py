"""Starting and cancelling many runs."""

import pytest

from tests.support.threads import Gate, Thread, ok
from tests.support.waiting import eventually


def test_a_batch_keeps_its_order_and_can_be_repeated(host):
    thread = Thread(host)
    batch = [{"assistant_id": "steps", "input": {"n": 10 * n}} for n in range(12)]
    batch += [
        {"assistantId": "steps", "threadId": thread.id, "input": {"log": [n]}, "streamMode": "updates"}
        for n in (1, 2)
    ]
    runs, again = (
        ok(host.http.post("/runs/batch", json=batch, headers={"Idempotency-Key": thread.id})) for _ in "12"
    )
    assert [run["run_id"] for run in again] == [run["run_id"] for run in runs]
    results = [host.sdk.runs.join(run["thread_id"], run["run_id"]) for run in runs]
    assert [result["n"] for result in results[:12]] == [10 * n + 3 for n in range(12)]
    assert results[-1]["log"] == [1, "a", "b", "c", 2, "a", "b", "c"]
    assert runs[-1]["kwargs"]["stream_mode"] == ["updates"]


def test_one_wrong_run_keeps_the_whole_batch_from_starting(host):
    thread = Thread(host)
    batch = [
        {"assistant_id": graph, "thread_id": thread.id, "input": {"n": 0}} for graph in ("steps", "nope")
    ]
    refused = host.http.post("/runs/batch", json=batch)
    assert refused.status_code == 422
    assert refused.json()["detail"].startswith("Run 1 of the batch")
    assert thread.get("/runs") == []


def test_a_late_refusal_names_the_runs_that_started(host):
    thread = Thread(host)
    run = {"assistant_id": "steps", "thread_id": thread.id, "input": {"n": 0}, "after_seconds": 600}
    refused = host.http.post("/runs/batch", json=[run, run | {"multitask_strategy": "reject"}])
    assert (refused.status_code, refused.json()["started"]) == (409, {"0": thread.get("/runs")[0]["run_id"]})


def test_cancelling_by_ids_and_by_status(host, tmp_path):
    thread, gate = Thread(host, "steps"), Gate(tmp_path)
    running, second, third, fourth = (thread.start(input=gate.input) for _ in range(4))
    gate.reached("b")

    def statuses():
        return [run["status"] for run in reversed(thread.get("/runs"))]

    host.sdk.runs.cancel_many(thread_id=thread.id, run_ids=[second], action="rollback")
    assert statuses() == ["running", "pending", "pending"]
    host.http.post(f"{thread.path}/runs/{third}/cancel", params={"reason": "taken"})
    host.sdk.runs.cancel_many(status="pending")
    assert statuses() == ["running", "interrupted", "interrupted"]
    reasons = [thread.get(f"/runs/{each}")["cancel_reason"].partition(":")[0] for each in (third, fourth)]
    assert reasons == ["taken", "cancelled"]

    thread.start(input=gate.input)
    host.sdk.runs.cancel_many(status="all")
    eventually(lambda: statuses() == 4 * ["interrupted"])
    assert (thread.status_of(running), gate.calls) == ("interrupted", ["a", "b"])


@pytest.mark.parametrize(
    ("body", "code"), [({}, 422), ({"run_ids": []}, 422), ({"thread_id": "nobody", "run_ids": []}, 404)]
)
def test_a_cancel_must_say_which_runs(host, body, code):
    assert host.http.post("/runs/cancel", json=body).status_code == code
