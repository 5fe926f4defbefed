"""Sync nodes that end only if all of them run at the same time."""

import operator
import threading
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Send

GUESTS = 50
_door = threading.Barrier(GUESTS, timeout=30)


class State(TypedDict):
    arrived: Annotated[list, operator.add]


graph = (
    StateGraph(State)
    .add_node("guest", lambda state: {"arrived": [_door.wait()]})
    .add_conditional_edges(START, lambda state: [Send("guest", state)] * GUESTS)
)
