"""Routes that find threads."""

from typing import Any, Literal

from fastapi import Response
from pydantic import Field

from waypost.api import schemas
from waypost.api.routing import Call, reply, router
from waypost.api.threads import view_of
from waypost.db.thread_search import ThreadFilter, ThreadSort
from waypost.domain.run_request import Body
from waypost.domain.threads import ThreadStatus
from waypost.operations.thread_search import search_threads as search

routes = router("Threads")


class ThreadSearch(Body):
    ids: list[str] | None = None
    metadata: dict[str, Any] | None = None
    values: dict[str, Any] | None = None
    status: ThreadStatus | None = None
    limit: int = Field(default=10, ge=1)
    offset: int = Field(default=0, ge=0, lt=2**31)
    sort_by: ThreadSort = "created_at"
    sort_order: Literal["asc", "desc"] = "desc"


@routes.post("/threads/search", response_model=list[schemas.Thread])
async def search_threads(call: Call, body: ThreadSearch) -> Response:
    wanted = ThreadFilter(body.ids, body.metadata, body.values, body.status)
    found = await search(
        call.service,
        call.caller,
        wanted,
        body.sort_by,
        body.sort_order == "desc",
        call.page_size(body.limit),
        body.offset,
    )
    return reply([await view_of(call, thread) for thread in found])
