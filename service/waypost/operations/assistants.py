"""Assistants."""

from uuid import UUID

from waypost.db import assistants
from waypost.domain.access import Caller
from waypost.domain.assistants import Assistant, default_assistant_id
from waypost.domain.errors import Invalid, NotFound
from waypost.operations.service import Service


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


async def usable_assistant(
    service: Service, caller: Caller, found: Assistant | None, name: str | None
) -> Assistant:
    """Checks an assistant that was read by its id alone, before it is run."""
    if found is None:
        raise NotFound(
            f"Assistant `{name}` not found." if name else "The thread's assistant no longer exists."
        )
    if found.graph_id not in service.graphs:
        raise NotFound(f"Graph `{found.graph_id}` is not served here.")
    return found


async def search_assistants(service: Service, limit: int, offset: int) -> list[Assistant]:
    return await assistants.list_assistants(service.db, service.graphs.ids, limit, offset)
