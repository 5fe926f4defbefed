"""Small graphs that each show one behaviour. Nodes note their calls in the file that `trace` names."""

import asyncio
import operator
import os
import time
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.config import get_stream_writer
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Send, interrupt


class State(TypedDict, total=False):
    n: int
    amount: int
    value: Any
    trace: str
    gate: str
    log: Annotated[list, operator.add]


def note(state, name):
    if "trace" in state:
        with Path(state["trace"]).open("a") as trace:
            trace.write(name + "\n")


def is_shut(state):
    return "gate" in state and not Path(state["gate"]).exists()


async def wait_for_gate(state):
    """The test decides when the node ends, by creating the file that `gate` names."""
    while is_shut(state):  # noqa: ASYNC110
        await asyncio.sleep(0.01)


def step(name, gated=False):
    async def node(state):
        note(state, name)
        if gated:
            await wait_for_gate(state)
        return {"log": [name], "n": state.get("n", 0) + 1}

    return name, node


def line(*nodes, **options):
    return StateGraph(State).add_sequence(nodes).add_edge(START, nodes[0][0]).compile(**options)


def ask(state):
    answer = interrupt({"question": "approve?", "amount": state.get("amount")})
    if answer == "explode":
        raise ValueError("cannot read that answer")
    return {"value": answer, "log": ["asked"]}


async def ask_twice(state):
    first = interrupt("$150?")
    note(state, "between")
    await wait_for_gate(state)
    return {"value": [first, interrupt("$9000?")]}


def ask_as(name):
    return lambda state: {"log": [[name, interrupt(f"{name}?")]]}


def echo(state):
    return {"value": state["amount"]}


async def call_with_memory(state):
    await wait_for_gate(state)
    return {"value": (await with_memory.ainvoke({"amount": state["amount"]}))["value"]}


def fail(state):
    raise ValueError("kaboom")


class DriverError(Exception):
    pass


def fail_with_secret(state):
    raise DriverError("password=hunter2")


def sleep_in_thread(state):
    note(state, "sleep")
    while is_shut(state):
        time.sleep(0.01)
    return {"log": ["slept"]}


def die(state):
    note(state, "die")
    os._exit(9)


async def report(state):
    write = get_stream_writer()
    for index in range(state["n"]):
        write({"index": index, "padding": "x" * state.get("amount", 0)})
        await asyncio.sleep(0)
    note(state, "reported")
    await wait_for_gate(state)
    write({"index": "last"})
    return {"log": ["reported"]}


def show_config(state, config):
    plain = str | int | float | list
    shown = {
        k: v for k, v in config["configurable"].items() if isinstance(v, plain) and not k.startswith("__")
    }
    return {
        "value": {"configurable": shown, "metadata": dict(config["metadata"]), "tags": config.get("tags")}
    }


def odd_values(state):
    value = {
        "nan": float("nan"),
        "bytes": b"\0\xff",
        "when": datetime(2027, 1, 2, tzinfo=UTC),
        "price": Decimal("1.10"),
    }
    return {"value": "a\0b", "n": float("inf"), "log": [value]}


class Words(BaseChatModel):
    """Repeats the last message, a word at a time."""

    @property
    def _llm_type(self):
        return "words"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        return ChatResult(generations=[ChatGeneration(message=AIMessage(messages[-1].content))])

    async def _astream(self, messages, stop=None, run_manager=None, **kwargs):
        for index, word in enumerate(messages[-1].content.split(" ")):
            yield ChatGenerationChunk(message=AIMessageChunk(" " + word if index else word))


async def reply(state):
    return {"messages": [await Words().ainvoke(state["messages"])]}


def as_one_step(subgraph):
    async def node(state):
        result = await subgraph.ainvoke({key: value for key, value in state.items() if key != "log"})
        return {"log": result["log"], "value": result.get("value")}

    return node


steps = line(step("a"), step("b", gated=True), step("c"))
approval = line(step("draft"), ("ask", ask), step("apply", gated=True))
twice = line(("ask", ask_twice), step("apply"))
nested = line(step("outer"), ("inner", as_one_step(approval)), step("after"))
nested_twice = line(("inner", as_one_step(twice)))
with_memory = line(("echo", echo), checkpointer=True)
remembering = line(step("a"), ("inner", call_with_memory))
held = line(step("a"), step("pay"), step("c"), interrupt_before=["pay"])
failing = line(step("a"), ("fail", fail))
leaky = line(("fail", fail_with_secret))
ask_then_fail = line(("inner", as_one_step(line(("ask", ask), ("fail", fail)))))
blocking = line(("sleep", sleep_in_thread))
poison = line(("die", die))
progress = line(("report", report))
config = line(("show", show_config))
odd = line(("odd", odd_values))
unsavable = line(step("a"), ("bad", lambda state: {"value": object()}), step("c"))
chat = StateGraph(MessagesState).add_node("reply", reply).add_edge(START, "reply").compile()
nested_chat = StateGraph(MessagesState).add_node("inner", chat).add_edge(START, "inner").compile()

parallel = (
    StateGraph(State)
    .add_node("left", ask_as("left"))
    .add_node("right", ask_as("right"))
    .add_node(*step("join"))
    .add_edge(START, "left")
    .add_edge(START, "right")
    .add_edge(["left", "right"], "join")
    .compile()
)
fanout = (
    StateGraph(State)
    .add_node("leaf", lambda state: {"log": [interrupt(state["n"])]})
    .add_conditional_edges(START, lambda state: [Send("leaf", {"n": n}) for n in range(state["n"])])
    .add_edge("leaf", END)
    .compile()
)
