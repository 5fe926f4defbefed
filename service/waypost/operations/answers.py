"""Binds answers to the reviews that are open now, and decides whether they may be given."""

import re
from collections.abc import Sequence
from typing import Any

from waypost.db.reviews import last_review
from waypost.db.runs import get_surroundings
from waypost.db.threads import get_thread
from waypost.domain.access import EVERYTHING, Caller
from waypost.domain.answer_shapes import check_answer_fits
from waypost.domain.encoding import verbatim
from waypost.domain.errors import Conflict, Forbidden, Invalid
from waypost.domain.reviews import DEADLINE, Answer, Review, check_passes_no_guard, rule_for
from waypost.domain.runs import RunSpec
from waypost.operations.guards import is_guarded
from waypost.operations.service import Service
from waypost.runtime.calls import thread_config
from waypost.runtime.paused_nodes import why_stranded

_INTERRUPT_ID = re.compile(r"[0-9a-f]{32}")
BY_ID = 'send {"command": {"resume": {"<interrupt id>": <answer>}}}'


def is_by_id(resume: Any) -> bool:
    return isinstance(resume, dict) and all(_INTERRUPT_ID.fullmatch(key) for key in resume)


def open_questions(reviews: Sequence[Review]) -> list[dict[str, Any]]:
    return [
        {
            "id": review.interrupt_id,
            "review_id": review.review_id,
            "node": review.node,
            "value": verbatim(review.value),
        }
        for review in reviews
        if review.status == "pending"
    ]


async def bind_answers(
    service: Service, thread_id: str, reviews: Sequence[Review], resume: Any
) -> list[Answer]:
    """`resume` is one answer, or a map from interrupt id to answer."""
    pending = {review.interrupt_id: review for review in reviews if review.status == "pending"}
    listed = open_questions(reviews)
    if resume == {}:
        raise Invalid(f"command.resume: {{}} names no question. To answer with {{}}, {BY_ID}.", open=listed)
    if is_by_id(resume):
        if closed := [interrupt_id for interrupt_id in resume if interrupt_id not in pending]:
            raise not_open(await last_review(service.db, thread_id, closed), reviews, closed[0])
        return [Answer(pending[interrupt_id], answer) for interrupt_id, answer in resume.items()]
    if not pending:
        raise not_open(await last_review(service.db, thread_id), reviews)
    # One that was answered a moment ago counts too: this may be the same answer sent twice.
    if len(pending) > 1 or any(review.status == "answered" for review in reviews):
        raise Conflict(
            f"command.resume: the thread asked several questions, so {BY_ID}. {_what_is_open(reviews)}",
            open=listed,
        )
    return [Answer(review, resume) for review in pending.values()]


def not_open(closed: Review | None, reviews: Sequence[Review], interrupt_id: str | None = None) -> Conflict:
    facts: dict[str, Any] = {"open": open_questions(reviews)}
    if closed is None or closed.closed_at is None:
        cause = (
            f"The thread never asked `{interrupt_id}`." if interrupt_id else "The thread has asked nothing."
        )
    else:
        conflict = already_closed(closed)
        cause, facts = conflict.message, facts | conflict.facts
    return Conflict(f"{cause} {_what_is_open(reviews)}", **facts)


def already_closed(review: Review) -> Conflict:
    """Says who closed it, and when. An overdue review is as good as expired."""
    status, by, at = review.status, review.closed_by, review.closed_at
    if status == "pending":
        status, by, at = "expired", DEADLINE.identity, review.expires_at
    assert at is not None
    what = "expired" if status == "expired" else f"was {status} by {by}" if by else f"was {status}"
    return Conflict(
        f"Question `{review.interrupt_id}` {what} at {at.isoformat(timespec='seconds')}.",
        review_id=review.review_id,
        status=status,
        by=by,
        at=at,
    )


def already_claimed(review: Review) -> Conflict:
    assert review.claim_expires_at is not None
    return Conflict(
        f"The review is claimed by {review.claimed_by} until {review.claim_expires_at.isoformat(timespec='seconds')}.",
        review_id=review.review_id,
        status=review.status,
        by=review.claimed_by,
        at=review.claimed_at,
    )


def check_permitted(service: Service, caller: Caller, review: Review) -> str | None:
    """Returns what an admin overrides by answering, if anything."""
    # A replica of the last deploy may just have opened the review, under its own rules.
    rule = rule_for(service.config.reviews, review.graph_id, review.nodes)
    if rule and rule.permission and rule.permission != review.permission:
        review = review.model_copy(update={"permission": rule.permission})
    if (bar := review.bar_to(caller)) and not caller.is_admin:
        raise Forbidden(bar)
    return bar


async def admit_answers(service: Service, caller: Caller, answers: Sequence[Answer]) -> None:
    """The checks of every answer, whichever way it came. Notes on the answer what an admin overrides."""
    for answer in answers:
        review = answer.review
        if answer.status == "answered":
            answer.override = check_permitted(service, caller, review)
            if review.is_overdue:
                raise already_closed(review)
            if review.is_held_against(caller):
                if not caller.is_admin:
                    raise already_claimed(review)
                answer.override = f"{answer.override or ''} {already_claimed(review).message}".strip()
        if cause := await _why_stranded(service, review):
            kept = f"{cause} The review is kept, and can be answered once that is deployed again."
            raise Conflict(kept, review_id=review.review_id, status=review.status, by=None, at=None)
        check_answer_fits(review, answer.resume)

    thread_id, graph_id = answers[0].review.thread_id, answers[0].review.graph_id
    if is_guarded(service, graph_id):
        given = {answer.review.interrupt_id for answer in answers}
        reviews = (await get_surroundings(service.db, thread_id, EVERYTHING, None)).reviews
        unanswered = (each for each in reviews if each.interrupt_id not in given and not each.answer_run_id)
        check_passes_no_guard(service.config.reviews, graph_id, unanswered)


async def _why_stranded(service: Service, review: Review) -> str | None:
    """LangGraph would take an answer for a node that is gone, drop it, and report success."""
    if review.graph_id not in service.graphs:
        return f"Graph `{review.graph_id}` is no longer served."
    if graph := service.graphs.static(review.graph_id):
        return why_stranded(graph, review.graph_id, review.nodes, review.known_inner_nodes)
    thread = await get_thread(service.db, review.thread_id, EVERYTHING)
    if thread is None or thread.resume_with is None:
        return None  # deleted a moment ago, as the database will say
    spec = RunSpec.parse(thread.resume_with)
    config = thread_config(thread.thread_id, review.graph_id, spec)
    try:
        async with service.graphs.open(review.graph_id, config, "threads.read") as built:
            return why_stranded(built, review.graph_id, review.nodes, review.known_inner_nodes)
    except Exception:
        return None  # if the factory fails in the run too, the review opens again with its error


def _what_is_open(reviews: Sequence[Review]) -> str:
    listed = ", ".join(f"`{each['id']}` at `{each['node']}`" for each in open_questions(reviews))
    return f"Open: {listed}." if listed else "No question is open."
