"""Several people, each with a key."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.dashboard.desk import APPROVAL, press
from tests.support.waiting import eventually

ROLES = {"admin": "admin", "day-shift": "reviewer", "night-shift": "reviewer"}


@pytest.fixture(scope="module")
def keys(desk):
    with ThreadPoolExecutor() as pool:
        keys = dict(zip(ROLES, pool.map(desk.key, ROLES, ROLES.values()), strict=True))
    eventually(lambda: desk.server.http.get("/session").status_code == 401)
    desk.server.http.headers["x-api-key"] = keys["admin"]
    return keys


@pytest.fixture
def sign_in(keys, visit):
    def sign_in(name, route=""):
        page = visit(route, refusals="401|409")
        enter_key(page, keys[name])
        expect(page.locator(".account")).to_contain_text(name)
        return page

    return sign_in


def enter_key(page, key):
    page.get_by_label("API key").fill(key)
    press(page, "Sign in")


def test_signing_in_leaves_the_key_nowhere(keys, visit):
    page = visit(refusals="401")
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    enter_key(page, "wp_wrong")
    expect(page.get_by_role("alert")).to_contain_text("API key")
    assert Axe().run(page).response["violations"] == []
    enter_key(page, keys["day-shift"])
    expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
    page.reload()
    expect(page.locator(".account")).to_contain_text("day-shift")

    assert page.evaluate("[localStorage.length, sessionStorage.length, document.cookie]") == [0, 0, ""]
    assert keys["day-shift"] not in repr([urls, page.url, page.context.cookies(), page.content()])
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_of_two_racing_reviewers_the_loser_is_told_who_won(desk, sign_in):
    review = desk.ask("Refund $480?", APPROVAL)
    winner, loser = (sign_in(name, f"inbox/{review['review_id']}") for name in ("day-shift", "night-shift"))
    loser.get_by_label("Note").fill("Looks like fraud")
    on_its_way = []
    loser.route("**/resume", lambda route: on_its_way.append(route))

    press(loser, "Reject")
    eventually(lambda: loser.title() and on_its_way)  # asking the page lets Playwright deliver its events
    press(winner, "Approve")
    expect(winner.locator(".review-card")).to_contain_text("Approved by you")
    expect(winner.locator(".decision")).to_contain_text("The answer is noted.")
    on_its_way[0].continue_()

    expect(loser.locator(".review-card")).to_contain_text("Approved by day-shift")
    expect(loser.locator(".review-card")).to_contain_text("Your answer was not sent")
    expect(loser.locator(".row:has([aria-current])")).to_contain_text("Approved by day-shift")
    expect(loser.get_by_label("Note")).to_have_value("Looks like fraud")
    assert desk.answer_to(review)["resume"] == {"approved": True}


def test_a_claim_keeps_a_colleague_off(desk, sign_in):
    route = f"inbox/{desk.ask('Refund $90?', APPROVAL)['review_id']}"
    holder, colleague = sign_in("day-shift", route), sign_in("night-shift", route)
    approve = colleague.get_by_role("button", name="Approve")

    press(holder, "Claim")
    expect(colleague.locator(".review-card")).to_contain_text("day-shift is working on this")
    expect(approve).to_be_hidden()
    press(holder, "Release")
    expect(approve).to_be_enabled()


def test_a_reviewer_is_offered_only_what_the_role_allows(desk, sign_in):
    page = sign_in("day-shift", f"threads/{desk.ask('May I?')['thread_id']}")
    expect(page.locator(".question")).to_have_text("May I?")
    expect(page.get_by_role("button", name="Edit state")).to_have_count(0)
    expect(page.get_by_role("link", name="History")).to_have_count(0)


def test_a_session_that_ends_loses_no_typing(desk, keys, sign_in):
    review = desk.ask("Refund $5?", APPROVAL)
    page = sign_in("day-shift", f"inbox/{review['review_id']}")
    page.get_by_label("Note").fill("Half written")

    page.context.clear_cookies()
    enter_key(page, keys["day-shift"])
    press(page, "Approve")

    assert desk.answer_to(review)["resume"] == {"approved": True, "note": "Half written"}
