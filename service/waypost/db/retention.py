"""Deleting threads and their history. A thread is checked under its lock, so no run can start in between."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from psycopg import AsyncConnection

from waypost.db.pool import Database

_RESTING = "status <> 'busy'"
_EXPIRED = f"""
    expires_at <= now() AND {_RESTING} AND (questions = '[]' OR NOT EXISTS (
        SELECT FROM waypost.reviews WHERE thread_id = thread.thread_id AND status = 'pending'))
"""


async def delete_resting_threads(db: Database, thread_ids: list[str]) -> int:
    deleted: int = await db.value(
        f"""
        SELECT waypost.delete_threads(ARRAY(
            SELECT thread_id FROM waypost.threads WHERE thread_id = ANY(%s::text[]) AND {_RESTING}
            ORDER BY thread_id COLLATE "C" FOR UPDATE))
        """,
        (thread_ids,),
    )
    return deleted


async def delete_expired_threads(db: Database, limit: int) -> int:
    deleted: int = await db.value(
        f"""
        SELECT waypost.delete_threads(ARRAY(
            SELECT thread_id FROM waypost.threads thread WHERE {_EXPIRED} AND ttl_strategy = 'delete'
            ORDER BY expires_at LIMIT %s FOR UPDATE SKIP LOCKED))
        """,
        (limit,),
    )
    return deleted


async def threads_with_expired_history(db: Database, limit: int) -> list[str]:
    rows = await db.rows(
        f"""
        SELECT thread_id FROM waypost.threads thread WHERE {_EXPIRED} AND ttl_strategy = 'keep_latest'
        ORDER BY expires_at LIMIT %s
        """,
        (limit,),
    )
    return [row["thread_id"] for row in rows]


@asynccontextmanager
async def pruning(
    db: Database, thread_id: str, *, if_expired: bool
) -> AsyncIterator[AsyncConnection[Any] | None]:
    """A transaction in which to prune the thread's checkpoints, or None if the thread must be left alone.

    Raises `SerializationFailure` if the thread changed while its lock was awaited.
    """
    async with db.transaction() as connection:
        await connection.execute(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        )  # as the stock saver needs
        locked = await connection.execute(
            f"""
            UPDATE waypost.threads thread
            SET expires_at = CASE WHEN ttl_strategy = 'delete' OR expires_at > now() THEN expires_at END
            WHERE thread_id = %s AND {_EXPIRED if if_expired else _RESTING}
            """,
            (thread_id,),
        )
        if not locked.rowcount:
            yield None
            return
        yield connection
        # The results and events of earlier runs hold the states that have just been pruned.
        await connection.execute(
            """
            WITH earlier AS (
                SELECT run_id, ended_at FROM waypost.runs WHERE thread_id = %s AND NOT hidden ORDER BY seq DESC OFFSET 1
            ), results AS (
                UPDATE waypost.runs SET output = NULL, output_id = NULL
                WHERE run_id = ANY(ARRAY(SELECT run_id FROM earlier)) AND (output IS NOT NULL OR output_id IS NOT NULL)
            ), logs AS (
                DELETE FROM waypost.event_logs WHERE (ended_at, run_id) IN (SELECT ended_at, run_id FROM earlier)
            )
            DELETE FROM waypost.events WHERE run_id = ANY(ARRAY(SELECT run_id FROM earlier))
            """,
            (thread_id,),
        )
