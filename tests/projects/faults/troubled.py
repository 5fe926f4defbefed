"""Graphs that are in the middle of something when the fault comes."""

import asyncio
import os
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from langgraph.runtime import Runtime
from tracing import State, is_shut, line, note, reach, step


async def tick(state: State, runtime: Runtime):
    """Streams numbered, timed tokens until the gate opens."""
    note(state, "tick")
    count = 0
    while is_shut(state):
        runtime.stream_writer({"index": count, "at": time.time()})
        count += 1
        await asyncio.sleep(0.02)
    return {"n": count}


async def after(state: State):
    """Waits for a second gate, if `value` names one."""
    return {"log": [await reach(state | {"gate": state.get("value", state["gate"])}, "after", gated=True)]}


async def block_the_loop(state: State):
    note(state, "block")
    time.sleep(state["n"])  # noqa: ASYNC251
    return {"log": ["blocked"]}


def remember(state: State, runtime: Runtime):
    """In a thread, where no cancellation can stop it."""
    note(state, "remember")
    while is_shut(state):
        time.sleep(0.02)
    try:
        runtime.store.put(("notes",), state["value"], {"pid": os.getpid()})
    finally:
        note(state, "put")
    return {"log": ["remembered"]}


async def recall(state: State, runtime: Runtime):
    return {"n": (await runtime.store.aget(("notes",), state["value"])).value["pid"]}


class Refund(State):
    order_id: Any
    amount: int
    paid: bool


async def refund_slowly(order_id, amount, idempotency_key):
    """A payment service that notes the key. The order's id says where."""
    await reach(order_id, idempotency_key, gated=True)


def documented_node():
    page = (Path(__file__).parents[3] / "docs" / "guarantees.md").read_text()
    names = {"State": Refund, "Runtime": Runtime, "payments": SimpleNamespace(refund=refund_slowly)}
    exec(page.partition("```python")[2].partition("```")[0], names)
    return "pay", names["pay"]


ticker = line(("tick", tick), ("after", after))
blocker = line(("block", block_the_loop))
storing = line(("remember", remember), ("recall", recall))
refund = line(step("check"), documented_node(), state=Refund)
longer = line(step("a"), step("b", gated=True), step("c"), step("d"))
