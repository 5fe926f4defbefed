"""Whether a paused node is still there after a deploy.

A subgraph may be built at run time, where no look finds its nodes. So a pause notes which of its inner nodes
could be found, and only those can be missed later.
"""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from waypost.runtime.graphs import Graph
from waypost.runtime.introspection import node_names

_names: WeakKeyDictionary[Graph, set[str]] = WeakKeyDictionary()


def known_inner_nodes(graph: Graph, nodes: Sequence[str]) -> list[str]:
    return [node for node in nodes[1:] if node in _names_in(graph)]


def why_stranded(graph: Graph, graph_id: str, nodes: Sequence[str], known_inner: Sequence[str]) -> str | None:
    missing = [node for node in nodes[:1] if node and node not in graph.nodes]
    missing += [node for node in known_inner if node not in _names_in(graph)]
    return f"Graph `{graph_id}` no longer has the node `{missing[0]}`." if missing else None


def _names_in(graph: Graph) -> set[str]:
    if graph not in _names:
        _names[graph] = node_names(graph)
    return _names[graph]
