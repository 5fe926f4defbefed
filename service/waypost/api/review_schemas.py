"""The shapes of reviews and audit entries, for the OpenAPI document, and the cursor that their lists share."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, Field

from waypost.api.schemas import Failure, Problem
from waypost.domain.audit import Action
from waypost.domain.reviews import PauseKind, ReviewStatus
from waypost.domain.run_request import expected

Cursor = Annotated[
    str | None,
    Query(pattern=r"^[0-9]{1,18}$", description="The last page's `next_cursor`."),
    expected("the last page's `next_cursor`"),
]


class Answer(BaseModel):
    resume: Any = Field(examples=[{"approved": True}])
    by: str = Field(examples=["reviewer-1"])
    at: datetime
    comment: str | None
    run_id: str = Field(description="The run that delivers it.")


class Review(BaseModel):
    review_id: str
    interrupt_id: str
    thread_id: str = Field(examples=["order-1234"])
    run_id: str | None = Field(description="The run that asked.")
    graph_id: str = Field(examples=["support"])
    node: str = Field(description="The innermost.", examples=["approve_refund"])
    kind: PauseKind
    value: Any = Field(examples=[{"question": "Refund $250.00?"}])
    response_schema: dict[str, Any] | None
    permission: str | None
    status: ReviewStatus
    error: Failure | None = Field(description="Why the last answer did not take effect.")
    requested_by: str
    created_at: datetime
    expires_at: datetime | None
    claimed_by: str | None
    claim_expires_at: datetime | None
    closed_by: str | None
    closed_at: datetime | None
    answer: Answer | None
    can_answer: bool = Field(description="Whether this caller can, now.")


class ReviewWithResult(Review):
    result: Any = Field(description="The final values, with `__interrupt__` if paused again; or `__error__`.")


class ReviewPage(BaseModel):
    items: list[Review]
    next_cursor: str | None


class ReviewCounts(BaseModel):
    total: int
    by_status: dict[ReviewStatus, int]
    by_graph: dict[str, int]


class ReviewConflict(Problem):
    status: ReviewStatus | None = None
    by: str | None = Field(default=None, description="Who closed the review, or holds the claim.")
    at: datetime | None = None


class BulkResult(BaseModel):
    review_id: str
    status: int = Field(description="The HTTP status that this answer would have had alone.", examples=[202])
    review: Review | None = None
    detail: str | None = None
    by: str | None = None
    at: datetime | None = None


class BulkResults(BaseModel):
    results: list[BulkResult]


class AuditEntry(BaseModel):
    audit_id: int
    at: datetime
    action: Action
    actor: str | None = Field(description="Null where nobody acted, as when a claim lapses.")
    review_id: str | None
    thread_id: str
    run_id: str | None = Field(description="The run that delivers the answer, or else the one that asked.")
    graph_id: str | None
    node: str | None
    shown: Any
    answer: Any
    comment: str | None
    detail: str | None = Field(description="What an admin overrode, or the error that reopened the review.")


class AuditPage(BaseModel):
    items: list[AuditEntry]
    next_cursor: str | None
