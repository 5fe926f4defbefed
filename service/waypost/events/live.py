"""The recent events of an attempt that this process is executing."""

import asyncio
from collections.abc import Callable

from waypost.domain.runs import Result, Run
from waypost.events.frames import frame

_KEPT_BYTES = 256 * 1024  # of events that are stored already; a slower reader gets them from the database
_WAKE_SECONDS_PER_READER = 0.0002
_MAX_WAKE_SECONDS = 0.1
_FEW_READERS = 4


class LiveLog:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.last_number = 0
        self.result: Result | None = None  # None after `closed`: the run goes on elsewhere
        self.closed = asyncio.Event()
        self.on_unstored: Callable[[], None] = lambda: None
        self._frames: list[bytes] = []
        self._forgotten = 0
        self._taken = 0
        self._readable: int | None = None
        self._grew: asyncio.Event | None = None
        self._waiting = 0
        self._wake_timer: asyncio.TimerHandle | None = None

    def append(self, name: str, data: bytes) -> None:
        number = self.last_number = self.last_number + 1
        self._frames.append(frame(name, data, self.run.seq, (self.run.attempt, number)))
        if number == self._taken + 1:
            self.on_unstored()
        if not self._waiting:
            return
        if self._waiting <= _FEW_READERS:
            self._wake()
        elif not self._wake_timer:  # each reader costs a write, so let that write carry many events
            delay = min(_MAX_WAKE_SECONDS, self._waiting * _WAKE_SECONDS_PER_READER)
            self._wake_timer = asyncio.get_running_loop().call_later(delay, self._wake)

    def withhold_further(self) -> None:
        """Readers get the events from here on only if `close` has a result."""
        self._readable = self.last_number

    def close(self, result: Result | None) -> None:
        self.result = result
        if result:
            self._readable = None
        self.closed.set()
        self._wake()

    @property
    def readable(self) -> int:
        return self.last_number if self._readable is None else self._readable

    def after(self, number: int) -> list[bytes] | None:
        """None if some of them are only in the database by now."""
        if number < self._forgotten:
            return None
        return self._frames[number - self._forgotten : self.readable - self._forgotten]

    async def grown(self) -> None:
        self._grew = self._grew or asyncio.Event()
        self._waiting += 1
        await self._grew.wait()

    def take_unstored(self) -> list[bytes]:
        frames, self._taken = self._frames[self._taken - self._forgotten :], self.last_number
        return frames

    def forget_stored(self) -> None:
        """To be called when all that was taken is committed."""
        kept, index = 0, self._taken - self._forgotten
        while index and (kept := kept + len(self._frames[index - 1])) <= _KEPT_BYTES:
            index -= 1
        del self._frames[:index]
        self._forgotten += index

    def _wake(self) -> None:
        if self._wake_timer:
            self._wake_timer.cancel()
            self._wake_timer = None
        if self._grew:
            self._grew.set()
            self._grew, self._waiting = None, 0
