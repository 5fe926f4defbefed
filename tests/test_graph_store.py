"""The store that graphs see, on a real Postgres."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from tests.support.postgres import sql
from waypost.checkpoints.store import open_store
from waypost.db.pool import Database
from waypost.domain.errors import Invalid, StartupError


def count_pets(texts):
    return [[text.count("cat"), text.count("dog"), 0.1] for text in texts]


INDEX = {"dims": 3, "embed": count_pets, "fields": ["text"]}


@pytest.fixture
async def new_store(database_url):
    """Each store has a pool of its own, with two connections."""
    async with AsyncExitStack() as pools:

        async def new(**options):
            return await open_store(await pools.enter_async_context(Database(database_url, 2)), **options)

        yield new


async def keys(store, *args, **options):
    return [item.key for item in await store.asearch(*args, **options)]


async def test_several_processes_can_set_up_at_once(new_store):
    index = INDEX | {"ann_index_config": {"kind": "hnsw"}}
    stores = await asyncio.gather(*(new_store(index=index) for _ in range(5)))

    await stores[0].aput(("pets",), "tom", {"text": "cat"})

    assert await keys(stores[4], ("pets",), query="cat") == ["tom"]


async def test_a_bad_put_fails_alone_and_names_the_place(new_store):
    store = await new_store()
    values = [{"a": ["\x00"]}, {"b": float("nan")}, {"c": {"\ud800": 1}}, {"d": {1}}, {"fine": "\\u0000 😀"}]

    results = await asyncio.gather(
        *(store.aput(("n",), str(key), value) for key, value in enumerate(values)), return_exceptions=True
    )

    assert [result and result.message for result in results] == [
        "The store cannot hold a NUL character, found in value.a[0].",
        "The store cannot hold the number nan, found in value.b.",
        "The store cannot hold a lone surrogate, found in a key of value.c.",
        "The store holds only JSON. Type is not JSON serializable: set.",
        None,
    ]
    assert [item.value for item in await store.asearch(("n",))] == values[-1:]


async def test_a_namespace_prefix_matches_whole_labels_literally(new_store):
    store = await new_store()
    for namespace in [("a",), ("a", "b"), ("ab",), ("a_",), ("%",), ("ab", "c")]:
        await store.aput(namespace, "/".join(namespace), {})

    assert sorted(await keys(store, ("a",))) == ["a", "a/b"]
    assert await keys(store, ("a_",)) == ["a_"]
    assert await keys(store, ("%",)) == ["%"]
    assert await store.alist_namespaces(prefix=("a",)) == [("a",), ("a", "b")]


async def test_filters_compare_numbers_as_numbers(new_store):
    store = await new_store()
    for amount in (9, 10, 100, "many", True):
        await store.aput(("n",), str(amount), {"amount": amount})

    assert sorted(await keys(store, ("n",), filter={"amount": {"$gt": 9}})) == ["10", "100"]
    with pytest.raises(Invalid, match=r"\$in"):
        await store.asearch(("n",), filter={"amount": {"$in": [9]}})


async def test_an_item_is_not_found_by_text_that_it_has_lost(new_store):
    store = await new_store(index=INDEX)
    for key, text in {"tom": "cat", "rex": "dog", "gone": "cat"}.items():
        await store.aput(("pets",), key, {"text": text})

    await store.aput(("pets",), "gone", {"other": 1})

    assert await keys(store, ("pets",), query="cat") == ["tom", "rex"]


@pytest.mark.parametrize(("distance", "score"), [("cosine", 0.6), ("inner_product", 6), ("l2", -(17**0.5))])
async def test_scores_of_full_size_vectors(new_store, distance, score):
    """At this size, the embedded pgvector's own functions crash a processor that lacks AVX-512."""
    vectors = {"item": [3.0, 4.0] + [0.0] * 1534, "query": [2.0] + [0.0] * 1535}
    index = {"dims": 1536, "embed": lambda texts: [vectors[text] for text in texts]}
    store = await new_store(index=INDEX | index | {"distance_type": distance})
    await store.aput(("n",), "a", {"text": "item"})

    (found,) = await store.asearch(("n",), query="query")

    assert found.score == pytest.approx(score)


async def test_no_connection_is_held_while_embedding(new_store):
    async def embed(texts):
        async with store.conn.connection(timeout=5), store.conn.connection(timeout=5):  # all that it has
            return count_pets(texts)

    store = await new_store(index=INDEX | {"embed": embed})
    await store.aput(("pets",), "tom", {"text": "cat"})

    assert await store.aget(("pets",), "tom")


async def test_a_change_of_dimensions_stops_the_start(new_store):
    await new_store(index=INDEX)

    with pytest.raises(StartupError, match="is 4, but the database holds vectors of 3"):
        await new_store(index=INDEX | {"dims": 4})


async def test_expired_items_are_hidden_then_swept_in_batches(new_store, database_url):
    store = await new_store(ttl={"default_ttl": 0.4})
    for key in "abcdef":
        await store.aput(("n",), key, {})
    assert await store.aget(("n",), "a")  # renews a TTL of under a minute
    sql(database_url, "UPDATE store SET expires_at = now() - interval '1 second' WHERE key <> 'a'")

    assert await keys(store, ("n",)) == ["a"]
    assert await store.sweep_expired(batch_size=2, max_batches=2) == 4
    assert await store.sweep_expired(batch_size=2) == 1


async def test_a_cut_connection_does_not_fail_the_call(new_store, database_url):
    store = await new_store()
    sql(
        database_url,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
        "WHERE datname = current_database() AND pid <> pg_backend_pid()",
    )

    await store.aput(("n",), "a", {})

    assert await keys(store, ("n",)) == ["a"]
