"""The graphs with `GRAPHS_MODEL` set: langchain-openai against a local OpenAI-compatible server."""

import json

import pytest

from tests.examples.conversation import Conversation, new_order
from tests.examples.model_server import Reply, calls_tool, model_server
from tests.support.paths import EXAMPLES_CONFIG

RATE_LIMITED = Reply("Rate limit reached", status=429)
COMPLIES = {"complies": True}
NO_FACTS = {"facts": []}
PLAIN_FACTS = "Order A-1001 is with DHL in Leipzig and is due in 2 day(s)."
WORDED = "Good news: A-1001 is in Leipzig and arrives in 2 days."


@pytest.fixture(scope="module")
def model():
    with model_server() as server:
        yield server


@pytest.fixture(scope="module")
def hosted(module_serve, model, tmp_path_factory):
    """Set up as a newcomer would, by a `.env` in the working folder. The environment wins over it."""
    folder = tmp_path_factory.mktemp("hosted")
    (folder / ".env").write_text(
        f"GRAPHS_MODEL={model.url}#large\nGRAPHS_SMALL_MODEL=openai:overruled\nOPENAI_API_KEY=test\n"
    )
    env = {"GRAPHS_SMALL_MODEL": "openai:small", "OPENAI_BASE_URL": model.url}
    return module_serve(EXAMPLES_CONFIG, env=env, folder=folder)


def classified(*intents, confidence=0.9, upset=False):
    return {"intents": intents, "confidence": confidence, "upset": upset}


def prompt_of(request):
    return "\n".join(message["content"] or "" for message in request["messages"])


def test_the_assistant_calls_a_tool_and_streams_the_models_tokens(hosted, model):
    model.script(text=[calls_tool("calculator", expression="6 * 7"), "It is forty two."])
    talk = Conversation(hosted, "assistant").say("Six sevens?")

    assert talk.tokens == ["It", " is", " forty", " two."]
    first, second = model.requests["text"]
    assert "send_email" in [tool["function"]["name"] for tool in first["tools"]]
    assert second["messages"][-1]["content"] == "6 * 7 = 42"


def test_an_email_from_the_model_waits_for_approval(hosted, model):
    model.script(text=[calls_tool("send_email", to="bo@example.com", subject="Hi", body="Hello"), "Sent."])
    talk = Conversation(hosted, "assistant").say("Greet Bo")
    assert talk.pause["action_requests"][0]["args"]["to"] == "bo@example.com"
    assert talk.answer({"decisions": [{"type": "approve"}]}).reply == "Sent."


def test_a_429_is_retried(hosted, model):
    model.script(text=[RATE_LIMITED, "Here now."])
    assert Conversation(hosted, "assistant").say("Hello").reply == "Here now."


def test_a_lasting_429_fails_the_run_which_can_then_be_continued(hosted, model):
    model.script(Facts=[RATE_LIMITED] * 3)
    talk = Conversation(hosted, "chat").run_allowing_failure(input={"messages": "Hello"})
    assert "RateLimit" in talk.error["error"]

    model.script(Facts=[NO_FACTS], text=["Hello again."])
    assert talk.run().reply == "Hello again."


def test_a_confident_model_routes_and_only_the_checked_reply_is_streamed(hosted, model):
    model.script(Classification=[classified("logistics", confidence=0.7)], text=[WORDED], Verdict=[COMPLIES])
    talk = Conversation(hosted, "support").say("Any news of A-1001?")

    assert "".join(talk.tokens) == talk.reply == WORDED
    assert [model.requests[kind][0]["model"] for kind in ("Classification", "text")] == ["small", "large"]


@pytest.mark.parametrize(
    "classification",
    [
        classified("after_sales", confidence=0.69),
        classified("astrology"),
        '{"intents": ["after_sa',
        Reply('{"intents": ["after_sa', finish_reason="length"),
        "",
    ],
    ids=["unsure", "wrong schema", "not JSON", "cut short", "empty"],
)
def test_keywords_decide_when_the_model_is_unsure_or_malformed(hosted, model, classification):
    model.script(Classification=[classification], text=[PLAIN_FACTS])
    assert Conversation(hosted, "support").say("Track A-1001").reply == PLAIN_FACTS


def test_the_model_can_tell_that_a_customer_is_upset(hosted, model):
    model.script(Classification=[classified("logistics", upset=True)])
    assert "upset" in Conversation(hosted, "support").say("Oh, marvellous. Again.").pause["reason"]


@pytest.mark.parametrize(
    ("wording", "verdict"),
    [
        ("I guarantee that it comes soon.", True),
        ("It comes in 1 day.", True),
        ("It is lost for good.", False),
    ],
)
def test_wording_against_policy_gives_way_to_the_plain_facts(hosted, model, wording, verdict):
    model.script(Classification=[classified("logistics")], text=[wording], Verdict=[{"complies": verdict}])
    talk = Conversation(hosted, "support").say("Track A-1001")
    assert "".join(talk.tokens) == talk.reply == PLAIN_FACTS


@pytest.mark.parametrize(("spent", "wording_calls"), [(1500, 1), (1990, 0)])
def test_a_subgraph_keeps_to_its_token_budget(hosted, model, spent, wording_calls):
    order = new_order(hosted)
    reason = Reply(json.dumps({"gives_reason": True}), tokens=spent)
    model.script(
        Classification=[classified("after_sales")],
        ReasonCheck=[reason],
        text=["Refunded."],
        Verdict=[COMPLIES],
    )
    talk = Conversation(hosted, "support").say(f"{order} is not for me")

    assert talk.reply == ("Refunded." if wording_calls else f"We have refunded $40.00 for order {order}.")
    assert [each["max_completion_tokens"] < 500 for each in model.requests["text"]] == [True] * wording_calls


def test_answer_asks_the_models_question_and_shows_it_the_passages(hosted, model):
    grades = [{"good_enough": enough, "clarifying_question": "Which speed?"} for enough in (False, True)]
    model.script(Grade=grades, text=["Fifteen dollars."])
    talk = Conversation(hosted, "answer").say("Shipping costs?")
    assert talk.pause["question"] == "Which speed?"
    assert talk.answer("express").reply == "Fifteen dollars."
    assert "Express shipping costs $15. [shipping.md]" in prompt_of(model.requests["text"][0])


def test_a_report_drops_invented_citations_and_the_model_can_call_for_a_person(hosted, model):
    claims = {
        "remote-work.md": "It saves time.",
        "hiring-survey.md": "It helps hiring.",
        "nature.pdf": "It cures.",
    }
    conclusions = [{"question": "Why?", "claim": claim, "source": source} for source, claim in claims.items()]
    model.script(
        Plan=[{"searches": [{"question": "Why?", "query": "remote work benefits"}]}],
        Analysis=[{"conclusions": conclusions, "further_searches": []}],
        text=["The report."],
        Review=[{"needs_person": True, "why": "It is advice."}],
    )
    talk = Conversation(hosted, "report").say("remote work")

    assert (talk.pause["draft"], talk.pause["reason"]) == ("The report.", "It is advice.")
    notes = prompt_of(model.requests["text"][0])
    assert "It helps hiring. [hiring-survey.md]" in notes and "It cures." not in notes


@pytest.mark.parametrize(
    ("choices", "specialists"),
    [
        (["writer", "finish"], ["writer"]),
        (["analyst"] * 6, ["analyst"] * 6 + ["writer"]),
        # Rules replace the unknown name and the two attempts to finish early, at both levels.
        (["plumber", "finish", "screener", "finish", "finish", "finish"], ["researcher", "writer"]),
    ],
    ids=["followed", "bounded", "validated"],
)
def test_the_supervisors_choice(hosted, model, choices, specialists):
    model.script(Choice=[{"next": name} for name in choices], text=["microservices"] * 7)
    talk = Conversation(hosted, "supervisor").say("The risks of microservices")
    assert [result["by"] for result in talk.values["results"]] == specialists
    assert "analyst: compares the figures" in prompt_of(model.requests["Choice"][0])


def test_debaters_hear_each_other(hosted, model):
    model.script(
        Turn=[{"point": point} for point in ("Tea calms.", "Tea stains.", "", "", "", "")], text=["A draw."]
    )
    talk = Conversation(hosted, "debate").say("Tea is best")
    assert (talk.reply, talk.values["round"]) == ("A draw.", 2)
    assert "advocate: Tea calms." in prompt_of(model.requests["Turn"][1])


def test_the_planner_tries_again_when_the_model_finds_a_subtask_incomplete(hosted, model):
    model.script(
        Plan=[{"subtasks": ["Count the hours in a week"]}],
        ToolChoice=[{"tool": "calculator", "argument": argument} for argument in ("24", "24 * 7")],
        Completion=[{"complete": False}, {"complete": True}],
        text=["168 hours."],
    )
    assert Conversation(hosted, "planner").say("Hours in a week?").reply == "168 hours."
    assert "24 * 7 = 168" in prompt_of(model.requests["text"][0])


def test_the_planner_asks_the_model_which_subtasks_need_a_failed_one(hosted, model):
    model.script(
        Plan=[{"subtasks": ["Find the rate", "Count the hours in a week", "Price a week"]}],
        ToolChoice=[{"tool": "calculator", "argument": each} for each in ("1 / 0", "2 / 0", "24 * 7")],
        Dependence=[{"needs_missing_result": False}, {"needs_missing_result": True}],
        Completion=[{"complete": True}],
        text=["I found no rate."],
    )
    talk = Conversation(hosted, "planner").say("What does a week cost?")

    assert [each["status"] for each in talk.values["subtasks"]] == ["failed", "done", "skipped"]
    for request in (model.requests["Dependence"][1], model.requests["ToolChoice"][2]):
        assert "Find the rate: not done" in prompt_of(request)


def test_chat_shows_the_model_what_it_noted_in_another_thread(hosted, model):
    noted = {"facts": [{"topic": "diet", "statement": "They are vegan."}]}
    model.script(Facts=[noted, NO_FACTS], text=["Noted.", "Try dal."])
    Conversation(hosted, "chat").say("No animal products for me")
    Conversation(hosted, "chat").say("Dinner ideas?")
    assert "They are vegan." in prompt_of(model.requests["text"][1])
