"""The audit log. Changes of reviews are written to it by the functions of the `reviews` migration."""

from dataclasses import dataclass

from waypost.db.conditions import Conditions
from waypost.db.pool import Database
from waypost.domain.audit import AuditEntry, AuditFilter

_COLUMNS = ", ".join(AuditEntry.model_fields)


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The transactions that had ended at one moment: those below `next_xid` that were not `running`."""

    epoch: int
    next_xid: int
    running: tuple[int, ...]


async def list_entries(
    db: Database, wanted: AuditFilter, before_id: int | None, limit: int
) -> list[AuditEntry]:
    """Newest first."""
    where = (
        Conditions()
        .add_if_given("thread_id = %s", wanted.thread_id)
        .add_if_given("review_id = %s", wanted.review_id)
        .add_if_given("actor = %s", wanted.actor)
        .add_if_given("action = %s", wanted.action)
        .add_if_given("at >= %s", wanted.since)
        .add_if_given("at < %s", wanted.until)
        .add_if_given(
            "(at, audit_id) < (SELECT at, audit_id FROM waypost.audit WHERE audit_id = %s)", before_id
        )
    )
    rows = await db.rows(
        f"SELECT {_COLUMNS} FROM waypost.audit WHERE {where} ORDER BY at DESC, audit_id DESC LIMIT %s",
        [*where.params, limit],
    )
    return [AuditEntry.model_validate(row) for row in rows]


async def answer_entry(db: Database, review_id: str, run_id: str) -> AuditEntry:
    row = await db.row(
        f"""
        SELECT {_COLUMNS} FROM waypost.audit WHERE review_id = %s AND review ->> 'answer_run_id' = %s
        ORDER BY audit_id + 0 DESC LIMIT 1  -- `+ 0` keeps the planner to the review's index
        """,
        (review_id, run_id),
        prepare=True,
    )
    return AuditEntry.model_validate(row)


async def record_override(db: Database, actor: str, thread_id: str, graph_id: str | None, what: str) -> None:
    await db.rows(
        "INSERT INTO waypost.audit (action, actor, thread_id, graph_id, detail) VALUES ('overridden', %s, %s, %s, %s)",
        (actor, thread_id, graph_id, what),
    )


async def erase_payloads(db: Database, thread_id: str, actor: str) -> int:
    erased: int = await db.value("SELECT waypost.erase_payloads(%s, %s)", (thread_id, actor))
    return erased


async def take_snapshot(db: Database) -> Snapshot:
    epoch, snapshot = await db.value(
        "SELECT json_build_array(extract(epoch FROM now())::bigint, pg_current_snapshot()::text)",
        prepare=True,
    )
    _, next_xid, running = snapshot.split(":")
    return Snapshot(epoch, int(next_xid), tuple(int(xid) for xid in running.split(",") if xid))


async def changes_between(
    db: Database, since: Snapshot, until: Snapshot, after_id: int, limit: int
) -> list[AuditEntry]:
    """The changes of reviews that were committed between two snapshots, in the order they were made."""
    if (since.next_xid, since.running) == (until.next_xid, until.running):
        return []
    rows = await db.rows(
        f"""
        WITH committed AS MATERIALIZED (
            SELECT audit_id, at FROM waypost.audit
            WHERE (xid >= %s::xid8 OR xid = ANY(%s::xid8[])) AND xid < %s::xid8 AND xid <> ALL(%s::xid8[])
              AND review IS NOT NULL)
        SELECT {_COLUMNS} FROM waypost.audit WHERE audit_id = ANY(ARRAY(
            SELECT audit_id FROM committed
            -- Entries that were restored from a dump carry the transaction ids of another cluster.
            WHERE audit_id > %s AND at > to_timestamp(%s) - interval '1 hour' ORDER BY audit_id LIMIT %s))
        ORDER BY audit_id
        """,
        [*_bounds(since), *_bounds(until), after_id, since.epoch, limit],
    )
    return [AuditEntry.model_validate(row) for row in rows]


def _bounds(snapshot: Snapshot) -> tuple[str, list[str]]:
    return str(snapshot.next_xid), [str(xid) for xid in snapshot.running]
