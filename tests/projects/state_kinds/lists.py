"""Graphs whose whole state is a list."""

import operator
from typing import Annotated

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessageGraph, StateGraph
from langgraph.types import interrupt


def greet(messages):
    return AIMessage(f"{messages[-1].content}, {interrupt('Who is there?')}")


message_list = MessageGraph().add_node(greet).add_edge(START, "greet").compile()

number_list = (
    StateGraph(Annotated[list, operator.add])
    .add_node("total", lambda numbers: [sum(numbers)])
    .add_edge(START, "total")
    .compile()
)
