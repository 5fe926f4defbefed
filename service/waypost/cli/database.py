"""The database of a command that runs beside the server, or before it."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from waypost.domain.errors import StartupError

if TYPE_CHECKING:
    from waypost.db.pool import Database
    from waypost.domain.settings import Settings

T = TypeVar("T")

_ADVICE = "To reach a server's, run this in the server's folder, or pass its --data-dir or --database-url."


def command_database(settings: "Settings", *, may_create: bool = False) -> AbstractContextManager[str]:
    """Its URL. In the wrong folder, a new and empty database must not pass for the server's."""
    from waypost.app.database import data_dir, has_database, migrated_database

    if not has_database(settings):
        if not may_create:
            raise StartupError(f"There is no database in {data_dir(settings)}. {_ADVICE}")
        typer.echo(f"Note: creating a new database in {data_dir(settings)}. {_ADVICE}", err=True)
    return migrated_database(settings)


def with_database(
    database_url: str | None,
    data_dir: Path | None,
    action: Callable[["Database"], Awaitable[T]],
    *,
    may_create: bool = False,
) -> T:
    """Loads no graph, so keys can be managed while the project is broken."""
    from waypost.db.event_loop import run_to_end
    from waypost.db.pool import Database
    from waypost.domain.settings import load_settings

    async def act(url: str) -> T:
        async with Database(url, size=2) as db:
            return await action(db)

    settings = load_settings(database_url=database_url, data_dir=data_dir)
    with command_database(settings, may_create=may_create) as url:
        return run_to_end(act(url))
