"""Finding, following and claiming reviews."""

from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any, get_args

from waypost.db import reviews
from waypost.domain.access import EVERYTHING, Caller, Scope
from waypost.domain.audit import AuditEntry
from waypost.domain.errors import NotFound
from waypost.domain.reviews import Review, ReviewFilter, ReviewStatus
from waypost.events.review_feed import Position
from waypost.operations.answers import already_claimed, already_closed, check_permitted
from waypost.operations.service import Service

Change = tuple[Position, AuditEntry]  # with where a reader stands after it


async def get_review(service: Service, caller: Caller, review_id: str) -> Review:
    review = _found(await reviews.get_review(service.db, review_id, EVERYTHING), review_id)
    scope = await service.access.scope(caller, "threads", "read", {"thread_id": review.thread_id})
    return await _within(service, scope, review)


async def review_to_answer(service: Service, caller: Caller, review_id: str) -> Review:
    """The review, whatever its status, if it is for the caller to answer."""
    review = _found(await reviews.get_review(service.db, review_id, EVERYTHING), review_id)
    # A project's handlers see what they would for `command.resume`.
    value: dict[str, Any] = {
        "thread_id": review.thread_id,
        "assistant_id": None,
        "run_id": None,
        "metadata": {},
        "multitask_strategy": "enqueue",
        "if_not_exists": "reject",
        "after_seconds": 0,
        "kwargs": {"input": None, "config": {"configurable": {}}},
    }
    scope = await service.access.scope(caller, "threads", "create_run", value)
    if caller.role == "reviewer":
        check_permitted(service, caller, review)  # staff learn which permission they lack
    review = await _within(service, scope, review)
    check_permitted(service, caller, review)
    return review


async def list_reviews(
    service: Service,
    caller: Caller,
    wanted: ReviewFilter,
    after_seq: int | None,
    limit: int,
    *,
    newest_first: bool,
) -> list[Review]:
    scope = await _search_scope(service, caller)
    return await reviews.list_reviews(service.db, scope, wanted, after_seq, limit, newest_first=newest_first)


async def count_reviews(service: Service, caller: Caller, wanted: ReviewFilter) -> dict[str, Any]:
    by_status = Counter(dict.fromkeys(get_args(ReviewStatus), 0))
    by_graph = Counter[str]()
    for row in await reviews.count_reviews(service.db, await _search_scope(service, caller), wanted):
        by_status[row["status"]] += row["count"]
        by_graph[row["graph_id"]] += row["count"]
    return {"total": by_status.total(), "by_status": by_status, "by_graph": by_graph}


async def follow_reviews(
    service: Service, caller: Caller, last_event_id: str | None
) -> tuple[Position, AsyncIterator[list[Change]]]:
    scope = await _search_scope(service, caller)
    start = Position.parse(last_event_id) if last_event_id else await service.review_feed.present()

    async def changes() -> AsyncIterator[list[Change]]:
        async for position, entries in service.review_feed.follow(start):
            visible = await _visible_changes(service, scope, entries)
            yield [(replace(position, audit_id=entry.audit_id), entry) for entry in visible]

    return start, changes()


async def claim_review(service: Service, caller: Caller, review_id: str) -> Review:
    """Claiming again renews the claim."""
    review = await review_to_answer(service, caller, review_id)
    if not review.is_overdue:
        claimed = await reviews.claim_if_free(
            service.db, review_id, caller.identity, service.settings.claim_seconds
        )
        review = _found(claimed, review_id)
    if review.status != "pending" or review.is_overdue:
        raise already_closed(review)
    if review.claimed_by != caller.identity:
        raise already_claimed(review)
    return review


async def release_review(service: Service, caller: Caller, review_id: str) -> Review:
    """An admin may release anyone's claim."""
    review = await review_to_answer(service, caller, review_id)
    holder = review.claimed_by if caller.is_admin else caller.identity
    review = _found(await reviews.release_if_held(service.db, review_id, holder, caller.identity), review_id)
    if review.claimed_by:
        raise already_claimed(review)
    return review


async def _search_scope(service: Service, caller: Caller) -> Scope:
    return await service.access.scope(caller, "threads", "search", {"metadata": {}, "values": {}})


async def _within(service: Service, scope: Scope, review: Review) -> Review:
    if scope == EVERYTHING:
        return review
    return _found(await reviews.get_review(service.db, review.review_id, scope), review.review_id)


async def _visible_changes(service: Service, scope: Scope, entries: list[AuditEntry]) -> list[AuditEntry]:
    if not scope.reviewer and not scope.metadata:  # clients are many, and this spares each a query
        return [
            each for each in entries if each.review and scope.owner in (None, each.review["thread_owner"])
        ]
    visible = await reviews.visible_changes(service.db, scope, [entry.audit_id for entry in entries])
    return [entry for entry in entries if entry.audit_id in visible]


def _found(review: Review | None, review_id: str) -> Review:
    if review is None:
        raise NotFound(f"Review `{review_id}` not found.")
    return review
