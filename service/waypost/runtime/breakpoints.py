"""Static breakpoints. They leave no trace in a checkpoint, and any run that continues from it passes them.

So whether a run stands at one is worked out from the graph, also after a crash or a cancel.
"""

import hashlib
from collections.abc import AsyncIterator, Iterable, Sequence
from weakref import WeakKeyDictionary

from langgraph.constants import START
from langgraph.pregel import Pregel
from langgraph.types import StateSnapshot

from waypost.checkpoints.pauses import nodes_of
from waypost.domain.encoding import encode
from waypost.domain.reviews import Question
from waypost.domain.runs import RunSpec
from waypost.runtime.graphs import Graph

Stop = tuple[StateSnapshot, str, list[str]]  # where, "before" or "after", and which nodes

_declared: WeakKeyDictionary[Graph, bool] = WeakKeyDictionary()


def has_breakpoints(graph: Graph, spec: RunSpec) -> bool:
    if graph not in _declared:
        inner = (sub for _, sub in graph.get_subgraphs(recurse=True) if isinstance(sub, Pregel))
        _declared[graph] = any(
            each.interrupt_before_nodes or each.interrupt_after_nodes for each in (graph, *inner)
        )
    return _declared[graph] or bool(spec.interrupt_before or spec.interrupt_after)


async def breakpoint_reached(
    graph: Graph, state: StateSnapshot, spec: RunSpec, run_id: str | None
) -> Question | None:
    """One question for all the breakpoints that the run stands at, since it can only pass them together."""
    before, after = spec.interrupt_before, spec.interrupt_after
    stops = [stop async for stop in _stops(graph, graph, state, run_id, before, after)] if state.next else []
    return _question(state, stops) if stops else None


def pause_before_next(state: StateSnapshot) -> Question:
    return _question(state, [(state, "before", list(state.next))])


async def _stops(
    root: Graph,
    graph: Graph,
    state: StateSnapshot,
    run_id: str | None,
    before: Sequence[str] | None = None,
    after: Sequence[str] | None = None,
) -> AsyncIterator[Stop]:
    metadata = state.metadata or {}
    if metadata.get("run_id") == run_id and metadata.get("source") == "loop":
        after = after or graph.interrupt_after_nodes
        if nodes := _among(state.next, before or graph.interrupt_before_nodes):
            yield state, "before", nodes
        elif after and state.parent_config:
            previous = await root.aget_state(state.parent_config)
            if nodes := _among((task.name for task in previous.tasks), after):
                yield state, "after", nodes
    subgraphs = dict(graph.get_subgraphs())
    for task in state.tasks:
        subgraph = subgraphs.get(task.name)
        if isinstance(task.state, StateSnapshot) and isinstance(subgraph, Pregel) and task.name in state.next:
            async for stop in _stops(root, subgraph, task.state, run_id):
                yield stop


def _among(nodes: Iterable[str], breakpoints: Sequence[str]) -> list[str]:
    return [
        node for node in dict.fromkeys(nodes) if node != START and (breakpoints == "*" or node in breakpoints)
    ]


def _question(root: StateSnapshot, stops: list[Stop]) -> Question:
    state, when, nodes = stops[-1]
    where = state.config["configurable"]
    return Question(
        id=hashlib.blake2b(where["checkpoint_id"].encode(), digest_size=16).hexdigest(),
        kind="breakpoint",
        value=encode({"type": "breakpoint", "when": when, "nodes": nodes, "next": state.next}).decode(),
        response_schema=None,
        node=nodes[-1],
        nodes=[
            node
            for at, _, own in stops
            for node in (*nodes_of(at.config["configurable"]["checkpoint_ns"]), *own)
        ],
        ns=where["checkpoint_ns"],
        checkpoint_id=where["checkpoint_id"],
        task_id="",
        root_checkpoint_id=root.config["configurable"]["checkpoint_id"],
        root_task_id="",
    )
