"""What searches share: the fields that ask for a page, and a reply with true paging headers."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import Any, Literal

from fastapi import Response
from pydantic import Field

from waypost.api.routing import reply
from waypost.domain.run_request import Body

SortOrder = Literal["asc", "desc"]


class Paged(Body):
    limit: int = Field(default=10, ge=1)
    offset: int = Field(default=0, ge=0, lt=2**31)


def selected(view: Mapping[str, Any], select: Collection[str] | None) -> Mapping[str, Any]:
    return {name: value for name, value in view.items() if name in select} if select else view


async def page_reply(
    page: Paged, views: Sequence[Any], count: Callable[[], Awaitable[int | None]]
) -> Response:
    """`count` is called only when the page itself does not show where the list ends. None: too many to count."""
    end = page.offset + len(views)
    is_last = len(views) < page.limit and (views or not page.offset)
    total = end if is_last else await count()
    headers = {} if total is None else {"X-Pagination-Total": str(total)}
    if views and (total is None or end < total):
        headers["X-Pagination-Next"] = str(end)
    return reply(views, headers=headers)
