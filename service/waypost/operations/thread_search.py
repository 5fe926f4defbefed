"""Finding threads."""

from waypost.db import thread_search
from waypost.db.thread_search import ThreadFilter, ThreadSort
from waypost.domain.access import Caller
from waypost.domain.threads import Thread
from waypost.operations.service import Service


async def search_threads(
    service: Service,
    caller: Caller,
    wanted: ThreadFilter,
    sort_by: ThreadSort,
    descending: bool,
    limit: int,
    offset: int,
) -> list[Thread]:
    value = {"metadata": wanted.metadata or {}, "values": wanted.values or {}, "status": wanted.status}
    scope = await service.access.scope(
        caller, "threads", "search", {**value, "limit": limit, "offset": offset}
    )
    return await thread_search.search_threads(service.db, scope, wanted, sort_by, descending, limit, offset)
