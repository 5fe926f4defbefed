"""Turns Ctrl-C and SIGTERM into an orderly end, at whatever stage they come."""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack

_EXIT_SECONDS = 3


class Shutdown:
    """It raises nothing into the main thread: an exception in the middle of an import can get lost or changed."""

    def __init__(self) -> None:
        self.resources = ExitStack()  # closed on every way out, by whichever thread takes it
        self._closing = threading.Lock()
        self._drain: Callable[[], object] | None = None
        self._asked = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)

    def __enter__(self) -> "Shutdown":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._drain = lambda: None
        self._close()
        # Python would wait for a sync node that is still in its thread, though its run has been handed over.
        last_resort = threading.Timer(_EXIT_SECONDS, os._exit, [1 if error else 0])
        last_resort.daemon = True
        last_resort.start()

    def when_asked(self, drain: Callable[[], object]) -> None:
        """From here on there is work to hand over. Until now, being asked to stop meant leaving at once."""
        self._drain = drain
        if self._asked:
            threading.Event().wait()  # another thread is already leaving

    def ask(self) -> None:
        self._asked = True
        (self._drain or self._leave_now)()

    def _on_signal(self, number: int, _: object) -> None:
        if self._asked and number == signal.SIGINT:
            self._leave_now()  # a second Ctrl-C; the runs go on from their checkpoints at the next start
        else:
            self.ask()

    def _leave_now(self) -> None:
        def leave() -> None:
            try:
                self._close()
            finally:
                os._exit(0)

        threading.Thread(target=leave, name="leave").start()

    def _close(self) -> None:
        with self._closing:
            self.resources.close()
