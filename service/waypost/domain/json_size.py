"""Refuses JSON with too many parts before it is parsed: as objects, `[{},{},…]` takes 30 times its bytes."""

import re
from itertools import islice

from waypost.domain.errors import TooLarge

_KEY_OR_VALUE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[{]|[^\s"\[\]{},:]++', re.DOTALL)


def check_value_count(body: bytes, most: int) -> None:
    if len(body) > most and next(islice(_KEY_OR_VALUE.finditer(body), most, None), None):
        raise TooLarge(f"body: it has more than {most} keys and values, which is the limit.")
