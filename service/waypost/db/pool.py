"""Connections to Postgres. One that is lost shows as `Unavailable`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar

import orjson
import psycopg
from psycopg import AsyncConnection
from psycopg.adapt import AdaptersMap
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.rows import dict_row
from psycopg.types.json import set_json_dumps, set_json_loads
from psycopg.types.string import TextLoader
from psycopg_pool import AsyncConnectionPool, PoolTimeout

from waypost.db.silence import SilenceWatch
from waypost.domain.errors import StartupError, Unavailable

Row = dict[str, Any]
Params = Sequence[Any] | Mapping[str, Any] | None
T = TypeVar("T")

_WAIT_SECONDS = 30  # for a free connection
_WAIT_SECONDS_WHILE_AWAY = 0.5
RETRY_SECONDS = 0.25
_AWAY = "The database is not reachable. Try again shortly."
# Notice within seconds a peer that vanished without a word. The URL may say otherwise.
_CONNECTION_DEFAULTS = {
    "application_name": "waypost",
    "client_encoding": "utf8",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}

_adapters = AdaptersMap(psycopg.adapters)
_adapters.register_loader("uuid", TextLoader)
set_json_dumps(orjson.dumps, _adapters)
set_json_loads(orjson.loads, _adapters)


def connection_options(url: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError as error:
        # libpq's message would quote the URL, password and all.
        raise StartupError(
            "The database URL is not of the form postgresql://user:password@host/name."
        ) from error
    return {
        **_CONNECTION_DEFAULTS,
        **given,
        "autocommit": True,
        "prepare_threshold": None,
        "context": _adapters,
    }


def connect(url: str) -> psycopg.Connection[Any]:
    """One blocking connection, for start-up and for commands."""
    options = connection_options(url)
    try:
        return psycopg.connect(**options)
    except psycopg.OperationalError as error:
        raise StartupError(f"Cannot reach the database: {str(error).splitlines()[0]}") from error


class Database:
    def __init__(self, url: str, size: int) -> None:
        self.url = url
        self._away = False
        # The one used last. The pool hands out the coldest, and takes as long over it as a look-up takes.
        self._warm: AsyncConnection[Any] | None = None
        self.silence = SilenceWatch(connection_options(url))
        self.pool: AsyncConnectionPool[AsyncConnection[Any]] = AsyncConnectionPool(
            kwargs=connection_options(url),
            min_size=2,
            max_size=size,
            open=False,
            configure=self._configure,
            # Give up early and start afresh on demand: the pool's own back-off grows to minutes.
            reconnect_timeout=1,
        )

    async def __aenter__(self) -> "Database":
        await self.pool.open()
        self._watching = asyncio.create_task(self.silence.run())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._watching.cancel()
        await asyncio.wait([self._watching])
        if self._warm:
            await self.pool.putconn(self._warm)
        await self.pool.close()

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[AsyncConnection[Any]]:
        connection, silence = await self._take(), self.silence
        silence.in_use.add(connection)
        try:
            yield connection
            silence.answers += 1
        except psycopg.Error as error:
            if not (connection.closed or isinstance(error, psycopg.errors.ReadOnlySqlTransaction)):
                raise
            await connection.close()  # after a failover it may lead to what is now a standby
            self._lost_one()
            raise Unavailable(_AWAY) from error
        finally:
            silence.in_use.discard(connection)
            await self._give_back(connection)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection[Any]]:
        async with self.connection() as connection, connection.transaction():
            # A process that freezes here must not keep its locks.
            await connection.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'")
            yield connection

    async def rows(self, query: str, params: Params = None, *, prepare: bool = False) -> list[Row]:
        """`prepare` is for look-ups by key. A search needs a plan that knows its values."""
        async with self.connection() as connection:
            cursor = psycopg.AsyncCursor(connection, row_factory=dict_row)
            await cursor.execute(query, params, prepare=prepare)
            return await cursor.fetchall() if cursor.rownumber is not None else []

    async def row(self, query: str, params: Params = None, *, prepare: bool = False) -> Row | None:
        return next(iter(await self.rows(query, params, prepare=prepare)), None)

    async def value(self, query: str, params: Params = None, *, prepare: bool = False) -> Any:
        row = await self.row(query, params, prepare=prepare)
        return None if row is None else next(iter(row.values()))

    async def _take(self) -> AsyncConnection[Any]:
        while not self.silence.is_silent:
            warm, self._warm = self._warm, None
            try:
                connection = warm or await self._from_pool()
            except (TimeoutError, PoolTimeout):
                break
            if not _was_cut(connection):
                self._away = False
                return connection
            self._lost_one()
            await connection.close()
            await self.pool.putconn(connection)
        raise Unavailable(_AWAY)

    async def _from_pool(self) -> AsyncConnection[Any]:
        async with asyncio.timeout(_WAIT_SECONDS_WHILE_AWAY if self._away else _WAIT_SECONDS) as wait:
            self.silence.waiting.add(wait)
            try:
                return await self.pool.getconn(_WAIT_SECONDS)
            finally:
                self.silence.waiting.discard(wait)

    async def _give_back(self, connection: AsyncConnection[Any]) -> None:
        surplus: AsyncConnection[Any] | None = connection
        is_ready = connection.pgconn.transaction_status == TransactionStatus.IDLE
        if is_ready and not (self.silence.waiting or self.pool.closed):
            surplus, self._warm = self._warm, connection
        if surplus:
            await self.pool.putconn(surplus)

    def _lost_one(self) -> None:
        self._away = True
        self.silence.cut_waits_short(_WAIT_SECONDS_WHILE_AWAY)

    @staticmethod
    async def _configure(connection: AsyncConnection[Any]) -> None:
        # A pooler makes up the process id that it announces, and cannot keep prepared statements.
        cursor = await connection.execute("SELECT pg_backend_pid()")
        if await cursor.fetchone() == (connection.info.backend_pid,):
            connection.prepare_threshold = 5


class HeldConnection:
    """For one statement in quick succession: it keeps its cursor, and a backend whose caches are warm for it."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._holding = AsyncExitStack()
        self._cursor: psycopg.AsyncRawCursor[Any] | None = None

    async def value(self, query: str, params: Sequence[Any]) -> Any:
        if self._cursor and _was_cut(self._cursor.connection):
            await self.release()
        if self._cursor is None:
            self._cursor = psycopg.AsyncRawCursor(
                await self._holding.enter_async_context(self._db.connection())
            )
        try:
            await self._cursor.execute(query, params, prepare=True)
            [(value,)] = await self._cursor.fetchall()
        except BaseException:
            async with self._holding:  # which tells a lost connection from a refused statement
                self._cursor = None
                raise
        self._db.silence.answers += 1
        return value

    async def release(self) -> None:
        self._cursor = None
        await self._holding.aclose()


def _was_cut(idle: AsyncConnection[Any]) -> bool:
    """Needs no round trip: it reads the farewell, then the end."""
    try:
        idle.pgconn.consume_input()
        idle.pgconn.consume_input()
    except psycopg.OperationalError:
        return True
    return False


async def patiently(call: Callable[[], Awaitable[T]]) -> T:
    """Repeats `call` until the database is back."""
    while True:
        try:
            return await call()
        except Unavailable:
            await asyncio.sleep(RETRY_SECONDS)
