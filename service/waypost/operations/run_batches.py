"""Starting and cancelling many runs."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from waypost.db.thread_runs import active_runs
from waypost.domain.access import Caller
from waypost.domain.errors import NotFound, WaypostError
from waypost.domain.run_request import RunRequest
from waypost.domain.runs import CancelAction, Run, RunStatus
from waypost.operations.enqueue import enqueue
from waypost.operations.runs import cancel_unchecked, check_may_cancel
from waypost.operations.service import Service
from waypost.operations.start_run import plan_run
from waypost.operations.threads import get_thread

_LANES = 8  # enough to share commits, and few enough to leave connections for others
_CANCEL_BATCH = 500


async def start_runs(
    service: Service,
    caller: Caller,
    requests: Sequence[tuple[str | None, RunRequest]],
    idempotency_key: str | None,
) -> list[Run]:
    """A run may still be refused as it enters the queue. The error then lists those that have `started`."""
    plans = []
    for index, (thread_id, request) in enumerate(requests):
        with _naming(index):
            decide = await plan_run(
                service, caller, thread_id, request, idempotency_key and f"{idempotency_key} {index}"
            )
            await decide()
            plans.append(decide)

    started: dict[int, Run] = {}
    lanes: dict[int, list[int]] = {}  # a thread's runs share one, and so keep their order
    for index, (thread_id, _) in enumerate(requests):
        lanes.setdefault(hash(thread_id or index) % _LANES, []).append(index)

    async def start(lane: list[int]) -> None:
        for index in lane:
            with _naming(index):
                started[index] = (await enqueue(service, plans[index])).run

    for error in await asyncio.gather(*map(start, lanes.values()), return_exceptions=True):
        if isinstance(error, WaypostError):
            error.facts["started"] = {index: started[index].run_id for index in sorted(started)}
        if error:
            raise error
    return [started[index] for index in range(len(requests))]


async def cancel_runs(
    service: Service,
    caller: Caller,
    thread_id: str | None,
    run_ids: list[str] | None,
    statuses: list[RunStatus],
    action: CancelAction,
) -> None:
    """Newest first, so that a waiting run does not start because the one before it was cancelled."""
    if thread_id is not None:
        await get_thread(service, caller, thread_id, "update")
    value = {"thread_id": thread_id, "run_ids": run_ids, "action": action}
    scope = await service.access.scope(caller, "threads", "update", value)
    runs = await active_runs(service.db, scope, thread_id, run_ids, statuses)
    if not runs:
        raise NotFound("There is no such run that has not ended, so there is nothing to cancel.")
    for run in runs:
        await check_may_cancel(service, caller, run, action)
    for start in range(0, len(runs), _CANCEL_BATCH):
        await asyncio.gather(
            *(cancel_unchecked(service, run, action) for run in runs[start : start + _CANCEL_BATCH])
        )


@contextmanager
def _naming(index: int) -> Iterator[None]:
    try:
        yield
    except WaypostError as error:
        raise type(error)(f"Run {index} of the batch: {error.message}", **error.facts) from error
