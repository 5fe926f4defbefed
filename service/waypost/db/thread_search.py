"""Finding threads."""

from dataclasses import dataclass
from typing import Any, Literal

from psycopg.types.json import Jsonb

from waypost.db.conditions import Conditions
from waypost.db.pool import Database
from waypost.db.threads import COLUMNS, visible
from waypost.domain.access import Scope
from waypost.domain.threads import Thread, ThreadStatus

ThreadSort = Literal["thread_id", "status", "created_at", "updated_at", "state_updated_at"]


@dataclass(slots=True)
class ThreadFilter:
    ids: list[str] | None = None
    metadata: dict[str, Any] | None = None
    values: dict[str, Any] | None = None
    status: ThreadStatus | None = None

    def conditions(self, scope: Scope) -> Conditions:
        where = visible(scope).contains("metadata", self.metadata)
        where.add_if_given("thread_id = ANY(%s::text[])", self.ids).add_if_given("status = %s", self.status)
        for key, value in (self.values or {}).items():
            where.add("searchable @> %s", Jsonb({key: value}))
        return where


async def search_threads(
    db: Database,
    scope: Scope,
    wanted: ThreadFilter,
    sort_by: ThreadSort,
    descending: bool,
    limit: int,
    offset: int,
) -> list[Thread]:
    where, direction = wanted.conditions(scope), "DESC" if descending else "ASC"
    rows = await db.rows(
        f"SELECT {COLUMNS} FROM waypost.threads thread WHERE {where}"
        f" ORDER BY {sort_by} {direction}, thread_id {direction} LIMIT %s OFFSET %s",
        [*where.params, limit, offset],
    )
    return [Thread.model_validate(row) for row in rows]
