"""Routes for crons."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import Path, Response
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from waypost.api.header_config import with_headers
from waypost.api.paging import Paged, SortOrder, page_reply, selected
from waypost.api.routing import Call, reply, router
from waypost.domain.crons import CronChanges, CronFilter, CronSort
from waypost.domain.errors import Invalid
from waypost.domain.run_request import Body, RunRequest, ThreadId
from waypost.operations import crons

routes = router("Crons")

CronField = Literal[
    "cron_id", "assistant_id", "thread_id", "end_time", "schedule", "timezone", "created_at", "updated_at",
    "user_id", "payload", "next_run_date", "metadata", "now", "on_run_completed", "enabled", "last_error",
]  # fmt: skip
_TIMING = {"schedule", "timezone", "end_time", "enabled"}
_NOT_FOR_CRONS = ("command", "checkpoint", "checkpoint_id", "on_completion")
_MAX_SCHEDULE_LENGTH = 500
_YEARS = range(1970, 9000)  # far enough from the ends of the calendar for any time zone


class CronPatch(RunRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"enabled": False}]})

    schedule: str | None = Field(default=None, max_length=_MAX_SCHEDULE_LENGTH)
    timezone: str | None = Field(default=None, description="An IANA name. By default, UTC.")
    end_time: datetime | None = Field(default=None, description="In a PATCH, null removes it.")
    enabled: bool = True
    on_run_completed: Literal["delete", "keep"] = Field(
        default="delete", description="What becomes of the thread that is made for each run."
    )

    @model_validator(mode="before")
    @classmethod
    def _null_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key == "end_time"}

    @field_validator("end_time")
    @classmethod
    def _in_utc(cls, moment: datetime | None) -> datetime | None:
        if moment is None:
            return None
        if moment.year not in _YEARS:
            raise ValueError(f"expected a year from {_YEARS[0]} to {_YEARS[-1]}")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


class CronCreate(CronPatch):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "assistant_id": "assistant",
                    "schedule": "0 9 * * MON-FRI",
                    "timezone": "Europe/Paris",
                    "input": {"messages": [{"role": "user", "content": "What time is it?"}]},
                }
            ]
        }
    )

    assistant_id: str = Field(description="An assistant's or a graph's id.")
    schedule: str = Field(
        max_length=_MAX_SCHEDULE_LENGTH,
        description="Minute, hour, day, month and weekday. With six fields, the first is the second.",
    )


class CronCount(Body):
    assistant_id: str | None = None
    thread_id: str | None = None
    enabled: bool | None = None
    metadata: dict[str, Any] | None = None

    def as_filter(self) -> CronFilter:
        return CronFilter(self.assistant_id, self.thread_id, self.enabled, self.metadata)


class CronSearch(CronCount, Paged):
    sort_by: CronSort = "created_at"
    sort_order: SortOrder = "desc"
    select: list[CronField] | None = None


class Cron(BaseModel):
    """All fields of a cron, or those in `select`."""

    cron_id: str | None = None
    assistant_id: str | None = None
    thread_id: str | None = None
    user_id: str | None = None
    schedule: str | None = None
    timezone: str | None = None
    end_time: datetime | None = None
    enabled: bool | None = None
    payload: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    on_run_completed: Literal["delete", "keep"] | None = None
    next_run_date: datetime | None = None
    last_error: str | None = Field(default=None, description="Why its latest tick started no run.")
    created_at: datetime | None = None
    updated_at: datetime | None = None
    now: datetime | None = None


@routes.post("/runs/crons", response_model=Cron)
async def create_cron(call: Call, body: CronCreate) -> Response:
    """Each run gets a thread of its own."""
    return await _create(call, None, body)


@routes.post("/threads/{thread_id}/runs/crons", response_model=Cron)
async def create_thread_cron(
    call: Call, thread_id: Annotated[ThreadId, Path(examples=["order-1234"])], body: CronCreate
) -> Response:
    return await _create(call, thread_id, body)


@routes.post("/runs/crons/search", response_model=list[Cron])
async def search_crons(call: Call, body: CronSearch) -> Response:
    wanted, limit = body.as_filter(), call.page_size(body.limit)
    found = await crons.search_crons(
        call.service, call.caller, wanted, body.sort_by, body.sort_order == "desc", limit, body.offset
    )
    views = [selected(cron.view(), body.select) for cron in found]
    return await page_reply(body, views, partial(crons.count_crons, call.service, call.caller, wanted))


@routes.post("/runs/crons/count", response_model=int)
async def count_crons(call: Call, body: CronCount) -> Response:
    return reply(await crons.count_crons(call.service, call.caller, body.as_filter()))


@routes.get("/runs/crons/{cron_id}", response_model=Cron)
async def get_cron(call: Call, cron_id: UUID) -> Response:
    return reply((await crons.get_cron(call.service, call.caller, str(cron_id))).view())


@routes.patch("/runs/crons/{cron_id}", response_model=Cron)
async def update_cron(call: Call, cron_id: UUID, body: CronPatch) -> Response:
    """`metadata` is merged, and the other fields that are given are replaced."""
    if "context" in body.model_fields_set:  # the headers were kept in the one that it replaces
        body = with_headers(call, body)
    return reply((await crons.update_cron(call.service, call.caller, str(cron_id), _changes(body))).view())


@routes.delete("/runs/crons/{cron_id}", status_code=204)
async def delete_cron(call: Call, cron_id: UUID) -> Response:
    await crons.delete_cron(call.service, call.caller, str(cron_id))
    return Response(status_code=204)


async def _create(call: Call, thread_id: str | None, body: CronCreate) -> Response:
    asked = _changes(with_headers(call, body))
    return reply((await crons.create_cron(call.service, call.caller, thread_id, asked)).view())


def _changes(body: CronPatch) -> CronChanges:
    for name in _NOT_FOR_CRONS:
        if name in body.model_fields_set:
            raise Invalid(f"{name}: a cron does not take it.")
    return CronChanges(
        timing=body.model_dump(include=_TIMING, exclude_unset=True),
        run_fields=body.model_dump(exclude={*_TIMING, "metadata"}, exclude_unset=True),
        metadata=body.metadata,
    )
