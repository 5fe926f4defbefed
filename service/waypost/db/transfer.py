"""Reads and writes the stock saver's three tables, in this database or another."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from psycopg import AsyncConnection
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb
from psycopg.types.string import TextLoader

from waypost.db.conditions import Conditions
from waypost.db.pool import Database, Row

Transfer = Literal["copied", "replaced", "diverged"]

_TABLES = {
    "checkpoints": ("checkpoint_ns", "checkpoint_id", "parent_checkpoint_id", "checkpoint", "metadata"),
    "checkpoint_blobs": ("checkpoint_ns", "channel", "version", "type", "blob"),
    "checkpoint_writes": (
        "checkpoint_ns",
        "checkpoint_id",
        "task_id",
        "task_path",
        "idx",
        "channel",
        "type",
        "blob",
    ),
}
_PAGE = 200


@dataclass(slots=True)
class StockThread:
    thread_id: str
    created_at: datetime
    metadata: dict[str, Any]  # of its latest checkpoint
    versions_seen: dict[str, Any]  # likewise, by node


async def stock_threads(db: Database, thread_ids: list[str] | None) -> AsyncIterator[list[StockThread]]:
    """A page at a time."""
    after = None
    while True:
        where = Conditions().add("checkpoint_ns = ''").add_if_given("thread_id > %s", after)
        where.add_if_given("thread_id = ANY(%s::text[])", thread_ids)
        rows = await db.rows(
            f"""
            SELECT thread_id, (first.checkpoint ->> 'ts')::timestamptz AS created_at, head.metadata,
                head.checkpoint -> 'versions_seen' AS versions_seen
            FROM (SELECT DISTINCT thread_id FROM checkpoints WHERE {where} ORDER BY thread_id LIMIT {_PAGE}) page,
            LATERAL (SELECT checkpoint FROM checkpoints WHERE thread_id = page.thread_id AND checkpoint_ns = ''
                     ORDER BY checkpoint_id LIMIT 1) first,
            LATERAL (SELECT checkpoint, metadata FROM checkpoints
                     WHERE thread_id = page.thread_id AND checkpoint_ns = '' ORDER BY checkpoint_id DESC LIMIT 1) head
            ORDER BY thread_id
            """,
            where.params,
        )
        if not rows:
            return
        yield [StockThread(**row) for row in rows]
        after = rows[-1]["thread_id"]


async def own_threads(
    db: Database, graph_id: str | None, thread_ids: list[str] | None
) -> AsyncIterator[dict[str, str]]:
    """The statuses of the threads that have checkpoints, a page at a time."""
    after = ""
    while True:
        where = Conditions().add("discarded_at IS NULL AND thread_id > %s", after)
        where.add_if_given("graph_id = %s", graph_id).add_if_given("thread_id = ANY(%s::text[])", thread_ids)
        where.add("EXISTS (SELECT FROM checkpoints WHERE thread_id = thread.thread_id)")
        rows = await db.rows(
            f"SELECT thread_id, status FROM waypost.threads thread WHERE {where} ORDER BY thread_id LIMIT {_PAGE}",
            where.params,
        )
        if not rows:
            return
        yield {row["thread_id"]: row["status"] for row in rows}
        after = rows[-1]["thread_id"]


async def existing_thread_ids(db: Database, thread_ids: list[str]) -> set[str]:
    rows = await db.rows(
        "SELECT thread_id FROM waypost.threads WHERE thread_id = ANY(%s::text[])", (thread_ids,)
    )
    return {row["thread_id"] for row in rows}


async def tasks_that_wrote(db: Database, thread_id: str, channel: str, callers: list[str]) -> list[Row]:
    """In the latest checkpoint of the root graph, and anywhere in the subgraphs that `callers` have called."""
    return await db.rows(
        """
        SELECT checkpoint_ns AS ns, checkpoint_id AS checkpoint, task_id AS task, task_path AS path
        FROM checkpoint_writes
        WHERE thread_id = %(thread)s AND channel = %(channel)s AND CASE checkpoint_ns
            WHEN '' THEN checkpoint_id =
                (SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = %(thread)s AND checkpoint_ns = '')
            ELSE split_part(checkpoint_ns, '|', 1) = ANY(%(callers)s::text[]) END
        ORDER BY checkpoint_id DESC, task_path
        """,
        {"thread": thread_id, "channel": channel, "callers": callers},
    )


async def adopt_thread(db: Database, change: dict[str, Any]) -> bool:
    """False if the thread exists."""
    adopted: bool = await db.value("SELECT waypost.adopt_thread(%s)", (Jsonb(change),))
    return adopted


async def transfer_thread(
    source: Database,
    target: Database,
    thread_id: str,
    *,
    replace: bool = False,
    convert: Callable[[Row], Awaitable[None]] | None = None,
) -> Transfer:
    """Whole, as of one moment. What the target has of the thread gives way only if it is an earlier copy.

    `convert` may change each row that has a `type` and a `blob`.
    """
    async with source.connection() as reading, reading.transaction():
        await reading.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        async with target.connection() as writing, writing.transaction():
            # Two transfers of one thread take turns.
            await writing.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", (thread_id,))
            found = await writing.execute(
                "SELECT max(checkpoint_id) FROM checkpoints WHERE thread_id = %s AND checkpoint_ns = ''",
                (thread_id,),
            )
            [(head,)] = await found.fetchall()
            if head and not replace and not await _has_checkpoint(reading, thread_id, head):
                return "diverged"
            for table in _TABLES:
                await _replace_rows(reading, writing, table, thread_id, convert)
    return "replaced" if head else "copied"


async def _has_checkpoint(connection: AsyncConnection[Any], thread_id: str, checkpoint_id: str) -> bool:
    query = "SELECT FROM checkpoints WHERE thread_id = %s AND checkpoint_ns = '' AND checkpoint_id = %s"
    return (await connection.execute(query, (thread_id, checkpoint_id))).rowcount > 0


async def _replace_rows(
    reading: AsyncConnection[Any],
    writing: AsyncConnection[Any],
    table: str,
    thread_id: str,
    convert: Callable[[Row], Awaitable[None]] | None,
) -> None:
    columns = ("thread_id", *_TABLES[table])
    await writing.execute(f"DELETE FROM {table} WHERE thread_id = %s", (thread_id,))
    async with (
        reading.cursor(
            "transfer", row_factory=dict_row
        ) as rows,  # on the server: a thread can take gigabytes
        writing.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy,
    ):
        rows.adapters.register_loader("jsonb", TextLoader)
        await rows.execute(f"SELECT * FROM {table} WHERE thread_id = %s", (thread_id,))
        async for row in rows:
            if convert and "blob" in row:
                await convert(row)
            await copy.write_row([row.get(name, "") for name in columns])  # early savers had no `task_path`
