"""Writes threads to another database, in the format of the stock Postgres saver."""

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver

from waypost.checkpoints.large_values import LargeValues
from waypost.checkpoints.rows import LARGE_TYPE_PREFIX
from waypost.db import transfer
from waypost.db.catalog import has_table
from waypost.db.pool import Database, Row
from waypost.domain.errors import StartupError
from waypost.operations.transfer_report import Report, Skipped


async def export_threads(
    db: Database,
    target: Database,
    report: Report,
    graph_id: str | None,
    thread_ids: list[str] | None,
    *,
    replace: bool,
) -> None:
    """`db` needs two connections for each thread under way: one for its rows, one for its large values."""
    if await has_table(target, "waypost.threads"):
        raise StartupError("--to: Waypost uses that database. Export to one of its own.")
    async with target.connection() as connection:
        await AsyncPostgresSaver(connection).setup()
    large_values, missing = LargeValues(db), set(thread_ids or ())
    statuses: dict[str, str] = {}

    async def export(thread_id: str) -> str:
        async def expand(row: Row) -> None:
            if (row["type"] or "").startswith(LARGE_TYPE_PREFIX):
                value = await large_values.get(thread_id, int(row["blob"]))
                row["type"], row["blob"] = row["type"].removeprefix(LARGE_TYPE_PREFIX), value.content

        if (
            await transfer.transfer_thread(db, target, thread_id, replace=replace, convert=expand)
            == "diverged"
        ):
            raise Skipped("the target has other checkpoints under this id. --replace overwrites them.")
        if statuses[thread_id] == "busy":
            report.on_problem(thread_id, "it has a run under way, and is exported up to its last saved step.")
        return "exported"

    async for statuses in transfer.own_threads(db, graph_id, thread_ids):
        missing -= statuses.keys()
        await report.tally(statuses, export)
    for thread_id in sorted(missing):
        report.add("failed", thread_id, "there is no such thread with checkpoints.")
