"""Looking into threads, and running graphs in the playground."""

import subprocess

from playwright.sync_api import expect

from tests.dashboard.desk import choose, press
from tests.support.waiting import eventually


def expect_mark(page, node, mark):
    expect(page.locator(f'[data-node="{node}"]')).to_have_attribute("data-mark", mark)


def open_step(page, name):
    step = page.locator(".timeline > li", has=page.locator("strong", has_text=name)).first
    step.locator("summary").first.click()
    return step


def test_search_by_id_metadata_and_state(desk, visit):
    desk.call("POST", "/threads", {"thread_id": "tagged", "metadata": {"customer": 42}})
    desk.run("order", {"quantity": 77}, "large")
    page = visit("threads")
    for search, found in [("customer=42", "tagged"), ("values.total = 770", "large"), ("tagged", "tagged")]:
        page.get_by_label("Search").fill(search)
        page.keyboard.press("Enter")
        expect(page.locator("tbody a")).to_have_text([found])


def test_the_timeline_shows_changes_and_forks(desk, visit):
    thread_id = desk.run("order", {"quantity": 2})
    page = visit(f"threads/{thread_id}/timeline")
    warehouse = open_step(page, "warehouse")
    warehouse.get_by_text("Steps inside warehouse").click()
    expect(warehouse.locator(".step strong")).to_contain_text(["warehouse", "pack", "pick"])
    price = open_step(page, "price")
    expect(price.locator(".changes li")).to_have_text(["TotalNow: 20"])

    press(price, "Fork from here")
    press(page, "total")
    page.get_by_label("Update").fill('{"total": 15}')
    expect(page.get_by_role("dialog").locator(".changes")).to_have_text("TotalWas: 20Now: 15")
    press(page, "Fork")

    eventually(lambda: desk.values(thread_id).get("receipt") == "Billed 15")
    expect(page.locator("[data-abandoned] > details > summary strong")).to_have_text(["bill", "warehouse"])


def test_editing_a_paused_thread_asks_again(desk, visit):
    page = visit(f"threads/{desk.ask('Refund $100?')['thread_id']}")
    expect_mark(page, "put_question", "paused")
    press(page, "Edit state")
    page.get_by_label("Update").fill('{"value": "Refund $50?"}')
    press(page, "Save")
    expect(page.locator(".question")).to_have_text("Refund $50?")


def test_a_failed_run_shows_why_and_can_be_retried(desk, visit, tmp_path):
    thread_id = desk.run("order", {"quantity": 3, "stock": str(tmp_path / "stock")})
    page = visit(f"threads/{thread_id}/runs")
    expect(page.locator(".run")).to_contain_text("ValueError: out of stock")
    expect(page.locator(".run")).to_contain_text("took ")
    expect_mark(page, "bill", "failed")

    (tmp_path / "stock").touch()
    press(page, "Retry")
    expect(page.locator(".run .badge")).to_have_text(["Succeeded", "Failed"])
    assert desk.values(thread_id)["receipt"] == "Billed 30"


def test_the_graph_marks_a_run_that_was_started_elsewhere_and_it_can_be_cancelled(desk, visit, tmp_path):
    thread_id = desk.run("order", {"quantity": 1, "gate": str(tmp_path / "never")}, wait=False)
    page = visit(f"threads/{thread_id}")
    expect_mark(page, "warehouse:pack", "running")
    for node, mark in {"price": "taken", "warehouse:pick": "taken", "bill": ""}.items():
        expect_mark(page, node, mark)
    expect(page.locator(".edge[data-taken]")).to_have_count(3)

    page.get_by_role("link", name="State").click()
    expect(page.locator("section", has_text="Inside warehouse")).to_contain_text("Total10")

    page.get_by_role("link", name="Conversation").click()
    press(page, "Cancel run")
    expect(page.get_by_text("The run was cancelled.")).to_be_visible()
    assert desk.call("GET", f"/threads/{thread_id}/runs")[0]["status"] == "interrupted"


def test_a_long_conversation_opens_at_its_end(desk, visit):
    thread_id = desk.ask("Still there?", messages=[f"Line {number}" for number in range(1000)])["thread_id"]
    page = visit(f"threads/{thread_id}")
    expect(page.get_by_text("Line 999")).to_be_in_viewport()
    expect(page.locator(".message")).to_have_count(40)
    press(page, "Show earlier messages (960)")
    expect(page.locator(".bubble").first).to_have_text("Line 760")


def test_a_reload_in_the_middle_of_a_reply_loses_nothing(visit, tmp_path):
    gate = tmp_path / "gate"
    page = visit("playground")
    page.get_by_role("link", name="talk").click()
    page.get_by_label("Message").fill(str(gate))
    page.keyboard.press("Enter")
    expect(page.locator(".bubble")).to_have_text([str(gate), "One two"])
    expect_mark(page, "speak", "running")
    page.get_by_label("Message").fill("My next message")

    page.reload()
    expect(page.locator(".bubble")).to_have_text([str(gate), "One two"])
    expect(page.get_by_label("Message")).to_have_value("My next message")
    gate.touch()
    expect_mark(page, "__end__", "taken")
    expect(page.locator(".bubble")).to_have_text([str(gate), "One two three four"])


def test_a_form_is_made_from_the_input_schema_and_its_curl_works(visit):
    page = visit("playground/order")
    page.get_by_label("Quantity").fill("4")
    page.get_by_label("Receipt").fill("it's $HOME")
    press(page, "Copy as curl")
    command = page.get_by_role("dialog").locator("pre").inner_text()
    press(page, "Close")
    press(page, "Run")
    expect(page.locator(".dialogue")).to_contain_text("Billed 40")

    printed = subprocess.run(
        f"{command} --noproxy '*'", shell=True, capture_output=True, text=True, timeout=30
    ).stdout
    assert "it's $HOME" in printed
    assert "Billed 40" in printed


def test_a_pause_is_answered_in_place(visit):
    page = visit("playground/ask")
    choose(page, "JSON")
    page.get_by_role("textbox", name="Input").fill('{"value": "Go ahead?", "schema": {"type": "boolean"}}')
    press(page, "Run")
    press(page, "Yes")
    expect(page.locator(".bubble")).to_have_text(["The answer is noted."])


def test_a_newcomer_approves_something_in_three_clicks(visit, serve):
    page = visit(url=serve(None).url)  # the first click is on the banner's link
    press(page, "Try an example approval")
    press(page, "Approve")
    expect(page.locator(".bubble").last).to_have_text("The email to bo@example.com is in the outbox.")
