"""Remembers the results of slow look-ups for a while."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Hashable
from functools import partial
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Memo(Generic[T]):
    """Those who ask at the same moment share one look-up. A failure is not remembered."""

    def __init__(self, seconds: float, max_size: int) -> None:
        self._seconds = seconds
        self._max_size = max_size
        self._entries: OrderedDict[Hashable, tuple[float, asyncio.Task[T]]] = OrderedDict()

    async def get(self, key: Hashable, look_up: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """The result of a look-up that began at most `seconds` ago."""
        now, entry = time.monotonic(), self._entries.get(key)
        if entry is None or entry[0] <= now:
            entry = self._entries[key] = (now + self._seconds, asyncio.create_task(look_up()))
            entry[1].add_done_callback(partial(self._forget_if_failed, key))
            self._entries.move_to_end(key)
            if len(self._entries) > self._max_size:
                self._entries.popitem(last=False)
        task = entry[1]
        return task.result() if task.done() else await asyncio.shield(task)

    def _forget_if_failed(self, key: Hashable, task: asyncio.Task[T]) -> None:
        if task.cancelled() or task.exception():
            self._entries.pop(key, None)
