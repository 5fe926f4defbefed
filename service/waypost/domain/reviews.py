"""A question is a pause as the checkpoint has it. A review is that question put to people."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel

from waypost.domain.access import Caller
from waypost.domain.encoding import encode, verbatim
from waypost.domain.errors import Conflict
from waypost.domain.failures import Failure
from waypost.domain.project import ReviewRule

ReviewStatus = Literal["pending", "answered", "expired", "superseded"]
PauseKind = Literal["interrupt", "breakpoint"]

DEADLINE = Caller("system:deadline", "client")  # who closes a review that nobody answered in time


@dataclass(slots=True)
class Question:
    id: str
    kind: PauseKind
    value: str  # JSON
    response_schema: str | None  # JSON
    node: str  # the innermost
    nodes: list[str]  # from the outermost to the innermost
    # The task that asked, and the one in the root graph that it is part of.
    ns: str
    checkpoint_id: str
    task_id: str
    root_checkpoint_id: str
    root_task_id: str
    known_inner_nodes: list[str] = field(default_factory=list)  # see `runtime.paused_nodes`
    run_id: str | None = None
    permission: str | None = None
    expires_in: float | None = None

    def as_interrupt(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "value": verbatim(self.value),
            "response_schema": verbatim(self.response_schema),
        }


class Review(BaseModel):
    """A row of `waypost.reviews`."""

    review_id: str
    seq: int
    thread_id: str
    thread_owner: str
    requested_by: str
    run_id: str | None
    graph_id: str
    interrupt_id: str
    kind: PauseKind
    node: str
    nodes: list[str]
    known_inner_nodes: list[str]
    value: str
    response_schema: str | None
    permission: str | None
    status: ReviewStatus
    error: Failure | None
    resume: str | None
    comment: str | None
    answer_run_id: str | None
    closed_by: str | None
    closed_at: datetime | None
    claimed_by: str | None
    claimed_at: datetime | None
    claim_expires_at: datetime | None
    expires_at: datetime | None
    created_at: datetime

    @property
    def is_overdue(self) -> bool:
        return self.status == "pending" and _has_passed(self.expires_at)

    def is_held_against(self, caller: Caller) -> bool:
        return self.claimed_by not in (None, caller.identity) and not _has_passed(self.claim_expires_at)

    def bar_to(self, caller: Caller) -> str | None:
        """Why its rule does not let the caller answer. An admin may override that."""
        if self.permission is None:
            return None
        if caller.identity in (self.thread_owner, self.requested_by):
            return f"Nobody may answer at `{self.node}` on their own thread or request."
        if self.permission not in caller.permissions:
            return f"Answering at `{self.node}` takes the permission `{self.permission}`."
        return None

    def can_be_answered_by(self, caller: Caller) -> bool:
        is_open = self.status == "pending" and not self.is_overdue
        return is_open and (caller.is_admin or not (self.bar_to(caller) or self.is_held_against(caller)))


@dataclass(slots=True)
class Answer:
    review: Review
    resume: Any
    comment: str | None = None
    status: Literal["answered", "expired"] = "answered"
    override: str | None = None  # what would have stopped anyone but an admin

    def as_change(self) -> dict[str, Any]:
        """As `waypost.answer_reviews_if_pending` takes it."""
        return {
            "review_id": self.review.review_id,
            "resume": encode(self.resume).decode(),
            "comment": self.comment,
            "status": self.status,
            "override": self.override,
        }


@dataclass(frozen=True, slots=True)
class ReviewFilter:
    status: ReviewStatus | None = None
    graph_id: str | None = None
    thread_id: str | None = None
    node: str | None = None
    claimed_by: str | None = None


def rule_for(rules: Iterable[ReviewRule], graph_id: str, nodes: Sequence[str]) -> ReviewRule | None:
    """The rule for the innermost node that has one, or else the graph's."""
    by_node = {rule.node: rule for rule in rules if rule.graph == graph_id}
    return next((by_node[node] for node in (*reversed(nodes), None) if node in by_node), None)


def check_passes_no_guard(
    rules: Iterable[ReviewRule], graph_id: str, unanswered: Iterable[Question | Review]
) -> None:
    """Any run that continues a thread passes its breakpoints, also one that answers a question beside them."""
    for pause in unanswered:
        if (
            pause.kind == "breakpoint"
            and (rule := rule_for(rules, graph_id, pause.nodes))
            and rule.permission
        ):
            raise Conflict(
                f"The thread also waits at a breakpoint at `{pause.node}`, which this answer would pass. "
                "That one has to be answered first."
            )


def review_view(review: Review, caller: Caller | None = None) -> dict[str, Any]:
    """A review as replies and webhooks show it. With a caller, it says whether they can answer now."""
    answer = {
        "resume": verbatim(review.resume),
        "by": review.closed_by,
        "at": review.closed_at,
        "comment": review.comment,
        "run_id": review.answer_run_id,
    }
    view = {
        "review_id": review.review_id,
        "interrupt_id": review.interrupt_id,
        "thread_id": review.thread_id,
        "run_id": review.run_id,
        "graph_id": review.graph_id,
        "node": review.node,
        "kind": review.kind,
        "value": verbatim(review.value),
        "response_schema": verbatim(review.response_schema),
        "permission": review.permission,
        "status": review.status,
        "error": review.error,
        "requested_by": review.requested_by,
        "created_at": review.created_at,
        "expires_at": review.expires_at,
        "claimed_by": review.claimed_by,
        "claim_expires_at": review.claim_expires_at,
        "closed_by": review.closed_by,
        "closed_at": review.closed_at,
        "answer": answer if review.answer_run_id else None,
    }
    return view if caller is None else view | {"can_answer": review.can_be_answered_by(caller)}


def _has_passed(moment: datetime | None) -> bool:
    return moment is not None and moment <= datetime.now(UTC)
