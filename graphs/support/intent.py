"""What the customer wants: by the model when it is confident, else by keywords."""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from common.models import TokenBudget, decide
from common.text import mentions

Intent = Literal["after_sales", "logistics", "person"]

MIN_CONFIDENCE = 0.7

CLASSIFY = """Classify a message to a shop's customer support. List every intent that applies, or none:
- after_sales: a return, a refund, or a faulty or wrong item
- logistics: where a parcel is, or when it will arrive
- person: asks for a human, or wants to end a subscription
Say whether the customer is upset: angry, abusive or threatening, not merely reporting a problem."""

KEYWORDS: dict[Intent, str] = {
    "after_sales": r"refund|\breturn|money back|send .{0,20}back|\b(broken|damaged|faulty)\b"
    r"|退[货款钱]|售后|坏了",
    "logistics": (
        r"\btrack|\bwhere('s| is| are)\b(?! my refund)|\bdelivery\b|\bship(ped|ping|ment)\b"
        r"|(n't|not|never|when)\b.{0,30}\b(arrive|deliver|come)|物流|快递|没到|没收到|到哪|发货|什么时候到"
    ),
    "person": r"\b(human|real person|an agent|manager)\b|\bcancel .{0,20}(plan|subscription)|人工|退订",
}
# Names a refund only to turn it down.
WITHDRAWAL = re.compile(
    r"(n't|\bnot|\bno longer) (want|need) (a |the |any |to )?(refund|return)|\b(don't|do not) refund"
    r"|\bnever ?mind\b(?! \w)|\b(I'll|I will|I'd rather) keep (it|them)\b|(不想|不要|不用|不需要|别)退[货款钱]?|不退了",
    re.IGNORECASE,
)
UPSET = (
    r"\b(angry|furious|outrage\w*|ridiculous|unacceptable|terrible|worst|scam|useless|lawyer|fed up)\b"
    r"|生气|气死|投诉|太差|骗子|垃圾|离谱"
)


class Classification(BaseModel):
    intents: list[Intent]
    confidence: float = Field(description="How sure you are of the intents, from 0 to 1")
    upset: bool


@dataclass(frozen=True)
class Reading:
    intents: list[Intent]
    upset: bool
    decided_by: Literal["model", "keywords"]


async def read_intent(text: str, budget: TokenBudget | None = None) -> Reading:
    no_opinion = Classification(intents=[], confidence=0, upset=False)
    opinion = await decide(Classification, CLASSIFY, text, by_rules=no_opinion, small=True, budget=budget)
    upset = opinion.upset or mentions(UPSET, text)
    if opinion.intents and opinion.confidence >= MIN_CONFIDENCE:
        return Reading(sorted(set(opinion.intents)), upset, "model")
    wanted = WITHDRAWAL.sub(" ", text)
    intents = [intent for intent, words in KEYWORDS.items() if mentions(words, wanted)]
    return Reading(intents, upset, "keywords")


def clauses_about(intent: Intent, text: str) -> str:
    """In "refund A-1002 and track A-1001", each subgraph must get its own order."""
    clauses = re.split(r"\b(?:and|also)\b|[.,;?!，。；？！]|另外|还有", text)
    return " ".join(clause for clause in clauses if mentions(KEYWORDS[intent], clause))


def refers_back(text: str) -> bool:
    """Whether the text means the order last spoken of. Guessing so could refund the wrong one."""
    return mentions(
        r"\b(refund|return|track|send|where is|when will) it\b|\b(that|same) order|它|这单|这个订单", text
    )
