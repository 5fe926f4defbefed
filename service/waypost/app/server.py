"""One server process, from its start to its orderly end."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import uvicorn
from sse_starlette.sse import AppStatus

from waypost.api.application import create_app
from waypost.api.gate import is_loopback
from waypost.app.assembly import open_service, running, start_duties
from waypost.app.banner import banner
from waypost.app.database import migrated_database
from waypost.dashboard import pages
from waypost.db.keys import any_key_was_created, create_key_if_name_free
from waypost.domain.errors import StartupError
from waypost.domain.settings import Settings
from waypost.operations.service import Service
from waypost.runtime.check import check_review_rules
from waypost.runtime.graphs import Graphs
from waypost.runtime.project import Project

_KEEP_ALIVE_SECONDS = 75  # longer than a proxy's, or it would reuse a connection that is just closing
_CLOSING_SECONDS = 2


class _HttpServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Requests are still answered while the runs drain, so stopping is not uvicorn's to begin."""
        yield


def serve(settings: Settings, project: Project, listener: socket.socket) -> None:
    graphs = Graphs(project)
    if problems := check_review_rules(project.config.reviews, graphs):
        raise StartupError("\n".join(problems))
    with migrated_database(settings) as url:
        loop = new_event_loop()
        loop.set_default_executor(ThreadPoolExecutor(settings.max_sync_threads, thread_name_prefix="node"))
        loop.run_until_complete(_serve(settings, graphs, url, listener))


def new_event_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.SelectorEventLoop()  # psycopg does not work with the default one there
    import uvloop

    return uvloop.new_event_loop()


async def _serve(settings: Settings, graphs: Graphs, url: str, listener: socket.socket) -> None:
    async with open_service(settings, graphs, url) as service:
        new_key = await _key_if_exposed(service, listener)
        config = uvicorn.Config(
            create_app(service, pages.routes()),
            interface="asgi3",
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_CLOSING_SECONDS,
        )
        server, stop = _HttpServer(config), _stop_on_signal()
        needs_key = await service.access.credentials_required()
        # What was loaded so far lives for good, and collecting less often is a large part of the speed.
        gc.freeze()
        gc.set_threshold(50_000, 20, 20)
        async with running(await start_duties(service)):
            serving = asyncio.create_task(server.serve([listener]))
            serving.add_done_callback(lambda _: stop.set())
            print(banner(settings, graphs, needs_key=needs_key, new_key=new_key), flush=True)
            await stop.wait()
            await service.worker.drain()
            server.should_exit = AppStatus.should_exit = True
            await serving


def _stop_on_signal() -> asyncio.Event:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def on_signal(number: int, _: object) -> None:
        if stop.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt  # a second Ctrl-C; the runs go on from their checkpoints at the next start
        loop.call_soon_threadsafe(stop.set)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)
    return stop


async def _key_if_exposed(service: Service, listener: socket.socket) -> str | None:
    if is_loopback(listener.getsockname()[0]) or service.config.auth or await any_key_was_created(service.db):
        return None
    return await create_key_if_name_free(service.db, "admin", "admin")
