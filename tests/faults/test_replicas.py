"""Two replicas, while both are well and when one dies, freezes or drains."""

import statistics
import time
from contextlib import ExitStack
from itertools import islice
from types import SimpleNamespace

import pytest

from tests.faults.replicas import LEASE_SECONDS, attempt_of, begin_to_drain, frozen, start_replicas, through
from tests.support.sse import sse_events
from tests.support.threads import Gate, Thread, ok
from tests.support.waiting import eventually

SHAPES = ["remembering", "deltas", "functional", "fanout"]
_WRITTEN = """
    SELECT (SELECT count(*) FROM checkpoints) AS checkpoints, (SELECT count(*) FROM checkpoint_writes) AS writes,
        (SELECT count(*) FROM waypost.events) AS events, (SELECT max(updated_at) FROM waypost.runs) AS runs,
        (SELECT max(updated_at) FROM waypost.threads) AS threads, (SELECT max(updated_at) FROM store) AS store
"""


@pytest.fixture(scope="module")
def replicas(module_serve, postgres):
    return start_replicas(module_serve, postgres.new_database(), 2)


@pytest.fixture
def first(replicas):
    """A run on a free thread executes on the replica that accepts it."""
    return replicas[0] if replicas[0].running else replicas[0].start()


@pytest.fixture
def second(replicas):
    return replicas[1]


def test_any_replica_streams_and_joins_a_run(first, second, tmp_path):
    gate, thread = Gate(tmp_path), Thread(first, "ticker")
    run = thread.start(input=gate.input, stream_mode="custom")
    events, delays = [], []
    with through(second, thread).open_rejoin(run) as response:
        for event in sse_events(response):
            events.append(event)
            if event.event == "custom":
                delays.append(1000 * (time.time() - event.data["at"]))
            if len(delays) == 100:
                gate.open()

    tokens = [event.data["index"] for event in events if event.event == "custom"]
    assert tokens == list(range(through(second, thread).join(run)["n"]))
    assert thread.rejoin(run) == events
    cuts = statistics.quantiles(delays, n=20)
    print(f"A token crosses replicas in {cuts[9]:.0f} ms (median), {cuts[18]:.0f} ms (95th percentile)")


@pytest.mark.parametrize(("action", "log"), [("interrupt", ["a"]), ("rollback", None)])
def test_any_replica_cancels_a_run(first, second, tmp_path, action, log):
    gate, thread = Gate(tmp_path), Thread(first, "steps")
    run = thread.start(input=gate.input)
    gate.reached("b")
    ok(second.http.post(f"{thread.path}/runs/{run}/cancel", params={"wait": True, "action": action}))
    assert through(second, thread).get("/state")["values"].get("log") == log
    assert gate.calls == ["a", "b"]


def test_any_replica_resumes_a_run(first, second):
    thread = Thread(first, "approval")
    thread.wait(input={"amount": 250})
    assert ok(through(second, thread).answer("yes"))["log"] == ["draft", "asked", "apply"]
    assert thread.answer("no").status_code == 409


def test_a_node_runs_once_though_it_outlasts_the_lease_and_blocks_the_loop(first, second, tmp_path):
    slow_gate, slow = Gate(tmp_path, "slow"), Thread(first, "steps")
    slow_run = slow.start(input=slow_gate.input)
    gate, thread = Gate(tmp_path), Thread(first, "blocker")
    assert thread.wait(input={**gate.input, "n": 2.5 * LEASE_SECONDS})["log"] == ["blocked"]
    slow_gate.open()
    assert slow.join(slow_run)["log"] == slow_gate.calls == ["a", "b", "c"]
    assert gate.calls == ["block"]


def test_a_frozen_replica_is_relieved_and_writes_nothing_when_it_wakes(first, second, tmp_path):
    gate, stepping, storing = Gate(tmp_path), Thread(first, "steps"), Thread(first, "storing")
    runs = {
        stepping: stepping.start(input=gate.input),
        storing: storing.start(input={**gate.input, "value": "k"}),
    }
    gate.reached("remember")
    eventually(lambda: stepping.get("/state")["next"] == ["b"])

    with stepping.open_rejoin(runs[stepping]) as response:
        events = sse_events(response)
        seen = list(islice(events, 3))
        with frozen(first):
            gate.open()
            results = [through(second, thread).join(run) for thread, run in runs.items()]
            written = second.sql(_WRITTEN)
        seen += events
    eventually(lambda: first.log().count("taken over") == 2)
    gate.reached("put", times=2)

    assert second.sql(_WRITTEN) == written
    assert (results[0]["log"], results[1]["n"]) == (["a", "b", "c"], second.pid)
    assert [event.event for event in seen].count("gap") == 1
    assert (seen[-2].data, seen[-1].data["status"]) == (results[0], "success")
    assert len({event.id for event in seen}) == len(seen)
    assert attempt_of(first, Thread(first, "steps").start(input={})) == 1  # and it works on


def test_replicas_that_froze_together_leave_each_other_their_runs(first, second, tmp_path):
    """As when their host is suspended: all leases are overdue, and one replica is back first."""
    gate, threads = Gate(tmp_path), [Thread(first, "steps"), Thread(second, "steps")]
    runs = {thread: thread.start(input=gate.input) for thread in threads}
    gate.reached("b", times=2)
    with frozen(second):
        with frozen(first):
            time.sleep(LEASE_SECONDS + 0.5)
        time.sleep(LEASE_SECONDS / 10)
    gate.open()
    for thread, run in runs.items():
        assert (thread.join(run)["log"], attempt_of(first, run)) == (["a", "b", "c"], 1)


def second_turns_in_b(server, folder):
    """A thread of each shape, with one turn behind it and `a` of the next one committed."""
    cases = []
    for graph in SHAPES:
        gate, thread = Gate(folder, graph), Thread(server, graph)
        gate.open()
        thread.wait(input=gate.input)
        gate.shut()
        cases.append(SimpleNamespace(gate=gate, thread=thread, run=thread.start(input=gate.input)))
        gate.reached("b", times=2)
    saved = (
        "SELECT 1 FROM checkpoint_writes WHERE run_id = %s AND channel IN ('log', 'entries', '__return__')"
    )
    eventually(lambda: all(server.sql(saved, [case.run]) for case in cases))
    return dict(zip(SHAPES, cases, strict=True))


def outcomes(server, cases):
    found = {}
    for graph, case in cases.items():
        result = through(server, case.thread).join(case.run)
        found[graph] = (
            "".join(result.get("value") or result.get("entries") or result["log"]),
            case.gate.calls,
        )
    return found


def test_every_shape_of_graph_goes_on_elsewhere_after_a_kill(first, second, tmp_path):
    cases = second_turns_in_b(first, tmp_path)
    first.kill()
    for case in cases.values():
        case.gate.open()
    for graph, (state, calls) in outcomes(second, cases).items():
        assert (graph, state, "".join(sorted(calls))) == (graph, "abcabc", "aabbbcc")


def test_every_shape_of_graph_is_handed_over_with_no_node_repeated(first, second, tmp_path):
    cases = second_turns_in_b(first, tmp_path)
    gate, unsaved, answered = Gate(tmp_path), Thread(first, "steps"), Thread(first, "nested")
    answered.wait(input=gate.input)
    runs = {
        unsaved: unsaved.start(input=gate.input, durability="exit"),
        answered: answered.start(command={"resume": "yes"}),
    }
    eventually(lambda: {"b", "apply"} <= set(gate.calls))
    begin_to_drain(first)
    for each in (gate, *(case.gate for case in cases.values())):
        each.open()
    assert first.process.wait(30) == 0
    for graph, (state, calls) in outcomes(second, cases).items():
        assert (graph, state, "".join(sorted(calls))) == (graph, "abcabc", "aabbcc")
    assert attempt_of(second, cases["deltas"].run) == 2
    logs = [through(second, thread).join(run)["log"] for thread, run in runs.items()]
    assert logs == [["a", "b", "c"], ["outer", "draft", "asked", "apply", "after"]]
    assert len(gate.calls) == len(set(gate.calls))


def test_the_documented_side_effect_is_repeated_with_the_same_key(first, second, tmp_path):
    gate, thread = Gate(tmp_path), Thread(first, "refund")
    order = {**gate.input, "order_id": gate.input, "amount": 250}
    run = thread.start(input=order, durability="sync")
    eventually(lambda: len(gate.calls) == 2)
    first.kill()
    gate.open()
    thread = through(second, thread)
    assert thread.join(run)["paid"]
    thread.wait(input=order)

    _, key, repeated_key, _, key_of_the_next_refund = gate.calls
    assert key == repeated_key != key_of_the_next_refund


def test_a_pause_is_the_same_in_every_view_on_every_replica_and_after_a_restart(first, second):
    thread = Thread(first, "approval")
    run = thread.stream(input={"amount": 250})[0].data["run_id"]

    def views(server):
        seen = through(server, thread)
        reviews = ok(server.http.get("/reviews", params={"thread_id": thread.id}))["items"]
        lists = [seen.rejoin(run)[-2].data["__interrupt__"], seen.get("/state")["interrupts"]]
        shown = [{each["id"]: each["value"] for each in listed} for listed in lists]
        return [*shown, seen.questions(), {each["interrupt_id"]: each["value"] for each in reviews}]

    expected = [thread.questions()] * 4
    assert list(expected[0].values()) == [{"question": "approve?", "amount": 250}]
    assert views(first) == views(second) == expected
    first.kill()
    assert views(first.start()) == expected


def test_many_readers_of_one_run_each_get_every_event(first, second, tmp_path):
    gate, thread = Gate(tmp_path), Thread(first, "ticker")
    run = thread.start(input=gate.input, stream_mode="custom")
    with ExitStack() as stack:
        opened = [through(server, thread).open_rejoin(run) for server in (first, second) for _ in range(10)]
        readers = [sse_events(stack.enter_context(each)) for each in opened]
        beginnings = [list(islice(reader, 30)) for reader in readers]
        gate.open()
        seen = [[*beginning, *reader] for beginning, reader in zip(beginnings, readers, strict=True)]
    assert seen == [thread.rejoin(run)] * 20
