"""Reading, claiming and expiring reviews. The `lifecycle` migration opens and answers them, together with runs."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from psycopg.types.json import Jsonb

from waypost.db.conditions import Conditions
from waypost.db.pool import Database, Row
from waypost.domain.access import Scope
from waypost.domain.failures import Failure
from waypost.domain.reviews import DEADLINE, Review, ReviewFilter

_THREAD = "SELECT FROM waypost.threads thread WHERE thread_id = review.thread_id"


@dataclass(slots=True)
class PendingGroup:
    """The pending reviews that wait at one place, under one rule."""

    graph_id: str
    nodes: list[str]
    known_inner_nodes: list[str]
    permission: str | None
    expires_in: float | None


def _visible(scope: Scope) -> Conditions:
    """For a query that calls `waypost.reviews` by the name `review`."""
    where = _on_threads(scope.metadata)
    if scope.reviewer is None:
        return where.add_if_given("thread_owner = %s", scope.owner)
    own = (
        _on_threads(scope.own_metadata)
        if scope.own_metadata
        else Conditions().add("thread_owner = %s", scope.owner)
    )
    others = Conditions().answerable_by(scope.reviewer)
    return where.add(f"{others} OR {own}", *others.params, *own.params)


def _on_threads(metadata_filter: Mapping[str, Any] | None) -> Conditions:
    matching = Conditions().matches_filter("thread.metadata", metadata_filter)
    return (
        Conditions().add(f"EXISTS ({_THREAD} AND {matching})", *matching.params)
        if metadata_filter
        else matching
    )


def _matching(scope: Scope, wanted: ReviewFilter) -> Conditions:
    where = _visible(scope)
    for column in fields(wanted):
        where.add_if_given(f"{column.name} = %s", getattr(wanted, column.name))
    return where


async def get_review(db: Database, review_id: str, scope: Scope) -> Review | None:
    where = _visible(scope).add("review_id = %s", review_id)
    return _review(
        await db.row(f"SELECT * FROM waypost.reviews review WHERE {where}", where.params, prepare=True)
    )


async def last_review(db: Database, thread_id: str, interrupt_ids: list[str] | None = None) -> Review | None:
    """The thread's latest review, of the given questions or of any."""
    row = await db.row(
        """
        SELECT * FROM waypost.reviews WHERE thread_id = %(thread)s
        AND (%(ids)s::text[] IS NULL OR interrupt_id = ANY(%(ids)s::text[])) ORDER BY seq DESC LIMIT 1
        """,
        {"thread": thread_id, "ids": interrupt_ids},
    )
    return _review(row)


async def list_reviews(
    db: Database, scope: Scope, wanted: ReviewFilter, after_seq: int | None, limit: int, *, newest_first: bool
) -> list[Review]:
    where = _matching(scope, wanted).add_if_given("seq < %s" if newest_first else "seq > %s", after_seq)
    rows = await db.rows(
        f"SELECT * FROM waypost.reviews review WHERE {where} ORDER BY seq {'DESC' if newest_first else ''} LIMIT %s",
        [*where.params, limit],
    )
    return [Review.model_validate(row) for row in rows]


async def count_reviews(db: Database, scope: Scope, wanted: ReviewFilter) -> list[Row]:
    """`count` for each `graph_id` and `status`."""
    where = _matching(scope, wanted)
    return await db.rows(
        f"SELECT graph_id, status, count(*) FROM waypost.reviews review WHERE {where} GROUP BY 1, 2 ORDER BY 1",
        where.params,
    )


async def visible_changes(db: Database, scope: Scope, audit_ids: list[int]) -> set[int]:
    """Those of the audit entries whose review, as it was then, is within the scope."""
    where = _visible(scope).add("audit_id = ANY(%s::bigint[])", audit_ids)
    rows = await db.rows(
        f"""
        SELECT audit_id FROM waypost.audit entry, jsonb_populate_record(NULL::waypost.reviews, entry.review) review
        WHERE {where}
        """,
        where.params,
    )
    return {row["audit_id"] for row in rows}


async def claim_if_free(db: Database, review_id: str, actor: str, seconds: float) -> Review | None:
    query = "SELECT * FROM waypost.claim_review_if_free(%s, %s, %s) WHERE review_id IS NOT NULL"
    return _review(await db.row(query, (review_id, actor, seconds)))


async def release_if_held(
    db: Database, review_id: str, holder: str | None, actor: str | None
) -> Review | None:
    """A claim that has lapsed is released whoever held it."""
    query = "SELECT * FROM waypost.release_review_if_held(%s, %s, %s) WHERE review_id IS NOT NULL"
    return _review(await db.row(query, (review_id, holder, actor)))


async def lapsed_claims(db: Database, limit: int) -> list[str]:
    rows = await db.rows(
        """
        SELECT review_id FROM waypost.reviews WHERE claimed_by IS NOT NULL AND claim_expires_at <= now()
        ORDER BY claim_expires_at LIMIT %s
        """,
        (limit,),
    )
    return [row["review_id"] for row in rows]


async def overdue_reviews(db: Database, graph_ids: list[str], limit: int) -> list[Review]:
    rows = await db.rows(
        """
        SELECT * FROM waypost.reviews WHERE status = 'pending' AND expires_at <= now() AND graph_id = ANY(%s)
        ORDER BY expires_at LIMIT %s
        """,
        (graph_ids, limit),
    )
    return [Review.model_validate(row) for row in rows]


async def expire_if_due(db: Database, review_id: str, cause: Failure | None = None) -> None:
    await db.rows(
        "SELECT waypost.expire_review_if_due(%s, %s, %s)",
        (review_id, DEADLINE.identity, cause and Jsonb(cause)),
    )


async def pending_groups(db: Database) -> list[PendingGroup]:
    rows = await db.rows(
        """
        SELECT graph_id, nodes, known_inner_nodes, permission, expires_in FROM waypost.reviews
        WHERE status = 'pending' GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2
        """
    )
    return [PendingGroup(**row) for row in rows]


def _in_group(group: PendingGroup) -> Conditions:
    where = Conditions().add("status = 'pending' AND graph_id = %s", group.graph_id)
    where.add("nodes = %s::text[] AND known_inner_nodes = %s::text[]", group.nodes, group.known_inner_nodes)
    return where.add(
        "(permission, expires_in) IS NOT DISTINCT FROM (%s, %s)", group.permission, group.expires_in
    )


async def reviews_in_group(db: Database, group: PendingGroup) -> list[Row]:
    where = _in_group(group)
    query = f"SELECT review_id, thread_id FROM waypost.reviews WHERE {where} ORDER BY seq"
    return await db.rows(query, where.params)


async def apply_rule(
    db: Database, group: PendingGroup, permission: str | None, expires_in: float | None, limit: int
) -> int:
    """Returns how many reviews it changed. Those of threads that are locked just now are left for the next call."""
    where = _in_group(group)
    rows = await db.rows(
        f"""
        UPDATE waypost.reviews
        SET permission = %s, expires_in = %s, expires_at = created_at + make_interval(secs => %s)
        WHERE status = 'pending' AND review_id = ANY(ARRAY(
            SELECT review.review_id FROM (SELECT review_id, thread_id FROM waypost.reviews WHERE {where}) review
            JOIN waypost.threads thread USING (thread_id) LIMIT %s FOR NO KEY UPDATE OF thread SKIP LOCKED))
        RETURNING review_id
        """,
        [permission, expires_in, expires_in, *where.params, limit],
    )
    return len(rows)


def _review(row: Row | None) -> Review | None:
    return None if row is None else Review.model_validate(row)
