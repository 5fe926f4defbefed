"""Routes that start a run: in the background, to wait for, or to stream. With no thread, one is made for it."""

from functools import partial
from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Response

from waypost.api import schemas
from waypost.api.following import RESULT_DOCS, SSE_DOCS, OnDisconnect, ResultResponse, event_stream, run_links
from waypost.api.header_config import with_headers
from waypost.api.routing import Call, ThreadIdInPath, reply, router
from waypost.api.runs import NAMESPACE_DOCS
from waypost.domain.run_request import RunRequest
from waypost.domain.views import run_view
from waypost.events.filters import filtered
from waypost.events.frames import START
from waypost.operations.enqueue import Started
from waypost.operations.runs import cancel_as_abandoned
from waypost.operations.start_run import start_run

routes = router("Runs")

Namespaces = Annotated[list[str] | None, Query(description=NAMESPACE_DOCS)]


@routes.post("/threads/{thread_id}/runs/wait", responses=RESULT_DOCS)
async def wait_for_run(call: Call, thread_id: ThreadIdInPath, body: RunRequest) -> Response:
    return await _wait(call, thread_id, body)


@routes.post("/threads/{thread_id}/runs/stream", responses=SSE_DOCS, response_class=Response)
async def stream_run(
    call: Call, thread_id: ThreadIdInPath, body: RunRequest, namespace: Namespaces = None
) -> Response:
    return await _stream(call, thread_id, body, namespace)


@routes.post("/threads/{thread_id}/runs", response_model=schemas.Run)
async def create_run(call: Call, thread_id: ThreadIdInPath, body: RunRequest) -> Response:
    return await _background(call, thread_id, body)


@routes.post("/runs/wait", responses=RESULT_DOCS)
async def wait_for_threadless_run(call: Call, body: RunRequest) -> Response:
    return await _wait(call, None, body)


@routes.post("/runs/stream", responses=SSE_DOCS, response_class=Response)
async def stream_threadless_run(call: Call, body: RunRequest, namespace: Namespaces = None) -> Response:
    return await _stream(call, None, body, namespace)


@routes.post("/runs", response_model=schemas.Run)
async def create_threadless_run(call: Call, body: RunRequest) -> Response:
    return await _background(call, None, body)


async def _start(call: Call, thread_id: str | None, body: RunRequest) -> Started:
    return await start_run(
        call.service, call.caller, thread_id, with_headers(call, body), call.headers.get("idempotency-key")
    )


async def _background(call: Call, thread_id: str | None, body: RunRequest) -> Response:
    run = (await _start(call, thread_id, body)).run
    return reply(run_view(run), headers=run_links(call, run))


async def _wait(call: Call, thread_id: str | None, body: RunRequest) -> Response:
    started = await _start(call, thread_id, body)
    return ResultResponse(call, started, _on_disconnect(call, started, body))


async def _stream(
    call: Call, thread_id: str | None, body: RunRequest, namespaces: list[str] | None
) -> Response:
    started = await _start(call, thread_id, body)
    rejoin = "stream?after=-1" + "".join(f"&namespace={quote(each, safe='')}" for each in namespaces or ())
    frames = filtered(call.service.hub.follow(started.run, START, started.log), namespaces=namespaces or ())
    return event_stream(
        call, frames, run_links(call, started.run, rejoin), _on_disconnect(call, started, body)
    )


def _on_disconnect(call: Call, started: Started, body: RunRequest) -> OnDisconnect:
    return (
        partial(cancel_as_abandoned, call.service, call.caller, started.run)
        if body.on_disconnect == "cancel"
        else None
    )
