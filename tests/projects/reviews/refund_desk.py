"""A refund desk whose payments are lines in a file, so that a second payment shows; and other ways to ask."""

import asyncio
import operator
import os
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel

# A later deploy, in which a node has another name.
APPROVE = os.environ.get("APPROVE_NODE", "approve")


class State(TypedDict, total=False):
    amount: int
    gate: str
    question: Any
    schema: dict
    answer: Any
    seen: dict
    answers: Annotated[list, operator.add]


class Decision(BaseModel):
    approved: bool


def draft(state):
    return {}


def approve(state):
    decision = interrupt({"amount": state.get("amount")}, response_schema=Decision)
    return Command(goto="pay" if decision.approved else END, update={"answer": decision.approved})


async def pay(state, config):
    while "gate" in state and not os.access(state["gate"], os.F_OK):  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    given = config["configurable"]
    with Path(os.environ["LEDGER"]).open("a") as ledger:  # noqa: ASYNC230
        ledger.write(f"{given['thread_id']} {state.get('amount')}\n")
    names = ("langgraph_auth_user_id", "langgraph_answered_by", "account")
    return {"seen": {name: given.get(name) for name in names}}


def ask(state):
    answer = interrupt(state.get("question"), response_schema=state.get("schema"))
    if answer == "explode":
        raise ValueError("cannot read that answer")
    return {"answer": answer}


def ask_twice(state):
    return {"answer": [interrupt("$150?"), interrupt("$9000?")]}


def line(*nodes, **options):
    return StateGraph(State).add_sequence(nodes).add_edge(START, nodes[0][0]).compile(**options)


def asks(name):
    return lambda state: {"answers": [[name, interrupt(name)]]}


async def desk(state):
    return {"seen": (await asked_then_held.ainvoke(state)).get("seen")}


def built_at_run_time(state):
    return globals()["line"](("hidden", ask)).invoke(state)


refund = (
    StateGraph(State)
    .add_sequence([draft, (APPROVE, approve)])
    .add_node(pay)
    .add_edge(START, "draft")
    .compile()
)
nested = line(("desk", refund))
held = line(("draft", draft), ("pay", pay), interrupt_before=["pay"])
asked_then_held = line(("ask", ask), ("pay", pay), interrupt_before=["pay"])
asked_then_paid = line(("ask", ask), ("pay", pay))
free = line(("ask", ask))
twice = line(("ask", ask_twice))
dynamic = line(("outer", built_at_run_time))
pair = (
    StateGraph(State)
    .add_node("left", asks("left"))
    .add_node("right", asks("right"))
    .add_edge(START, "left")
    .add_edge(START, "right")
    .compile()
)
side_by_side = (
    StateGraph(State)
    .add_node("chat", asks("chat"))
    .add_node("desk", desk)
    .add_edge(START, "chat")
    .add_edge(START, "desk")
    .compile()
)


def made(config):
    return refund


class SendsTwice(BaseChatModel):
    @property
    def _llm_type(self):
        return "sends-twice"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        calls = [{"name": "send", "args": {"amount": amount}, "id": f"call-{amount}"} for amount in (1, 2)]
        message = AIMessage("", tool_calls=calls) if len(messages) == 1 else AIMessage("done")
        return ChatResult(generations=[ChatGeneration(message=message)])


def send(amount: int) -> str:
    """Send money."""
    return f"sent {amount}"


def agent(mode):
    allowed = {"send": {"allowed_decisions": ["approve", "edit", "reject"]}}
    return create_agent(
        SendsTwice(), [send], middleware=[HumanInTheLoopMiddleware(allowed, interrupt_mode=mode)]
    )


batched, per_call = agent("batched"), agent("per_call")
