"""The service's metrics: this server's own counts, and what the database says of all replicas."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import REGISTRY, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from waypost.db import census
from waypost.domain.access import Caller
from waypost.domain.errors import Forbidden, Unavailable
from waypost.operations.service import Service

METRICS_PERMISSION = "metrics"

_DATABASE_SECONDS = 5  # Prometheus gives up after ten
_GAUGES_BY_COLUMN = {
    "running": ("waypost_runs_running", "Runs that are executing."),
    "queued": ("waypost_queue_depth", "Runs that are due and wait, for a worker or for their thread."),
    "claimable": ("waypost_queue_claimable", "Runs that wait only for a worker."),
    "scheduled": ("waypost_runs_scheduled", "Runs that are not due yet."),
    "oldest_queued": (
        "waypost_queue_oldest_age_seconds",
        "The age of the oldest run that waits for a worker.",
    ),
    "reviews": ("waypost_reviews_pending", "Reviews that wait for an answer."),
    "oldest_review": ("waypost_reviews_oldest_age_seconds", "The age of the oldest pending review."),
}


@dataclass(eq=False)
class _Collected:
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


async def exposition(service: Service, caller: Caller) -> bytes:
    if not caller.is_admin and METRICS_PERMISSION not in caller.permissions:
        raise Forbidden(f"Reading the metrics takes an admin, or the permission `{METRICS_PERMISSION}`.")
    shared: list[Metric] = []
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(_DATABASE_SECONDS):
            shared = await _from_database(service)
    up = GaugeMetricFamily("waypost_database_up", "Whether the database answered.", value=bool(shared))
    registry = CollectorRegistry()
    registry.register(_Collected([up, *shared]))
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        registry.register(REGISTRY)
    return generate_latest(registry)


async def _from_database(service: Service) -> list[Metric]:
    graphs: dict[str, dict[str, float | None]] = {graph_id: {} for graph_id in service.graphs.ids}
    for count in (census.active_runs_by_graph, census.pending_reviews_by_graph):
        for row in await count(service.db):
            graphs.setdefault(row["graph_id"], {}).update(row)
    unsent = await census.unsent_webhooks(service.db)
    gauges: list[Metric] = [
        GaugeMetricFamily("waypost_webhooks_unsent", "Webhooks still to deliver.", unsent)
    ]
    for column, (name, meaning) in _GAUGES_BY_COLUMN.items():
        gauge = GaugeMetricFamily(name, meaning, labels=["graph"])
        for graph_id, facts in graphs.items():
            gauge.add_metric([graph_id], facts.get(column) or 0)
        gauges.append(gauge)
    return gauges
