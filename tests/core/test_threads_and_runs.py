from uuid import uuid4

import pytest

from tests.support.threads import Thread, at_once, ok
from tests.support.waiting import eventually


def test_a_thread_from_creation_to_deletion_through_the_sdk(server):
    sdk, thread_id, team = server.sdk, f"order-{uuid4().int % 10**8}", str(uuid4())
    created = sdk.threads.create(thread_id=thread_id, metadata={"team": team})
    assert (created["status"], created["values"]) == ("idle", None)
    assert sdk.threads.get(thread_id) == created
    assert sdk.threads.get_state(thread_id)["values"] == {}

    assert sdk.runs.wait(thread_id, "steps", input={"n": 0}) == {"n": 3, "log": ["a", "b", "c"]}
    sdk.threads.update(thread_id, metadata={"stage": "done"})
    (found,) = sdk.threads.search(metadata={"team": team})
    assert found["values"] == sdk.threads.get_state(thread_id)["values"] == {"n": 3, "log": ["a", "b", "c"]}
    assert (found["metadata"]["stage"], found["metadata"]["graph_id"]) == ("done", "steps")
    assert [state["next"] for state in sdk.threads.get_history(thread_id)] == [
        [],
        ["c"],
        ["b"],
        ["a"],
        ["__start__"],
    ]

    sdk.threads.delete(thread_id)
    assert server.http.get(f"/threads/{thread_id}").status_code == 404
    assert server.sql("SELECT 1 FROM checkpoints WHERE thread_id = %s", [thread_id]) == []


def test_a_thread_id_is_taken_once(server):
    thread = Thread(server, metadata={"first": True})
    assert server.http.post("/threads", json={"thread_id": thread.id}).status_code == 409
    again = ok(server.http.post("/threads", json={"thread_id": thread.id, "if_exists": "do_nothing"}))
    assert again["metadata"] == {"first": True}


def test_any_text_works_as_a_thread_id(server):
    thread_id = f"Zoë's 订单 #{uuid4()}?%20"
    server.sdk.threads.create(thread_id=thread_id)
    parts = list(server.sdk.runs.stream(thread_id, "steps", input={}))
    assert parts[-2].data["n"] == 3
    assert server.sdk.threads.get(thread_id)["thread_id"] == thread_id


def test_assistants_search_lists_the_graphs(server):
    assistants = {each["graph_id"]: each for each in server.sdk.assistants.search(limit=100)}
    result = server.sdk.runs.wait(None, assistants["steps"]["assistant_id"], input={})
    assert result["log"] == ["a", "b", "c"]


def test_a_background_run_can_be_read_listed_and_joined(server, gate):
    thread = Thread(server, "steps")
    run = server.sdk.runs.create(thread.id, "steps", input=gate.input, metadata={"why": "test"})
    gate.reached("b")
    assert (thread.get()["status"], thread.status_of(run["run_id"])) == ("busy", "running")
    gate.open()
    assert server.sdk.runs.join(thread.id, run["run_id"])["log"] == ["a", "b", "c"]
    (listed,) = server.sdk.runs.list(thread.id)
    assert (listed["status"], listed["metadata"]["why"], listed["kwargs"]["input"]) == (
        "success",
        "test",
        gate.input,
    )


def test_joining_an_earlier_run_gives_that_runs_result(server):
    thread = Thread(server, "steps")
    first, second = (thread.start(input={"value": "x" * 5000}) for _ in range(2))
    assert (thread.join(second)["n"], thread.join(first)["n"]) == (6, 3)


def test_the_assistant_may_be_left_out_once_the_thread_has_run(server):
    thread = Thread(server)
    assert "assistant_id" in thread.post("/runs/wait", input={}).json()["detail"]
    thread.wait(assistant_id="steps", input={})
    assert thread.wait(input={})["n"] == 6


def test_a_threadless_run_leaves_no_thread_but_can_be_joined(server):
    run = server.sdk.runs.create(None, "steps", input={})
    assert server.sdk.runs.join(run["thread_id"], run["run_id"])["n"] == 3
    assert server.http.get(f"/threads/{run['thread_id']}").status_code == 404


def test_a_threadless_run_keeps_its_thread_while_it_is_paused(server):
    paused = server.http.post("/runs/wait", json={"assistant_id": "approval", "input": {}})
    path = paused.headers["content-location"].partition("/runs/")[0]
    assert ok(server.http.post(f"{path}/runs/wait", json={"command": {"resume": "yes"}}))["value"] == "yes"
    assert server.http.get(path).status_code == 404


def test_runs_on_one_thread_go_one_at_a_time_and_in_order(server, gate):
    thread = Thread(server, "steps")
    runs = [thread.start(input={**gate.input, "log": [index]}) for index in range(5)]
    gate.reached("b")
    assert [thread.status_of(run) for run in runs] == ["running"] + ["pending"] * 4
    assert thread.post("/runs", input={}, multitask_strategy="reject").status_code == 409
    gate.open()
    assert thread.join(runs[-1])["log"] == [entry for index in range(5) for entry in (index, "a", "b", "c")]
    assert len(thread.get("/runs")) == 5


def test_runs_that_arrive_together_never_overlap(server):
    thread = Thread(server, "steps")
    results = at_once(*[lambda: thread.wait(input={})] * 10)
    assert sorted(result["n"] for result in results) == list(range(3, 33, 3))


def test_a_cancelled_run_can_be_told_from_a_paused_one_and_a_message_starts_a_turn(server, gate):
    thread = Thread(server, "steps")
    run, queued = thread.start(input=gate.input), thread.start(input={"log": ["never"]})
    gate.reached("b")
    server.sdk.runs.cancel(thread.id, queued)
    server.sdk.runs.cancel(thread.id, run, wait=True)
    assert (thread.status_of(run), thread.status_of(queued)) == ("interrupted", "interrupted")
    assert (thread.get()["interrupts"], thread.get()["values"]["log"]) == ({}, ["a"])
    assert thread.post(f"/runs/{run}/cancel").status_code == 404
    gate.open()
    assert thread.wait(input={})["log"] == ["a", "a", "b", "c"]


def test_a_sync_node_that_is_cancelled_writes_nothing_afterwards(server, gate):
    thread = Thread(server, "blocking")
    run = thread.start(input=gate.input)
    gate.reached("sleep")
    server.sdk.runs.cancel(thread.id, run, wait=True)
    gate.open()
    assert thread.wait(input={})["log"] == ["slept"]


def test_deleting_a_thread_ends_its_run(server, gate):
    thread = Thread(server, "steps")
    run = thread.start(input=gate.input)
    gate.reached("b")
    with thread.open_rejoin(run) as stream:
        server.sdk.threads.delete(thread.id)
        assert b"event: end" in stream.read()
    assert server.sql("SELECT 1 FROM checkpoints WHERE thread_id = %s", [thread.id]) == []


def test_a_failed_run_says_why_and_can_be_tried_again(server):
    thread = Thread(server, "failing")
    failure = {"error": "ValueError", "message": "kaboom"}
    assert thread.wait(input={}) == {"__error__": failure}
    assert (thread.get()["status"], thread.get()["error"], thread.get()["values"]["log"]) == (
        "error",
        failure,
        ["a"],
    )
    events = thread.stream()
    assert [(event.event, event.data) for event in events[-2:-1]] == [("error", failure)]
    assert thread.get("/state")["values"]["log"] == ["a"]


def test_the_text_of_a_librarys_exception_stays_in_the_log(server):
    thread = Thread(server, "leaky")
    shown = thread.post("/runs/stream", input={}, stream_mode=["debug", "tasks", "events"]).text
    shown += str([thread.get(), thread.get("/state"), thread.get("/runs")])
    assert "DriverError" in shown
    assert "hunter2" not in shown
    assert "hunter2" in server.log()


def test_odd_values_from_a_node_are_kept(server):
    thread = Thread(server, "odd")
    entry = {"nan": None, "bytes": "AP8=", "when": "2027-01-02T00:00:00+00:00", "price": 1.10}
    expected = {"value": "a\0b", "n": None, "log": [entry]}
    assert thread.wait(input={}) == thread.get()["values"] == thread.get("/state")["values"] == expected
    assert thread.id in [each["thread_id"] for each in server.sdk.threads.search(ids=[thread.id])]


@pytest.mark.parametrize(
    ("graph", "payload", "cause"),
    [("unsavable", {}, "`value`"), ("chat", {"messages": [{"role": "bogus", "content": ""}]}, "bogus")],
)
def test_a_value_that_cannot_be_kept_fails_the_run_and_the_thread_stays_readable(
    server, graph, payload, cause
):
    thread = Thread(server, graph)
    assert cause in thread.wait(input=payload)["__error__"]["message"]
    assert "c" not in thread.get("/state")["values"].get("log", [])
    assert thread.get()["status"] == "error"


def test_config_and_context_reach_the_graph_and_ids_are_the_servers(server):
    thread = Thread(server, "config", metadata={"from_thread": 1})
    forged = {
        "thread_id": "other",
        "run_id": "x",
        "langgraph_auth_user_id": "ceo",
        "__pregel_durability": "exit",
    }
    config = {"configurable": {"model": "small", **forged}, "tags": ["t"], "metadata": {"run_id": "x"}}
    run = thread.start(input={}, config=config, context={"region": "eu"}, metadata={"from_run": 2})
    seen = thread.join(run)["value"]
    expected = {
        "model": "small",
        "region": "eu",
        "thread_id": thread.id,
        "run_id": run,
        "langgraph_auth_user_id": "local",
    }
    assert expected.items() <= seen["configurable"].items()
    assert {"from_thread": 1, "from_run": 2, "run_id": run}.items() <= seen["metadata"].items()
    assert "t" in seen["tags"]


def test_a_repeated_idempotency_key_gets_the_first_run(server):
    thread, headers = Thread(server), {"Idempotency-Key": str(uuid4())}

    def create(**more):
        return server.http.post(
            f"{thread.path}/runs", json={"assistant_id": "steps", "input": {}, **more}, headers=headers
        )

    assert len({ok(response)["run_id"] for response in at_once(*[create] * 6)}) == 1
    assert create(metadata={"other": "request"}).status_code == 422
    eventually(lambda: thread.get()["status"] == "idle")
    assert thread.get()["values"]["n"] == 3


def test_a_long_chat_keeps_every_checkpoint_in_linear_space(server):
    thread, texts = Thread(server, "chat"), [" ".join(uuid4().hex for _ in range(30)) for _ in range(40)]
    for text in texts:
        thread.wait(input={"messages": [text]})
    history = ok(thread.post("/history", limit=1000))
    ends = [
        [message["content"] for message in state["values"]["messages"]]
        for state in history
        if not state["next"]
    ]
    assert ends[::-1] == [[text for text in texts[:turn] for _ in "ha"] for turn in range(1, 41)]
    (stored,) = server.sql(
        "SELECT sum(length(data)) FROM waypost.large_values WHERE thread_id = %s", [thread.id]
    )
    assert stored["sum"] < 5 * len("".join(texts))
