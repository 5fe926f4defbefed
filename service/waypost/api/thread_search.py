"""Routes that find threads."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal

import orjson
from fastapi import Response
from pydantic import Field, StringConstraints

from waypost.api import schemas
from waypost.api.paging import Paged, SortOrder, page_reply, selected
from waypost.api.routing import Call, reply, router
from waypost.db.thread_search import Order, ThreadFilter, ThreadSort
from waypost.domain.encoding import encode
from waypost.domain.errors import NotFound
from waypost.domain.paths import PATH_PATTERN, Path, parse_path, value_at
from waypost.domain.run_request import Body, expected
from waypost.domain.threads import Thread, ThreadStatus
from waypost.domain.views import thread_view
from waypost.operations.thread_search import ThreadQuery
from waypost.operations.threads import thread_values

routes = router("Threads")

ThreadField = Literal[
    "thread_id", "created_at", "updated_at", "state_updated_at", "metadata", "config", "context", "status",
    "values", "interrupts", "error",
]  # fmt: skip
PathText = Annotated[
    str,
    StringConstraints(pattern=PATH_PATTERN, max_length=1000),
    expected("a path such as `values.messages[-1].content`, from values, metadata, config or interrupts"),
]


class ThreadCount(Body):
    ids: list[str] | None = None
    metadata: dict[str, Any] = Field(default_factory=dict, examples=[{"graph_id": "assistant"}])
    values: dict[str, Any] = Field(default_factory=dict, description="What the state must contain.")
    status: ThreadStatus | None = None

    def wanted(self) -> ThreadFilter:
        return ThreadFilter(self.ids, self.metadata, self.values, self.status)


class ThreadSearch(Paged, ThreadCount):
    sort_by: ThreadSort = "updated_at"
    sort_order: SortOrder = "desc"
    select: list[ThreadField] | None = None
    extract: dict[str, PathText] = Field(
        default_factory=dict,
        max_length=10,
        description="Names for paths into a thread. What they lead to comes back under `extracted`.",
        examples=[{"last": "values.messages[-1].content"}],
    )


@routes.post("/threads/search", response_model=list[schemas.FoundThread])
async def search_threads(call: Call, body: ThreadSearch) -> Response:
    """`X-Pagination-Next` is the next page's offset. `X-Pagination-Total` is left out if counting is slow."""
    limit, offset = call.page_size(body.limit), body.offset
    query = await ThreadQuery.authorized(call.service, call.caller, body.wanted(), limit=limit, offset=offset)
    found = await query.page(Order(body.sort_by, body.sort_order == "desc"), limit + 1, offset)
    paths = {name: parse_path(path) for name, path in body.extract.items()}
    views = [await _view(call, thread, body.select, paths) for thread in found[:limit]]

    async def count() -> int | None:
        return offset + limit if len(found) == limit else await query.count_if_quick(offset + limit)

    return await page_reply(body, views, count)


@routes.post("/threads/count", response_model=int)
async def count_threads(call: Call, body: ThreadCount) -> Response:
    query = await ThreadQuery.authorized(call.service, call.caller, body.wanted())
    return reply(await query.count())


async def _view(
    call: Call, thread: Thread, select: list[ThreadField] | None, paths: dict[str, Path]
) -> Mapping[str, Any]:
    roots, values = {str(path[0]) for path in paths.values()}, None
    if not select or "values" in select or "values" in roots:
        with suppress(NotFound):  # deleted meanwhile
            values = await thread_values(call.service, thread)
    whole = thread_view(thread, values)
    view = selected(whole | {"context": {}}, select) if select else whole
    if not paths:
        return view
    plain = orjson.loads(encode(selected(whole, roots)))
    return {**view, "extracted": {name: value_at(plain, path) for name, path in paths.items()}}
