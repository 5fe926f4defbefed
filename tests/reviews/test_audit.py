import csv
import io
import json
from datetime import datetime, timedelta, timezone

import psycopg
import pytest

from tests.access.callers import everything_stored, key_holder
from tests.reviews.desk import YES, answer, claim
from tests.support.threads import ok


def test_the_log_says_who_saw_and_answered_what_and_outlives_the_thread(desk):
    case = desk.pause()
    review = ok(answer(desk.first, case.review, YES, comment="fine"))
    assert case.http.delete(case.path).status_code == 204
    asked, answered = desk.audit(review_id=review["review_id"])
    assert (asked["action"], asked["actor"], asked["run_id"]) == ("requested", "customer", review["run_id"])
    assert answered == answered | {
        "action": "answered",
        "actor": "reviewer-0",
        "thread_id": case.id,
        "run_id": review["answer"]["run_id"],
        "graph_id": "refund",
        "node": "approve",
        "shown": {"amount": 250},
        "answer": YES,
        "comment": "fine",
    }


def test_the_log_is_filtered_and_paged_newest_first(desk):
    case = desk.pause()
    ok(claim(desk.first, case.review))
    ok(answer(desk.first, case.review, YES))
    asked, claimed, answered = desk.audit(thread_id=case.id)
    assert desk.audit(thread_id=case.id, actor="reviewer-0") == [claimed, answered]
    assert desk.audit(thread_id=case.id, since=claimed["at"], until=answered["at"]) == [claimed]
    first = ok(desk.admin.http.get("/audit", params={"thread_id": case.id, "limit": 2}))
    rest = ok(desk.admin.http.get("/audit", params={"thread_id": case.id, "cursor": first["next_cursor"]}))
    assert (first["items"], rest) == ([answered, claimed], {"items": [asked], "next_cursor": None})


def test_the_plus_of_an_offset_need_not_be_escaped(desk):
    case = desk.pause()
    ok(claim(desk.first, case.review))
    asked, claimed = desk.audit(thread_id=case.id)
    at = datetime.fromisoformat(claimed["at"]).astimezone(timezone(timedelta(hours=1)))

    def found(query):
        return ok(desk.admin.http.get(f"/audit?thread_id={case.id}&{query}"))["items"]

    for typed in (at.isoformat(), at.isoformat(" "), f"{at:%Y-%m-%dT%H:%M:%S.%f%z}"):
        assert (found(f"since={typed}"), found(f"until={typed}")) == ([claimed], [asked])
    for typed in ("2020-01-02T10:00:00+01:00", "2020-01-02T10:00+01:00", "2020-01-02 10:00"):
        assert (found(f"since={typed}"), found(f"until={typed}")) == ([claimed, asked], [])


@pytest.mark.parametrize("format", ["json", "csv"])
def test_only_admins_and_auditors_read_it(desk, format):
    auditor = key_holder(desk.server, f"auditor-{format}", permissions=["audit"])
    replies = [
        each.http.get("/audit", params={"format": format}) for each in (auditor, desk.first, desk.customer)
    ]
    assert [reply.status_code for reply in replies] == [200, 403, 403]


def test_csv_holds_no_formula(desk):
    case = desk.case("free", thread_id="=1+1")
    case.wait(input={"question": 'a,"b"\n退款'})
    ok(answer(desk.first, case.review, -1, comment=" @SUM(A1)\r\n=2"))
    reply = desk.admin.http.get("/audit", params={"thread_id": case.id, "format": "csv"})
    assert reply.headers["content-type"] == "text/csv; charset=utf-8"
    answered, asked = csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"), newline=""))
    assert (answered["thread_id"], answered["answer"], answered["comment"]) == (
        "'=1+1",
        "'-1",
        "' @SUM(A1)\r\n=2",
    )
    assert (asked["action"], json.loads(asked["shown"])) == ("requested", 'a,"b"\n退款')


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE waypost.audit SET actor = 'somebody else'",
        "UPDATE waypost.audit SET shown = NULL, answer = NULL, comment = NULL",
        "DELETE FROM waypost.audit",
        "TRUNCATE waypost.audit CASCADE",
    ],
)
def test_the_database_refuses_to_change_it(desk, statement):
    desk.pause()
    with pytest.raises(psycopg.Error, match="append-only"):
        desk.server.sql(statement)


def test_erasing_a_threads_payloads_keeps_who_did_what_and_is_audited(desk):
    case, other = desk.pause("free", question="private-question"), desk.pause("free", question="kept")
    ok(answer(desk.first, case.review, "private-answer", comment="private-comment"))

    erased = desk.server.cli("audit", "erase", case.id, "--by", "officer")
    assert "2 audit entries" in erased.stdout and "--delete-thread" in erased.stderr
    assert "private-" not in json.dumps([desk.audit(thread_id=case.id), case.reviews()])
    assert case.history == [
        ("requested", "customer"),
        ("answered", "reviewer-0"),
        ("erased", "system:cli:officer"),
    ]

    case.wait(input={"question": "private-again"})
    assert desk.server.cli("audit", "erase", case.id, "--delete-thread").returncode == 0
    assert "private-" not in everything_stored(desk.server)
    assert desk.audit(thread_id=other.id)[0]["shown"] == "kept"
