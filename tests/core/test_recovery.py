"""What survives `kill -9`. Starting a server is slow, so one crash serves many checks."""

from itertools import islice
from types import SimpleNamespace

import pytest

from tests.support.sse import sse_events
from tests.support.threads import Gate, Thread, ok
from tests.support.waiting import eventually

SHORT_LEASE = {"WAYPOST_LEASE_SECONDS": 2}


def committed(thread, next_node):
    eventually(lambda: thread.get("/state")["next"] == [next_node])


@pytest.fixture(scope="module")
def crash(module_serve, tmp_path_factory):
    server, folder = module_serve(), tmp_path_factory.mktemp("crash")
    cases = {}

    def case(name, graph):
        cases[name] = SimpleNamespace(thread=Thread(server, graph), gate=Gate(folder, name))
        return cases[name]

    mid_node = case("mid_node", "steps")
    mid_node.run = mid_node.thread.start(input={**mid_node.gate.input, "log": ["input"]})
    mid_node.queued = mid_node.thread.start(input={"log": ["queued"]})
    committed(mid_node.thread, "b")

    paused = case("paused", "nested")
    paused.events = paused.thread.stream(input={"amount": 250})
    paused.before = (paused.thread.get(), paused.thread.get("/state"))

    answered = case("answered", "approval")
    answered.thread.wait(input=answered.gate.input)
    answered.run = answered.thread.start(command={"resume": "yes", "update": {"log": ["update"]}})
    committed(answered.thread, "apply")

    between = case("between", "nested_twice")
    between.thread.wait(input=between.gate.input)
    between.run = between.thread.start(command={"resume": "yes", "update": {"log": ["update"]}})
    between.gate.reached("between")

    # The kill falls in the step that calls a subgraph with a memory of its own, before that has begun.
    second_turn = case("second_turn", "remembering")
    second_turn.thread.wait(input={"amount": 1})
    second_turn.run = second_turn.thread.start(input={**second_turn.gate.input, "amount": 2})
    committed(second_turn.thread, "inner")

    streaming = case("streaming", "progress")
    with streaming.thread.open_stream(
        input={**streaming.gate.input, "n": 3}, stream_mode="custom"
    ) as response:
        streaming.events = list(islice(sse_events(response), 4))

    # No kill can be timed to fall between a breakpoint's checkpoint and the run's end, so that is put back.
    held = case("held", "held")
    held.run = held.thread.start(input=held.gate.input)
    held.thread.join(held.run)
    server.kill()
    server.sql("DELETE FROM waypost.reviews WHERE thread_id = %s", [held.thread.id])
    server.sql(
        "UPDATE waypost.threads SET status = 'busy', questions = '[]' WHERE thread_id = %s", [held.thread.id]
    )
    server.sql(
        "UPDATE waypost.runs SET status = 'running', is_head = true, ended_at = NULL, worker_id = gen_random_uuid()"
        " WHERE run_id = %s",
        [held.run],
    )

    for each in cases.values():
        each.gate.open()
    server.start()
    return SimpleNamespace(server=server, **cases)


def test_a_run_goes_on_from_its_last_checkpoint_with_its_input_applied_once(crash):
    case = crash.mid_node
    assert case.thread.join(case.run)["log"] == ["input", "a", "b", "c"]
    assert case.thread.join(case.queued)["log"] == ["input", "a", "b", "c", "queued", "a", "b", "c"]
    assert case.gate.calls == ["a", "b", "b", "c", "a", "b", "c"]
    assert case.thread.get()["status"] == "idle"


def test_a_pause_and_its_events_are_as_they_were(crash):
    case = crash.paused
    assert (case.thread.get(), case.thread.get("/state")) == case.before
    assert case.thread.rejoin(case.events[0].data["run_id"]) == case.events
    assert ok(case.thread.answer("yes"))["log"] == ["outer", "draft", "asked", "apply", "after"]


def test_an_answer_and_its_update_are_applied_once(crash):
    result = crash.answered.thread.join(crash.answered.run)
    assert (result["value"], result["log"]) == ("yes", ["draft", "update", "asked", "apply"])


def test_recovery_does_not_answer_a_nodes_second_question(crash):
    case = crash.between
    assert case.thread.join(case.run)["__interrupt__"][0]["value"] == "$9000?"
    result = ok(case.thread.answer("no"))
    assert (result["value"], result["log"]) == (["yes", "no"], ["update", "apply"])


def test_a_subgraph_with_its_own_memory_gets_the_new_turns_input(crash):
    assert crash.second_turn.thread.join(crash.second_turn.run)["value"] == 2


def test_recovery_does_not_pass_a_breakpoint(crash):
    case = crash.held
    assert case.thread.join(case.run)["log"] == case.gate.calls == ["a"]
    assert case.thread.wait()["log"] == ["a", "pay", "c"]


def test_a_stream_says_that_events_may_be_lost_and_goes_on(crash):
    case = crash.streaming
    rest = case.thread.rejoin(case.events[0].data["run_id"], case.events[-1].id)
    assert [event.event for event in rest] == ["gap", "metadata", *["custom"] * 4, "end"]
    assert (rest[1].data["attempt"], rest[-1].data["status"]) == (2, "success")
    assert not {event.id for event in rest} & {event.id for event in case.events}


def test_a_run_that_keeps_killing_its_process_fails_alone(serve, tmp_path):
    server = serve(env=SHORT_LEASE)
    neighbour_gate, poison_gate = Gate(tmp_path, "neighbour"), Gate(tmp_path, "poison")
    neighbour, poison = Thread(server, "steps"), Thread(server, "poison")
    neighbour_run = neighbour.start(input=neighbour_gate.input)
    committed(neighbour, "b")
    poison_run = poison.start(input=poison_gate.input, after_seconds=0.2)

    def restart_until_failed():
        if not server.running:
            if len(poison_gate.calls) == 2:
                neighbour_gate.open()  # it has been under way in both crashes
            server.start(wait=False)
        return server.sql("SELECT 1 FROM waypost.runs WHERE run_id = %s AND status = 'error'", [poison_run])

    eventually(restart_until_failed, timeout=110)
    assert poison.join(poison_run)["__error__"]["error"] == "RunCrashed"
    assert 4 <= len(poison_gate.calls) <= 6
    assert neighbour.join(neighbour_run)["log"] == ["a", "b", "c"]


def test_a_drain_finishes_the_step_and_is_no_attempt_against_the_run(serve, gate):
    server = serve()
    thread = Thread(server, "steps")
    run = thread.start(input=gate.input)
    gate.reached("b")
    server.process.terminate()
    eventually(lambda: server.http.get("/ready").status_code == 503)
    gate.open()
    assert server.process.wait(30) == 0
    assert gate.calls == ["a", "b"]
    assert server.sql("SELECT status, crashes FROM waypost.runs") == [{"status": "pending", "crashes": 0}]

    server.start()
    assert thread.join(run)["log"] == gate.calls == ["a", "b", "c"]
    assert "gap" not in [event.event for event in thread.rejoin(run)]
