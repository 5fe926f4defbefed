"""The store, as clients see it.

A key that is not an admin's has a corner of its own, `("client_items", <its name>)`, which it sees as the root.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from langgraph.store.base import NOT_PROVIDED, Item

from waypost.domain.access import Caller
from waypost.domain.errors import Invalid
from waypost.operations.service import Service
from waypost.worker.duties import Loop, every

Namespace = tuple[str, ...]

_CLIENT_ITEMS = "client_items"
# A label cannot hold a dot, and `*` matches any label when namespaces are listed.
_ESCAPES = str.maketrans({"%": "%25", ".": "%2E", "*": "%2A"})


@dataclass(frozen=True, slots=True)
class _Place:
    root: Namespace  # hidden from the caller
    namespace: Namespace

    def view(self, item: Item) -> dict[str, Any]:
        return {**item.dict(), "namespace": item.namespace[len(self.root) :]}


async def put_item(
    service: Service,
    caller: Caller,
    namespace: Sequence[str],
    key: str,
    value: dict[str, Any],
    index: Literal[False] | list[str] | None,
    ttl: float | None,
) -> None:
    if index and not service.config.store.index:
        raise Invalid("index: nothing is embedded, as langgraph.json has no `store.index`.")
    asked: dict[str, Any] = {"namespace": tuple(namespace), "key": key, "value": value, "index": index}
    place = await _authorize(service, caller, "put", asked)
    if not place.namespace or place.namespace[0] == "langgraph":
        raise Invalid("namespace: expected at least one label, and a first label other than `langgraph`.")
    await service.store.aput(
        place.namespace, asked["key"], asked["value"], asked["index"], ttl=ttl or NOT_PROVIDED
    )


async def get_item(
    service: Service, caller: Caller, namespace: Sequence[str], key: str, refresh_ttl: bool | None
) -> dict[str, Any] | None:
    asked: dict[str, Any] = {"namespace": tuple(namespace), "key": key}
    place = await _authorize(service, caller, "get", asked)
    item = await service.store.aget(place.namespace, asked["key"], refresh_ttl=refresh_ttl)
    return place.view(item) if item else None


async def delete_item(service: Service, caller: Caller, namespace: Sequence[str], key: str) -> None:
    asked: dict[str, Any] = {"namespace": tuple(namespace), "key": key}
    place = await _authorize(service, caller, "delete", asked)
    await service.store.adelete(place.namespace, asked["key"])


async def search_items(
    service: Service,
    caller: Caller,
    prefix: Sequence[str],
    *,
    filter: dict[str, Any] | None,
    query: str | None,
    limit: int,
    offset: int,
    refresh_ttl: bool | None,
) -> list[dict[str, Any]]:
    if query and not service.config.store.index:
        raise Invalid("query: a search by meaning needs `store.index` in langgraph.json.")
    asked = {"namespace": tuple(prefix), "filter": filter, "query": query, "limit": limit, "offset": offset}
    place = await _authorize(service, caller, "search", asked)
    options: dict[str, Any] = {name: asked[name] for name in ("filter", "query", "limit", "offset")}
    found = await service.store.asearch(place.namespace, refresh_ttl=refresh_ttl, **options)
    return [place.view(item) for item in found]


async def list_namespaces(
    service: Service,
    caller: Caller,
    prefix: Sequence[str],
    *,
    suffix: Sequence[str],
    max_depth: int | None,
    limit: int,
    offset: int,
) -> list[Namespace]:
    asked: dict[str, Any] = {
        "namespace": tuple(prefix) or None,
        "suffix": tuple(suffix) or None,
        "max_depth": max_depth,
        "limit": limit,
        "offset": offset,
    }
    place = await _authorize(service, caller, "list_namespaces", asked)
    hidden, last_labels = len(place.root), tuple(asked["suffix"] or ())
    # Room for the suffix, or it could match the labels of the root.
    room = ("*",) * (hidden + len(last_labels) - len(place.namespace))
    found = await service.store.alist_namespaces(
        prefix=place.namespace + room,
        suffix=last_labels,
        max_depth=asked["max_depth"] and hidden + asked["max_depth"],
        limit=asked["limit"],
        offset=asked["offset"],
    )
    return [namespace[hidden:] for namespace in found]


def duties(service: Service) -> list[Loop]:
    return [every(60 * service.config.store.ttl.sweep_interval_minutes, service.store.sweep_expired)]


async def _authorize(service: Service, caller: Caller, action: str, asked: dict[str, Any]) -> _Place:
    scope = await service.access.scope(caller, "store", action, asked)
    namespace = tuple(asked["namespace"] or ())  # a handler may have rewritten it
    for label in namespace:
        if not isinstance(label, str) or not label or "." in label:
            raise Invalid(f"namespace: a label must be text with no dot, and not empty. `{label}` is not.")
    root = (_CLIENT_ITEMS, scope.owner.translate(_ESCAPES)) if scope.owner else ()
    return _Place(root, root + namespace)
