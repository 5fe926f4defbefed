"""The graphs that clients are tested against. `langgraph dev` serves this file too."""

from dataclasses import dataclass

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import Runtime
from langgraph.types import Command, interrupt
from workflows import (  # noqa: F401 (langgraph.json names them)
    State,
    Words,
    approval,
    chat,
    failing,
    line,
    nested,
    nested_chat,
    odd,
    parallel,
    progress,
    step,
    steps,
    twice,
    wait_for_gate,
)


def embed(texts):
    return [[text.count("sea") + 0.1, text.count("hill") + 0.1] for text in texts]


@dataclass
class Manner:
    tone: str = "plain"


def show_tone(state, runtime: Runtime[Manner]):
    return {"value": runtime.context.tone if runtime.context else "plain"}


def show_caller(state, config, runtime):
    settings, user = config["configurable"], runtime.server_info.user
    names = ("user_id", "langgraph_auth_user_id", "langgraph_auth_permissions", "x-tenant", "x-other")
    seen = {name: settings.get(name) for name in names}
    return {"value": seen | {"identity": user.identity, "plan": settings["langgraph_auth_user"]["plan"]}}


class GatedChat(MessagesState):
    gate: str


class HaltingWords(Words):
    """Says two words, and the rest once the gate is open."""

    gate: str

    async def _astream(self, messages, stop=None, run_manager=None, **kwargs):
        said = 0
        async for chunk in super()._astream(messages):
            if said == 2:
                await wait_for_gate({"gate": self.gate})
            said += 1
            yield chunk


def greet(state):
    return {"messages": [AIMessage("Hello.")]}


async def reply_haltingly(state):
    return {"messages": [await HaltingWords(gate=state["gate"]).ainvoke(state["messages"][:-1])]}


@tool
def refund(amount: int) -> str:
    """Pay an amount back, if a person agrees."""
    return "paid" if interrupt(f"Refund {amount}?") else "declined"


def call_tool(state):
    call = {"id": "call-1", "name": "refund", "args": {"amount": 40}}
    return {"messages": [AIMessage("", tool_calls=[call])]}


async def report(state):
    return {"messages": [await Words().ainvoke(state["messages"])]}


def hand_off(state):
    return Command(graph=Command.PARENT, goto="closing", update={"value": "handed off"})


def sequence(state, *nodes, **options):
    return StateGraph(state, **options).add_sequence(nodes).add_edge(START, nodes[0][0]).compile()


tone = sequence(State, ("show", show_tone), context_schema=Manner)
caller = sequence(State, ("show", show_caller))
halting_chat = sequence(GatedChat, ("greet", greet), ("reply", reply_haltingly))
agent = sequence(MessagesState, ("plan", call_tool), ("tools", ToolNode([refund])), ("report", report))
layers = line(("middle", line(("core", approval))))
handoff = line(("hand_off", hand_off))
