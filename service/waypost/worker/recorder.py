"""Stores an attempt's events and its outcome, through its journal."""

import asyncio
from bisect import bisect_left
from itertools import accumulate
from typing import Any

from waypost.checkpoints.journal import Journal
from waypost.checkpoints.large_values import LARGE_BYTES, to_base64
from waypost.checkpoints.rows import STATE
from waypost.domain.deltas import difference
from waypost.domain.encoding import encode, verbatim
from waypost.domain.runs import Outcome, Result, RunSpec
from waypost.domain.searchable import short_entries
from waypost.events.live import LiveLog
from waypost.runtime.streaming import Streamer
from waypost.worker.attempt import Standing

_EVENT_DELAY_SECONDS = 0.03  # how long events gather before they are stored, and so reach other replicas
_ROW_BYTES = 1024 * 1024  # a reader that is catching up holds a whole row


class Recorder:
    def __init__(self, journal: Journal, log: LiveLog, streamer: Streamer, max_stored_bytes: int) -> None:
        self._journal = journal
        self._log = log
        self._streamer = streamer
        self._room = max_stored_bytes
        self._timer: asyncio.TimerHandle | None = None
        self._last_flush: asyncio.Event | None = None
        log.on_unstored = self._store_soon
        journal.last_event = lambda: log.last_number

    async def finish(self, outcome: Outcome, standing: Standing | None, spec: RunSpec) -> tuple[Result, bool]:
        """Returns also whether the thread has another run waiting."""
        rows, output = self._journal.rows, None
        if standing:
            outcome.state = rows.add_document(standing.values_json)
            outcome.searchable = searchable(standing.values, standing.values_json)
            output = standing.output_json
            outcome.output = (
                outcome.state if output is standing.values_json else rows.add_document(output, is_state=False)
            )
            outcome.questions = standing.questions
        if outcome.questions:
            outcome.resume_with = encode(spec.settings()).decode()
            if interrupts := [each.as_interrupt() for each in outcome.questions if each.kind == "interrupt"]:
                outcome.interrupts = encode(interrupts).decode()
        self._log.withhold_further()
        for name, data in self._streamer.held:
            self._log.append(name, data)
        self._add_events()
        self.stop()
        reply = await self._journal.finish(outcome)
        if reply["status"] == "rollback":
            return Result("rollback"), reply["more"]
        return Result(outcome.status, outcome.error, output, outcome.interrupts), reply["more"]

    async def hand_over(self) -> None:
        self._add_events()
        self.stop()
        await self._journal.hand_over()

    def stop(self) -> None:
        self._log.on_unstored = lambda: None
        self._journal.on_next_commit = None
        if self._timer:
            self._timer.cancel()

    def _store_soon(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_EVENT_DELAY_SECONDS, self._store)

    def _store(self) -> None:
        if self._last_flush and not self._last_flush.is_set():
            self._journal.on_next_commit = self._store
            return
        self._log.forget_stored()
        if (state := self._streamer.values_json) and len(state) >= LARGE_BYTES:
            self._journal.rows.add_document(state)  # so that each `values` event costs only what changed
        self._add_events()
        self._last_flush = self._journal.flush()

    def _add_events(self) -> None:
        frames, first = self._log.take_unstored(), 0
        offsets = list(accumulate(map(len, frames), initial=0))
        while first < len(frames):
            end = min(len(frames), bisect_left(offsets, offsets[first] + _ROW_BYTES))
            self._add_row(frames[first:end], self._log.last_number - len(frames) + end)
            first = end

    def _add_row(self, frames: list[bytes], last_number: int) -> None:
        row: dict[str, Any] = {"last_number": last_number, "count": len(frames)}
        if self._room > 0:
            joined, base = b"".join(frames), self._journal.rows.latest.get(STATE)
            if base and 2 * len(joined) < len(base.content):
                base = None  # no copy of the state is among them
            data = difference(joined, base.content if base else b"")
            self._room -= len(data)
            row |= {"data": to_base64(data), "base_id": base and base.value_id}
        self._journal.rows.add("events", last_number, row)


def searchable(values: Any, json: bytes) -> Any:
    """What a thread search can match in SQL: all of a small state, and the short plain entries of a large one."""
    if len(json) < LARGE_BYTES and rb"\u0000" not in json:
        return verbatim(json)
    return verbatim(encode(short_entries(values)))
