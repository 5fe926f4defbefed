"""Each way of keeping progress that LangGraph has. All do `a`, then a gated `b`, then `c`."""

from typing import Annotated

from langgraph.channels.delta import DeltaChannel
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import Send
from tracing import State, line, reach, step


def extend(entries, writes):
    return [*entries, *(entry for write in writes for entry in write)]


class DeltaState(State):
    entries: Annotated[list, DeltaChannel(extend, snapshot_frequency=4)]


def three_steps(key="log"):
    return step("a", key=key), step("b", gated=True, key=key), step("c", key=key)


with_memory = line(*three_steps(), checkpointer=True)


async def call_with_memory(state):
    result = await with_memory.ainvoke({"trace": state["trace"], "gate": state["gate"]})
    return {"value": result["log"]}


@entrypoint()
async def functional(given, *, previous=None):
    done = [await task(reach)(given, name, name == "b") for name in "abc"]
    return {"value": (previous or {"value": []})["value"] + done}


async def leaf(state):
    return {"log": [await reach(state, state["value"], state["value"] == "b")]}


remembering = line(("inner", call_with_memory))
deltas = line(*three_steps("entries"), state=DeltaState)
fanout = (
    StateGraph(State)
    .add_sequence([leaf, step("c")])
    .add_conditional_edges(START, lambda state: [Send("leaf", state | {"value": name}) for name in "ab"])
    .compile()
)
