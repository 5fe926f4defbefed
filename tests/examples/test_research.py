"""The graphs that work from the documents: answer, report, supervisor and debate."""

import pytest

from tests.examples.conversation import Conversation, stored


def published(talk):
    return stored(talk.server, "report.published", talk.thread_id)


def test_answer_cites_the_passage_that_it_found(examples):
    talk = Conversation(examples, "answer").say("What does express shipping cost?")
    assert talk.reply.endswith("Express shipping costs $15. [shipping.md]")
    assert len(talk.tokens) > 1


def test_answer_asks_back_and_searches_again(examples):
    talk = Conversation(examples, "answer").say("How does that thing go?")
    assert "say more" in talk.pause["question"]
    assert "24 months" in talk.answer("the warranty on electronics").reply


def test_answer_gives_up_after_two_clarifications(examples):
    talk = Conversation(examples, "answer").say('Zebras" OR * NEAR(').answer("stripes").answer("savannah")
    assert talk.reply == "The documents do not answer that."


def test_a_well_sourced_report_is_published_without_a_person(examples):
    talk = Conversation(examples, "report").say("Write a report on remote work")
    assert talk.nodes == ["plan", *["research"] * 4, "analyse", "write", "review", "publish"]
    assert "$900 a year per employee in equipment. [remote-work.md]" in talk.reply
    assert "[hiring-survey.md]" in talk.reply
    assert published(talk)["report"] == talk.reply


def test_thin_evidence_is_searched_once_more_and_then_stated_as_a_gap(examples):
    talk = Conversation(examples, "report").say("warranty")
    draft = talk.pause["draft"]
    assert talk.nodes.count("analyse") == 2
    assert "## Risks of warranty" in draft, "only the second search's wording finds this"
    assert "Costs of warranty: no evidence was found" in draft
    assert published(talk) is None

    talk.answer({"action": "approve"})
    assert published(talk)["report"] == draft


def test_a_draft_can_be_sent_back_and_then_edited(examples):
    talk = Conversation(examples, "report").say("microservices")
    assert "single source" in talk.pause["reason"]

    talk.answer({"action": "send_back", "text": "Debugging"})
    assert "## Debugging\n\n- Microservices make debugging harder" in talk.pause["draft"]

    talk.answer({"action": "edit", "text": "Keep the monolith."})
    assert published(talk)["report"] == talk.reply == "Keep the monolith."


@pytest.mark.parametrize(
    ("task", "specialists", "expected"),
    [
        (
            "The costs of remote work",
            ["researcher", "analyst", "writer"],
            "Key figures:\n- Remote work costs $900",
        ),
        ("The risks of microservices", ["researcher", "writer"], "[microservices.md]"),
        ("Bake bread for a small party", ["researcher", "writer"], "say nothing"),
    ],
)
def test_the_supervisor_chooses_by_the_last_result(examples, task, specialists, expected):
    talk = Conversation(examples, "supervisor").say(task)
    assert talk.nodes[2::2] == specialists
    assert expected in talk.reply


def test_the_researcher_is_a_team_with_its_own_supervisor(examples):
    request = {"input": {"messages": "Lost parcels"}, "stream_mode": "updates", "stream_subgraphs": True}
    parts = examples.sdk.runs.stream(None, "supervisor", **request)
    inside = [node for part in parts if part.event.startswith("updates|researcher") for node in part.data]
    assert inside == ["supervisor", "searcher", "supervisor", "screener", "supervisor"]


def test_a_debate_stops_after_three_rounds(examples):
    talk = Conversation(examples, "debate").say("Should we adopt remote work?")
    points = talk.values["messages"][1:-1]
    assert [point["name"] for point in points] == ["advocate", "sceptic", "accountant"] * 3
    assert len({point["content"] for point in points}) == 9
    assert points[1]["content"] in talk.reply


def test_a_debate_ends_early_when_everyone_passes(examples):
    talk = Conversation(examples, "debate").say("Zebras beat lions")
    assert talk.nodes == ["open_debate", "advocate", "sceptic", "accountant", "sum_up"]
    assert "found no evidence" in talk.reply


def test_input_without_a_message_says_what_to_send(examples):
    talk = Conversation(examples, "report").run_allowing_failure(input={"messages": []})
    assert "Send the topic as a message" in talk.error["message"]
