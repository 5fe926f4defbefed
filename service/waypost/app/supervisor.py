"""Keeps several server processes on one socket, and replaces them when they die or their code changes.

uvicorn's supervisors run only its own server and stop it their own way, which would not drain the runs.
"""

import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future

import structlog

from waypost.app.banner import Announcer
from waypost.app.child import Child
from waypost.app.shutdown import Shutdown
from waypost.app.source_watch import changed_sources
from waypost.domain.errors import StartupError
from waypost.domain.settings import Settings
from waypost.runtime.project import Project

_TICK_SECONDS = 0.05
_RETRY_SECONDS = 2
_CLOSING_SECONDS = 15  # beyond the drain, for last writes and open requests

logger = structlog.get_logger()


class Supervisor:
    def __init__(self, settings: Settings, project: Project, listener: socket.socket) -> None:
        self._settings = settings.model_copy(update={"config": project.path})
        self._project = project
        self._listener = listener
        self._announce = Announcer()
        self._children: list[Child] = []
        self._starting = threading.Lock()  # an early Ctrl-C kills the children from another thread
        self._metrics_dir: str | None = None
        self._has_served = False
        self._stopping = False
        self._next_start = 0.0

    def run(self, database_url: Future[str], shutdown: Shutdown) -> None:
        if self._settings.workers > 1:
            folder = tempfile.TemporaryDirectory(prefix="waypost-metrics-", ignore_cleanup_errors=True)
            self._metrics_dir = shutdown.resources.enter_context(folder)
        shutdown.resources.callback(self._kill_all)
        first = self._fill_up()  # they import while Postgres starts
        url = database_url.result()
        shutdown.when_asked(self._stop_soon)
        for child in first:
            child.send(url)
        for changed in self._ticks():
            if self._stopping:
                break
            if changed:
                self._reload(changed)
            for child in list(self._children):
                self._look_after(child)
            for child in self._fill_up():
                child.send(url)
        self._drain_all()

    def _ticks(self) -> Iterator[list[str]]:
        if self._settings.reload:
            yield from changed_sources(self._project, _TICK_SECONDS)
        while True:
            time.sleep(_TICK_SECONDS)
            yield []

    def _fill_up(self) -> list[Child]:
        missing = self._settings.workers - sum(not child.outdated for child in self._children)
        with self._starting:
            if self._stopping or time.monotonic() < self._next_start:
                return []
            started = [Child(self._settings, self._listener, self._metrics_dir) for _ in range(missing)]
            self._children += started
        return started

    def _reload(self, changed: list[str]) -> None:
        logger.info("Reloading", changed=changed)
        self._next_start = 0
        for child in self._children:
            child.outdated = True  # it serves on until a new one does, so a mistake takes nothing down

    def _look_after(self, child: Child) -> None:
        is_alive = child.process.is_alive()  # first, so that the last words of a dead one are read
        if started := child.news():
            self._has_served = True
            self._announce(*started)
            if not child.outdated:
                self._retire_outdated()
        elif not is_alive:
            self._children.remove(child)
            if not (child.outdated or self._stopping):
                self._mourn(child)
        elif child.outdated and not (child.serving or child.stopping):
            child.stop()

    def _retire_outdated(self) -> None:
        if outdated := [child for child in self._children if child.outdated and not child.stopping]:
            for child in outdated:
                child.stop()
            logger.info("Reloaded")

    def _mourn(self, child: Child) -> None:
        code = child.process.exitcode
        if child.serving:
            logger.warning("A worker process ended, so another starts", pid=child.process.pid, exit_code=code)
            return
        failure = child.failure or StartupError(f"A worker process ended with code {code} while starting.")
        if self._settings.reload:
            meanwhile = "the previous code" if any(each.serving for each in self._children) else "nothing"
            logger.error(f"{failure.message}\nServing {meanwhile} until a file changes.")
            self._next_start = float("inf")
        elif self._has_served:
            logger.error("A worker process could not start, and will be tried again", cause=failure.message)
            self._next_start = time.monotonic() + _RETRY_SECONDS
        else:
            raise failure

    def _stop_soon(self) -> None:
        self._stopping = True

    def _drain_all(self) -> None:
        self._listener.close()
        for child in self._children:
            child.stop()
        deadline = time.monotonic() + self._settings.drain_seconds + _CLOSING_SECONDS
        while self._children and time.monotonic() < deadline:
            time.sleep(_TICK_SECONDS)
            for child in list(self._children):
                self._look_after(child)

    def _kill_all(self) -> None:
        with self._starting:
            self._stopping = True
        for child in list(self._children):
            child.process.kill()
            child.process.join()
