"""The audit log: who did what to a review, and what they saw."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from waypost.domain.encoding import verbatim
from waypost.domain.reviews import Review

Action = Literal[
    "requested", "claimed", "released", "answered", "reopened", "expired", "superseded", "overridden", "erased"
]  # fmt: skip


class AuditEntry(BaseModel):
    """A row of `waypost.audit`, whose columns the migration explains."""

    audit_id: int
    at: datetime
    action: Action
    actor: str | None
    review_id: str | None
    thread_id: str
    graph_id: str | None
    node: str | None
    detail: str | None
    shown: str | None
    answer: str | None
    comment: str | None
    review: dict[str, Any] | None

    def review_then(self) -> Review:
        """The review just after this change of it."""
        assert self.review is not None
        payloads = {"value": self.shown or "null", "resume": self.answer, "comment": self.comment}
        return Review.model_validate(self.review | payloads)


@dataclass(frozen=True, slots=True)
class AuditFilter:
    thread_id: str | None = None
    review_id: str | None = None
    actor: str | None = None
    action: Action | None = None
    since: datetime | None = None
    until: datetime | None = None


def audit_view(entry: AuditEntry) -> dict[str, Any]:
    review = entry.review or {}
    error = review.get("error") if entry.action in ("reopened", "expired") else None
    return {
        "audit_id": entry.audit_id,
        "at": entry.at,
        "action": entry.action,
        "actor": entry.actor,
        "review_id": entry.review_id,
        "thread_id": entry.thread_id,
        "run_id": review.get("answer_run_id") or review.get("run_id"),
        "graph_id": entry.graph_id,
        "node": entry.node,
        "shown": verbatim(entry.shown),
        "answer": verbatim(entry.answer),
        "comment": entry.comment,
        "detail": f"{error['error']}: {error['message']}" if error else entry.detail,
    }
