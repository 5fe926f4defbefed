"""Deliveries from real servers to a receiver on loopback."""

import pytest
from standardwebhooks import Webhook

from tests.notifications.receiver import Receiver
from tests.support.paths import PROJECTS
from tests.support.ports import free_port
from tests.support.threads import Thread, ok
from tests.support.waiting import eventually
from waypost.domain.webhooks import MAX_TRIES

CONFIG = PROJECTS / "access" / "with_webhooks.json"
ENV = {"LG_WEBHOOK_TOKEN": "from-the-environment", "WAYPOST_WEBHOOK_RETRY_SECONDS": 0.01}
SECRET = "whsec_" + "c2VjcmV0" * 4


@pytest.fixture(scope="module")
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
def operator(receiver):
    return receiver.inbox()


@pytest.fixture(scope="module")
def server(module_serve, operator):
    return module_serve(CONFIG, env=ENV | {"WAYPOST_WEBHOOK_URL": operator.url})


@pytest.fixture(scope="module")
def verify(server):
    webhook = Webhook(server.cli("keys", "webhook-secret").stdout.strip())
    return lambda delivery: webhook.verify(delivery.body, delivery.headers)


def run(server, inbox, text="hello", graph="who"):
    thread = Thread(server, graph)
    thread.wait(input={"text": text}, webhook=inbox.url)
    return thread


def waiting(server, inbox):
    return server.sql(
        "SELECT tries, due_at > now() + '50 min' AS later FROM waypost.outbox WHERE run ->> 'webhook' = %s",
        (inbox.url,),
    )


def settled(server, inbox):
    eventually(lambda: not waiting(server, inbox), timeout=30)
    return inbox.deliveries


def make_due(server, inbox, tries=None):
    server.sql(
        "UPDATE waypost.outbox SET due_at = now(), tries = coalesce(%s, tries) WHERE run ->> 'webhook' = %s",
        (tries, inbox.url),
    )


def postponed(server, receiver, *statuses, text="hello"):
    """A run whose first delivery was told to come back in an hour."""
    inbox = receiver.inbox(429, *statuses, headers={"retry-after": "3600"})
    thread = run(server, inbox, text)
    eventually(lambda: waiting(server, inbox) == [{"tries": 1, "later": True}])
    return inbox, thread


def test_a_runs_webhook_gets_the_run_and_its_values_signed(server, receiver, verify):
    inbox = receiver.inbox(host="localhost")
    thread = run(server, inbox, "héllo")
    (delivery,) = settled(server, inbox)
    event, (stored,) = verify(delivery), thread.get("/runs")

    assert {name: event[name] for name in stored} == stored
    assert (event["type"], event["status"], event["values"]["text"]) == ("run.ended", "success", "héllo")
    assert event["run_started_at"] <= event["run_ended_at"] <= event["webhook_sent_at"]
    assert delivery.headers["host"] == f"localhost:{receiver.server_port}"
    assert (delivery.headers["x-team"], delivery.headers["authorization"]) == (
        "desk",
        "Bearer from-the-environment",
    )


def test_runs_that_fail_pause_or_never_start_are_told_of_too(server, receiver):
    failed, paused, cancelled = receiver.inbox(), receiver.inbox(), receiver.inbox()
    run(server, failed, "fail")
    run(server, paused, graph="ask")
    thread = Thread(server, "who")
    run_id = thread.start(input={}, after_seconds=3600, webhook=cancelled.url)
    assert server.http.post(f"{thread.path}/runs/{run_id}/cancel").is_success

    assert failed.wait_for(1)[0].json["error"]["message"] == "asked to fail"
    assert paused.wait_for(1)[0].json["interrupts"][0]["value"] == {"text": "hello"}
    assert cancelled.wait_for(1)[0].json["status"] == "interrupted"


def test_each_change_of_a_review_goes_to_the_operators_url(server, operator, verify):
    thread = Thread(server, "ask")
    thread.wait(input={"text": "may I?"})
    (review,) = ok(server.http.get("/reviews", params={"thread_id": thread.id}))["items"]
    ok(server.http.post(f"/reviews/{review['review_id']}/claim"))
    ok(server.http.post(f"/reviews/{review['review_id']}/resume", json={"resume": {"ok": True}}))

    def events():
        ours = [verify(each) for each in operator.deliveries if each.json["data"]["thread_id"] == thread.id]
        return len(ours) == 3 and sorted(ours, key=lambda event: event["audit_id"])

    requested, claimed, answered = eventually(events)
    assert (requested["type"], requested["data"]["status"]) == ("review.requested", "pending")
    assert requested["data"]["value"] == {"text": "may I?"}
    assert (claimed["type"], claimed["actor"]) == ("review.claimed", "local")
    assert (answered["type"], answered["data"]["answer"]["resume"]) == ("review.answered", {"ok": True})


def test_a_failed_delivery_is_repeated_under_one_id_and_no_redirect_is_followed(server, receiver, verify):
    elsewhere = receiver.inbox()
    inbox = receiver.inbox(500, 307, headers={"location": elsewhere.url, "set-cookie": "a=b"})
    run(server, inbox)
    deliveries = settled(server, inbox)
    assert [verify(each)["status"] for each in deliveries] == ["success"] * 3
    assert len({each.headers["webhook-id"] for each in deliveries}) == 1
    assert not any("cookie" in each.headers for each in deliveries)
    assert not elsewhere.deliveries


def test_a_delivery_is_given_up_when_the_receiver_is_gone_or_the_tries_are_spent(server, receiver):
    gone = receiver.inbox(410)
    run(server, gone)
    failing, _ = postponed(server, receiver, 500, 500)
    make_due(server, failing, tries=MAX_TRIES - 1)
    assert (len(settled(server, gone)), len(settled(server, failing))) == (1, 2)
    assert failing.deliveries[0].headers["webhook-id"] in server.log()
    assert failing.url.rpartition("/")[2] not in server.log()


def test_a_large_result_outlives_its_thread_but_not_an_erasure(server, receiver):
    text = "private " * 1000
    (kept, deleted), (emptied, erased) = (postponed(server, receiver, text=text) for _ in range(2))
    assert server.http.delete(deleted.path).is_success
    server.sql("SELECT waypost.erase_payloads(%s, 'local')", (erased.id,))
    make_due(server, kept)
    make_due(server, emptied)
    assert kept.wait_for(2)[1].json["values"]["text"] == text
    assert emptied.wait_for(2)[1].json["status"] == "success"
    assert b"private" not in emptied.deliveries[1].body


def test_a_receiver_that_hangs_holds_up_no_other(server, receiver):
    healthy = receiver.inbox()
    with Receiver() as slow_receiver:
        slow = slow_receiver.inbox(hanging=True)
        for _ in range(12):
            run(server, slow)
        slow.wait_for(8)
        run(server, healthy)
        healthy.wait_for(1)
        assert len(slow.deliveries) == 8
        slow.answering.set()
        assert len({each.json["run_id"] for each in settled(server, slow)}) == len(slow.deliveries) == 12


def test_another_replica_delivers_what_a_killed_one_had_begun(serve, receiver):
    env = ENV | {"WAYPOST_WEBHOOK_SECRET": SECRET}
    first, inbox = serve(CONFIG, env=env), receiver.inbox(hanging=True)
    run(first, inbox, graph="ask")
    inbox.wait_for(1)
    first.kill()
    assert len(first.sql("SELECT tries FROM waypost.outbox")) == 1  # no review event, as nobody takes them

    inbox.answering.set()
    second = serve(CONFIG, env=env, database_url=first.database_url)
    make_due(second, inbox)  # in place of the half minute that a claim lasts
    begun, repeated = settled(second, inbox)
    assert repeated.headers["webhook-id"] == begun.headers["webhook-id"]
    assert Webhook(SECRET).verify(repeated.body, repeated.headers)["run_id"] == begun.json["run_id"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [("langgraph.json", "private address"), ("without_webhooks.json", "disable_webhooks")],
)
def test_a_refused_webhook_is_neither_accepted_nor_delivered(serve, receiver, config, cause):
    server, inbox = serve(PROJECTS / "access" / config), receiver.inbox()
    thread = Thread(server, "who")
    refused = thread.post("/runs", input={}, webhook=inbox.url)
    assert (refused.status_code, thread.get("/runs")) == (422, [])
    assert cause in refused.json()["detail"]

    # As if it had been accepted under a looser policy.
    run_id = thread.start(input={}, after_seconds=3600)
    server.sql("UPDATE waypost.runs SET webhook = %s, not_before = now()", (inbox.url,))
    thread.join(run_id)
    assert settled(server, inbox) == []
    assert cause in server.log()


def test_a_secret_that_is_too_short_stops_the_start(server):
    refused = server.cli("serve", "--port", free_port(), env={"WAYPOST_WEBHOOK_SECRET": "hunter2"})
    assert refused.returncode == 1
    assert refused.stderr.splitlines()[-1].startswith("Error: WAYPOST_WEBHOOK_SECRET: ")
    assert "hunter2" not in refused.stderr
