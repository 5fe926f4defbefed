"""A run is one execution of a graph on a thread. A state edit is a hidden run."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

import orjson
from pydantic import BaseModel

from waypost.domain.failures import Failure
from waypost.domain.reviews import Question
from waypost.domain.threads import ThreadStatus

EndStatus = Literal["success", "error", "timeout", "interrupted", "rollback"]
RunStatus = Literal["pending", "running", EndStatus]
MultitaskStrategy = Literal["enqueue", "reject", "interrupt", "rollback"]
CancelAction = Literal["interrupt", "rollback"]
Durability = Literal["sync", "async", "exit"]
StreamMode = Literal[
    "values", "updates", "messages", "messages-tuple", "custom", "events", "debug", "tasks", "checkpoints",
    "tools", "lifecycle",
]  # fmt: skip
Breakpoints = Literal["*"] | list[str] | None


@dataclass(slots=True)
class RunSpec:
    """All that a worker needs to execute a run, checked and merged when the run was accepted."""

    # What to do. With none of these, the run goes on from the checkpoint.
    input: Any = None
    answers: dict[str, Any] | None = None  # by interrupt id
    update: Any = None
    goto: list[Any] | None = None
    supersteps: list[list[dict[str, Any]]] | None = None  # a state edit
    checkpoint: dict[str, Any] | None = None

    # How, and as whom. An answer continues under the same.
    assistant_id: str = ""
    user: dict[str, Any] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    context: dict[str, Any] = field(default_factory=dict)
    private: list[str] = field(default_factory=list)  # keys of `context` that the caller may not see
    interrupt_before: Breakpoints = None
    interrupt_after: Breakpoints = None
    durability: Durability = "async"
    stream_mode: list[StreamMode] = field(default_factory=lambda: ["values"])
    stream_subgraphs: bool = False

    # Of the request that made this very run.
    answered_by: str | None = None
    log_context: dict[str, Any] = field(default_factory=dict)
    trace_context: dict[str, str] = field(default_factory=dict)
    langsmith_tracer: dict[str, str] | None = None

    @classmethod
    def parse(cls, json: str) -> Self:
        return cls(**orjson.loads(json))

    def settings(self) -> "RunSpec":
        return RunSpec(
            assistant_id=self.assistant_id,
            user=self.user,
            config=self.config,
            context=self.context,
            private=self.private,
            interrupt_before=self.interrupt_before,
            interrupt_after=self.interrupt_after,
            durability=self.durability,
            stream_mode=self.stream_mode,
            stream_subgraphs=self.stream_subgraphs,
        )

    @property
    def changes_state(self) -> bool:
        """Whether it changes what a reviewer of this thread saw."""
        return self.input is not None or bool(self.update or self.goto or self.supersteps or self.checkpoint)


class Run(BaseModel):
    """A row of `waypost.runs`, whose columns the migration explains."""

    run_id: str
    seq: int
    thread_id: str
    assistant_id: str
    graph_id: str
    created_by: str
    status: RunStatus
    hidden: bool
    answers: bool
    multitask_strategy: MultitaskStrategy
    metadata: dict[str, Any]
    spec: str
    webhook: str | None
    request_digest: str | None
    attempt: int
    crashes: int
    events_lost: bool
    cancel: CancelAction | None
    cancel_reason: str | None
    output: str | None
    output_id: int | None
    interrupts: str | None
    error: Failure | None
    not_before: datetime
    created_at: datetime
    updated_at: datetime
    started_at: datetime | None
    ended_at: datetime | None


class Assignment(BaseModel):
    """A run, with what its worker needs to know of the thread."""

    run: Run
    state_id: int | None
    questions: list[Question]
    thread_metadata: dict[str, Any]
    has_checkpoints: bool
    head: dict[str, Any] | None  # from `waypost.small_head_checkpoint`


@dataclass(slots=True)
class Document:
    """JSON as it is stored: in place if small, else among the large values."""

    text: str | None = None
    value_id: int | None = None


@dataclass(slots=True)
class Outcome:
    """How a run ended, as the database records it. What is None leaves the thread as it was."""

    status: EndStatus
    thread_status: ThreadStatus | None = None
    error: Failure | None = None
    output: Document | None = None
    state: Document | None = None
    searchable: Any = None
    questions: list[Question] = field(default_factory=list)
    interrupts: str | None = None
    resume_with: str | None = None


@dataclass(slots=True)
class Result:
    """How a run ended, as a client learns it."""

    status: EndStatus
    error: Failure | None = None
    output: bytes | None = None
    interrupts: str | None = None
