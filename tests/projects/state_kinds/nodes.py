from typing import TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    word: str


def sync_put(state, runtime):
    runtime.store.put(("words",), "first", {"word": state["word"] + " sync"})


async def async_relay(state, runtime):
    item = await runtime.store.aget(("words",), "first")
    await runtime.store.aput(("words",), "second", {"word": item.value["word"] + " async"})


def sync_get(state, runtime):
    return runtime.store.get(("words",), "second").value


graph = (
    StateGraph(State).add_sequence([sync_put, async_relay, sync_get]).add_edge(START, "sync_put").compile()
)
