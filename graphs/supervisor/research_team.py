"""The researcher, which is itself a team."""

from langgraph.graph import START, StateGraph

from common import search
from common.models import draft
from common.records import Record
from common.text import coverage
from supervisor.team import Specialist, Work, add_team, briefing, done_by, result_from

PASSAGES_PER_SEARCH = 6
CLOSE_TO_BEST = 0.6

QUERY = (
    "Write one keyword search query for the task, unlike any that has been tried. Reply with the query alone."
)
SCREEN = "Copy out the passages that bear on the task, one a line, each with its source in brackets."


async def searcher(state: Work) -> Record:
    query = await draft(QUERY, briefing(state), by_rules=state["task"], small=True)
    return done_by("searcher", search.as_evidence(await search.search(query, PASSAGES_PER_SEARCH)))


async def screener(state: Work) -> Record:
    passages = [line for line in result_from("searcher", state).splitlines() if line]
    if not passages:
        return done_by("screener", "")
    best = max(coverage(state["task"], passage) for passage in passages)
    needed = max(best * CLOSE_TO_BEST, search.RELATED_COVERAGE)
    kept = "\n".join(each for each in passages if coverage(state["task"], each) >= needed)
    return done_by("screener", await draft(SCREEN, briefing(state), by_rules=kept, small=True))


builder = StateGraph(Work)
add_team(
    builder,
    [
        Specialist("searcher", "searches the documents", searcher),
        Specialist("screener", "keeps the search results that bear on the task", screener),
    ],
)
builder.add_edge(START, "supervisor")
research_team = builder.compile(name="research_team")
