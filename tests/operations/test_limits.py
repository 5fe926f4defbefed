import json
import socket

import pytest

from tests.operations.watching import CONFIG, MIB, log_lines, memory, metric
from tests.support.sse import sse_events
from tests.support.threads import Gate, Thread, ok
from tests.support.waiting import eventually

LIMITS = {
    "WAYPOST_MAX_BODY_BYTES": 4 * MIB,
    "WAYPOST_MAX_BODY_VALUES": 1000,
    "WAYPOST_MAX_NESTING": 20,
    "WAYPOST_MAX_PAGE_SIZE": 30,
    "WAYPOST_MAX_CONCURRENT_RUNS": 1,
    "WAYPOST_MAX_QUEUED_RUNS": 16,
    "WAYPOST_MAX_QUEUED_RUNS_PER_THREAD": 3,
}


@pytest.fixture(scope="module")
def limited(module_serve):
    return module_serve(CONFIG, LIMITS)


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=30)


@pytest.mark.parametrize("declared", [True, False])
def test_a_huge_body_is_refused_without_being_kept(limited, declared):
    before, peak = memory(limited), 0

    def chunks():
        nonlocal peak
        for _ in range(100):
            yield b" " * MIB
            peak = max(peak, memory(limited))

    headers = {"content-length": str(100 * MIB)} if declared else {}
    response = limited.http.post("/threads", content=chunks(), headers=headers)
    assert response.status_code == 413
    assert str(4 * MIB) in response.text
    assert peak - before < 20 * MIB


def test_a_body_of_countless_tiny_values_is_refused_unparsed(limited):
    def create(value):
        return limited.http.post("/threads", json={"metadata": {"a": value}})

    assert "1000 keys and values" in create([{}] * 1000).text
    assert create([{}] * 990).is_success
    assert create('{"in": ["a string"]}, ' * 1000).is_success


def test_a_header_that_never_ends_is_cut_off(limited):
    with connect(limited) as client, pytest.raises(ConnectionError):
        client.sendall(b"GET /ok HTTP/1.1\r\nhost: localhost\r\nx-long: ")
        for _ in range(100):
            client.sendall(b"x" * MIB)
    assert limited.http.get("/ok", headers={"cookie": "x" * 60_000}).is_success


def test_an_image_in_a_message_fits(limited):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 3 * MIB}}
    state = Thread(limited, "billed").wait(input={"messages": [{"role": "user", "content": [image]}]})
    assert state["messages"][0]["content"] == [image]


def test_a_body_saved_on_windows_is_read(limited):
    body = '{\r\n"metadata": {"name": "Zoë"}\r\n}\r\n'.encode("utf-8-sig")
    assert ok(limited.http.post("/threads", content=body))["metadata"]["name"] == "Zoë"


def test_nesting_and_page_size_are_as_configured(limited):
    def nested(depth):
        return limited.http.post("/threads", json={"metadata": {"a": json.loads("[" * depth + "]" * depth)}})

    assert (nested(18).status_code, nested(19).status_code) == (200, 422)
    pages = [limited.http.post("/threads/search", json={"limit": limit}) for limit in (30, 31)]
    assert [page.status_code for page in pages] == [200, 422]


def test_a_thread_holds_only_so_many_waiting_runs(limited, tmp_path):
    thread, gate = Thread(limited, "steps"), Gate(tmp_path)
    runs = [thread.start(input=gate.input)]
    gate.reached("b")
    runs += [thread.start(input=gate.input) for _ in range(3)]
    assert thread.post("/runs", input={}).status_code == 429
    assert metric(limited, "runs_refused_total", limit="thread") == 1
    gate.open()
    thread.join(runs[-1])


def test_a_reader_that_stalls_costs_little_and_misses_nothing(observed, tmp_path):
    thread, gate, count = Thread(observed, "progress"), Gate(tmp_path), 30_000
    flood = {"input": {"n": count, "amount": 5_000, **gate.input}, "stream_mode": "custom"}
    before, peak = memory(observed), 0

    def all_reported():
        nonlocal peak
        peak = max(peak, memory(observed))
        return "reported" in gate.calls

    with thread.open_stream(**flood) as response:
        eventually(all_reported, timeout=60)
        assert memory(observed) - before < 60 * MIB  # of the 150 MB that it has yet to read
        gate.open()
        seen = []
        for event in sse_events(response):
            seen += [event.data["index"]] if event.event == "custom" else []
            all_reported()
    assert seen == [*range(count), "last"]
    assert peak - before < 100 * MIB


def test_one_callers_backlog_neither_fills_the_queue_nor_starves_others(serve, tmp_path):
    server, gate = serve(CONFIG, LIMITS), Gate(tmp_path)
    paused = Thread(server, "approval")
    paused.wait(input={})
    Thread(server, "steps").start(input=gate.input)  # takes the only place
    gate.reached("b")

    def start(key=None):
        headers = {"x-api-key": key} if key else {}
        return server.http.post("/runs", json={"assistant_id": "process", "input": {}}, headers=headers)

    backlog = [start() for _ in range(9)]
    assert [each.status_code for each in backlog] == [200] * 8 + [429]
    assert backlog[-1].headers["retry-after"]
    assert metric(server, "queue_claimable") == 8
    assert metric(server, "queue_oldest_age_seconds") > 0
    assert paused.post("/runs", command={"resume": "yes"}).is_success

    key = server.cli("keys", "create", "other", "--role", "client").stdout.split()[0]
    eventually(lambda: server.http.get("/info").status_code == 401)
    late = ok(start(key))["run_id"]
    gate.open()
    eventually(lambda: len(log_lines(server, event="The run ended", graph_id="process")) == 9)
    order = [line["run_id"] for line in log_lines(server, event="The run ended", graph_id="process")]
    assert order.index(late) <= 2
    assert start(key).is_success
