"""Finding threads, and asking for parts of threads, states and runs."""

from uuid import uuid4

import pytest

from tests.support.threads import Thread, ok

PADDING = "x" * 3000  # makes a state too large for SQL to see whole


@pytest.fixture(scope="module")
def group(host):
    """The label of five threads, and their ids in order of creation."""
    label = {"group": str(uuid4())}
    inputs = [
        ("steps", {"amount": 1, "value": {"city": "Oslo", "tags": ["a", "b"]}}),
        ("steps", {"amount": 1, "value": {"city": "Oslo", "tags": ["b"], "padding": PADDING}}),
        ("approval", {"amount": 2, "value": {"city": "Rome", "tags": [1], "padding": PADDING}}),
        ("failing", {"amount": 1, "value": PADDING}),
    ]
    threads = [Thread(host, graph, metadata=label) for graph, _ in inputs]
    for thread, (_, given) in reversed(list(zip(threads, inputs, strict=True))):
        thread.wait(input=given)
    return label, [thread.id for thread in (*threads, Thread(host, metadata=label))]


def positions(host, group, **query):
    label, ids = group
    return [ids.index(each["thread_id"]) for each in host.sdk.threads.search(metadata=label, **query)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, [4, 3, 2, 1, 0]),
        ({"status": "interrupted"}, [2]),
        ({"values": {"amount": 1}}, [3, 1, 0]),
        ({"values": {"amount": True}}, []),
        ({"values": {"value": {"city": "Oslo"}}}, [1, 0]),
        ({"values": {"value": {"tags": ["b", "a"]}}}, [0]),
        ({"values": {"value": {"tags": [True]}}}, []),
        ({"values": {"value": {"city": "Rome"}, "amount": 1}}, []),
        ({"values": {"value": PADDING}}, [3]),
        ({"values": {"log": ["a"]}, "status": "idle"}, [1, 0]),
    ],
)
def test_search_and_count_agree_on_small_and_large_states(host, group, query, expected):
    assert positions(host, group, sort_by="created_at", **query) == expected
    assert host.sdk.threads.count(metadata=group[0], **query) == len(expected)


def test_values_are_found_in_a_state_with_a_nul(host):
    thread = Thread(host, "odd")
    thread.wait(input={"n": 1})
    found = host.sdk.threads.search(ids=[thread.id], values={"log": [{"nan": None}]})
    assert [each["thread_id"] for each in found] == [thread.id]


@pytest.mark.parametrize(
    ("sort_by", "ascending"),
    [
        (None, [3, 2, 1, 0, 4]),
        ("created_at", [0, 1, 2, 3, 4]),
        ("state_updated_at", [4, 3, 2, 1, 0]),
        ("status", [3, 0, 1, 4, 2]),
    ],
)
def test_sorting(host, group, sort_by, ascending):
    assert positions(host, group, sort_by=sort_by, sort_order="asc") == ascending
    assert (
        positions(host, group, sort_by=sort_by, sort_order="desc", offset=1, limit=2) == ascending[::-1][1:3]
    )


@pytest.mark.parametrize(("values", "total"), [({}, 5), ({"log": ["a"]}, 3)])
def test_paging_headers_are_true(host, group, values, total):
    def headers(offset, limit):
        query = {"metadata": group[0], "values": values, "offset": offset, "limit": limit}
        found = host.http.post("/threads/search", json=query).headers
        return int(found["x-pagination-total"]), found.get("x-pagination-next")

    assert headers(0, 2) == (total, "2")
    assert headers(1, total - 1) == headers(2, 10) == headers(50, 2) == (total, None)


def test_a_long_list_has_a_next_page_but_no_total_and_is_still_searched_whole(host):
    label = {"group": "many"}
    host.sql(
        """INSERT INTO waypost.threads (thread_id, owner, metadata, searchable)
        SELECT 'many-' || n, 'local', '{"group": "many"}', '{"log": ["a"]}' FROM generate_series(1, 10100) n"""
    )
    page = host.http.post("/threads/search", json={"metadata": label})
    assert (page.headers["x-pagination-next"], page.headers.get("x-pagination-total")) == ("10", None)
    assert host.sdk.threads.count(metadata=label, values={"log": ["a"]}) == 10100
    assert len(host.sdk.threads.search(metadata=label, values={"log": ["a"]}, offset=10095)) == 5


def test_select_and_extract(host, group):
    paths = {
        "last": "values.log[-1]",
        "city": "values.value.city",
        "no": "values.log.x[7]",
        "of": "metadata.graph_id",
    }
    assert host.sdk.threads.search(ids=[group[1][1]], select=["status"], extract=paths) == [
        {"status": "idle", "extracted": {"last": "c", "city": "Oslo", "no": None, "of": "steps"}}
    ]


@pytest.mark.parametrize(
    "body",
    [
        {"extract": {"a": "owner"}},
        {"extract": {"a": "values.log[x]"}},
        {"extract": dict.fromkeys("abcdefghijk", "values")},
        {"select": ["resume_with"]},
        {"limit": 1001},
    ],
)
def test_a_wrong_search_names_its_field(host, body):
    refused = host.http.post("/threads/search", json=body)
    assert refused.status_code == 422
    assert next(iter(body)) in refused.json()["detail"]


def test_select_on_state_history_and_runs(host):
    thread, threads = Thread(host, "steps"), host.sdk.threads
    thread.wait(input={"amount": 5})
    assert threads.get_state(thread.id, select=["values.n", "next"]) == {"values": {"n": 3}, "next": []}
    newest, older = threads.get_history(thread.id, limit=2, select=["values.log", "checkpoint"])
    assert newest["values"] == {"log": ["a", "b", "c"]}
    at = older["checkpoint"]
    assert threads.get_state(thread.id, checkpoint=at, select=["next"]) == {"next": ["c"]}
    assert threads.get_state(thread.id, checkpoint_id=at["checkpoint_id"], select=["next"]) == {"next": ["c"]}
    assert thread.get("/history", before=at["checkpoint_id"], limit=2, select="next") == [
        {"next": ["b"]},
        {"next": ["a"]},
    ]
    assert host.sdk.runs.list(thread.id, select=["status", "cancel_reason"]) == [
        {"status": "success", "cancel_reason": None}
    ]
    for route in ("/state", "/history", "/runs"):
        assert host.http.get(thread.path + route, params={"select": "nope"}).status_code == 422


def test_state_inside_a_subgraph(host):
    thread = Thread(host, "nested")
    thread.wait(input={"amount": 5})
    inner = thread.get("/state")["tasks"][0]["checkpoint"]
    assert host.sdk.threads.get_state(thread.id, checkpoint=inner)["next"] == ["ask"]
    assert len(host.sdk.threads.get_history(thread.id, checkpoint=inner)) == 3
    assert host.sdk.threads.get_history(thread.id, checkpoint={"checkpoint_ns": "nowhere:1"}) == []


def test_the_history_of_a_subagent_is_read_by_its_namespace(host):
    thread = Thread(host, "pauses")
    thread.wait(input={"to": "unseen"})
    inner = {"checkpoint_ns": f"unseen:{thread.get('/state')['tasks'][0]['id']}"}
    [latest] = host.sdk.threads.get_history(thread.id, checkpoint=inner, limit=1)
    assert (latest["values"], latest["checkpoint"]["checkpoint_ns"]) == (
        {"to": "unseen"},
        inner["checkpoint_ns"],
    )


def test_include_and_patched_metadata(host):
    thread = Thread(host, metadata={"a": 1}, ttl={"ttl": 90, "strategy": "keep_latest"})
    assert host.http.patch(f"{thread.path}/state", json={"metadata": {"b": 2}}).status_code == 204
    shown = host.sdk.threads.get(thread.id, include=["ttl"])
    assert (shown["metadata"], shown["ttl"]["ttl_minutes"], shown["ttl"]["strategy"]) == (
        {"a": 1, "b": 2},
        90,
        "keep_latest",
    )
    assert "ttl" not in thread.get()


def test_supersteps_fill_a_new_thread_or_leave_none(host):
    def create(as_node):
        steps = [{"updates": [{"values": {"n": 7}, "as_node": as_node}]}]
        return host.http.post(
            "/threads", json={"thread_id": "filled", "metadata": {"graph_id": "steps"}, "supersteps": steps}
        )

    assert create("nowhere").status_code == 400
    assert ok(create("a"))["values"]["n"] == 7
    assert host.sdk.threads.get_state("filled")["next"] == ["b"]
