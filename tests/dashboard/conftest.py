"""Browser fixtures. Every test also checks that the console stayed clean and that no request went elsewhere."""

import os
import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import NO_BROWSER, chromium, chromium_path
from tests.dashboard.desk import CONFIG, Desk

_WAIT_MS = 20_000
expect.set_options(timeout=_WAIT_MS)


# Not for the whole session: while Playwright's event loop is up, no async test can run.
@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(NO_BROWSER)
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def desk(browser, module_serve):
    return Desk(module_serve(CONFIG))


@pytest.fixture
def visit(browser, desk):
    """Opens a route in a browser of its own, or in one more tab `beside` a page.

    Chromium logs each refused request. `refusals` is a pattern for those that the test is about.
    """
    contexts, complaints = [], []

    def visit(route="", *, url=None, beside=None, refusals=None, **options):
        base = url or desk.url
        if not beside:
            contexts.append(browser.new_context(**options))
        page = (beside.context if beside else contexts[-1]).new_page()
        page.set_default_timeout(_WAIT_MS)

        def logged(message):
            if not (refusals and re.match(f"Failed to load resource.*({refusals})", message.text)):
                complaints.append(f"{message.text} ({message.location['url']})")

        page.on("console", logged)
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.on("dialog", lambda dialog: complaints.append(f"a script ran: {dialog.message}"))
        page.on(
            "request", lambda request: request.url.startswith(f"{base}/") or complaints.append(request.url)
        )
        page.goto(f"{base}/#/{route}")
        return page

    yield visit
    seen = list(complaints)
    for context in contexts:
        context.close()
    assert seen == []


@pytest.fixture
def open_review(visit):
    return lambda review, **options: visit(f"inbox/{review['review_id']}", **options)
