from functools import partial

import pytest

from tests.support.sse import sse_events
from tests.support.threads import Thread, at_once, ok

UNKNOWN_ID = "f" * 32


def paused(server, graph="approval", **input):
    thread = Thread(server, graph)
    assert thread.wait(input=input).get("__interrupt__") or graph == "held"
    return thread


def only_id(thread):
    (interrupt_id,) = thread.questions()
    return interrupt_id


@pytest.mark.parametrize("graph", ["approval", "nested"])
@pytest.mark.parametrize("answer", [False, 0, "", [], {"a": 1}, "yes"])
def test_any_answer_is_delivered_as_given(server, graph, answer):
    thread = paused(server, graph)
    result = server.sdk.runs.wait(thread.id, graph, command={"resume": answer})
    assert (result["value"], type(result["value"]), result["log"].count("apply")) == (answer, type(answer), 1)
    assert (thread.get()["status"], thread.questions()) == ("idle", {})


@pytest.mark.parametrize("answer", [None, {}])
def test_null_and_an_empty_object_go_by_id(server, answer):
    thread = paused(server)
    refused = thread.answer(answer)
    assert (refused.status_code, "<interrupt id>" in refused.json()["detail"]) == (422, True)
    assert ok(thread.answer({only_id(thread): answer}))["value"] == answer


def test_a_pause_looks_the_same_everywhere(server):
    thread = Thread(server, "nested")
    events = thread.stream(input={"amount": 250}, stream_mode=["values", "updates"])
    streamed = [event.data["__interrupt__"] for event in events if "__interrupt__" in event.data]
    joined = thread.join(events[0].data["run_id"])["__interrupt__"]
    shown = [*streamed, joined, thread.get("/state")["interrupts"], *thread.get()["interrupts"].values()]
    expected = (only_id(thread), {"question": "approve?", "amount": 250})
    assert [[(each["id"], each["value"]) for each in listed] for listed in shown] == [[expected]] * 5
    assert (thread.get()["status"], events[-1].data["status"]) == ("interrupted", "success")
    assert thread.get("/state", subgraphs=True)["tasks"][0]["state"]["next"] == ["ask"]


@pytest.mark.parametrize("by_id", [False, True])
def test_of_ten_answers_at_once_one_runs(server, gate, by_id):
    gate.open()
    thread = paused(server, **gate.input)
    interrupt_id = only_id(thread)
    responses = at_once(*(partial(thread.answer, {interrupt_id: n} if by_id else n) for n in range(10)))
    assert sorted(response.status_code for response in responses) == [200] + [409] * 9
    (winner,) = (n for n, response in enumerate(responses) if response.is_success)
    assert (thread.get()["values"]["value"], gate.calls.count("apply")) == (winner, 1)
    assert {response.json()["by"] for response in responses if not response.is_success} == {"local"}


@pytest.mark.parametrize("graph", ["twice", "nested_twice"])
def test_a_repeated_answer_never_lands_on_the_next_question(server, graph):
    thread = paused(server, graph)
    first = only_id(thread)
    ok(thread.answer({first: "yes"}))
    repeated = thread.answer({first: "yes"})
    assert (repeated.status_code, [each["value"] for each in repeated.json()["open"]]) == (409, ["$9000?"])
    assert thread.wait()["__interrupt__"][0]["value"] == "$9000?"
    assert ok(thread.answer("no"))["value"] == ["yes", "no"]


def test_stale_unknown_and_unneeded_answers_change_nothing(server):
    fresh, finished, waiting = Thread(server, "approval"), paused(server), paused(server)
    ok(finished.answer("yes"))
    for thread, resume in [(fresh, "yes"), (finished, "yes"), (waiting, {UNKNOWN_ID: "yes"})]:
        before = (thread.get(), thread.get("/runs"))
        refused = thread.post("/runs/stream", command={"resume": resume})
        assert refused.status_code == 409
        assert [each["id"] for each in refused.json()["open"]] == list(thread.questions())
        assert (thread.get(), thread.get("/runs")) == before


def test_parallel_questions_each_get_their_own_answer_even_at_the_same_moment(server):
    thread = paused(server, "parallel")
    ids = {value: interrupt_id for interrupt_id, value in thread.questions().items()}
    ambiguous = thread.answer("yes")
    assert (ambiguous.status_code, len(ambiguous.json()["open"])) == (409, 2)
    responses = at_once(
        partial(thread.answer, {ids["left?"]: "yes"}), partial(thread.answer, {ids["right?"]: "no"})
    )
    assert [response.status_code for response in responses] == [200, 200]
    assert thread.get()["values"]["log"] == [["left", "yes"], ["right", "no"], "join"]


def test_answering_some_questions_leaves_the_others_open(server):
    thread = paused(server, "fanout", n=3)
    first, *others = thread.questions()
    assert {each["id"] for each in ok(thread.answer({first: "a"}))["__interrupt__"]} == set(others)
    assert {each["node"] for each in thread.answer({first: "a"}).json()["open"]} == {"leaf"}
    assert sorted(ok(thread.answer(dict.fromkeys(others, "b")))["log"]) == ["a", "b", "b"]


def test_an_answer_sent_the_instant_the_pause_is_seen_is_accepted(server):
    for mode in ["values", "updates", "tasks"] * 5:
        thread = Thread(server, "nested")
        with thread.open_stream(input={}, stream_mode=mode, stream_subgraphs=True) as response:
            next(event for event in sse_events(response) if "approve?" in str(event.data))
            assert ok(thread.answer("yes"))["value"] == "yes"


@pytest.mark.parametrize("graph", ["approval", "nested"])
def test_after_an_answer_that_makes_the_node_raise_the_right_one_works(server, graph):
    thread = paused(server, graph)
    questions = thread.questions()
    assert ok(thread.answer("explode"))["__error__"]["message"] == "cannot read that answer"
    assert (thread.questions(), thread.get()["status"]) == (questions, "interrupted")
    assert ok(thread.answer("yes"))["value"] == "yes"


def test_an_answer_that_took_effect_stays_used_when_a_later_node_fails(server):
    thread = paused(server, "ask_then_fail")
    assert ok(thread.answer("yes"))["__error__"]["message"] == "kaboom"
    assert (thread.questions(), thread.get("/state")["interrupts"]) == ({}, [])
    assert thread.answer("no").status_code == 409


def test_an_answer_that_is_cancelled_in_the_queue_opens_its_question_again(server):
    thread = paused(server)
    run_id = thread.start(command={"resume": "yes"}, after_seconds=600)
    assert thread.answer("no").status_code == 409
    server.sdk.runs.cancel(thread.id, run_id, wait=True)
    assert ok(thread.answer("no"))["value"] == "no"


def test_an_update_on_an_empty_thread_is_applied_once(server):
    result = Thread(server, "steps").wait(command={"update": {"log": ["update"]}})
    assert result["log"] == ["update", "a", "b", "c"]


def test_update_and_goto(server):
    thread = paused(server)
    result = thread.wait(command={"resume": "yes", "update": {"log": ["edited"]}})
    assert result["log"] == ["draft", "edited", "asked", "apply"]
    assert thread.wait(command={"goto": "apply", "update": {"n": 10}})["n"] == 11
    assert thread.wait(command={"goto": {"node": "apply", "input": {"n": 5}}})["n"] == 6


@pytest.mark.parametrize(
    "habit", [{"input": {}}, {"input": None}, {"stream_resumable": False, "feedback_keys": ["x"]}]
)
def test_what_clients_send_by_habit_works(server, habit):
    thread = paused(server)
    checkpoint = thread.get("/state")["checkpoint"]
    command = {"resume": "yes", "goto": [], "update": None, "graph": None}
    assert thread.wait(command=command, checkpoint=checkpoint, **habit)["value"] == "yes"


@pytest.mark.parametrize("edit", ["input", "state"])
def test_a_change_while_a_question_waits_makes_it_a_new_question(server, edit):
    thread = paused(server, amount=250)
    old = only_id(thread)
    if edit == "input":
        thread.wait(input={"amount": 9000})
    else:
        server.sdk.threads.update_state(thread.id, {"amount": 9000})
    refused = thread.answer({old: "yes"})
    assert (refused.status_code, refused.json()["status"]) == (409, "superseded")
    assert [value["amount"] for value in thread.questions().values()] == [9000]
    assert ok(thread.answer("yes"))["amount"] == 9000


def test_a_state_edit_that_is_refused_leaves_the_question_open(server):
    thread = paused(server)
    interrupt_id = only_id(thread)
    refused = thread.post("/state", values={"n": 1}, as_node="nowhere")
    assert (refused.status_code, "nowhere" in refused.json()["detail"]) == (400, True)
    assert ok(thread.answer({interrupt_id: "yes"}))["value"] == "yes"


def test_a_state_edit_can_stand_in_for_the_node_or_dismiss_the_thread(server):
    thread = paused(server)
    ok(thread.post("/state", values={"value": "by hand"}, as_node="ask"))
    assert (thread.get("/state")["next"], thread.get()["status"]) == (["apply"], "interrupted")
    assert thread.wait()["log"] == ["draft", "apply"]

    dismissed = paused(server)
    ok(dismissed.post("/state", values=None, as_node="__end__"))
    assert (dismissed.get()["status"], dismissed.questions()) == ("idle", {})
    assert len(dismissed.get("/runs")) == 1


def test_a_breakpoint_is_passed_once(server, gate):
    gate.open()
    thread = paused(server, "held", **gate.input)
    assert (thread.get()["status"], thread.get("/state")["next"]) == ("interrupted", ["pay"])
    assert thread.answer({"approved": False}).status_code == 422
    server.sdk.threads.update_state(thread.id, {"amount": 5})
    assert gate.calls == ["a"]
    at_once(*[partial(thread.post, "/runs/wait")] * 5)
    assert gate.calls == ["a", "pay", "c"]


def test_a_resume_hidden_in_the_config_is_checked_like_any_other(server):
    thread = paused(server, "twice")
    config = {"configurable": {"__pregel_resuming": True, "__pregel_resume_map": {only_id(thread): "yes"}}}
    assert thread.wait(config=config)["__interrupt__"][0]["value"] == "$9000?"
    assert thread.post("/runs/wait", config=config).status_code == 409
    assert thread.post("/runs/wait", config=config, input={"n": 1}).status_code == 409
    assert thread.post("/runs/wait", config=config["configurable"]).status_code == 200
    assert list(thread.questions().values()) == ["$9000?"]
