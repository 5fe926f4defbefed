"""Creating, changing and finding crons."""

from dataclasses import replace
from datetime import datetime
from typing import Any
from uuid import uuid4

import orjson

from waypost.db import crons
from waypost.db.conditions import Conditions
from waypost.domain.access import LOCAL_ADMIN, Caller
from waypost.domain.crons import Cron, CronChanges, CronFilter, CronSort
from waypost.domain.encoding import encode
from waypost.domain.errors import Conflict, Invalid, NotFound
from waypost.operations.assistants import assistant_id_for
from waypost.operations.cron_ticks import cron_caller, set_next_tick
from waypost.operations.service import Service
from waypost.operations.start_run import plan_run
from waypost.operations.threads import create_thread

_MAX_TRIES = 5


async def create_cron(service: Service, caller: Caller, thread_id: str | None, asked: CronChanges) -> Cron:
    cron_id, now = str(uuid4()), await crons.database_time(service.db)
    value = {**_for_handlers(cron_id, asked), "thread_id": thread_id, "user_id": caller.identity}
    await service.access.scope(caller, "crons", "create", value)
    cron = Cron(
        cron_id=cron_id,
        assistant_id=assistant_id_for(service, asked.run_fields["assistant_id"]),
        thread_id=thread_id,
        owner=caller.identity,
        runs_as=_runs_as(caller),
        payload=encode(asked.run_fields).decode(),
        metadata=value["metadata"],
        created_at=now,
        updated_at=now,
        **asked.timing,
    )
    _schedule(cron, now)
    await _check_run(service, caller, cron)
    if thread_id and asked.run_fields.get("if_not_exists") == "create":
        await create_thread(service, caller, thread_id, {}, None, exist_ok=True)
    await crons.create_cron(service.db, cron)
    return cron


async def update_cron(service: Service, caller: Caller, cron_id: str, asked: CronChanges) -> Cron:
    value = _for_handlers(cron_id, asked)
    scope = await service.access.scope(caller, "crons", "update", value)
    for _ in range(_MAX_TRIES):
        if (old := await crons.get_cron(service.db, cron_id, scope)) is None:
            raise _not_found(cron_id)
        cron = old.model_copy(update=asked.timing)
        rescheduled = cron != old
        cron.metadata = {**old.metadata, **value["metadata"]}
        if asked.run_fields:
            await _change_run(service, caller, cron, asked.run_fields)
        if rescheduled := rescheduled or cron.owner != old.owner:
            _schedule(cron, await crons.database_time(service.db))
        if saved := await crons.update_cron_if_unchanged(service.db, cron, with_next_tick=rescheduled):
            return saved
    raise Conflict("The cron kept changing while the request was looked at. Try again.")


async def get_cron(service: Service, caller: Caller, cron_id: str) -> Cron:
    scope = await service.access.scope(caller, "crons", "read", {"cron_id": cron_id})
    if cron := await crons.get_cron(service.db, cron_id, scope):
        return cron
    raise _not_found(cron_id)


async def delete_cron(service: Service, caller: Caller, cron_id: str) -> None:
    scope = await service.access.scope(caller, "crons", "delete", {"cron_id": cron_id})
    if not await crons.delete_cron(service.db, cron_id, scope):
        raise _not_found(cron_id)


async def search_crons(
    service: Service,
    caller: Caller,
    wanted: CronFilter,
    sort_by: CronSort,
    descending: bool,
    limit: int,
    offset: int,
) -> list[Cron]:
    where = await _matching(service, caller, wanted, limit, offset)
    return await crons.search_crons(service.db, where, sort_by, descending, limit, offset)


async def count_crons(service: Service, caller: Caller, wanted: CronFilter) -> int:
    return await crons.count_crons(service.db, await _matching(service, caller, wanted, 0, 0))


async def _matching(
    service: Service, caller: Caller, wanted: CronFilter, limit: int, offset: int
) -> Conditions:
    assistant_id = assistant_id_for(service, wanted.assistant_id) if wanted.assistant_id else None
    value: dict[str, Any] = {
        "assistant_id": assistant_id,
        "thread_id": wanted.thread_id,
        "metadata": dict(wanted.metadata or {}),
        "limit": limit,
        "offset": offset,
    }
    scope = await service.access.scope(caller, "crons", "search", value)
    return crons.matching(scope, replace(wanted, assistant_id=assistant_id, metadata=value["metadata"]))


async def _change_run(service: Service, caller: Caller, cron: Cron, run_fields: dict[str, Any]) -> None:
    cron.payload = encode({**cron.run_fields(), **run_fields}).decode()
    if "assistant_id" in run_fields:
        cron.assistant_id = assistant_id_for(service, run_fields["assistant_id"])
    if not caller.is_admin:  # or one user could have a run of their choice made in another's name
        cron.owner, cron.runs_as = caller.identity, _runs_as(caller)
    runner = caller if cron.owner == caller.identity else await cron_caller(service, cron)
    await _check_run(service, runner or caller, cron)


async def _check_run(service: Service, caller: Caller, cron: Cron) -> None:
    if cron.thread_id and "on_run_completed" in cron.run_fields():
        raise Invalid("on_run_completed: it is for a cron with no thread.")
    # With a key, as at a tick: without one, some checks are left to the moment of enqueueing.
    decide = await plan_run(service, caller, cron.thread_id, cron.run_request(), str(uuid4()))
    await decide()


def _schedule(cron: Cron, now: datetime) -> None:
    if cron.tick_after(now) is None and cron.enabled:
        raise Invalid(
            "end_time: it comes before the next tick." if cron.end_time else "schedule: it never comes due."
        )
    cron.last_error = None
    set_next_tick(cron, after=now)


def _runs_as(caller: Caller) -> dict[str, Any] | None:
    if caller.original is None and caller != LOCAL_ADMIN:
        return None
    kept: dict[str, Any] = orjson.loads(
        encode({"role": caller.role, "permissions": caller.permissions, "details": caller.details})
    )
    return kept


def _for_handlers(cron_id: str, asked: CronChanges) -> dict[str, Any]:
    metadata = dict(asked.metadata)  # handlers write to it in either place
    return {
        "cron_id": cron_id,
        "schedule": asked.timing.get("schedule"),
        "end_time": asked.timing.get("end_time"),
        "payload": {**asked.run_fields, "metadata": metadata},
        "metadata": metadata,
    }


def _not_found(cron_id: str) -> NotFound:
    return NotFound(f"Cron `{cron_id}` not found.")
