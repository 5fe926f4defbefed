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
CHECK = "Does the result complete the subtask?"
COLLECT = (
    "Answer the task from these results, in the user's language. Say plainly which subtasks were not done."
)

NOT_DONE = Phrase("not done: {why}", "未完成：{why}")


class Attempt(TypedDict):
    tool: str
    argument: str
    result: str
    succeeded: bool


class Subtask(TypedDict):
    goal: str
    status: Literal["waiting", "done", "failed"]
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
    results = [each["attempts"][-1]["result"] for each in state["subtasks"] if each["status"] == "done"]
    tool, argument = rules.choose_tool(subtask["goal"], "".join(results[-1:]))
    material = (
        f"Earlier results: {results}\nCurrent subtask: {subtask['goal']}\nFailed: {subtask['attempts']}"
    )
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
    return Command(goto="choose_tool" if _waiting(subtasks) else "collect", update={"subtasks": subtasks})


async def collect(state: State) -> Record:
    results = "\n".join(
        f"{number}. {each['goal']}: {_result(each)}" for number, each in enumerate(state["subtasks"], 1)
    )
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


def _waiting(subtasks: list[Subtask]) -> list[Subtask]:
    return [each for each in subtasks if each["status"] == "waiting"]


def _result(subtask: Subtask) -> str:
    if subtask["status"] == "done":
        return subtask["attempts"][-1]["result"]
    why = subtask["attempts"][0]["result"] if subtask["attempts"] else f"over {MAX_SUBTASKS} subtasks"
    return NOT_DONE.render(language_of(subtask["goal"]), why=why)


builder = StateGraph(State, input_schema=MessagesState)
builder.add_node(plan)
builder.add_sequence([choose_tool, run_tool, check])
builder.add_node(collect)
builder.add_node("chat", call_chat)
builder.add_edge(START, "plan")
builder.add_edge("collect", END)
builder.add_edge("chat", END)
graph = builder.compile(name="planner")
