import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.conformance import checkpointer_test, validate

from waypost.checkpoints import internals
from waypost.checkpoints.large_values import LargeValues
from waypost.checkpoints.rows import Rows
from waypost.checkpoints.saver import Saver
from waypost.db.checkpoints import insert_unfenced
from waypost.db.migrate import migrate
from waypost.db.pool import Database
from waypost.domain.deltas import difference, restore


@pytest.fixture
async def db(database_url):
    migrate(database_url)
    async with Database(database_url, 4) as db:
        yield db


async def test_the_saver_passes_the_conformance_suite(db):
    @checkpointer_test(name="waypost")
    async def saver():
        yield Saver(db, LargeValues(db))

    report = await validate(saver)
    assert {name: result.failures for name, result in report.results.items() if result.failures} == {}
    assert all(result.detected and result.tests_passed for result in report.results.values())


async def test_any_of_thousands_of_versions_is_read_from_a_short_chain(db):
    rows, serde, rng = Rows(), Saver(db, LargeValues(db)).serde, random.Random(7)
    files, versions = {f"file{n}": rng.randbytes(100) for n in range(30)}, {}
    for version in range(4200):
        files = {**files, f"file{rng.randrange(30)}": rng.randbytes(100)}
        checkpoint = {
            **empty_checkpoint(),
            "channel_values": {"files": files},
            "channel_versions": {"files": version + 1},
        }
        rows.add_checkpoint(serde, "", None, checkpoint, {}, checkpoint["channel_versions"])
        versions[checkpoint["id"]] = files
    await insert_unfenced(db, "thread", rows.take())

    for checkpoint_id in [*rng.sample(sorted(versions), 30), *list(versions)[4094:4098]]:
        cold = Saver(db, LargeValues(db))
        saved = await cold.aget({"configurable": {"thread_id": "thread", "checkpoint_id": checkpoint_id}})
        assert saved["channel_values"]["files"] == versions[checkpoint_id]
    assert await db.value("SELECT max(cardinality(bases)) FROM waypost.large_values") == 45


@settings(derandomize=True, max_examples=300, database=None, deadline=None)
@given(st.lists(st.binary(max_size=40), min_size=5, max_size=5))
def test_a_difference_restores_the_value(parts):
    lead, start, old, new, end = parts
    base, value = lead[::-1] + start + old + end, lead + start + new + end
    assert restore(difference(value, base), base) == value
    assert restore(difference(value)) == value


def test_the_private_langgraph_names_that_are_stored_or_sent_are_unchanged():
    assert (internals.INTERRUPT, internals.RESUME) == (
        "__interrupt__",
        "__resume__",
    )
    assert (internals.PULL, internals.TASKS) == ("__pregel_pull", "__pregel_tasks")
    assert internals.CONFIG_KEY_RESUME_MAP == "__pregel_resume_map"
