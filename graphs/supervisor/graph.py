import re

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Overwrite

from common.conversation import required_request
from common.language import Phrase, language_of
from common.models import draft, reply
from common.records import Record
from common.text import bullets, sentences
from supervisor.research_team import research_team
from supervisor.team import Specialist, Work, add_team, briefing, done_by, result_from

ANALYSE = "Pick out the figures in the research, compare them, and say what follows. Keep the citations."
WRITE = """Answer the task from your colleagues' results alone, briefly and in the user's language.
Keep the citations. If they found nothing, say so."""

KEY_FIGURES = Phrase("Key figures:", "关键数据：")
NOTHING_FOUND = Phrase("The documents say nothing on this.", "文档中没有相关内容。")


class State(MessagesState, Work):
    pass


def read_task(state: State) -> Record:
    return {"task": required_request(state["messages"], "task"), "results": Overwrite([])}


async def researcher(state: Work) -> Record:
    team = await research_team.ainvoke({"task": state["task"], "results": []})
    return done_by("researcher", team["results"][-1]["text"])


async def analyst(state: Work) -> Record:
    return done_by("analyst", await draft(ANALYSE, briefing(state), by_rules=bullets(_figures(state))))


async def writer(state: Work) -> Record:
    language = language_of(state["task"])
    text = bullets(result_from("researcher", state).splitlines()) or NOTHING_FOUND.render(language)
    if figures := result_from("analyst", state):
        text += f"\n\n{KEY_FIGURES.render(language)}\n{figures}"
    message = await reply(WRITE, briefing(state), by_rules=text)
    return {**done_by("writer", message.text), "messages": [message]}


def _figures(work: Work) -> list[str]:
    without_citations = re.sub(r"\[[^]]*]", "", result_from("researcher", work))
    return [sentence for sentence in sentences(without_citations) if re.search(r"\d", sentence)]


builder = StateGraph(State, input_schema=MessagesState)
builder.add_node(read_task)
add_team(
    builder,
    [
        Specialist("researcher", "a team that finds evidence in the documents", researcher),
        Specialist(
            "analyst", "compares the figures in the evidence", analyst, lambda work: bool(_figures(work))
        ),
        Specialist("writer", "writes the answer for the user", writer),
    ],
)
builder.add_edge(START, "read_task")
builder.add_edge("read_task", "supervisor")
graph = builder.compile(name="supervisor")
