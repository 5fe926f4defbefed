"""Every change of a run's or a thread's status. The statements are in the `lifecycle` migration."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from waypost.db.pool import Database
from waypost.db.writer import Writer
from waypost.domain.assistants import Assistant
from waypost.domain.encoding import encode
from waypost.domain.reviews import Answer
from waypost.domain.runs import Assignment, CancelAction, MultitaskStrategy, RunSpec
from waypost.domain.threads import NewThread, Thread

Refusal = Literal["stale", "busy", "being_edited", "would_cancel_answer", "queue_full", "key_used"]


@dataclass(slots=True)
class NewRun:
    run_id: str
    thread: Thread | NewThread  # as the caller saw it, or to be created with the run
    graph_id: str
    created_by: str
    spec: RunSpec
    metadata: dict[str, Any]
    answers: Sequence[Answer] = ()
    multitask_strategy: MultitaskStrategy = "enqueue"
    spares_answers: bool = False  # its strategy may not cancel a run that carries an answer
    # If set, nothing was read: the thread must be the caller's own, and the assistant still this one.
    presumed_assistant: Assistant | None = None
    after_seconds: float = 0
    webhook: str | None = None
    request_digest: str | None = None


@dataclass(slots=True)
class Accepted:
    assignment: Assignment
    cancelled: list[str]  # the runs that it pushed aside


async def create_thread_if_missing(writer: Writer, thread: NewThread) -> bool:
    fields = {name: getattr(thread, name) for name in NewThread.__slots__}
    created: bool = await writer.submit(thread.thread_id, lambda: {"do": "create_thread", **fields})
    return created


async def enqueue_run(
    writer: Writer, new: NewRun, worker_id: str | None, queue_limit: int
) -> Accepted | Refusal:
    """With a `worker_id`, a run whose thread is free is inserted as running there."""
    thread, spec = new.thread, encode(new.spec).decode()
    continues = not new.answers and not new.spec.changes_state
    change = {
        "do": "enqueue",
        "run": {
            "run_id": new.run_id,
            "thread_id": thread.thread_id,
            "assistant_id": new.spec.assistant_id,
            "graph_id": new.graph_id,
            "created_by": new.created_by,
            "hidden": new.spec.supersteps is not None,
            "supersedes": new.spec.changes_state,
            "answers": bool(new.answers),
            "multitask_strategy": new.multitask_strategy,
            "metadata": new.metadata,
            "spec": spec,
            "webhook": new.webhook,
            "request_digest": new.request_digest,
            "worker_id": worker_id,
        },
        "new_thread": thread if isinstance(thread, NewThread) else None,
        "seen_graph_id": thread.graph_id,
        "seen_questions": thread.questions if continues and isinstance(thread, Thread) else [],
        "presumed_at": new.presumed_assistant and new.presumed_assistant.updated_at,
        "continues": continues,
        "answers": [each.as_change() for each in new.answers],
        "spares_answers": new.spares_answers and new.multitask_strategy in ("interrupt", "rollback"),
        "after_seconds": new.after_seconds,
        "queue_limit": queue_limit,
    }
    result = await writer.submit(thread.thread_id, lambda: change)
    refusal: Refusal | None = result.get("refused")
    if refusal:
        return refusal
    result["run"]["spec"] = spec
    return Accepted(Assignment.model_validate(result), result["cancelled"])


def save_if_attempt_current(
    writer: Writer, thread_id: str, run_id: str, attempt: int, rows: Callable[[], dict[str, Any]]
) -> asyncio.Future[dict[str, Any]]:
    fence = {"do": "save", "thread_id": thread_id, "run_id": run_id, "attempt": attempt}
    return writer.submit(thread_id, lambda: fence | rows(), repeatable=True)


async def cancel_active_runs(
    writer: Writer,
    thread_id: str,
    run_ids: Sequence[str] | None,
    action: CancelAction,
    reason: str,
) -> list[str]:
    ids = None if run_ids is None else "{" + ",".join(run_ids) + "}"
    change = {"do": "cancel", "thread_id": thread_id, "run_ids": ids, "action": action, "reason": reason}
    cancelled: list[str] = await writer.submit(thread_id, lambda: change)
    return cancelled


async def claim_runs(
    db: Database, worker_id: str, graph_ids: list[str], *, room: int, idle: bool, suspect_crashes: int
) -> list[Assignment | None]:
    """A None at the end says that a suspect run waits for this worker to be idle."""
    rows = await db.rows(
        "SELECT waypost.claim_runs(%s::uuid, %s::text[], %s::integer, %s, %s::integer) AS claimed",
        (worker_id, graph_ids, room, idle, suspect_crashes),
        prepare=True,
    )
    return [row["claimed"] and Assignment.model_validate(row["claimed"]) for row in rows]


async def requeue_runs_of_dead_workers(db: Database, as_of: datetime) -> int:
    requeued = await db.value(
        """
        -- One step through the index for each worker, however many runs it holds.
        WITH RECURSIVE holders AS (
            (SELECT worker_id FROM waypost.runs WHERE worker_id IS NOT NULL ORDER BY worker_id LIMIT 1)
            UNION ALL
            SELECT next.worker_id FROM holders, LATERAL (
                SELECT worker_id FROM waypost.runs WHERE worker_id > holders.worker_id ORDER BY worker_id LIMIT 1) next
        )
        SELECT sum(waypost.requeue_runs(worker_id, NULL, crashed => true)) FROM holders
        WHERE NOT EXISTS (SELECT FROM waypost.workers WHERE worker_id = holders.worker_id AND lease_until > %s)
        """,
        (as_of,),
    )
    return int(requeued or 0)


async def requeue_own_runs(db: Database, worker_id: str, run_ids: list[str] | None) -> None:
    await db.rows("SELECT waypost.requeue_runs(%s::uuid, %s::uuid[], crashed => false)", (worker_id, run_ids))


async def forgive_crash(db: Database, run_id: str) -> None:
    """The worker that lost this run is alive, so the run did not kill it."""
    await db.rows(
        "UPDATE waypost.runs SET crashes = crashes - 1 WHERE run_id = %s AND crashes > 0 AND ended_at IS NULL",
        (run_id,),
    )


async def delete_threads(db: Database, thread_ids: list[str]) -> int:
    deleted: int = await db.value("SELECT waypost.delete_threads(%s::text[])", (thread_ids,))
    return deleted
