from typing import Literal

from langchain_core.messages import RemoveMessage, ToolCall
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from chat.graph import graph as chat
from common.conversation import required_request
from common.language import Phrase, language_of
from common.models import decide, reply
from common.records import Record
from common.tools import LOCAL_TOOLS
from planner import rules

MAX_SUBTASKS = 10
MAX_ATTEMPTS = 2

TOOL_LIST = "\n".join(f"- {name}: {tool.description}" for name, tool in LOCAL_TOOLS.items())
PLAN = f"""Break the task into at most {MAX_SUBTASKS} subtasks, in order, each needing one call of one tool:
{TOOL_LIST}
If the message is conversation and needs no tool, return no subtasks."""
CHOOSE = (
    f"Choose the tool for the current subtask, using earlier results. Do not repeat a failure.\n{TOOL_LIST}"
)
DEPENDS = "Does the current subtask need the result of an earlier subtask that was not done?"
CHECK = "Does the result complete the subtask?"
COLLECT = (
    "Answer the task from these results, in the user's language. Say plainly which subtasks were not done."
)

NOT_DONE = Phrase("not done: {why}", "未完成：{why}")
LACKS_INPUT = Phrase("it needs the result of a step that was not done", "它需要的前一步没有结果")


class Attempt(TypedDict):
    tool: str
    argument: str
    result: str
    succeeded: bool


class Subtask(TypedDict):
    goal: str
    status: Literal["waiting", "done", "failed", "skipped"]
    attempts: list[Attempt]


class State(MessagesState, total=False):
    task: str
    subtasks: list[Subtask]
    attempt: Attempt


class Plan(BaseModel):
    subtasks: list[str]


class ToolChoice(BaseModel):
    tool: Literal["calculator", "current_time", "search_documents"]
    argument: str = Field(description="The expression, the time zone or the query")


class Completion(BaseModel):
    complete: bool


class Dependence(BaseModel):
    needs_missing_result: bool


async def plan(state: State) -> Command[Literal["choose_tool", "chat"]]:
    task = required_request(state["messages"], "task")
    goals = (await decide(Plan, PLAN, task, by_rules=Plan(subtasks=rules.split(task)))).subtasks
    # What is over the limit is reported as not done, not dropped.
    subtasks = [
        Subtask(goal=goal, status="waiting" if index < MAX_SUBTASKS else "failed", attempts=[])
        for index, goal in enumerate(goals)
    ]
    return Command(goto="choose_tool" if subtasks else "chat", update={"task": task, "subtasks": subtasks})


async def choose_tool(state: State) -> Record:
    subtask = _waiting(state["subtasks"])[0]
    earlier = state["subtasks"][: state["subtasks"].index(subtask)]
    previous_result = _result(earlier[-1]) if earlier and earlier[-1]["status"] == "done" else ""
    tool, argument = rules.choose_tool(subtask["goal"], previous_result)
    material = f"{_progress(earlier, subtask)}\nFailed: {subtask['attempts']}"
    by_rules = ToolChoice.model_validate({"tool": tool, "argument": argument})
    choice = await decide(ToolChoice, CHOOSE, material, by_rules=by_rules, small=True)
    return {"attempt": Attempt(tool=choice.tool, argument=choice.argument, result="", succeeded=False)}


async def run_tool(state: State) -> Record:
    attempt = state["attempt"]
    tool = LOCAL_TOOLS[attempt["tool"]]
    (parameter,) = tool.args
    call = ToolCall(type="tool_call", id=tool.name, name=tool.name, args={parameter: attempt["argument"]})
    outcome = await tool.ainvoke(call)
    return {"attempt": {**attempt, "result": outcome.text, "succeeded": outcome.status == "success"}}


async def check(state: State) -> Command[Literal["choose_tool", "collect"]]:
    subtask, attempt = _waiting(state["subtasks"])[0], state["attempt"]
    updated = Subtask(goal=subtask["goal"], status="waiting", attempts=[*subtask["attempts"], attempt])
    if attempt["succeeded"] and await _completes(subtask["goal"], attempt["result"]):
        updated["status"] = "done"
    elif len(updated["attempts"]) >= MAX_ATTEMPTS:
        updated["status"] = "failed"
    subtasks = [updated if each is subtask else each for each in state["subtasks"]]
    if updated["status"] != "waiting":
        subtasks = await _skip_blocked(subtasks)
    return Command(goto="choose_tool" if _waiting(subtasks) else "collect", update={"subtasks": subtasks})


async def collect(state: State) -> Record:
    results = _results(state["subtasks"])
    return {"messages": [await reply(COLLECT, f"Task: {state['task']}\n{results}", by_rules=results)]}


async def call_chat(state: State) -> Record:
    """Chat may have replaced old turns by a summary, so its messages replace ours."""
    conversation = await chat.ainvoke({"messages": state["messages"]})
    return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *conversation["messages"]]}


async def _completes(goal: str, result: str) -> bool:
    material = f"Subtask: {goal}\nResult: {result}"
    return (
        await decide(Completion, CHECK, material, by_rules=Completion(complete=True), small=True)
    ).complete


async def _skip_blocked(subtasks: list[Subtask]) -> list[Subtask]:
    """Skip up to the next subtask that has what it needs. A blocked one would use some other result."""
    subtasks = list(subtasks)
    for index, subtask in enumerate(subtasks):
        if subtask["status"] == "waiting":
            if not await _is_blocked(subtask, subtasks[:index]):
                break
            subtasks[index] = {**subtask, "status": "skipped"}
    return subtasks


async def _is_blocked(subtask: Subtask, earlier: list[Subtask]) -> bool:
    if all(each["status"] == "done" for each in earlier):
        return False
    blocked = earlier[-1]["status"] != "done" and rules.uses_previous_result(subtask["goal"])
    by_rules = Dependence(needs_missing_result=blocked)
    verdict = await decide(Dependence, DEPENDS, _progress(earlier, subtask), by_rules=by_rules, small=True)
    return verdict.needs_missing_result


def _progress(earlier: list[Subtask], current: Subtask) -> str:
    return f"Earlier results:\n{_results(earlier)}\nCurrent subtask: {current['goal']}"


def _results(subtasks: list[Subtask]) -> str:
    return "\n".join(f"{number}. {each['goal']}: {_result(each)}" for number, each in enumerate(subtasks, 1))


def _waiting(subtasks: list[Subtask]) -> list[Subtask]:
    return [each for each in subtasks if each["status"] == "waiting"]


def _result(subtask: Subtask) -> str:
    if subtask["status"] == "done":
        return subtask["attempts"][-1]["result"]
    language = language_of(subtask["goal"])
    if subtask["status"] == "skipped":
        return NOT_DONE.render(language, why=LACKS_INPUT.render(language))
    why = subtask["attempts"][0]["result"] if subtask["attempts"] else f"over {MAX_SUBTASKS} subtasks"
    return NOT_DONE.render(language, why=why)


builder = StateGraph(State, input_schema=MessagesState)
builder.add_node(plan)
builder.add_sequence([choose_tool, run_tool, check])
builder.add_node(collect)
builder.add_node("chat", call_chat)
builder.add_edge(START, "plan")
builder.add_edge("collect", END)
builder.add_edge("chat", END)
graph = builder.compile(name="planner")
