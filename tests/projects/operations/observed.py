"""Graphs that give an operator something to see."""

import logging
import os
import time
from typing import Any, TypedDict

from fastapi import FastAPI
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import JsonOutputParser
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import BaseModel

app = FastAPI()


@app.get("/broken")
def broken():
    raise RuntimeError("the inner cause")


class State(TypedDict, total=False):
    how: str
    value: Any


def line(state, *nodes):
    return StateGraph(state).add_sequence(nodes).add_edge(START, nodes[0][0]).compile()


class Metered(BaseChatModel):
    @property
    def _llm_type(self):
        return "metered"

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        usage = {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10}
        reply = AIMessage("Hello.", usage_metadata=usage, response_metadata={"model_name": "small"})
        return ChatResult(generations=[ChatGeneration(message=reply)])


def route(state):
    Metered().invoke(state["messages"])
    logging.getLogger("shop").info("Routed")


async def reply(state):
    return {"messages": [*state["messages"], await Metered().ainvoke(state["messages"])]}


class Order(BaseModel):
    count: int


def quote(state):
    text = state["value"]
    if state["how"] == "pydantic":
        Order(count=text.upper())
    if state["how"] == "parser":
        JsonOutputParser().parse(text.upper())
    try:
        int(text)
    except ValueError as error:
        raise ExceptionGroup("all failed", [LookupError(f"no order for {text[5:]}")]) from error


async def stall(state):
    time.sleep(state["value"])  # noqa: ASYNC251


billed = line(MessagesState, ("route", route), ("inner", line(MessagesState, ("reply", reply))))
quoting = line(State, ("quote", quote))
stalling = line(State, ("stall", stall))
process = line(State, ("look", lambda state: {"value": os.getpid()}))
