import re
from typing import Literal

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from cancellation import phrases
from cancellation.accounts import CRM, CUSTOMERS, OUTBOX, PLANS, TICKETS, BillingError, end_subscription
from common.conversation import latest_request
from common.language import Phrase, conversation_language
from common.pauses import ask_user, hand_over
from common.records import Record
from common.rule_model import say
from common.text import EMAIL_ADDRESS

CUSTOMER_ID = re.compile(r"\bC-\d+", re.IGNORECASE | re.ASCII)


class Request(MessagesState, total=False):
    """Who is cancelling: as fields, or in the words of a message."""

    customer_id: str
    email: str


class State(Request, total=False):
    plan: str
    fee: float
    problem: str
    outcome: Literal["cancelled", "already_cancelled", "kept", "ticket_opened", "handed_over"] | None


def identify(state: State) -> Record:
    if identity := _identity(state, latest_request(state["messages"])):
        return {**identity, "outcome": None}
    question = phrases.ASK_IDENTITY.render(conversation_language(state["messages"]))
    answer = ask_user(question)
    identity = _identity(state, f"{answer} {latest_request(state['messages'])}")
    return {
        **(identity or {"customer_id": "", "email": ""}),
        "messages": [AIMessage(question), HumanMessage(answer)],
        "outcome": None,
    }


async def verify_customer(state: State) -> Command[Literal["look_up_plan", "hand_over"]]:
    customer = await CUSTOMERS.get(state["customer_id"]) if state["customer_id"] else None
    if customer and customer["email"].lower() == state["email"].lower():
        return Command(goto="look_up_plan")
    return Command(goto="hand_over", update={"problem": "The customer number and email match no account."})


async def look_up_plan(state: State) -> Command[Literal["confirm_fee", "cancel", "hand_over", "__end__"]]:
    customer = await CUSTOMERS.get(state["customer_id"])
    plan = customer and await PLANS.get(customer["plan"])
    if not customer or not plan:
        return Command(goto="hand_over", update={"problem": "The customer's plan is not on record."})
    if customer["status"] == "cancelled":
        text = phrases.ALREADY_CANCELLED.render(conversation_language(state["messages"]), plan=plan["name"])
        return Command(goto="__end__", update={"outcome": "already_cancelled", "messages": [await say(text)]})
    fee = customer["months_left"] * plan["fee_per_month_left"]
    return Command(goto="confirm_fee" if fee else "cancel", update={"plan": plan["name"], "fee": fee})


async def confirm_fee(state: State) -> Command[Literal["cancel", "__end__"]]:
    # A resumed node starts again from its first line, so nothing with an effect comes before the pause.
    if interrupt({"question": _word(phrases.CONFIRM_FEE, state), "fee": state["fee"]}, response_schema=bool):
        return Command(goto="cancel")
    kept = await say(_word(phrases.KEPT, state))
    return Command(goto="__end__", update={"outcome": "kept", "messages": [kept]})


async def cancel(state: State) -> Command[Literal["update_crm", "open_ticket"]]:
    try:
        await end_subscription(state["customer_id"], state["fee"])
    except BillingError as error:
        return Command(goto="open_ticket", update={"problem": f"Cancelling failed: {error}."})
    return Command(goto="update_crm")


async def open_ticket(state: State) -> Record:
    ticket = f"T-{state['customer_id']}"
    await TICKETS.put(ticket, {"customer_id": state["customer_id"], "problem": state["problem"]})
    notice = await say(_word(phrases.TICKET_OPENED, state, ticket=ticket))
    return {"outcome": "ticket_opened", "messages": [notice]}


async def update_crm(state: State) -> None:
    await CRM.put(state["customer_id"], {"stage": "churned", "plan": state["plan"], "fee": state["fee"]})


async def send_confirmation(state: State) -> Record:
    text = _word(phrases.CANCELLED, state)
    await OUTBOX.put(f"{state['customer_id']}-confirmation", {"to": state["email"], "body": text})
    return {"outcome": "cancelled", "messages": [await say(text)]}


async def send_survey(state: State) -> None:
    survey = {"to": state["email"], "body": _word(phrases.SURVEY, state)}
    await OUTBOX.put(f"{state['customer_id']}-survey", survey)


def hand_over_to_person(state: State) -> Record:
    reply = hand_over(
        state["problem"], state["messages"], customer_id=state["customer_id"], email=state["email"]
    )
    return {"outcome": "handed_over", "messages": [reply]}


def _identity(state: State, text: str) -> dict[str, str] | None:
    number, address = CUSTOMER_ID.search(text), EMAIL_ADDRESS.search(text)
    customer_id = number[0].upper() if number else state.get("customer_id")
    email = address[0] if address else state.get("email")
    return {"customer_id": str(customer_id), "email": str(email)} if customer_id and email else None


def _word(phrase: Phrase, state: State, **fields: object) -> str:
    language = conversation_language(state["messages"])
    return phrase.render(language, plan=state["plan"], fee=state["fee"], **fields)


builder = StateGraph(State, input_schema=Request)
builder.add_sequence([identify, verify_customer])
builder.add_node(look_up_plan)
builder.add_node(confirm_fee)
builder.add_node(cancel)
builder.add_node(open_ticket)
builder.add_sequence([update_crm, send_confirmation, send_survey])
builder.add_node("hand_over", hand_over_to_person)
builder.add_edge(START, "identify")
for last in ("send_survey", "open_ticket", "hand_over"):
    builder.add_edge(last, END)
graph = builder.compile(name="cancellation")
