"""Subgraph: returns and refunds."""

import re
from typing import Literal

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field, StrictBool

from common.models import TokenBudget, decide
from common.records import Record
from common.text import mentions, terms
from support import phrases, shop
from support.case import Case, add_tool_node, ask, word_reply
from support.intent import WITHDRAWAL
from support.order_lookup import ORDER_ID, found_by, lookup_for, order_lookup

TOKEN_BUDGET = 2000
RETURN_WINDOW_DAYS = 30
APPROVAL_LIMIT = 100
REASON_TRIES = 3

JUDGE_REASON = """A customer wants to return a purchase. Does their text say why?
A defect, a wrong item, a poor fit and a change of mind are all reasons. Repeating the demand is not."""
USUAL_REASONS = (
    r"\b(because|broke\w*|damaged|defect\w*|faulty|cracked|leak\w*|wrong|missing|too (big|small|tight))\b"
    r"|(n't|not|stopped) (work|fit|like|need|as described)|changed my mind"
    r"|因为|坏|破|漏|质量|不合|太[大小]|发错|不喜欢|不想要|故障"
)
EVASIONS = (
    r"(n't|not|no) (know|say|tell|matter|reason|idea)|your business|money back"
    r"|不知道|不想说|没有?(原因|理由)|别问"
)


class Refund(Case, total=False):
    reason: str
    times_asked: int


class ReasonCheck(BaseModel):
    gives_reason: bool


class RefundDecision(BaseModel):
    approved: StrictBool = Field(description="Pay the refund")
    note: str = Field(default="", description="For the record; the customer does not see it")


async def verify_order(state: Refund) -> Command[Literal["check_eligibility", "word_reply"]]:
    found = found_by(await order_lookup.ainvoke(lookup_for(state, phrases.ASK_ORDER_TO_REFUND)))
    return Command(goto="check_eligibility" if "order" in found else "word_reply", update=found)


async def check_eligibility(state: Refund) -> Command[Literal["judge_reason", "word_reply"]]:
    days = state["order"]["days_since_delivery"]
    if days is None:
        obstacle = "not_delivered"
    elif await shop.is_refunded(state["order"]["id"]):
        obstacle = "already_refunded"
    elif days > RETURN_WINDOW_DAYS:
        obstacle = "too_late"
    else:
        return Command(goto="judge_reason", update={"reason": state["request"], "times_asked": 0})
    return Command(goto="word_reply", update={"outcome": obstacle})


async def judge_reason(
    state: Refund,
) -> Command[Literal["ask_reason", "approve_refund", "refund", "word_reply"]]:
    if WITHDRAWAL.search(state["reason"]):
        return Command(goto="word_reply", update={"outcome": "withdrawn"})
    budget = TokenBudget(state["tokens_left"])
    by_rules = ReasonCheck(gives_reason=_gives_reason(state["reason"], was_asked=state["times_asked"] > 0))
    check = await decide(
        ReasonCheck, JUDGE_REASON, state["reason"], by_rules=by_rules, small=True, budget=budget
    )
    spent = {"tokens_left": budget.left}
    if check.gives_reason:
        over_limit = state["order"]["amount"] > APPROVAL_LIMIT
        return Command(goto="approve_refund" if over_limit else "refund", update=spent)
    if state["times_asked"] < REASON_TRIES:
        return Command(goto="ask_reason", update=spent)
    return Command(goto="word_reply", update={**spent, "outcome": "no_reason"})


def ask_reason(state: Refund) -> Record:
    exchange = ask(phrases.ASK_REASON.render(state["language"], order=state["order"]["id"]))
    return {"reason": exchange["answer"], "times_asked": state["times_asked"] + 1, "exchanges": [exchange]}


def approve_refund(state: Refund) -> Command[Literal["refund", "word_reply"]]:
    """For staff. The `reviews` rule in langgraph.json names this node."""
    order = state["order"]
    decision = interrupt(
        {
            "question": f"Refund ${order['amount']:.2f} for order {order['id']}?",
            "order_id": order["id"],
            "amount": order["amount"],
            "reason": state["reason"],
        },
        response_schema=RefundDecision,
    )
    if decision.approved:
        return Command(goto="refund")
    return Command(goto="word_reply", update={"outcome": "declined"})


async def refund(state: Refund) -> Record:
    paid = await shop.pay_refund(state["order"], state["reason"])
    return {"outcome": "refunded" if paid else "already_refunded"}


def _gives_reason(text: str, *, was_asked: bool) -> bool:
    if mentions(EVASIONS, text) and was_asked:
        return False
    # No list holds every reason, so in answer to the question any statement of substance will do.
    substance = terms(re.sub(r"(?i)refund|return|order|want|退[货款]", " ", ORDER_ID.sub(" ", text)))
    return mentions(USUAL_REASONS, text) or (was_asked and len(substance) >= 2)


builder = StateGraph(Refund, input_schema=Case)
builder.add_node(verify_order)
add_tool_node(builder, check_eligibility, on_failure="word_reply")
builder.add_node(judge_reason)
builder.add_node(ask_reason)
builder.add_node(approve_refund)
add_tool_node(builder, refund, on_failure="word_reply")
builder.add_node(word_reply)
builder.add_edge(START, "verify_order")
builder.add_edge("ask_reason", "judge_reason")
builder.add_edge("refund", "word_reply")
builder.add_edge("word_reply", END)
after_sales = builder.compile(name="after_sales")
