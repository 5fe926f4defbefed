"""Reading, cancelling and deleting runs."""

import asyncio

from waypost.db import lifecycle, runs
from waypost.domain.access import Caller
from waypost.domain.errors import Conflict, NotFound
from waypost.domain.runs import CancelAction, Run, RunStatus
from waypost.operations.guards import forbid_on_guarded_graph
from waypost.operations.service import Service
from waypost.operations.threads import get_thread


async def get_run(
    service: Service,
    caller: Caller,
    thread_id: str | None,
    run_id: str,
    action: str = "read",
    *,
    hidden_too: bool = False,
) -> Run:
    """The run, if the caller may do `action` with its thread. One that was rolled back can still be followed."""
    scope = await service.access.scope(caller, "threads", action, {"thread_id": thread_id, "run_id": run_id})
    run = await runs.get_run(service.db, run_id, scope, thread_id)
    if run is None or (run.hidden and not hidden_too):
        raise NotFound(f"Run `{run_id}` not found.")
    return run


async def list_runs(
    service: Service, caller: Caller, thread_id: str, status: RunStatus | None, limit: int, offset: int
) -> list[Run]:
    await get_thread(service, caller, thread_id)
    if caller.role == "user":
        await get_thread(service, caller, thread_id, "search")
    return await runs.list_runs(service.db, thread_id, status, limit, offset)


async def cancel_run(
    service: Service, caller: Caller, thread_id: str, run_id: str, action: CancelAction
) -> Run:
    run = await get_run(service, caller, thread_id, run_id, "update")
    if run.answers:
        what = "a rollback of an answer" if action == "rollback" else "a cancel of an answer"
        await forbid_on_guarded_graph(service, caller, thread_id, run.graph_id, what)
    if not await cancel_unchecked(service, run, action):
        raise NotFound(f"Run `{run_id}` has ended, so there is nothing to cancel.")
    return run


async def cancel_unchecked(service: Service, run: Run, action: CancelAction = "interrupt") -> bool:
    cancelled = await lifecycle.cancel_active_runs(service.writer, run.thread_id, [run.run_id], action)
    service.worker.cancel(cancelled)
    return bool(cancelled)


async def cancel_runs(
    service: Service, caller: Caller, run_ids: dict[str, list[str]], action: CancelAction
) -> int:
    """Cancels those of the runs, given by thread, that have not ended. Returns how many that were."""

    async def cancelled(thread_id: str, run_id: str) -> bool:
        try:
            await cancel_run(service, caller, thread_id, run_id, action)
        except NotFound:
            return False
        return True

    count = 0
    for thread_id, ids in run_ids.items():
        count += sum(await asyncio.gather(*(cancelled(thread_id, run_id) for run_id in ids)))
    return count


async def active_run_ids(service: Service, caller: Caller, statuses: list[RunStatus]) -> dict[str, list[str]]:
    scope = await service.access.scope(caller, "threads", "update", {"thread_id": None})
    return await runs.active_run_ids(service.db, scope, statuses)


async def delete_run(service: Service, caller: Caller, thread_id: str, run_id: str) -> None:
    await get_run(service, caller, thread_id, run_id, "delete")
    if not await runs.delete_run_if_ended(service.db, run_id):
        raise Conflict(f"Run `{run_id}` has not ended. Cancel it first.")
