"""The controls fit each payload, and send the answer that its graph expects."""

import json

import pytest
from playwright.sync_api import expect

from tests.dashboard.desk import APPROVAL, choose, press

LONG_ACCOUNT = 2**60 + 1


def outcome(page):
    return page.locator("section", has=page.get_by_role("heading", name="What happened next"))


def test_batched_calls_each_get_their_own_decision(desk, open_review):
    payments = [{"account": LONG_ACCOUNT, "amount": amount, "memo": "a\r\nb"} for amount in (10, 20, 30, 40)]
    [review] = desk.propose("batched", *payments)
    page = open_review(review)
    _, edited, rejected, responded = (page.locator(".call").nth(index) for index in range(4))

    choose(edited, "Edit")
    edited.get_by_label("Amount").fill("25")
    expect(edited.locator("del")).to_have_text(["Was: 20"])
    expect(edited.locator("ins")).to_have_text(["Now: 25"])
    choose(rejected, "Reject")
    rejected.get_by_label("Reason").fill("Too much")
    choose(responded, "Respond")
    responded.get_by_label("Response").fill("Paid by hand")
    press(page, "Send 4 decisions")

    assert desk.answer_to(review)["resume"] == {
        "decisions": [
            {"type": "approve"},
            {"type": "edit", "edited_action": {"name": "pay", "args": payments[1] | {"amount": 25}}},
            {"type": "reject", "message": "Too much"},
            {"type": "respond", "message": "Paid by hand"},
        ]
    }
    expect(outcome(page).locator(".bubble")).to_contain_text(f"paid 25 into {LONG_ACCOUNT}")
    expect(outcome(page)).to_contain_text("The run finished.")


def test_a_single_call_offers_what_its_schema_allows(desk, open_review):
    [review] = desk.propose("per_call", {"account": 7, "amount": 10})
    page = open_review(review)
    expect(page.locator(".call .segments label")).to_have_text(["Approve", "Edit", "Reject"])

    choose(page, "Edit")
    press(page, "Approve with changes")
    expect(page.get_by_role("alert")).to_contain_text("Nothing is changed yet")
    page.get_by_label("Memo").fill("rent")  # only the tool's schema has this field
    press(page, "Approve with changes")

    args = {"account": 7, "amount": 10, "memo": "rent"}
    assert desk.answer_to(review)["resume"] == {
        "type": "edit",
        "edited_action": {"name": "pay", "args": args},
    }
    expect(outcome(page)).to_contain_text("Report: ")


def test_human_interrupts_are_answered_with_a_list(desk, open_review):
    config = dict.fromkeys(["allow_accept", "allow_edit", "allow_respond", "allow_ignore"], True)
    request = {"action_request": {"action": "post", "args": {"tags": ["a"]}}, "config": config}
    only_ignore = request | {"config": dict.fromkeys(config, False) | {"allow_ignore": True}}
    review = desk.ask([request, request, request, only_ignore])
    page = open_review(review)
    calls = page.locator(".call")

    choose(calls.nth(1), "Edit")
    press(calls.nth(1), "Add to tags")
    page.get_by_label("Tags 2").fill("b")
    choose(calls.nth(2), "Respond")
    page.get_by_label("Response").fill("Later")
    expect(calls.nth(3).get_by_role("radio")).to_have_count(1)
    press(page, "Send 4 decisions")

    assert desk.answer_to(review)["resume"] == [
        {"type": "accept", "args": None},
        {"type": "edit", "args": {"action": "post", "args": {"tags": ["a", "b"]}}},
        {"type": "response", "args": "Later"},
        {"type": "ignore", "args": None},
    ]


def test_a_form_is_made_from_the_response_schema(desk, open_review):
    address = {
        "type": "object",
        "properties": {"city": {"type": "string"}, "next": {"$ref": "#/$defs/Address"}},
    }
    schema = {
        "$defs": {"Address": address},
        "type": "object",
        "properties": {
            "kind": {"const": "delivery"},
            "speed": {"enum": ["slow", "next_day"]},
            "floor": {"enum": [0, 1, 2, 3, 4]},
            "boxes": {"type": "integer", "minimum": 1},
            "fragile": {"type": "boolean"},
            "day": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
            "address": {"$ref": "#/$defs/Address"},
            "code": {"anyOf": [{"type": "string"}, {"type": "number"}]},
            "remark": {"type": "string", "description": {"not": "a text"}},
        },
        "required": ["kind", "speed", "floor", "boxes", "fragile", "day", "address", "code"],
    }
    review = desk.ask("How should it be sent?", schema)
    page = open_review(review)

    choose(page, "Next day")
    page.get_by_label("Floor").select_option(label="0")
    choose(page, "No")
    page.get_by_label("City").fill("Oslo")
    page.get_by_label("Kind").select_option(label="Number")
    page.get_by_label("Code").fill("1.5")
    page.get_by_label("Boxes").fill("0")
    press(page, "Send answer")
    expect(page.get_by_label("Boxes")).to_be_focused()
    page.get_by_label("Boxes").fill("2")
    press(page, "Send answer")

    assert desk.answer_to(review)["resume"] == {
        "kind": "delivery",
        "speed": "next_day",
        "floor": 0,
        "boxes": 2,
        "fragile": False,
        "day": None,
        "address": {"city": "Oslo"},
        "code": 1.5,
    }


def test_an_approval_shows_its_story_and_takes_one_click(desk, open_review):
    review = desk.ask({"question": "Refund $480?", "order_id": "A-1"}, APPROVAL, messages="It came broken")
    page = open_review(review)
    expect(page.locator(".review-card")).to_contain_text("Refund $480?Order IDA-1")
    expect(page.locator(".context")).to_contain_text("It came broken")

    page.get_by_label("Note").fill("No photo")
    page.get_by_text("Add a comment").click()
    page.get_by_label("Comment").fill("Third time")
    press(page, "Reject")

    answer = desk.answer_to(review)
    assert (answer["resume"], answer["comment"]) == ({"approved": False, "note": "No photo"}, "Third time")
    expect(page.locator(".review-card")).to_contain_text("Rejected by you")
    page.reload()
    expect(outcome(page).locator(".bubble")).to_have_text(["The answer is noted."])
    expect(page.locator(".context .bubble")).to_have_text(["It came broken"])


def test_a_yes_or_no_question(desk, open_review):
    review = desk.ask("Go ahead?", {"type": "boolean"})
    press(open_review(review), "No")
    assert desk.answer_to(review)["resume"] is False


@pytest.mark.parametrize(("mode", "typed", "sent"), [("Text", "42", "42"), ("JSON", "null", None)])
def test_anything_else_takes_text_or_json(desk, open_review, mode, typed, sent):
    review = desk.ask([1, {"odd": None}])
    page = open_review(review)
    choose(page, mode)
    page.get_by_role("textbox", name="Your answer").fill(typed)
    page.keyboard.press("Control+Enter")
    assert desk.answer_to(review)["resume"] == sent


def test_a_breakpoint_only_asks_to_go_on(desk, open_review):
    [review] = desk.pending(desk.run("order", {"quantity": 2}, interrupt_before=["bill"]))
    page = open_review(review)
    press(page, "Continue")
    expect(outcome(page)).to_contain_text("Billed 20")


def test_an_answer_that_the_graph_refuses_can_be_corrected(desk, open_review):
    review = desk.ask("Which code?", {"type": "string"})
    page = open_review(review)
    page.get_by_label("Your answer").fill("refuse-1")
    press(page, "Send answer")

    expect(page.get_by_role("alert")).to_contain_text("cannot use refuse-1")
    expect(page.get_by_label("Your answer")).to_have_value("refuse-1")
    page.get_by_label("Your answer").fill("fine")
    press(page, "Send answer")
    expect(outcome(page)).to_contain_text("The answer is noted.")


def test_a_threadless_run_shows_its_result_although_its_thread_is_gone(desk, open_review):
    desk.call(
        "POST",
        "/runs/wait",
        {"assistant_id": "batched", "input": {"messages": json.dumps([{"account": 3, "amount": 5}])}},
    )
    [review] = desk.call("GET", "/reviews", order="newest", limit=1)["items"]
    page = open_review(review, refusals="404")
    press(page, "Approve")
    expect(outcome(page)).to_contain_text("Report: paid 5 into 3")
