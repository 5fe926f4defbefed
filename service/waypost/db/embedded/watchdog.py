"""Starts the embedded Postgres again when it is killed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import structlog

from waypost.db.embedded.sharing import restart_if_killed
from waypost.domain.errors import StartupError

logger = structlog.get_logger()

_CHECK_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 30


@contextmanager
def kept_running(data_dir: Path) -> Iterator[None]:
    """Use inside `embedded_postgres`. Leaving waits for a restart under way, so none can follow the stop."""
    leaving = threading.Event()
    watcher = threading.Thread(target=_watch, args=(data_dir, leaving), name="postgres-watchdog", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        leaving.set()
        watcher.join()


def _watch(data_dir: Path, leaving: threading.Event) -> None:
    pause = _CHECK_SECONDS
    while not leaving.wait(pause):
        try:
            if restart_if_killed(data_dir):
                logger.warning("The embedded Postgres had died, and was started again")
            pause = _CHECK_SECONDS
        except (StartupError, OSError) as error:
            # Often passing: Postgres refuses to start while a backend of the killed server is still busy.
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
            logger.error("The embedded Postgres has died and did not start", cause=str(error), retry_in=pause)
