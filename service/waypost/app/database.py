"""The database that the settings name, or else the embedded one."""

import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from waypost.db.embedded import default_data_dir, embedded_postgres, kept_running
from waypost.db.migrate import migrate
from waypost.domain.settings import Settings


def data_dir(settings: Settings) -> Path:
    return (settings.data_dir or default_data_dir()).resolve()


def has_database(settings: Settings) -> bool:
    """False while using it would first create an embedded one."""
    return bool(settings.database_url) or os.path.isdir(data_dir(settings) / "postgres")


@contextmanager
def migrated_database(settings: Settings) -> Iterator[str]:
    """Its URL. An embedded Postgres runs until the last process that uses it leaves."""
    given = settings.database_url
    with nullcontext(given) if given else embedded_postgres(data_dir(settings)) as url:
        migrate(url)
        yield url


def database_in_background(settings: Settings, resources: ExitStack) -> Future[str]:
    """Closing `resources` first waits for a start that is under way, so Postgres is never left half started."""
    database = resources.enter_context(ExitStack())
    thread = resources.enter_context(ThreadPoolExecutor(1, thread_name_prefix="database"))
    return thread.submit(database.enter_context, _served_database(settings))


@contextmanager
def _served_database(settings: Settings) -> Iterator[str]:
    with (
        migrated_database(settings) as url,
        nullcontext() if settings.database_url else kept_running(data_dir(settings)),
    ):
        yield url


def describe_database(settings: Settings) -> str:
    if not settings.database_url:
        return f"embedded PostgreSQL in {data_dir(settings)}"
    parts = conninfo_to_dict(settings.database_url)
    return (
        f"PostgreSQL at {parts.get('host', 'localhost')}:{parts.get('port', 5432)}/{parts.get('dbname', '')}"
    )
