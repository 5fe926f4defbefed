from uuid import uuid4

import pytest

from tests.examples.conversation import Conversation


def test_chat_remembers_and_corrects_facts_across_threads(examples):
    old, new = uuid4().hex, uuid4().hex
    Conversation(examples, "chat").say(f"My parrot is {old} and I live in Oslo.").say(f"My parrot is {new}.")

    talk = Conversation(examples, "chat").say("Who is my parrot?")
    assert new in talk.reply and old not in talk.reply
    assert len(talk.tokens) > 1
    assert "Oslo" in talk.say("Where do I live?").reply
    assert list(talk.values) == ["messages"]


def test_chat_remembers_in_chinese(examples):
    Conversation(examples, "chat").say("我叫李明")
    assert Conversation(examples, "chat").say("我叫什么？").reply == "您告诉过我：\n- 我叫李明"


@pytest.mark.parametrize("graph", ["chat", "planner"])
def test_old_turns_become_a_summary_that_is_still_of_use(examples, graph):
    talk = Conversation(examples, graph).say("The launch moved to Friday.")
    for topic in ("Rain", "Snow", "Hail"):
        talk.say(f"{topic} fell all week. " * 180)

    messages = talk.values["messages"]
    assert [message["type"] for message in messages] == ["system", "human", "ai"]
    assert messages[1]["content"].startswith("Hail")
    assert "Friday" in talk.say("When is the launch?").reply


def test_the_planner_chains_tools_and_reports_what_failed(examples):
    task = "Calculate 12 * 7, then multiply that by 2; compute 1 / 0, then look up the return window"
    talk = Conversation(examples, "planner").say(task)

    steps = [(each["status"], [one["tool"] for one in each["attempts"]]) for each in talk.values["subtasks"]]
    assert steps == [
        ("done", ["calculator"]),
        ("done", ["calculator"]),
        ("failed", ["calculator", "calculator"]),
        ("done", ["search_documents"]),
    ]
    for expected in ("84 * 2 = 168", "not done: Cannot work out 1 / 0", "within 30 days"):
        assert expected in talk.reply


def test_the_planner_skips_what_needs_a_failed_step_and_does_the_rest(examples):
    task = "Calculate 12 * 7; compute 1 / 0, then multiply that by 2, then add 1 to it; what time is it"
    talk = Conversation(examples, "planner").say(task)

    assert "168" not in talk.reply
    statuses = [each["status"] for each in talk.values["subtasks"]]
    assert statuses == ["done", "failed", "skipped", "skipped", "done"]
    assert "multiply that by 2: not done: it needs the result of" in talk.reply


def test_the_planner_passes_conversation_to_chat(examples):
    talk = Conversation(examples, "planner").say("My boat is Kestrel")
    assert talk.nodes == ["plan", "chat"]
    assert "Kestrel" in Conversation(examples, "chat").say("What is my boat?").reply
