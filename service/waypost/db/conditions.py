"""Builds a WHERE clause. Only constants go into its text; values are parameters."""

from collections.abc import Mapping
from typing import Any, Self

from psycopg.types.json import Jsonb

from waypost.domain.access import Caller, Scope, ThreadOwnerOr

# Postgres can join this from either side. `OR EXISTS` would read every thread to find a reviewer's few.
_THREADS_AND_REVIEWS = """(
    SELECT thread_id, false AS is_review, owner, metadata, NULL AS permission FROM waypost.threads
    UNION ALL SELECT thread_id, true, NULL, NULL, permission FROM waypost.reviews) reachable"""


class Conditions:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self.params: list[Any] = []

    def __str__(self) -> str:
        return " AND ".join(self._parts) or "true"

    def add(self, condition: str, *params: Any) -> Self:
        self._parts.append(f"({condition})")
        self.params += params
        return self

    def add_if_given(self, condition: str, value: Any) -> Self:
        return self if value is None else self.add(condition, value)

    def contains(self, column: str, entries: Mapping[str, Any] | None) -> Self:
        return self.add(f"{column} @> %s", Jsonb(entries)) if entries else self

    def matches_filter(self, column: str, metadata_filter: Mapping[str, Any] | None) -> Self:
        """A filter as an `Auth` handler returns it: by key, a literal, `$eq` or `$contains`."""
        for key, wanted in (metadata_filter or {}).items():
            match wanted:
                case ThreadOwnerOr(identity):
                    self.add(f"{column} ->> %s IN (thread.owner, %s)", key, identity)
                case {"$contains": list(items)}:
                    self.contains(column, {key: items})
                case {"$contains": item}:
                    self.contains(column, {key: [item]})
                case {"$eq": value} | value:
                    self.contains(column, {key: value}).add(f"{column} -> %s = %s", key, Jsonb(value))
        return self

    def answerable_by(self, reviewer: Caller) -> Self:
        """For a query on `waypost.reviews`: those that they may answer on someone else's thread."""
        unguarded = "permission IS NULL OR " if reviewer.is_reviewer else ""
        return self.add(f"{unguarded}permission = ANY(%s::text[])", list(reviewer.permissions))

    def thread_within(self, scope: Scope) -> Self:
        """For a query that calls `waypost.threads` by the name `thread`."""
        if scope.reviewer:
            own = Conditions().add("NOT is_review").matches_filter("metadata", scope.own_metadata)
            if not scope.own_metadata:
                own.add("owner = %s", scope.owner)
            others = Conditions().add("is_review").answerable_by(scope.reviewer)
            self.add(
                f"thread.thread_id IN (SELECT thread_id FROM {_THREADS_AND_REVIEWS} WHERE {own} OR {others})",
                *own.params,
                *others.params,
            )
        else:
            self.add_if_given("thread.owner = %s", scope.owner)
        return self.matches_filter("thread.metadata", scope.metadata)
