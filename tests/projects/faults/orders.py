"""The graph of the chaos test. Its state depends only on its inputs and answers, and on their order."""

import asyncio
import hashlib
import json
import operator
import os
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send, interrupt

from waypost.checkpoints.journal import current_journal
from waypost.worker.execution import Execution


class State(TypedDict, total=False):
    turn: int
    asks: bool
    seconds: float
    part: int
    answer: str
    digest: str
    log: Annotated[list, operator.add]


async def perform(name, state, runtime):
    """Notes the start in the file that ORDERS_TRACE names, and on the run's stream."""
    step = f"{state['turn']}:{name}"
    if journal := current_journal.get():
        run = journal.run
        start = {"thread_id": run.thread_id, "run_id": run.run_id, "attempt": run.attempt, "step": step}
        line = json.dumps(start | {"task_id": runtime.execution_info.task_id}) + "\n"
        with open(os.environ["ORDERS_TRACE"], "a") as trace:  # noqa: ASYNC230
            trace.write(line)
        runtime.stream_writer(step)
        await asyncio.sleep(state["seconds"])
    return {"log": [step]}


async def plan(state: State, runtime: Runtime):
    return await perform("plan", state, runtime)


def split(state):
    return [
        Send("pick", {"turn": state["turn"], "part": part, "seconds": state["seconds"] * part})
        for part in (0, 1)
    ]


async def pick(state: State, runtime: Runtime):
    return await perform(f"pick{state['part']}", state, runtime)


async def ask(state: State):
    return {"answer": interrupt(state["turn"]) if state["asks"] else "unasked"}


async def pay(state: State, runtime: Runtime):
    # Long enough to be stored as a difference from the turn before.
    digest = hashlib.sha256(repr((state["log"], state["answer"])).encode()).hexdigest()
    return await perform("pay", state, runtime) | {"digest": state.get("digest", "") + digest * 20}


builder = (
    StateGraph(State)
    .add_node(plan)
    .add_node(pick)
    .add_sequence([ask, pay])
    .add_edge(START, "plan")
    .add_conditional_edges("plan", split, ["pick"])
    .add_edge("pick", "ask")
)
graph = builder.compile()


def _stop_unless_unfenced(execution, reason, stop=Execution.stop):
    """Lets a test switch off the worker's own half of the fence: its look at which runs it still holds."""
    if reason != "lost" or not os.path.exists(os.environ["UNFENCED_IF_EXISTS"]):
        stop(execution, reason)


if "UNFENCED_IF_EXISTS" in os.environ:
    Execution.stop = _stop_unless_unfenced
