"""The classes that a graph's checkpoints may name when LangGraph's strict msgpack mode is on."""

import dataclasses
import sys
from enum import Enum
from typing import Any

from langgraph.pregel import Pregel
from pydantic import BaseModel

from waypost.checkpoints.internals import STRICT_MSGPACK_ENABLED, build_serde_allowlist
from waypost.runtime.project import Project

Allowlist = set[tuple[str, ...]]


def project_classes(project: Project) -> Allowlist:
    """The data classes of the project's imported modules.

    No schema mentions a class that is only a task's result, an interrupt's value or held in an `Any` field.
    """
    modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    return {
        (value.__module__, value.__name__)
        for names in modules
        if project.owns(str(names.get("__file__")))
        for value in list(names.values())
        if isinstance(value, type) and value.__module__ == names["__name__"] and _holds_data(value)
    }


def allow_classes(graph: Pregel[Any, Any, Any, Any], extra: Allowlist) -> Allowlist:
    """Let `graph` load the classes in its schemas and those in `extra`, and return them all."""
    if not STRICT_MSGPACK_ENABLED:
        return extra
    graph._serde_allowlist = _schema_classes(graph) | extra
    return graph._serde_allowlist


def _schema_classes(graph: Pregel[Any, Any, Any, Any]) -> Allowlist:
    found = graph._serde_allowlist
    if found is None:  # `with_config` drops the list that `compile` made, and `create_agent` ends with it
        schemas: list[Any] = [*getattr(getattr(graph, "builder", None), "schemas", ()), graph.context_schema]
        found = build_serde_allowlist(schemas=schemas, channels=graph.channels)
    return found.union(*(_schema_classes(sub) for _, sub in graph.get_subgraphs() if isinstance(sub, Pregel)))


def _holds_data(cls: type) -> bool:
    is_named_tuple = issubclass(cls, tuple) and hasattr(cls, "_fields")
    return issubclass(cls, BaseModel | Enum) or dataclasses.is_dataclass(cls) or is_named_tuple
