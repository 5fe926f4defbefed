"""Replies that last as long as a run: its stream, and the wait for its result."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any
from urllib.parse import quote

from fastapi import Response
from sse_starlette import EventSourceResponse, ServerSentEvent
from sse_starlette.sse import AppStatus
from starlette.types import Message, Receive, Scope, Send

from waypost.api.routing import Call
from waypost.domain.runs import Run
from waypost.domain.views import result_json
from waypost.operations.enqueue import Started

OnDisconnect = Callable[[], Awaitable[object]] | None

SSE_EVENT = {
    "type": "object",
    "required": ["event", "data"],
    "properties": {
        "event": {"type": "string"},
        "data": {"type": "string", "contentMediaType": "application/json"},
        "id": {"type": "string"},
    },
}
SSE_DOCS: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "Server-sent events, from `metadata` to `end`. Each has an id for `Last-Event-ID`.",
        "content": {
            "text/event-stream": {
                "itemSchema": SSE_EVENT,
                "example": 'event: metadata\ndata: {"run_id":"…","attempt":1}\nid: 7-1-1\n\n',
            }
        },
    }
}
RESULT_DOCS: dict[int | str, dict[str, Any]] = {
    200: {
        "description": "The final values, with `__interrupt__` if the run paused; or `__error__` if it failed.",
        "content": {"application/json": {"schema": {}, "example": {"answer": 42}}},
    }
}

_HEARTBEAT = ServerSentEvent(comment="heartbeat")
_QUICK_SECONDS = 0.25  # a run that is quicker gets its headers and result in one piece
_SHUTDOWN_CHECK_SECONDS = 0.5


def run_links(call: Call, run: Run, rejoin: str | None = None) -> dict[str, str]:
    """Clients take the run's id from Content-Location, and reconnect to Location."""
    path = f"/threads/{quote(run.thread_id, safe='')}/runs/{run.run_id}"
    return {"Content-Location": path} | ({"Location": call.link(f"{path}/{rejoin}")} if rejoin else {})


def event_stream(
    call: Call,
    frames: AsyncIterator[list[bytes]],
    headers: dict[str, str] | None = None,
    on_disconnect: OnDisconnect = None,
) -> Response:
    async def joined() -> AsyncIterator[bytes]:
        async for ready in frames:
            if ready:
                yield b"".join(ready)

    async def disconnected(_: Message) -> None:
        if on_disconnect:
            await on_disconnect()

    return EventSourceResponse(
        joined(),
        headers=headers,
        ping=call.service.settings.heartbeat_seconds,
        ping_message_factory=lambda: _HEARTBEAT,
        client_close_handler_callable=disconnected,
    )


class ResultResponse(Response):
    """Sends newlines until the result is there, so that no proxy takes the wait for a dead connection."""

    media_type = "application/json"

    def __init__(self, call: Call, started: Started, on_disconnect: OnDisconnect = None) -> None:
        super().__init__(headers=run_links(call, started.run, "join") | {"X-Accel-Buffering": "no"})
        self.raw_headers = [header for header in self.raw_headers if header[0] != b"content-length"]
        self._service = call.service
        self._started = started
        self._on_disconnect = on_disconnect

    async def body_when_ready(self) -> bytes:
        return result_json(await self._started.result(self._service))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = asyncio.ensure_future(self.body_when_ready())
        try:
            await asyncio.wait([body], timeout=_QUICK_SECONDS)
            if body.done():
                self.raw_headers.append((b"content-length", b"%d" % len(body.result())))
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            if body.done() or await self._keep_alive(body, receive, send):
                await send({"type": "http.response.body", "body": body.result()})
        finally:
            body.cancel()

    async def _keep_alive(self, body: asyncio.Future[bytes], receive: Receive, send: Send) -> bool:
        """False if the client left or the server is stopping. An unfinished reply makes the SDKs rejoin."""

        async def until_disconnect() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        gone: asyncio.Future[Any] = asyncio.ensure_future(until_disconnect())
        silent_for = 0.0
        try:
            while not (body.done() or gone.done() or AppStatus.should_exit):
                await asyncio.wait(
                    [body, gone], timeout=_SHUTDOWN_CHECK_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                if (
                    silent_for := silent_for + _SHUTDOWN_CHECK_SECONDS
                ) > self._service.settings.heartbeat_seconds:
                    await send({"type": "http.response.body", "body": b"\n", "more_body": True})
                    silent_for = 0
            if gone.done() and not body.done() and self._on_disconnect:
                await self._on_disconnect()
            return body.done()
        finally:
            gone.cancel()
