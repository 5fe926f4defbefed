from functools import partial
from uuid import uuid4

from tests.support.waiting import eventually

_HALF_A_SECOND = 0.5 / 60  # a TTL counts minutes


def check_an_item_is_put_and_deleted(sdk, kit):
    namespace = [uuid4().hex, "notes"]

    sdk.store.put_item(namespace, "seat", {"text": "aisle"})
    item = sdk.store.get_item(namespace, "seat")
    sdk.store.delete_item(namespace, "seat")

    assert (item["namespace"], item["key"], item["value"]) == (namespace, "seat", {"text": "aisle"})
    assert sdk.store.get_item(namespace, "seat") is None


def check_items_are_found(sdk, kit):
    root = uuid4().hex
    sdk.store.put_item([root, "north"], "fjord", {"text": "by the sea", "days": 3})
    sdk.store.put_item([root, "south", "high"], "alps", {"text": "sea", "view": "hill", "days": 9}, ["view"])

    def found(**query):
        return [item["key"] for item in sdk.store.search_items([root], **query)["items"]]

    def namespaces(**query):
        return [each[1:] for each in sdk.store.list_namespaces(prefix=[root], **query)["namespaces"]]

    assert found(filter={"days": {"$gt": 5}}) == found(limit=1) == found(query="hill", limit=1) == ["alps"]
    assert found(offset=1) == found(query="sea", limit=1) == ["fjord"]
    assert namespaces(max_depth=2) == [["north"], ["south"]]
    assert namespaces(limit=1) == [["north"]]
    assert namespaces(offset=1) == namespaces(suffix=["high"]) == [["south", "high"]]


def check_an_item_expires_unless_reads_refresh_it(sdk, kit):
    namespace = [uuid4().hex]
    get = partial(sdk.store.get_item, namespace, "code", refresh_ttl=False)
    search = partial(sdk.store.search_items, namespace, refresh_ttl=False)

    sdk.store.put_item(namespace, "code", {"digits": 1234}, ttl=_HALF_A_SECOND)

    eventually(lambda: [get(), search()["items"]] == [None, []])
