"""One thread with one example graph, driven over HTTP."""

from uuid import uuid4

from tests.support.sse import sse_events


class Conversation:
    def __init__(self, server, graph):
        self.server = server
        self.graph = graph
        self.thread_id = server.sdk.threads.create()["thread_id"]
        self.events = []

    def say(self, text):
        return self.run(input={"messages": [{"role": "user", "content": text}]})

    def answer(self, value):
        return self.run(command={"resume": value})

    def run(self, **body):
        self.run_allowing_failure(**body)
        assert self.error is None, self.error
        return self

    def run_allowing_failure(self, **body):
        body |= {"assistant_id": self.graph, "stream_mode": ["updates", "messages-tuple"]}
        response = self.server.http.post(f"/threads/{self.thread_id}/runs/stream", json=body)
        self.events = list(sse_events(response))
        self.error = next((each.data for each in self.events if each.event == "error"), None)
        state = self.server.sdk.threads.get_state(self.thread_id)
        self.values, self.interrupts = state["values"], state["interrupts"]
        return self

    @property
    def pause(self):
        (interrupt,) = self.interrupts
        return interrupt["value"]

    @property
    def reply(self):
        assert not self.interrupts, f"still waiting for {self.interrupts}"
        return self.values["messages"][-1]["content"]

    @property
    def nodes(self):
        """The top-level nodes that the last run finished, in order."""
        updates = [each.data for each in self.events if each.event == "updates"]
        return [node for update in updates for node in update if not node.startswith("__")]

    @property
    def tokens(self):
        chunks = [each.data[0] for each in self.events if each.event == "messages"]
        return [
            chunk["content"] for chunk in chunks if chunk["type"] == "AIMessageChunk" and chunk["content"]
        ]


def stored(server, namespace, key):
    items = server.sdk.store.search_items(namespace.split("."), limit=1000)["items"]
    return next((item["value"] for item in items if item["key"] == key), None)


def new_order(server, amount=40, days_since_delivery=3, owner="*"):
    order_id = f"T-{_unique_number()}"
    order = {"owner": owner, "amount": amount, "days_since_delivery": days_since_delivery}
    server.sdk.store.put_item(["support", "orders"], order_id, order)
    return order_id


def new_customer(server, **fields):
    """The sample customers are left alone, because other tests share the server."""
    identity = {"customer_id": f"C-{_unique_number()}", "email": "kim@example.com"}
    customer = {"email": identity["email"], "plan": "fibre", "months_left": 3, "status": "active", **fields}
    server.sdk.store.put_item(["cancellation", "customers"], identity["customer_id"], customer)
    return identity


def _unique_number():
    return 10**9 + uuid4().int % 10**9
