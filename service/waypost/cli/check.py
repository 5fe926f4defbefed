"""`waypost check`."""

import typer

from waypost.cli.options import Config, DatabaseUrl, DataDir
from waypost.domain.errors import StartupError


def check(config: Config = None, database_url: DatabaseUrl = None, data_dir: DataDir = None) -> None:
    """Load every graph, and report what would keep the project from serving, or strand a pending review."""
    from waypost.domain.settings import load_settings
    from waypost.runtime.project import load_project

    settings = load_settings(config=config, database_url=database_url, data_dir=data_dir)
    project = load_project(settings.config)

    from waypost.app.stranded_reviews import stranded_reviews
    from waypost.runtime.check import check_project
    from waypost.runtime.graphs import Graphs

    for note in project.config.unsupported():
        typer.echo(f"Note: {note}")
    if problems := check_project(project) or stranded_reviews(settings, Graphs(project)):
        raise StartupError("\n".join(problems))
    typer.echo(f"{project.path} is fine. Graphs: {', '.join(project.config.python_graphs)}.")
