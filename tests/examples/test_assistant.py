from datetime import datetime
from uuid import uuid4
from zoneinfo import ZoneInfo

import pytest

from tests.examples.conversation import Conversation


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What is 17 times (3 + 4)?", "= 119"),
        ("15% of 1,200", "= 180"),
        ("9 ** 9 ** 9", "Cannot work out"),
        ("How long does a refund take?", "within 5 working days"),
        ("退款多久到账", "5 个工作日"),
        ("Who won the cup?", "I found nothing"),
        ("Send an email to my boss", "email address"),
    ],
)
def test_it_streams_an_answer_from_the_right_tool(examples, question, expected):
    talk = Conversation(examples, "assistant").say(question)
    assert expected in talk.reply
    assert len(talk.tokens) > 1 and "".join(talk.tokens) == talk.reply


def test_it_tells_the_time_in_a_city(examples):
    told, zone = Conversation(examples, "assistant").say("What time is it in Tokyo?").reply.split(" (")
    assert zone == "Asia/Tokyo)"
    tokyo = ZoneInfo("Asia/Tokyo")
    assert abs(datetime.now(tokyo) - datetime.fromisoformat(told).replace(tzinfo=tokyo)).total_seconds() < 180


@pytest.mark.parametrize(
    ("decision", "sent"), [("approve", ["lunch is off"]), ("edit", ["Edited"]), ("reject", [])]
)
def test_an_email_waits_for_a_decision(examples, decision, sent):
    to = f"{uuid4().hex}@example.com"

    def outbox():
        items = examples.sdk.store.search_items(["assistant", "outbox"], filter={"to": to})["items"]
        return [item["value"]["body"] for item in items]

    talk = Conversation(examples, "assistant").say(f"Email {to} saying lunch is off")
    (request,) = talk.pause["action_requests"]
    assert outbox() == []

    edited = {"edited_action": {"name": "send_email", "args": request["args"] | {"body": "Edited"}}}
    talk.answer({"decisions": [{"type": decision, **(edited if decision == "edit" else {})}]})
    assert outbox() == sent
    assert ("in the outbox" if sent else "not sent") in talk.reply
