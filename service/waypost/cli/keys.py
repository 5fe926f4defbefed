"""`waypost keys`."""

from typing import Annotated, Literal

import typer

from waypost.cli.database import with_database
from waypost.cli.options import DatabaseUrl, DataDir

Name = Annotated[
    str, typer.Argument(help="Who holds the key. It owns their threads and signs their answers.")
]

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    name: Name,
    role: Annotated[
        Literal["client", "reviewer", "admin"], typer.Option(help="What the key may see and do.")
    ],
    permission: Annotated[
        list[str] | None,
        typer.Option(help="A permission that a review rule asks for. Repeat it for several."),
    ] = None,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Allow the name of a user of the project's own `auth`.")
    ] = False,
    database_url: DatabaseUrl = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. From the first key on, every request needs credentials."""
    from waypost.operations.keys import create_key

    key, follows = with_database(
        database_url,
        data_dir,
        lambda db: create_key(db, name, role, permission or (), take_over=take_over),
        may_create=True,
    )
    if follows:
        typer.echo(f"Note: `{name}` had a key before. The new one has its threads and store items.", err=True)
    typer.echo(key)


@app.command("list")
def list_(database_url: DatabaseUrl = None, data_dir: DataDir = None) -> None:
    """List the keys' names, roles and permissions. The keys themselves are not stored."""
    from rich.console import Console
    from rich.table import Table

    from waypost.db.keys import list_keys

    table = Table("NAME", "ROLE", "PERMISSIONS", "CREATED", "REVOKED", box=None, pad_edge=False)
    for key in with_database(database_url, data_dir, list_keys):
        times = (
            at.isoformat(timespec="seconds") if at else "-" for at in (key["created_at"], key["revoked_at"])
        )
        table.add_row(key["name"], key["role"], ",".join(key["permissions"]) or "-", *times)
    Console(markup=False, emoji=False, width=10_000).print(table)  # wide, so that no name is cut short


@app.command()
def revoke(name: Name, database_url: DatabaseUrl = None, data_dir: DataDir = None) -> None:
    """Revoke a key, and sign out the browsers that used it."""
    from waypost.operations.keys import revoke_key

    with_database(database_url, data_dir, lambda db: revoke_key(db, name))
    typer.echo(f"Revoked the key of `{name}`.")


@app.command()
def webhook_secret(database_url: DatabaseUrl = None, data_dir: DataDir = None) -> None:
    """Print the secret that signs notifications: WAYPOST_WEBHOOK_SECRET, or else a generated one."""
    from waypost.db.outbox import generated_secret
    from waypost.domain.settings import load_settings

    given = load_settings().webhook_secret
    typer.echo(given or with_database(database_url, data_dir, generated_secret, may_create=True))
