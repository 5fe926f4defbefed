"""The process's one writer: it commits all changes that are waiting together, whenever it is idle."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson
import psycopg

from waypost.db.pool import RETRY_SECONDS, Database, HeldConnection
from waypost.domain.errors import Unavailable

_MAX_LULL_WAIT_SECONDS = 0.001
_HOLD_SECONDS = 0.05
_WORTH_HALVING = 16
_SMALLEST_PART = 24
_MOST_PARTS = 16
_SECONDS_PER_CHANGE = 0.0004  # more than Postgres takes, or parts would grow by their own length
_QUIET_TURNS = 4  # a task that is woken through futures takes a few turns to get going
_QUIET_TURN_SECONDS = 0.00003
_MAX_BATCH_BYTES = 8 * 1024 * 1024
# A thread that something slow has locked must not hold up the others for long.
_TOGETHER = "SELECT waypost.apply_changes($1::jsonb) FROM set_config('lock_timeout', '250ms', true)"
_ALONE = "SELECT waypost.apply_changes(%s::jsonb)"


@dataclass(slots=True)
class _Change:
    thread_id: str
    build: Callable[[], dict[str, Any]]
    repeatable: bool
    result: asyncio.Future[Any]
    json: bytes = b""


class Writer:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._connection = HeldConnection(db)
        self._waiting: deque[_Change] = deque()
        self._last_wait = 0.0  # for how long the last commit left this process with nothing to do
        self._wake = asyncio.Event()
        self._retries: set[asyncio.Task[None]] = set()

    def submit(
        self, thread_id: str, build: Callable[[], dict[str, Any]], *, repeatable: bool = False
    ) -> asyncio.Future[Any]:
        """The result of `waypost.apply_changes` for one change, once it is committed.

        `build` is called when the batch leaves; until then, cancelling the result withdraws the change.
        A repeatable change waits out a database outage.
        """
        change = _Change(thread_id, build, repeatable, asyncio.get_running_loop().create_future())
        self._queue(change)
        return change.result

    async def run(self) -> None:
        try:
            while True:
                await self._until_changes_wait()
                await _lull()
                for count in self._batch_sizes():
                    if batch := self._take_batch(count):
                        idle_before = _idle_seconds()
                        await self._commit(batch)
                        self._last_wait = _idle_seconds() - idle_before
        finally:
            for retry in self._retries:
                retry.cancel()
            await self._connection.release()

    async def _until_changes_wait(self) -> None:
        """The connection is kept only through a short pause."""
        if not self._waiting:
            self._wake.clear()
            timer = asyncio.get_running_loop().call_later(_HOLD_SECONDS, self._wake.set)
            await self._wake.wait()
            timer.cancel()
        while not self._waiting:
            self._wake.clear()
            await self._connection.release()
            await self._wake.wait()

    def _batch_sizes(self) -> list[int]:
        """Many go in parts, so that those of one have work while the next is written.

        When the database is slow or away, a part has to carry more.
        """
        part = max(
            _SMALLEST_PART, len(self._waiting) // _MOST_PARTS, int(self._last_wait / _SECONDS_PER_CHANGE)
        )
        count = min(len(self._waiting), 2 * part)
        return [count] if count < _WORTH_HALVING else [count // 2, count - count // 2]

    def _take_batch(self, count: int) -> list[_Change]:
        batch: list[_Change] = []
        size = 0
        while self._waiting and len(batch) < count and size < _MAX_BATCH_BYTES:
            change = self._waiting.popleft()
            if change.result.cancelled() and not change.json:
                continue
            try:
                change.json = change.json or orjson.dumps(change.build())
            except Exception as error:
                _fail(change, error)
            else:
                batch.append(change)
                size += len(change.json)
        batch.sort(key=lambda change: change.thread_id)  # the order of locks
        return batch

    async def _commit(self, batch: list[_Change], *, alone: bool = False) -> None:
        params = [(b"[%b]" % b",".join([change.json for change in batch])).decode()]
        try:
            results = await (
                self._db.value(_ALONE, params) if alone else self._connection.value(_TOGETHER, params)
            )
        except Unavailable as error:
            for change in batch:
                if change.repeatable:
                    asyncio.get_running_loop().call_later(RETRY_SECONDS, self._queue, change)
                else:
                    _fail(change, error)
        except psycopg.Error as error:
            for change in batch:
                if not alone:  # one by one, so that a bad change fails only itself
                    retry = asyncio.create_task(self._commit([change], alone=True))
                    self._retries.add(retry)
                    retry.add_done_callback(self._retries.discard)
                elif change.repeatable and _is_passing(error):
                    asyncio.get_running_loop().call_later(RETRY_SECONDS, self._queue, change)
                else:
                    _fail(change, error)
        else:
            for change, result in zip(batch, results, strict=True):
                if not change.result.done():
                    change.result.set_result(result)

    def _queue(self, change: _Change) -> None:
        self._waiting.append(change)
        self._wake.set()


async def _lull() -> None:
    """Returns once the event loop has nothing else to do, or has been busy for a millisecond.

    A commit costs about the same whatever it holds, and what is running now is about to add to it.
    """
    began = last = time.perf_counter()
    quiet_turns = 0
    while quiet_turns < _QUIET_TURNS and last - began < _MAX_LULL_WAIT_SECONDS:
        await asyncio.sleep(0)
        now = time.perf_counter()
        quiet_turns, last = quiet_turns + 1 if now - last < _QUIET_TURN_SECONDS else 0, now


def _idle_seconds() -> float:
    return time.perf_counter() - time.thread_time()


def _is_passing(error: psycopg.Error) -> bool:
    """A deadlock, a full disk, a lock or statement timeout: no fault of the change itself."""
    return (error.sqlstate or "")[:2] in ("40", "53", "55", "57")


def _fail(change: _Change, error: BaseException) -> None:
    if not change.result.done():
        change.result.set_exception(error)
