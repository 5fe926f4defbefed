"""Listing, claiming and following reviews."""

from contextlib import contextmanager
from functools import partial
from itertools import islice

import psycopg

from tests.access.callers import key_holder
from tests.reviews.desk import YES, answer, claim, listed
from tests.support.sse import sse_events
from tests.support.threads import at_once, ok
from tests.support.waiting import eventually


@contextmanager
def following(person, after=None):
    with person.http.stream(
        "GET", "/reviews/stream", headers={"Last-Event-ID": after} if after else {}
    ) as reply:
        yield sse_events(reply)


def changes(events, count, *cases):
    wanted = (event for event in events if event.data["review"]["thread_id"] in [case.id for case in cases])
    return list(islice(wanted, count))


def test_reviews_are_filtered_counted_and_paged(desk):
    owner = key_holder(desk.server, "pager")
    cases = [desk.pause(graph, owner) for graph in ("refund", "free", "refund", "free", "refund")]
    ok(answer(desk.first, cases[0].review, YES))
    ok(claim(desk.second, cases[2].review))

    def found(**params):
        numbers, cursor = [], {}
        while True:
            page = ok(owner.http.get("/reviews", params={"limit": 2, **params, **cursor}))
            numbers += [[case.id for case in cases].index(each["thread_id"]) for each in page["items"]]
            if not page["next_cursor"]:
                return numbers
            cursor = {"cursor": page["next_cursor"]}

    assert (found(), found(order="newest")) == ([0, 1, 2, 3, 4], [4, 3, 2, 1, 0])
    assert found(status="pending", graph_id="refund") == [2, 4]
    assert (found(node="ask"), found(claimed_by="reviewer-1")) == ([1, 3], [2])
    assert ok(owner.http.get("/reviews/count")) == {
        "total": 5,
        "by_status": {"pending": 4, "answered": 1, "expired": 0, "superseded": 0},
        "by_graph": {"free": 2, "refund": 3},
    }
    for wrong in ({"cursor": "9" * 30}, {"limit": 0}, {"limit": 10**30}, {"status": "open"}):
        assert owner.http.get("/reviews", params=wrong).status_code == 422


def test_one_claim_wins_and_keeps_the_others_out(desk, either_way):
    case = desk.pause()
    review = case.review
    replies = at_once(*(partial(claim, reviewer, review) for reviewer in desk.reviewers))
    assert sorted(reply.status_code for reply in replies) == [200, 409, 409, 409, 409]
    number = [reply.status_code for reply in replies].index(200)
    name, holder, other = f"reviewer-{number}", desk.reviewers[number], desk.reviewers[number - 1]

    assert either_way(other, review, YES).json()["by"] == claim(other, review, "DELETE").json()["by"] == name
    assert not listed(other, thread_id=case.id)[0]["can_answer"]
    assert ok(claim(holder, review))["claim_expires_at"] > replies[number].json()["claim_expires_at"]
    ok(either_way(holder, review, YES))
    assert (case.review["claimed_by"], claim(other, review).json()["status"]) == (None, "answered")
    assert case.history == [("requested", "customer"), ("claimed", name), ("answered", name)]


def test_a_claim_ends_by_release_by_an_admin_or_by_itself(desk):
    case = desk.pause()
    for releaser in (desk.first, desk.admin):
        ok(claim(desk.first, case.review))
        assert ok(claim(releaser, case.review, "DELETE"))["claimed_by"] is None
    ok(claim(desk.first, case.review))
    desk.server.sql("UPDATE waypost.reviews SET claim_expires_at = now() WHERE thread_id = %s", (case.id,))
    eventually(lambda: case.review["claimed_by"] is None)
    assert [actor for action, actor in case.history if action == "released"] == ["reviewer-0", "admin", None]


def test_an_admin_who_answers_past_a_claim_is_audited(desk):
    case = desk.pause("free")
    ok(claim(desk.first, case.review))
    ok(answer(desk.admin, case.review, 1))
    assert "claimed by reviewer-0" in desk.audit(thread_id=case.id, action="overridden")[0]["detail"]


def test_the_stream_shows_each_change_as_it_was_and_resumes_after_any(desk):
    with following(desk.first) as events:
        case = desk.pause()
        ok(claim(desk.first, case.review))
        ok(answer(desk.first, case.review, YES))
        case.wait(input={"amount": 1})
        case.http.delete(case.path)
        seen = changes(events, 5, case)
    assert [
        (each.event, each.data["action"], each.data["actor"], each.data["review"]["status"]) for each in seen
    ] == [
        ("review", "requested", "customer", "pending"),
        ("review", "claimed", "reviewer-0", "pending"),
        ("review", "answered", "reviewer-0", "answered"),
        ("review", "requested", "customer", "pending"),
        ("review", "superseded", None, "superseded"),
    ]
    for position, event in enumerate(seen[:-1]):
        with following(desk.first, event.id) as events:
            assert [each.data for each in changes(events, 4 - position, case)] == [
                each.data for each in seen[position + 1 :]
            ]
    assert desk.first.http.get("/reviews/stream", headers={"Last-Event-ID": "junk"}).status_code == 422


def test_the_stream_shows_a_caller_only_their_reviews(desk):
    with following(desk.stranger) as of_client, following(desk.junior) as of_junior:
        hidden, shown = desk.pause(), desk.pause("free", desk.stranger)
        for events in (of_client, of_junior):
            assert changes(events, 1, hidden, shown)[0].data["review"]["thread_id"] == shown.id


def test_a_change_that_commits_late_is_neither_missed_nor_holds_up_the_others(desk):
    slow = desk.pause()
    with psycopg.connect(desk.server.database_url) as late, following(desk.first) as events:
        late.execute("SELECT waypost.claim_review_if_free(%s, 'late', 60)", (slow.review["review_id"],))
        quick = desk.pause()
        (overtaking,) = changes(events, 1, quick)
        late.commit()
        assert changes(events, 1, slow)[0].data["actor"] == "late"
    with following(desk.first, overtaking.id) as events:
        assert changes(events, 1, slow, quick)[0].data["actor"] == "late"


def test_a_burst_of_changes_reaches_every_reader_once_and_in_order(desk):
    case = desk.pause()
    with following(desk.first) as one, following(desk.admin) as other:
        desk.server.sql(
            """
            SELECT waypost.claim_review_if_free(%(id)s, n::text, 60),
                waypost.release_review_if_held(%(id)s, n::text, n::text)
            FROM generate_series(1, 250) n
            """,
            {"id": case.review["review_id"]},
        )
        ok(claim(desk.first, case.review))
        for events in (one, other):
            actors = [event.data["actor"] for event in changes(events, 501, case)]
            assert actors == [*(str(n // 2) for n in range(2, 502)), "reviewer-0"]


def test_a_review_and_its_readers_outlast_cut_connections(desk):
    case = desk.pause()
    review = case.review
    with following(desk.first) as events:
        desk.server.sql(
            """
            SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
            WHERE datname = current_database() AND application_name = 'waypost'
            """
        )
        eventually(lambda: answer(desk.first, review, YES).is_success)
        assert changes(events, 1, case)[0].data["action"] == "answered"
    assert case.paid == ["250"]
