"""Starts the runs of crons that are due. A tick's run has one possible id, so no tick fires twice."""

import asyncio
from datetime import UTC, datetime, timedelta
from functools import partial

import structlog

from waypost.db import crons
from waypost.db.lifecycle import NewRun
from waypost.db.runs import get_run
from waypost.domain.access import EVERYTHING, Caller
from waypost.domain.crons import Cron
from waypost.domain.errors import Unavailable, WaypostError
from waypost.domain.runs import Run
from waypost.operations.enqueue import enqueue
from waypost.operations.idempotency import Idempotency
from waypost.operations.service import Service
from waypost.operations.start_run import plan_run
from waypost.worker.duties import Loop, attempt, every

_POLL_SECONDS = 0.5
_CLAIM_SECONDS = 10
_STALE_SECONDS = 30
_BATCH = 20
_GRACE_AFTER_END = timedelta(minutes=1)

logger = structlog.get_logger()


def duties(service: Service) -> list[Loop]:
    return [every(_POLL_SECONDS, partial(_fire_due_crons, service))]


def set_next_tick(cron: Cron, after: datetime) -> None:
    cron.next_run_date = tick = cron.tick_after(after) if cron.enabled else None
    cron.next_run_id = tick_run_id(cron.owner, cron.cron_id, tick) if tick else None


def tick_run_id(owner: str, cron_id: str, tick: datetime) -> str:
    caller = Caller(owner, "client")  # only its name counts
    return Idempotency.of(caller, _tick_key(cron_id, tick), "").run_id


async def cron_caller(service: Service, cron: Cron) -> Caller | None:
    """None if the owner's key is revoked."""
    if cron.runs_as is None:
        return await crons.live_key_holder(service.db, cron.owner)
    return Caller(
        cron.owner, cron.runs_as["role"], tuple(cron.runs_as["permissions"]), cron.runs_as["details"]
    )


async def _fire_due_crons(service: Service) -> bool:
    if service.worker.draining:
        return False
    stale_at = asyncio.get_running_loop().time() + _STALE_SECONDS
    due = await crons.claim_due_crons(service.db, service.graphs.ids, _CLAIM_SECONDS, _BATCH)
    await asyncio.gather(*(attempt(partial(_settle, service, cron, stale_at)) for cron in due))
    return len(due) == _BATCH


async def _settle(service: Service, cron: Cron, stale_at: float) -> None:
    tick = cron.next_run_date
    assert tick is not None
    cron.last_error = None
    if cron.next_run_id is None:
        fired_at = tick
    elif earlier := await get_run(service.db, cron.next_run_id, EVERYTHING):
        fired_at = earlier.created_at
    else:
        fired_at = await crons.database_time(service.db)
        if not cron.end_time or fired_at - cron.end_time < _GRACE_AFTER_END:
            await _fire(service, cron, _tick_key(cron.cron_id, tick), stale_at)
    set_next_tick(cron, after=fired_at)  # so one run stands for all the ticks that were missed
    await crons.advance_if_at_tick(service.db, cron, tick)


async def _fire(service: Service, cron: Cron, key: str, stale_at: float) -> None:
    """A tick that is refused is skipped, and the cron says why."""
    if (caller := await cron_caller(service, cron)) is None:
        cron.enabled, cron.last_error = False, f"The key `{cron.owner}` is revoked."
        return

    async def decide() -> NewRun | Run:
        # A process that was frozen must not fire a tick whose run has come and gone in the meantime.
        async with asyncio.timeout_at(stale_at):
            planned = await plan_run(service, caller, cron.thread_id, cron.run_request(), key)
            return await planned()

    try:
        await enqueue(service, decide)
    except (Unavailable, TimeoutError):
        raise  # the tick is tried again when the claim ends
    except WaypostError as error:
        logger.warning("A cron's run was refused", cron_id=cron.cron_id, cause=error.message)
        cron.last_error = error.message
    except Exception as error:  # a project's handlers refuse with exceptions of their own
        logger.exception("A cron's run could not be started", cron_id=cron.cron_id)
        cron.last_error = f"{type(error).__name__}. The server's log has the cause."


def _tick_key(cron_id: str, tick: datetime) -> str:
    return f"cron {cron_id} {tick.astimezone(UTC).isoformat()}"
