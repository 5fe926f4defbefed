"""Routes for runs that exist."""

from contextlib import suppress
from typing import Annotated, Literal, get_args
from urllib.parse import urlencode

from fastapi import Header, Query, Response
from pydantic import BaseModel, Field

from waypost.api import schemas
from waypost.api.following import RESULT_DOCS, SSE_DOCS, OnDisconnect, ResultResponse, event_stream, run_links
from waypost.api.paging import selected
from waypost.api.query_lists import choices
from waypost.api.routing import Call, RunIdInPath, ThreadIdInPath, reply, router
from waypost.domain.errors import Forbidden, Invalid, NotFound
from waypost.domain.runs import CancelAction, Run, RunStatus, StreamMode
from waypost.domain.views import run_view
from waypost.events.filters import filtered
from waypost.operations import runs
from waypost.operations.enqueue import Started
from waypost.operations.streams import rejoin_run

routes = router("Runs")

NAMESPACE_DOCS = (
    "Only the events of these subgraphs, without their subagents'. An empty one is the root graph."
)
AFTER_DOCS = "Stands in for `Last-Event-ID` when that header is absent."
LastEventId = Annotated[str | None, Header(description="`-1` replays from the start.")]
_RUN_FIELDS = list(schemas.SelectedRun.model_fields)


class Rejoin(BaseModel):
    stream_mode: list[str] = Field(default=[], description="Only events of these modes.")
    namespace: list[str] = Field(default=[], description=NAMESPACE_DOCS)
    checkpoint_id: str | None = Field(default=None, description="Replays from this checkpoint of the run.")
    after: str | None = Field(default=None, description=AFTER_DOCS)
    cancel_on_disconnect: bool = False


@routes.get("/threads/{thread_id}/runs", response_model=list[schemas.SelectedRun])
async def list_runs(
    call: Call,
    thread_id: ThreadIdInPath,
    limit: Annotated[int, Query(ge=1)] = 10,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    status: RunStatus | None = None,
    select: Annotated[list[str] | None, Query(description="Only these fields.")] = None,
) -> Response:
    """Newest first."""
    fields = choices("select", select, _RUN_FIELDS)
    found = await runs.list_runs(call.service, call.caller, thread_id, status, call.page_size(limit), offset)
    return reply([selected(run_view(run), fields) for run in found])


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
    query: Annotated[Rejoin, Query()],
    last_event_id: LastEventId = None,
) -> Response:
    """The events after `Last-Event-ID`, or with no such header those still to come."""
    return await _rejoin(call, thread_id, str(run_id), query, last_event_id)


@routes.get("/runs/{run_id}/stream", responses=SSE_DOCS, response_class=Response)
async def join_run_stream_by_id(
    call: Call, run_id: RunIdInPath, query: Annotated[Rejoin, Query()], last_event_id: LastEventId = None
) -> Response:
    """The same, for a caller who does not know the run's thread."""
    return await _rejoin(
        call, await runs.thread_of(call.service, str(run_id)), str(run_id), query, last_event_id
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
    reason: Annotated[
        Literal["taken"] | None, Query(description="Another run has taken up its input.")
    ] = None,
) -> Response:
    """`interrupt` keeps the steps that have finished. `rollback` deletes the run and all that it saved."""
    if reason and action != "interrupt":
        raise Invalid("reason: it goes only with the action `interrupt`.")
    why = runs.TAKEN if reason else runs.ON_REQUEST
    run = await runs.cancel_run(call.service, call.caller, thread_id, str(run_id), action, why)
    if not wait:
        return Response(status_code=202)
    await call.service.hub.result(run)
    return reply({}, headers=run_links(call, run, "join"))


async def _rejoin(
    call: Call, thread_id: str, run_id: str, query: Rejoin, last_event_id: str | None
) -> Response:
    modes = choices("stream_mode", query.stream_mode, get_args(StreamMode))
    run = await runs.get_run(call.service, call.caller, thread_id, run_id, hidden_too=True)
    stream = await rejoin_run(call.service, run, last_event_id or query.after, query.checkpoint_id)
    again = query.model_dump(exclude_defaults=True, exclude={"checkpoint_id"}) | {"after": stream.start}
    return event_stream(
        call,
        filtered(stream.frames, modes, query.namespace),
        run_links(call, run, f"stream?{urlencode(again, doseq=True)}"),
        _canceller(call, run, query.cancel_on_disconnect),
    )


def _canceller(call: Call, run: Run, wanted: bool) -> OnDisconnect:
    async def cancel() -> None:
        with suppress(NotFound, Forbidden):
            await runs.cancel_run(
                call.service, call.caller, run.thread_id, run.run_id, "interrupt", runs.DISCONNECTED
            )

    return cancel if wanted else None
