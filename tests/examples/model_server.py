"""A local server that speaks OpenAI's chat completions protocol and answers from a script."""

import json
import re
import threading
from collections import defaultdict, deque
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

TEXT = "text"


@dataclass
class Reply:
    content: str = ""
    tool_calls: list = field(default_factory=list)
    status: int = 200
    tokens: int = 20
    finish_reason: str = "stop"


def calls_tool(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    call = {"index": 0, "id": f"call_{name}", "type": "function", "function": function}
    return Reply(tool_calls=[call], finish_reason="tool_calls")


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script()

    def script(self, **replies):
        """Queue replies under the name of the schema that they answer, or `text`. Anything else gets 400."""
        self.requests = defaultdict(list)
        self.replies = {kind: deque(map(_as_reply, queue)) for kind, queue in replies.items()}

    def reply_to(self, request):
        kind = request.get("response_format", {}).get("json_schema", {}).get("name", TEXT)
        self.requests[kind].append(request)
        queue = self.replies.get(kind)
        return queue.popleft() if queue else Reply(f"No scripted reply for {kind}", status=400)


@contextmanager
def model_server():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def _as_reply(value):
    if isinstance(value, Reply):
        return value
    return Reply(value if isinstance(value, str) else json.dumps(value))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.reply_to(request)
        if reply.status != 200:
            self._send(reply.status, "application/json", json.dumps({"error": {"message": reply.content}}))
            return
        envelope = {"id": f"chatcmpl-{uuid4().hex}", "created": 0, "model": request["model"]}
        usage = {"prompt_tokens": reply.tokens - 1, "completion_tokens": 1, "total_tokens": reply.tokens}
        if request.get("stream"):
            usage = usage if request.get("stream_options", {}).get("include_usage") else None
            chunks = [envelope | {"object": "chat.completion.chunk"} | each for each in _chunks(reply, usage)]
            frames = [*map(json.dumps, chunks), "[DONE]"]
            self._send(200, "text/event-stream", "".join(f"data: {frame}\n\n" for frame in frames))
            return
        message = {"role": "assistant", "content": reply.content, "tool_calls": reply.tool_calls or None}
        choice = {"index": 0, "message": message, "finish_reason": reply.finish_reason}
        whole = envelope | {"object": "chat.completion", "choices": [choice], "usage": usage}
        self._send(200, "application/json", json.dumps(whole))

    def _send(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Retry-After-Ms", "10")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


def _chunks(reply, usage):
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"content": word} for word in re.findall(r"\s*\S+", reply.content)]
    deltas += [{"tool_calls": [call]} for call in reply.tool_calls]
    for delta in deltas:
        yield {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": reply.finish_reason}]}
    if usage:
        yield {"choices": [], "usage": usage}
