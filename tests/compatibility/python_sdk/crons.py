from datetime import UTC, datetime, timedelta
from functools import partial

from langgraph_sdk.schema import CronSelectField, CronSortBy

from tests.compatibility.python_sdk.helpers import (
    assert_selects_each,
    assert_sorts_by_each,
    new_thread,
    unique,
)

EVERY_SECOND = "* * * * * *"
NEW_YEAR = "0 0 1 1 *"


def _in_years(years):
    return (datetime.now(UTC) + timedelta(days=366 * years)).replace(microsecond=0)


def check_a_tick_starts_the_run_that_was_asked_for(sdk, kit):
    inboxes, thread_id = [kit.inbox() for _ in range(3)], new_thread(sdk)
    asked = {
        "schedule": EVERY_SECOND,
        "enabled": True,
        "input": {"n": 10},
        "metadata": {"report": "daily"},
        "config": {"tags": ["cron"]},
        "context": {"tone": "dry"},
        "interrupt_before": ["c"],
        "interrupt_after": ["a"],
        "stream_mode": ["updates"],
        "stream_subgraphs": True,
        "stream_resumable": True,
        "durability": "sync",
    }
    at_creation = {"multitask_strategy": "reject", "checkpoint_during": True}
    dormant = sdk.crons.create("steps", schedule=NEW_YEAR, input={}, enabled=False)
    crons = [
        sdk.crons.create("steps", webhook=inboxes[0].url, on_run_completed="keep", **asked, **at_creation),
        sdk.crons.create_for_thread(thread_id, "steps", webhook=inboxes[1].url, **asked, **at_creation),
        sdk.crons.update(dormant["cron_id"], webhook=inboxes[2].url, on_run_completed="keep", **asked),
    ]
    try:
        runs = [inbox.wait_for(1)[0].json for inbox in inboxes]
    finally:
        for cron in crons:
            sdk.crons.delete(cron["cron_id"])

    assert runs[1]["thread_id"] == thread_id
    assert [run["multitask_strategy"] for run in runs] == ["reject", "reject", "enqueue"]
    for cron, run in zip(crons, runs, strict=True):
        settings = run["kwargs"]
        assert run["values"] == {"n": 11, "log": ["a"]}
        assert (run["metadata"]["report"], run["metadata"]["cron_id"]) == ("daily", cron["cron_id"])
        assert (settings["config"]["tags"], settings["context"]["tone"]) == (["cron"], "dry")
        assert settings["subgraphs"] is True
        for name in ("interrupt_before", "stream_mode", "durability"):
            assert settings[name] == asked[name]


def check_a_schedule_has_a_time_zone_and_an_end(sdk, kit):
    timing = {"schedule": NEW_YEAR, "timezone": "Asia/Tokyo", "end_time": _in_years(2)}
    plain = sdk.crons.create("steps", schedule="0 0 2 2 *", input={})

    for cron in (
        sdk.crons.create("steps", input={}, **timing),
        sdk.crons.create_for_thread(new_thread(sdk), "steps", input={}, **timing),
        sdk.crons.update(plain["cron_id"], **timing),
    ):
        tick = datetime.fromisoformat(cron["next_run_date"]).astimezone(UTC)
        assert (tick.month, tick.day, tick.hour) == (12, 31, 15)
        assert datetime.fromisoformat(cron["end_time"]) == timing["end_time"]


def check_crons_are_found_and_deleted(sdk, kit):
    metadata, threads = unique(), [new_thread(sdk) for _ in range(3)]
    create = partial(sdk.crons.create_for_thread, input={}, metadata=metadata)
    first = create(threads[0], "steps", schedule=NEW_YEAR, end_time=_in_years(3))
    second = create(threads[1], "tone", schedule="0 0 2 2 *", end_time=_in_years(2))
    third = create(threads[2], "steps", schedule=NEW_YEAR, enabled=False)
    search, count = partial(sdk.crons.search, metadata=metadata), partial(sdk.crons.count, metadata=metadata)

    def found(**query):
        return [cron["cron_id"] for cron in search(**query)]

    assert found(thread_id=threads[0]) == found(offset=2) == [first["cron_id"]]
    assert found(assistant_id="tone") == [second["cron_id"]]
    assert found(enabled=False) == found(limit=1) == [third["cron_id"]]
    assert (count(), count(assistant_id="steps"), count(thread_id=threads[1])) == (3, 2, 1)
    assert_selects_each(search, CronSelectField)
    assert_sorts_by_each(search, CronSortBy)
    sdk.crons.delete(second["cron_id"])
    assert found() == [third["cron_id"], first["cron_id"]]
