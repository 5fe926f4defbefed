"""OpenTelemetry spans for a run and its nodes. They hold ids and kinds of errors, never messages."""

from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langgraph.constants import TAG_HIDDEN
from langgraph.errors import GraphBubbleUp
from opentelemetry import context, propagate, trace

_tracer = trace.get_tracer("waypost")


def is_tracing() -> bool:
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


class RunSpans(BaseCallbackHandler):
    """To be made in the attempt's own context, where the run's span then is the current one."""

    run_inline = True
    ignore_llm = True
    ignore_chat_model = True

    def __init__(self, facts: dict[str, Any], origin: dict[str, str]) -> None:
        self._attributes = {f"waypost.{name}": value for name, value in facts.items()}
        self._run = _tracer.start_span(
            f"run {facts['graph_id']}", propagate.extract(origin), attributes=self._attributes
        )
        self._nodes: dict[UUID, trace.Span] = {}
        self._innermost: dict[UUID | None, trace.Span] = {}  # for each runnable, the span that it is in
        context.attach(trace.set_span_in_context(self._run))

    def end(self, outcome: str, error_kind: str | None) -> None:
        self._run.set_attribute("waypost.outcome", outcome)
        for run_id in list(self._nodes):
            self._leave(run_id, None)
        _end(self._run, error_kind)

    def on_chain_start(
        self,
        serialized: Any,
        inputs: Any,
        *,
        run_id: UUID,
        parent_run_id: UUID | None = None,
        tags: list[str] | None = None,
        **details: Any,
    ) -> None:
        span = self._innermost.get(parent_run_id, self._run)
        if tags and TAG_HIDDEN not in tags and any(tag.startswith("graph:step:") for tag in tags):
            attributes = {**self._attributes, "waypost.node": details["name"]}
            span = self._nodes[run_id] = _tracer.start_span(
                f"node {details['name']}", trace.set_span_in_context(span), attributes=attributes
            )
        self._innermost[run_id] = span

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        self._leave(run_id, None)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        failed = isinstance(error, Exception) and not isinstance(
            error, GraphBubbleUp
        )  # not a pause or a cancel
        self._leave(run_id, type(error).__name__ if failed else None)

    def _leave(self, run_id: UUID, error_kind: str | None) -> None:
        self._innermost.pop(run_id, None)
        if span := self._nodes.pop(run_id, None):
            _end(span, error_kind)


def _end(span: trace.Span, error_kind: str | None) -> None:
    if error_kind:
        span.set_status(trace.StatusCode.ERROR)
        span.set_attribute("error.type", error_kind)
    span.end()
