"""Real objects for generated requests to name, so that those get past 404 and 422."""

from tests.support.threads import Thread, ok

_SHARE_REPLACED = 0.85
_MINUTE = 60
_NEEDED = {"assistant_id", "graph_id", "input", "schedule", "namespace", "key", "value", "resume", "items"}


def thinned(value, random):
    """Half of the time, without most of its fields: of twenty made-up ones, some are sure to be refused."""
    if not isinstance(value, dict) or random.random() < 0.5:
        return value
    return {name: each for name, each in value.items() if name in _NEEDED or random.random() < 0.2}


class Specimens:
    """One of each kind of object, on a thread that is paused in a tool."""

    def __init__(self, caller, path):
        http, thread = caller.http, Thread(caller, "agent")
        self.start_of_stream = _start_of_reviews(http) if path == "/reviews/stream" else "-1"
        question = {"messages": [{"role": "user", "content": "refund me"}]}
        run_id = thread.start(input=question)
        thread.join(run_id)
        checkpoint_id = thread.get("/state")["checkpoint_id"]
        [review] = ok(http.get("/reviews", params={"thread_id": thread.id}))["items"]
        if path.endswith("/cancel"):
            run_id = thread.start(input=question, after_seconds=_MINUTE)
        assistant_id = ok(http.post("/assistants", json={"graph_id": "nested_chat"}))["assistant_id"]
        cron = {"assistant_id": "tone", "schedule": "0 0 1 1 *", "input": {}}
        self._texts = {
            "thread_id": thread.id,
            "run_id": run_id,
            "checkpoint_id": checkpoint_id,
            "checkpoint_ns": "",
            "review_id": review["review_id"],
            "assistant_id": assistant_id if path.startswith("/assistants/") else "agent",
            "graph_id": "agent",
            "as_node": "plan",
            "cron_id": ok(http.post("/runs/crons", json=cron))["cron_id"],
            "schedule": cron["schedule"],
            "timezone": "Europe/Oslo",
            "api_key": caller.key,
        }
        if "subgraphs" in path:
            self._texts["namespace"] = "inner"
        self._lists = {"ids": [thread.id], "thread_ids": [thread.id], "run_ids": [run_id]}

    def mixed_into(self, value, random):
        """`value`, with most of its made-up names replaced by real ones."""
        if isinstance(value, list):
            return [self.mixed_into(each, random) for each in value]
        if not isinstance(value, dict):
            return value
        return {name: self._field(name, each, random) for name, each in value.items()}

    def _field(self, name, value, random):
        if name == "after_seconds" and isinstance(value, int | float) and 0 < value < 10**9:
            return 0.01  # a reply may wait for the run
        real = self._texts if isinstance(value, str) else self._lists if isinstance(value, list) else {}
        if name in real and random.random() < _SHARE_REPLACED:
            return real[name]
        return self.mixed_into(value, random)


def _start_of_reviews(http):
    with http.stream("GET", "/reviews/stream") as response:
        return next(response.iter_lines()).removeprefix("id: ")
