"""The shapes of replies, for the OpenAPI document. Replies are encoded without them, for speed."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from waypost.domain.runs import MultitaskStrategy, RunStatus
from waypost.domain.threads import ThreadStatus, TtlStrategy


class Problem(BaseModel):
    model_config = ConfigDict(extra="allow")

    detail: str = Field(examples=["Thread `order-1234` not found."])


class Failure(BaseModel):
    error: str = Field(examples=["ValueError"])
    message: str


class Interrupt(BaseModel):
    id: str
    value: Any
    response_schema: dict[str, Any] | None = None


class Ttl(BaseModel):
    strategy: TtlStrategy
    ttl_minutes: float
    expires_at: datetime | None


class Thread(BaseModel):
    thread_id: str = Field(examples=["order-1234"])
    created_at: datetime
    updated_at: datetime
    state_updated_at: datetime
    metadata: dict[str, Any]
    config: dict[str, Any]
    status: ThreadStatus
    values: Any
    interrupts: dict[str, list[Interrupt]] = Field(description="The open questions, by the id of their task.")
    error: Failure | None


class ThreadWithTtl(Thread):
    ttl: Ttl | None = Field(default=None, description="With `include=ttl`.")


class Checkpoint(BaseModel):
    thread_id: str
    checkpoint_ns: str
    checkpoint_id: str | None = None
    checkpoint_map: dict[str, str] | None = None


class Task(BaseModel):
    id: str
    name: str
    path: list[Any]
    error: str | None
    interrupts: list[Interrupt]
    checkpoint: Checkpoint | None
    state: "ThreadState | None"
    result: Any


class ThreadState(BaseModel):
    values: Any
    next: list[str]
    tasks: list[Task]
    interrupts: list[Interrupt]
    metadata: dict[str, Any]
    created_at: datetime | None
    checkpoint: Checkpoint | None
    parent_checkpoint: Checkpoint | None
    checkpoint_id: str | None
    parent_checkpoint_id: str | None


class StateEdited(BaseModel):
    checkpoint: Checkpoint
    configurable: Checkpoint
    checkpoint_id: str


class Run(BaseModel):
    run_id: str
    thread_id: str
    assistant_id: str
    status: RunStatus
    metadata: dict[str, Any]
    multitask_strategy: MultitaskStrategy
    arguments: dict[str, Any] = Field(serialization_alias="kwargs")
    error: Failure | None
    cancel_reason: str | None
    created_at: datetime
    updated_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


def _selectable(name: str, model: type[BaseModel], **further: Any) -> Any:
    """`model` as `select` leaves it: any field may be absent."""
    kinds = {
        field.serialization_alias or key: field.annotation for key, field in model.model_fields.items()
    } | further
    fields: dict[str, Any] = {key: (kind, Field(default_factory=lambda: None)) for key, kind in kinds.items()}
    return create_model(name, **fields)


FoundThread = _selectable("FoundThread", Thread, context=dict[str, Any], extracted=dict[str, Any])
SelectedState = _selectable("SelectedState", ThreadState)
SelectedRun = _selectable("SelectedRun", Run)
