"""`waypost audit`."""

from typing import Annotated

import typer

from waypost.cli.database import with_database
from waypost.cli.options import DatabaseUrl, DataDir

app = typer.Typer(help="Erase a thread's payloads from the audit log.", no_args_is_help=True)


@app.command()
def erase(
    thread_id: Annotated[str, typer.Argument(help="The thread. It may have been deleted already.")],
    delete_thread: Annotated[
        bool,
        typer.Option("--delete-thread", help="First delete the thread, with its state, runs and reviews."),
    ] = False,
    by: Annotated[str | None, typer.Option(help="Who erases, for the log. Default: your login name.")] = None,
    database_url: DatabaseUrl = None,
    data_dir: DataDir = None,
) -> None:
    """Erase what a thread's reviews showed, their answers and comments. Who did what, and when, stays."""
    import getpass

    from waypost.operations.erasure import erase_thread_payloads

    actor = f"system:cli:{by or getpass.getuser()}"  # no key can have such a name
    erased, thread_remains = with_database(
        database_url,
        data_dir,
        lambda db: erase_thread_payloads(db, thread_id, actor, delete_thread=delete_thread),
    )
    typer.echo(f"Erased the payloads of {erased} audit entries.")
    if thread_remains:
        typer.echo(
            "Note: the thread still holds its state. To delete that too, add --delete-thread.", err=True
        )
