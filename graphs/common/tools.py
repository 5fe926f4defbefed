"""Local tools for the agents, and the keyword rules that choose among them when no model is set."""

import ast
import math
import operator
import re
from collections.abc import Callable
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from langchain_core.tools import BaseTool, ToolException, tool

from common import search
from common.text import mentions

NOTHING_FOUND = "No document covers that."

_OPERATORS: dict[type[ast.AST], Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,  # Overflows at once, where `**` on integers would compute for ever.
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_OPERATOR_WORDS = {
    r"\bplus\b|加上?": "+",
    r"\bminus\b|减去?": "-",
    r"\btimes\b|\bmultiplied by\b|乘以?|×|(?<=\d) ?x ?(?=\d)": "*",
    r"\bdivided by\b|除以|÷": "/",
    r"% of\b": "/ 100 *",
    r"\^": "**",
    r"(?<=\d),(?=\d{3})|\$": "",
}
_NUMBER = r"[(-]*\d+(?:\.\d+)?\)*"
_ARITHMETIC = re.compile(rf"(?<![\w.-]){_NUMBER}(?:\s*(?:\*\*|[-+*/%])\s*{_NUMBER})+", re.ASCII)


@tool
def calculator(expression: str) -> str:
    """Work out an arithmetic expression of numbers, + - * / % ** and brackets."""
    try:
        return f"{expression} = {_evaluate(ast.parse(expression.strip(), mode='eval').body):.15g}"
    except (SyntaxError, ArithmeticError, ValueError, RecursionError) as error:
        raise ToolException(f"Cannot work out {expression}: {error}") from error


@tool
def current_time(timezone: str = "UTC") -> str:
    """Tell the date and time in an IANA time zone, such as Europe/Paris."""
    if timezone not in _time_zones().values():
        raise ToolException(f"Unknown time zone: {timezone}")
    return f"{datetime.now(ZoneInfo(timezone)):%Y-%m-%d %H:%M} ({timezone})"


@tool
async def search_documents(query: str) -> str:
    """Search the documents. Each passage found is followed by its source in brackets."""
    passages = search.relevant(query, await search.search(query))
    if not passages:
        raise ToolException(NOTHING_FOUND)
    return search.as_evidence(passages)


LOCAL_TOOLS: dict[str, BaseTool] = {each.name: each for each in (calculator, current_time, search_documents)}
for _each in LOCAL_TOOLS.values():
    # A failure goes back to the agent as the tool's result, so that it can try something else.
    _each.handle_tool_error = True


def tool_by_rules(request: str) -> tuple[str, dict[str, str]]:
    """The name and arguments of the local tool that suits a request."""
    if expression := _find_arithmetic(request):
        return calculator.name, {"expression": expression}
    if mentions(
        r"\b(what|current|the) (time|date)\b|\btime (is it|in)\b|\bwhat day\b|几点|几号|现在.*时间", request
    ):
        return current_time.name, {"timezone": _find_time_zone(request)}
    return search_documents.name, {"query": request}


def _evaluate(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return number
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(left), _evaluate(right))
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_evaluate(operand))
    raise ValueError("only numbers and arithmetic are allowed")


def _find_arithmetic(request: str) -> str | None:
    request = re.sub(r"\d{4}-\d\d-\d\d", "", request)  # A date is not a subtraction.
    for words, symbol in _OPERATOR_WORDS.items():
        request = re.sub(words, symbol, request, flags=re.IGNORECASE)
    found = _ARITHMETIC.search(request)
    return found[0] if found else None


def _find_time_zone(request: str) -> str:
    words = f" {' '.join(re.findall('[a-z]+', request.lower()))} "
    named = [city for city in _time_zones() if f" {city} " in words]
    if named:
        return _time_zones()[max(named, key=len)]
    return "Asia/Shanghai" if mentions("beijing|北京|上海|中国", request) else "UTC"


@cache
def _time_zones() -> dict[str, str]:
    """Zones by full name and by city: `new york` is America/New_York."""
    zones = sorted(available_timezones())
    cities = {zone.rpartition("/")[2].replace("_", " ").lower(): zone for zone in zones if "/" in zone}
    return cities | {zone: zone for zone in zones}
