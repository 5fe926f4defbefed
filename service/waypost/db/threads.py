"""Reading, labelling and copying threads."""

from collections.abc import Mapping
from typing import Any, Literal

from psycopg.types.json import Jsonb

from waypost.db.conditions import Conditions
from waypost.db.pool import Database
from waypost.domain.access import Scope
from waypost.domain.threads import NewThread, Thread, TtlStrategy

COLUMNS = ", ".join(f"thread.{name}" for name in Thread.model_fields)


def visible(scope: Scope) -> Conditions:
    return Conditions().add("thread.discarded_at IS NULL").thread_within(scope)


async def get_thread(db: Database, thread_id: str, scope: Scope) -> Thread | None:
    where = visible(scope).add("thread_id = %s", thread_id)
    row = await db.row(
        f"SELECT {COLUMNS} FROM waypost.threads thread WHERE {where}", where.params, prepare=True
    )
    return None if row is None else Thread.model_validate(row)


async def update_thread(
    db: Database,
    thread_id: str,
    scope: Scope,
    metadata: Mapping[str, Any],
    ttl: tuple[float, TtlStrategy] | Literal["keep"] | None,
) -> Thread | None:
    keep = ttl == "keep"
    minutes, strategy = ttl if isinstance(ttl, tuple) else (None, None)
    graph_id = metadata.get("graph_id")
    where = visible(scope).add("thread_id = %s", thread_id)
    row = await db.row(
        f"""
        UPDATE waypost.threads thread
        SET metadata = metadata || %s, updated_at = now(),
            graph_id = coalesce(graph_id, %s),  -- once set, only a run changes it: review rules hang on it
            ttl_minutes = CASE WHEN %s THEN ttl_minutes ELSE %s END,
            ttl_strategy = CASE WHEN %s THEN ttl_strategy ELSE %s END,
            expires_at = now() + make_interval(secs => 60 * CASE WHEN %s THEN ttl_minutes ELSE %s END)
        WHERE {where} RETURNING {COLUMNS}
        """,
        [
            Jsonb(metadata),
            graph_id if isinstance(graph_id, str) else None,
            *(keep, minutes),
            *(keep, strategy),
            *(keep, minutes),
            *where.params,
        ],
    )
    return None if row is None else Thread.model_validate(row)


async def copy_thread(
    db: Database, source: Thread, new: NewThread, resume_with: str | None
) -> Literal["gone", "busy"] | None:
    """Returns the reason if nothing was copied."""
    refusal: Literal["gone", "busy"] | None = await db.value(
        "SELECT waypost.copy_thread(%s, %s, %s, %s)",
        (source.thread_id, Jsonb(new), source.resume_with, resume_with),
    )
    return refusal
