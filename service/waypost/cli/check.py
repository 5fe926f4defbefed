"""`waypost check`."""

import typer

from waypost.cli.options import Config
from waypost.domain.errors import StartupError


def check(config: Config = None) -> None:
    """Load every graph, and report what would keep the project from serving."""
    from waypost.domain.settings import load_settings
    from waypost.runtime.project import load_project

    project = load_project(load_settings(config=config).config)

    from waypost.runtime.check import check_project

    for note in project.config.unsupported():
        typer.echo(f"Note: {note}")
    if problems := check_project(project):
        raise StartupError("\n".join(problems))
    typer.echo(f"{project.path} is fine. Graphs: {', '.join(project.config.python_graphs)}.")
