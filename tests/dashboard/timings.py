"""Times the dashboard on a large backlog and a long thread: `python -m tests.dashboard.timings`."""

import os
import statistics
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.dashboard.browser import chromium
from tests.dashboard.desk import APPROVAL, CONFIG, Desk
from tests.support.server import Server
from waypost.db.embedded import embedded_postgres

BACKLOG, REALLY_ASKED, MESSAGES, ROUNDS = 10_000, 20, 1000, 7

# The clock runs in the page, from the start of the action to the frame that shows its result.
_TIME_IN_PAGE = """async ([start, selector, text]) => {
    const shows = () => [...document.querySelectorAll(selector)].some((each) => each.textContent.includes(text));
    const began = start.load ? 0 : performance.now();
    if (start.click) document.querySelector(start.click).click();
    if (start.route) location.hash = start.route;
    do await new Promise(requestAnimationFrame); while (!shows());
    await new Promise(setTimeout);
    return performance.now() - began;
}"""


def fill(desk):
    """The oldest reviews come from runs. The rest are copies, each on a thread of its own."""
    for number in range(REALLY_ASKED):
        desk.ask(
            {"question": f"Refund number {number}?", "amount": 480}, APPROVAL, messages=f"Order {number}."
        )
    desk.server.sql(
        """
        WITH thread AS (
            INSERT INTO waypost.threads (thread_id, owner, graph_id, status)
            SELECT 'copy-' || n, 'local', 'ask', 'interrupted' FROM generate_series(1, %s) n RETURNING thread_id)
        INSERT INTO waypost.reviews (
            thread_id, thread_owner, requested_by, graph_id, interrupt_id, kind, node, nodes, value, response_schema)
        SELECT thread.thread_id, thread_owner, requested_by, graph_id, interrupt_id, kind, node, nodes, value,
            response_schema
        FROM thread, (SELECT * FROM waypost.reviews LIMIT 1) model
        """,
        [BACKLOG - REALLY_ASKED],
    )
    desk.server.sql("ANALYZE")
    lines = [("ai" if n % 2 else "user", f"Line {n}. " + "word " * 60) for n in range(MESSAGES - 30)]
    desk.run("talk", {"messages": [*lines, ("user", "")]}, "long")
    for _ in range(14):  # so that the timeline's checkpoints are large too
        desk.run("talk", {"messages": [("user", "")]}, "long")


def one_round(page, url, number):
    def time(start, selector, text=""):
        return page.evaluate(_TIME_IN_PAGE, [start, selector, text])

    page.goto(f"{url}/ui", wait_until="commit")
    yield "Load the inbox, cache empty", time({"load": True}, ".pager", " of ")
    yield (
        "Open a review, with its conversation",
        time({"click": ".row a"}, ".context .bubble", f"Order {number}."),
    )
    yield (
        "Approve, until the run's reply shows",
        time({"click": ".review-card .primary"}, ".decision .bubble"),
    )
    yield "Next page", time({"click": "[aria-label='Next page']"}, ".pager", "51–100")
    yield "List threads", time({"route": "/threads"}, "tbody tr")
    yield "Open the long thread", time({"route": "/threads/long"}, ".bubble", "One two")
    yield "Show 200 earlier messages", time({"click": ".dialogue button"}, ".bubble", "Line 760.")
    yield "Open its timeline", time({"route": "/threads/long/timeline"}, ".step")
    yield "Show what a step changed", time({"click": ".step"}, ".changes")


def main():
    with (
        TemporaryDirectory() as folder,
        embedded_postgres(Path(folder) / "data") as database_url,
        closing(Server(folder, config=CONFIG, database_url=database_url)) as server,
        chromium() as browser,
    ):
        fill(Desk(server.start()))
        times = {}
        for number in range(ROUNDS):
            with browser.new_context() as context:
                for name, milliseconds in one_round(context.new_page(), server.url, number):
                    times.setdefault(name, []).append(milliseconds)
    for name, each in times.items():
        print(f"| {name} | {statistics.median(each):,.0f} ms |")
    print(f"Medians of {ROUNDS}, on {os.cpu_count()} cores with a load of {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
