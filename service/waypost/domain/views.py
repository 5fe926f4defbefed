"""Threads and runs as the protocol shows them, in replies and in webhooks."""

from typing import Any

from waypost.domain.encoding import encode, verbatim
from waypost.domain.runs import Result, Run, RunSpec
from waypost.domain.threads import Thread


def thread_view(thread: Thread, values: bytes | None) -> dict[str, Any]:
    interrupts: dict[str, list[dict[str, Any]]] = {}
    for question in thread.questions if thread.status != "busy" else ():
        if question.kind == "interrupt":
            interrupt = {key: value for key, value in question.as_interrupt().items() if value is not None}
            interrupts.setdefault(question.root_task_id, []).append(interrupt)
    return {
        "thread_id": thread.thread_id,
        "created_at": thread.created_at,
        "updated_at": thread.updated_at,
        "state_updated_at": thread.state_updated_at or thread.created_at,
        "metadata": thread.metadata,
        "config": {},
        "status": thread.status,
        "values": verbatim(values),
        "interrupts": interrupts,
        "error": thread.error,
    }


def ttl_view(thread: Thread) -> dict[str, Any] | None:
    if thread.ttl_minutes is None:
        return None
    return {
        "strategy": thread.ttl_strategy,
        "ttl_minutes": thread.ttl_minutes,
        "expires_at": thread.expires_at,
    }


def run_view(run: Run) -> dict[str, Any]:
    spec = RunSpec.parse(run.spec)
    command = {"resume": spec.answers, "update": spec.update, "goto": spec.goto}
    context = {key: value for key, value in spec.context.items() if key not in spec.private}
    metadata = {**spec.config.get("metadata", {}), **run.metadata}  # the assistant's is in the config
    ids = {
        "thread_id": run.thread_id,
        "run_id": run.run_id,
        "graph_id": run.graph_id,
        "assistant_id": run.assistant_id,
    }
    return {
        "run_id": run.run_id,
        "thread_id": run.thread_id,
        "assistant_id": run.assistant_id,
        "status": run.status,
        "metadata": {**metadata, "graph_id": run.graph_id, "assistant_id": run.assistant_id},
        "multitask_strategy": run.multitask_strategy,
        "kwargs": {
            "input": spec.input,
            "command": {key: value for key, value in command.items() if value} or None,
            "config": {**spec.config, "configurable": {**context, **(spec.checkpoint or {}), **ids}},
            "context": context,
            "stream_mode": spec.stream_mode,
            "subgraphs": spec.stream_subgraphs,
            "interrupt_before": spec.interrupt_before,
            "interrupt_after": spec.interrupt_after,
            "durability": spec.durability,
            "webhook": run.webhook,
        },
        "error": run.error,
        "cancel_reason": run.cancel_reason,
        "created_at": run.created_at,
        "updated_at": run.updated_at,
        "started_at": run.started_at,
        "ended_at": run.ended_at,
    }


def result_json(result: Result) -> bytes:
    """The body of `wait` and `join`: the final values, with `__interrupt__` if paused, or `__error__`."""
    if result.error:
        return encode({"__error__": result.error})
    output = result.output or b"{}"
    if not result.interrupts:
        return output
    others = output[:-1] + b"," if output.startswith(b'{"') else b"{"
    return b'%b"__interrupt__":%b}' % (others, result.interrupts.encode())
