"""Reads JSON from outside, refusing what could not be stored and given back exactly."""

import json
import math
from typing import Any

from waypost.domain.errors import Invalid


class _Unstorable(Exception):
    def __init__(self, cause: str) -> None:
        self.cause = cause
        self.path: list[str] = []


def parse_json(raw: bytes | str, max_nesting: int, name: str = "body") -> Any:
    too_deep = f"it is nested more than {max_nesting} deep"
    try:
        value = json.loads(raw)
        _check(value, max_nesting, too_deep)
    except json.JSONDecodeError as error:
        raise Invalid(
            f"{name}: not valid JSON. {error.msg}, at line {error.lineno}, column {error.colno}."
        ) from None
    except UnicodeDecodeError as error:
        raise Invalid(f"{name}: byte {error.start} is not UTF-8. Send the JSON as UTF-8.") from None
    except ValueError:
        raise Invalid(f"{name}: a number has thousands of digits. Send it as text.") from None
    except RecursionError:
        raise Invalid(f"{name}: {too_deep}.") from None
    except _Unstorable as error:
        field = ".".join(error.path[::-1][:8]).encode(errors="backslashreplace").decode()
        raise Invalid(f"{field or name}: {error.cause}.") from None
    return value


def _check(value: Any, room: int, too_deep: str) -> None:
    kind = type(value)
    if kind is str:
        if "\0" in value:
            raise _Unstorable("it holds a NUL character, which cannot be stored")
        if not value.isascii():
            try:
                value.encode()
            except UnicodeEncodeError:
                raise _Unstorable("it holds a lone surrogate, which is half a character") from None
    elif kind is dict or kind is list:
        if not room:
            raise _Unstorable(too_deep)
        for key, item in value.items() if kind is dict else enumerate(value):
            if kind is dict:
                _check(key, room, too_deep)
            try:
                _check(item, room - 1, too_deep)
            except _Unstorable as error:
                error.path.append(str(key))
                raise
    elif kind is float and not math.isfinite(value):
        raise _Unstorable("NaN and infinity are not JSON")
    elif kind is int and not -(2**63) <= value < 2**64:
        raise _Unstorable("the integer takes more than 64 bits. Send it as text")
