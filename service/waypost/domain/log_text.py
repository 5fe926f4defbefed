"""Exceptions as the log shows them: where and what kind, without what people and models said."""

import traceback
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

_MAX_MESSAGE = 1000
_MAX_SEARCHED = 200_000  # the latest characters of a conversation
_QUOTE_LENGTH = 10  # this many characters in a row are taken for a quote
_SHORTEST_SECRET = 3
_REMOVED = "[…]"


def safe_traceback(error: BaseException, conversation: Any = None) -> str:
    """`conversation` is JSON data. Whatever a message quotes from its strings is taken out."""
    said = list(_strings(conversation))
    short = {text for text in said if _SHORTEST_SECRET <= len(text) < _QUOTE_LENGTH}
    searched = "\0".join(said)[-_MAX_SEARCHED:]
    return "\n\nWhich led to:\n\n".join(
        "Traceback (most recent call last):\n"
        + "".join(traceback.format_tb(each.__traceback__))
        + f"{type(each).__name__}: {_without_quotes(_message(each)[:_MAX_MESSAGE], searched, short)}"
        for each in _with_causes(error, set())
    )


def _with_causes(error: BaseException, seen: set[int]) -> Iterator[BaseException]:
    seen.add(id(error))
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for cause in (error.__cause__ if error.__suppress_context__ else error.__context__, *members):
        if cause is not None and id(cause) not in seen:
            yield from _with_causes(cause, seen)
    yield error


def _message(error: BaseException) -> str:
    if isinstance(error, ValidationError):  # its own text repeats the input
        problems = (f"{'.'.join(map(str, each['loc']))} ({each['type']})" for each in error.errors())
        return f"{error.title}: {', '.join(problems)}"
    if type(error).__name__ == "OutputParserException":  # it repeats the model's reply
        return _REMOVED
    try:
        message = str(error)
    except Exception:
        return _REMOVED
    # Postgres adds the row or the statement's values on further lines.
    return message.partition("\n")[0] if type(error).__module__.startswith("psycopg") else message


def _without_quotes(message: str, searched: str, short: set[str]) -> str:
    quoted: set[int] = set()
    for start in range(len(message)):
        for length in range(_SHORTEST_SECRET, _QUOTE_LENGTH + 1):
            part = message[start : start + length]
            if part in searched if len(part) == _QUOTE_LENGTH else part in short:
                quoted.update(range(start, start + length))
    return "".join(
        character if index not in quoted else "" if index - 1 in quoted else _REMOVED
        for index, character in enumerate(message)
    )


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
