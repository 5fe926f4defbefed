"""Answer from the documents, asking the user to say more when the search finds too little."""

from typing import Literal

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel, Field

from common import search
from common.conversation import required_request
from common.language import Phrase, conversation_language
from common.models import decide, reply
from common.pauses import ask_user
from common.records import Record
from common.rule_model import say

MAX_CLARIFICATIONS = 2

GRADE = """Decide whether the passages are enough to answer the question.
If they are not, write one short question, in the user's language, whose answer would improve the search."""
ANSWER = """Answer the question from these passages alone, in the user's language.
After each claim, cite its source in brackets.

{evidence}"""

SAY_MORE = Phrase(
    "I found too little on that. Can you say more about what you need?",
    "没有找到足够的资料，能再具体说说吗？",
)
NO_ANSWER = Phrase("The documents do not answer that.", "文档中没有这个问题的答案。")


class State(MessagesState, total=False):
    question: str
    clarifications: list[str]
    passages: list[search.Passage]
    clarifying_question: str


class Grade(BaseModel):
    good_enough: bool
    clarifying_question: str = Field(description="Empty if the passages are good enough")


def read_question(state: State) -> Record:
    return {"question": required_request(state["messages"], "question"), "clarifications": []}


async def search_documents(state: State) -> Record:
    return {"passages": await search.search(_query(state))}


async def grade(state: State) -> Command[Literal["answer", "clarify", "give_up"]]:
    say_more = SAY_MORE.render(conversation_language(state["messages"]))
    verdict = await decide(
        Grade,
        GRADE,
        f"Question: {_query(state)}\n\nPassages:\n{search.as_evidence(state['passages'])}",
        by_rules=Grade(good_enough=bool(_relevant(state)), clarifying_question=say_more),
        small=True,
    )
    if verdict.good_enough and state["passages"]:
        return Command(goto="answer")
    if len(state["clarifications"]) >= MAX_CLARIFICATIONS:
        return Command(goto="give_up")
    return Command(goto="clarify", update={"clarifying_question": verdict.clarifying_question or say_more})


def clarify(state: State) -> Record:
    detail = ask_user(state["clarifying_question"])
    return {
        "clarifications": [*state["clarifications"], detail],
        "messages": [AIMessage(state["clarifying_question"]), HumanMessage(detail)],
    }


async def answer(state: State) -> Record:
    instructions = ANSWER.format(evidence=search.as_evidence(state["passages"]))
    extract = search.as_evidence((_relevant(state) or state["passages"])[:2])
    return {"messages": [await reply(instructions, _query(state), by_rules=extract)]}


async def give_up(state: State) -> Record:
    return {"messages": [await say(NO_ANSWER.render(conversation_language(state["messages"])))]}


def _query(state: State) -> str:
    return " ".join([state["question"], *state["clarifications"]])


def _relevant(state: State) -> list[search.Passage]:
    """A clarification may replace a vague question as well as add to it."""
    latest = [state["question"], *state["clarifications"]][-1]
    return search.relevant(_query(state), state["passages"]) or search.relevant(latest, state["passages"])


builder = StateGraph(State, input_schema=MessagesState)
builder.add_sequence([read_question, search_documents, grade])
builder.add_node(clarify)
builder.add_node(answer)
builder.add_node(give_up)
builder.add_edge(START, "read_question")
builder.add_edge("clarify", "search_documents")
builder.add_edge("answer", END)
builder.add_edge("give_up", END)
graph = builder.compile(name="answer")
