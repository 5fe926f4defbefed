"""The README's picture of the inbox. Run it with scripts/screenshot."""

import sys
from contextlib import closing
from tempfile import TemporaryDirectory

from tests.dashboard.browser import NO_BROWSER, chromium, chromium_path
from tests.dashboard.desk import Desk, choose
from tests.support.paths import REPOSITORY
from tests.support.server import Server

PICTURE = REPOSITORY / "docs" / "dashboard.png"
CONVERSATIONS = [
    ("support", ["I want to return my monitor, the screen is cracked"]),
    ("assistant", ["What is 6 * 7?", "Email bo@example.com saying the launch is on Friday"]),
    ("support", ["I want to return my headphones, they are broken"]),
    ("report", ["Write a report on microservices"]),
    ("cancellation", ["Please cancel. I am C-1005, edsger@example.com"]),
]


def fill_inbox(desk):
    for graph, messages in CONVERSATIONS:
        thread_id = None
        for message in messages:
            thread_id = desk.run(graph, {"messages": message}, thread_id)


def main():
    if not chromium_path():
        sys.exit(NO_BROWSER)
    with TemporaryDirectory() as folder, closing(Server(folder)) as server, chromium() as browser:
        fill_inbox(Desk(server.start()))
        page = browser.new_page(viewport={"width": 1360, "height": 840}, device_scale_factor=1.5)
        page.goto(server.url)
        page.get_by_role("link", name="Send email").click()
        page.locator(".tool-call").last.wait_for()
        choose(page, "Edit")
        page.get_by_label("Subject").fill("Launch on Friday")
        page.get_by_label("Subject").blur()
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
