"""The database that the settings name, or else the embedded one."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict

from waypost.db.embedded import default_data_dir, embedded_postgres
from waypost.db.migrate import migrate
from waypost.domain.settings import Settings


def data_dir(settings: Settings) -> Path:
    return (settings.data_dir or default_data_dir()).resolve()


@contextmanager
def migrated_database(settings: Settings) -> Iterator[str]:
    """Its URL. An embedded Postgres runs until the last process that uses it leaves."""
    given = settings.database_url
    with nullcontext(given) if given else embedded_postgres(data_dir(settings)) as url:
        migrate(url)
        yield url


def describe_database(settings: Settings) -> str:
    if not settings.database_url:
        return f"embedded PostgreSQL in {data_dir(settings)}"
    parts = conninfo_to_dict(settings.database_url)
    return (
        f"PostgreSQL at {parts.get('host', 'localhost')}:{parts.get('port', 5432)}/{parts.get('dbname', '')}"
    )
