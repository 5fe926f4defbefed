"""Runs a background duty again and again."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import structlog

from waypost.domain.errors import Unavailable

Loop = Coroutine[Any, Any, None]

logger = structlog.get_logger()


async def attempt(duty: Callable[[], Awaitable[object]]) -> object:
    """A failure is logged and gives None: the next round will try again."""
    try:
        return await duty()
    except Unavailable:
        return None
    except Exception:
        logger.exception("A background duty failed")
        return None


async def every(seconds: float, duty: Callable[[], Awaitable[object]]) -> None:
    """A duty works in bounded batches, and returns True to be called again at once."""
    while True:
        has_more = await attempt(duty) is True
        await asyncio.sleep(0 if has_more else seconds)
