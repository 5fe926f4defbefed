"""The config, context and input that LangGraph is called with."""

import dataclasses
from collections.abc import Collection
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command, Send
from pydantic import BaseModel

from waypost.domain.runs import Assignment, RunSpec
from waypost.runtime.graphs import Graph

# LangGraph acts on these when it finds them in a config or in a checkpoint's metadata.
_RESERVED_PREFIXES = ("__", "langgraph_")
_RESERVED_NAMES = frozenset(
    {
        "assistant_id", "checkpoint_id", "checkpoint_map", "checkpoint_ns", "counters_since_delta_snapshot",
        "delta_writes_versioned", "graph_id", "run_attempt", "run_id", "thread_id",
    }
)  # fmt: skip


def without_reserved(entries: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in entries.items()
        if name not in _RESERVED_NAMES and not name.startswith(_RESERVED_PREFIXES)
    }


class User(dict[str, Any]):
    """The caller, which graphs read by key or by attribute."""

    @property
    def is_authenticated(self) -> Any:
        return self.get("is_authenticated", True)

    @property
    def display_name(self) -> Any:
        return self.get("display_name", self["identity"])

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def thread_config(thread_id: str, graph_id: str, spec: RunSpec) -> RunnableConfig:
    user = User(spec.user)
    configurable = {
        "user_id": user["identity"],
        **spec.context,
        "thread_id": thread_id,
        "graph_id": graph_id,
        "assistant_id": spec.assistant_id,
        "langgraph_auth_user": user,
        "langgraph_auth_user_id": user["identity"],
        "langgraph_auth_permissions": user["permissions"],
    }
    return cast(RunnableConfig, {**spec.config, "configurable": configurable})


def run_config(assignment: Assignment, spec: RunSpec) -> RunnableConfig:
    run = assignment.run
    config = thread_config(run.thread_id, run.graph_id, spec)
    config["configurable"]["run_id"] = run.run_id
    if request_id := spec.log_context.get("request_id"):
        config["configurable"]["langgraph_request_id"] = request_id
    if spec.answered_by:
        config["configurable"]["langgraph_answered_by"] = spec.answered_by
    config["metadata"] = {
        **without_reserved({**spec.config.get("metadata", {}), **assignment.thread_metadata, **run.metadata}),
        "user_id": config["configurable"]["user_id"],
        "thread_id": run.thread_id,
        "graph_id": run.graph_id,
        "assistant_id": run.assistant_id,
        "run_id": run.run_id,
        "run_attempt": run.attempt,
    }
    return config


def at_checkpoint(config: RunnableConfig, coordinates: dict[str, Any] | None) -> RunnableConfig:
    return {**config, "configurable": {**config["configurable"], **coordinates}} if coordinates else config


def context_for(graph: Graph, context: dict[str, Any]) -> Any:
    """`context` and `configurable` mirror each other, so it may hold keys that the schema does not have."""
    schema = graph.context_schema
    if not isinstance(schema, type):
        return dict(context) or None
    if issubclass(schema, BaseModel):
        required = any(field.is_required() for field in schema.model_fields.values())
        if schema.model_config.get("extra") == "forbid":
            known = {field.alias or name for name, field in schema.model_fields.items()}
            context = {name: value for name, value in context.items() if name in known}
    elif dataclasses.is_dataclass(schema):
        fields = [field for field in dataclasses.fields(schema) if field.init]
        required = any(field.default is field.default_factory is dataclasses.MISSING for field in fields)
        context = {field.name: context[field.name] for field in fields if field.name in context}
    else:
        required = False
    return None if required and not context else dict(context)


def graph_input(spec: RunSpec, interrupt_ids: Collection[str], *, input_applied: bool) -> Any:
    """Answers always go by id, so that a second attempt can send them again and none can miss its question."""
    answers = {key: value for key, value in (spec.answers or {}).items() if key in interrupt_ids}
    if input_applied or not (spec.update or spec.goto):
        return Command(resume=answers) if answers else None if input_applied else spec.input
    return command(spec.update, spec.goto, answers or None)


def command(update: Any, goto: list[Any] | None, resume: Any = None) -> Command[Any]:
    if isinstance(update, list) and all(_is_pair(item) for item in update):
        update = [tuple(item) for item in update]
    targets = [to if isinstance(to, str) else Send(to["node"], to["input"]) for to in goto or ()]
    return Command(update=update or None, goto=targets, resume=resume)


def _is_pair(item: Any) -> bool:
    return isinstance(item, list) and len(item) == 2 and isinstance(item[0], str)
