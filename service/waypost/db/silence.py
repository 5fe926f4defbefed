"""Notices a database that neither answers nor hangs up: a frozen host, a cut cable, a pooler that holds queries."""

import asyncio
import socket
from contextlib import suppress
from typing import Any

import psycopg
import structlog
from psycopg import AsyncConnection

_TICK_SECONDS = 0.25
# Counted in ticks and not by the clock, so that a node that blocks the event loop is not taken for an outage.
_TICKS_BEFORE_PROBE = 4
_TICKS_FOR_PROBE = 12

logger = structlog.get_logger()


class SilenceWatch:
    """While calls wait and none is answered, it asks on a new connection. A slow query or a lock is no silence."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.is_silent = False
        self.waiting: set[asyncio.Timeout] = set()  # of calls that have no connection yet
        self.answers = 0
        self.in_use: set[AsyncConnection[Any]] = set()
        self._options = options

    async def run(self) -> None:
        while True:
            answers = self.answers
            for _ in range(1 if self.is_silent else _TICKS_BEFORE_PROBE):
                await asyncio.sleep(_TICK_SECONDS)
            if self.is_silent or ((self.waiting or self.in_use) and self.answers == answers):
                self.is_silent = await self._probe_hangs() and self.answers == answers
                if self.is_silent and (self.waiting or self.in_use):
                    logger.warning("The database does not answer")
                    self.cut_waits_short(0)
                    for connection in self.in_use:
                        _hang_up(connection)

    def cut_waits_short(self, seconds: float) -> None:
        deadline = asyncio.get_running_loop().time() + seconds
        for wait in self.waiting:
            if not wait.expired() and deadline < (wait.when() or 0):
                wait.reschedule(deadline)

    async def _probe_hangs(self) -> bool:
        """A refusal is no silence: calls then fail by themselves, or the server merely has no free connection."""
        opened: list[AsyncConnection[Any]] = []

        async def ask() -> None:
            with suppress(psycopg.Error):
                opened.append(await AsyncConnection.connect(**self._options))
                await opened[0].execute("SELECT 1")

        probe = asyncio.create_task(ask())
        try:
            for _ in range(_TICKS_FOR_PROBE):
                await asyncio.wait([probe], timeout=_TICK_SECONDS)
            return not probe.done()
        finally:
            if not opened:
                probe.cancel()
            elif not probe.done():
                _hang_up(opened[0])
            await asyncio.wait([probe])
            if opened:
                await opened[0].close()


def _hang_up(connection: AsyncConnection[Any]) -> None:
    """Fails the call that waits on it. Cancelling that call would wait for the server to agree."""
    with (
        suppress(OSError, psycopg.OperationalError),
        socket.socket(fileno=socket.dup(connection.fileno())) as line,
    ):
        line.shutdown(socket.SHUT_RDWR)
