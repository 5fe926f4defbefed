"""Assistants. Every key may run the default ones and the admins', but change only its own."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any
from uuid import UUID

from waypost.db import assistants
from waypost.db.conditions import Conditions
from waypost.domain.access import EVERYTHING, Caller
from waypost.domain.assistants import (
    Assistant,
    AssistantFields,
    AssistantFilter,
    AssistantSort,
    AssistantVersion,
    default_assistant_id,
)
from waypost.domain.errors import Conflict, Forbidden, Invalid, NotFound
from waypost.operations.service import Service
from waypost.operations.threads import delete_thread


def assistant_id_for(service: Service, name: str) -> str:
    """`name` is an assistant's id or a graph's."""
    if name in service.graphs:
        return default_assistant_id(name)
    try:
        return str(UUID(name))
    except ValueError:
        graphs = ", ".join(service.graphs.ids)
        raise Invalid(
            f"assistant_id: `{name}` is no graph and no assistant's id. The graphs are: {graphs}."
        ) from None


def served_assistant(service: Service, found: Assistant | None, name: str | None) -> Assistant:
    if found is None:
        raise _not_found(name) if name else NotFound("The thread's assistant no longer exists.")
    service.graphs.check_served(found.graph_id)
    return found


async def check_may_run(service: Service, caller: Caller, assistant: Assistant) -> None:
    """Anyone may run a graph by its id, even if a handler hides the default assistants."""
    if not assistant.is_default and not caller.is_admin:
        await get_assistant(service, caller, assistant.assistant_id)


async def usable_assistant(
    service: Service, caller: Caller, found: Assistant | None, name: str | None
) -> Assistant:
    """Checks an assistant that was read by its id alone, before it is run."""
    assistant = served_assistant(service, found, name)
    await check_may_run(service, caller, assistant)
    return assistant


async def runnable_assistant(service: Service, caller: Caller, name: str) -> Assistant:
    found = await assistants.get_assistant(service.db, assistant_id_for(service, name), EVERYTHING)
    return await usable_assistant(service, caller, found, name)


async def get_assistant(service: Service, caller: Caller, name: str) -> Assistant:
    return await _find(service, caller, name, "read", {"metadata": {}})


async def create_assistant(
    service: Service, caller: Caller, assistant_id: str, fields: AssistantFields, *, exist_ok: bool
) -> Assistant:
    value = {
        **_for_handlers(fields),
        "assistant_id": assistant_id,
        "if_exists": "do_nothing" if exist_ok else "raise",
    }
    scope = await service.access.scope(caller, "assistants", "create", value)
    owner = None if caller.is_admin else caller.identity
    _check_fields(service, owner, fields)
    fields = replace(fields, metadata=value["metadata"])
    if created := await assistants.create_assistant_if_id_free(service.db, assistant_id, owner, fields):
        return created
    if exist_ok and (existing := await assistants.get_assistant(service.db, assistant_id, scope)):
        return existing
    raise Conflict(f"assistant_id: `{assistant_id}` exists already.")


async def update_assistant(service: Service, caller: Caller, name: str, fields: AssistantFields) -> Assistant:
    value = _for_handlers(fields)
    assistant = await _changeable(service, caller, name, "update", value)
    _check_fields(service, assistant.owner, fields)
    if assistant.is_default and fields.graph_id not in (None, assistant.graph_id):
        raise Conflict("graph_id: a graph's default assistant stays with that graph.")
    fields = replace(fields, metadata=value["metadata"])
    if updated := await assistants.add_version(service.db, assistant.assistant_id, fields):
        return updated
    raise _not_found(name)


async def use_version(service: Service, caller: Caller, name: str, version: int) -> Assistant:
    assistant = await _changeable(service, caller, name, "update", {"version": version, "metadata": {}})
    if updated := await assistants.use_version(service.db, assistant.assistant_id, version):
        return updated
    raise NotFound(f"version: the assistant has no version {version}.")


async def list_versions(
    service: Service, assistant: Assistant, metadata: dict[str, Any] | None, limit: int, offset: int
) -> list[AssistantVersion]:
    return await assistants.list_versions(service.db, assistant.assistant_id, metadata, limit, offset)


async def delete_assistant(service: Service, caller: Caller, name: str, *, with_threads: bool) -> None:
    assistant = await _changeable(service, caller, name, "delete", {})
    if assistant.is_default:
        raise Conflict("A graph's default assistant cannot be deleted: runs by the graph's id use it.")
    if with_threads:  # first, so that a request that was cut short can be sent again
        scope = await service.access.scope(caller, "threads", "search", {"metadata": {}})
        for thread_id in await assistants.thread_ids_of_assistant(service.db, assistant.assistant_id, scope):
            with suppress(NotFound):  # gone since, or the caller may read it only
                await delete_thread(service, caller, thread_id)
    await assistants.delete_assistant(service.db, assistant.assistant_id)


async def search_assistants(
    service: Service,
    caller: Caller,
    wanted: AssistantFilter,
    sort_by: AssistantSort,
    descending: bool,
    limit: int,
    offset: int,
) -> list[Assistant]:
    where = await _matching(service, caller, wanted, limit, offset)
    return await assistants.search_assistants(service.db, where, sort_by, descending, limit, offset)


async def count_assistants(service: Service, caller: Caller, wanted: AssistantFilter) -> int:
    return await assistants.count_assistants(service.db, await _matching(service, caller, wanted, 0, 0))


async def _matching(
    service: Service, caller: Caller, wanted: AssistantFilter, limit: int, offset: int
) -> Conditions:
    value: dict[str, Any] = {
        "graph_id": wanted.graph_id,
        "metadata": dict(wanted.metadata or {}),
        "limit": limit,
        "offset": offset,
    }
    scope = await service.access.scope(caller, "assistants", "search", value)
    return assistants.matching(scope, replace(wanted, metadata=value["metadata"]), service.graphs.ids)


async def _find(service: Service, caller: Caller, name: str, action: str, value: dict[str, Any]) -> Assistant:
    value["assistant_id"] = assistant_id = assistant_id_for(service, name)
    scope = await service.access.scope(caller, "assistants", action, value)
    if assistant := await assistants.get_assistant(service.db, assistant_id, scope):
        return assistant
    raise _not_found(name)


async def _changeable(
    service: Service, caller: Caller, name: str, action: str, value: dict[str, Any]
) -> Assistant:
    assistant = await _find(service, caller, name, action, value)
    if assistant.owner is None and not caller.is_admin:
        raise Forbidden(f"Assistant `{name}` is shared, so only an admin may {action} it.")
    return assistant


def _for_handlers(fields: AssistantFields) -> dict[str, Any]:
    return {**asdict(fields), "config": fields.config or {}, "context": fields.context or {}}


def _check_fields(service: Service, owner: str | None, fields: AssistantFields) -> None:
    if fields.graph_id is not None:
        service.graphs.check_served(fields.graph_id)
    if owner is not None and "user_id" in {**(fields.config or {}), **(fields.context or {})}:
        raise Forbidden("context.user_id: only an admin's assistant may name the user that its runs act for.")


def _not_found(name: str) -> NotFound:
    return NotFound(f"Assistant `{name}` not found.")
