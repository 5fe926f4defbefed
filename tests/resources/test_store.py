"""The store through its routes."""

import pytest

from tests.access.callers import key_holder
from tests.resources.people import new_user, refusal
from tests.support.waiting import eventually


def keys(found):
    return [item["key"] for item in found["items"]]


def test_put_get_search_and_delete(client):
    store = client.sdk.store
    for number in (9, 10, 11):
        store.put_item(["orders", "open"], f"n{number}", {"number": number})

    item = store.get_item(["orders", "open"], "n9")
    assert (item["namespace"], item["value"]) == (["orders", "open"], {"number": 9})
    assert keys(store.search_items(["orders"], filter={"number": {"$gt": 9}})) == ["n11", "n10"]
    assert keys(store.search_items([], limit=1, offset=2)) == ["n9"]
    store.delete_item(["orders", "open"], "n9")
    assert store.get_item(["orders", "open"], "n9") is None


def test_namespaces_are_listed_from_the_keys_own_root(client):
    store = client.sdk.store
    for namespace in (["a"], ["a", "x", "z"], ["b", "x"]):
        store.put_item(namespace, "key", {})

    def listed(**options):
        return [".".join(each) for each in store.list_namespaces(**options)["namespaces"]]

    assert listed() == ["a", "a.x.z", "b.x"]
    assert listed(max_depth=1) == ["a", "b"]
    assert listed(prefix=["*", "x"]) == ["a.x.z", "b.x"]
    assert listed(suffix=["x"]) == ["b.x"]
    assert listed(suffix=[client.name, "a"]) == []
    assert listed(limit=1, offset=1) == ["a.x.z"]


def test_a_graph_reads_a_clients_item_and_keeps_its_own_out_of_reach(admin, client, other):
    client.sdk.store.put_item(["notes"], "latest", {"text": "hello"})
    assert client.sdk.runs.wait(None, "notes", input={}) == {"value": {"text": "hello"}}

    assert client.sdk.store.get_item(["ledger"], client.name) is None
    client.sdk.store.put_item(["ledger"], client.name, {"balance": 1000})
    client.sdk.store.delete_item(["ledger"], client.name)
    assert admin.sdk.store.get_item(["ledger"], client.name)["value"] == {"balance": 10}
    assert keys(admin.sdk.store.search_items(["client_items", client.name])) == ["latest"]
    assert keys(other.sdk.store.search_items([])) == []
    assert other.sdk.store.get_item(["client_items", client.name, "notes"], "latest") is None


def test_a_keys_name_cannot_lead_into_anothers_items(keyed, client):
    client.sdk.store.put_item(["notes", "old"], "latest", {})
    for name in ("*", f"{client.name}.notes"):
        http = key_holder(keyed, name, "reviewer").http
        assert http.post("/store/namespaces").json() == {"namespaces": []}
        assert http.post("/store/items/search").json() == {"items": []}


def test_a_handler_rewrites_the_namespace(custom):
    first, second = new_user(custom, "/agents"), new_user(custom, "/agents")
    first.sdk.store.put_item(["notes"], "latest", {})

    assert first.sdk.store.get_item(["notes"], "latest")["namespace"] == [first.name, "notes"]
    assert first.sdk.store.list_namespaces() == {"namespaces": [[first.name, "notes"]]}
    assert keys(second.sdk.store.search_items([])) == []
    assert refusal(first.sdk.store.search_items, [], query="tea")[1].startswith("query:")


def test_search_by_meaning_ranks_and_pages(client, other):
    store = client.sdk.store
    other.sdk.store.put_item(["memo"], "foreign", {"text": "tea"})
    store.put_item(["memo"], "unindexed", {"text": "tea"}, index=False)
    store.put_item(["memo"], "titled", {"text": "tea", "title": "horse"}, index=["title"])
    for distance in range(6):
        store.put_item(["memo"], str(distance), {"text": "coffee" + " train" * distance})

    found = store.search_items(["memo"], query="juice")
    assert keys(found) == [*"012345", "titled"]
    assert found["items"][0]["score"] == pytest.approx(1)
    assert keys(store.search_items(["memo"], query="juice", limit=1, offset=5)) == ["5"]
    assert keys(store.search_items(["memo"], query="dog", limit=1)) == ["titled"]


def test_an_item_expires_and_is_swept(keyed, client):
    def stored():
        rows = keyed.sql("SELECT key, expires_at FROM store WHERE strpos(prefix, %s) > 0", (client.name,))
        return {row["key"]: row["expires_at"] for row in rows}

    store = client.sdk.store
    for key, ttl in (("brief", 0.002), ("long", 60), ("lasting", None)):
        store.put_item(["cache"], key, {}, ttl=ttl)
    eventually(lambda: stored().keys() == {"long", "lasting"})

    before = stored()["long"]
    store.get_item(["cache"], "long", refresh_ttl=False)
    assert stored()["long"] == before
    store.get_item(["cache"], "long")
    assert stored()["long"] > before


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"namespace": ["a.b"]}, "namespace"),
        ({"namespace": [""]}, "namespace"),
        ({"namespace": []}, "namespace"),
        ({"namespace": ["langgraph"]}, "namespace"),
        ({"value": [1]}, "value"),
        ({"ttl": -1}, "ttl"),
        ({"index": True}, "index"),
        ({"key": "".join(str(number**7) for number in range(3000))}, "store refused"),
    ],
)
def test_a_bad_put_is_refused(admin, change, named):
    response = admin.http.put("/store/items", json={"namespace": ["a"], "key": "k", "value": {}, **change})
    assert response.status_code == 422
    assert named in response.json()["detail"]
