"""Graphs for the dashboard's tests. A `gate` is the path of a file that a test creates to let a run go on."""

import asyncio
import json
import os
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

MARKUP = "<img src=x onerror=alert(1)>"


def chain(state, *nodes):
    return StateGraph(state).add_sequence(nodes).add_edge(START, nodes[0][0]).compile()


async def wait_for(gate):
    while gate and not await asyncio.to_thread(os.path.exists, gate):  # noqa: ASYNC110
        await asyncio.sleep(0.05)


class Question(MessagesState, total=False):
    value: Any
    schema: Any
    answer: Any


def put_question(state):
    answer = interrupt(state["value"], response_schema=state.get("schema"))
    if isinstance(answer, str) and answer.startswith("refuse"):
        raise ValueError(f"cannot use {answer}")
    return {"answer": answer, "messages": [AIMessage("The answer is noted.")]}


ask = chain(Question, ("put_question", put_question))
marked = chain(Question, (f"{MARKUP}before", lambda _: {"answer": MARKUP}), (f"{MARKUP}node", put_question))


class Model(BaseChatModel):
    """Pays as the first message says, then reports what the tools returned. Streamed, it halts at a gate."""

    _llm_type = property(lambda _: "scripted")

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, *args, **kwargs):
        if results := [message.text for message in messages if message.type == "tool"]:
            reply = AIMessage("Report: " + " | ".join(results))
        else:
            payments = enumerate(json.loads(messages[0].text))
            reply = AIMessage(
                "", tool_calls=[{"name": "pay", "args": args, "id": f"call-{n}"} for n, args in payments]
            )
        return ChatResult(generations=[ChatGeneration(message=reply)])


class Talker(Model):
    async def _astream(self, messages, *args, **kwargs):
        for token in ("One ", "two ", "three ", "four"):
            await wait_for(messages[-1].text if token == "three " else None)
            yield ChatGenerationChunk(message=AIMessageChunk(token))


def pay(account: int, amount: int, memo: str = "") -> str:
    """Pay into an account."""
    return f"paid {amount} into {account}"


batched = create_agent(Model(), [pay], middleware=[HumanInTheLoopMiddleware({"pay": True})])
per_call = create_agent(
    Model(),
    [pay],
    middleware=[
        HumanInTheLoopMiddleware(
            {"pay": {"allowed_decisions": ["approve", "edit", "reject"]}}, interrupt_mode="per_call"
        )
    ],
)


async def speak(state):
    return {"messages": [await Talker().ainvoke(state["messages"], stream=True)]}


talk = chain(MessagesState, ("speak", speak))


class Order(TypedDict, total=False):
    quantity: int
    gate: str
    stock: str  # a file that must exist
    total: int
    receipt: str


async def pack(state):
    await wait_for(state.get("gate"))


def bill(state):
    if "stock" in state and not os.path.exists(state["stock"]):
        raise ValueError("out of stock")
    return {"receipt": f"Billed {state['total']}"}


order = chain(
    Order,
    ("price", lambda state: {"total": state["quantity"] * 10}),
    ("warehouse", chain(Order, ("pick", lambda _: None), ("pack", pack))),
    ("bill", bill),
)
