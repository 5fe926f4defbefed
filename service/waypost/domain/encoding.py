"""Whatever a graph returns, as the protocol's JSON. Encoding never fails."""

import base64
import dataclasses
import re
from collections import deque
from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from pathlib import PurePath
from typing import Any
from zoneinfo import ZoneInfo

import orjson
from langchain_core.messages import BaseMessage
from langgraph.types import Send
from pydantic import AnyUrl, BaseModel, SecretBytes, SecretStr

from waypost.domain.failures import describe_failure

_OPTIONS = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
_AS_TEXT = (
    PurePath, IPv4Address, IPv6Address, IPv4Network, IPv6Network, ZoneInfo, AnyUrl, SecretStr, SecretBytes,
)  # fmt: skip
_MAX_DEPTH = 240  # orjson stops at 255
_MAX_EXPONENT = 308  # of a double. JSON parsers, and further out jsonb, refuse a number beyond it
_message_types: set[type] = set()  # `isinstance` on a pydantic class is slow, and this runs for each token


def encode(value: Any) -> bytes:
    try:
        return orjson.dumps(value, default=_plain, option=_OPTIONS)
    except orjson.JSONEncodeError:
        return orjson.dumps(_tamed(value, _MAX_DEPTH), default=_plain, option=_OPTIONS)


def verbatim(json: str | bytes | None) -> orjson.Fragment | None:
    """Lets text that is JSON already be part of a larger value."""
    return None if json is None else orjson.Fragment(json)


def _plain(value: Any) -> Any:
    if type(value) in _message_types:
        extra = value.__pydantic_extra__
        return {**value.__dict__, **extra} if extra else value.__dict__
    match value:
        case BaseMessage():
            _message_types.add(type(value))
            return _plain(value)
        case BaseModel():
            return value.model_dump(warnings=False)
        case Mapping():
            return dict(value)
        case set() | frozenset() | deque() | tuple():
            return value._asdict() if hasattr(value, "_asdict") else list(value)
        case bytes() | bytearray():
            return base64.b64encode(value).decode()
        case Decimal():
            if not value.is_finite():
                return None
            return orjson.Fragment(str(value)) if abs(value.adjusted()) < _MAX_EXPONENT else float(value)
        case timedelta():
            return value.total_seconds()
        case Send():
            return {"node": value.node, "input": value.arg}
        case BaseException():
            return describe_failure(value)
        case re.Pattern():
            return value.pattern
        case float():
            return float(value)
    return str(value) if isinstance(value, _AS_TEXT) else None


def _tamed(value: Any, depth: int, within: frozenset[int] = frozenset()) -> Any:
    """Without what orjson refuses: huge integers, lone surrogates, odd keys, cycles."""
    if depth == 0 or id(value) in within:
        return None
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if type(value) is int:
        return orjson.Fragment(str(Decimal(value)))
    within |= {id(value)}
    if isinstance(value, Mapping):
        return {_tamed(str(key), 1): _tamed(item, depth - 1, within) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset | deque):
        return [_tamed(item, depth - 1, within) for item in value]
    if isinstance(value, BaseModel):
        return _tamed(dict(value), depth, within)
    if dataclasses.is_dataclass(value):
        return _tamed({f.name: getattr(value, f.name) for f in dataclasses.fields(value)}, depth, within)
    return value
