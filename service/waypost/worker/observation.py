"""What operators see of one attempt of a run: its log lines, metrics and traces."""

import time
from uuid import UUID

import orjson
import structlog
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langchain_core.tracers import LangChainTracer
from langgraph.constants import START
from langsmith.utils import tracing_is_enabled
from opentelemetry import propagate

from waypost.domain.log_text import safe_traceback
from waypost.domain.runs import Result, Run, RunSpec
from waypost.worker import meters
from waypost.worker.spans import RunSpans, is_tracing
from waypost.worker.tokens import TokenCounter, current_token_counter

logger = structlog.get_logger()


def note_origin(spec: RunSpec) -> None:
    """Ties a run to the request that is making it, whichever replica will execute it."""
    spec.log_context = structlog.contextvars.get_contextvars()
    if is_tracing():
        propagate.inject(spec.trace_context)


class Observation:
    def __init__(self, run: Run, spec: RunSpec) -> None:
        self.paused = False
        self._run = run
        self._spec = spec
        self._began = time.perf_counter()
        self._spans: RunSpans | None = None

    def begin(self) -> None:
        """To be called in the attempt's own context."""
        run = self._run
        ids = {
            "run_id": run.run_id,
            "thread_id": run.thread_id,
            "graph_id": run.graph_id,
            "attempt": run.attempt,
        }
        structlog.contextvars.bind_contextvars(**self._spec.log_context | ids)
        current_token_counter.set(TokenCounter(run.graph_id))
        if is_tracing():
            self._spans = RunSpans(ids, self._spec.trace_context)
        if run.attempt == 1 and run.started_at and not run.hidden:
            waited = (run.started_at - run.not_before).total_seconds()
            meters.QUEUE_WAIT_SECONDS.labels(run.graph_id).observe(max(0, waited))

    def traced(self, config: RunnableConfig) -> RunnableConfig:
        """Whether LangSmith gets a trace at all is up to its own variables."""
        config = config.copy()
        if self._run.attempt == 1:  # LangSmith takes an id once; later attempts go by `metadata.run_id`
            config["run_id"] = UUID(self._run.run_id)
        handlers: list[BaseCallbackHandler] = [self._spans] if self._spans else []
        if (wanted := self._spec.langsmith_tracer) and tracing_is_enabled():
            handlers.append(LangChainTracer(wanted.get("example_id"), wanted.get("project_name")))
        if handlers:
            config["callbacks"] = handlers
        return config

    def node_ended(self, node: str, seconds: float) -> None:
        if node != START and not self._spec.supersteps:
            graph_id = self._run.graph_id
            meters.NODE_SECONDS.labels(graph_id, meters.NODE_LABEL.of(graph_id, node)).observe(seconds)

    def failed(self, error: BaseException, state_json: bytes | None) -> None:
        spec = self._spec
        conversation = [orjson.loads(state_json or b"null"), spec.update, spec.goto, spec.answers, spec.input]
        logger.error("The run failed", exception=safe_traceback(error, conversation))

    def end(self, result: Result | None) -> None:
        """With no result, the run goes on in another attempt."""
        outcome, seconds = self._outcome(result), time.perf_counter() - self._began
        if self._spans:
            self._spans.end(outcome, result.error["error"] if result and result.error else None)
        if self._run.hidden:
            return
        logger.info(
            "The run ended" if result else "The run left this process",
            outcome=outcome,
            seconds=round(seconds, 3),
        )
        if result:
            meters.RUNS.labels(self._run.graph_id, outcome).inc()
            meters.RUN_SECONDS.labels(self._run.graph_id).observe(seconds)

    def _outcome(self, result: Result | None) -> str:
        if result is None:
            return "handed_over"
        if result.status == "success" and self.paused:
            return "paused"
        return "cancelled" if result.status == "interrupted" else result.status
