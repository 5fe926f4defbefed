"""Waiting on a condition, in place of a sleep."""

import inspect
import re
import time


def eventually(check, timeout=15, interval=0.05):
    """Call `check` until it returns something truthy, and return that. A failed assert means "not yet".

    A function with no `return` passes once its asserts hold. From any other, None means "not yet".
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            value = check()
            assert value or (value is None and _only_asserts(check)), f"still {value!r} after {timeout} s"
            return value
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(interval)


def _only_asserts(check):
    if not inspect.isroutine(check) or inspect.isbuiltin(check) or check.__name__ == "<lambda>":
        return False
    return not re.search(r"\breturn\b", inspect.getsource(check))
