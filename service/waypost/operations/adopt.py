"""Turns checkpoints that the stock Postgres saver wrote into threads, and their pauses into reviews."""

from dataclasses import dataclass, replace

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.types import ERROR
from langgraph.constants import START
from langgraph.types import StateSnapshot
from pydantic import TypeAdapter, ValidationError

from waypost.checkpoints.internals import INTERRUPT, NULL_TASK_ID, PULL, RESUME
from waypost.checkpoints.pauses import Pauses
from waypost.checkpoints.rows import Rows
from waypost.db import transfer
from waypost.db.catalog import has_table
from waypost.db.checkpoints import delete_checkpoints
from waypost.db.pool import Database
from waypost.db.transfer import StockThread
from waypost.domain.access import Caller
from waypost.domain.assistants import default_assistant_id
from waypost.domain.encoding import encode
from waypost.domain.errors import StartupError
from waypost.domain.failures import Failure, describe_stored_failure
from waypost.domain.reviews import Question
from waypost.domain.run_request import ThreadId
from waypost.domain.runs import Outcome, RunSpec
from waypost.operations.service import Service
from waypost.operations.threads import new_thread
from waypost.operations.transfer_report import Report, Skipped
from waypost.runtime.breakpoints import breakpoint_reached, pause_before_next
from waypost.runtime.calls import thread_config, without_reserved
from waypost.runtime.graphs import Graph
from waypost.runtime.review_terms import add_review_terms
from waypost.runtime.snapshots import read_snapshot
from waypost.worker.recorder import searchable

_LANGGRAPHS_OWN = ("source", "step", "parents", "writes")
_THREAD_ID: TypeAdapter[str] = TypeAdapter(ThreadId)


@dataclass(slots=True)
class Adoption:
    service: Service
    graph_id: str
    owner: Caller
    source: Database | None  # None: the checkpoints are in Waypost's database already
    force: bool = False
    dry_run: bool = False

    async def adopt_all(self, report: Report, thread_ids: list[str] | None) -> None:
        source, missing = self.source or self.service.db, set(thread_ids or ())
        if self.source and await has_table(source, "waypost.threads"):
            raise StartupError(
                "--from: Waypost uses that database. Leave --from out, or export from it first."
            )
        if not await has_table(source, "checkpoints"):
            raise StartupError("--from: that database has no table `checkpoints`.")
        found: dict[str, StockThread] = {}

        async def adopt(thread_id: str) -> str:
            return await self._adopt(found[thread_id])

        async for page in transfer.stock_threads(source, thread_ids):
            found = {each.thread_id: each for each in page}
            missing -= found.keys()
            existing = await transfer.existing_thread_ids(self.service.db, list(found))
            report.counts["already here"] += len(existing)
            await report.tally(sorted(found.keys() - existing), adopt)
        for thread_id in sorted(missing):
            report.add("failed", thread_id, "it has no checkpoints.")

    async def _adopt(self, stock: StockThread) -> str:
        service, thread_id = self.service, stock.thread_id
        # The stock saver keeps the plain entries of `configurable` here, and a paused node may need them.
        labels = {
            key: value
            for key, value in without_reserved(stock.metadata).items()
            if key not in _LANGGRAPHS_OWN
        }
        spec = RunSpec(
            assistant_id=default_assistant_id(self.graph_id), user=self.owner.as_user(), context=labels
        )
        config = thread_config(thread_id, self.graph_id, spec)
        async with service.graphs.open(self.graph_id, config, "threads.read") as graph:
            self._check_fits(graph, stock)
            if self.dry_run:
                return "to adopt"
            moved = self.source and await transfer.transfer_thread(self.source, service.db, thread_id)
            if moved == "diverged":
                raise Skipped("this database has other checkpoints under that id.")
            try:
                return await self._record(graph, config, stock, spec)
            except Exception:
                if moved == "copied" and not await transfer.existing_thread_ids(service.db, [thread_id]):
                    await delete_checkpoints(service.db, [thread_id])
                raise

    def _check_fits(self, graph: Graph, stock: StockThread) -> None:
        """A checkpoint does not say which graph wrote it, but it names the nodes that have run."""
        try:
            _THREAD_ID.validate_python(stock.thread_id)
        except ValidationError:
            raise Skipped("its id cannot be part of a URL's path.") from None
        if self.force:
            return
        if (written_by := stock.metadata.get("graph_id", self.graph_id)) != self.graph_id:
            raise Skipped(f"graph `{written_by}` wrote it. --force adopts it all the same.")
        if unknown := sorted(stock.versions_seen.keys() - {*graph.nodes, START, INTERRUPT, "__input__"}):
            raise Skipped(f"`{self.graph_id}` has no node `{unknown[0]}`. --force adopts it all the same.")

    async def _record(self, graph: Graph, config: RunnableConfig, stock: StockThread, spec: RunSpec) -> str:
        service, rows = self.service, Rows()
        state = await read_snapshot(graph, config, subgraphs=True)
        questions, error = await self._interrupts(state, rows), _failure(state)
        if state.next and not questions and not error:
            # If the graph has no breakpoint here, the call gave one, or the process died.
            reached = await breakpoint_reached(graph, state, spec, stock.metadata.get("run_id"))
            questions = [reached or pause_before_next(state)]
        add_review_terms(questions, service.config, self.graph_id, graph)

        json = encode(state.values)
        outcome = Outcome(
            "success",
            "error" if error else "interrupted" if state.next else "idle",
            error,
            state=rows.add_document(json),
            searchable=searchable(state.values, json),
            questions=questions,
            resume_with=encode(spec).decode(),
        )
        metadata = {**spec.context, "graph_id": self.graph_id, "assistant_id": spec.assistant_id}
        change = {
            "thread": replace(
                new_thread(service, self.owner, stock.thread_id, metadata), created_at=stock.created_at
            ),
            "assistant_id": spec.assistant_id,
            "updated_at": state.created_at,
            "outcome": outcome,
            "rows": rows.take(),
            "null_task": NULL_TASK_ID,
            "resume_channel": RESUME,
        }
        if not await transfer.adopt_thread(service.db, change):
            return "already here"
        return "adopted, paused" if questions else "adopted"

    async def _interrupts(self, state: StateSnapshot, rows: Rows) -> list[Question]:
        """From the saved writes, since a snapshot does not show the subgraphs that a tool or a helper calls."""
        if not any(task.interrupts for task in state.tasks):
            return []
        service, thread_id = self.service, state.config["configurable"]["thread_id"]
        callers = [ns for task in state.tasks for ns in (task.name, f"{task.name}:{task.id}")]
        pauses, names, writes_by_task = Pauses(), _task_names(state), {}
        for task in await transfer.tasks_that_wrote(service.db, thread_id, INTERRUPT, callers):
            where = {"thread_id": thread_id, "checkpoint_ns": task["ns"], "checkpoint_id": task["checkpoint"]}
            if saved := await service.saver.aget_tuple({"configurable": where}):
                writes = {
                    channel: value for by, channel, value in saved.pending_writes or () if by == task["task"]
                }
                task["path"] = (
                    task["path"] or f"~{PULL}, {names.get(task['task'], '')}"
                )  # early savers kept none
                pauses.note_checkpoint(task["ns"], saved.checkpoint)
                pauses.note_interrupts(task, [writes[INTERRUPT]])
                writes_by_task[task["task"]] = task, writes
        questions = pauses.questions()
        for task, writes in (writes_by_task[question.task_id] for question in questions):
            if ERROR in writes and writes.get(RESUME):
                # The answer that made the node fail was saved, and would be used in place of any other.
                rows.add_writes(
                    rows.encode_writes(service.saver.serde, task, [(RESUME, writes[RESUME][:-1])])
                )
        return questions


def _task_names(state: StateSnapshot) -> dict[str, str]:
    names = {task.id: task.name for task in state.tasks}
    for task in state.tasks:
        if isinstance(task.state, StateSnapshot):
            names |= _task_names(task.state)
    return names


def _failure(state: StateSnapshot) -> Failure | None:
    errors = [task.error for task in state.tasks if task.error and not task.result]
    if not errors:
        return None
    message = describe_stored_failure(str(errors[0]))
    return Failure(error=message.partition("(")[0], message=message)
