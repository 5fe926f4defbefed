"""Subgraph: ask what the customer needs, when neither the model nor the keywords could tell."""

from langgraph.graph import END, START, StateGraph

from common.models import TokenBudget
from common.records import Record
from support import phrases
from support.case import Case, ask
from support.intent import Intent, read_intent

TOKEN_BUDGET = 1000


class Clarification(Case, total=False):
    intents: list[Intent]
    upset: bool


def ask_intent(state: Clarification) -> Record:
    return {"exchanges": [ask(phrases.ASK_INTENT.render(state["language"]))]}


async def read_answer(state: Clarification) -> Record:
    request = f"{state['exchanges'][-1]['answer']}. {state['request']}"
    budget = TokenBudget(state["tokens_left"])
    reading = await read_intent(request, budget)
    return {
        "request": request,
        "intents": reading.intents,
        "upset": reading.upset,
        "tokens_left": budget.left,
    }


builder = StateGraph(Clarification)
builder.add_sequence([ask_intent, read_answer])
builder.add_edge(START, "ask_intent")
builder.add_edge("read_answer", END)
clarify = builder.compile(name="clarify")
