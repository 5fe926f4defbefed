"""A thread is one conversation: its checkpoints, its runs and what it waits for."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel

from waypost.domain.failures import Failure
from waypost.domain.reviews import Question

ThreadStatus = Literal["idle", "busy", "interrupted", "error"]
TtlStrategy = Literal["delete", "keep_latest"]


@dataclass(slots=True)
class NewThread:
    thread_id: str
    owner: str
    graph_id: str | None
    metadata: dict[str, Any]
    temporary: bool = False
    ttl_minutes: float | None = None
    ttl_strategy: TtlStrategy | None = None
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    def as_created(self) -> "Thread":
        return Thread(
            thread_id=self.thread_id,
            owner=self.owner,
            graph_id=self.graph_id,
            metadata=self.metadata,
            questions=[],
            ttl_minutes=self.ttl_minutes,
            ttl_strategy=self.ttl_strategy,
            expires_at=self.created_at + timedelta(minutes=self.ttl_minutes) if self.ttl_minutes else None,
            created_at=self.created_at,
            updated_at=self.created_at,
        )


class Thread(BaseModel):
    """A row of `waypost.threads`, whose columns the migration explains."""

    thread_id: str
    owner: str
    graph_id: str | None
    metadata: dict[str, Any]
    assistant_id: str | None = None
    status: ThreadStatus = "idle"
    error: Failure | None = None
    state: str | None = None
    state_id: int | None = None
    questions: list[Question]
    resume_with: str | None = None
    ttl_minutes: float | None = None
    ttl_strategy: TtlStrategy | None = None
    expires_at: datetime | None = None
    created_at: datetime
    updated_at: datetime
    state_updated_at: datetime | None = None
