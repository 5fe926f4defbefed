"""Peers argue in turn, each handing on to the next with no supervisor. One node then sums up."""

from dataclasses import dataclass

from langchain_core.messages import AnyMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel, Field

from common import search
from common.conversation import required_request
from common.language import Phrase, language_of
from common.models import decide, reply
from common.records import Record
from common.rule_model import say
from common.text import bullets, coverage, mentions, sentences

MAX_ROUNDS = 3
PASSAGES = 8

ARGUE = """You are the {name} in a debate. You {stance}. Answer your peers with one new point of at most two
sentences, in the language of the motion, citing the evidence in brackets. If you have nothing new, pass."""
SUM_UP = "Sum up this debate fairly in its language: each side's best point, and which case is stronger."

SUMMARY = Phrase("The debate ended after {rounds} round(s).", "辩论在 {rounds} 轮后结束。")
POINTS = Phrase(
    "The {name} made {count} point(s), first: {first}", "{name} 提出 {count} 个论点，首先是：{first}"
)
NO_POINTS = Phrase("The {name} found no evidence.", "{name} 没有找到论据。")


class State(MessagesState, total=False):
    motion: str
    evidence: list[search.Passage]
    opened_at: int
    round: int
    last_round_with_a_point: int


class Turn(BaseModel):
    point: str = Field(description="Empty to pass")


@dataclass(frozen=True)
class Peer:
    name: str
    stance: str
    keywords: str

    async def __call__(self, state: State) -> Command[str]:
        instructions = ARGUE.format(name=self.name, stance=self.stance)
        material = f"{_minutes(state)}\n\nEvidence:\n{search.as_evidence(state['evidence'])}"
        turn = await decide(Turn, instructions, material, by_rules=Turn(point=self._unused_evidence(state)))
        update: Record = {}
        if turn.point.strip():
            message = await say(turn.point)
            message.name = self.name
            update = {"messages": [message], "last_round_with_a_point": state["round"]}

        if self != PEERS[-1]:
            return Command(goto=PEERS[PEERS.index(self) + 1].name, update=update)
        everyone_passed = not update and state["last_round_with_a_point"] < state["round"]
        if everyone_passed or state["round"] == MAX_ROUNDS:
            return Command(goto="sum_up", update=update)
        return Command(goto=PEERS[0].name, update={**update, "round": state["round"] + 1})

    def _unused_evidence(self, state: State) -> str:
        said = {message.text for message in _points(state)}
        candidates = (
            search.cited(sentence, passage["source"])
            for passage in state["evidence"]
            if coverage(state["motion"], f"{passage['title']} {passage['text']}") >= search.RELATED_COVERAGE
            for sentence in sentences(passage["text"])
            if mentions(self.keywords, sentence)
        )
        return next((point for point in candidates if point not in said), "")


PEERS = [
    Peer(
        "advocate",
        "argue for the motion",
        r"benefit|improv|\bhelp|\bsave|\bfree\b|faster|好处|提高|节省|免|支持",
    ),
    Peer(
        "sceptic", "argue against the motion", r"risk|harder|slower|\bfail|cannot|worse|风险|问题|不支持|违约"
    ),
    Peer("accountant", "weigh what it costs", r"\bcost|cheap|\bfee\b|price|\$|成本|费|美元"),
]


async def open_debate(state: State) -> Record:
    motion = required_request(state["messages"], "motion")
    start = {"opened_at": len(state["messages"]), "round": 1, "last_round_with_a_point": 0}
    return {"motion": motion, "evidence": await search.search(motion, PASSAGES), **start}


async def sum_up(state: State) -> Record:
    language = language_of(state["motion"])
    cases = {peer.name: [each.text for each in _points(state) if each.name == peer.name] for peer in PEERS}
    tally = bullets(
        POINTS.render(language, name=name, count=len(points), first=points[0])
        if points
        else NO_POINTS.render(language, name=name)
        for name, points in cases.items()
    )
    by_rules = f"{SUMMARY.render(language, rounds=state['round'])}\n{tally}"
    return {"messages": [await reply(SUM_UP, _minutes(state), by_rules=by_rules)]}


def _points(state: State) -> list[AnyMessage]:
    """This debate's messages, without those of earlier debates on the thread."""
    return state["messages"][state["opened_at"] :]


def _minutes(state: State) -> str:
    return "\n".join(
        [f"Motion: {state['motion']}", *(f"{each.name}: {each.text}" for each in _points(state))]
    )


builder = StateGraph(State, input_schema=MessagesState)
builder.add_node(open_debate)
for peer, following in zip(PEERS, [*PEERS[1:], PEERS[0]], strict=True):
    closes_round = peer == PEERS[-1]
    builder.add_node(
        peer.name, peer, destinations=(following.name, "sum_up") if closes_round else (following.name,)
    )
builder.add_node(sum_up)
builder.add_edge(START, "open_debate")
builder.add_edge("open_debate", PEERS[0].name)
builder.add_edge("sum_up", END)
graph = builder.compile(name="debate")
