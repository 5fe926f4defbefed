"""The stream of all of a thread's runs."""

from contextlib import contextmanager
from itertools import islice

from tests.support.sse import sse_events
from tests.support.threads import Gate, Thread, ok


@contextmanager
def following(server, thread, after=None, **params):
    headers = {"Last-Event-ID": after} if after else {}
    with server.http.stream("GET", f"{thread.path}/stream", headers=headers, params=params) as response:
        yield sse_events(response)


def one_run(events):
    taken = []
    for event in events:
        taken.append(event)
        if event.event == "metadata" and event.data.get("status") == "run_done":
            return taken
    raise AssertionError(f"the stream ended after {taken}")


def test_another_replica_replays_the_current_run_and_follows_later_ones(host, replica, tmp_path):
    thread, gate = Thread(host, "steps"), Gate(tmp_path)
    thread.wait(input={"n": 0})
    current = thread.start(input=gate.input, stream_mode="updates")
    gate.reached("b")
    with following(replica, thread) as events:
        start, first = islice(events, 2)
        assert (start.data["run_id"], list(first.data)) == (current, ["a"])
        gate.open()
        *rest, done = one_run(events)
        assert [list(event.data) for event in rest] == [["b"], ["c"]]
        assert done.data == {"status": "run_done", "run_id": current, "run_status": "success"}

        later = thread.start(input={"n": 0}, assistant_id="failing")
        start, *_, error, done = one_run(events)
        assert (start.data["run_id"], error.event, done.data["run_status"]) == (later, "error", "error")
        host.sdk.threads.delete(thread.id)
        assert list(events) == []


def test_it_resumes_exactly_after_any_event(host):
    thread, modes = Thread(host, "approval"), {"stream_modes": "run_modes,state_update"}
    thread.wait(input={"amount": 1}, stream_mode="updates")
    ok(thread.answer("yes", stream_mode="updates"))
    with following(host, thread, "-1", **modes) as events:
        everything = [*one_run(events), *one_run(events), next(events)]
    assert [event.event for event in everything] == 2 * [
        "metadata",
        "updates",
        "updates",
        "metadata",
        "state_update",
    ]
    for index, seen in enumerate(everything[:-1], 1):
        with following(host, thread, seen.id, **modes) as events:
            assert list(islice(events, len(everything) - index)) == everything[index:]


def test_modes_and_state_edits(host):
    thread = Thread(host, "steps")
    with following(host, thread, stream_mode=["lifecycle", "state_update"]) as events:
        thread.wait(input={"n": 0})
        assert [event.event for event in one_run(events)] == ["metadata", "metadata"]
        assert next(events).data["state"]["values"]["n"] == 3
        host.sdk.threads.update_state(thread.id, {"n": 50})
        assert next(events).data["state"]["values"]["n"] == 50


def test_the_sdk_follows_a_thread_through_a_rollback(host, tmp_path):
    thread, gate = Thread(host, "steps"), Gate(tmp_path)
    doomed = thread.start(input=gate.input)
    gate.reached("b")
    parts = host.sdk.threads.join_stream(thread.id, stream_mode="lifecycle")
    assert next(parts).data["run_id"] == doomed
    thread.start(input={"n": 0}, multitask_strategy="rollback")
    assert [part.data.get("run_status") for part in islice(parts, 3)] == ["rollback", None, "success"]
    parts.close()


def test_a_reader_that_is_cut_off_before_its_first_event_misses_nothing(host):
    thread = Thread(host, "steps")
    thread.wait(input={"n": 0})
    with host.http.stream("GET", f"{thread.path}/stream?stream_mode=lifecycle") as response:
        of_thread = response.headers["location"]
    with thread.open_stream(input={"n": 0}, stream_mode=["updates", "values"], after_seconds=1) as response:
        of_new_run, run_id = (
            response.headers["location"],
            response.headers["content-location"].rpartition("/")[2],
        )
    with thread.open_rejoin(run_id, stream_mode="updates") as response:
        of_rejoin = response.headers["location"]
    thread.join(run_id)

    assert list(sse_events(host.http.get(of_new_run))) == thread.rejoin(run_id)
    assert [event.event for event in sse_events(host.http.get(of_rejoin))] == [*3 * ["updates"], "end"]
    with host.http.stream("GET", of_thread) as response:
        assert [event.data["run_id"] for event in one_run(sse_events(response))] == [run_id, run_id]


def test_wrong_requests(host):
    thread = Thread(host)
    with following(host, thread, "junk") as events:
        assert next(events).data == {"reason": "unknown_id"}
    assert host.http.get(f"{thread.path}/stream", params={"stream_mode": "values"}).status_code == 422
    assert host.http.get("/threads/nobody/stream").status_code == 404
