"""Sends requests to one server, and keeps what a client can see of each reply."""

import re
import uuid
from collections import Counter

from tests.support.sse import sse_events
from tests.support.threads import Gate, ok

_HEADERS = ("content-location", "location", "x-pagination-next", "x-pagination-total")
_STREAM_HEADERS = ("cache-control", "x-accel-buffering")
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{32}\b")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)")


class Observer:
    """Each method takes the name of its step first. `seen` has the replies by those names."""

    def __init__(self, http, folder):
        self.http = http
        self.seen = {}
        self._folder = folder

    def thread(self, **body):
        """The path of a new thread."""
        return f"/threads/{ok(self.http.post('/threads', json=body))['thread_id']}"

    def gate(self):
        return Gate(self._folder, uuid.uuid4().hex)

    def get(self, step, path, **params):
        return self.send(step, "GET", path, params=params)

    def post(self, step, path, /, **body):
        return self.send(step, "POST", path, json=body)

    def send(self, step, method, path, until=None, **options):
        """Return the reply's JSON, or its events. A stream is read to its end, or `until` an event."""
        with self.http.stream(method, path, **options) as response:
            kind = response.headers.get("content-type", "").partition(";")[0]
            names = _HEADERS + _STREAM_HEADERS if kind == "text/event-stream" else _HEADERS
            seen = {"status": response.status_code}
            if kind == "text/event-stream":
                content = _read_events(response, until)
                seen["events"] = [{"name": each.event, "data": each.data} for each in content]
                seen["event_ids"] = any(each.id for each in content)
            elif response.read():
                content = seen["body"] = response.json() if kind == "application/json" else response.text
            else:
                content = None
            seen["headers"] = {name: response.headers[name] for name in names if name in response.headers}
        self.note(step, seen)
        return content

    def note(self, step, seen):
        assert step not in self.seen, f"two steps are called {step!r}"
        self.seen[step] = _without_accidents(seen)


def _read_events(response, until):
    events = []
    for event in sse_events(response):
        events.append(event)
        if until and until(event):
            break
    return events


def _without_accidents(value):
    """Ids and times differ between any two runs, and the wording of a refusal is each server's own."""
    if isinstance(value, str):
        return _TIME.sub("<time>", _ID.sub("<id>", value))
    if isinstance(value, list):
        return [_without_accidents(each) for each in value]
    if not isinstance(value, dict):
        return value
    plain, uses = {}, Counter()
    for key, each in value.items():
        name = _without_accidents(key)
        uses[name] += 1
        is_wording = key == "detail" and isinstance(each, str)
        plain[name + "'" * (uses[name] - 1)] = "<text>" if is_wording else _without_accidents(each)
    return plain
