from uuid import uuid4

import pytest

from tests.access.callers import AUTH_CONFIG, Person
from tests.reviews.desk import YES, answer, answer_by_protocol, claim, listed
from tests.support.threads import Thread, ok
from tests.support.waiting import eventually

PAY = {"goto": "pay", "update": {"amount": 9000}}
AS_APPROVED = [{"updates": [{"command": PAY, "as_node": "approve"}]}]


def earlier(case):
    return ok(case.http.post(f"{case.path}/history", json={"limit": 10}))[1]["checkpoint_id"]


WAYS_ROUND = {
    "goto": lambda case: case.post("/runs/wait", command={"goto": "pay"}),
    "send": lambda case: case.post("/runs/wait", command={"goto": {"node": "pay", "input": {"amount": 1}}}),
    "update": lambda case: case.post("/runs/wait", command={"update": {"amount": 9000}}),
    "edit": lambda case: case.post("/state", values={"amount": 9000}),
    "copy": lambda case: case.post("/copy"),
    "replay": lambda case: case.post("/runs/wait", checkpoint_id=earlier(case)),
    "replay by config": lambda case: case.post(
        "/runs/wait", config={"configurable": {"checkpoint_id": earlier(case)}}
    ),
    "another graph": lambda case: case.post("/runs/wait", assistant_id="free", input={"amount": 1}),
    "other breakpoints": lambda case: case.post(
        "/runs/wait", input={"amount": 1}, interrupt_before=["draft"]
    ),
}


def test_only_holders_of_the_permission_answer(desk, either_way):
    case = desk.pause()
    assert either_way(desk.customer, case.review, YES).status_code == 403
    assert either_way(desk.stranger, case.review, YES).status_code == 404
    assert either_way(desk.junior, case.review, YES).status_code == (403 if either_way is answer else 404)
    ok(either_way(desk.first, case.review, YES))
    assert case.paid == ["250"]


def test_nobody_answers_on_their_own_thread(desk, either_way):
    case = desk.pause(owner=desk.first)
    (review,) = listed(desk.first, thread_id=case.id)
    assert not review["can_answer"] and listed(desk.second, thread_id=case.id)[0]["can_answer"]
    assert either_way(desk.first, review, YES).status_code == 403
    assert claim(desk.first, review).status_code == 403


@pytest.mark.parametrize("who", ["customer", "junior"])
def test_without_a_rule_the_owner_or_any_reviewer_answers(desk, either_way, who):
    review = desk.pause("free").review
    assert either_way(desk.stranger, review, 1).status_code == 404
    ok(either_way(getattr(desk, who), review, 1))


def test_callers_see_only_their_reviews(desk):
    case = desk.pause()
    path = f"/reviews/{case.review['review_id']}"
    for person, sees in [(desk.customer, 1), (desk.first, 1), (desk.stranger, 0), (desk.junior, 0)]:
        assert len(listed(person, thread_id=case.id)) == sees
        assert ok(person.http.get("/reviews/count", params={"thread_id": case.id}))["total"] == sees
        assert person.http.get(path).status_code == (200 if sees else 404)


@pytest.mark.parametrize("way", WAYS_ROUND)
def test_a_client_has_no_way_round_whether_or_not_a_review_is_open(desk, way):
    case = desk.pause()
    assert WAYS_ROUND[way](case).status_code == 403
    ok(answer(desk.first, case.review, YES))
    assert WAYS_ROUND[way](case).status_code == 403
    assert (case.paid, case.statuses) == (["250"], ["answered"])


@pytest.mark.parametrize("way", WAYS_ROUND)
def test_an_admin_has_and_is_audited(desk, way):
    case = desk.pause()
    case.http = desk.admin.http
    ok(WAYS_ROUND[way](case))
    (entry,) = desk.audit(thread_id=case.id, action="overridden")
    assert (entry["actor"], entry["graph_id"]) == ("admin", "refund")


def test_an_admin_who_answers_their_own_is_audited(desk, either_way):
    case = desk.pause(owner=desk.admin)
    ok(either_way(desk.admin, case.review, YES))
    assert case.history == [("requested", "admin"), ("overridden", "admin"), ("answered", "admin")]
    assert "their own" in desk.audit(thread_id=case.id)[1]["detail"]


@pytest.mark.parametrize(
    "route",
    ["/runs/wait", "/runs/batch", "/runs/crons", "{}/runs/wait", "{}/runs/crons", "/threads/new/runs"],
)
def test_goto_does_not_pay_on_a_fresh_thread(desk, route):
    body = {"assistant_id": "refund", "command": PAY, "if_not_exists": "create", "schedule": "* * * * *"}
    reply = desk.customer.http.post(route.format(desk.case().path), json=[body] if "batch" in route else body)
    assert reply.status_code == (422 if "crons" in route else 403), reply.text  # a cron takes no command


def test_a_thread_cannot_be_prepared_for_the_guarded_graph(desk):
    prepared = {"metadata": {"graph_id": "refund"}, "supersteps": AS_APPROVED}
    assert desk.customer.http.post("/threads", json=prepared).status_code == 403
    case = desk.case(metadata={"graph_id": "unguarded_refund"}, supersteps=AS_APPROVED)
    assert case.post("/runs/wait").status_code == 403
    ok(case.http.patch(case.path, json={"metadata": {"graph_id": "refund"}}))
    assert (case.post("/runs/wait").status_code, case.paid) == (403, [])


def test_relabelling_a_thread_does_not_lift_its_guard(desk):
    case = desk.pause()
    ok(case.http.patch(case.path, json={"metadata": {"graph_id": "unguarded_refund"}}))
    assert case.post("/state", values={"amount": 9000}).status_code == 403
    assert case.post("/runs/wait", assistant_id="unguarded_refund", command=PAY).status_code == 403


@pytest.mark.parametrize(
    "beside", [{"command": {"update": {"amount": 9000}}}, {"context": {"account": "mine"}}]
)
def test_a_reviewer_changes_nothing_beside_the_answer(desk, beside):
    case = desk.pause()
    body = beside | {"command": {"resume": YES, **beside.get("command", {})}}
    assert desk.first.http.post(f"{case.path}/runs/wait", json=body).status_code == 403


def test_an_answered_run_cannot_be_rolled_back(desk, tmp_path):
    case = desk.pause(gate=str(tmp_path / "gate"))
    run_id = ok(answer(desk.first, case.review, YES, wait=False))["answer"]["run_id"]
    assert (
        case.http.post(f"{case.path}/runs/{run_id}/cancel", params={"action": "rollback"}).status_code == 403
    )
    assert case.post("/runs", input={"amount": 1}, multitask_strategy="rollback").status_code == 403
    case.http.post(
        "/runs/cancel", params={"action": "rollback"}, json={"thread_id": case.id, "run_ids": [run_id]}
    )
    (tmp_path / "gate").touch()
    eventually(lambda: case.paid == ["250"])


def test_only_an_admin_cancels_an_answer_by_hanging_up(desk, tmp_path):
    body = {"command": {"resume": YES}, "on_disconnect": "cancel"}
    by_reviewer, by_admin = cases = [desk.pause(gate=str(tmp_path / "gate")) for _ in range(2)]
    for case, caller in zip(cases, (desk.first, desk.admin), strict=True):
        with caller.http.stream("POST", f"{case.path}/runs/stream", json=body) as response:
            assert response.status_code == 200
    eventually(lambda: by_admin.get("/runs")[0]["status"] == "interrupted")
    assert any("cancel" in each["detail"] for each in desk.audit(thread_id=by_admin.id, action="overridden"))
    (tmp_path / "gate").touch()
    eventually(lambda: by_reviewer.paid == ["250"])


@pytest.mark.parametrize("strategy", ["interrupt", "rollback"])
@pytest.mark.parametrize("replaces_an_answer", [True, False])
def test_an_admin_whose_run_replaces_an_answer_is_audited(desk, strategy, replaces_an_answer):
    case = desk.pause()
    case.http = desk.first.http if replaces_an_answer else desk.customer.http
    waiting = {"command": {"resume": YES}} if replaces_an_answer else {"input": {"amount": 2}}
    case.start(**waiting, after_seconds=600)
    case.http = desk.admin.http
    case.wait(input={"amount": 1}, multitask_strategy=strategy)
    entries = desk.audit(thread_id=case.id, action="overridden")
    assert [(each["actor"], strategy in each["detail"]) for each in entries] == (
        [("admin", True)] if replaces_an_answer else []
    )


@pytest.mark.parametrize("graph", ["refund", "nested", "held"])
def test_no_run_of_a_client_passes_the_pause(desk, graph):
    case = desk.pause(graph)
    for body in [
        {},
        {"input": {}},
        {"durability": "exit"},
        {"interrupt_before": []},
        {"input": {"branch:to:pay": None, "__interrupt__": [], "__resume__": YES}},
        {"input": {"amount": 1}, "checkpoint_id": case.get("/state")["checkpoint_id"]},
        {"input": {"amount": 1}, "config": {"configurable": {"__pregel_resuming": True}}},
        {"input": {"amount": 1}, "metadata": {"run_id": case.review["run_id"]}},
        {"input": {"amount": 1}, "config": {"metadata": {"run_id": case.review["run_id"]}}},
        {"input": {"amount": 1}, "config": {"recursion_limit": 1}},
        {"input": {"amount": 1}, "config": {"recursion_limit": 2}, "durability": "exit"},
    ]:
        case.post("/runs/wait", **body)
        case.post("/runs/wait")
        assert (case.paid, case.review["status"]) == ([], "pending"), body
    hidden = {"__pregel_resume_map": {case.review["interrupt_id"]: YES}}
    assert case.post("/runs/wait", config={"configurable": hidden}).status_code == 403


@pytest.mark.parametrize("action", ["interrupt", "rollback"])
def test_superseding_a_breakpoint_and_cancelling_does_not_pass_it(desk, action):
    case = desk.pause("held")
    run_id = case.start(input={"amount": 1}, after_seconds=60)
    case.post("/runs")
    assert case.http.post(f"{case.path}/runs/{run_id}/cancel", params={"action": action}).is_success
    assert case.post("/runs/wait").status_code == 403
    assert (case.paid, case.statuses) == ([], ["superseded", "pending"])


def held_by_an_admin(desk):
    """It asks its owner, and is then to stop before it pays."""
    case = desk.case("asked_then_paid")
    body = {"assistant_id": case.graph, "input": {"amount": 250}, "interrupt_before": ["pay"]}
    ok(desk.admin.http.post(f"{case.path}/runs/wait", json=body))
    return case


@pytest.mark.parametrize("asks_again", [False, True])
def test_an_answer_does_not_shed_a_runs_guarded_breakpoint(desk, either_way, asks_again):
    case = held_by_an_admin(desk)
    if asks_again:
        case.wait()
    ok(either_way(desk.customer, case.review, 1))
    assert (case.paid, case.review["permission"]) == ([], "refunds")
    ok(either_way(desk.first, case.review, True))
    assert case.paid == ["250"]


def test_only_an_admin_lifts_a_runs_guarded_breakpoint(desk):
    case = held_by_an_admin(desk)
    assert case.answer(1, interrupt_before=[]).status_code == 403
    case.http = desk.admin.http
    ok(case.answer(1, interrupt_before=[]))
    assert (case.paid, case.history.count(("overridden", "admin"))) == (["250"], 2)


def test_answering_a_neighbouring_question_does_not_pass_a_breakpoint(desk, either_way):
    case = desk.pause("side_by_side")
    ask, chat = sorted(case.reviews(), key=lambda review: review["node"])
    ok(answer(desk.customer, ask, 1))
    assert (either_way(desk.customer, chat, 1).status_code, case.paid) == (409, [])
    ok(answer(desk.first, case.reviews(node="pay")[0], True))
    ok(either_way(desk.customer, chat, 1))
    assert (case.paid, case.get()["status"]) == (["250"], "idle")


def test_nor_does_an_answer_that_was_queued_before_the_breakpoint_was_reached(desk):
    case = desk.pause("side_by_side")
    ask, chat = sorted(case.reviews(), key=lambda review: review["node"])
    case.start(command={"resume": {ask["interrupt_id"]: 1}}, after_seconds=0.5)
    answer(desk.customer, chat, 1)
    assert (case.paid, case.reviews(node="pay")[0]["status"]) == ([], "pending")


def test_reusing_the_id_of_a_deleted_run_does_not_pass_a_breakpoint(desk):
    case, key = desk.case("held"), {"Idempotency-Key": str(uuid4())}
    for _ in range(2):
        case.http.post(
            f"{case.path}/runs/wait", json={"assistant_id": "held", "input": {"amount": 1}}, headers=key
        )
        case.http.delete(f"{case.path}/runs/{case.review['run_id']}")
    assert (case.paid, case.review["status"]) == ([], "pending")


def test_continuing_cannot_change_the_context_under_an_open_review(desk):
    case = desk.case()
    case.wait(input={"amount": 250}, context={"account": "shown"})
    seen = case.review
    case.post("/runs/wait", context={"account": "swapped"})
    reply = answer(desk.first, seen, YES)
    assert reply.status_code == 409 or reply.json()["result"]["seen"]["account"] == "shown"


def test_users_of_a_projects_own_auth_answer_by_permission_or_as_the_owner(serve):
    server = serve(AUTH_CONFIG)
    owner, other, staff, foreign = (
        Person(server, {"Authorization": f"Bearer {token}/secret"})
        for token in ("owner/a/refunds", "other/a/", "staff/a/refunds", "foreign/b/refunds")
    )
    guarded, free = Thread(owner, "refund"), Thread(owner, "ask")
    for thread in (guarded, free):
        thread.wait(input={"text": "please"})
    needs_permission, needs_none = listed(owner)
    assert [[each["thread_id"] for each in listed(person)] for person in (other, staff, foreign)] == [
        [],
        [guarded.id],
        [],
    ]
    for send in (answer, answer_by_protocol):
        assert [send(person, needs_permission, 1).status_code for person in (owner, other, foreign)] == [
            403,
            404,
            404,
        ]
    assert answer(staff, needs_none, 1).status_code == 404
    assert ok(answer(staff, needs_permission, 1))["result"]["user"]["identity"] == "owner"
    assert ok(answer(owner, needs_none, 1))["answer"]["by"] == "owner"
