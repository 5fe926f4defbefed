"""The `tools` and `lifecycle` events: what a run's tools and subgraphs are doing."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import ToolException

from waypost.domain.failures import describe_failure

Namespace = tuple[str, ...]
Json = dict[str, Any]

# LangGraph's name for an event and for what it carries, and the protocol's.
_TOOL_EVENTS = {
    "tool-started": ("input", "on_tool_start", "input"),
    "tool-output-delta": ("delta", "on_tool_event", "data"),
    "tool-finished": ("output", "on_tool_end", "output"),
    "tool-error": ("message", "on_tool_error", "error"),
}


class ToolCalls(BaseCallbackHandler):
    """LangGraph streams a tool's error as bare text. As a callback, this learns whether it may be shown."""

    run_inline = True
    ignore_chain = ignore_llm = ignore_chat_model = ignore_retriever = ignore_custom_event = True

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._errors: dict[str, str] = {}

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        is_meant_for_others = isinstance(error, ToolException)
        self._errors[str(error)] = str(error) if is_meant_for_others else describe_failure(error)["message"]

    def event(self, data: Json) -> Json:
        if data.get("event") not in _TOOL_EVENTS:
            return data  # from a remote subgraph, and so in the protocol's shape already
        source, event, field = _TOOL_EVENTS[data["event"]]
        call_id, content = data["tool_call_id"], data.get(source)
        name = self._names[call_id] = data.get("tool_name", self._names.get(call_id, ""))
        if event == "on_tool_error":
            content = self._errors.get(data[source], "The tool failed.")
        return {"event": event, "toolCallId": call_id, "name": name, field: content}


class Subgraphs:
    """A subgraph starts with its first task, and ends with the task that called it."""

    def __init__(self) -> None:
        self._open: dict[str, list[Namespace]] = {}  # by the calling task
        self._tool_calls: dict[str, str] = {}  # likewise

    def on_task(self, ns: Namespace, task: Json) -> Iterator[Json]:
        if "result" in task:
            outcome = "interrupted" if task["interrupts"] else "completed"
            for caller in (task["id"], task["name"]):
                yield from self._end(caller, outcome, task["error"])
            return
        if call_id := _tool_call_id(task["input"]):
            self._tool_calls[task["id"]] = call_id
        if ns and ns not in (started := self._open.setdefault(_caller(ns), [])):
            started.append(ns)
            yield self._event(ns, "started")

    def end_all(self, error: Exception | None) -> Iterator[Json]:
        """A breakpoint, a cancel or a failure can end a run with no word from the calling tasks."""
        for caller in reversed(list(self._open)):
            yield from self._end(caller, "interrupted", error)

    def _end(self, caller: str, outcome: str, error: Any) -> Iterator[Json]:
        for ns in self._open.pop(caller, ()):
            if isinstance(error, Exception):
                yield self._event(ns, "failed") | {"error": describe_failure(error)}
            else:
                yield self._event(ns, outcome if error is None else "interrupted")

    def _event(self, ns: Namespace, event: str) -> Json:
        call_id = self._tool_calls.get(_caller(ns))
        return {"event": event, "namespace": ns} | ({"tool_call_id": call_id} if call_id else {})


def _caller(ns: Namespace) -> str:
    """The task's id, or its node's name for a subgraph that keeps its state between calls."""
    return next((part for part in reversed(ns) if not part.isdigit()), "").rpartition(":")[2]


def _tool_call_id(task_input: Any) -> str | None:
    match task_input:
        case {"tool_call": {"id": str(call_id)}} | [{"type": "tool_call", "id": str(call_id)}]:
            return call_id
        case {"messages": [*_, last]} if len(calls := list(getattr(last, "tool_calls", ()))) == 1:
            return str(calls[0]["id"])
    return None
