from typing import Literal

from langchain_core.messages import AIMessage, RemoveMessage, SystemMessage, trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from pydantic import BaseModel, Field

from chat import rules
from common import text
from common.conversation import latest_request, transcript
from common.models import decide, draft, reply
from common.records import Record, Table, current_user

WINDOW_TOKENS = 2000
SUMMARY_SENTENCES = 10
SUMMARY_CHARACTERS = 1500
MAX_FACTS = 50
SUMMARY_HEADING = "Summary of the earlier conversation:\n"

# One record for each user, from topic to fact.
MEMORY = Table(("chat", "memory"))

EXTRACT = """List the lasting facts that the user states about themselves in this message, if any.
To correct a known fact, use its topic again. Known topics: {topics}"""
SUMMARISE = (
    "Summarise this conversation in under 200 words. Keep names, numbers, decisions and open questions."
)
CHAT = """You are a friendly, concise companion. Reply in the user's language. What you know about them:
{facts}"""


class Fact(BaseModel):
    topic: str = Field(description="One or two words, such as name or home town")
    statement: str


class Facts(BaseModel):
    facts: list[Fact]


async def remember(state: MessagesState) -> None:
    request = latest_request(state["messages"])
    known = await MEMORY.get(current_user()) or {}
    spotted = Facts(
        facts=[Fact(topic=topic, statement=fact) for topic, fact in rules.facts_in(request).items()]
    )
    found = await decide(
        Facts, EXTRACT.format(topics=", ".join(known)), request, by_rules=spotted, small=True
    )
    if new := {fact.topic: fact.statement for fact in found.facts}:
        kept = [(topic, fact) for topic, fact in known.items() if topic not in new]
        await MEMORY.put(current_user(), dict([*kept, *new.items()][-MAX_FACTS:]))


def fits_window(state: MessagesState) -> Literal["respond", "summarise"]:
    messages = state["messages"]
    return (
        "respond"
        if len(messages) < 2 or count_tokens_approximately(messages) <= WINDOW_TOKENS
        else "summarise"
    )


async def summarise(state: MessagesState) -> Record:
    """Replace the older turns, and any earlier summary, with one summary."""
    messages = state["messages"]
    recent = trim_messages(
        messages, max_tokens=WINDOW_TOKENS // 2, token_counter=count_tokens_approximately, start_on="human"
    )
    split = len(messages) - max(len(recent), 1)
    old = messages[:split]
    said = "\n".join(
        each.text.removeprefix(SUMMARY_HEADING) for each in old if not isinstance(each, AIMessage)
    )
    extract = "\n".join(text.summarise(said, SUMMARY_SENTENCES))
    summary = await draft(SUMMARISE, transcript(old), by_rules=extract, small=True)
    opening = SystemMessage(SUMMARY_HEADING + summary[:SUMMARY_CHARACTERS])
    return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), opening, *messages[split:]]}


async def respond(state: MessagesState) -> Record:
    facts = await MEMORY.get(current_user()) or {}
    instructions = CHAT.format(facts=text.bullets(facts.values()) or "nothing yet")
    by_rules = await rules.respond(state["messages"], facts)
    return {"messages": [await reply(instructions, state["messages"], by_rules=by_rules)]}


builder = StateGraph(MessagesState)
builder.add_node(remember)
builder.add_sequence([summarise, respond])
builder.add_edge(START, "remember")
builder.add_conditional_edges("remember", fits_window)
builder.add_edge("respond", END)
graph = builder.compile(name="chat")
