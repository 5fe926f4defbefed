import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from uuid import uuid4

import pytest

from tests.reviews.desk import NO, YES, answer, answer_by_protocol, listed
from tests.support.sse import sse_events
from tests.support.threads import at_once, ok
from tests.support.waiting import eventually

SSE = {"Accept": "text/event-stream"}


def test_five_reviewers_race_over_200_refunds_and_each_is_paid_once(desk):
    def ask(amount):
        body = {"assistant_id": "nested", "input": {"amount": amount}, "if_not_exists": "create"}
        ok(desk.customer.http.post(f"/threads/race-{amount}/runs/wait", json=body))

    def work(number):
        """Everybody tries every review, and within each ten in an order of their own."""
        reviewer, shuffle = desk.reviewers[number], random.Random(number).sample
        send = answer_by_protocol if number == 0 else partial(answer, wait=False)
        order = [review for start in range(0, 200, 10) for review in shuffle(queue[start : start + 10], 10)]
        return [(review["thread_id"], f"reviewer-{number}", send(reviewer, review, YES)) for review in order]

    def paid():
        return sorted(payment for payment in desk.payments() if payment[0].startswith("race-"))

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(ask, range(101, 301)))
        pending = listed(desk.first, status="pending", graph_id="nested", limit=1000)
        queue = [review for review in pending if review["thread_id"].startswith("race-")]
        assert len(queue) == 200
        tries = [each for tried in pool.map(work, range(5)) for each in tried]

    winners = {thread_id: name for thread_id, name, reply in tries if reply.is_success}
    assert Counter(reply.is_success or reply.status_code for *_, reply in tries) == {True: 200, 409: 800}
    assert all(reply.json()["by"] == winners[thread_id] for thread_id, _, reply in tries if reply.is_error)
    busy = "SELECT 1 FROM waypost.threads WHERE thread_id LIKE 'race-%' AND status <> 'idle'"
    eventually(lambda: not desk.server.sql(busy))
    assert paid() == [(f"race-{amount}", str(amount)) for amount in range(101, 301)]
    audited = [(each["thread_id"], each["actor"]) for each in desk.audit(action="answered", limit=1000)]
    assert sorted(each for each in audited if each[0] in winners) == sorted(winners.items())


def test_an_answer_continues_the_run_as_its_owner_and_under_its_context(desk):
    case = desk.case("nested")
    run_id = case.start(input={"amount": 250}, context={"account": "a-7"})
    interrupt = case.join(run_id)["__interrupt__"][0]
    review = case.review
    assert (review["node"], review["kind"], review["run_id"]) == ("approve", "interrupt", run_id)
    assert (review["interrupt_id"], review["value"]) == (interrupt["id"], {"amount": 250})
    assert review["response_schema"] == interrupt["response_schema"]
    assert (review["status"], review["answer"], review["permission"]) == ("pending", None, "refunds")

    reply = answer(desk.first, review, YES, wait=False, comment="It came back.")
    assert reply.status_code == 202
    given = reply.json()["answer"]
    assert (given["resume"], given["by"], given["comment"]) == (YES, "reviewer-0", "It came back.")
    seen = {"langgraph_auth_user_id": "customer", "langgraph_answered_by": "reviewer-0", "account": "a-7"}
    assert case.join(given["run_id"])["seen"] == seen
    assert case.review == reply.json()


@pytest.mark.parametrize("resume", [None, {}, False, 0, "", [], {"0" * 32: "looks like an id"}])
def test_any_json_value_is_an_answer(desk, resume):
    review = ok(answer(desk.customer, desk.pause("free").review, resume))
    assert (review["result"]["answer"], review["answer"]["resume"]) == (resume, resume)


@pytest.mark.parametrize("body", [{}, {"resume": 1, "update": {"amount": 1}}])
def test_a_body_without_an_answer_or_with_more_is_refused(desk, body):
    case = desk.pause("free")
    assert (
        desk.customer.http.post(f"/reviews/{case.review['review_id']}/resume", json=body).status_code == 422
    )
    assert case.statuses == ["pending"]


def test_of_an_approval_and_a_rejection_one_runs_and_the_other_learns_who_won(desk, either_way):
    case = desk.pause()
    review = case.review
    yes, no = at_once(lambda: either_way(desk.first, review, YES), lambda: answer(desk.second, review, NO))
    assert sorted([yes.status_code, no.status_code]) == [200, 409]
    winner, lost = ("reviewer-0", no.json()) if yes.is_success else ("reviewer-1", yes.json())
    assert (lost["status"], lost["by"], lost["at"]) == ("answered", winner, case.review["answer"]["at"])
    assert case.paid == (["250"] if yes.is_success else [])
    assert case.history == [("requested", "customer"), ("answered", winner)]


def test_a_repeated_answer_or_a_continue_leaves_the_second_question_open(desk, either_way):
    case = desk.pause("twice")
    first = case.review
    ok(either_way(desk.customer, first, "yes"))
    assert either_way(desk.customer, first, "yes").status_code == 409
    case.wait()
    assert [(each["value"], each["status"]) for each in case.reviews()] == [
        ("$150?", "answered"),
        ("$9000?", "pending"),
    ]


def test_a_finished_thread_refuses_an_answer_before_any_stream_opens(desk):
    review = desk.pause().review
    ok(answer(desk.first, review, YES))
    assert answer(desk.first, review, YES, headers=SSE).status_code == 409


def test_two_reviews_of_one_thread_are_answered_at_the_same_moment(desk):
    for _ in range(5):
        case = desk.pause("pair")
        replies = at_once(
            *(partial(answer, desk.first, each, each["node"].upper()) for each in case.reviews())
        )
        assert [reply.status_code for reply in replies] == [200, 200]
        assert sorted(case.get()["values"]["answers"]) == [["left", "LEFT"], ["right", "RIGHT"]]
        assert case.statuses == ["answered", "answered"]


def test_a_retry_with_the_same_key_gets_the_first_reply(desk):
    case, key = desk.pause(), {"Idempotency-Key": str(uuid4())}
    retry = partial(answer, desk.first, case.review, wait=False, headers=key)
    replies = at_once(*[partial(retry, YES)] * 4)
    case.settle()
    assert {(each.status_code, each.text) for each in [*replies, retry(YES)]} == {(202, replies[0].text)}
    assert retry(NO).status_code == 422
    assert case.paid == ["250"]


def test_an_answer_that_makes_the_node_raise_reopens_the_review(desk, either_way):
    case = desk.pause("free", question="how?")
    either_way(desk.customer, case.review, "explode")
    (review,) = case.reviews()
    assert (review["status"], review["answer"]) == ("pending", None)
    assert review["error"] == {"error": "ValueError", "message": "cannot read that answer"}
    assert list(case.questions().values()) == ["how?"]

    ok(either_way(desk.customer, review, "gently"))
    assert (case.get()["values"]["answer"], case.review["error"]) == ("gently", None)
    assert [action for action, _ in case.history] == ["requested", "answered", "reopened", "answered"]


@pytest.mark.parametrize("change", ["input", "edit", "fork"])
def test_nobody_approves_something_other_than_what_they_saw(desk, change):
    case = desk.pause("unguarded_refund")
    old = case.review
    if change == "input":
        case.wait(input={"amount": 9000})
    else:
        at = {"checkpoint_id": case.get("/state")["checkpoint_id"]} if change == "fork" else {}
        ok(case.post("/state", values={"amount": 9000}, **at))
    refused = answer(desk.first, old, YES)
    assert (refused.status_code, refused.json()["status"], refused.json()["by"]) == (
        409,
        "superseded",
        "customer",
    )
    assert (case.statuses, case.review["value"]) == (["superseded", "pending"], {"amount": 9000})
    ok(answer(desk.first, case.review, YES))
    assert case.paid == ["9000"]


def test_a_breakpoint_is_a_review(desk):
    case = desk.pause("held")
    assert (case.review["kind"], case.review["node"]) == ("breakpoint", "pay")
    assert answer(desk.first, case.review, False).status_code == 422  # going on would be the opposite
    ok(answer(desk.first, case.review, None))
    assert case.paid == ["250"]


def test_a_threadless_run_keeps_its_thread_until_its_review_closes(desk):
    run = ok(desk.customer.http.post("/runs", json={"assistant_id": "free", "input": {"question": "?"}}))
    (review,) = eventually(lambda: listed(desk.customer, thread_id=run["thread_id"]))
    assert ok(desk.customer.http.get(f"/threads/{run['thread_id']}"))["status"] == "interrupted"
    assert ok(answer(desk.first, review, 7))["result"]["answer"] == 7
    assert desk.customer.http.get(f"/threads/{run['thread_id']}").status_code == 404
    assert answer(desk.second, review, 8).json()["by"] == "reviewer-0"


def test_an_answer_streams_its_run(desk):
    events = list(
        sse_events(answer(desk.first, desk.pause().review, YES, headers=SSE, stream_mode=["updates"]))
    )
    assert [event.event for event in events] == ["metadata", "updates", "updates", "end"]


def test_the_run_finishes_when_the_reviewer_closes_the_stream_at_once(desk, tmp_path):
    case = desk.pause(gate=str(tmp_path / "gate"))
    path = f"/reviews/{case.review['review_id']}/resume"
    with desk.first.http.stream("POST", path, headers=SSE, json={"resume": YES}) as response:
        assert response.status_code == 200
    (tmp_path / "gate").touch()
    eventually(lambda: case.paid == ["250"])


def test_each_answer_in_bulk_has_its_own_result(desk):
    good, misshapen, closed = (desk.pause() for _ in range(3))
    ok(answer(desk.second, closed.review, NO))
    ids = [*(case.review["review_id"] for case in (good, misshapen, closed)), str(uuid4())]
    items = [{"review_id": id, "resume": resume} for id, resume in zip(ids, [YES, 1, YES, YES], strict=True)]
    send = partial(
        desk.first.http.post, "/reviews/resume", json={"items": items}, headers={"Idempotency-Key": ids[3]}
    )

    results = ok(send())["results"]
    assert [(each["review_id"], each["status"]) for each in results] == list(
        zip(ids, [202, 422, 409, 404], strict=True)
    )
    assert (results[0]["review"]["answer"]["resume"], results[2]["by"]) == (YES, "reviewer-1")
    assert ok(send())["results"] == results
    good.settle()
    assert (good.paid, misshapen.statuses) == (["250"], ["pending"])
