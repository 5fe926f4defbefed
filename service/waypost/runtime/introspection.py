"""Describes a graph in the protocol's shapes: its drawing, its schemas and its subgraphs.

These functions compute for some milliseconds and do no I/O.
"""

import copy
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import orjson
from langchain_core.runnables.graph import Graph as Drawing
from langchain_core.utils.pydantic import create_model_v2
from langgraph.channels import BaseChannel
from langgraph.constants import START
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from pydantic import TypeAdapter
from pydantic.json_schema import PydanticJsonSchemaWarning
from typing_extensions import get_type_hints

from waypost.runtime.callees import reachable_node_names
from waypost.runtime.graphs import Graph

Json = dict[str, Any]


def drawing(graph: Graph, xray: bool | int = False) -> Json:
    """Nodes and edges. `xray` opens up all subgraphs, or as many levels as it says."""
    return _json_safe(_draw(graph, xray).to_json())


def mermaid(graph: Graph, xray: bool | int = False) -> str:
    return _draw(graph, xray).draw_mermaid()


def node_names(graph: Graph) -> set[str]:
    """The nodes, at any depth, that can be found without running the graph. A `@task` is no node."""
    return set(reachable_node_names(graph)) - {START}


def schemas(graph: Graph, graph_id: str) -> Json:
    """The graph's JSON Schemas. One that cannot be worked out is null."""
    context = _first_that_works(
        graph.get_context_jsonschema,
        lambda: _object_schema(graph.get_name("Context"), get_type_hints(graph.context_schema)),
    )
    return {
        "graph_id": graph_id,
        "input_schema": _first_that_works(
            graph.get_input_jsonschema, lambda: _channels_schema(graph, "Input", _input_keys(graph))
        ),
        "output_schema": _first_that_works(
            graph.get_output_jsonschema, lambda: _channels_schema(graph, "Output", graph.output_channels)
        ),
        "state_schema": _first_that_works(
            lambda: _channels_schema(graph, "State", graph.stream_channels_asis)
        ),
        "config_schema": context,  # the older name
        "context_schema": context,
    }


def subgraphs(graph: Graph, graph_id: str, namespace: str | None = None, recurse: bool = False) -> Json:
    """The schemas of each subgraph, by its namespace (`parent|child`)."""
    found = graph.get_subgraphs(namespace=namespace, recurse=recurse or namespace is not None)
    return {name: schemas(subgraph, graph_id) for name, subgraph in found if isinstance(subgraph, Pregel)}


def _draw(graph: Graph, xray: bool | int) -> Drawing:
    try:
        return _without_remote_subgraphs(graph).get_graph(xray=xray)
    except Exception:
        # LangGraph finds the edges by a dry run with empty values, which a custom reducer may refuse.
        return _draw_as_declared(graph)


def _without_remote_subgraphs(graph: Graph) -> Graph:
    """Opening up a RemoteGraph is a blocking request, perhaps to this very server."""
    local = copy.copy(graph)
    local.checkpointer = None
    # An error handler would be drawn as a loose node, and LangGraph opens up no subgraph that has one.
    local.nodes = {name: copy.copy(node) for name, node in graph.nodes.items() if not node.is_error_handler}
    for node in local.nodes.values():
        node.subgraphs = [_without_remote_subgraphs(sub) for sub in node.subgraphs if isinstance(sub, Pregel)]
    return local


def _draw_as_declared(graph: Graph) -> Drawing:
    edges: list[tuple[str, str, bool]] = []
    if isinstance(graph, CompiledStateGraph):
        builder = graph.builder
        edges += [(source, target, False) for source, target in sorted(builder.edges)]
        edges += [(source, target, False) for sources, target in builder.waiting_edges for source in sources]
        edges += [
            (source, target, True) for source, node in builder.nodes.items() for target in node.ends or ()
        ]
        for source, branches in builder.branches.items():
            edges += [
                (source, end, True) for branch in branches.values() for end in (branch.ends or {}).values()
            ]
    picture = Drawing()
    for name in dict.fromkeys([*graph.nodes, *(target for _, target, _ in edges)]):
        picture.add_node(None, name)
    for source, target, conditional in edges:
        picture.add_edge(picture.nodes[source], picture.nodes[target], conditional=conditional)
    return picture


def _input_keys(graph: Graph) -> str | Sequence[str]:
    if isinstance(graph, CompiledStateGraph):
        keys = list(graph.builder.schemas[graph.builder.input_schema])
        return keys[0] if keys == ["__root__"] else keys
    return graph.input_channels


def _channels_schema(graph: Graph, title: str, keys: str | Sequence[str]) -> Json:
    types = {
        key: channel.ValueType for key, channel in graph.channels.items() if isinstance(channel, BaseChannel)
    }
    if isinstance(keys, str):  # the whole state is one value, such as a list
        return TypeAdapter(_describable(types[keys])).json_schema()
    return _object_schema(graph.get_name(title), {key: types[key] for key in keys if key in types})


def _object_schema(title: str, types: Mapping[str, Any]) -> Json:
    """Built field by field, as pydantic refuses a whole class for one exotic field, and before Python 3.12
    refuses every `typing.TypedDict`."""
    fields = {name: (_describable(kind), None) for name, kind in types.items()}
    return create_model_v2(title, field_definitions=fields).model_json_schema()


def _describable(kind: Any) -> Any:
    return Any if _first_that_works(lambda: TypeAdapter(kind).json_schema()) is None else kind


def _first_that_works(*ways: Callable[[], Json | None]) -> Json | None:
    for way in ways:
        try:
            with warnings.catch_warnings(action="ignore", category=PydanticJsonSchemaWarning):
                schema = way()
            return None if schema is None else _json_safe(schema)
        except Exception:  # a user's types can fail in any way
            continue
    return None


def _json_safe(value: Mapping[str, Any]) -> Json:
    safe: Json = orjson.loads(orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS))
    return safe
