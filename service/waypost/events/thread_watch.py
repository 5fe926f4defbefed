"""Waits for threads' next runs, whichever replica accepts them. One query serves all who wait."""

import asyncio
import time
from functools import partial

from waypost.db.pool import Database, patiently
from waypost.db.thread_runs import latest_run_seqs

_POLL_SECONDS = 0.1
_REST_PER_SECOND_OF_WORK = 20  # however many wait, polling takes at most a twentieth of the time
_MAX_POLL_SECONDS = 2


class ThreadWatch:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._waiting: dict[asyncio.Future[None], tuple[str, int]] = {}
        self._someone_waits = asyncio.Event()

    async def changed(self, thread_id: str, seq: int) -> None:
        """Returns when the thread has a run after `seq`, or is gone."""
        waiter: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting[waiter] = (thread_id, seq)
        self._someone_waits.set()
        try:
            await waiter
        finally:
            del self._waiting[waiter]

    async def poll(self) -> None:
        while True:
            if not self._waiting:
                self._someone_waits.clear()
                await self._someone_waits.wait()
            started, asked = time.monotonic(), dict(self._waiting)
            thread_ids = list({thread_id for thread_id, _ in asked.values()})
            latest = await patiently(partial(latest_run_seqs, self._db, thread_ids))
            for waiter, (thread_id, seq) in asked.items():
                if (thread_id not in latest or latest[thread_id] > seq) and not waiter.done():
                    waiter.set_result(None)
            rest = _REST_PER_SECOND_OF_WORK * (time.monotonic() - started)
            await asyncio.sleep(min(_MAX_POLL_SECONDS, max(_POLL_SECONDS, rest)))
