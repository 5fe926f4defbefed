"""Graphs that show whom they run for."""

from typing import Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class State(TypedDict, total=False):
    text: str
    answer: Any
    user: dict


def note_user(state, config):
    if state.get("text") == "fail":
        raise ValueError("asked to fail")
    return {"user": dict(config["configurable"]["langgraph_auth_user"])}


def approve(state):
    return {"answer": interrupt({"text": state.get("text")})}


def line(*nodes):
    return StateGraph(State).add_sequence(nodes).add_edge(START, nodes[0].__name__).compile()


who = line(note_user)
ask = line(approve, note_user)
refund = line(approve, note_user)
nested = StateGraph(State).add_node("inner", who).add_edge(START, "inner").compile()
