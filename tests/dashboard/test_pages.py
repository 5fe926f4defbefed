"""What holds on every screen: text stays text, axe finds nothing, and any path prefix will do."""

from urllib.parse import quote

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.dashboard.desk import APPROVAL, choose, press
from tests.dashboard.proxy import proxy

MARKUP = "<img src=x onerror=alert(1)>"


def marked(*names):
    return [MARKUP + name for name in names]


def show(page, route):
    page.evaluate("route => { location.hash = `#/${route}` }", route)


def expect_as_text(page, *names):
    for text in marked(*names):
        expect(page.locator("main")).to_contain_text(text)
    expect(page.locator("main img")).to_have_count(0)


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => { each.open = true })")


def test_the_page_has_a_strict_policy(server):
    for path in ("/", "/ui/"):
        assert server.http.get(path, follow_redirects=True).url.path == "/ui"
    for path in ("/ui", "/ui/main.js"):
        policy = server.http.get(path).headers["content-security-policy"]
        assert {"default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"} <= set(
            policy.split("; ")
        )
        assert "unsafe" not in policy
    assert server.http.get("/ui/%2e%2e/pages.py").status_code == 404


def test_markup_stays_text_in_every_field(desk, visit):
    thread_id, question, key, value, label, hint, option, comment = marked(
        "thread", "question", "key", "value", "label", "hint", "option", "comment"
    )
    messages = [
        {"role": "user", "content": MARKUP + "said", "name": MARKUP + "speaker"},
        {
            "type": "ai",
            "content": "",
            "tool_calls": [{"name": MARKUP + "tool", "args": {"a": MARKUP + "argument"}, "id": "1"}],
        },
        {"type": "tool", "content": MARKUP + "result", "tool_call_id": "1"},
    ]
    schema = {"properties": {"pick": {"title": label, "description": hint, "enum": [option]}}}
    desk.call("POST", "/threads", {"thread_id": thread_id, "metadata": {key: MARKUP + "metadata"}})
    desk.call("POST", "/assistants", {"graph_id": "marked", "name": MARKUP + "assistant"})
    desk.run(
        "marked",
        {"value": {"question": question, key: value}, "schema": schema, "messages": messages},
        thread_id,
    )
    [review] = desk.pending(thread_id)
    call = desk.ask(
        {
            "action_requests": [
                {"name": MARKUP + "action", "args": {key: value}, "description": MARKUP + "why"}
            ]
        }
    )
    refused = desk.ask("Any text?")
    desk.call(
        "POST", f"/reviews/{refused['review_id']}/resume", {"resume": f"refuse{MARKUP}error"}, wait=True
    )

    page = visit(f"inbox/{review['review_id']}")
    expect_as_text(
        page,
        "question",
        "key",
        "value",
        "label",
        "hint",
        "option",
        "node",
        "said",
        "speaker",
        "tool",
        "argument",
        "result",
    )
    choose(page, option)
    unfold(page)
    page.get_by_label("Comment").fill(comment)
    press(page, "Send answer")
    expect(page.get_by_text("The run finished.")).to_be_visible()
    expect_as_text(page, "comment", "option")

    thread = f"threads/{quote(thread_id)}"
    for route, names in {
        f"inbox/{call['review_id']}": ["action", "why", "value"],
        f"inbox/{refused['review_id']}": ["error"],
        f"inbox?graph={quote(MARKUP)}filter": ["filter"],
        "history": ["question", "thread", "option", "comment", "error"],
        "threads": ["said", "thread"],
        thread: ["thread", "said", "before", "node"],
        f"{thread}/state": ["key", "metadata", "option"],
        f"{thread}/runs": ["result"],
        f"{thread}/timeline": ["before", "node"],
        f"threads/{refused['thread_id']}/runs": ["error"],
        "playground": ["description", "assistant"],
    }.items():
        show(page, route)
        expect_as_text(page, *names)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_every_screen_passes_axe_and_fits_its_width(desk, visit, scheme, width):
    approval = desk.ask({"question": "Refund?", "link": "x" * 300}, APPROVAL, messages="It broke")
    [payment] = desk.propose("batched", {"account": 1, "amount": 2}, {"account": 3, "amount": 4})
    failed = desk.run("order", {"quantity": 1, "stock": ""})
    page = visit(color_scheme=scheme, viewport={"width": width, "height": 800})
    axe = Axe()

    def check(text):
        expect(page.get_by_text(text).locator("visible=true").first).to_be_visible()
        results = axe.run(page)
        assert results.violations_count == 0, results.generate_report()
        too_wide = (
            "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.className)"
        )
        assert page.locator("html, main, .pane, .tab-body").evaluate_all(too_wide) == [], page.url

    page.locator(".row input").first.check()
    check("1 selected")
    press(page, "Approve all")
    check("Approve 1 review")
    page.keyboard.press("Escape")

    show(page, f"inbox/{payment['review_id']}")
    choose(page.locator(".call").first, "Edit")
    page.get_by_label("Amount").fill("9")
    check("Your changes")
    show(page, f"inbox/{approval['review_id']}")
    expect(page.locator(".question")).to_have_text("Refund?")
    press(page, "Approve")
    check("The run finished.")

    for route, text in {
        "history": "Requested",
        "threads": "It broke",
        f"threads/{failed}/runs": "out of stock",
        f"threads/{failed}/timeline": "bill failed",
        f"threads/{failed}/graph": "pack",
        "playground": "per_call",
        f"playground/batched/{payment['thread_id']}": "Waiting for an answer",
    }.items():
        show(page, route)
        check(text)


def test_it_works_under_a_path_prefix(desk, visit):
    with proxy(desk.server.port, "/tools/agents") as url:
        page = visit(url=url)
        expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
        review = desk.ask("Behind a proxy?", APPROVAL)
        page.get_by_role("link", name="Behind a proxy?").click()
        press(page, "Approve")
        expect(page.get_by_text("The run finished.")).to_be_visible()
        assert page.url == f"{url}/ui#/inbox/{review['review_id']}"
        page.close()
