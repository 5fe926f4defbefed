"""Binds answers to the reviews that are open now, and decides whether they may be given."""

import re
from collections.abc import Sequence
from typing import Any

from waypost.db.reviews import last_review
from waypost.domain.access import Caller
from waypost.domain.encoding import verbatim
from waypost.domain.errors import Conflict, Forbidden, Invalid
from waypost.domain.reviews import Answer, Review
from waypost.operations.service import Service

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
        by = f" by {closed.closed_by}" if closed.closed_by and closed.status != "expired" else ""
        verb = "expired" if closed.status == "expired" else f"was {closed.status}"
        cause = f"Question `{closed.interrupt_id}` {verb}{by} at {closed.closed_at.isoformat(timespec='seconds')}."
        facts |= {
            "review_id": closed.review_id,
            "status": closed.status,
            "by": closed.closed_by,
            "at": closed.closed_at,
        }
    return Conflict(f"{cause} {_what_is_open(reviews)}", **facts)


async def admit_answers(service: Service, caller: Caller, answers: Sequence[Answer]) -> None:
    for answer in answers:
        review = answer.review
        if review.permission and not caller.is_admin:
            if review.permission not in caller.permissions:
                raise Forbidden(f"Answering at `{review.node}` takes the permission `{review.permission}`.")
            if review.thread_owner == caller.identity:
                raise Forbidden("Nobody may answer this review on a thread of their own.")
        if review.kind == "breakpoint" and not (answer.resume is None or answer.resume is True):
            raise Invalid(
                f"The thread waits at a breakpoint at `{review.node}`, which takes only null or true: go on."
            )


def _what_is_open(reviews: Sequence[Review]) -> str:
    listed = ", ".join(f"`{each['id']}` at `{each['node']}`" for each in open_questions(reviews))
    return f"Open: {listed}." if listed else "No question is open."
