"""Builds the service from its parts, and runs its background loops."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from waypost.app import observability
from waypost.checkpoints.large_values import LargeValues
from waypost.checkpoints.saver import Saver
from waypost.checkpoints.serde import serializer_for
from waypost.checkpoints.store import open_store
from waypost.db.assistants import ensure_default_assistants
from waypost.db.events import delete_expired_events
from waypost.db.pool import Database
from waypost.db.writer import Writer
from waypost.domain.settings import Settings
from waypost.events.hub import Hub
from waypost.events.review_feed import ReviewFeed
from waypost.events.thread_watch import ThreadWatch
from waypost.operations import cron_ticks, notifications, retention, review_deadlines
from waypost.operations import store as store_operations
from waypost.operations.access import Access
from waypost.operations.service import Service
from waypost.runtime.graphs import Graphs
from waypost.runtime.store_config import store_options
from waypost.worker.duties import Loop, every
from waypost.worker.engine import Engine
from waypost.worker.worker import Worker

_SWEEP_BATCH = 500


@asynccontextmanager
async def open_service(settings: Settings, graphs: Graphs, url: str) -> AsyncIterator[Service]:
    """A service that reads and writes, and executes nothing until `start_duties`."""
    config = graphs.project.config
    async with Database(url, settings.pool_size) as db:
        writer, large_values = Writer(db), LargeValues(db)
        saver, hub = Saver(db, large_values, serializer_for(config.checkpointer.serde)), Hub(db, large_values)
        store = await open_store(db, **store_options(graphs.project))
        graphs.attach(saver, store)
        await ensure_default_assistants(
            db, {graph_id: graphs.description(graph_id) for graph_id in graphs.ids}
        )
        parts = (settings, db, writer, large_values, saver, graphs, hub)
        thread_watch = ThreadWatch(db)
        async with running([writer.run(), every(1, hub.poll), every(1, thread_watch.poll)]):
            yield Service(
                *parts,
                config=config,
                store=store,
                worker=Worker(Engine(*parts)),
                access=Access(db, graphs.project, settings),
                thread_watch=thread_watch,
                review_feed=ReviewFeed(db),
            )


async def start_duties(service: Service) -> list[Loop]:
    kept_for = service.settings.event_retention_seconds

    async def expire_events() -> bool:
        return await delete_expired_events(service.db, kept_for, _SWEEP_BATCH) == _SWEEP_BATCH

    await notifications.prepare(service)
    loops = [*await service.worker.start(), every(min(60, kept_for / 2), expire_events)]
    for module in (review_deadlines, notifications, cron_ticks, retention, store_operations, observability):
        loops += module.duties(service)
    return loops


@asynccontextmanager
async def running(loops: list[Loop]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(loop) for loop in loops]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
