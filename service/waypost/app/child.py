"""A server process under a supervisor, and the pipe between the two.

The supervisor sends the database's URL and, some day, `STOP`. The process sends `Started` or a `StartupError`.
"""

import gc
import multiprocessing
import os
import shutil
import signal
import socket
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import NamedTuple

from waypost.app.logs import configure_logs
from waypost.app.shutdown import Shutdown
from waypost.domain.errors import StartupError, WaypostError
from waypost.domain.settings import Settings
from waypost.runtime.project import load_project

STOP = None


class Started(NamedTuple):
    banner: str
    new_key: str | None


class Child:
    """The supervisor's end."""

    def __init__(self, settings: Settings, listener: socket.socket, metrics_dir: str | None) -> None:
        self.serving = False
        self.outdated = False  # the code has changed since it started
        self.stopping = False
        self.failure: StartupError | None = None
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        self.process = context.Process(target=_main, args=(settings, listener, other_end, metrics_dir))
        # Ctrl-C reaches the whole process group. The child inherits this, and so has no traceback to show.
        _hold_ctrl_c(True)
        try:
            self.process.start()
        finally:
            _hold_ctrl_c(False)
        other_end.close()

    def send(self, message: str | None) -> None:
        with suppress(OSError):  # it has died, as the supervisor is about to find
            self._pipe.send(message)

    def stop(self) -> None:
        self.stopping = True
        self.send(STOP)

    def news(self) -> Started | None:
        with suppress(EOFError, OSError):
            if self._pipe.poll():
                message: Started | StartupError = self._pipe.recv()
                if isinstance(message, Started):
                    self.serving = True
                    return message
                self.failure = message
        return None


def _hold_ctrl_c(held: bool) -> None:
    """One that comes meanwhile is delivered later. Ignoring it would lose it."""
    if sys.platform == "win32":
        return
    if held:
        resource_tracker.ensure_running()  # now, as starting it ends the hold
    signal.pthread_sigmask(signal.SIG_BLOCK if held else signal.SIG_UNBLOCK, [signal.SIGINT])


def _main(settings: Settings, listener: socket.socket, pipe: Connection, metrics_dir: str | None) -> None:
    gc.disable()
    database_url: Future[str] = Future()
    with Shutdown() as shutdown:
        signal.signal(signal.SIGINT, lambda *_: None)  # the supervisor says what Ctrl-C means
        _hold_ctrl_c(False)
        threading.Thread(target=_obey, args=(pipe, database_url, shutdown, metrics_dir), daemon=True).start()
        if metrics_dir:
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics_dir
        configure_logs(settings.log_level, settings.log_format)
        try:
            project = load_project(settings.config)

            from waypost.app.server import serve

            serve(
                settings, project, listener, database_url, shutdown, lambda *said: pipe.send(Started(*said))
            )
        except WaypostError as error:
            pipe.send(StartupError(error.message))
            sys.exit(1)


def _obey(pipe: Connection, database_url: Future[str], shutdown: Shutdown, metrics_dir: str | None) -> None:
    with suppress(EOFError, OSError):
        while True:
            if (message := pipe.recv()) is STOP:
                shutdown.ask()
            else:
                database_url.set_result(message)
    # The supervisor was killed. Whatever restarts it needs the port, and other workers take over the runs.
    if metrics_dir:
        shutil.rmtree(metrics_dir, ignore_errors=True)
    os._exit(1)
