"""Crons through the SDK, and their ticks on several replicas and across a crash."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import psycopg
import pytest

from tests.resources.people import PROJECT, new_key, new_user, refusal
from tests.support.waiting import eventually
from waypost.domain.crons import Cron
from waypost.operations.cron_ticks import tick_run_id

YEARLY, EVERY_SECOND = "0 9 1 7 *", "* * * * * *"


def create(person, assistant_id="settings", **options):
    return person.sdk.crons.create(assistant_id, **{"schedule": YEARLY, "input": {}, **options})


def read(person, cron):
    return person.http.get(f"/runs/crons/{cron['cron_id']}").json()


def runs_of(server, cron):
    return server.sql("SELECT * FROM waypost.runs WHERE metadata ->> 'cron_id' = %s", (cron["cron_id"],))


def make_due(server, *crons, ago=timedelta(seconds=1)):
    """Stands in for the passing of time."""
    tick = datetime.now(UTC) - ago
    with psycopg.connect(server.database_url) as together:
        for cron in crons:
            run_id = tick_run_id(cron["user_id"], cron["cron_id"], tick)
            together.execute(
                "UPDATE waypost.crons SET next_run_date = %s, next_run_id = %s WHERE cron_id = %s",
                (tick, run_id, cron["cron_id"]),
            )


def wait_until_settled(server):
    eventually(lambda: not server.sql("SELECT 1 FROM waypost.crons WHERE next_run_date < now()"))


def test_a_tick_starts_the_run_as_the_creator(client):
    thread_id = client.sdk.threads.create()["thread_id"]
    cron = client.sdk.crons.create_for_thread(
        thread_id, "settings", schedule=EVERY_SECOND, input={}, context={"tone": "dry"}, metadata={"a": 1}
    )
    eventually(lambda: len(client.sdk.runs.list(thread_id, status="success")) >= 2)
    assert client.sdk.crons.update(cron["cron_id"], enabled=False)["next_run_date"] is None

    seen = client.sdk.threads.get(thread_id)["values"]["value"]
    assert (seen["user_id"], seen["tone"], seen["cron_id"]) == (client.name, "dry", cron["cron_id"])
    assert client.sdk.runs.list(thread_id)[0]["metadata"] == {
        "a": 1,
        "cron_id": cron["cron_id"],
        "graph_id": "settings",
        "assistant_id": cron["assistant_id"],
    }


def test_a_runs_thread_is_kept_only_on_request(keyed, client):
    kept, dropped = create(client, on_run_completed="keep"), create(client)
    make_due(keyed, kept, dropped)
    for cron in (kept, dropped):
        eventually(lambda cron=cron: [run["status"] for run in runs_of(keyed, cron)] == ["success"])

    assert [thread["metadata"]["cron_id"] for thread in client.sdk.threads.search()] == [kept["cron_id"]]


def test_update_changes_only_what_is_sent(client):
    end = datetime.now(UTC) + timedelta(days=800)
    cron = create(client, input={"value": 1}, timezone="Asia/Tokyo", end_time=end, metadata={"a": 1})
    assert datetime.fromisoformat(cron["next_run_date"]).astimezone(ZoneInfo("Asia/Tokyo")).hour == 9

    changed = client.sdk.crons.update(cron["cron_id"], context={"tone": "dry"}, metadata={"b": 2})
    assert (changed["payload"]["input"], changed["payload"]["context"]) == ({"value": 1}, {"tone": "dry"})
    assert (changed["metadata"], datetime.fromisoformat(changed["end_time"])) == ({"a": 1, "b": 2}, end)
    moved = client.sdk.crons.update(cron["cron_id"], timezone="UTC", end_time=None)
    assert (datetime.fromisoformat(moved["next_run_date"]).astimezone(UTC).hour, moved["end_time"]) == (
        9,
        None,
    )
    assert refusal(client.sdk.crons.update, cron["cron_id"], interrupt_before=["nowhere"])[0] == 422


def test_search_count_and_delete_reach_only_ones_own(admin, client, other):
    crons = client.sdk.crons
    first, second = create(client, metadata={"by": client.name}), create(client, "ask", enabled=False)
    ids = [{"cron_id": first["cron_id"]}, {"cron_id": second["cron_id"]}]

    assert crons.search(select=["cron_id"], sort_by="created_at", sort_order="asc") == ids
    assert crons.search(select=["cron_id"], enabled=False) == ids[1:]
    assert (crons.count(assistant_id="ask"), other.sdk.crons.count()) == (1, 0)
    assert admin.sdk.crons.count(metadata={"by": client.name}) == 1
    assert refusal(other.sdk.crons.update, first["cron_id"], enabled=False)[0] == 404
    assert refusal(other.sdk.crons.delete, first["cron_id"])[0] == 404
    thread_id = client.sdk.threads.create()["thread_id"]
    on_thread = other.sdk.crons.create_for_thread
    assert refusal(on_thread, thread_id, "ask", schedule=YEARLY, input={"value": 1})[0] == 404
    crons.delete(first["cron_id"])
    assert crons.count() == 1


@pytest.mark.parametrize(
    "field",
    [
        {"schedule": "61 * * * *"},
        {"schedule": "0 0 30 2 *"},
        {"timezone": "../etc/passwd"},
        {"end_time": "2001-01-01T00:00:00Z"},
        {"assistant_id": "nowhere"},
        {"input": None},
        {"input": "text"},
        {"interrupt_before": ["nowhere"]},
        {"command": {"resume": True}},
        {"webhook": "ftp://localhost/"},
    ],
    ids=str,
)
def test_what_could_never_run_is_refused_at_creation(client, field):
    body = {"assistant_id": "settings", "schedule": YEARLY, "input": {}, **field}
    response = client.http.post("/runs/crons", json=body)
    assert response.status_code == 422
    assert response.json()["detail"].startswith(f"{next(iter(field))}:")


def test_a_cron_goes_with_its_thread_or_assistant(client):
    assistant_id = client.sdk.assistants.create("settings")["assistant_id"]
    create(client, assistant_id)
    body = {"assistant_id": "ask", "schedule": YEARLY, "input": {}, "if_not_exists": "create"}
    client.http.post(f"/threads/{client.name}/runs/crons", json=body)
    assert client.sdk.crons.count() == 2

    client.sdk.assistants.delete(assistant_id)
    client.sdk.threads.delete(client.name)
    assert client.sdk.crons.count() == 0


def test_a_cron_stops_when_its_key_is_revoked(keyed, admin, client):
    cron = create(client)
    keyed.sql("UPDATE waypost.api_keys SET revoked_at = now() WHERE name = %s", (client.name,))
    make_due(keyed, cron)

    eventually(lambda: read(admin, cron)["enabled"] is False)
    assert "revoked" in read(admin, cron)["last_error"]
    assert runs_of(keyed, cron) == []


def test_a_refused_tick_is_skipped_and_explained(keyed, client):
    thread_id = client.sdk.threads.create()["thread_id"]
    cron = client.sdk.crons.create_for_thread(
        thread_id, "settings", schedule=YEARLY, input={}, multitask_strategy="reject"
    )
    client.sdk.runs.create(thread_id, "settings", input={}, after_seconds=3600)
    make_due(keyed, cron)

    assert "reject" in eventually(lambda: read(client, cron)["last_error"])
    assert read(client, cron)["next_run_date"] == cron["next_run_date"]


def test_missed_ticks_give_one_run_unless_the_cron_has_ended(keyed, client):
    missed, ended = create(client), create(client)
    keyed.sql(
        "UPDATE waypost.crons SET end_time = now() - '1 day'::interval WHERE cron_id = %s",
        (ended["cron_id"],),
    )
    make_due(keyed, missed, ended, ago=timedelta(days=2000))
    wait_until_settled(keyed)

    assert (len(runs_of(keyed, missed)), len(runs_of(keyed, ended))) == (1, 0)
    assert read(client, ended)["next_run_date"] is None


def test_the_projects_handlers_label_a_cron_and_its_runs(custom):
    first, second = new_user(custom, "/agents"), new_user(custom, "/agents")
    cron = create(first, on_run_completed="keep", headers={"x-tenant": "north"})
    make_due(custom, cron)

    seen = eventually(lambda: first.sdk.threads.search(status="idle"))[0]["values"]["value"]
    assert (seen["user_id"], seen["x-tenant"]) == (first.name, "north")
    assert (first.sdk.crons.count(), second.sdk.crons.count()) == (1, 0)


def test_each_tick_fires_once_on_two_replicas_and_across_a_crash(serve):
    doomed = serve(PROJECT / "langgraph.json")
    client = new_key(doomed)
    kept, deleted = create(client), create(client)
    # The replica dies between starting the runs and moving the crons on, which this trigger holds up.
    doomed.sql(
        """
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''not now''; END';
        CREATE TRIGGER refuse BEFORE UPDATE OF last_error ON waypost.crons EXECUTE FUNCTION refuse()
        """
    )
    make_due(doomed, kept, deleted)
    for cron in (kept, deleted):
        eventually(lambda cron=cron: [run["status"] for run in runs_of(doomed, cron)] == ["success"])
    doomed.kill()
    doomed.sql("DROP TRIGGER refuse ON waypost.crons")
    doomed.sql("DELETE FROM waypost.threads WHERE metadata ->> 'cron_id' = %s", (deleted["cron_id"],))
    doomed.sql("UPDATE waypost.crons SET claimed_until = now()")

    doomed.start(wait=False)
    survivor = serve(PROJECT / "langgraph.json", database_url=doomed.database_url)
    doomed.wait_until_up()
    wait_until_settled(survivor)
    assert (len(runs_of(survivor, kept)), len(runs_of(survivor, deleted))) == (1, 0)

    # With no claim ever holding, both replicas go for every tick.
    survivor.sql(
        """
        CREATE FUNCTION unclaim() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN NEW.claimed_until := NULL; RETURN NEW; END';
        CREATE TRIGGER unclaim BEFORE UPDATE ON waypost.crons FOR EACH ROW EXECUTE FUNCTION unclaim()
        """
    )
    crons = [create(client) for _ in range(3)]
    with psycopg.connect(survivor.database_url) as holder:
        holder.execute("LOCK waypost.api_keys")  # until both are about to start each run
        make_due(survivor, *crons)
        waiting = (
            "SELECT count(*) FROM pg_locks WHERE relation = 'waypost.api_keys'::regclass AND NOT granted"
        )
        eventually(lambda: survivor.sql(waiting)[0]["count"] >= 2 * len(crons))
    wait_until_settled(survivor)
    assert [len(runs_of(survivor, cron)) for cron in crons] == [1] * len(crons)
    assert {cron["last_error"] for cron in client.sdk.crons.search(limit=100)} == {None}


@pytest.mark.parametrize(
    ("schedule", "after", "ticks"),
    [
        ("30 2 * * *", "2027-03-13T12:00-05:00", ["2027-03-14T03:00-04:00", "2027-03-15T02:30-04:00"]),
        ("30 1 * * *", "2027-11-06T12:00-04:00", ["2027-11-07T01:30-04:00", "2027-11-08T01:30-05:00"]),
        ("30 1 * * *", "2027-11-07T01:10-05:00", ["2027-11-08T01:30-05:00"]),
        ("30 * * * *", "2027-11-07T01:10-04:00", ["2027-11-07T01:30-04:00", "2027-11-07T01:30-05:00"]),
    ],
    ids=["skipped hour", "repeated hour", "from within the repeat", "hourly"],
)
def test_daylight_saving_time(schedule, after, ticks):
    cron = Cron.model_construct(schedule=schedule, timezone="America/New_York")
    moment = datetime.fromisoformat(after)
    for expected in ticks:
        moment = cron.tick_after(moment)
        assert moment == datetime.fromisoformat(expected)
