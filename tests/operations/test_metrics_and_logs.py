import re

import pytest

from tests.operations.watching import log_lines, metric, samples
from tests.support.paths import REPOSITORY
from tests.support.threads import Gate, Thread
from tests.support.waiting import eventually
from waypost.worker.meters import BoundedLabel


def test_runs_are_counted_by_outcome_and_nodes_are_timed(observed, tmp_path):
    thread = Thread(observed, "nested")
    thread.wait(input={})
    assert metric(observed, "reviews_pending", graph="nested") == 1
    assert 0 < metric(observed, "reviews_oldest_age_seconds", graph="nested") < 60
    thread.answer("yes")
    Thread(observed, "failing").post("/runs/wait", input={})

    assert metric(observed, "runs_total", graph="nested", outcome="paused") == 1
    assert metric(observed, "runs_total", graph="nested", outcome="success") == 1
    assert metric(observed, "runs_total", graph="failing", outcome="error") == 1
    assert metric(observed, "reviews_pending") == metric(observed, "reviews_oldest_age_seconds") == 0
    timed = {
        each.labels["node"]
        for each in samples(observed)
        if each.labels.keys() >= {"node"} and each.labels["graph"] == "nested"
    }
    assert timed == {"outer", "inner", "draft", "ask", "apply", "after"}


def test_the_queue_is_measured(observed, tmp_path):
    thread, gate = Thread(observed, "steps"), Gate(tmp_path)
    first = thread.start(input=gate.input)
    second = thread.start(input=gate.input)
    Thread(observed, "steps").start(input={}, after_seconds=3600)
    gate.reached("b")
    for gauge in ("runs_running", "queue_depth", "runs_scheduled"):
        assert metric(observed, gauge, graph="steps") == 1
    assert metric(observed, "queue_claimable") == 0

    observed.sdk.runs.cancel(thread.id, first, wait=True)
    gate.open()
    thread.join(second)
    assert metric(observed, "runs_total", graph="steps", outcome="cancelled") == 1
    assert metric(observed, "queue_wait_seconds_count", graph="steps") == 2
    assert metric(observed, "queue_wait_seconds_sum", graph="steps") > 0
    assert metric(observed, "queue_depth") == 0


@pytest.mark.parametrize(
    "options", [{}, {"durability": "exit"}, {"stream_mode": ["messages-tuple", "events"]}]
)
def test_each_model_call_is_counted_once(observed, options):
    def tokens():
        return [
            metric(observed, "tokens_total", graph="billed", model="small", direction=way)
            for way in ("input", "output")
        ]

    before, thread = tokens(), Thread(observed, "billed")
    for _ in range(2):
        thread.wait(input={"messages": ["hi"]}, **options)
    assert tokens() == [before[0] + 4 * 7, before[1] + 4 * 3]


def test_made_up_names_do_not_grow_a_label_without_end():
    label = BoundedLabel(2)
    assert [label.of("graph", name) for name in "abca"] == ["a", "b", "other", "a"]


def test_every_metric_is_documented(observed):
    Thread(observed, "billed").wait(input={"messages": ["hi"]})
    offered = set(re.findall(r"# TYPE (waypost_\w+)", observed.http.get("/metrics").text))
    assert offered == set(
        re.findall(r"^\| `(waypost_\w+)`", (REPOSITORY / "docs/observability.md").read_text(), re.M)
    )


def test_a_runs_lines_carry_its_ids_and_the_chosen_headers(observed):
    thread = Thread(observed, "billed")
    headers = {"X-Request-Id": "checkout-17", "X-Tenant": "acme", "X-Private": "no", "X-Api-Key": "no"}
    body = {"assistant_id": "billed", "input": {"messages": ["my periwinkle parcel"]}}
    response = observed.http.post(f"{thread.path}/runs", json=body, headers=headers)
    assert response.headers["x-request-id"] == "checkout-17"

    ids = {"run_id": response.json()["run_id"], "thread_id": thread.id, "request_id": "checkout-17"}
    [ended] = eventually(lambda: log_lines(observed, event="The run ended", **ids))
    assert ended["outcome"] == "success"
    assert ended["headers"] == {"x-request-id": "checkout-17", "x-tenant": "acme"}
    assert log_lines(observed, event="Routed", logger="shop", **ids)
    assert "periwinkle" not in observed.log()

    thread.wait(input={"messages": ["again"]})
    assert "headers" not in log_lines(observed, event="Routed", thread_id=thread.id)[1]


@pytest.mark.parametrize(
    ("how", "kept"),
    [
        ("pydantic", "Order: count (int_parsing)"),
        ("parser", "OutputParserException"),
        ("own", "no order for"),
    ],
)
def test_a_failure_is_logged_without_the_conversation(observed, how, kept):
    thread = Thread(observed, "quoting")
    thread.post("/runs/wait", input={"how": how, "value": "send the vermilion parcel to Zoë"})
    [failed] = log_lines(observed, event="The run failed", thread_id=thread.id)
    assert kept in failed["exception"]
    assert "observed.py" in failed["exception"]
    assert "vermilion" not in observed.log().lower()


@pytest.mark.parametrize(("given", "honoured"), [("trace-9", True), ('a "b"', False), ("x" * 500, False)])
def test_an_internal_error_is_found_by_its_request_id(observed, given, honoured):
    response = observed.http.get("/broken", headers={"X-Request-Id": given})
    request_id = response.headers["x-request-id"]
    assert response.status_code == 500
    assert (request_id == given) is honoured
    assert "inner cause" not in response.text
    [line] = eventually(lambda: log_lines(observed, event="A request failed", request_id=request_id))
    assert "the inner cause" in line["exception"]


def test_the_node_that_blocks_the_loop_is_named(observed):
    thread = Thread(observed, "stalling")
    run_id = thread.start(input={"value": 1.2})
    thread.join(run_id)
    [line] = log_lines(observed, run_id=run_id, level="warning")
    assert (line["node"], line["graph_id"], line["thread_id"]) == ("stall", "stalling", thread.id)
    assert re.search(r"observed\.py:\d+ in stall", line["at"])
    eventually(
        lambda: (
            metric(observed, "event_loop_lag_seconds_count")
            > metric(observed, "event_loop_lag_seconds_bucket", le="1.0")
        )
    )
