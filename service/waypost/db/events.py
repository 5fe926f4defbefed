"""The stored event log. It is written with the checkpoints, behind the same fence."""

from dataclasses import dataclass

from waypost.db.pool import Database
from waypost.domain.failures import Failure
from waypost.domain.runs import RunStatus

Position = tuple[int, int]  # attempt, and number within it

_PAGE_ROWS = 256
_PAGE_BYTES = 256 * 1024  # compressed


@dataclass(slots=True)
class StoredEvents:
    attempt: int
    last_number: int
    count: int
    base_id: int | None
    data: bytes | None


@dataclass(slots=True)
class Progress:
    status: RunStatus
    attempt: int
    error: Failure | None
    last: Position  # of its stored events
    expired: bool

    @property
    def ended(self) -> bool:
        return self.status not in ("pending", "running")


async def get_progress(db: Database, run_ids: list[str]) -> dict[str, Progress]:
    """A run that was deleted is left out."""
    rows = await db.rows(
        """
        SELECT run.run_id, status, run.attempt, error, last.attempt AS last_attempt, last_number,
            ended_at IS NOT NULL AND NOT EXISTS (
                SELECT FROM waypost.event_logs WHERE (ended_at, run_id) = (run.ended_at, run.run_id)) AS expired
        FROM waypost.runs run LEFT JOIN LATERAL (
            SELECT attempt, last_number FROM waypost.events WHERE run_id = run.run_id
            ORDER BY attempt DESC, last_number DESC LIMIT 1) last ON true
        WHERE run.run_id = ANY(%s::uuid[])
        """,
        ("{" + ",".join(run_ids) + "}",),
    )
    return {
        row["run_id"]: Progress(
            row["status"],
            row["attempt"],
            row["error"],
            (row["last_attempt"] or 0, row["last_number"] or 0),
            row["expired"],
        )
        for row in rows
    }


async def events_after(db: Database, run_id: str, position: Position) -> list[StoredEvents]:
    """One page. Its first row may begin before `position`."""
    rows = await db.rows(
        """
        SELECT attempt, last_number, count, base_id, data FROM (
            SELECT *, sum(length(data)) OVER (
                ORDER BY attempt, last_number ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
            FROM waypost.events WHERE run_id = %s AND (attempt, last_number) > (%s, %s)
            ORDER BY attempt, last_number LIMIT %s) page
        WHERE coalesce(bytes_before, 0) < %s ORDER BY attempt, last_number
        """,
        (run_id, *position, _PAGE_ROWS, _PAGE_BYTES),
    )
    return [StoredEvents(**row) for row in rows]


async def delete_expired_events(db: Database, seconds: float, limit: int) -> int:
    """Returns the number of runs. Hidden runs and discarded threads were kept only for their events."""
    params = {"seconds": seconds, "limit": limit}
    expired: int = await db.value(
        """
        WITH expired AS (
            DELETE FROM waypost.event_logs WHERE (ended_at, run_id) IN (
                SELECT ended_at, run_id FROM waypost.event_logs
                WHERE ended_at < now() - make_interval(secs => %(seconds)s)
                ORDER BY ended_at LIMIT %(limit)s FOR UPDATE SKIP LOCKED)
            RETURNING run_id
        ), events AS (
            DELETE FROM waypost.events WHERE run_id IN (SELECT run_id FROM expired)
        ), hidden_runs AS (
            DELETE FROM waypost.runs WHERE hidden AND run_id IN (SELECT run_id FROM expired)
        )
        SELECT count(*) FROM expired
        """,
        params,
    )
    await db.rows(
        """
        SELECT waypost.delete_threads(ARRAY(
            SELECT thread_id FROM waypost.threads WHERE discarded_at < now() - make_interval(secs => %(seconds)s)
            LIMIT %(limit)s FOR UPDATE SKIP LOCKED))
        """,
        params,
    )
    return expired
