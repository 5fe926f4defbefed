"""What the subgraphs have in common: their base state, how they ask, call tools and word a reply."""

import logging
import operator
from collections.abc import Callable
from typing import Annotated, Any

from langgraph.errors import NodeError
from langgraph.graph import StateGraph
from langgraph.types import Command, RetryPolicy
from typing_extensions import TypedDict

from common.language import LANGUAGE_NAMES, Language
from common.limits import tool_timeout
from common.models import TokenBudget, draft
from common.pauses import ask_user
from common.records import Record
from support.phrases import FACTS

logger = logging.getLogger("graphs.support")

TOOL_RETRIES = RetryPolicy(max_attempts=3, initial_interval=0.2, jitter=False, retry_on=Exception)

WORDING = """You write for a shop's customer support. Tell the customer the facts below in {language}, warmly,
in one or two sentences. Keep every number as it is. Add no fact, promise or offer of your own.

Facts: {facts}"""


class Exchange(TypedDict):
    question: str
    answer: str


class Case(TypedDict, total=False):
    """One request, as a subgraph sees it. The conversation stays with the parent."""

    request: str
    language: Language
    tokens_left: int
    order_hints: list[str]
    order: Record
    exchanges: Annotated[list[Exchange], operator.add]
    outcome: str
    details: Record
    facts: str
    wording: str


def ask(question: str) -> Exchange:
    return Exchange(question=question, answer=ask_user(question))


def add_tool_node(builder: StateGraph[Any], node: Callable[..., Any], *, on_failure: str) -> None:
    """Add a node that calls a tool: a time limit, two retries, and then the outcome `unavailable`."""

    def degrade(state: Case, error: NodeError) -> Command[str]:
        logger.warning("tool=%s gave up after %s", error.node, type(error.error).__name__)
        return Command(goto=on_failure, update={"outcome": "unavailable"})

    builder.add_node(node, timeout=tool_timeout(), retry_policy=TOOL_RETRIES, error_handler=degrade)


async def word_reply(state: Case) -> Record:
    order = state.get("order", {})
    fields = {**order, "order": order.get("id"), **state.get("details", {})}
    facts = FACTS[state["outcome"]].render(state["language"], **fields)
    budget = TokenBudget(state["tokens_left"])
    instructions = WORDING.format(language=LANGUAGE_NAMES[state["language"]], facts=facts)
    wording = await draft(instructions, state["request"], by_rules=facts, budget=budget)
    return {"facts": facts, "wording": wording, "tokens_left": budget.left}
