"""Expires reviews and claims, and keeps pending reviews under the rules of the present deploy.

Every replica does all of it. The database lets one of them, or a person, win each review.
"""

import asyncio
import time
from functools import partial

import structlog

from waypost.db import reviews
from waypost.db.lifecycle import Accepted
from waypost.domain.errors import Conflict, Invalid, NotFound
from waypost.domain.failures import Failure
from waypost.domain.reviews import DEADLINE, Answer, Review, rule_for
from waypost.operations.resume import answering_run
from waypost.operations.service import Service
from waypost.runtime.paused_nodes import why_stranded
from waypost.worker.duties import Loop, attempt, every

_BATCH = 100
_RULE_BATCH = 1000
_RULE_SECONDS = 60  # during a deploy, the replicas of the last one still open reviews under their rules

logger = structlog.get_logger()


def duties(service: Service) -> list[Loop]:
    async def keep_deadlines() -> None:
        while True:
            # The rules come first, so that a deadline that this deploy lifts is not met.
            await attempt(partial(_apply_rules, service))
            until = time.monotonic() + _RULE_SECONDS
            while time.monotonic() < until:
                has_more = await attempt(partial(_expire_reviews, service))
                await asyncio.sleep(0 if has_more else 1)

    return [keep_deadlines(), every(1, partial(_release_lapsed_claims, service))]


async def _apply_rules(service: Service) -> None:
    for group in await reviews.pending_groups(service.db):
        rule = rule_for(service.config.reviews, group.graph_id, group.nodes)
        permission, expires_in = (rule.permission, rule.expires_in) if rule else (None, None)
        # A stranded review keeps its rule: a rule cannot name a node that is gone, so none was lifted.
        if (permission, expires_in) != (group.permission, group.expires_in) and not _is_stranded(
            service, group
        ):
            while await reviews.apply_rule(service.db, group, permission, expires_in, _RULE_BATCH):
                pass


def _is_stranded(service: Service, group: reviews.PendingGroup) -> bool:
    if graph := service.graphs.static(group.graph_id):
        return why_stranded(graph, group.graph_id, group.nodes, group.known_inner_nodes) is not None
    return group.graph_id not in service.graphs


async def _expire_reviews(service: Service) -> bool:
    overdue = await reviews.overdue_reviews(service.db, service.graphs.ids, _BATCH)
    closed = await asyncio.gather(*(_expire(service, review) for review in overdue))
    return len(overdue) == _BATCH and any(closed)


async def _expire(service: Service, review: Review) -> bool:
    """False if it has to wait for the next round, or somebody else was quicker."""
    rule = rule_for(service.config.reviews, review.graph_id, review.nodes)
    if rule is None or rule.on_expiry is None:
        await reviews.expire_if_due(service.db, review.review_id)
        return True
    try:
        new = await answering_run(service, DEADLINE, Answer(review, rule.on_expiry.resume, status="expired"))
    except (Conflict, Invalid, NotFound) as error:
        cause = Failure(error="OnExpiryRefused", message=error.message)
        logger.warning(
            "`on_expiry` cannot answer the review", review_id=review.review_id, cause=error.message
        )
        await reviews.expire_if_due(service.db, review.review_id, cause)
        return True
    accepted, _ = await service.worker.enqueue(new)
    return isinstance(accepted, Accepted)


async def _release_lapsed_claims(service: Service) -> bool:
    lapsed = await reviews.lapsed_claims(service.db, _BATCH)
    for review_id in lapsed:
        await reviews.release_if_held(service.db, review_id, None, None)
    return len(lapsed) == _BATCH
