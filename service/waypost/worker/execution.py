"""One attempt of a run, from its start to its last write: also when it is cancelled, times out or is lost."""

import asyncio
from contextlib import suppress
from typing import Literal

import structlog
from langgraph.errors import GraphDrained

from waypost.checkpoints.journal import Fenced, Journal, current_journal
from waypost.checkpoints.rows import STATE
from waypost.db.lifecycle import forgive_crash
from waypost.db.pool import patiently
from waypost.domain.encoding import encode
from waypost.domain.errors import NotFound, Unavailable, WaypostError
from waypost.domain.failures import Failure, describe_failure
from waypost.domain.runs import Assignment, Outcome, Result, RunSpec
from waypost.runtime.streaming import Streamer
from waypost.worker.attempt import Attempt, Standing
from waypost.worker.engine import Engine
from waypost.worker.observation import Observation
from waypost.worker.recorder import Recorder

StopReason = Literal["cancel", "timeout", "hand_over", "lost"]

# After this many crashes in a row a run is tried alone, and after two more it is given up.
SUSPECT_CRASHES = 2
_MAX_CRASHES = SUSPECT_CRASHES + 2
_CANCEL_GRACE_SECONDS = 3  # for a node that catches its cancellation

logger = structlog.get_logger()


class RunCrashed(WaypostError):
    pass


class Execution:
    def __init__(self, engine: Engine, assignment: Assignment, spec: RunSpec) -> None:
        self.run = assignment.run
        self.log = engine.hub.open(self.run)
        self._engine = engine
        self._assignment = assignment
        self._spec = spec
        self._journal = Journal(engine.writer, assignment, spec)
        self._journal.on_broken = lambda: self.stop("lost")
        streamer = Streamer(spec, self.log.append)
        self._observation = Observation(self.run, spec)
        self._journal.on_task_end = self._observation.node_ended
        self._attempt = Attempt(engine, assignment, spec, self._journal, streamer, self._observation)
        self._recorder = Recorder(self._journal, self.log, streamer, engine.settings.max_stored_event_bytes)
        self._stop_reason: StopReason | None = "cancel" if self.run.cancel else None
        self._graph_task: asyncio.Task[Standing] | None = None
        self._graph_over = asyncio.Event()

    @property
    def is_suspect(self) -> bool:
        """Whether it may be what killed its last workers, and has not got past that place yet."""
        return self.run.crashes >= SUSPECT_CRASHES and self._journal.head_id is None

    def drain(self) -> None:
        """Hands the run back to the queue when its present step has been saved."""
        if not self._spec.supersteps:
            self._attempt.control.request_drain()

    def stop(self, reason: StopReason) -> None:
        if self._stop_reason or self._graph_over.is_set():
            return
        self._stop_reason = reason
        self._attempt.control.request_drain()
        if self._graph_task:
            self._graph_task.cancel()
            asyncio.get_running_loop().call_later(_CANCEL_GRACE_SECONDS, self._graph_over.set)

    async def execute(self) -> bool:
        """Returns whether the queue may now hold a run that can start."""
        current_journal.set(self._journal)
        self._observation.begin()
        result, unsaved, more = None, None, True
        try:
            result, more = await self._run_and_record()
        except Fenced:
            logger.warning("The run was taken over or deleted, so it stops here")
            with suppress(Unavailable):
                await forgive_crash(self._engine.db, self.run.run_id)
        except Exception as error:
            logger.exception("The run could not be saved")
            with suppress(Fenced):
                journal = Journal(self._engine.writer, self._assignment, self._spec)
                await journal.finish(Outcome("error", "error", describe_failure(error)))
                unsaved = Result("error", describe_failure(error))
        finally:
            self._journal.on_broken = None  # a cycle would keep the run's state in memory
            self._recorder.stop()
            self._engine.hub.close(self.log, result)
            self._observation.end(result or unsaved)
        return more

    async def _run_and_record(self) -> tuple[Result | None, bool]:
        if self.run.events_lost:
            self.log.append("gap", encode({"reason": "lost"}))
        self.log.append("metadata", encode({"run_id": self.run.run_id, "attempt": self.run.attempt}))
        if (state_id := self._assignment.state_id) is not None:
            with suppress(NotFound):  # deleted with its thread, as the first write will find
                state = await patiently(lambda: self._engine.large_values.get(self.run.thread_id, state_id))
                self._journal.rows.latest[STATE] = state

        ending = await self._run_graph()
        self._journal.stop_accepting()
        standing = ending if isinstance(ending, Standing) else None
        if standing:
            outcome = Outcome("success", "interrupted" if standing.has_next else "idle")
            self._observation.paused = standing.has_next
        else:
            await self._journal.drain()
            if self._stop_reason == "lost":
                raise Fenced
            if self._stop_reason == "hand_over" or (
                isinstance(ending, GraphDrained) and not self._stop_reason
            ):
                await self._recorder.hand_over()
                return None, True
            assert isinstance(ending, BaseException)
            outcome, standing = await self._mishap(ending)

        if standing and (checkpoint := self._attempt.edited_checkpoint):
            standing.output_json = encode(checkpoint)
        recorded = await self._recorder.finish(outcome, standing, self._spec)
        for value in self._journal.rows.latest.values():
            self._engine.large_values.remember(value)
        return recorded

    async def _run_graph(self) -> Standing | BaseException:
        if self._stop_reason:
            return asyncio.CancelledError()
        if self.run.crashes >= _MAX_CRASHES:
            return RunCrashed(
                f"The server's process died {self.run.crashes} times in this step, twice with no other run."
            )
        # A task of its own, so that it can be cancelled, or left behind, and still be recorded.
        task = self._graph_task = asyncio.create_task(self._attempt.perform())
        task.add_done_callback(lambda _: self._graph_over.set())
        timeout = self._engine.settings.run_timeout_seconds
        timer = asyncio.get_running_loop().call_later(timeout, self.stop, "timeout") if timeout else None
        await self._graph_over.wait()
        if timer:
            timer.cancel()
        if not task.done() or task.cancelled():
            return asyncio.CancelledError()
        return task.exception() or task.result()

    async def _mishap(self, error: BaseException) -> tuple[Outcome, Standing | None]:
        if self._spec.supersteps and not self._attempt.edited_checkpoint:
            return Outcome("error", error=describe_failure(error)), None  # a refused edit changes nothing
        standing = None
        try:
            if self.run.crashes <= _MAX_CRASHES and self.run.graph_id in self._engine.graphs:
                standing = await self._attempt.standing_after_mishap()
        except Fenced:
            raise
        except Exception:
            logger.exception("The thread's state could not be read")

        if self._stop_reason == "cancel":
            return Outcome(
                "interrupted", "idle" if standing and not standing.has_next else "interrupted"
            ), standing
        if self._stop_reason == "timeout":
            message = f"The run took longer than {self._engine.settings.run_timeout_seconds:g} seconds."
            return Outcome("timeout", "error", Failure(error="TimeoutError", message=message)), standing
        self._observation.failed(error, standing.values_json if standing else None)
        return Outcome("error", "error", describe_failure(error)), standing
