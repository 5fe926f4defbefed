"""Commands that work on a project's files. They import LangGraph late, to keep `--help` quick."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from waypost.cli.options import Config
from waypost.domain.errors import StartupError


def graph(
    name: Annotated[str, typer.Argument(help="A graph id from langgraph.json.")],
    config: Config = None,
    xray: Annotated[bool, typer.Option("--xray", help="Also draw the inside of subgraphs.")] = False,
) -> None:
    """Print a graph as Mermaid."""
    from waypost.domain.settings import load_settings
    from waypost.runtime.project import load_project

    # Before LangGraph is imported, as it reads the environment.
    project = load_project(load_settings(config=config).config)

    from waypost.runtime.check import build_for_inspection, suggestion
    from waypost.runtime.graphs import Graphs
    from waypost.runtime.introspection import mermaid

    known = project.config.python_graphs
    if name not in known:
        raise StartupError(f"There is no graph `{name}` in {project.path}. {suggestion(name, known)}")
    with redirect_stdout(sys.stderr):  # what the project prints must not end up in the picture
        text = mermaid(build_for_inspection(Graphs(project, only=[name]), name), xray)
    typer.echo(text, nl=False)


def init(
    folder: Annotated[Path, typer.Argument(help="Where to create the project.")] = Path(),
    example: Annotated[str, typer.Option(help="The bundled graph to start from.")] = "assistant",
) -> None:
    """Start a project from one of the example graphs. No file is overwritten."""
    from waypost.cli.scaffold import create_project

    create_project(folder, example)
    typer.echo(f"Copied the `{example}` example to {folder.resolve()}. To serve it:\n")
    if folder.resolve() != Path.cwd():
        typer.echo(f"  cd {shlex.quote(str(folder))}")
    typer.echo("  waypost serve")
