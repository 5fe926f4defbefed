"""Odd values, from nodes and in requests, while a bystander's run is under way on the same process."""

import json
from decimal import Decimal

import pytest

from tests.faults.replicas import CONFIG
from tests.projects.faults.odd import VALUES
from tests.support.threads import Gate, Thread, at_once, ok

LISTS = ["/threads/search", "/assistants/search", "/store/items/search", "/runs/crons/search"]
IN_REPLIES = {
    "nul": "a\0b",
    "long_nul": "a\0" * 2000,
    "nul_key": {"a\0": 1},
    "nan": None,
    "infinity": [None],
    "bytes": "AP8=",
    "date": "2027-01-02",
    "time": "2027-01-02T00:00:00+00:00",
    "decimal": Decimal("1.10"),
    "vast_decimal": None,
    "decimal_nan": None,
    "frame_end": VALUES["frame_end"],
    "odd_keys": {"1": 1, "null": 2},
}


@pytest.fixture(scope="module")
def server(module_serve):
    return module_serve(CONFIG)


@pytest.fixture(autouse=True)
def bystander(server, tmp_path):
    gate, thread = Gate(tmp_path), Thread(server, "ticker")
    run = thread.start(input=gate.input, stream_mode="custom")
    yield
    gate.open()
    ticks = thread.join(run)["n"]
    assert [event.event for event in thread.rejoin(run)] == ["metadata", *["custom"] * ticks, "end"]
    for path in LISTS:
        ok(server.http.post(path, json={"namespace_prefix": [], "limit": 1000}))
    for path in ("/reviews", "/audit"):
        ok(server.http.get(path))


def with_each(server, how, kinds):
    """All at once, so that they share their commits."""

    def run(kind):
        thread = Thread(server, "odd")
        events = thread.stream(input={"how": how, "kind": kind}, stream_mode=["updates", "custom", "debug"])
        for route in ("", "/state", "/history", "/runs"):
            thread.get(route)
        return thread, events

    return dict(zip(kinds, at_once(*(lambda kind=kind: run(kind) for kind in kinds)), strict=True))


def statuses(ran):
    return {kind: events[-1].data["status"] for kind, (_, events) in ran.items()}


def test_what_a_node_returns_is_kept(server):
    ran = with_each(server, "return", VALUES)
    for kind, shown in IN_REPLIES.items():
        values = json.loads(server.http.get(ran[kind][0].path).text, parse_float=Decimal)["values"]
        assert values == {"how": "return", "kind": kind, "value": shown, "kept": True}
        assert ran[kind][0].wait(input={"how": "nothing"})["kept"], kind  # now from the checkpoint
    for kind in ("huge_integer", "deep", "object"):  # which no checkpoint can hold
        assert "`value`" in ran[kind][1][-2].data["message"]


def test_a_node_can_stream_anything(server):
    ran = with_each(server, "stream", VALUES)
    assert statuses(ran) == dict.fromkeys(VALUES, "success")
    for thread, events in ran.values():
        assert [event.event for event in events].count("custom") == 1
        assert thread.rejoin(events[0].data["run_id"]) == events


def test_a_node_can_ask_with_them(server):
    ran = with_each(server, "ask", VALUES)
    for kind in IN_REPLIES:
        assert "kept" in ok(ran[kind][0].answer("yes")), kind


def test_they_can_be_in_an_exception(server):
    ran = with_each(server, "raise", VALUES)
    assert statuses(ran) == dict.fromkeys(VALUES, "error")
    assert {ran[kind][1][-2].data["error"] for kind in IN_REPLIES} == {"ValueError"}


def test_the_store_refuses_what_is_not_json_and_only_that(server):
    kept = [
        kind for kind, status in statuses(with_each(server, "store", VALUES)).items() if status == "success"
    ]
    assert kept == ["date", "time", "frame_end", "odd_keys"]


@pytest.mark.parametrize("how", ["exit", "exit_in_thread", "cancel_itself"])
def test_a_node_that_ends_in_an_odd_way_fails_only_its_run(server, how):
    assert statuses(with_each(server, how, ["nul"])) == {"nul": "error"}


@pytest.mark.parametrize(
    "odd", ["NaN", "-1e999", r'"\ud800"', r'"a\u0000"', r'{"\u0000": 1}', "1" + "0" * 30]
)
def test_a_request_with_one_is_refused_and_changes_nothing(server, odd):
    paused = Thread(server, "approval")
    paused.wait(input={})
    [review] = ok(server.http.get("/reviews", params={"thread_id": paused.id}))["items"]
    before, run = paused.get(), {"assistant_id": "approval"}
    requests = [
        ("POST", f"{paused.path}/runs", run | {"input": {"value": "ODD"}}),
        ("POST", f"{paused.path}/runs", run | {"input": {}, "metadata": {"k": "ODD"}}),
        ("POST", f"{paused.path}/runs", run | {"input": {}, "context": {"k": "ODD"}}),
        ("POST", f"{paused.path}/runs", run | {"command": {"resume": "ODD"}}),
        ("POST", f"/reviews/{review['review_id']}/resume", {"resume": "ODD"}),
        ("POST", f"{paused.path}/state", {"values": {"value": "ODD"}}),
        ("PATCH", paused.path, {"metadata": {"k": "ODD"}}),
        ("POST", "/threads/search", {"metadata": {"k": "ODD"}}),
        ("POST", "/assistants", {"graph_id": "steps", "metadata": {"k": "ODD"}}),
        ("PUT", "/store/items", {"namespace": ["n"], "key": "k", "value": {"k": "ODD"}}),
    ]
    for method, path, body in requests:
        reply = server.http.request(method, path, content=json.dumps(body).replace('"ODD"', odd))
        assert reply.status_code == 422, (path, body, reply.text)
    assert paused.get() == before
