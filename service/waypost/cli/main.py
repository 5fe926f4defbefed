"""The `waypost` command."""

import os
import sys
from typing import Annotated

import typer

from waypost.cli import audit, check, keys, project, reviews, serve, transfer
from waypost.domain.errors import WaypostError

app = typer.Typer(
    help="Run LangGraph graphs behind REST and SSE, durably, on Postgres.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(serve.serve)
app.command()(project.init)
app.command()(check.check)
app.command()(project.graph)
app.command()(transfer.adopt)
app.command()(transfer.export)
app.add_typer(keys.app, name="keys")
app.add_typer(reviews.app, name="reviews")
app.add_typer(audit.app, name="audit")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"waypost {version('waypost')}, langgraph {version('langgraph')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Read when LangGraph is imported. Without it, a stored checkpoint can name any code to import and call.
    os.environ.setdefault("LANGGRAPH_STRICT_MSGPACK", "true")
    try:
        app(prog_name="waypost")
    except WaypostError as error:
        typer.echo(f"Error: {error.message}", err=True)
        sys.exit(1)
