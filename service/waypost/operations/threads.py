"""Creating, reading, labelling, copying and deleting a thread."""

from typing import Any, Literal
from uuid import uuid4

from waypost.db import lifecycle, threads
from waypost.domain.access import EVERYTHING, Caller
from waypost.domain.encoding import encode
from waypost.domain.errors import Conflict, NotFound
from waypost.domain.runs import RunSpec
from waypost.domain.threads import NewThread, Thread, TtlStrategy
from waypost.operations.guards import forbid_on_guarded_graph, forbid_reviewer_unless_owner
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
    service: Service,
    caller: Caller,
    thread_id: str,
    metadata: dict[str, Any],
    ttl: Ttl | Literal["keep"] | None,
) -> Thread:
    value: dict[str, Any] = {"thread_id": thread_id, "metadata": metadata}
    scope = await service.access.scope(caller, "threads", "update", value)
    if thread := await threads.update_thread(service.db, thread_id, scope, value["metadata"], ttl):
        return thread
    raise thread_not_found(thread_id)


async def copy_thread(service: Service, caller: Caller, thread_id: str) -> Thread:
    """The copy is the caller's. If it is paused, its answers will go on as the caller too."""
    scope = await service.access.scope(caller, "threads", "read", {"thread_id": thread_id})
    source, copy_id = await threads.get_thread(service.db, thread_id, scope), str(uuid4())
    if source is None:
        raise thread_not_found(thread_id)
    forbid_reviewer_unless_owner(caller, scope, source)
    await forbid_on_guarded_graph(service, caller, thread_id, source.graph_id, "a copy of a thread")
    value: dict[str, Any] = {"thread_id": copy_id, "metadata": dict(source.metadata), "if_exists": "raise"}
    await service.access.scope(caller, "threads", "create", value)
    new = new_thread(service, caller, copy_id, value["metadata"])
    new.graph_id, new.ttl_minutes, new.ttl_strategy = source.graph_id, source.ttl_minutes, source.ttl_strategy
    resume_with = source.resume_with and _settings_for(caller, source.resume_with)
    if await threads.copy_thread(service.db, source, new, resume_with) == "busy":
        raise Conflict("The thread is going on from a pause. Wait for that run, then copy it.")
    if copy := await threads.get_thread(service.db, copy_id, EVERYTHING):
        return copy
    raise thread_not_found(thread_id)


def _settings_for(caller: Caller, settings: str) -> str:
    spec = RunSpec.parse(settings)
    if not caller.is_admin and spec.user["identity"] != caller.identity:
        spec.context.pop("user_id", None)
    spec.user = caller.as_user()
    return encode(spec).decode()


async def delete_thread(service: Service, caller: Caller, thread_id: str) -> None:
    """A run that is under way can write no more, and its worker stops it within a second."""
    await get_thread(service, caller, thread_id, "delete")
    if not await lifecycle.delete_threads(service.db, [thread_id]):
        raise thread_not_found(thread_id)
