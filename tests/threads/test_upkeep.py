"""Copying, pruning and expiring threads."""

import copy
import json

from tests.support.threads import Gate, Thread, at_once, ok
from tests.support.waiting import eventually

MOMENT = 0.001  # minutes


def copy_of(thread):
    twin = copy.copy(thread)
    twin.id = ok(thread.post("/copy"))["thread_id"]
    twin.path = f"/threads/{twin.id}"
    return twin


def history(thread):
    return [(state["checkpoint_id"], state["values"]) for state in thread.get("/history", limit=1000)]


def prune(host, strategy, *threads):
    return host.sdk.threads.prune([thread.id for thread in threads], strategy=strategy)["pruned_count"]


def stored_rows(host, thread, table="checkpoints"):
    return host.sql(f"SELECT count(*) FROM {table} WHERE thread_id = %s", (thread.id,))[0]["count"]


def exists(host, thread):
    return host.http.get(thread.path).status_code == 200


def test_a_paused_copy_is_answered_on_its_own(host):
    thread = Thread(host, "nested", metadata={"customer": 7})
    thread.wait(input={"amount": 5, "value": "x" * 5000})
    twin = copy_of(thread)
    assert history(twin) == history(thread)
    for field in ("status", "metadata", "values", "interrupts"):
        assert twin.get()[field] == thread.get()[field]
    assert ok(twin.answer("no"))["value"] == "no"
    host.sdk.threads.delete(twin.id)
    assert ok(thread.answer("yes"))["value"] == "yes"


def test_a_copy_leaves_out_the_run_under_way(host, tmp_path):
    thread, gate = Thread(host, "ledger"), Gate(tmp_path)
    thread.wait(input={"seed": 1})
    before = history(thread)
    run_id = thread.start(input={"seed": 2, "gate": gate.input["gate"]})
    eventually(lambda: thread.get("/state")["next"] == ["confirm"])
    twin = copy_of(thread)
    assert (twin.get()["status"], history(twin), twin.get("/state")["values"]) == (
        "idle",
        before,
        before[0][1],
    )
    gate.open()
    assert twin.wait(input={"seed": 2, "gate": gate.input["gate"]}) == thread.join(run_id)


def test_a_thread_that_is_delivering_an_answer_is_not_copied(host, tmp_path):
    thread, gate = Thread(host, "approval"), Gate(tmp_path)
    thread.wait(input=gate.input)
    thread.start(command={"resume": "yes"})
    gate.reached("apply")
    assert thread.post("/copy").status_code == 409
    gate.open()


def test_pruning_passes_over_a_busy_thread(host, tmp_path):
    idle, busy, gate = Thread(host, "ledger"), Thread(host, "steps"), Gate(tmp_path)
    idle.wait(input={"seed": 1})
    run_id = busy.start(input=gate.input)
    gate.reached("b")
    assert (prune(host, "keep_latest", busy), prune(host, "delete", idle, idle, busy)) == (0, 1)
    assert not exists(host, idle)
    assert stored_rows(host, idle) == stored_rows(host, idle, "waypost.large_values") == 0
    gate.open()
    assert (busy.join(run_id)["n"], len(history(busy))) == (3, 5)


def test_keep_latest_frees_storage_and_keeps_the_state_and_the_pause(host):
    thread = Thread(host, "ledger")
    runs = [thread.start(input={"seed": seed, "ask": seed == 19}) for seed in range(20)]
    last, state = thread.join(runs[-1]), thread.get("/state")["values"]
    assert prune(host, "keep_latest", thread) == 1
    assert stored_rows(host, thread) < 10
    assert (thread.get("/state")["values"], thread.get()["values"]) == (state, state)
    assert (thread.join(runs[-1]), thread.join(runs[10])) == (last, {})
    assert thread.rejoin(runs[10])[0].data == {"reason": "expired"}
    assert not host.sql("SELECT 1 FROM waypost.runs WHERE run_id = %s AND output_id IS NOT NULL", (runs[10],))
    assert ok(thread.answer("yes"))["deltas"] == [*state["deltas"], "yes"]


def test_a_pause_inside_a_subgraph_survives_pruning(host):
    thread = Thread(host, "nested")
    thread.wait(input={"amount": 5})
    assert prune(host, "keep_latest", thread) == 1
    assert ok(thread.answer("yes"))["log"] == ["outer", "draft", "asked", "apply", "after"]


def test_runs_that_race_with_prunes_lose_nothing(host):
    raced, calm = Thread(host, "ledger"), Thread(host, "ledger")
    for seed in range(12):
        given = {"seed": seed}
        at_once(lambda given=given: raced.wait(input=given), *2 * [lambda: prune(host, "keep_latest", raced)])
        expected = calm.wait(input=given)
    assert raced.get("/state")["values"] == expected


def test_ttl_spares_running_threads_pending_reviews_and_threads_without_one(host, tmp_path):
    lasting, paused, busy, gate = (
        Thread(host),
        Thread(host, "approval"),
        Thread(host, "steps"),
        Gate(tmp_path),
    )
    paused.wait(input={"amount": 1})
    busy.start(input=gate.input)
    for thread in (paused, busy):
        host.sdk.threads.update(thread.id, metadata={}, ttl={"ttl": MOMENT})
    doomed = [Thread(host, ttl={"ttl": MOMENT}) for _ in range(5)]
    eventually(lambda: not any(exists(host, thread) for thread in doomed))
    assert all(exists(host, thread) for thread in (lasting, paused, busy))

    gate.open()
    paused.answer("yes")
    eventually(lambda: not exists(host, paused) and not exists(host, busy))
    assert host.sql("SELECT 1 FROM waypost.audit WHERE thread_id = %s AND action = 'answered'", (paused.id,))


def test_only_an_explicit_null_removes_a_ttl(host):
    thread = Thread(host, "steps", ttl=60)
    host.sdk.threads.update(thread.id, metadata={"seen": True}, ttl=None)
    assert thread.get(include="ttl")["ttl"]["ttl_minutes"] == 60
    ok(host.http.patch(thread.path, json={"metadata": None, "ttl": None}))
    thread.wait(input={"n": 0})
    assert thread.get(include="ttl")["ttl"] is None
    assert thread.get()["metadata"]["seen"]


def test_ttl_keep_latest_prunes_again_after_each_run(host):
    thread = Thread(host, "steps", ttl={"ttl": MOMENT, "strategy": "keep_latest"})
    for n in (3, 6):
        thread.wait(input={"amount": 1})
        eventually(lambda: stored_rows(host, thread) == 1)
        assert thread.get("/state")["values"]["n"] == n


def test_a_default_ttl_and_callers_with_keys(host, serve, tmp_path):
    """Keys close a server to everyone else, so this has one of its own."""
    graph = f"{host.config.parents[1] / 'main' / 'workflows.py'}:approval"
    project = {
        "graphs": {"open": graph, "guarded": graph},
        "checkpointer": {"ttl": {"default_ttl": 60}},
        "reviews": [{"graph": "guarded", "permission": "finance"}],
    }
    (tmp_path / "langgraph.json").write_text(json.dumps(project))
    server = serve(tmp_path / "langgraph.json")
    roles = {"shop": "client", "rival": "client", "desk": "reviewer"}
    keys = {
        name: server.cli("keys", "create", name, "--role", role).stdout.strip()
        for name, role in roles.items()
    }
    server.http.headers["x-api-key"] = keys["shop"]
    thread, guarded, waiting = Thread(server, "open"), Thread(server, "guarded"), Thread(server, "open")
    for each in (thread, guarded):
        each.wait(input={"amount": 1})
    run_id = waiting.start(input={"amount": 1}, after_seconds=600)
    assert thread.get(include="ttl")["ttl"]["ttl_minutes"] == 60
    assert guarded.post("/copy").status_code == 403
    ok(server.http.patch(thread.path, json={"ttl": None}))
    copy_id = ok(thread.post("/copy"))["thread_id"]
    assert ok(server.http.get(f"/threads/{copy_id}?include=ttl"))["ttl"] is None

    for name, copy_status in (("rival", 404), ("desk", 403)):
        server.http.headers["x-api-key"] = keys[name]
        assert thread.post("/copy").status_code == copy_status
        assert ok(server.http.post("/threads/prune", json={"thread_ids": [thread.id]})) == {"pruned_count": 0}
        assert server.http.post("/runs/cancel", json={"status": "all"}).status_code == 404
        for path in (f"{waiting.path}/stream", f"/runs/{run_id}/stream"):
            assert server.http.get(path).status_code == 404
    server.http.headers["x-api-key"] = keys["rival"]
    assert ok(server.http.post("/threads/count")) == 0
    server.http.headers["x-api-key"] = keys["shop"]
    assert (waiting.status_of(run_id), ok(server.http.post("/threads/count"))) == ("pending", 4)
