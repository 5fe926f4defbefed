"""`waypost audit`."""

import typer

app = typer.Typer(help="Work with the audit log.", no_args_is_help=True)
