"""Routes that start or cancel many runs."""

from typing import Annotated, Any, Literal
from uuid import UUID

import fastapi
from fastapi import Response
from pydantic import Field, model_validator
from pydantic.alias_generators import to_snake

from waypost.api import schemas
from waypost.api.header_config import with_headers
from waypost.api.routing import Call, reply, router
from waypost.domain.errors import Invalid
from waypost.domain.run_request import Body, RunRequest, ThreadId
from waypost.domain.runs import CancelAction, RunStatus
from waypost.domain.views import run_view
from waypost.operations import run_batches

routes = router("Runs")


class BatchedRun(RunRequest):
    thread_id: ThreadId | None = Field(default=None, description="By default, a thread of its own.")

    @model_validator(mode="before")
    @classmethod
    def _from_camel_case(cls, data: Any) -> Any:
        """On this route alone, the JavaScript SDK sends its own names for the fields."""
        return {to_snake(key): value for key, value in data.items()} if isinstance(data, dict) else data


class Cancellation(Body):
    thread_id: str | None = None
    run_ids: list[UUID] | None = Field(default=None, description="Needs `thread_id`.")
    status: Literal["pending", "running", "all"] | None = Field(default=None, examples=["pending"])


@routes.post("/runs/batch", response_model=list[schemas.Run])
async def create_runs(call: Call, body: Annotated[list[BatchedRun], fastapi.Body(min_length=1)]) -> Response:
    """Background runs. All are checked before any starts."""
    if len(body) > (most := call.service.settings.max_page_size):
        raise Invalid(f"body: at most {most} runs.")
    requests = [(each.thread_id, with_headers(call, each)) for each in body]
    runs = await run_batches.start_runs(
        call.service, call.caller, requests, call.headers.get("idempotency-key")
    )
    return reply([run_view(run) for run in runs])


@routes.post("/runs/cancel", status_code=204)
async def cancel_runs(call: Call, body: Cancellation, action: CancelAction = "interrupt") -> Response:
    """Cancels the runs that fit every field given. Those that have ended are passed over; with none left it is 404."""
    if body.run_ids is not None and body.thread_id is None:
        raise Invalid("run_ids: needs `thread_id`.")
    if body.run_ids is None and body.status is None:
        raise Invalid("body: send `status`, or `thread_id` with `run_ids`.")
    statuses: list[RunStatus] = [
        each for each in ("pending", "running") if body.status in (None, "all", each)
    ]
    run_ids = None if body.run_ids is None else [str(run_id) for run_id in body.run_ids]
    await run_batches.cancel_runs(call.service, call.caller, body.thread_id, run_ids, statuses, action)
    return Response(status_code=204)
