"""Workers' leases, in the database's time, and what each worker holds."""

from datetime import datetime
from typing import Any

import psycopg

from waypost.db.pool import Database


def renew_lease(connection: psycopg.Connection[Any], worker_id: str, seconds: float) -> datetime:
    """Returns the database's time."""
    renewed: list[tuple[datetime]] = connection.execute(
        """
        INSERT INTO waypost.workers VALUES (%s, now() + make_interval(secs => %s))
        ON CONFLICT (worker_id) DO UPDATE SET lease_until = excluded.lease_until RETURNING now()
        """,
        (worker_id, seconds),
    ).fetchall()
    return renewed[0][0]


async def forget_dead_workers(db: Database) -> None:
    await db.rows("DELETE FROM waypost.workers WHERE lease_until < now() - interval '1 hour'")


async def held_runs(db: Database, worker_id: str) -> dict[str, int]:
    """The attempt of each run that the database says this worker is executing."""
    held: dict[str, int] | None = await db.value(
        "SELECT jsonb_object_agg(run_id, attempt) FROM waypost.runs WHERE status = 'running' AND worker_id = %s",
        (worker_id,),
    )
    return held or {}


async def was_taken_over(connection: psycopg.AsyncConnection[Any], run_id: str, attempt: int) -> bool:
    cursor = await connection.execute(
        "SELECT FROM waypost.runs WHERE run_id = %s AND (attempt > %s OR status = 'pending')",
        (run_id, attempt),
    )
    return cursor.rowcount > 0


async def cancel_requests(db: Database, worker_id: str) -> list[str]:
    rows = await db.rows(
        "SELECT run_id FROM waypost.runs WHERE status = 'running' AND worker_id = %s AND cancel IS NOT NULL",
        (worker_id,),
    )
    return [row["run_id"] for row in rows]
