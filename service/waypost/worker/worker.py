"""Takes runs from the queue, and keeps this process's executions in step with the database."""

import asyncio
import contextvars
from collections.abc import Iterable
from contextlib import suppress
from uuid import uuid4

import structlog

from waypost.db import lifecycle, workers
from waypost.db.lifecycle import Accepted, NewRun, Refusal
from waypost.domain.errors import Unavailable
from waypost.domain.runs import Assignment, RunSpec
from waypost.domain.threads import Thread
from waypost.events.live import LiveLog
from waypost.worker.duties import Loop, attempt, every
from waypost.worker.engine import Engine
from waypost.worker.execution import SUSPECT_CRASHES, Execution
from waypost.worker.lease import Lease
from waypost.worker.meters import REFUSED_RUNS, TAKEOVERS
from waypost.worker.observation import note_origin
from waypost.worker.queue_limit import QueueLimit

_CLAIM_SECONDS = 0.1
_CLAIM_BATCH = 100
_CANCEL_CHECK_SECONDS = 0.2
_TAKEOVER_CHECK_SECONDS = 1
_LAST_WRITES_SECONDS = 4

logger = structlog.get_logger()


class Worker:
    def __init__(self, engine: Engine) -> None:
        self.id = str(uuid4())
        self.draining = False
        self._engine = engine
        self._executes = engine.settings.role != "api"
        self._lease = Lease(engine.db.url, self.id, engine.settings.lease_seconds)
        self._queue_limit = QueueLimit(engine.db, engine.settings.max_queued_runs)
        self._executions: dict[str, Execution] = {}
        self._tasks: set[asyncio.Task[bool]] = set()
        self._arriving = 0  # places kept for runs whose start is being committed
        self._backlog = False  # runs are waiting for room, and new ones must not pass them
        self._suspect_waits = False
        self._suspect: Execution | None = None
        self._strays: set[tuple[str, int]] = set()
        self._wake = asyncio.Event()

    async def start(self) -> list[Loop]:
        """Returns the loops to run for as long as the process serves."""
        if not self._executes:
            return []
        await asyncio.to_thread(self._lease.acquire)
        return [
            self._claim_forever(),
            every(_CANCEL_CHECK_SECONDS, self._obey_cancels),
            every(_TAKEOVER_CHECK_SECONDS, self._reconcile),
            every(3600, lambda: workers.forget_dead_workers(self._engine.db)),
        ]

    async def enqueue(self, new: NewRun) -> tuple[Accepted | Refusal, LiveLog | None]:
        """Accepts a run, and starts it here at once if its thread is free and there is room."""
        if self._counts_against_queue_limit(new):
            await self._queue_limit.take_place(new.created_by)
        note_origin(new.spec)
        here = self._can_start_here(new)
        limit = self._engine.settings.max_queued_runs_per_thread
        self._arriving += here
        try:
            accepted = await lifecycle.enqueue_run(self._engine.writer, new, self.id if here else None, limit)
        finally:
            self._arriving -= here
        if accepted == "queue_full":
            REFUSED_RUNS.labels("thread").inc()
        if not isinstance(accepted, Accepted):
            return accepted, None
        self.cancel(accepted.cancelled)
        if accepted.assignment.run.status == "running":
            return accepted, self._begin(accepted.assignment, new.spec).log
        self._wake.set()
        return accepted, None

    def cancel(self, run_ids: Iterable[str]) -> None:
        """For runs that the database has marked as cancelled."""
        for run_id in run_ids:
            if execution := self._executions.get(run_id):
                execution.stop("cancel")
            self._wake.set()

    async def drain(self) -> None:
        """Hands every run back to the queue: after its present step, or in the middle if that takes too long."""
        self.draining = True
        with suppress(TimeoutError):
            async with asyncio.timeout(self._engine.settings.drain_seconds):
                while self._tasks or self._arriving:
                    self._drain_executions()
                    await asyncio.sleep(0.02)
        for execution in self._executions.values():
            execution.stop("hand_over")
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_LAST_WRITES_SECONDS)
        with suppress(Unavailable):
            await lifecycle.requeue_own_runs(self._engine.db, self.id, None)
        self._lease.release()

    def _can_start_here(self, new: NewRun) -> bool:
        must_wait = self._backlog or self._suspect_waits or new.after_seconds
        return self._room() > 0 and not must_wait and new.graph_id in self._engine.graphs

    def _counts_against_queue_limit(self, new: NewRun) -> bool:
        if new.answers or new.spec.supersteps:
            return False  # a person's decision is never turned away, and a thread has only so many of them
        if isinstance(new.thread, Thread) and new.thread.status == "busy":
            return True
        return not self._can_start_here(new)

    def _room(self) -> int:
        if self.draining or not self._executes or (self._suspect and self._suspect.is_suspect):
            return 0
        return self._engine.settings.max_concurrent_runs - len(self._executions) - self._arriving

    def _begin(self, assignment: Assignment, spec: RunSpec) -> Execution:
        if earlier := self._executions.get(assignment.run.run_id):
            earlier.stop("lost")
        execution = self._executions[assignment.run.run_id] = Execution(self._engine, assignment, spec)
        if execution.is_suspect:
            self._suspect = execution
        # A context of its own: a run outlives the request that happened to start it.
        task = asyncio.create_task(execution.execute(), context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(lambda _: self._ended(execution, task))
        return execution

    def _ended(self, execution: Execution, task: asyncio.Task[bool]) -> None:
        self._tasks.discard(task)
        if self._executions.get(execution.run.run_id) is execution:
            del self._executions[execution.run.run_id]
        if self._suspect is execution:
            self._suspect = None
        if not task.cancelled() and (task.result() or self._backlog):
            self._wake.set()

    def _drain_executions(self) -> None:
        for execution in self._executions.values():
            execution.drain()

    async def _claim_forever(self) -> None:
        while True:
            self._wake.clear()
            await attempt(self._claim)
            timer = asyncio.get_running_loop().call_later(_CLAIM_SECONDS, self._wake.set)
            await self._wake.wait()
            timer.cancel()

    async def _claim(self) -> None:
        room = min(self._room(), _CLAIM_BATCH)
        if room <= 0:
            self._backlog = True
            return
        idle = not self._executions and not self._arriving
        self._arriving += room
        try:
            claimed = await lifecycle.claim_runs(
                self._engine.db,
                self.id,
                self._engine.graphs.ids,
                room=room,
                idle=idle and self._suspect_waits,  # only then is nothing started beside this claim
                suspect_crashes=SUSPECT_CRASHES,
            )
        finally:
            self._arriving -= room
        for assignment in filter(None, claimed):
            self._begin(assignment, RunSpec.parse(assignment.run.spec))
        self._suspect_waits, self._backlog = None in claimed, len(claimed) == room
        if self._suspect_waits:
            self._drain_executions()
        elif self._backlog:
            self._wake.set()

    async def _obey_cancels(self) -> None:
        if self._executions:
            self.cancel(await workers.cancel_requests(self._engine.db, self.id))

    async def _reconcile(self) -> None:
        db, executing = self._engine.db, list(self._executions.values())
        held = await workers.held_runs(db, self.id)
        for execution in executing:
            if held.get(execution.run.run_id) != execution.run.attempt:
                execution.stop("lost")
        # Ours in the database alone, twice in a row: the reply that started it never arrived.
        strays = {(run_id, attempt) for run_id, attempt in held.items() if run_id not in self._executions}
        if forgotten := strays & self._strays:
            await lifecycle.requeue_own_runs(db, self.id, [run_id for run_id, _ in forgotten])
        self._strays = strays
        as_of = self._lease.witnessed_until
        if as_of and (taken := await lifecycle.requeue_runs_of_dead_workers(db, as_of)):
            TAKEOVERS.inc(taken)
            logger.warning("Requeued the runs of a worker that stopped answering", runs=taken)
            self._wake.set()
