"""The other side of `tests.support.threads.Gate`."""

import asyncio
import operator
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict, total=False):
    n: int
    value: Any
    trace: str
    gate: str
    log: Annotated[list, operator.add]


def note(state, name):
    with Path(state["trace"]).open("a") as trace:
        trace.write(name + "\n")


def is_shut(state):
    return not Path(state["gate"]).exists()


async def reach(state, name, gated=False):
    note(state, name)
    while gated and is_shut(state):  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    return name


def step(name, gated=False, key="log"):
    async def node(state):
        return {key: [await reach(state, name, gated)]}

    return name, node


def line(*nodes, state=State, **options):
    return StateGraph(state).add_sequence(nodes).add_edge(START, nodes[0][0]).compile(**options)
