"""What Waypost adds to the stock saver's SQL."""

from base64 import b64decode
from collections.abc import Iterable, Sequence
from typing import Any

from psycopg.types.json import Jsonb

from waypost.db.pool import Database, Row


async def insert_unfenced(db: Database, thread_id: str, rows: dict[str, Any]) -> None:
    save = Jsonb({**rows, "thread_id": thread_id})
    await db.rows("SELECT waypost.insert_checkpoint_rows(ARRAY[%s])", (save,))


def as_stock_row(thread_id: str, head: dict[str, Any]) -> Row:
    """The result of `waypost.small_head_checkpoint`, as the stock saver's query would give it."""

    def as_bytes(rows: list[list[str]] | None, blob_at: int) -> list[list[bytes]]:
        return [
            [b64decode(field) if at == blob_at else field.encode() for at, field in enumerate(row)]
            for row in rows or ()
        ]

    return {
        **head,
        "thread_id": thread_id,
        "checkpoint_ns": "",
        "channel_values": as_bytes(head["blobs"], 2),
        "pending_writes": as_bytes(head["writes"], 3),
    }


async def large_values_with_bases(db: Database, thread_id: str, value_ids: Iterable[int]) -> list[Row]:
    return await db.rows(
        """
        SELECT value_id, generation, bases, data FROM waypost.large_values
        WHERE thread_id = %(thread)s AND value_id = ANY(ARRAY(
            SELECT unnest(bases || value_id) FROM waypost.large_values
            WHERE thread_id = %(thread)s AND value_id = ANY(%(ids)s::bigint[])))
        """,
        {"thread": thread_id, "ids": list(value_ids)},
    )


async def delete_unused_large_values(db: Database, thread_id: str) -> None:
    async with db.transaction() as connection:
        await connection.execute("SELECT waypost.lock_thread(%s)", (thread_id,))
        await connection.execute(
            """
            WITH used AS (
                SELECT convert_from(blob, 'UTF8')::bigint AS value_id FROM checkpoint_blobs
                WHERE thread_id = %(thread)s AND type LIKE 'waypost:%%'
                UNION SELECT convert_from(blob, 'UTF8')::bigint FROM checkpoint_writes
                WHERE thread_id = %(thread)s AND type LIKE 'waypost:%%'
                UNION SELECT state_id FROM waypost.threads WHERE thread_id = %(thread)s
                UNION SELECT output_id FROM waypost.runs WHERE thread_id = %(thread)s
                UNION SELECT base_id FROM waypost.events JOIN waypost.runs USING (run_id) WHERE thread_id = %(thread)s
            )
            DELETE FROM waypost.large_values
            WHERE thread_id = %(thread)s AND value_id IN (
                SELECT value_id FROM waypost.large_values WHERE thread_id = %(thread)s
                EXCEPT SELECT unnest(bases || value_id) FROM waypost.large_values
                WHERE thread_id = %(thread)s AND value_id = ANY(ARRAY(SELECT value_id FROM used)))
            -- A run that is under way may build on any value that it has read.
            AND NOT EXISTS (SELECT FROM waypost.runs WHERE thread_id = %(thread)s AND is_head AND attempt > 0)
            """,
            {"thread": thread_id},
        )


async def copy_checkpoints(db: Database, source: str, target: str) -> None:
    await db.rows("SELECT waypost.copy_checkpoints(%s, %s)", (source, target))


async def delete_checkpoints(db: Database, thread_ids: Sequence[str]) -> None:
    await db.rows("SELECT waypost.delete_checkpoints(%s::text[])", (list(thread_ids),))


async def delete_run_checkpoints(db: Database, run_ids: Sequence[str]) -> None:
    await db.rows(
        """
        SELECT waypost.delete_run_checkpoints(thread_id, run) FROM (
            SELECT DISTINCT thread_id, metadata ->> 'run_id' AS run FROM checkpoints
            WHERE metadata ->> 'run_id' = ANY(%s::text[])) runs
        """,
        (list(run_ids),),
    )
