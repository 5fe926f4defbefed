"""A thread's runs in their order, for streams and for cancelling many."""

from waypost.db.events import Position
from waypost.db.pool import Database
from waypost.db.threads import visible
from waypost.domain.access import Scope
from waypost.domain.runs import Run, RunStatus


async def latest_run_seqs(db: Database, thread_ids: list[str]) -> dict[str, int]:
    """0 for a thread with no runs. A deleted thread is left out."""
    rows = await db.rows(
        """
        SELECT thread_id, (SELECT max(seq) FROM waypost.runs WHERE thread_id = thread.thread_id) AS seq
        FROM waypost.threads thread WHERE thread_id = ANY(%s::text[])
        """,
        (thread_ids,),
    )
    return {row["thread_id"]: row["seq"] or 0 for row in rows}


async def seq_before_current_run(db: Database, thread_id: str) -> int:
    seq: int = await db.value(
        """
        SELECT coalesce(
            (SELECT seq - 1 FROM waypost.runs WHERE thread_id = %(thread)s AND is_head),
            (SELECT max(seq) FROM waypost.runs WHERE thread_id = %(thread)s), 0)
        """,
        {"thread": thread_id},
    )
    return seq


async def seq_of_last_expired_run(db: Database, thread_id: str) -> int:
    """The runs after it still have their events."""
    seq: int | None = await db.value(
        """
        SELECT max(seq) FROM waypost.runs run
        WHERE thread_id = %s AND started_at IS NOT NULL AND ended_at IS NOT NULL AND NOT EXISTS (
            SELECT FROM waypost.event_logs WHERE (ended_at, run_id) = (run.ended_at, run.run_id))
        """,
        (thread_id,),
    )
    return seq or 0


async def run_after(db: Database, thread_id: str, seq: int) -> Run | None:
    """Hidden runs too."""
    row = await db.row(
        "SELECT * FROM waypost.runs WHERE thread_id = %s AND seq > %s::bigint ORDER BY seq LIMIT 1",
        (thread_id, seq),
    )
    return None if row is None else Run.model_validate(row)


async def position_at_checkpoint(db: Database, run: Run, checkpoint_id: str) -> Position | None:
    """How far the run's events had got when it saved that checkpoint. None if it is not one of the run's."""
    position = await db.value(
        """
        SELECT checkpoint -> 'last_event' FROM checkpoints
        WHERE thread_id = %s AND checkpoint_ns = '' AND checkpoint_id = %s AND metadata ->> 'run_id' = %s
        """,
        (run.thread_id, checkpoint_id, run.run_id),
    )
    return (position[0], position[1]) if position else None


async def active_runs(
    db: Database, scope: Scope, thread_id: str | None, run_ids: list[str] | None, statuses: list[RunStatus]
) -> list[Run]:
    """Newest first, and without their specs, which may be large."""
    where = visible(scope).add("NOT hidden AND (is_head OR run.status = 'pending')")
    where.add("run.status = ANY(%s)", statuses).add_if_given("thread_id = %s", thread_id)
    where.add_if_given("run_id = ANY(%s::uuid[])", run_ids)
    columns = ", ".join("'{}' AS spec" if name == "spec" else f"run.{name}" for name in Run.model_fields)
    rows = await db.rows(
        f"SELECT {columns} FROM waypost.runs run JOIN waypost.threads thread USING (thread_id)"
        f" WHERE {where} ORDER BY seq DESC",
        where.params,
    )
    return [Run.model_validate(row) for row in rows]


async def has_active_answer(db: Database, thread_id: str) -> bool:
    """The condition on which `waypost.enqueue_run` refuses a run that `spares_answers`."""
    found: bool = await db.value(
        """
        SELECT EXISTS (
            SELECT FROM waypost.runs WHERE thread_id = %s AND (is_head OR status = 'pending') AND answers)
        """,
        (thread_id,),
    )
    return found
