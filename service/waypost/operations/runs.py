"""Reading, cancelling and deleting runs."""

from contextlib import suppress

from waypost.db import lifecycle, runs
from waypost.domain.access import EVERYTHING, Caller
from waypost.domain.errors import Conflict, Forbidden, NotFound
from waypost.domain.runs import CancelAction, Run, RunStatus
from waypost.operations.guards import forbid_on_guarded_graph
from waypost.operations.service import Service
from waypost.operations.threads import get_thread

# A run's `cancel_reason`. Clients read the word before the colon.
ON_REQUEST = "cancelled: on request"
DISCONNECTED = "disconnected: its client went away"
TAKEN = "taken: another run has taken up its input"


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
        raise _run_not_found(run_id)
    return run


async def thread_of(service: Service, run_id: str) -> str:
    """Unchecked: authorization needs the thread's id, so it comes next."""
    if run := await runs.get_run(service.db, run_id, EVERYTHING):
        return run.thread_id
    raise _run_not_found(run_id)


def _run_not_found(run_id: str) -> NotFound:
    return NotFound(f"Run `{run_id}` not found.")


async def list_runs(
    service: Service, caller: Caller, thread_id: str, status: RunStatus | None, limit: int, offset: int
) -> list[Run]:
    await get_thread(service, caller, thread_id)
    if caller.role == "user":
        await get_thread(service, caller, thread_id, "search")
    return await runs.list_runs(service.db, thread_id, status, limit, offset)


async def cancel_run(
    service: Service,
    caller: Caller,
    thread_id: str,
    run_id: str,
    action: CancelAction,
    reason: str = ON_REQUEST,
) -> Run:
    run = await get_run(service, caller, thread_id, run_id, "update")
    await check_may_cancel(service, caller, run, action)
    if not await cancel_unchecked(service, run, action, reason):
        raise NotFound(f"Run `{run_id}` has ended, so there is nothing to cancel.")
    return run


async def cancel_as_abandoned(service: Service, caller: Caller, run: Run) -> None:
    """Its creator has hung up. An answer that they could not cancel by request goes on."""
    with suppress(Forbidden):
        await check_may_cancel(service, caller, run, "interrupt")
        await cancel_unchecked(service, run, reason=DISCONNECTED)


async def check_may_cancel(service: Service, caller: Caller, run: Run, action: CancelAction) -> None:
    if run.answers:
        what = "a rollback of an answer" if action == "rollback" else "a cancel of an answer"
        await forbid_on_guarded_graph(service, caller, run.thread_id, run.graph_id, what)


async def cancel_unchecked(
    service: Service, run: Run, action: CancelAction = "interrupt", reason: str = ON_REQUEST
) -> bool:
    cancelled = await lifecycle.cancel_active_runs(
        service.writer, run.thread_id, [run.run_id], action, reason
    )
    service.worker.cancel(cancelled)
    return bool(cancelled)


async def delete_run(service: Service, caller: Caller, thread_id: str, run_id: str) -> None:
    await get_run(service, caller, thread_id, run_id, "delete")
    if not await runs.delete_run_if_ended(service.db, run_id):
        raise Conflict(f"Run `{run_id}` has not ended. Cancel it first.")
