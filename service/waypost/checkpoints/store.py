"""The long-term store that graphs see: LangGraph's Postgres store, with each call on its own."""

import json
import math
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any, cast

import orjson
import psycopg
from langgraph.store.base import BaseStore, GetOp, Op, PutOp, Result, SearchOp, TTLConfig
from langgraph.store.postgres import AsyncPostgresStore
from langgraph.store.postgres.base import PostgresIndexConfig
from psycopg import AsyncCursor
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

from waypost.checkpoints.journal import Fenced, current_journal
from waypost.checkpoints.portable_vectors import VectorsAsText, is_embedded_build, with_plain_distances
from waypost.checkpoints.store_schema import migrate_store
from waypost.db.pool import Database, patiently
from waypost.db.workers import was_taken_over
from waypost.domain.errors import Invalid

_COMPARISONS = {"$gt": ">", "$gte": ">=", "$lt": "<", "$lte": "<="}
_UNSTORABLE_CHARACTER = re.compile("[\x00\ud800-\udfff]")

_DELETE_VECTORS = "DELETE FROM store_vectors WHERE prefix = %s AND key = %s"
# SKIP LOCKED lets replicas sweep side by side, and passes over an item that is being refreshed.
_DELETE_EXPIRED = """
    DELETE FROM store WHERE (prefix, key) IN (
        SELECT prefix, key FROM store WHERE expires_at < now() LIMIT %s FOR UPDATE SKIP LOCKED
    )
"""


async def open_store(
    db: Database, *, index: PostgresIndexConfig | None = None, ttl: TTLConfig | None = None
) -> "Store":
    """A store on this database, with its tables in place."""
    portable_vectors = bool(index) and await is_embedded_build(db.pool)
    store = Store(db, index=index, ttl=ttl, portable_vectors=portable_vectors)
    await store.setup()
    return store


class Store(AsyncPostgresStore):
    # The stock methods feed one serial queue, where a slow call holds up the others and a bad one fails them.
    # BaseStore's go straight to `abatch`. The stock sync methods hand these to the event loop.
    aget = BaseStore.aget
    aput = BaseStore.aput
    adelete = BaseStore.adelete
    asearch = BaseStore.asearch
    alist_namespaces = BaseStore.alist_namespaces

    def __init__(
        self,
        db: Database,
        *,
        index: PostgresIndexConfig | None,
        ttl: TTLConfig | None,
        portable_vectors: bool,
    ) -> None:
        # An approximate index picks neighbours before the namespace is applied, and so misses items.
        if index and (portable_vectors or "ann_index_config" not in index):
            index = {**index, "ann_index_config": {**index.get("ann_index_config", {}), "kind": "flat"}}
        super().__init__(db.pool, index=index, ttl={"omit_expired": True, **(ttl or {})})
        self._db = db
        self._portable_vectors = portable_vectors
        if self.embeddings:
            self.embeddings = cast(Any, VectorsAsText(self.embeddings))

    async def setup(self) -> None:
        await migrate_store(self._db.pool, self)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        for op in ops:
            _refuse_unstorable_op(op)
        call = partial(super().abatch, ops)
        try:
            # Every operation is safe to repeat, so a node waits out an outage like the rest of its run.
            return await (patiently(call) if current_journal.get() else call())
        except (psycopg.DataError, psycopg.errors.ProgramLimitExceeded) as error:
            raise Invalid(f"The store refused the call: {error.diag.message_primary or error}") from error

    async def sweep_expired(self, batch_size: int = 1000, max_batches: int = 100) -> int:
        """Delete expired items, a short statement at a time, and return how many."""
        deleted = 0
        for _ in range(max_batches):
            async with self._db.connection() as conn:
                count = (await conn.execute(_DELETE_EXPIRED, (batch_size,))).rowcount
            deleted += count
            if count < batch_size:
                break
        return deleted

    def _ensure_task(self) -> None:
        """Start no task to serve the queue, which stays empty."""

    @asynccontextmanager
    async def _cursor(self, *, pipeline: bool = False) -> AsyncIterator[Any]:
        async with AsyncExitStack() as stack:
            yield _CursorOnDemand(lambda: stack.enter_async_context(self._open_cursor(may_write=pipeline)))

    @asynccontextmanager
    async def _open_cursor(self, *, may_write: bool) -> AsyncIterator[AsyncCursor[Any]]:
        async with self._db.transaction() if may_write else self._db.connection() as connection:
            yield connection.cursor(binary=True, row_factory=dict_row)
            # Asked with the items locked, so that this write cannot land after one of the run's next attempt.
            journal = current_journal.get() if may_write else None
            if journal and await was_taken_over(connection, journal.run.run_id, journal.run.attempt):
                raise Fenced

    def _prepare_batch_PUT_queries(self, put_ops: Sequence[tuple[int, PutOp]]) -> Any:
        queries, embedding_request = super()._prepare_batch_PUT_queries(put_ops)
        queries = [(query, [_encoded(param) for param in params]) for query, params in queries]
        if self.index_config:  # or an item would still be found by text that it no longer has
            queries += [(_DELETE_VECTORS, (".".join(op.namespace), op.key)) for _, op in put_ops]
        return queries, embedding_request

    def _prepare_batch_search_queries(self, search_ops: Sequence[tuple[int, SearchOp]]) -> Any:
        # The stock query gathers candidates by `limit` alone, so a later page by meaning would come out empty.
        from_the_top = [(index, op._replace(limit=op.limit + op.offset)) for index, op in search_ops]
        queries, embedding_requests = super()._prepare_batch_search_queries(from_the_top)
        for (_, params), (_, op) in zip(queries, search_ops, strict=True):
            params[-2:] = cast(Any, (op.limit, op.offset))
        if self._portable_vectors:
            queries = [(with_plain_distances(query), params) for query, params in queries]
        return queries, embedding_requests

    def _get_filter_condition(self, key: str, op: str, value: Any) -> tuple[str, list[Any]]:
        if op in _COMPARISONS and isinstance(value, int | float):  # the stock store compares text: "9" > "10"
            condition = f"(jsonb_typeof(value->%s) = 'number' AND value->%s {_COMPARISONS[op]} %s::jsonb)"
            return condition, [key, key, json.dumps(value)]
        if op not in (*_COMPARISONS, "$eq", "$ne"):
            raise Invalid(f"filter.{key}: `{op}` is not one of $eq, $ne, {', '.join(_COMPARISONS)}.")
        return super()._get_filter_condition(key, op, value)


class _CursorOnDemand:
    """Takes a connection at the first statement, so that none is held while an embedding model works."""

    def __init__(self, open_cursor: Callable[[], Awaitable[AsyncCursor[Any]]]) -> None:
        self._open_cursor = open_cursor
        self._cursor: AsyncCursor[Any] | None = None

    async def execute(self, query: str, params: Sequence[Any] | None = None) -> None:
        if self._cursor is None:
            self._cursor = await self._open_cursor()
        await self._cursor.execute(query, params)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)


def _encoded(param: Any) -> Any:
    """Encode a value before a connection is taken, and the same whatever the pool's JSON settings."""
    if not isinstance(param, Jsonb):
        return param
    try:
        encoded = orjson.dumps(param.obj, option=orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise Invalid(f"The store holds only JSON. {error}.") from error
    return Jsonb(encoded, dumps=bytes)


def _refuse_unstorable_op(op: Op) -> None:
    if isinstance(op, GetOp | PutOp):
        _refuse_unstorable(op.namespace, "namespace")
        _refuse_unstorable(op.key, "key")
    if isinstance(op, PutOp):
        _refuse_unstorable(op.value, "value")
    if isinstance(op, SearchOp):
        _refuse_unstorable(op.namespace_prefix, "namespace_prefix")
        _refuse_unstorable(op.filter, "filter")


def _refuse_unstorable(value: Any, place: str) -> None:
    if isinstance(value, str):
        if found := _UNSTORABLE_CHARACTER.search(value):
            what = "a NUL character" if found[0] == "\x00" else "a lone surrogate"
            raise Invalid(f"The store cannot hold {what}, found in {place}.")
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise Invalid(f"The store cannot hold the number {value}, found in {place}.")
    elif isinstance(value, Mapping):
        for key, item in value.items():
            _refuse_unstorable(key, f"a key of {place}")
            _refuse_unstorable(item, f"{place}.{key}")
    elif isinstance(value, list | tuple):
        for position, item in enumerate(value):
            _refuse_unstorable(item, f"{place}[{position}]")
