"""Finding threads. SQL decides what it can, and the large states that are left are read and compared."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any, Self

import orjson

from waypost.db import thread_search
from waypost.db.thread_search import Candidate, Order, ThreadFilter
from waypost.domain.access import Caller, Scope
from waypost.domain.errors import NotFound
from waypost.domain.searchable import contains
from waypost.domain.threads import Thread
from waypost.operations.service import Service

_FIRST_BATCH = 200
_LARGEST_BATCH = 50_000
# What a page's total may cost: rows counted beyond the page, or states read.
_QUICK_COUNT = 10_000
_QUICK_COMPARISONS = 200


@dataclass(slots=True)
class ThreadQuery:
    service: Service
    scope: Scope
    wanted: ThreadFilter

    @classmethod
    async def authorized(cls, service: Service, caller: Caller, wanted: ThreadFilter, **paging: int) -> Self:
        value: dict[str, Any] = {
            "ids": wanted.ids,
            "metadata": wanted.metadata,
            "values": wanted.values,
            "status": wanted.status,
            **paging,
        }
        scope = await service.access.scope(caller, "threads", "search", value)
        return cls(service, scope, replace(wanted, metadata=value["metadata"] or {}))

    async def page(self, order: Order, limit: int, offset: int) -> list[Thread]:
        wanted = self.wanted
        if wanted.long_values:
            ids = []
            async with aclosing(self._matching_ids(order)) as matching:
                async for thread_id in matching:
                    ids.append(thread_id)
                    if len(ids) == offset + limit:
                        break
            wanted, offset = ThreadFilter(ids[offset:]), 0
        return await thread_search.search_threads(self.service.db, self.scope, wanted, order, limit, offset)

    async def count(self) -> int:
        if self.wanted.long_values:
            return sum([1 async for _ in self._matching_ids(Order("thread_id"))])
        return await thread_search.count_candidates(self.service.db, self.scope, self.wanted, None)

    async def count_if_quick(self, page_end: int) -> int | None:
        most = _QUICK_COMPARISONS if self.wanted.long_values else page_end + _QUICK_COUNT
        found = await thread_search.count_candidates(self.service.db, self.scope, self.wanted, most + 1)
        if found > most:
            return None
        return await self.count() if self.wanted.long_values else found

    async def _matching_ids(self, order: Order) -> AsyncGenerator[str, None]:
        seen: set[str] = set()  # a thread that is created meanwhile shifts the batches
        size, offset = _FIRST_BATCH, 0
        while True:
            batch = await thread_search.candidates(
                self.service.db, self.scope, self.wanted, order, size, offset
            )
            for each in batch:
                if each.thread_id not in seen and (each.is_match or await self._state_matches(each)):
                    seen.add(each.thread_id)
                    yield each.thread_id
            if len(batch) < size:
                return
            size, offset = min(4 * size, _LARGEST_BATCH), offset + size

    async def _state_matches(self, thread: Candidate) -> bool:
        try:
            state = await self.service.large_values.read(thread.thread_id, thread.state, thread.state_id)
        except NotFound:  # deleted meanwhile
            return False
        return contains(orjson.loads(state or b"null"), self.wanted.values)
