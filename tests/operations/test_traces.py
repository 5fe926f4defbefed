"""An `api` process and a `worker` process, which send their traces to a collector on loopback."""

import json
import threading
import uuid
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.operations.watching import CONFIG, log_lines, metric
from tests.support.threads import Thread, ok
from tests.support.waiting import eventually


class Collector(BaseHTTPRequestHandler):
    """Plays both an OTLP collector and LangSmith."""

    def do_GET(self):
        self._reply(b"{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.bodies.append(body)
        if self.path == "/v1/traces":
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                self.server.spans += [span for scope in resource.scope_spans for span in scope.spans]
        elif self.path == "/runs/multipart":
            form = message_from_bytes(f"content-type: {self.headers['content-type']}\r\n\r\n".encode() + body)
            for part in form.get_payload():
                if part.get_param("name", header="content-disposition").split(".")[::2] == ["post"]:
                    self.server.runs.append(json.loads(part.get_payload(decode=True)))
        self._reply(b"")

    def _reply(self, body):
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def collector():
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as server:
        server.spans, server.runs, server.bodies = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def pair(module_serve, postgres, collector):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
        "OTEL_BSP_SCHEDULE_DELAY": 50,
        "LANGSMITH_TRACING": "true",
        "LANGSMITH_ENDPOINT": collector.url,
        "LANGSMITH_API_KEY": "made-up",
    }
    url = postgres.new_database()
    servers = [module_serve(CONFIG, env, ["--role", role], url, wait=False) for role in ("api", "worker")]
    for server in servers:
        server.wait_until_up()
    return servers


def traced_run(api, collector, graph, count, **body):
    trace_id = uuid.uuid4().hex
    headers = {"traceparent": f"00-{trace_id}-00f067aa0ba902b7-01", "x-request-id": trace_id}
    api.http.post("/runs/wait", json={"assistant_id": graph, **body}, headers=headers)

    def spans():
        return {span.name: span for span in collector.spans if span.trace_id.hex() == trace_id}

    eventually(lambda: len(spans()) >= count)
    return trace_id, spans()


def test_a_trace_leads_from_the_request_to_the_nodes_on_another_replica(pair, collector):
    api, worker = pair
    request_id, spans = traced_run(api, collector, "billed", 5, input={"messages": ["hi"]})
    names = {span.span_id: name for name, span in spans.items()}
    assert {name: names.get(span.parent_span_id) for name, span in spans.items()} == {
        "POST /runs/wait": None,
        "run billed": "POST /runs/wait",
        "node route": "run billed",
        "node inner": "run billed",
        "node reply": "node inner",
    }
    assert eventually(lambda: log_lines(worker, event="The run ended", request_id=request_id))


def test_a_failure_marks_its_spans_without_its_message_and_a_pause_does_not(pair, collector):
    _, spans = traced_run(pair[0], collector, "quoting", 3, input={"how": "own", "value": "vermilion parcel"})
    assert {name for name, span in spans.items() if span.status.code} == {"run quoting", "node quote"}
    assert "vermilion" not in str(spans)
    _, spans = traced_run(pair[0], collector, "approval", 4, input={})
    assert not any(span.status.code for span in spans.values())


def test_langsmith_knows_the_trace_by_the_runs_id(pair, collector):
    thread, example_id = Thread(pair[0], "billed"), str(uuid.uuid4())
    plain = thread.start(input={"messages": ["hi"]})
    named = thread.start(
        input={"messages": ["hi"]}, langsmith_tracer={"project_name": "evals", "example_id": example_id}
    )

    def trace(run_id):
        eventually(
            lambda: any(run["trace_id"] == run_id and run["name"] == "reply" for run in collector.runs)
        )
        return {run["id"]: run for run in collector.runs if run["trace_id"] == run_id}

    assert trace(plain)[plain]["session_name"] == "default"
    assert {run["session_name"] for run in trace(named).values()} == {"evals"}
    assert trace(named)[named]["reference_example_id"] == example_id


def test_a_worker_executes_and_answers_only_health_and_metrics(pair):
    api, worker = pair
    assert Thread(api, "process").wait(input={})["value"] == worker.pid
    assert ok(worker.http.get("/ready"))
    eventually(lambda: metric(worker, "runs_total", graph="process") == 1)
    assert metric(api, "runs_total") == 0
    for path in ("/info", "/ui", "/broken", "/reviews"):
        assert "role `worker`" in worker.http.get(path).text
    assert worker.http.post("/threads", json={}).status_code == 404


def test_nothing_is_sent_unless_it_is_turned_on(serve, collector):
    env = {
        "LANGSMITH_ENDPOINT": collector.url,
        "LANGSMITH_API_KEY": "made-up",
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
        "OTEL_TRACES_EXPORTER": "none",
    }
    server = serve(CONFIG, env)
    thread = Thread(server, "billed")
    thread.wait(input={"messages": ["hi"]}, langsmith_tracer={"project_name": "evals"})
    assert server.stop() == 0  # which would send what was kept back
    assert not any(thread.id.encode() in body for body in collector.bodies)
