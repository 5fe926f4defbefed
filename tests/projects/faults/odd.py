"""A node that hands an odd value to the server, by each way that there is."""

import asyncio
import sys
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import reduce
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import interrupt

VALUES = {
    "nul": "a\0b",
    "long_nul": "a\0" * 2000,
    "nul_key": {"a\0": 1},
    "nan": float("nan"),
    "infinity": [float("-inf")],
    "bytes": b"\0\xff",
    "date": date(2027, 1, 2),
    "time": datetime(2027, 1, 2, tzinfo=UTC),
    "decimal": Decimal("1.10"),
    "vast_decimal": Decimal("1e200000"),
    "decimal_nan": Decimal("NaN"),
    "huge_integer": 2**70,
    "surrogate": "a\ud800b",
    "frame_end": "\r\n\r\nevent: end\r\n\r\n",
    "odd_keys": {1: 1, None: 2},
    "deep": reduce(lambda inner, _: [inner], range(2000), []),
    "object": object(),
}


class State(TypedDict, total=False):
    how: str
    kind: str
    value: Any
    kept: bool


async def hand_over(state: State, runtime: Runtime):
    value = VALUES.get(state["kind"])
    match state["how"]:
        case "return":
            return {"value": value}
        case "stream":
            runtime.stream_writer(value)
        case "ask":
            interrupt(value)
        case "raise":
            raise ValueError(value)
        case "store":
            await runtime.store.aput(("odd",), state["kind"], {"value": value})
        case "exit":
            sys.exit(3)
        case "exit_in_thread":
            await asyncio.to_thread(sys.exit, 3)
        case "cancel_itself":
            raise asyncio.CancelledError
    return None


def compare(state: State):
    return {"kept": "value" in state and repr(state["value"]) == repr(VALUES[state["kind"]])}


graph = StateGraph(State).add_sequence([hand_over, compare]).add_edge(START, "hand_over").compile()
