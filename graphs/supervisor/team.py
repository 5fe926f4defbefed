"""The supervisor pattern, used at both levels of the hierarchy."""

import logging
import operator
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from langgraph.graph import END, StateGraph
from langgraph.types import Command
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from common.models import decide
from common.records import Record

logger = logging.getLogger("graphs.supervisor")

FINISH = "finish"
MAX_ASSIGNMENTS = 6

SUPERVISE = """You supervise these specialists:
{roster}
From the task and the results so far, above all the last one, name the specialist who should work next.
The work ends with the {last}; after that, answer "finish"."""


class Result(TypedDict):
    by: str
    text: str


class Work(TypedDict):
    task: str
    results: Annotated[list[Result], operator.add]


@dataclass(frozen=True)
class Specialist:
    name: str
    description: str
    node: Callable[..., Awaitable[Record]]
    # With no model, the supervisor takes the first specialist who has not worked yet and for whom this holds.
    is_needed: Callable[[Work], bool] = lambda _: True


class Choice(BaseModel):
    next: str = Field(description='A specialist\'s name, or "finish"')


def add_team(builder: StateGraph[Any, Any, Any, Any], specialists: Sequence[Specialist]) -> None:
    """Add a `supervisor` node and its specialists. The last specialist delivers the team's result."""
    names = [each.name for each in specialists]
    roster = "\n".join(f"- {each.name}: {each.description}" for each in specialists)
    instructions = SUPERVISE.format(roster=roster, last=names[-1])

    async def supervisor(state: Work) -> Command[str]:
        worked = [result["by"] for result in state["results"]]
        delivered = worked[-1:] == names[-1:]
        if len(worked) >= MAX_ASSIGNMENTS:
            return Command(goto=END if delivered else names[-1])
        waiting = (each.name for each in specialists if each.name not in worked and each.is_needed(state))
        by_rules = Choice(next=FINISH if delivered else next(waiting, names[-1]))
        choice = await decide(Choice, instructions, briefing(state), by_rules=by_rules, small=True)
        if choice.next not in names and not (choice.next == FINISH and delivered):
            logger.warning("The supervisor's choice is not open to it; rules decide")
            choice = by_rules
        return Command(goto=END if choice.next == FINISH else choice.next)

    builder.add_node(supervisor, destinations=(*names, END))
    for each in specialists:
        builder.add_node(each.name, each.node)
        builder.add_edge(each.name, "supervisor")


def briefing(work: Work) -> str:
    results = [f"Result from the {each['by']}:\n{each['text'] or '(nothing)'}" for each in work["results"]]
    return "\n\n".join([f"Task: {work['task']}", *results])


def result_from(name: str, work: Work) -> str:
    return next((result["text"] for result in reversed(work["results"]) if result["by"] == name), "")


def done_by(name: str, text: str) -> Record:
    return {"results": [Result(by=name, text=text)]}
