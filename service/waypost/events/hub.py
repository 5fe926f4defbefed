"""Follows any run: from memory while this process executes it, else from the database."""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial

from waypost.checkpoints.large_values import LargeValues
from waypost.db.events import Position, Progress, StoredEvents, events_after, get_progress
from waypost.db.pool import Database, patiently
from waypost.db.runs import get_run
from waypost.domain.access import EVERYTHING
from waypost.domain.deltas import restore
from waypost.domain.errors import NotFound
from waypost.domain.runs import Result, Run
from waypost.events.frames import START, closing_frames, gap, split_frames
from waypost.events.live import LiveLog

_POLL_SECONDS = 0.03
_DELETED = Progress("interrupted", 10**8, None, START, expired=False)


class Hub:
    """Other replicas' runs are polled for, all in one query. That needs no LISTEN, which poolers drop."""

    def __init__(self, db: Database, large_values: LargeValues) -> None:
        self._db = db
        self._large_values = large_values
        self._live: dict[str, LiveLog] = {}
        self._watchers: dict[str, dict[asyncio.Future[Progress | None], Progress]] = {}
        self._watched = asyncio.Event()

    def open(self, run: Run) -> LiveLog:
        log = self._live[run.run_id] = LiveLog(run)
        for watcher in self._watchers.get(run.run_id, ()):
            if not watcher.done():
                watcher.set_result(None)
        return log

    def close(self, log: LiveLog, result: Result | None) -> None:
        if self._live.get(log.run.run_id) is log:
            del self._live[log.run.run_id]
        log.close(result)

    async def present(self, run: Run) -> Position:
        """The position from which only events that are still to come follow."""
        if log := self._live.get(run.run_id):
            return (log.run.attempt, log.readable)
        progress = await self._progress(run)
        return (progress.attempt + 1, 1) if progress.ended else progress.last

    async def follow(
        self, run: Run, position: Position, log: LiveLog | None = None
    ) -> AsyncIterator[list[bytes]]:
        """The frames after `position`, as many at a time as are ready, up to the run's `end`."""
        progress: Progress | None = None
        in_hole = False
        while True:
            log = log or self._live.get(run.run_id)
            if log and position == START and log.run.attempt == 1:
                position = (1, 0)
            while log and position[0] == log.run.attempt and (frames := log.after(position[1])) is not None:
                position = (position[0], position[1] + len(frames))
                if log.result:
                    yield frames + closing_frames(
                        run, position[0], log.result.status, log.result.error, position
                    )
                    return
                if frames:
                    yield frames
                elif log.closed.is_set():
                    break
                else:
                    await log.grown()

            # The status is read before the events, so that an ended run's are all there.
            progress = progress or await self._progress(run)
            if progress.last > position:
                for stored in await patiently(partial(events_after, self._db, run.run_id, position)):
                    last = (stored.attempt, stored.last_number)
                    if stored.data is not None:
                        yield await self._frames(run, stored, position)
                    elif not in_hole:
                        yield [gap(run, "too_large", last)]
                    position, in_hole = last, stored.data is None
                progress = None
            elif progress.ended:
                yield closing_frames(
                    run, progress.attempt, progress.status, progress.error, position, expired=progress.expired
                )
                return
            elif (log := self._live.get(run.run_id)) and position[0] < log.run.attempt <= progress.attempt:
                position, progress = (log.run.attempt, 0), None  # earlier attempts can store no more
            else:
                progress = await self._changed(run, progress)
            log = None

    async def result(self, run: Run, log: LiveLog | None = None) -> Result:
        progress: Progress | None = None
        while True:
            if log := log or self._live.get(run.run_id):
                await log.closed.wait()
                if log.result:
                    return log.result
            log, progress = None, progress or await self._progress(run)
            if progress.ended:
                return await patiently(partial(self._stored_result, run))
            progress = None if run.run_id in self._live else await self._changed(run, progress)

    async def poll(self) -> None:
        while True:
            if not self._watchers:
                self._watched.clear()
                await self._watched.wait()
            started = time.monotonic()
            asked = {run_id: dict(watchers) for run_id, watchers in self._watchers.items()}
            found = await patiently(partial(get_progress, self._db, list(asked)))
            for run_id, watchers in asked.items():
                progress = found.get(run_id, _DELETED)
                for watcher, seen in watchers.items():
                    if progress != seen and not watcher.done():
                        watcher.set_result(progress)
            # With thousands to ask about, leave most of the time to the work itself.
            await asyncio.sleep(max(_POLL_SECONDS, min(1, len(asked) / 200 * (time.monotonic() - started))))

    async def _progress(self, run: Run) -> Progress:
        return (await patiently(partial(get_progress, self._db, [run.run_id]))).get(run.run_id, _DELETED)

    async def _changed(self, run: Run, seen: Progress) -> Progress | None:
        """None when the run has started in this process."""
        watcher: asyncio.Future[Progress | None] = asyncio.get_running_loop().create_future()
        watchers = self._watchers.setdefault(run.run_id, {})
        watchers[watcher] = seen
        self._watched.set()
        try:
            return await watcher
        finally:
            del watchers[watcher]
            if not watchers:
                del self._watchers[run.run_id]

    async def _frames(self, run: Run, stored: StoredEvents, after: Position) -> list[bytes]:
        assert stored.data is not None
        try:
            base = await patiently(partial(self._large_values.read, run.thread_id, None, stored.base_id))
        except NotFound:  # rolled back, pruned or deleted since the row was read
            return [gap(run, "expired", (stored.attempt, stored.last_number))]
        frames = split_frames(restore(stored.data, base or b""))
        seen = after[1] - (stored.last_number - stored.count) if after[0] == stored.attempt else 0
        return frames[max(0, seen) :]

    async def _stored_result(self, run: Run) -> Result:
        ended = await get_run(self._db, run.run_id, EVERYTHING)
        if ended is None or ended.status in ("pending", "running"):
            return Result("interrupted")  # deleted with its thread
        output = await self._large_values.read(run.thread_id, ended.output, ended.output_id)
        return Result(ended.status, ended.error, output, ended.interrupts)
