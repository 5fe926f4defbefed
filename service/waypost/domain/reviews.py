"""A question is a pause as the checkpoint has it. A review is that question put to people."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from waypost.domain.encoding import verbatim
from waypost.domain.failures import Failure
from waypost.domain.project import ReviewRule

ReviewStatus = Literal["pending", "answered", "expired", "superseded"]
PauseKind = Literal["interrupt", "breakpoint"]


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
    run_id: str | None
    graph_id: str
    interrupt_id: str
    kind: PauseKind
    node: str
    nodes: list[str]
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
    expires_at: datetime | None
    created_at: datetime


@dataclass(slots=True)
class Answer:
    review: Review
    resume: Any
    comment: str | None = None


def rule_for(rules: Iterable[ReviewRule], graph_id: str, nodes: Sequence[str]) -> ReviewRule | None:
    """The rule for the innermost node that has one, or else the graph's."""
    by_node = {rule.node: rule for rule in rules if rule.graph == graph_id}
    return next((by_node[node] for node in (*reversed(nodes), None) if node in by_node), None)
