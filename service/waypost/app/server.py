"""One server process, from its start to its orderly end."""

import asyncio
import gc
import socket
import sys
from concurrent.futures import Future

import structlog
from starlette.types import ASGIApp

from waypost.api.application import create_app
from waypost.api.gate import is_loopback
from waypost.api.metrics import only_health_and_metrics
from waypost.app.assembly import open_service, running, start_duties
from waypost.app.banner import Announce, banner
from waypost.app.http_server import HttpServer
from waypost.app.shutdown import Shutdown
from waypost.app.sync_threads import SyncThreads
from waypost.app.tracing import export_traces_if_asked
from waypost.dashboard import pages
from waypost.db.keys import any_key_was_created, create_key_if_name_free
from waypost.domain.errors import StartupError
from waypost.domain.settings import Settings
from waypost.operations.service import Service
from waypost.runtime.check import check_review_rules
from waypost.runtime.graphs import Graphs
from waypost.runtime.project import Project

logger = structlog.get_logger()


def serve(
    settings: Settings,
    project: Project,
    listener: socket.socket,
    database_url: Future[str],
    shutdown: Shutdown,
    announce: Announce,
) -> None:
    graphs = Graphs(project)
    if problems := check_review_rules(project.config.reviews, graphs):
        raise StartupError("\n".join(problems))
    url = database_url.result()
    loop, stop = new_event_loop(), asyncio.Event()
    loop.set_default_executor(SyncThreads(settings.max_sync_threads))
    shutdown.when_asked(lambda: loop.call_soon_threadsafe(stop.set))
    _run_to_the_end(loop.create_task(_serve(settings, graphs, url, listener, stop, announce)))


def _run_to_the_end(main: asyncio.Task[None]) -> None:
    """`sys.exit()` in any task ends `run_until_complete`, and so one node could end every run."""
    loop = main.get_loop()
    main.add_done_callback(lambda _: loop.stop())
    while not main.done():
        try:
            loop.run_forever()
        except BaseException as error:
            logger.warning("An exception stopped the event loop, which goes on", cause=type(error).__name__)
    main.result()


def new_event_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.SelectorEventLoop()  # psycopg does not work with the default one there
    import uvloop

    return uvloop.new_event_loop()


async def _serve(
    settings: Settings,
    graphs: Graphs,
    url: str,
    listener: socket.socket,
    stop: asyncio.Event,
    announce: Announce,
) -> None:
    async with open_service(settings, graphs, url) as service:
        app = create_app(service, pages.routes())
        offered: ASGIApp = app
        if settings.role == "worker":
            offered = only_health_and_metrics(app, service.config.http.mount_prefix)
        server = HttpServer(offered, settings)
        async with app.lifespan():
            export_traces_if_asked()
            # What was loaded so far lives for good, and collecting less often is a large part of the speed.
            gc.freeze()
            gc.set_threshold(50_000, 20, 20)
            gc.enable()
            new_key = await _key_if_exposed(service, listener)
            needs_key = await service.access.credentials_required()
            async with running(await start_duties(service)), server.answering(listener):
                announce(banner(settings, graphs.project, needs_key=needs_key), new_key)
                await stop.wait()
                if settings.reload:
                    server.send_clients_elsewhere()
                await service.worker.drain()


async def _key_if_exposed(service: Service, listener: socket.socket) -> str | None:
    if is_loopback(listener.getsockname()[0]) or service.config.auth or await any_key_was_created(service.db):
        return None
    return await create_key_if_name_free(service.db, "admin", "admin")
