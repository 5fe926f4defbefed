import asyncio
import logging
import operator
from typing import Annotated, Literal

from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, Overwrite, Send, interrupt

from common import search
from common.conversation import required_request
from common.language import Phrase, language_of
from common.limits import tool_timeout
from common.models import decide, draft
from common.records import Record, Table, current_thread
from common.rule_model import say
from common.text import bullets
from report import rules
from report.schemas import Analysis, Conclusion, EditorDecision, Finding, Plan, Review, Search

logger = logging.getLogger("graphs.report")

MAX_QUESTIONS = 5
MAX_SEARCH_ROUNDS = 2
MIN_SOURCES = 2
PUBLISHED = Table(("report", "published"))

PLAN = (
    f"Split the topic into at most {MAX_QUESTIONS} distinct sub-questions, each with a keyword search query."
)
ANALYSE = """Draw conclusions from the evidence alone. For each, copy its question and its source exactly.
Where a question's evidence is thin, draw none, and propose a different query for that same question."""
WRITE = """Rewrite these notes as a short Markdown report in their language. Keep every citation in brackets,
and add no facts. Follow the editor's feedback, if there is any."""
REVIEW = """Must a person check this report before it is published? Say yes if it gives legal, medical or
financial advice, names individuals, or makes claims without a citation."""

GAPS = Phrase("Gaps", "资料缺口")
NO_EVIDENCE = Phrase("no evidence was found", "没有找到资料")
TIMED_OUT = Phrase("the search timed out", "搜索超时")
FAILED = Phrase("the search failed", "搜索失败")


class State(MessagesState, total=False):
    topic: str
    searches: list[Search]
    search_rounds: int
    findings: Annotated[list[Finding], operator.add]
    conclusions: list[Conclusion]
    gaps: list[str]
    draft: str
    review_reason: str
    feedback: str


async def plan(state: State) -> Record:
    topic = rules.topic_of(required_request(state["messages"], "topic"))
    standard = rules.plan(topic)
    searches = (await decide(Plan, PLAN, topic, by_rules=standard)).searches or standard.searches
    fresh = {"findings": Overwrite([]), "search_rounds": 0, "feedback": ""}
    return {"topic": topic, "searches": searches[:MAX_QUESTIONS], **fresh}


def search_or_write(state: State) -> list[Send] | Literal["write"]:
    return [Send("research", each) for each in state["searches"]] or "write"


async def research(state: Search) -> Record:
    """One of several in parallel. A search that fails leaves a gap and spares the others."""
    passages: list[search.Passage] = []
    why_empty = NO_EVIDENCE
    try:
        passages = await asyncio.wait_for(search.search(state["query"]), tool_timeout())
    except TimeoutError:
        why_empty = TIMED_OUT
    except OSError as error:
        logger.warning("A search failed: %r", error)
        why_empty = FAILED
    gap = f"{state['question']}: {why_empty.render(language_of(state['question']))}"
    return {"findings": [Finding(**state, passages=passages, gap_if_unanswered=gap)]}


async def analyse(state: State) -> Record:
    findings = state["findings"]
    evidence = "\n\n".join(
        f"## {each['question']}\n{search.as_evidence(each['passages'])}" for each in findings
    )
    analysis = await decide(Analysis, ANALYSE, evidence, by_rules=rules.analyse(state["topic"], findings))

    # A model can invent a citation. Keep only those that a search for that question returned.
    seen = {(each["question"], passage["source"]) for each in findings for passage in each["passages"]}
    conclusions = [each for each in analysis.conclusions if (each["question"], each["source"]) in seen]
    answered = {each["question"] for each in conclusions}
    thin = {
        each["question"]: each["gap_if_unanswered"] for each in findings if each["question"] not in answered
    }

    rounds = state["search_rounds"] + 1
    further = [each for each in analysis.further_searches if each["question"] in thin]
    return {
        "conclusions": conclusions,
        "gaps": list(thin.values()),
        "search_rounds": rounds,
        "searches": further[:MAX_QUESTIONS] if rounds < MAX_SEARCH_ROUNDS else [],
    }


async def write(state: State) -> Record:
    text = rules.write(state["topic"], state["conclusions"])
    if state["conclusions"]:
        text = await draft(
            WRITE, f"{text}\n\nEditor's feedback: {state['feedback'] or 'none'}", by_rules=text
        )
    # Added after the model has written, so that it cannot leave them out.
    if state["gaps"]:
        text += f"\n\n## {GAPS.render(language_of(state['topic']))}\n\n{bullets(state['gaps'])}"
    return {"draft": text}


async def review(state: State) -> Command[Literal["approve_draft", "publish"]]:
    if state["feedback"]:
        why = "It was sent back and has been revised."
    elif state["gaps"]:
        why = "It has gaps."
    elif len({each["source"] for each in state["conclusions"]}) < MIN_SOURCES:
        why = "It rests on a single source."
    else:
        verdict = await decide(Review, REVIEW, state["draft"], by_rules=Review(needs_person=False, why=""))
        if not verdict.needs_person:
            return Command(goto="publish")
        why = verdict.why
    return Command(goto="approve_draft", update={"review_reason": why})


def approve_draft(state: State) -> Command[Literal["publish", "research"]]:
    decision = interrupt(
        {"question": "Publish this report?", "reason": state["review_reason"], "draft": state["draft"]},
        response_schema=EditorDecision,
    )
    if decision.action == "send_back":
        follow_up = Search(question=decision.text, query=f"{state['topic']} {decision.text}")
        return Command(goto=Send("research", follow_up), update={"feedback": decision.text})
    return Command(goto="publish", update={"draft": decision.text} if decision.action == "edit" else None)


async def publish(state: State) -> Record:
    await PUBLISHED.put(current_thread(), {"topic": state["topic"], "report": state["draft"]})
    return {"messages": [await say(state["draft"])]}


builder = StateGraph(State, input_schema=MessagesState)
builder.add_node(plan)
builder.add_node("research", research, input_schema=Search)
builder.add_node(analyse)
builder.add_sequence([write, review])
builder.add_node(approve_draft)
builder.add_node(publish)
builder.add_edge(START, "plan")
builder.add_conditional_edges("plan", search_or_write, ["research"])
builder.add_edge("research", "analyse")
builder.add_conditional_edges("analyse", search_or_write, ["research", "write"])
builder.add_edge("publish", END)
graph = builder.compile(name="report")
