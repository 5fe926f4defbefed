"""Subgraph: find the order that the customer means, and verify that it is theirs."""

import operator
import re
from typing import Annotated, Literal

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command
from typing_extensions import TypedDict

from common.language import Phrase
from common.records import Record
from support import shop
from support.case import Case, Exchange, add_tool_node, ask

ORDER_ID = re.compile(r"\b([A-Z])-?(\d{4,})\b", re.IGNORECASE | re.ASCII)


class Lookup(TypedDict, total=False):
    hints: list[str]
    question: str
    exchanges: Annotated[list[Exchange], operator.add]
    order: Record
    outcome: str


async def find_order(state: Lookup) -> Command[Literal["ask_for_order", "__end__"]]:
    order_id = await _first_order_id(state["hints"])
    if order_id is None and not state["exchanges"]:
        return Command(goto="ask_for_order")
    order = await shop.get_order(order_id) if order_id else None
    return Command(goto="__end__", update={"order": order} if order else {"outcome": "no_such_order"})


def ask_for_order(state: Lookup) -> Record:
    exchange = ask(state["question"])
    return {"hints": [exchange["answer"]], "exchanges": [exchange]}


async def _first_order_id(hints: list[str]) -> str | None:
    for hint in hints:
        if number := ORDER_ID.search(hint):
            return f"{number[1].upper()}-{number[2]}"
        if len(described := await shop.orders_described_by(hint)) == 1:
            return described[0]
    return None


builder = StateGraph(Lookup)
add_tool_node(builder, find_order, on_failure=END)
builder.add_node(ask_for_order)
builder.add_edge(START, "find_order")
builder.add_edge("ask_for_order", "find_order")
order_lookup = builder.compile(name="order_lookup")


def lookup_for(case: Case, question: Phrase) -> Lookup:
    return Lookup(hints=case["order_hints"], question=question.render(case["language"]))


def found_by(lookup: Record) -> Record:
    """The part of a finished lookup that belongs in the case."""
    return {key: lookup[key] for key in ("order", "outcome", "exchanges") if key in lookup}
