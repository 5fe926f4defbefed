"""Finding threads."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from psycopg.types.json import Jsonb

from waypost.db.conditions import Conditions
from waypost.db.pool import Database, Row
from waypost.db.threads import COLUMNS, visible
from waypost.domain.access import Scope
from waypost.domain.searchable import short_entries
from waypost.domain.threads import Thread, ThreadStatus

ThreadSort = Literal["thread_id", "status", "created_at", "updated_at", "state_updated_at"]

# `searchable` is only a part of a state that is large, or that holds a NUL.
_PARTLY_SEARCHABLE = r"(state_id IS NOT NULL OR strpos(state, '\u0000') > 0)"


@dataclass(frozen=True, slots=True)
class Order:
    by: ThreadSort
    descending: bool = True

    def __str__(self) -> str:
        direction = "DESC" if self.descending else "ASC"
        first = {
            "status": f"status {direction}, created_at {direction}",
            "state_updated_at": f"state_updated_at {direction} NULLS {'LAST' if self.descending else 'FIRST'}",
        }.get(self.by, f"{self.by} {direction}")
        return f"{first}, thread_id {direction}"


@dataclass(slots=True)
class ThreadFilter:
    ids: list[str] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    status: ThreadStatus | None = None

    @property
    def long_values(self) -> dict[str, Any]:
        """The wanted values that SQL cannot see in a large state."""
        short = short_entries(self.values)
        return {key: value for key, value in self.values.items() if key not in short}

    def conditions(self, scope: Scope) -> Conditions:
        """Met by every thread that matches, and with `long_values` by some that may."""
        where = visible(scope).contains("metadata", self.metadata)
        where.add_if_given("thread_id = ANY(%s::text[])", self.ids).add_if_given("status = %s", self.status)
        where.contains("searchable", short_entries(self.values))
        for key, value in self.long_values.items():
            where.add(
                f"searchable @> %s OR ({_PARTLY_SEARCHABLE} AND NOT searchable ? %s)",
                Jsonb({key: value}),
                key,
            )
        return where


@dataclass(slots=True)
class Candidate:
    thread_id: str
    is_match: bool  # or else only its whole state can tell
    state: str | None
    state_id: int | None


async def search_threads(
    db: Database, scope: Scope, wanted: ThreadFilter, order: Order, limit: int, offset: int
) -> list[Thread]:
    rows = await _page(db, COLUMNS, [], wanted.conditions(scope), order, limit, offset)
    return [Thread.model_validate(row) for row in rows]


async def candidates(
    db: Database, scope: Scope, wanted: ThreadFilter, order: Order, limit: int, offset: int
) -> list[Candidate]:
    columns = (
        "thread_id, state_id, searchable @> %s AS is_match,"
        f" CASE WHEN {_PARTLY_SEARCHABLE} THEN state END AS state"
    )
    rows = await _page(db, columns, [Jsonb(wanted.values)], wanted.conditions(scope), order, limit, offset)
    return [Candidate(**row) for row in rows]


async def count_candidates(db: Database, scope: Scope, wanted: ThreadFilter, at_most: int | None) -> int:
    where = wanted.conditions(scope)
    count: int = await db.value(
        f"SELECT count(*) FROM (SELECT FROM waypost.threads thread WHERE {where} LIMIT %s) found",
        [*where.params, at_most],
    )
    return count


async def _page(
    db: Database, columns: str, params: list[Any], where: Conditions, order: Order, limit: int, offset: int
) -> list[Row]:
    source, source_params = f"waypost.threads thread WHERE {where}", where.params
    if order.by == "status":
        # Each status has an index in order of creation, but none spans them all.
        within, statuses = Order("created_at", order.descending), get_args(ThreadStatus)
        parts = (
            f"(SELECT * FROM {source} AND status = '{status}' ORDER BY {within} LIMIT %s)"
            for status in statuses
        )
        source = f"({' UNION ALL '.join(parts)}) thread"
        source_params = [*where.params, offset + limit] * len(statuses)
    return await db.rows(
        f"SELECT {columns} FROM {source} ORDER BY {order} LIMIT %s OFFSET %s",
        [*params, *source_params, limit, offset],
    )
