"""Graphs that show which settings, store items and classes reach them."""

from dataclasses import dataclass
from typing import Any, TypedDict
from urllib.parse import urldefrag, urlsplit

from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

TOPICS = (("tea", "coffee", "juice"), ("train", "plane", "bus"), ("cat", "dog", "horse"))


class State(TypedDict, total=False):
    value: Any


@dataclass
class Parcel:
    weight: int


def line(*nodes):
    return StateGraph(State).add_sequence(nodes).add_edge(START, nodes[0][0]).compile()


def embed(texts):
    """One dimension a topic, so that words can be near each other without being the same."""
    return [[0.01 + sum(word in topic for word in text.split()) for topic in TOPICS] for text in texts]


def show(state, config):
    texts = {name: value for name, value in config["configurable"].items() if isinstance(value, str)}
    return {"value": {**texts, "tags": config.get("tags", [])}}


async def read_note(state, config):
    user = config["configurable"]["langgraph_auth_user_id"]
    note = await get_store().aget(("client_items", user, "notes"), "latest")
    await get_store().aput(("ledger",), user, {"balance": 10})
    return {"value": note.value}


def pack(state):
    return {"value": [Parcel(3), urlsplit("/a?b"), urldefrag("/a#b")]}


def unpack(state):
    interrupt("unpack?")
    return {"value": [type(each).__name__ for each in state["value"]]}


def shaped(config):
    inner = line(("inner", line(("leaf", show))))
    return line((config["configurable"].get("first", "outer"), inner))


settings = line(("show", show))
ask = line(("ask", lambda state: {"value": interrupt("go on?")}))
notes = line(("read", read_note))
classes = line(("pack", pack), ("unpack", unpack))
