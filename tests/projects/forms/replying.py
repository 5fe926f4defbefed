import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class Replies(TypedDict):
    replies: Annotated[list, operator.add]


def one_node(node, **options):
    return StateGraph(Replies).add_node("reply", node, **options).add_edge(START, "reply")


def replying(value):
    return one_node(lambda state: {"replies": [value]}).compile()
