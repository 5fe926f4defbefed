"""Creating, reading, labelling and deleting a thread."""

from typing import Any

from waypost.db import lifecycle, threads
from waypost.domain.access import Caller
from waypost.domain.errors import Conflict, NotFound
from waypost.domain.threads import NewThread, Thread, TtlStrategy
from waypost.operations.service import Service

Ttl = tuple[float, TtlStrategy]


def thread_not_found(thread_id: str) -> NotFound:
    return NotFound(f"Thread `{thread_id}` not found.")


def new_thread(
    service: Service, caller: Caller, thread_id: str, metadata: dict[str, Any], ttl: Ttl | None = None
) -> NewThread:
    graph_id, default = metadata.get("graph_id"), service.config.checkpointer.ttl
    thread = NewThread(thread_id, caller.identity, graph_id if isinstance(graph_id, str) else None, metadata)
    if ttl or default.default_ttl:
        thread.ttl_minutes, thread.ttl_strategy = ttl or (default.default_ttl, default.strategy)
    return thread


async def create_thread(
    service: Service,
    caller: Caller,
    thread_id: str,
    metadata: dict[str, Any],
    ttl: Ttl | None,
    *,
    exist_ok: bool,
) -> tuple[Thread, bool]:
    """Returns also whether the thread is new."""
    value: dict[str, Any] = {
        "thread_id": thread_id,
        "metadata": metadata,
        "if_exists": "do_nothing" if exist_ok else "raise",
    }
    scope = await service.access.scope(caller, "threads", "create", value)
    new = new_thread(service, caller, thread_id, value["metadata"], ttl)
    if await lifecycle.create_thread_if_missing(service.writer, new):
        return new.as_created(), True
    if exist_ok and (existing := await threads.get_thread(service.db, thread_id, scope)):
        return existing, False
    raise Conflict(f"thread_id: `{thread_id}` exists already.")


async def get_thread(service: Service, caller: Caller, thread_id: str, action: str = "read") -> Thread:
    """The thread, if the caller may do `action` with it."""
    scope = await service.access.scope(caller, "threads", action, {"thread_id": thread_id})
    if thread := await threads.get_thread(service.db, thread_id, scope):
        return thread
    raise thread_not_found(thread_id)


async def thread_values(service: Service, thread: Thread) -> bytes | None:
    return await service.large_values.read(thread.thread_id, thread.state, thread.state_id)


async def update_thread(
    service: Service, caller: Caller, thread_id: str, metadata: dict[str, Any], ttl: Ttl | None
) -> Thread:
    value: dict[str, Any] = {"thread_id": thread_id, "metadata": metadata}
    scope = await service.access.scope(caller, "threads", "update", value)
    if thread := await threads.update_thread(service.db, thread_id, scope, value["metadata"], ttl):
        return thread
    raise thread_not_found(thread_id)


async def delete_thread(service: Service, caller: Caller, thread_id: str) -> None:
    """A run that is under way can write no more, and its worker stops it within a second."""
    await get_thread(service, caller, thread_id, "delete")
    if not await lifecycle.delete_threads(service.db, [thread_id]):
        raise thread_not_found(thread_id)
