"""The bodies that answer reviews."""

from typing import Any
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field

from waypost.domain.runs import StreamMode

MAX_ANSWERS_AT_ONCE = 1000


class ResumeBody(BaseModel):
    """Unlike in the protocol's bodies, null is a value here, and an unknown field is a mistake."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"resume": {"approved": True}, "comment": "The parcel came back."}]},
    )

    resume: Any = Field(
        description="What `interrupt()` returns: any JSON value. For a breakpoint, null or true."
    )
    comment: str | None = Field(default=None, max_length=10_000, description="For the audit log.")
    stream_mode: list[StreamMode] | None = Field(
        default=None, description="By default, that of the run that asked."
    )


class BulkItem(ResumeBody):
    model_config = ConfigDict(json_schema_extra=None)

    review_id: UUID


class BulkResumeBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    items: list[BulkItem] = Field(max_length=MAX_ANSWERS_AT_ONCE)
