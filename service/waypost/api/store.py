"""Routes for the store."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Query, Response
from pydantic import BaseModel, Field, StringConstraints

from waypost.api.paging import Paged
from waypost.api.routing import Call, reply, router
from waypost.domain.durations import TEN_YEARS_IN_SECONDS
from waypost.domain.run_request import Body, expected
from waypost.operations import store

routes = router("Store")

_MAX_DEPTH = 100
Label = Annotated[
    str, StringConstraints(pattern=r"^[^.]+$"), expected("text that is not empty and has no dot")
]
Labels = Annotated[list[Label], Field(max_length=_MAX_DEPTH, examples=[["memories", "travel"]])]


class ItemAddress(Body):
    namespace: Labels = Field(min_length=1)
    key: str = Field(examples=["seat"])


class ItemPut(ItemAddress):
    value: dict[str, Any] = Field(examples=[{"text": "Prefers the aisle."}])
    index: Literal[False] | list[str] | None = Field(
        default=None, description="The fields to embed, or `false` for none. By default, the configured ones."
    )
    ttl: float | None = Field(default=None, gt=0, le=TEN_YEARS_IN_SECONDS / 60, description="In minutes.")


class ItemSearch(Paged):
    namespace_prefix: Labels = Field(default_factory=list)
    filter: dict[str, Any] | None = None
    query: str | None = Field(default=None, description="Ranks the items by meaning. Needs `store.index`.")
    refresh_ttl: bool | None = None


class NamespaceSearch(Paged):
    prefix: Labels = Field(default_factory=list)
    suffix: Labels = Field(default_factory=list)
    max_depth: int | None = Field(default=None, ge=1, le=_MAX_DEPTH)
    limit: int = Field(default=100, ge=1)


class Item(BaseModel):
    namespace: list[str]
    key: str
    value: dict[str, Any]
    created_at: datetime
    updated_at: datetime


class FoundItem(Item):
    score: float | None


class FoundItems(BaseModel):
    items: list[FoundItem]


class Namespaces(BaseModel):
    namespaces: list[list[str]]


@routes.put("/store/items", status_code=204)
async def put_item(call: Call, body: ItemPut) -> Response:
    await store.put_item(
        call.service, call.caller, body.namespace, body.key, body.value, body.index, body.ttl
    )
    return Response(status_code=204)


@routes.get("/store/items", response_model=Item | None)
async def get_item(
    call: Call,
    namespace: Annotated[str, Query(description="The labels, joined by dots.", examples=["memories.travel"])],
    key: Annotated[str, Query(examples=["seat"])],
    refresh_ttl: bool | None = None,
) -> Response:
    """Null if there is no such item."""
    return reply(await store.get_item(call.service, call.caller, namespace.split("."), key, refresh_ttl))


@routes.delete("/store/items", status_code=204)
async def delete_item(call: Call, body: ItemAddress) -> Response:
    await store.delete_item(call.service, call.caller, body.namespace, body.key)
    return Response(status_code=204)


@routes.post("/store/items/search", response_model=FoundItems)
async def search_items(call: Call, body: ItemSearch) -> Response:
    items = await store.search_items(
        call.service,
        call.caller,
        body.namespace_prefix,
        filter=body.filter,
        query=body.query,
        limit=call.page_size(body.limit),
        offset=body.offset,
        refresh_ttl=body.refresh_ttl,
    )
    return reply({"items": items})


@routes.post("/store/namespaces", response_model=Namespaces)
async def list_namespaces(call: Call, body: NamespaceSearch) -> Response:
    """In `prefix` and `suffix`, `*` stands for any label."""
    namespaces = await store.list_namespaces(
        call.service,
        call.caller,
        body.prefix,
        suffix=body.suffix,
        max_depth=body.max_depth,
        limit=call.page_size(body.limit),
        offset=body.offset,
    )
    return reply({"namespaces": namespaces})
