"""Everything that one attempt of a run writes: in order, through the shared writer, behind the fence."""

import asyncio
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any, cast

from langgraph.checkpoint.base import ChannelVersions, Checkpoint
from langgraph.checkpoint.serde.base import SerializerProtocol

from waypost.checkpoints.internals import INTERRUPT, NULL_TASK_ID, RESUME
from waypost.checkpoints.pauses import Pauses
from waypost.checkpoints.rows import Rows, Write
from waypost.db.lifecycle import save_if_attempt_current
from waypost.db.writer import Writer
from waypost.domain.runs import Assignment, Outcome, RunSpec

current_journal: ContextVar["Journal | None"] = ContextVar("current_journal", default=None)


class Fenced(Exception):
    """The run is no longer this attempt's to write."""


class Journal:
    """Two kinds of writes are held back, so that any attempt can be repeated with the same command.

    - A pause waits for the run's end. It is then recorded together with its reviews, and a repeated answer
      never finds a later question to land on.
    - A command's `update` and `goto` wait for the next checkpoint. Until then they are not applied at all.
    """

    def __init__(
        self,
        writer: Writer,
        assignment: Assignment,
        spec: RunSpec,
        on_broken: Callable[[BaseException], None],
    ) -> None:
        self.run = assignment.run
        self.rows = Rows()
        self.pauses = Pauses()
        self.head_id: str | None = None  # the latest root checkpoint that this attempt saved
        self.last_event: Callable[[], int] = lambda: 0  # the number of the attempt's latest event
        self._writer = writer
        self._on_broken = on_broken
        self._thread_was_empty = not assignment.has_checkpoints
        self._waits_for_each_step = spec.durability == "sync"
        self._has_command = bool(spec.update or spec.goto)
        self._namespaces: set[str] = set()
        self._held_pauses: list[Write] = []
        self._held_command: list[Write] = []
        self._last_checkpoint: dict[str, asyncio.Event] = {}
        self._sending: asyncio.Event | None = None
        self._next: asyncio.Event | None = None
        self._ending: dict[str, Any] = {}
        self._reply: dict[str, Any] = {}
        self._broken: BaseException | None = None
        self._refusal: BaseException | None = None

    def is_known_empty(self, ns: str) -> bool:
        """Saves the read that starts a new thread, and each call of a subgraph."""
        if ns in self._namespaces:
            return False
        # A task's id derives from its checkpoint's, so under one of ours nobody else has written.
        return self._thread_was_empty or (self.head_id is not None and ":" in ns.partition("|")[0])

    async def put_checkpoint(
        self,
        serde: SerializerProtocol,
        ns: str,
        parent_id: str | None,
        checkpoint: Checkpoint,
        metadata: dict[str, Any],
        new_versions: ChannelVersions,
    ) -> None:
        """Returns when the next step may start: once this checkpoint, or the one before it, is committed."""
        self._raise_if_closed()
        metadata["run_id"] = self.run.run_id
        if not ns:  # lets a client that knows only a checkpoint rejoin the stream from there
            checkpoint = cast(Checkpoint, {**checkpoint, "last_event": [self.run.attempt, self.last_event()]})
        try:
            self.rows.add_checkpoint(serde, ns, parent_id, checkpoint, metadata, new_versions)
        except Exception as error:
            self._refusal = error
            raise
        self._namespaces.add(ns)
        self.pauses.note_checkpoint(ns, checkpoint)
        if not ns:
            self.head_id = checkpoint["id"]
            self._release(self._held_command)
        previous, self._last_checkpoint[ns] = self._last_checkpoint.get(ns), self.flush()
        await self._committed(self._last_checkpoint[ns] if self._waits_for_each_step else previous)

    def put_writes(
        self, serde: SerializerProtocol, task: dict[str, str], writes: Sequence[tuple[str, Any]]
    ) -> None:
        self._raise_if_closed()
        channels = {channel for channel, _ in writes}
        if INTERRUPT not in channels:
            # Only a task that asks again needs its answers. After a failure or a rollback a saved one would
            # be replayed, and a corrected one could never get through.
            writes = [write for write in writes if write[0] != RESUME]
        try:
            encoded = self.rows.encode_writes(serde, task, writes)
        except Exception as error:
            self._refusal = error  # or a later checkpoint would pass over the missing write
            raise
        if INTERRUPT in channels:
            self._held_pauses += encoded
            self.pauses.note_interrupts(task, [value for channel, value in writes if channel == INTERRUPT])
        elif self._has_command and task["task"] == NULL_TASK_ID and self.head_id is None:
            self._held_command += encoded
        else:
            self.rows.add_writes(encoded)
            self.flush()

    def flush(self) -> asyncio.Event:
        """Sends the rows so far. The event is set when they are committed, or never will be."""
        if self._next is None:
            self._next = asyncio.Event()
            if self._broken:
                self._next.set()
            elif self._sending is None:
                self._submit()
        return self._next

    async def drain(self) -> None:
        """Waits until a read from the database would see all but the held writes."""
        await self._committed(self.flush() if self.rows else self._next or self._sending)

    def stop_accepting(self) -> None:
        """A cancelled node may live on in its thread, but can write no more."""
        self._refusal = Fenced()

    def release_command(self) -> None:
        """For a run that paused again in its first step. After a failure the command stays unapplied."""
        self._release(self._held_command)

    async def finish(self, outcome: Outcome) -> dict[str, Any]:
        self._release(self._held_pauses)
        return await self._end({"outcome": outcome})

    async def hand_over(self) -> None:
        await self._end({"hand_over": True})

    async def _end(self, ending: dict[str, Any]) -> dict[str, Any]:
        self._ending = ending
        await self._committed(self.flush())
        return self._reply

    def _release(self, held: list[Write]) -> None:
        if held:
            self.rows.add_writes(held)
            held.clear()

    async def _committed(self, batch: asyncio.Event | None) -> None:
        if batch:
            await batch.wait()
        if self._broken:
            raise self._broken

    def _raise_if_closed(self) -> None:
        if error := self._broken or self._refusal:
            raise error

    def _submit(self) -> None:
        run = self.run
        saved = save_if_attempt_current(self._writer, run.thread_id, run.run_id, run.attempt, self._take)
        saved.add_done_callback(self._on_saved)

    def _take(self) -> dict[str, Any]:
        self._sending, self._next = self._next, None
        return self.rows.take() | self._ending

    def _on_saved(self, saved: asyncio.Future[dict[str, Any]]) -> None:
        sent, self._sending = self._sending, None
        assert sent is not None
        self._broken = saved.exception() or (Fenced() if "refused" in saved.result() else None)
        sent.set()
        if self._broken:
            if self._next:
                self._next.set()
            self._on_broken(self._broken)
        else:
            self._reply = saved.result()
            if self._next:
                self._submit()
