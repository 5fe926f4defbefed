"""Crons."""

from datetime import datetime
from typing import Any

import psycopg
from psycopg.types.json import Jsonb

from waypost.db.conditions import Conditions
from waypost.db.keys import holder_of
from waypost.db.pool import Database, Row
from waypost.domain.access import Caller, Scope
from waypost.domain.crons import Cron, CronFilter, CronSort
from waypost.domain.errors import NotFound

_SETTINGS = (
    "assistant_id", "owner", "runs_as", "schedule", "timezone", "end_time", "enabled", "payload", "metadata",
)  # fmt: skip
_NEXT_TICK = ("next_run_date", "next_run_id")


async def database_time(db: Database) -> datetime:
    now: datetime = await db.value("SELECT now()")
    return now


async def create_cron(db: Database, cron: Cron) -> None:
    values = ", ".join(f"%({name})s" for name in Cron.model_fields)
    await _write(db, f"INSERT INTO waypost.crons ({', '.join(Cron.model_fields)}) VALUES ({values})", cron)


async def update_cron_if_unchanged(db: Database, cron: Cron, *, with_next_tick: bool) -> Cron | None:
    names = (*_SETTINGS, *_NEXT_TICK, "last_error") if with_next_tick else _SETTINGS
    assignments = ", ".join(f"{name} = %({name})s" for name in names)
    row = await _write(
        db,
        f"""
        UPDATE waypost.crons SET {assignments}, claimed_until = NULL, updated_at = now()
        WHERE cron_id = %(cron_id)s AND updated_at = %(updated_at)s RETURNING *
        """,
        cron,
    )
    return None if row is None else Cron.model_validate(row)


async def get_cron(db: Database, cron_id: str, scope: Scope) -> Cron | None:
    where = _within(scope).add("cron_id = %s", cron_id)
    row = await db.row(f"SELECT * FROM waypost.crons WHERE {where}", where.params)
    return None if row is None else Cron.model_validate(row)


async def delete_cron(db: Database, cron_id: str, scope: Scope) -> bool:
    where = _within(scope).add("cron_id = %s", cron_id)
    return bool(await db.rows(f"DELETE FROM waypost.crons WHERE {where} RETURNING cron_id", where.params))


def matching(scope: Scope, wanted: CronFilter) -> Conditions:
    return (
        _within(scope)
        .add_if_given("assistant_id = %s", wanted.assistant_id)
        .add_if_given("thread_id = %s", wanted.thread_id)
        .add_if_given("enabled = %s", wanted.enabled)
        .contains("metadata", wanted.metadata)
    )


async def search_crons(
    db: Database, where: Conditions, sort_by: CronSort, descending: bool, limit: int, offset: int
) -> list[Cron]:
    rows = await db.rows(
        f"SELECT * FROM waypost.crons WHERE {where}"
        f" ORDER BY {sort_by} {'DESC' if descending else 'ASC'}, cron_id LIMIT %s OFFSET %s",
        [*where.params, limit, offset],
    )
    return [Cron.model_validate(row) for row in rows]


async def count_crons(db: Database, where: Conditions) -> int:
    return int(await db.value(f"SELECT count(*) FROM waypost.crons WHERE {where}", where.params))


async def claim_due_crons(db: Database, graph_ids: list[str], seconds: float, limit: int) -> list[Cron]:
    rows = await db.rows(
        """
        UPDATE waypost.crons SET claimed_until = now() + make_interval(secs => %s)
        WHERE cron_id = ANY(ARRAY(
            SELECT cron_id FROM waypost.crons cron JOIN waypost.assistants USING (assistant_id)
            WHERE next_run_date <= now() AND (claimed_until IS NULL OR claimed_until < now())
                AND graph_id = ANY(%s)
            ORDER BY next_run_date LIMIT %s FOR UPDATE OF cron SKIP LOCKED))
        RETURNING *
        """,
        (seconds, graph_ids, limit),
    )
    return [Cron.model_validate(row) for row in rows]


async def advance_if_at_tick(db: Database, cron: Cron, tick: datetime) -> None:
    """If the cron was edited since it was claimed, it is left to be claimed again."""
    await db.rows(
        """
        UPDATE waypost.crons
        SET next_run_date = %(next_run_date)s, next_run_id = %(next_run_id)s, enabled = %(enabled)s,
            last_error = %(last_error)s, claimed_until = NULL,
            updated_at = CASE WHEN enabled = %(enabled)s THEN updated_at ELSE now() END
        WHERE cron_id = %(cron_id)s AND next_run_date = %(tick)s AND updated_at = %(updated_at)s
        """,
        {**dict(cron), "tick": tick},
    )


async def live_key_holder(db: Database, name: str) -> Caller | None:
    key = await db.row("SELECT * FROM waypost.api_keys WHERE name = %s AND revoked_at IS NULL", (name,))
    return None if key is None else holder_of(key)


def _within(scope: Scope) -> Conditions:
    return Conditions().add_if_given("owner = %s", scope.owner).matches_filter("metadata", scope.metadata)


async def _write(db: Database, query: str, cron: Cron) -> Row | None:
    params: dict[str, Any] = {
        name: Jsonb(value) if isinstance(value, dict) else value for name, value in cron
    }
    try:
        return await db.row(query, params)
    except psycopg.errors.ForeignKeyViolation:
        raise NotFound("The cron's thread or assistant has just been deleted.") from None
