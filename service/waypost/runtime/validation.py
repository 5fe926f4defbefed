"""Refuses a run that LangGraph would fail on, or would partly ignore, before anything is stored."""

from langgraph.constants import END, START
from langgraph.graph.state import CompiledStateGraph

from waypost.domain.errors import Invalid
from waypost.domain.runs import RunSpec
from waypost.runtime.graphs import Graph


def check_run_fits(graph: Graph, spec: RunSpec) -> None:
    targets = [to if isinstance(to, str) else to["node"] for to in spec.goto or () if to != END]
    named = {
        "command.goto": targets,
        "interrupt_before": spec.interrupt_before,
        "interrupt_after": spec.interrupt_after,
    }
    for field, nodes in named.items():
        if isinstance(nodes, list) and (unknown := [node for node in nodes if node not in graph.nodes]):
            known = ", ".join(node for node in graph.nodes if not node.startswith("__"))
            raise Invalid(f"{field}: the graph has no node `{unknown[0]}`. It has: {known}.")

    if not isinstance(graph, CompiledStateGraph) or isinstance(graph.stream_channels, str):
        return  # its state is one value, of any shape
    keys = list(graph.stream_channels or ())
    if spec.input is not None and not isinstance(spec.input, dict) and START in graph.nodes:
        raise Invalid(f"input: expected an object, with keys from: {', '.join(keys)}.")
    if spec.update:
        try:
            update = dict(spec.update)
        except (TypeError, ValueError):
            raise Invalid("command.update: expected an object, or a list of [key, value] pairs.") from None
        if unknown := [key for key in update if key not in keys]:
            raise Invalid(f"command.update: the state has no key `{unknown[0]}`. It has: {', '.join(keys)}.")
