"""What this process counts and times, for Prometheus."""

from prometheus_client import Counter, Histogram, disable_created_metrics

_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600)

disable_created_metrics()  # type: ignore[no-untyped-call]

RUNS = Counter("waypost_runs", "Runs that a worker ended.", ["graph", "outcome"])
RUN_SECONDS = Histogram(
    "waypost_run_duration_seconds", "How long a run's last attempt took.", ["graph"], buckets=_SECONDS
)
QUEUE_WAIT_SECONDS = Histogram(
    "waypost_queue_wait_seconds", "From when a run was due to when it started.", ["graph"], buckets=_SECONDS
)
NODE_SECONDS = Histogram(
    "waypost_node_duration_seconds",
    "From the start of a step to the end of its node.",
    ["graph", "node"],
    buckets=_SECONDS,
)
TOKENS = Counter("waypost_tokens", "Tokens that models reported.", ["graph", "model", "direction"])
TAKEOVERS = Counter("waypost_takeovers", "Runs taken back from a worker that stopped answering.")
REFUSED_RUNS = Counter("waypost_runs_refused", "Runs refused because a queue was full.", ["limit"])
LOOP_LAG_SECONDS = Histogram(
    "waypost_event_loop_lag_seconds", "How late the event loop ran a timer.", buckets=_SECONDS[:-2]
)


class BoundedLabel:
    """For names that callers or graph factories can make up. Past the first `most`, all are `other`."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._known: set[tuple[str, str]] = set()

    def of(self, graph_id: str, name: str) -> str:
        if len(self._known) < self._most:
            self._known.add((graph_id, name))
        return name if (graph_id, name) in self._known else "other"


NODE_LABEL = BoundedLabel(500)
MODEL_LABEL = BoundedLabel(100)
