"""The process's lease. It is renewed off the event loop, so that a node that blocks the loop keeps its run."""

import threading
from datetime import datetime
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
        self._unbroken: tuple[datetime, datetime] | None = None  # its first and last renewal with none missed
        self._released = threading.Event()

    @property
    def witnessed_until(self) -> datetime | None:
        """The latest time by which others, too, could have renewed. After an outage all leases are overdue."""
        if (span := self._unbroken) and (span[1] - span[0]).total_seconds() >= self._seconds / 2:
            return span[1]
        return None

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
            now = renew_lease(self._connection, self._worker_id, self._seconds)
        except psycopg.Error as error:
            if self._connection:
                logger.warning("Lost the database", cause=str(error).splitlines()[0])
                self._connection.close()
            self._connection = self._unbroken = None
        else:
            first, last = self._unbroken or (now, now)
            self._unbroken = (first if (now - last).total_seconds() < self._seconds / 2 else now, now)
