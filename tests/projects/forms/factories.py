from __future__ import annotations

import asyncio
import threading
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from langgraph_sdk.runtime import ServerRuntime
from replying import one_node, replying

tenant = ContextVar("tenant", default=None)
released = threading.Event()


@dataclass
class Context:
    colour: str = "none"


def no_arguments():
    return replying("no_arguments")


def returns_builder():
    return one_node(lambda state: {"replies": ["returns_builder"]})


def optional_argument(reply="optional_argument"):
    return replying(reply)


def sync_config(settings):
    return replying(settings["configurable"].get("colour"))


async def async_config(config):
    return replying(config["configurable"].get("colour"))


def runtime_only(server: ServerRuntime[Context]):
    execution = server.execution_runtime
    return replying(execution and execution.context and execution.context.colour)


async def runtime_and_config(runtime, config):
    return replying(config["configurable"].get("colour") if runtime.execution_runtime else None)


@contextmanager
def sync_manager(config):
    token = tenant.set(config["configurable"].get("colour"))
    try:
        yield one_node(lambda state: {"replies": [tenant.get()]})
    finally:
        tenant.reset(token)


@asynccontextmanager
async def async_manager(config, runtime: ServerRuntime):
    yield replying(config["configurable"].get("colour"))
    await runtime.store.aput(("closed",), runtime.access_context, {})


@asynccontextmanager
async def never_closes(runtime: ServerRuntime):
    yield replying("said")
    if runtime.access_context == "threads.create_run":
        await asyncio.Event().wait()


@asynccontextmanager
async def swallows_errors():
    with suppress(ZeroDivisionError):
        yield one_node(lambda state: 1 / 0)


def blocking(config):
    """Blocks until the server has run `unblocking`, which it cannot do if this holds up its event loop."""
    if marker := config["configurable"].get("marker"):
        Path(marker).touch()
        return replying(released.wait(10))
    return replying(None)


unblocking = one_node(lambda state: released.set())
