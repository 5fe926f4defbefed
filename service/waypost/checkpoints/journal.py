"""Everything that one attempt of a run writes: in order, through the shared writer, behind the fence."""

import asyncio
import time
from collections.abc import Callable, Sequence, Set
from contextvars import ContextVar
from typing import Any, cast

from langgraph.checkpoint.base import ChannelVersions, Checkpoint
from langgraph.checkpoint.serde.base import SerializerProtocol

from waypost.checkpoints.internals import INTERRUPT, NULL_TASK_ID, RESUME, TASKS
from waypost.checkpoints.pauses import Pauses
from waypost.checkpoints.rows import Rows, Write
from waypost.db.lifecycle import save_if_attempt_current
from waypost.db.writer import Writer
from waypost.domain.runs import Assignment, Outcome, RunSpec

_END_SECONDS = 0.005  # the end can be slow to come, as when a factory closes its resources
_LANGGRAPHS_METADATA = ("source", "step", "parents")

current_journal: ContextVar["Journal | None"] = ContextVar("current_journal", default=None)


class Fenced(Exception):
    """The run is no longer this attempt's to write."""


class Journal:
    """Two kinds of writes are held back, so that any attempt can be repeated with the same command.

    - A pause waits for the run's end. It is then recorded together with its reviews, and a repeated answer
      never finds a later question to land on.
    - A command's `update` and `goto` wait for the next checkpoint. Until then they are not applied at all.
    """

    def __init__(self, writer: Writer, assignment: Assignment, spec: RunSpec) -> None:
        self.run = assignment.run
        self.rows = Rows()
        self.pauses = Pauses()
        self.head_id: str | None = None  # the latest root checkpoint that this attempt saved
        self.last_event: Callable[[], int] = lambda: 0  # the number of the attempt's latest event
        self.triggers: Set[str] | None = None  # the root graph's channels that start a node
        self.reached_end = False  # its latest checkpoint starts none
        self.on_task_end: Callable[[str, float], None] | None = None  # with its node and seconds
        self.on_broken: Callable[[], None] | None = None
        self.on_next_commit: Callable[[], None] | None = None
        self._private_keys = spec.private
        self._writer = writer
        self._thread_was_empty = not assignment.has_checkpoints
        self._head = assignment.head
        self._waits_for_each_step = spec.durability == "sync"
        self._has_command = bool(spec.update or spec.goto)
        self._namespaces: set[str] = set()
        self._held_pauses: list[Write] = []
        self._held_command: list[Write] = []
        self._last_checkpoint: dict[str, asyncio.Event] = {}
        self._sending: asyncio.Event | None = None
        self._next: asyncio.Event | None = None
        self._submitted: asyncio.Future[Any] | None = None  # `_next`, while it waits in the writer
        self._late_end: asyncio.TimerHandle | None = None
        self._began = time.monotonic()
        self._step_began: dict[str, float] = {}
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

    def take_head(self) -> dict[str, Any] | None:
        """The thread's latest checkpoint as it came with the run. It serves one read, before any write."""
        head, self._head = self._head, None
        return head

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
        self._begin_write()
        metadata["run_id"] = self.run.run_id
        for key in self._private_keys:  # LangGraph copies the config's plain values here
            if key not in _LANGGRAPHS_METADATA:
                metadata.pop(key, None)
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
            self.reached_end = self._starts_no_node(checkpoint)
            self._release(self._held_command)
        await self._hold_back(ns, is_input=metadata.get("source") == "input")
        self._step_began[ns] = time.monotonic()

    async def _hold_back(self, ns: str, *, is_input: bool) -> None:
        """Keeps the run at most one step ahead of what is committed."""
        if not ns and self.reached_end:
            self._wait_for_the_end()
            return
        previous, batch = self._last_checkpoint.get(ns), self.flush()
        if not is_input:  # which can be made again from the run's row
            self._last_checkpoint[ns] = batch
        if awaited := batch if self._waits_for_each_step else previous:
            await self._committed(awaited)

    def _wait_for_the_end(self) -> None:
        """No step follows, so the run's end is about to commit everything. Rows that have not left go with it."""
        if self._submitted:
            self._submitted.cancel()
            self._submitted = None
        self._late_end = asyncio.get_running_loop().call_later(_END_SECONDS, self.flush)

    def put_writes(
        self, serde: SerializerProtocol, task: dict[str, str], writes: Sequence[tuple[str, Any]]
    ) -> None:
        self._begin_write()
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
        if self.on_task_end and task["path"]:
            seconds = time.monotonic() - self._step_began.get(task["ns"], self._began)
            self.on_task_end(self.pauses.node_of(task), seconds)

    def flush(self) -> asyncio.Event:
        """Sends the rows so far. The event is set when they are committed, or never will be."""
        if self._next is None:
            self._next = asyncio.Event()
            if self._broken:
                self._next.set()
        if not (self._submitted or self._sending or self._broken):
            self._submit()
        return self._next

    async def drain(self) -> None:
        """Waits until a read from the database would see all but the held writes."""
        await self._committed(self.flush() if self.rows or self._next else self._sending)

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
        if self._late_end:
            self._late_end.cancel()
        await self._committed(self.flush())
        return self._reply

    def _starts_no_node(self, checkpoint: Checkpoint) -> bool:
        updated = checkpoint.get("updated_channels")
        if self.triggers is None or not updated or checkpoint["channel_values"].get(TASKS):
            return False
        return self.triggers.isdisjoint(updated)

    def _release(self, held: list[Write]) -> None:
        if held:
            self.rows.add_writes(held)
            held.clear()

    async def _committed(self, batch: asyncio.Event | None) -> None:
        if batch:
            await batch.wait()
        if self._broken:
            raise self._broken

    def _begin_write(self) -> None:
        self._head = None
        if error := self._broken or self._refusal:
            raise error

    def _submit(self) -> None:
        run = self.run
        self._submitted = save_if_attempt_current(
            self._writer, run.thread_id, run.run_id, run.attempt, self._take
        )
        self._submitted.add_done_callback(self._on_saved)

    def _take(self) -> dict[str, Any]:
        self._sending, self._next, self._submitted = self._next, None, None
        return self.rows.take() | self._ending

    def _on_saved(self, saved: asyncio.Future[dict[str, Any]]) -> None:
        if saved.cancelled():
            return
        sent, self._sending = self._sending, None
        assert sent is not None
        self._broken = saved.exception() or (Fenced() if "refused" in saved.result() else None)
        sent.set()
        if self._broken:
            if self._next:
                self._next.set()
            if self.on_broken:
                self.on_broken()
        else:
            self._reply = saved.result()
            if self._next:
                self._submit()
            call, self.on_next_commit = self.on_next_commit, None
            if call:
                call()
