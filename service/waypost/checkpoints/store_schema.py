"""Creates the stock store's tables, safely when several processes start together.

The stock `setup()` races with itself, and its CREATE INDEX CONCURRENTLY deadlocks with a process that
waits for a lock. Here the same migrations run in one transaction, which also suits a transaction pooler.
"""

from typing import Any

import psycopg
from langgraph.store.postgres import AsyncPostgresStore
from psycopg import AsyncConnection
from psycopg_pool import AsyncConnectionPool

from waypost.domain.errors import StartupError

_LOCK = "SELECT pg_advisory_xact_lock(hashtextextended('waypost.store_schema', 0))"
_COLUMN_TYPE = """
    SELECT format_type(atttypid, NULL), atttypmod FROM pg_attribute
    WHERE attrelid = to_regclass(%s) AND attname = %s
"""
# The stock column is an integer: a TTL of 20 seconds would become 0, and the first read would end it.
_ALLOW_FRACTIONAL_TTL = "ALTER TABLE store ALTER COLUMN ttl_minutes TYPE numeric"


async def migrate_store(pool: AsyncConnectionPool[Any], store: AsyncPostgresStore) -> None:
    async with pool.connection() as conn:
        if await _pending(conn, store):
            try:
                async with conn.transaction():
                    await conn.execute(_LOCK)
                    for statement in await _pending(conn, store):  # another process may have been first
                        await conn.execute(statement.replace(" CONCURRENTLY", ""))
            except (psycopg.ProgrammingError, psycopg.NotSupportedError, psycopg.DataError) as error:
                hint = " `store.index` needs the pgvector extension." if store.index_config else ""
                cause = error.diag.message_primary
                raise StartupError(f"Cannot set up the store's tables: {cause}.{hint}") from error
        if store.index_config:
            await _check_dimensions(conn, store.index_config["dims"])


async def _pending(conn: AsyncConnection[Any], store: AsyncPostgresStore) -> list[str]:
    statements = await _unapplied(conn, "store_migrations", dict(enumerate(store.MIGRATIONS)))
    ttl_column = await _column_type(conn, "store", "ttl_minutes")
    if ttl_column is None or ttl_column[0] != "numeric":
        statements.append(_ALLOW_FRACTIONAL_TTL)
    if store.index_config:
        statements += await _unapplied(conn, "vector_migrations", _vector_migrations(store))
    return statements


async def _unapplied(conn: AsyncConnection[Any], ledger: str, migrations: dict[int, str]) -> list[str]:
    statements = []
    applied = set()
    if await _column_type(conn, ledger, "v"):
        applied = {version async for (version,) in await conn.execute(f"SELECT v FROM {ledger}")}
    else:
        statements.append(f"CREATE TABLE IF NOT EXISTS {ledger} (v INTEGER PRIMARY KEY)")
    for version, statement in migrations.items():
        if version not in applied:
            statements += [statement, f"INSERT INTO {ledger} (v) VALUES ({version})"]
    return statements


def _vector_migrations(store: AsyncPostgresStore) -> dict[int, str]:
    return {
        version: migration.sql % {name: value(store) for name, value in (migration.params or {}).items()}
        for version, migration in enumerate(store.VECTOR_MIGRATIONS)
        if migration.condition is None or migration.condition(store)
    }


async def _column_type(conn: AsyncConnection[Any], table: str, column: str) -> tuple[str, int] | None:
    return await (await conn.execute(_COLUMN_TYPE, (table, column))).fetchone()


async def _check_dimensions(conn: AsyncConnection[Any], dims: int) -> None:
    column = await _column_type(conn, "store_vectors", "embedding")
    if column and column[1] != dims:
        raise StartupError(
            f"`store.index.dims` is {dims}, but the database holds vectors of {column[1]} dimensions. "
            "To change the model, run `DROP TABLE store_vectors, vector_migrations` and put the items again."
        )
