"""Large values, each stored as its difference from an earlier version, so that storage grows linearly.

Version n builds on n-1, except that every 16th builds on the 16th before it, every 256th on the 256th before
it, and every 4096th stands alone. So reading takes at most 45 differences, and a change is stored at most
four times.
"""

import secrets
from binascii import b2a_base64
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from waypost.db.checkpoints import large_values_with_bases
from waypost.db.pool import Database, Row
from waypost.domain.deltas import difference, restore
from waypost.domain.errors import NotFound

LARGE_BYTES = 1900  # where Postgres would begin to compress a row itself
_STRIDES = (4096, 256, 16, 1)
_CACHE_BYTES = 64 * 1024 * 1024


def to_base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def _stride(generation: int) -> int:
    return next(stride for stride in _STRIDES if generation % stride == 0)


@dataclass(frozen=True, slots=True)
class LargeValue:
    value_id: int
    generation: int
    bases: tuple[int, ...]
    content: bytes
    # The nearest earlier version with a longer stride, which a later version will build on.
    landmark: "LargeValue | None"

    @classmethod
    def on_top_of(
        cls, base: "LargeValue | None", value_id: int, generation: int, content: bytes
    ) -> "LargeValue":
        landmark = base
        while landmark and _stride(landmark.generation) <= _stride(generation):
            landmark = landmark.landmark
        return cls(value_id, generation, (*base.bases, base.value_id) if base else (), content, landmark)

    @property
    def held_bytes(self) -> int:
        return len(self.content) + (self.landmark.held_bytes if self.landmark else 0)


def next_version(previous: LargeValue | None, content: bytes) -> tuple[LargeValue, dict[str, Any]]:
    """The version after `previous`, and its row."""
    generation = (previous.generation + 1) % _STRIDES[0] if previous else 0
    base = previous if generation else None
    while base and base.generation != generation - _stride(generation):
        base = base.landmark
    value = LargeValue.on_top_of(base, secrets.randbits(63), generation, content)
    data = to_base64(difference(content, base.content if base else b""))
    return value, {"value_id": value.value_id, "generation": generation, "bases": value.bases, "data": data}


class LargeValues:
    """Reads large values. They never change, so those used last are kept in memory."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._cache: OrderedDict[int, LargeValue] = OrderedDict()
        self._cached_bytes = 0

    async def get(self, thread_id: str, value_id: int) -> LargeValue:
        return (await self.get_many(thread_id, [value_id]))[value_id]

    async def get_many(self, thread_id: str, value_ids: Iterable[int]) -> dict[int, LargeValue]:
        wanted = set(value_ids)
        found = {value_id: self._cache[value_id] for value_id in wanted if value_id in self._cache}
        if missing := wanted - found.keys():
            rows = {
                row["value_id"]: row for row in await large_values_with_bases(self._db, thread_id, missing)
            }
            if not missing <= rows.keys():
                raise NotFound(f"That part of thread `{thread_id}` has just been deleted.")
            for value_id in sorted(missing, key=lambda value_id: rows[value_id]["generation"]):
                found[value_id] = self._restore(rows[value_id], rows, found)
        for value in found.values():
            self.remember(value)
        return found

    async def read(self, thread_id: str, text: str | None, value_id: int | None) -> bytes | None:
        """The JSON of a `Document`."""
        if value_id is not None:
            return (await self.get(thread_id, value_id)).content
        return None if text is None else text.encode()

    def remember(self, value: LargeValue) -> None:
        if value.value_id not in self._cache:
            self._cache[value.value_id] = value
            self._cached_bytes += value.held_bytes
        self._cache.move_to_end(value.value_id)
        while self._cached_bytes > _CACHE_BYTES:
            self._cached_bytes -= self._cache.popitem(last=False)[1].held_bytes

    def _restore(self, row: Row, rows: dict[int, Row], found: dict[int, LargeValue]) -> LargeValue:
        base = None
        if row["bases"]:
            base_id = row["bases"][-1]
            base = found.get(base_id) or self._cache.get(base_id) or self._restore(rows[base_id], rows, found)
        content = restore(row["data"], base.content if base else b"")
        return LargeValue.on_top_of(base, row["value_id"], row["generation"], content)
