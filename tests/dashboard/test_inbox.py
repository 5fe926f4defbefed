"""Working through the queue."""

import csv

import pytest
from playwright.sync_api import expect

from tests.dashboard.desk import APPROVAL, press


@pytest.fixture(autouse=True)
def empty_inbox(desk):
    desk.clear()


def titles(page):
    return page.locator(".row strong")


def test_the_list_follows_the_queue_and_filters_it(desk, visit):
    page = visit()
    expect(page.get_by_role("heading", name="All clear")).to_be_visible()

    first = desk.ask("First?", APPROVAL)
    desk.propose("batched", {"account": 1, "amount": 2})
    expect(titles(page)).to_have_text(["First?", "Pay"])
    expect(page).to_have_title("(2) Inbox · Waypost")

    desk.call("POST", f"/reviews/{first['review_id']}/resume", {"resume": {"approved": True}})
    expect(titles(page)).to_have_text(["Pay"])
    page.get_by_label("Graph").select_option("ask")
    expect(page.get_by_role("heading", name="Nothing here")).to_be_visible()
    page.get_by_label("Show").select_option("answered")
    expect(page.locator(".row")).to_contain_text(["Approved by you"])


def test_the_keyboard_clears_the_queue(desk, visit):
    first, second, third = (desk.ask(f"Number {number}?", APPROVAL) for number in (1, 2, 3))
    page = visit()
    expect(titles(page)).to_have_count(3)
    question = page.locator(".question")

    for key in "jjk":
        page.keyboard.press(key)
    expect(question).to_have_text("Number 1?")
    page.get_by_label("Note").press_sequentially("jar")  # in a field, keys are letters
    for key in ("Escape", "a", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Next review")).to_be_focused()
    page.keyboard.press("Enter")
    expect(question).to_have_text("Number 2?")
    for key in ("r", "Enter", "j", "c"):
        page.keyboard.press(key)

    expect(page.locator(".row")).to_contain_text(["Claimed by you"])
    assert desk.answer_to(first)["resume"] == {"approved": True, "note": "jar"}
    assert desk.answer_to(second)["resume"] == {"approved": False}
    assert desk.review(third)["claimed_by"] == "local"


def test_bulk_approval_fits_each_shape_and_leaves_out_the_rest(desk, visit):
    refund, free = desk.ask("Refund?", APPROVAL), desk.ask("Why?")
    [payment] = desk.propose("per_call", {"account": 1, "amount": 2})
    page = visit()
    expect(titles(page)).to_have_count(3)

    page.get_by_label("Select all").check()
    press(page, "Approve all")
    page.get_by_label("Comment").fill("All checked")
    press(page, "Approve 2 reviews")

    expect(titles(page)).to_have_text(["Why?"])
    assert desk.answer_to(refund)["resume"] == {"approved": True}
    assert desk.answer_to(payment)["resume"] == {"type": "approve"}
    assert desk.answer_to(payment)["comment"] == "All checked"
    assert desk.review(free)["status"] == "pending"


def test_bulk_says_which_answers_came_too_late(desk, visit):
    taken, left = desk.ask("Taken?"), desk.ask("Left?")
    page = visit()
    expect(titles(page)).to_have_count(2)
    page.get_by_label("Select all").check()
    press(page, "Answer all")
    page.get_by_role("textbox", name="Your answer").fill("Same for both")

    desk.call("POST", f"/reviews/{taken['review_id']}/resume", {"resume": "First"})
    press(page, "Send answer")

    expect(page.get_by_role("dialog", name="1 review answered, 1 not")).to_contain_text("Taken?")
    assert [desk.answer_to(review)["resume"] for review in (taken, left)] == ["First", "Same for both"]


def test_a_superseded_review_keeps_what_was_typed_and_points_onward(desk, open_review):
    review = desk.ask("Refund $100?", APPROVAL)
    page = open_review(review)
    page.get_by_label("Note").fill("Half written")

    desk.run("ask", {"value": "Refund $900?"}, review["thread_id"])

    expect(page.locator(".review-card")).to_contain_text("no longer applies: you sent new input")
    expect(page.get_by_label("Note")).to_have_value("Half written")
    expect(page.get_by_role("button", name="Approve")).to_be_hidden()
    page.locator(".decision").get_by_role("link", name="Refund $900?").click()
    expect(page.locator(".question")).to_have_text("Refund $900?")


def test_a_deadline_shows_and_so_does_its_passing(desk, open_review):
    [review] = desk.pending(desk.run("timed", {"value": "In time?", "schema": APPROVAL}))
    page = open_review(review)
    expect(page.locator(".row")).to_contain_text("due in 1 h")
    desk.server.sql("UPDATE waypost.reviews SET expires_at = now() WHERE graph_id = 'timed'")
    expect(page.locator(".review-card")).to_contain_text(
        "Nobody answered in time, so the default answer was sent"
    )


def test_an_answer_whose_reply_is_lost_shows_as_sent(desk, open_review):
    page = open_review(desk.ask("Refund?", APPROVAL), refusals="ERR_FAILED")
    page.route("**/resume", lambda route: route.fetch() and route.abort())
    press(page, "Approve")
    expect(page.locator(".review-card")).to_contain_text("Approved by you")
    expect(page.locator(".review-card")).not_to_contain_text("Your answer was not sent")


def test_the_page_outlives_a_restart(desk, visit):
    page = visit(refusals="ERR_")
    expect(page.get_by_role("heading", name="All clear")).to_be_visible()
    desk.server.kill()
    try:
        expect(page.get_by_text("Reconnecting")).to_be_visible()
    finally:
        desk.server.start()
    desk.ask("Back again?")
    expect(titles(page)).to_have_text(["Back again?"])
    expect(page.get_by_text("Reconnecting")).to_be_hidden()


def test_next_goes_on_across_pages(desk, visit):
    desk.propose("per_call", *({"account": number, "amount": 1} for number in range(52)))
    page = visit()
    expect(page.locator(".pager")).to_contain_text("1–50 of 52")
    page.locator(".row a").last.click()
    expect(page.locator(".question")).to_be_visible()
    page.keyboard.press("j")
    expect(page.locator(".pager")).to_contain_text("51–52 of 52")
    expect(page.locator(".row a").first).to_have_attribute("aria-current", "true")


def test_more_tabs_than_connections_all_stay_live(desk, visit):
    tabs = [visit()]
    tabs += [visit(beside=tabs[0]) for _ in range(6)]
    expect(tabs[-1].get_by_role("heading", name="All clear")).to_be_visible()
    desk.ask("Seen everywhere?")
    for tab in tabs:
        expect(titles(tab)).to_have_count(1, timeout=10_000)  # sooner than the slow poll

    for tab in tabs[1:]:  # the last one holds the stream
        tab.close()
    desk.ask("And now?")
    expect(titles(tabs[0])).to_have_count(2, timeout=10_000)


def test_history_filters_and_downloads(desk, visit):
    review = desk.ask("Refund $7?", APPROVAL)
    desk.call(
        "POST", f"/reviews/{review['review_id']}/resume", {"resume": {"approved": True}, "comment": "Fine"}
    )
    page = visit("history")

    page.get_by_label("Thread").fill(review["thread_id"])
    page.keyboard.press("Enter")
    expect(page.locator("tbody tr")).to_contain_text(["Answered", "Requested"])
    page.get_by_label("What").select_option("answered")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody tr")).to_contain_text("Approved: YesComment: Fine")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["action"], row["comment"]) for row in rows] == [("answered", "Fine")]

    page.get_by_label("To", exact=True).fill("2020-01-01")
    expect(page.get_by_role("heading", name="Nothing recorded")).to_be_visible()
