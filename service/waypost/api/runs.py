"""Routes for runs that exist."""

from contextlib import suppress
from typing import Annotated

from fastapi import Header, Query, Response

from waypost.api import schemas
from waypost.api.following import RESULT_DOCS, SSE_DOCS, OnDisconnect, ResultResponse, event_stream, run_links
from waypost.api.routing import Call, RunIdInPath, ThreadIdInPath, reply, router
from waypost.domain.errors import Forbidden, NotFound
from waypost.domain.runs import CancelAction, Run, RunStatus
from waypost.domain.views import run_view
from waypost.operations import runs
from waypost.operations.enqueue import Started
from waypost.operations.streams import parse_modes, rejoin_run

routes = router("Runs")


@routes.get("/threads/{thread_id}/runs", response_model=list[schemas.Run])
async def list_runs(
    call: Call,
    thread_id: ThreadIdInPath,
    limit: Annotated[int, Query(ge=1)] = 10,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    status: RunStatus | None = None,
) -> Response:
    """Newest first."""
    found = await runs.list_runs(call.service, call.caller, thread_id, status, call.page_size(limit), offset)
    return reply([run_view(run) for run in found])


@routes.get("/threads/{thread_id}/runs/{run_id}", response_model=schemas.Run)
async def get_run(call: Call, thread_id: ThreadIdInPath, run_id: RunIdInPath) -> Response:
    return reply(run_view(await runs.get_run(call.service, call.caller, thread_id, str(run_id))))


@routes.delete("/threads/{thread_id}/runs/{run_id}", status_code=204)
async def delete_run(call: Call, thread_id: ThreadIdInPath, run_id: RunIdInPath) -> Response:
    """Deletes an ended run's record and events. Its checkpoints stay."""
    await runs.delete_run(call.service, call.caller, thread_id, str(run_id))
    return Response(status_code=204)


@routes.get("/threads/{thread_id}/runs/{run_id}/join", responses=RESULT_DOCS)
async def join_run(
    call: Call, thread_id: ThreadIdInPath, run_id: RunIdInPath, cancel_on_disconnect: bool = False
) -> Response:
    run = await runs.get_run(call.service, call.caller, thread_id, str(run_id), hidden_too=True)
    return ResultResponse(call, Started(run), _canceller(call, run, cancel_on_disconnect))


@routes.get("/threads/{thread_id}/runs/{run_id}/stream", responses=SSE_DOCS, response_class=Response)
async def join_run_stream(
    call: Call,
    thread_id: ThreadIdInPath,
    run_id: RunIdInPath,
    stream_mode: Annotated[list[str] | None, Query(description="Only events of these modes.")] = None,
    cancel_on_disconnect: bool = False,
    last_event_id: Annotated[str | None, Header(description="`-1` replays from the start.")] = None,
) -> Response:
    """The events after `Last-Event-ID`, or with no such header those still to come."""
    run = await runs.get_run(call.service, call.caller, thread_id, str(run_id), hidden_too=True)
    frames = await rejoin_run(call.service, run, last_event_id, parse_modes(stream_mode or []))
    return event_stream(
        call, frames, run_links(call, run, "stream"), _canceller(call, run, cancel_on_disconnect)
    )


@routes.post(
    "/threads/{thread_id}/runs/{run_id}/cancel",
    status_code=202,
    response_class=Response,
    responses={200: {"description": "With `wait`: it has ended.", "content": {"application/json": {}}}},
)
async def cancel_run(
    call: Call,
    thread_id: ThreadIdInPath,
    run_id: RunIdInPath,
    wait: bool = False,
    action: CancelAction = "interrupt",
) -> Response:
    """`interrupt` keeps the steps that have finished. `rollback` deletes the run and all that it saved."""
    run = await runs.cancel_run(call.service, call.caller, thread_id, str(run_id), action)
    if not wait:
        return Response(status_code=202)
    await call.service.hub.result(run)
    return reply({})


def _canceller(call: Call, run: Run, wanted: bool) -> OnDisconnect:
    async def cancel() -> None:
        with suppress(NotFound, Forbidden):
            await runs.cancel_run(call.service, call.caller, run.thread_id, run.run_id, "interrupt")

    return cancel if wanted else None
