"""Graphs with large states, many events and sync nodes."""

import asyncio
import secrets
import time
from typing import TypedDict

from langgraph.config import get_stream_writer
from langgraph.graph import START, StateGraph


class State(TypedDict, total=False):
    n: int
    seconds: float
    files: dict[str, str]


def one_node(node):
    return StateGraph(State).add_node("node", node).add_edge(START, "node").compile()


async def rewrite_one_file(state):
    """Returns all files, as a node does whose state has no reducer."""
    return {"files": {**state["files"], secrets.choice(list(state["files"])): secrets.token_hex(500)}}


async def tick(state):
    await asyncio.sleep(state.get("seconds", 0))
    write = get_stream_writer()
    for index in range(state["n"]):
        write({"index": index, "text": secrets.token_hex(8)})
        await asyncio.sleep(0)


files = one_node(rewrite_one_file)
ticker = one_node(tick)
sleeper = one_node(lambda state: time.sleep(state["seconds"]))
