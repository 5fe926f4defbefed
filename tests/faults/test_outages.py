"""Postgres goes away under two replicas: one connected directly, and one through PgBouncer in transaction mode.

For a longer outage: OUTAGE_SECONDS=60 scripts/test tests/faults/test_outages.py -s
"""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tests.faults.proxies import pgbouncer
from tests.faults.replicas import CONFIG, LEASE_SECONDS, SHORT_LEASE, frozen, through, until_ready
from tests.support.threads import Gate, Thread, at_once, ok
from tests.support.waiting import eventually

SECONDS = float(os.environ.get("OUTAGE_SECONDS", LEASE_SECONDS + 1))

pytestmark = pytest.mark.timeout(120 + SECONDS)


@pytest.fixture(scope="module")
def direct_url(fragile):
    return fragile.new_database()


@pytest.fixture(scope="module")
def pooler(direct_url):
    with pgbouncer(direct_url) as pooler:
        yield pooler


@pytest.fixture(scope="module")
def pooled(module_serve, pooler):
    return module_serve(CONFIG, SHORT_LEASE, database_url=pooler.url)


@pytest.fixture(scope="module")
def direct(module_serve, direct_url, pooled):
    """It starts second, so that the migrations go through the pooler."""
    return module_serve(CONFIG, SHORT_LEASE, database_url=direct_url)


def test_everything_works_behind_pgbouncer(pooled, direct):
    def one_of_each(number):
        thread, item = (
            Thread(pooled, "approval", metadata={"n": number}),
            {"namespace": ["n"], "key": f"{number}"},
        )
        events = thread.stream(input={"value": "large " * 1000})
        assert through(direct, thread).rejoin(events[0].data["run_id"]) == events
        [review] = ok(pooled.http.get("/reviews", params={"thread_id": thread.id}))["items"]
        ok(pooled.http.post(f"/reviews/{review['review_id']}/resume", json={"resume": "yes"}))
        eventually(lambda: thread.get()["status"] == "idle")
        ok(thread.post("/state", values={"n": number}))
        assert thread.get("/history")[0]["values"]["log"] == ["draft", "asked", "apply"]
        assert ok(pooled.http.post(f"{thread.path}/copy"))["values"]["n"] == number
        assert ok(pooled.http.post("/threads/count", json={"metadata": {"n": number}})) == 2
        assert pooled.http.put("/store/items", json=item | {"value": {"n": number}}).is_success
        assert pooled.sdk.store.get_item(["n"], item["key"])["value"] == {"n": number}
        assert pooled.http.delete(thread.path).is_success

    at_once(*(lambda number=number: one_of_each(number) for number in range(12)))
    assert "Traceback" not in pooled.log()


def under_way(server, folder, clients):
    """Runs that each do something else with the database as soon as their gate opens."""
    gate, bystander = Gate(folder, server.port), Gate(folder, f"{server.port}-bystander")
    threads = {graph: Thread(server, graph) for graph in ("steps", "longer", "storing", "approval")}
    threads["approval"].wait(input={"amount": 250})
    case = SimpleNamespace(server=server, gate=gate, bystander=bystander, paused=threads["approval"])
    case.eager = Gate(folder, f"{server.port}-eager")  # under the default durability
    case.calls = [
        clients.submit(threads["steps"].stream, input=gate.input, durability="sync"),
        clients.submit(threads["storing"].wait, input={**gate.input, "value": gate.input["gate"]}),
        clients.submit(threads["longer"].wait, input=case.eager.input | {"gate": gate.input["gate"]}),
        clients.submit(Thread(server, "steps").wait, input=bystander.input),
    ]
    eventually(
        lambda: {"b", "remember"} <= set(gate.calls) and "b" in bystander.calls and "b" in case.eager.calls
    )
    eventually(lambda: threads["longer"].get("/state")["next"] == ["b"])
    return case


def check_that_all_goes_on(case):
    until_ready(case.server)
    events, stored, eager = (call.result(30) for call in case.calls[:3])
    assert eager["log"] == case.eager.calls == ["a", "b", "c", "d"]
    assert [event.event for event in events] == ["metadata", *["values"] * 4, "end"]
    assert (events[-2].data["log"], stored["n"]) == (["a", "b", "c"], case.server.pid)
    assert sorted(case.gate.calls) == ["a", "b", "c", "put", "remember"]
    assert ok(case.paused.answer("yes"))["log"] == ["draft", "asked", "apply"]


@pytest.mark.parametrize("fault", ["stopped", "crashed", "frozen"])
def test_requests_are_refused_and_runs_wait_while_postgres_is_away(pooled, direct, fragile, tmp_path, fault):
    began = datetime.now(UTC)
    with ThreadPoolExecutor(8) as clients:
        cases = [under_way(server, tmp_path, clients) for server in (direct, pooled)]
        try:
            with getattr(fragile, fault)():
                back_at = time.monotonic() + SECONDS
                for case in cases:
                    case.gate.open()
                for case in cases:
                    check_refusals(case.server, fault)
                time.sleep(max(0, back_at - time.monotonic()))
                for case in cases:
                    assert sorted(case.gate.calls) == ["a", "b", "remember"]  # and not yet `c` or `put`
                    assert "d" not in case.eager.calls
                    assert not any(call.done() for call in case.calls)
            for case in cases:
                check_that_all_goes_on(case)
            time.sleep(LEASE_SECONDS)  # time enough to be taken for dead
        finally:
            for case in cases:
                case.bystander.open()

    assert [case.bystander.calls for case in cases] == [["a", "b", "c"]] * 2
    assert direct.sql("SELECT 1 FROM waypost.runs WHERE attempt > 1 AND created_at > %s", [began]) == []


def check_refusals(server, fault):
    assert server.http.get("/ok").is_success
    replies = [
        server.http.post("/runs/wait", json={"assistant_id": "steps", "input": {}}),
        server.http.post("/threads/search", json={}),
        server.http.put("/store/items", json={"namespace": ["n"], "key": "k", "value": {}}),
        server.http.get("/ready"),
    ]
    assert [(reply.status_code, reply.headers.get("retry-after")) for reply in replies] == [(503, "1")] * 4
    print(f"{fault}: 503 after", *(f"{reply.elapsed.total_seconds():.2f}" for reply in replies), "s")


def test_work_goes_on_when_connections_are_cut(pooled, direct, fragile, tmp_path):
    with ThreadPoolExecutor(8) as clients:
        cases = [under_way(server, tmp_path, clients) for server in (direct, pooled)]
        for case in cases:
            case.gate.open()
            case.bystander.open()
            fragile.cut_connections()
        for case in cases:
            check_that_all_goes_on(case)


def test_a_replica_that_alone_loses_the_database_is_relieved(pooled, direct, pooler, tmp_path):
    gate, thread = Gate(tmp_path), Thread(pooled, "deltas")
    run = thread.start(input=gate.input, durability="sync")
    gate.reached("b")
    with frozen(pooler):
        gate.open()
        assert through(direct, thread).join(run)["entries"] == ["a", "b", "c"]
    eventually(lambda: "taken over" in pooled.log())
    until_ready(pooled)
    assert thread.get("/state")["values"]["entries"] == ["a", "b", "c"]
    assert gate.calls == ["a", "b", "b", "c"]
