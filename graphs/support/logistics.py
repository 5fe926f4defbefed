"""Subgraph: where a parcel is."""

from typing import Literal

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

from common.records import Record
from support import phrases, shop
from support.case import Case, add_tool_node, word_reply
from support.order_lookup import found_by, lookup_for, order_lookup

TOKEN_BUDGET = 1000


async def verify_order(state: Case) -> Command[Literal["track_parcel", "word_reply"]]:
    found = found_by(await order_lookup.ainvoke(lookup_for(state, phrases.ASK_ORDER_TO_TRACK)))
    return Command(goto="track_parcel" if "order" in found else "word_reply", update=found)


async def track_parcel(state: Case) -> Record:
    if state["order"]["days_since_delivery"] is not None:
        return {"outcome": "delivered"}
    parcel = await shop.track_parcel(state["order"]["id"])
    return {"outcome": "in_transit", "details": parcel} if parcel else {"outcome": "not_shipped"}


builder = StateGraph(Case)
builder.add_node(verify_order)
add_tool_node(builder, track_parcel, on_failure="word_reply")
builder.add_node(word_reply)
builder.add_edge(START, "verify_order")
builder.add_edge("track_parcel", "word_reply")
builder.add_edge("word_reply", END)
logistics = builder.compile(name="logistics")
