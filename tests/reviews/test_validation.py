import socket

import pytest

from tests.reviews.desk import answer
from tests.support.threads import ok

APPROVE, REJECT = {"type": "approve"}, {"type": "reject", "message": "no"}
INBOX = {
    "action_request": {"action": "send", "args": {}},
    "config": {"allow_accept": True, "allow_edit": True, "allow_respond": True, "allow_ignore": False},
}


def edit(amount):
    return {"type": "edit", "edited_action": {"name": "send", "args": {"amount": amount}}}


def tool_calls(desk, graph):
    case = desk.case(graph)
    case.wait(input={"messages": [{"role": "user", "content": "go"}]})
    return case


def tool_results(case):
    results = [each for each in case.get()["values"]["messages"] if each["type"] == "tool"]
    return {each["tool_call_id"]: each["content"] for each in results}


def refusal(reply):
    assert reply.status_code == 422, reply.text
    return reply.json()["detail"]


def test_an_answer_is_checked_against_the_schema_and_the_review_stays_pending(desk, either_way):
    case = desk.pause()
    assert "resume.approved: " in refusal(either_way(desk.first, case.review, {"approved": "perhaps"}))
    assert "'approved' is a required property" in refusal(either_way(desk.first, case.review, {"ok": True}))
    assert len(refusal(either_way(desk.first, case.review, "x" * 100_000))) < 400
    assert (case.history, len(case.get("/runs"))) == ([("requested", "customer")], 1)


def test_a_plain_schema_is_enforced_too(desk, either_way):
    review = desk.pause("free", schema={"type": "integer"}).review
    refusal(either_way(desk.customer, review, "5"))
    ok(either_way(desk.customer, review, 5))


def test_a_remote_reference_is_not_fetched(desk):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        remote = {"$ref": f"http://127.0.0.1:{listener.getsockname()[1]}/schema"}
        review = desk.pause("free", schema={"properties": {"a": remote, "b": {"type": "integer"}}}).review
        assert "resume.b: " in refusal(answer(desk.customer, review, {"a": 1, "b": "x"}))
        ok(answer(desk.customer, review, {"a": 1, "b": 2}))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("schema", [{"type": "nonsense"}, {"$ref": "#"}, {"pattern": r"^\p{L}+$"}])
def test_a_schema_that_cannot_be_evaluated_leaves_the_question_answerable(desk, schema):
    assert ok(answer(desk.customer, desk.pause("free", schema=schema).review, "é"))["result"]["answer"] == "é"


def test_a_batch_of_tool_calls_takes_one_allowed_decision_each(desk, either_way):
    case = tool_calls(desk, "batched")
    review = case.review
    for wrong, field in [
        ([{"type": "accept", "args": None}], "resume: "),
        ({"decisions": [APPROVE]}, "resume.decisions: "),
        (
            {"decisions": [APPROVE, {"type": "respond", "message": "not allowed"}]},
            "resume.decisions.1.type: ",
        ),
        ({"decisions": [{"type": "edit"}, APPROVE]}, "resume.decisions.0: "),
    ]:
        assert field in refusal(either_way(desk.customer, review, wrong))
    ok(either_way(desk.customer, review, {"decisions": [edit("7"), {"type": "reject", "message": None}]}))
    results = tool_results(case)
    assert "sent 7" in str(results["call-1"]) and "rejected" in results["call-2"]


@pytest.mark.parametrize(
    ("decision", "sent"), [(APPROVE, "sent 1"), (edit(7), "sent 7"), (edit("7"), "sent 7")]
)
def test_parallel_tool_calls_each_get_their_own_decision(desk, decision, sent):
    case = tool_calls(desk, "per_call")
    one, two = sorted(case.reviews(), key=lambda review: review["value"]["tool_call_id"])
    assert "resume.type: " in refusal(answer(desk.customer, one, {"decisions": [APPROVE]}))
    assert "resume.edited_action.args.amount: " in refusal(answer(desk.customer, one, edit("many")))
    ok(answer(desk.customer, two, REJECT))
    ok(answer(desk.customer, one, decision))
    results = tool_results(case)
    assert sent in str(results["call-1"]) and "rejected" in results["call-2"]


@pytest.mark.parametrize(
    ("question", "resume", "status"),
    [
        ([INBOX], [{"type": "accept", "args": INBOX["action_request"]}], 200),
        ([INBOX], [{"type": "edit", "args": INBOX["action_request"]}], 200),
        (INBOX, [{"type": "response", "args": "later"}], 200),
        (INBOX, {"type": "accept"}, 200),
        ([INBOX], [{"type": "ignore", "args": None}], 422),
        ([INBOX], [{"type": "response", "args": None}], 422),
        ([INBOX], {"type": "accept"}, 422),
    ],
)
def test_agent_inbox_questions_take_what_their_config_allows(desk, question, resume, status):
    assert answer(desk.customer, desk.pause("free", question=question).review, resume).status_code == status
