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


def missing_node(graph: Graph, nodes: Sequence[str], known_inner: Sequence[str]) -> str | None:
    if nodes[0] and nodes[0] not in graph.nodes:
        return nodes[0]
    return next((node for node in known_inner if node not in _names_in(graph)), None)


def _names_in(graph: Graph) -> set[str]:
    if graph not in _names:
        _names[graph] = node_names(graph)
    return _names[graph]
