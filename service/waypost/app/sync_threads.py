"""The threads that run a graph's sync nodes and routers."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")


class SyncThreads(ThreadPoolExecutor):
    """Wakes one thread at a time, where the stock pool wakes one for each call.

    Most calls take microseconds, less than it takes to hand the GIL to another thread, so the first thread gets
    through them all. It calls for the next before it begins one, so a call that blocks holds up no other.
    """

    def __init__(self, most: int) -> None:
        super().__init__(most, thread_name_prefix="node")
        self._calls: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._one_is_coming = threading.Lock()

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        self._calls.append((future, partial(function, *args, **kwargs)))
        self._call_for_a_thread()
        return future

    def _call_for_a_thread(self) -> None:
        if self._one_is_coming.acquire(blocking=False):
            super().submit(self._work)

    def _work(self) -> None:
        self._one_is_coming.release()
        while True:
            try:
                future, call = self._calls.popleft()
            except IndexError:
                return
            if future.set_running_or_notify_cancel():
                try:
                    if self._calls:
                        self._call_for_a_thread()
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
