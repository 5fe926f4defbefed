"""uvicorn, set up to leave starting and stopping to us."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from sse_starlette.sse import AppStatus
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from waypost.domain.settings import Settings

_KEEP_ALIVE_SECONDS = 75  # longer than a proxy's, or it would reuse a connection that is just closing
_CLOSING_SECONDS = 2


class HttpServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        config = uvicorn.Config(
            app,
            http=_with_bounded_headers(settings.max_header_bytes),
            interface="asgi3",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            reset_contextvars=True,  # or a request could inherit the log fields of the one before it
            workers=settings.workers,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        super().__init__(config)

    @asynccontextmanager
    async def answering(self, listener: socket.socket) -> AsyncIterator[None]:
        serving = asyncio.create_task(self.serve([listener]))
        while not (self.started or serving.done()):  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        try:
            if self.started:
                yield
        finally:
            self.should_exit = AppStatus.should_exit = True
            await serving

    def send_clients_elsewhere(self) -> None:
        """To another process on the same socket. Replies that are under way go on."""
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.shutdown()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Requests are still answered while the runs drain, so stopping is not uvicorn's to begin."""
        yield


def _with_bounded_headers(most: int) -> type[asyncio.Protocol]:
    class BoundedHeaders(HttpToolsProtocol):
        """httptools keeps a URL or a header that never ends."""

        _head_bytes: int | None = 0  # None while a body is being read

        def data_received(self, data: bytes) -> None:
            if self._head_bytes is not None:
                self._head_bytes += len(data)
            super().data_received(data)
            if (self._head_bytes or 0) > most and not self.transport.is_closing():
                self.send_400_response(f"The URL and headers are over the limit of {most} bytes.")

        def on_headers_complete(self) -> None:
            self._head_bytes = None
            super().on_headers_complete()

        def on_message_complete(self) -> None:
            self._head_bytes = 0
            super().on_message_complete()

    return BoundedHeaders
