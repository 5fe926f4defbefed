"""Business records in the LangGraph store, and whose run this is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from langgraph.config import get_config, get_store

Record = dict[str, Any]


@dataclass(frozen=True)
class Table:
    """One namespace of the store. Writing a key again replaces it, so a repeated step does no harm."""

    namespace: tuple[str, ...]
    samples: Mapping[str, Record] = field(default_factory=dict)

    async def get(self, key: str) -> Record | None:
        """Read a record. A sample is seeded when first asked for, so deleting it resets it."""
        if item := await get_store().aget(self.namespace, key):
            return item.value
        if key not in self.samples:
            return None
        await self.put(key, self.samples[key])
        return dict(self.samples[key])

    async def find(self, limit: int = 100, **equals: object) -> dict[str, Record]:
        items = await get_store().asearch(self.namespace, filter=equals, limit=limit)
        return {item.key: item.value for item in items}

    async def put(self, key: str, record: Record) -> None:
        await get_store().aput(self.namespace, key, record)


def current_user() -> str:
    configurable = get_config().get("configurable", {})
    return str(configurable.get("langgraph_auth_user_id") or configurable.get("user_id") or "anonymous")


def current_thread() -> str:
    return str(get_config().get("configurable", {}).get("thread_id", ""))
