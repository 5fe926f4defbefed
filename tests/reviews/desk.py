"""The people at a refund desk, and the threads that they work on."""

from pathlib import Path

from tests.access.callers import key_holder
from tests.support.paths import PROJECTS
from tests.support.threads import Thread, ok
from tests.support.waiting import eventually

DESK_CONFIG = PROJECTS / "reviews" / "langgraph.json"
YES, NO = {"approved": True}, {"approved": False}


class Desk:
    def __init__(self, server):
        self.server = server
        self.admin = key_holder(server, "admin", "admin")
        self.customer = key_holder(server, "customer")
        self.stranger = key_holder(server, "stranger")
        self.junior = key_holder(server, "junior", "reviewer")
        self.reviewers = [key_holder(server, f"reviewer-{n}", "reviewer", ["refunds"]) for n in range(5)]
        self.first, self.second = self.reviewers[:2]

    def pause(self, graph="refund", owner=None, **input):
        """A thread that waits for a person."""
        case = self.case(graph, owner)
        case.wait(input={"amount": 250, **input})
        return case

    def case(self, graph="refund", owner=None, **body):
        return Case(self, owner or self.customer, graph, **body)

    def payments(self):
        """Pairs of thread id and amount."""
        ledger = Path(self.server.env["LEDGER"])
        return [tuple(line.split()) for line in ledger.read_text().splitlines()] if ledger.exists() else []

    def audit(self, **params):
        """Oldest first."""
        return ok(self.admin.http.get("/audit", params=params))["items"][::-1]


class Case(Thread):
    def __init__(self, desk, owner, graph, **body):
        super().__init__(owner, graph, **body)
        self.desk = desk

    def reviews(self, **params):
        return listed(self.desk.admin, thread_id=self.id, **params)

    @property
    def review(self):
        """The latest."""
        return self.reviews()[-1]

    @property
    def statuses(self):
        return [review["status"] for review in self.reviews()]

    @property
    def paid(self):
        return [amount for thread_id, amount in self.desk.payments() if thread_id == self.id]

    @property
    def history(self):
        return [(entry["action"], entry["actor"]) for entry in self.desk.audit(thread_id=self.id)]

    def settle(self):
        eventually(lambda: self.get()["status"] != "busy")

    def run_out_of_time(self, seconds=0):
        self.desk.server.sql(
            "UPDATE waypost.reviews SET expires_at = now() + make_interval(secs => %s) WHERE thread_id = %s",
            (seconds, self.id),
        )


def listed(person, **params):
    return ok(person.http.get("/reviews", params=params))["items"]


def answer(person, review, resume, *, wait=True, headers=None, **body):
    path = f"/reviews/{review['review_id']}/resume"
    return person.http.post(path, params={"wait": wait}, headers=headers, json={"resume": resume, **body})


def answer_by_protocol(person, review, resume):
    command = {"resume": {review["interrupt_id"]: resume}}
    return person.http.post(f"/threads/{review['thread_id']}/runs/wait", json={"command": command})


def claim(person, review, method="POST"):
    return person.http.request(method, f"/reviews/{review['review_id']}/claim")
