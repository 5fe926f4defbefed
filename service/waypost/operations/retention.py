"""Deletes or prunes threads, on request or by their TTL."""

from contextlib import suppress
from functools import partial

from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from psycopg.errors import DeadlockDetected, SerializationFailure

from waypost.db import retention
from waypost.db.checkpoints import delete_unused_large_values
from waypost.domain.access import Caller
from waypost.domain.errors import NotFound
from waypost.domain.threads import TtlStrategy
from waypost.operations.service import Service
from waypost.operations.threads import get_thread
from waypost.worker.duties import Loop, attempt, every

_DELETE_BATCH = 100
_PRUNE_TRIES = 3


def duties(service: Service) -> list[Loop]:
    """It runs with no default TTL too, since a thread can have one of its own."""
    ttl = service.config.checkpointer.ttl

    async def delete_expired() -> bool:
        return await retention.delete_expired_threads(service.db, ttl.sweep_limit) == ttl.sweep_limit

    async def prune_expired() -> bool:
        due = await retention.threads_with_expired_history(service.db, ttl.sweep_limit)
        pruned = [await attempt(partial(_keep_latest, service, each, if_expired=True)) for each in due]
        return len(due) == ttl.sweep_limit and any(pruned)

    return [every(60 * ttl.sweep_interval_minutes, duty) for duty in (delete_expired, prune_expired)]


async def prune_threads(
    service: Service, caller: Caller, thread_ids: list[str], strategy: TtlStrategy
) -> int:
    """Returns how many were pruned. Busy threads are passed over, and so are those that the caller cannot see."""
    allowed = []
    for thread_id in dict.fromkeys(thread_ids):
        with suppress(NotFound):
            allowed.append((await get_thread(service, caller, thread_id, "delete")).thread_id)
    if strategy == "keep_latest":
        return sum([await _keep_latest(service, thread_id, if_expired=False) for thread_id in allowed])
    batches = (allowed[start : start + _DELETE_BATCH] for start in range(0, len(allowed), _DELETE_BATCH))
    return sum([await retention.delete_resting_threads(service.db, batch) for batch in batches])


async def _keep_latest(service: Service, thread_id: str, *, if_expired: bool) -> bool:
    for _ in range(_PRUNE_TRIES):
        with suppress(SerializationFailure, DeadlockDetected):
            async with retention.pruning(service.db, thread_id, if_expired=if_expired) as connection:
                if connection is None:
                    return False
                # `service.saver` would prune on another connection, outside of the thread's lock.
                await AsyncPostgresSaver(connection).aprune([thread_id])
            await delete_unused_large_values(service.db, thread_id)
            return True
    return False
