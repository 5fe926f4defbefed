import psycopg

from tests.reviews.desk import NO, YES, answer, claim, listed
from tests.support.threads import ok
from tests.support.waiting import eventually

DEADLINE = "system:deadline"


def test_at_the_deadline_the_rule_answers(desk):
    case = desk.pause("brief")
    eventually(lambda: case.paid == ["250"])
    review = case.review
    assert (review["status"], review["answer"]["by"], review["answer"]["resume"]) == (
        "expired",
        DEADLINE,
        YES,
    )
    assert review["closed_at"] >= review["expires_at"]
    assert case.history == [("requested", "customer"), ("expired", DEADLINE)]


def test_an_overdue_review_cannot_be_answered_even_before_it_is_closed(desk, either_way):
    case = desk.pause()
    review = ok(claim(desk.first, case.review))
    with psycopg.connect(desk.server.database_url) as holding_up_the_expiry:
        holding_up_the_expiry.execute("SELECT waypost.lock_thread(%s)", (case.id,))
        case.run_out_of_time()
        for refused in (either_way(desk.first, review, YES), claim(desk.first, review)):
            assert (refused.status_code, refused.json()["status"]) == (409, "expired")
        assert (case.review["status"], case.review["can_answer"]) == ("pending", False)
    assert eventually(lambda: case.review["answer"])["resume"] == NO


def test_without_on_expiry_the_thread_stays_paused_and_can_ask_again(desk):
    case, held = desk.pause("lapsing"), desk.pause("held")
    body = {"assistant_id": "lapsing", "input": {"amount": 1}}
    threadless = ok(desk.customer.http.post("/runs", json=body))["thread_id"]
    eventually(lambda: listed(desk.admin, thread_id=threadless))
    desk.server.sql(
        "UPDATE waypost.reviews SET expires_at = now() WHERE thread_id = ANY(%s)",
        ([case.id, held.id, threadless],),
    )
    eventually(lambda: case.statuses == held.statuses == ["expired"])
    eventually(lambda: desk.customer.http.get(f"/threads/{threadless}").status_code == 404)
    assert (case.review["answer"], case.get()["status"]) == (None, "interrupted")
    assert (case.answer(1).json()["status"], held.post("/runs/wait").status_code, held.paid) == (
        "expired",
        409,
        [],
    )
    case.wait()
    assert case.statuses == ["expired", "pending"]


def test_an_on_expiry_that_does_not_work_is_tried_once_and_says_why(desk):
    raises, misfits = desk.pause("exploding"), desk.pause("exploding", schema={"type": "integer"})
    for case in (raises, misfits):
        case.run_out_of_time()
    assert eventually(lambda: raises.review["error"])["error"] == "ValueError"
    assert (raises.review["status"], raises.review["expires_at"]) == ("pending", None)
    assert "not of type 'integer'" in eventually(lambda: misfits.review["error"])["message"]
    assert (misfits.review["status"], misfits.review["answer"]) == ("expired", None)


def test_a_deadline_races_safely_with_a_person_and_another_replica(desk, serve):
    serve(desk.server.config, env=desk.server.env, database_url=desk.server.database_url)
    cases = [desk.pause() for _ in range(30)]
    reviews = [case.review for case in cases]
    won = []
    for number, (case, review) in enumerate(zip(cases, reviews, strict=True)):
        case.run_out_of_time(0.001 * number**1.5)
        won.append(answer(desk.first, review, YES, wait=False).is_success)
    for case, person_won in zip(cases, won, strict=True):
        eventually(lambda case=case: case.get()["status"] == "idle")
        closing = ("answered", "reviewer-0") if person_won else ("expired", DEADLINE)
        assert (case.history[1:], case.paid) == ([closing], ["250"] * person_won)
        assert len(case.get("/runs")) == 2
