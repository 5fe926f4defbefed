"""Sets the scene through the API, and reads back what the dashboard did."""

import json
from uuid import uuid4

from tests.support.paths import PROJECTS
from tests.support.waiting import eventually

CONFIG = PROJECTS / "dashboard" / "langgraph.json"
APPROVAL = {
    "type": "object",
    "properties": {"approved": {"type": "boolean"}, "note": {"type": "string"}},
    "required": ["approved"],
}


class Desk:
    def __init__(self, server):
        self.server = server
        self.url = server.url

    def call(self, method, path, body=None, **query):
        response = self.server.http.request(method, path, json=body, params=query)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def run(self, graph, input, thread_id=None, wait=True, **more):
        """Returns the thread's id."""
        thread_id = thread_id or str(uuid4())
        body = {"assistant_id": graph, "input": input, "if_not_exists": "create", **more}
        self.call("POST", f"/threads/{thread_id}/runs{'/wait' if wait else ''}", body)
        return thread_id

    def pending(self, thread_id):
        return self.call("GET", "/reviews", thread_id=thread_id, status="pending")["items"]

    def ask(self, value, schema=None, **state):
        """Returns the review."""
        return self.pending(self.run("ask", {"value": value, "schema": schema, **state}))[0]

    def propose(self, graph, *payments):
        return self.pending(self.run(graph, {"messages": json.dumps(payments)}))

    def review(self, review):
        return self.call("GET", f"/reviews/{review['review_id']}")

    def answer_to(self, review):
        return eventually(lambda: self.review(review)["answer"])

    def values(self, thread_id):
        return self.call("GET", f"/threads/{thread_id}/state")["values"]

    def clear(self):
        for thread in self.call("POST", "/threads/search", {"limit": 1000, "select": ["thread_id"]}):
            self.call("DELETE", f"/threads/{thread['thread_id']}")

    def key(self, name, role):
        made = self.server.cli("keys", "create", name, "--role", role)
        assert made.returncode == 0, made.stderr
        return made.stdout.strip()


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def choose(within, name):
    within.get_by_role("radio", name=name, exact=True).check()
