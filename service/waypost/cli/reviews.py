"""`waypost reviews`."""

import typer

app = typer.Typer(help="List, show and answer reviews.", no_args_is_help=True)
