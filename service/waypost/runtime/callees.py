"""Finds the graphs that a node's code refers to, without running it.

LangGraph only notices the first subgraph that a node names directly. Real nodes also reach them through
helpers, tools, tasks and lookup tables.
"""

import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.pregel import Pregel

_LARGEST_LOOKUP_TABLE = 200


def reachable_node_names(graph: Pregel[Any, Any, Any, Any]) -> Iterator[str]:
    pending: list[object] = [graph]
    seen: dict[int, object] = {}  # holds each object, or its id could be used again
    while pending:
        thing = pending.pop()
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing
        if isinstance(thing, Pregel):
            yield from thing.nodes
        pending.extend(_referents(thing))


def _referents(thing: object) -> Iterable[object]:
    if isinstance(thing, Pregel):
        return [part for node in thing.nodes.values() for part in (node.bound, *node.subgraphs)]
    if isinstance(thing, FunctionType):
        return _used_by(thing)
    if isinstance(thing, MethodType):
        return thing.__func__, thing.__self__
    if isinstance(thing, partial):
        return thing.func, thing.args, thing.keywords
    if isinstance(thing, dict | list | tuple) and len(thing) <= _LARGEST_LOOKUP_TABLE:
        return list(thing.values() if isinstance(thing, dict) else thing)
    if isinstance(thing, type | ModuleType):
        return ()
    if isinstance(thing, Runnable) or callable(thing) or not _is_library(type(thing)):
        methods = () if _is_library(type(thing)) else vars(type(thing)).values()
        return [*getattr(thing, "__dict__", {}).values(), *methods]
    return ()


def _used_by(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that is not set yet
            yield cell.cell_contents
    if _is_library(function):
        return
    yield function.__defaults__
    yield function.__kwdefaults__
    names = set(_names_in(function.__code__))
    for value in (function.__globals__[name] for name in names if name in function.__globals__):
        yield value
        if isinstance(value, ModuleType):
            yield from (vars(value).get(name) for name in names)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_library(definition: type | FunctionType) -> bool:
    """Whether this belongs to Python or to a framework, whose globals lead everywhere but to a graph."""
    module = (
        definition.__globals__.get("__name__") if inspect.isfunction(definition) else definition.__module__
    )
    package = str(module).partition(".")[0]
    return package in sys.stdlib_module_names or package.startswith(("langchain", "langgraph", "pydantic"))
