"""The process's lease. It is renewed off the event loop, so that a node that blocks the loop keeps its run."""

import threading
import time
from typing import Any

import psycopg
import structlog

from waypost.db.pool import RETRY_SECONDS, connection_options
from waypost.db.workers import renew_lease

logger = structlog.get_logger()


class Lease:
    def __init__(self, url: str, worker_id: str, seconds: float) -> None:
        self._options = connection_options(url)
        self._worker_id = worker_id
        self._seconds = seconds
        self._connection: psycopg.Connection[Any] | None = None
        self._unbroken_since: float | None = None
        self._released = threading.Event()

    @property
    def is_steady(self) -> bool:
        """Whether others have had time to renew theirs. After an outage all leases are overdue, through no fault."""
        since = self._unbroken_since
        return since is not None and time.monotonic() - since >= self._seconds / 2

    def acquire(self) -> None:
        self._renew()
        threading.Thread(target=self._keep, name="lease", daemon=True).start()

    def release(self) -> None:
        self._released.set()

    def _keep(self) -> None:
        while not self._released.wait(self._seconds / 4 if self._connection else RETRY_SECONDS):
            self._renew()
        if self._connection:
            self._connection.close()

    def _renew(self) -> None:
        try:
            self._connection = self._connection or psycopg.connect(**self._options)
            was_good = renew_lease(self._connection, self._worker_id, self._seconds)
        except psycopg.Error as error:
            if self._connection:
                logger.warning("Lost the database", cause=str(error).splitlines()[0])
                self._connection.close()
            self._connection = self._unbroken_since = None
        else:
            if not was_good or self._unbroken_since is None:
                self._unbroken_since = time.monotonic()
