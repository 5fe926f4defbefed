"""Workers' leases, in the database's time, and what each worker holds."""

from typing import Any

import psycopg

from waypost.db.pool import Database
from waypost.domain.runs import CancelAction


def renew_lease(connection: psycopg.Connection[Any], worker_id: str, seconds: float) -> bool:
    """Returns whether the lease was still good."""
    cursor = connection.execute(
        """
        WITH renewed AS (
            INSERT INTO waypost.workers VALUES (%(id)s, now() + make_interval(secs => %(seconds)s))
            ON CONFLICT (worker_id) DO UPDATE SET lease_until = excluded.lease_until
        )
        SELECT FROM waypost.workers WHERE worker_id = %(id)s AND lease_until > now()
        """,
        {"id": worker_id, "seconds": seconds},
    )
    return cursor.rowcount > 0


async def forget_dead_workers(db: Database) -> None:
    await db.rows("DELETE FROM waypost.workers WHERE lease_until < now() - interval '1 hour'")


async def held_runs(db: Database, worker_id: str) -> dict[str, int]:
    """The attempt of each run that the database says this worker is executing."""
    held: dict[str, int] | None = await db.value(
        "SELECT jsonb_object_agg(run_id, attempt) FROM waypost.runs WHERE status = 'running' AND worker_id = %s",
        (worker_id,),
    )
    return held or {}


async def cancel_requests(db: Database, worker_id: str) -> dict[str, CancelAction]:
    rows = await db.rows(
        "SELECT run_id, cancel FROM waypost.runs WHERE status = 'running' AND worker_id = %s AND cancel IS NOT NULL",
        (worker_id,),
    )
    return {row["run_id"]: row["cancel"] for row in rows}
