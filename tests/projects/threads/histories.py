"""Graphs with large growing values, subgraphs and tools. Tests also run them on the stock saver."""

import asyncio
import operator
import random
from pathlib import Path
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.pregel.remote import RemoteGraph
from langgraph.types import Command, Send, interrupt


def extend(entries, writes):
    return [*entries, *(entry for write in writes for entry in write)]


class Ledger(TypedDict, total=False):
    seed: int
    ask: bool
    gate: str
    title: str
    files: Annotated[dict, operator.or_]
    log: Annotated[list, operator.add]
    deltas: Annotated[list, DeltaChannel(extend, snapshot_frequency=3)]


def write(state):
    chance = random.Random(state["seed"])

    def text():
        return chance.randbytes(chance.choice([5, 300, 1500])).hex()

    return {"title": text(), "files": {chance.choice("abcd"): text()}, "log": [text()], "deltas": [text()]}


async def confirm(state):
    while state.get("gate") and not Path(state["gate"]).exists():  # noqa: ASYNC110, ASYNC240
        await asyncio.sleep(0.01)
    return {"deltas": [interrupt("go on?") if state.get("ask") else "unasked"]}


class Answers(TypedDict, total=False):
    answers: list
    to: str


def ask_thrice(state):
    return {"answers": [interrupt(n) for n in (1, 2, 3)]}


def line(state, *nodes, **options):
    return StateGraph(state).add_sequence(nodes).add_edge(START, nodes[0][0]).compile(**options)


ledger = line(Ledger, ("write", write), ("confirm", confirm))
thrice = line(Answers, ("ask", ask_thrice))
held = line(
    Answers, ("a", lambda state: {}), ("pay", lambda state: {"answers": ["paid"]}), interrupt_before=["pay"]
)
unseen = {"graph": thrice}  # LangGraph finds no subgraph behind a look-up, as with a tool's subagent
pauses = (
    StateGraph(Answers)
    .add_node("thrice", ask_thrice)
    .add_node("held", held)
    .add_node("unseen", lambda state: unseen["graph"].invoke(state))
    .add_node("leaf", lambda n: interrupt(n) and None)
    .add_conditional_edges(START, lambda state: state.get("to") or [Send("leaf", n) for n in range(3)])
    .compile()
)
researcher = line(Answers, ("look", lambda state: {"answers": ["found"]}))


class DriverError(Exception):
    pass


@tool
async def research(topic: str, runtime: ToolRuntime) -> str:
    """Asks a subagent."""
    runtime.emit_output_delta("looking")
    if topic == "secret":
        raise DriverError("password=hunter2")
    return (await researcher.ainvoke({"answers": []}))["answers"][0]


def call_tool(state):
    call = {"name": "research", "args": {"topic": state["messages"][-1].content}, "id": "call-1"}
    return {"messages": [AIMessage("", tool_calls=[call])]}


tooling = line(MessagesState, ("model", call_tool), ("tools", ToolNode([research])))


def remote_chat(config):
    """`nested_chat` as a remote subgraph, on the server that `url` names."""
    return line(MessagesState, ("remote", RemoteGraph("nested_chat", url=config["configurable"]["url"])))


handoff = line(
    Answers, ("leave", lambda state: Command(graph=Command.PARENT, update={"answers": ["left"]}, goto="desk"))
)
