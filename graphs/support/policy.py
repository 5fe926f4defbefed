"""What a reply may say, given the facts that it was worded from."""

import re

from pydantic import BaseModel

from common.models import decide
from common.text import EMAIL_ADDRESS, mentions

PROMISES = r"\b(guarantee\w*|promise\w*|voucher|coupon|discount|compensat\w+)\b|保证|承诺|优惠券|赔偿"

CHECK = """Check a customer support reply against policy. It complies only if it agrees with the facts,
adds no promise or offer, reveals nothing about other customers, and is polite."""


class Verdict(BaseModel):
    complies: bool


async def complies(reply: str, facts: str) -> bool:
    if reply == facts:
        return True
    if mentions(PROMISES, reply) or EMAIL_ADDRESS.search(reply) or not _numbers(reply) <= _numbers(facts):
        return False
    # Without a usable verdict the plain facts go out, which is always safe.
    material = f"Facts: {facts}\nReply: {reply}"
    return (await decide(Verdict, CHECK, material, by_rules=Verdict(complies=False), small=True)).complies


def _numbers(text: str) -> set[float]:
    return {float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)}
