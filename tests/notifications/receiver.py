"""A webhook receiver on loopback. Each test has a path of its own, and says how that answers."""

import json
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import eventually


@dataclass
class Delivery:
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Inbox:
    url: str
    statuses: list  # for the next deliveries; after them, 200
    headers: dict
    deliveries: list = field(default_factory=list)
    answering: threading.Event = field(default_factory=threading.Event)

    def wait_for(self, count):
        eventually(lambda: len(self.deliveries) >= count, timeout=30)
        return list(self.deliveries)


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.inboxes = {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def inbox(self, *statuses, host="127.0.0.1", headers=None, hanging=False):
        path = f"/{uuid.uuid4().hex}"
        inbox = self.inboxes[path] = Inbox(
            f"http://{host}:{self.server_port}{path}", list(statuses), headers or {}
        )
        if not hanging:
            inbox.answering.set()
        return inbox

    def __exit__(self, *_):
        for inbox in self.inboxes.values():
            inbox.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        inbox = self.server.inboxes[self.path]
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        inbox.deliveries.append(Delivery({name.lower(): value for name, value in self.headers.items()}, body))
        inbox.answering.wait()
        with suppress(ConnectionError):  # the sender may have been killed meanwhile
            self.send_response(inbox.statuses.pop(0) if inbox.statuses else 200)
            for name, value in inbox.headers.items():
                self.send_header(name, value)
            self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass
