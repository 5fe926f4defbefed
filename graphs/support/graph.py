"""The router. It alone holds the messages, and calls each subgraph through an adapter."""

import operator
import time
from typing import Annotated, Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, Overwrite
from typing_extensions import TypedDict

from common.conversation import latest_request
from common.language import Language, conversation_language
from common.pauses import hand_over
from common.records import Record
from common.rule_model import say
from support import after_sales, clarify, logistics, policy
from support.case import Case, logger
from support.intent import Intent, clauses_about, read_intent, refers_back
from support.phrases import FACTS

MAX_UNRESOLVED_TURNS = 2
UNRESOLVED_OUTCOMES = {"not_understood", "no_such_order", "unavailable"}


class Result(TypedDict):
    outcome: str
    facts: str
    wording: str
    order_id: str | None


class State(MessagesState, total=False):
    language: Language
    request: str
    intents: list[Intent]
    upset: bool
    results: Annotated[list[Result], operator.add]
    order_id: str
    unresolved_turns: int
    handover_reason: str
    turn_started_at: float


async def classify(state: State) -> Record:
    started_at = time.time()
    request = latest_request(state["messages"])
    reading = await read_intent(request)
    intents = reading.intents
    if not intents and state.get("intents"):
        # The last request is still open, and this message adds to it: an order number, say.
        intents, request = state["intents"], f"{request}. {state['request']}"
    turn: State = {
        "messages": [],
        "language": conversation_language(state["messages"]),
        "request": request,
        "intents": intents,
        "upset": reading.upset,
        "turn_started_at": started_at,
    }
    route = "+".join(_route(turn, if_unclear="clarify"))
    intent = "+".join(intents) or "unknown"
    logger.info("intent=%s by=%s route=%s ms=%d", intent, reading.decided_by, route, _elapsed_ms(turn))
    return {**turn, "results": Overwrite([]), "handover_reason": ""}


async def call_clarify(state: State) -> Record:
    case = await clarify.clarify.ainvoke(
        {"request": state["request"], "language": state["language"], "tokens_left": clarify.TOKEN_BUDGET}
    )
    update = {"messages": _as_messages(case), **{key: case[key] for key in ("request", "intents", "upset")}}
    if not case["intents"]:
        facts = FACTS["not_understood"].render(state["language"])
        update["results"] = [Result(outcome="not_understood", facts=facts, wording=facts, order_id=None)]
    return update


async def call_after_sales(state: State) -> Record:
    case = _open_case(state, "after_sales", after_sales.TOKEN_BUDGET)
    return _close_case(await after_sales.after_sales.ainvoke(case))


async def call_logistics(state: State) -> Record:
    case = _open_case(state, "logistics", logistics.TOKEN_BUDGET)
    return _close_case(await logistics.logistics.ainvoke(case))


def merge(state: State) -> Command[Literal["check_policy", "hand_over"]]:
    outcomes = {result["outcome"] for result in state["results"]}
    unresolved_turns = state.get("unresolved_turns", 0) + 1 if outcomes & UNRESOLVED_OUTCOMES else 0
    update: Record = {"unresolved_turns": unresolved_turns}
    if not unresolved_turns:
        update["intents"] = []
    if order_ids := [result["order_id"] for result in state["results"] if result["order_id"]]:
        update["order_id"] = order_ids[0]
    logger.info("outcome=%s turn_ms=%d", "+".join(sorted(outcomes)), _elapsed_ms(state))

    if "no_reason" in outcomes:
        update["handover_reason"] = "The customer gave no reason for the return."
    elif unresolved_turns >= MAX_UNRESOLVED_TURNS:
        update["handover_reason"] = f"{unresolved_turns} turns in a row were not resolved."
    return Command(goto="hand_over" if "handover_reason" in update else "check_policy", update=update)


async def check_policy(state: State) -> Record:
    """The only node that streams, so the customer sees no wording that has not been checked."""
    parts = [
        result["wording"] if await policy.complies(result["wording"], result["facts"]) else result["facts"]
        for result in state["results"]
    ]
    return {"messages": [await say("\n".join(dict.fromkeys(parts)))]}


def hand_over_to_person(state: State) -> Record:
    asked = "The customer is upset." if state["upset"] else "The customer's request needs a person."
    findings = [result["facts"] for result in state["results"]]
    reply = hand_over(state["handover_reason"] or asked, state["messages"], findings=findings)
    return {"messages": [reply], "unresolved_turns": 0, "intents": []}


def _route(state: State, if_unclear: str) -> list[str]:
    """Several names run in parallel."""
    if state["upset"] or "person" in state["intents"]:
        return ["hand_over"]
    return [*state["intents"]] or [if_unclear]


def _open_case(state: State, intent: Intent, token_budget: int) -> Case:
    request = state["request"]
    hints = [clauses_about(intent, request), request] if len(state["intents"]) > 1 else [request]
    if refers_back(request):
        hints.append(state.get("order_id", ""))
    return Case(request=request, language=state["language"], tokens_left=token_budget, order_hints=hints)


def _close_case(case: Record) -> Record:
    order_id = case.get("order", {}).get("id")
    result = Result(outcome=case["outcome"], facts=case["facts"], wording=case["wording"], order_id=order_id)
    return {"results": [result], "messages": _as_messages(case)}


def _as_messages(case: Record) -> list[BaseMessage]:
    pairs = [(AIMessage(each["question"]), HumanMessage(each["answer"])) for each in case["exchanges"]]
    return [message for pair in pairs for message in pair]


def _elapsed_ms(state: State) -> float:
    return (time.time() - state["turn_started_at"]) * 1000


HANDLERS = ["after_sales", "logistics", "hand_over"]

builder = StateGraph(State, input_schema=MessagesState)
builder.add_node(classify)
builder.add_node("clarify", call_clarify)
builder.add_node("after_sales", call_after_sales)
builder.add_node("logistics", call_logistics)
builder.add_node(merge)
builder.add_node(check_policy)
builder.add_node("hand_over", hand_over_to_person)
builder.add_edge(START, "classify")
builder.add_conditional_edges("classify", lambda state: _route(state, "clarify"), [*HANDLERS, "clarify"])
builder.add_conditional_edges("clarify", lambda state: _route(state, "merge"), [*HANDLERS, "merge"])
builder.add_edge("after_sales", "merge")
builder.add_edge("logistics", "merge")
builder.add_edge("check_policy", END)
builder.add_edge("hand_over", END)
graph = builder.compile(name="support")
