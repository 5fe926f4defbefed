"""Applies the numbered SQL files, each once, however many processes start together."""

from typing import Any

import psycopg

from waypost.db.pool import connect
from waypost.domain.bundled import MIGRATIONS
from waypost.domain.errors import StartupError

_LOCK = int.from_bytes(b"waypost")


def migrate(url: str) -> None:
    with connect(url) as connection:
        try:
            applied = _applied(connection)
            for path in sorted(MIGRATIONS.glob("*.sql")):
                if path.name not in applied:
                    _apply(connection, path.name, path.read_bytes())
        except psycopg.Error as error:
            raise StartupError(f"Cannot set up the database: {error}") from error


def _applied(connection: psycopg.Connection[Any]) -> set[str]:
    if connection.execute("SELECT to_regclass('waypost.migrations')").fetchone() == (None,):
        return set()
    return {name for (name,) in connection.execute("SELECT name FROM waypost.migrations")}


def _apply(connection: psycopg.Connection[Any], name: str, sql: bytes) -> None:
    # A lock that ends with the transaction also works through a pooler, and after `kill -9`.
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_LOCK,))
        connection.execute("CREATE SCHEMA IF NOT EXISTS waypost")
        connection.execute(
            "CREATE TABLE IF NOT EXISTS waypost.migrations"
            " (name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"
        )
        if connection.execute(
            "INSERT INTO waypost.migrations VALUES (%s) ON CONFLICT DO NOTHING", (name,)
        ).rowcount:
            connection.execute(sql)
