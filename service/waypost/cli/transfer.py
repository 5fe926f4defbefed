"""`waypost adopt` and `waypost export`."""

import sys
from contextlib import nullcontext, redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer

from waypost.cli.database import command_database
from waypost.cli.options import Config, DatabaseUrl, DataDir
from waypost.domain.errors import StartupError

if TYPE_CHECKING:
    from waypost.db.pool import Database
    from waypost.operations.transfer_report import Report

Threads = Annotated[
    list[str] | None, typer.Option("--thread", help="Only this thread. Repeat it for several.")
]


def adopt(
    graph: Annotated[
        str, typer.Option(help="The graph that wrote the checkpoints, by its id in langgraph.json.")
    ],
    source: Annotated[
        str | None,
        typer.Option("--from", help="The PostgreSQL URL to copy them from. Default: they are here."),
    ] = None,
    threads: Threads = None,
    owner: Annotated[str, typer.Option(help="The key or user whose threads they become.")] = "local",
    force: Annotated[
        bool, typer.Option("--force", help="Also those that seem to be another graph's.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
    config: Config = None,
    database_url: DatabaseUrl = None,
    data_dir: DataDir = None,
) -> None:
    """Turn checkpoints that the stock Postgres saver wrote into threads. Safe to repeat."""
    from waypost.domain.settings import load_settings
    from waypost.runtime.project import load_project

    settings = load_settings(config=config, database_url=database_url, data_dir=data_dir)
    project = load_project(settings.config)  # before LangGraph is imported, as it reads the environment

    from waypost.app.assembly import open_service
    from waypost.db.event_loop import run_to_end
    from waypost.domain.access import Caller, check_label
    from waypost.operations.adopt import Adoption
    from waypost.runtime.check import suggestion
    from waypost.runtime.graphs import Graphs

    check_label("--owner", owner)
    if graph not in (known := project.config.python_graphs):
        raise StartupError(f"There is no graph `{graph}` in {project.path}. {suggestion(graph, known)}")
    report = _new_report()

    async def run(graphs: Graphs, url: str) -> None:
        async with (
            _other_database("--from", source) if source is not None else nullcontext() as other,
            open_service(settings, graphs, url) as service,
        ):
            adoption = Adoption(service, graph, Caller(owner, "client"), other, force=force, dry_run=dry_run)
            await adoption.adopt_all(report, threads)

    with redirect_stdout(sys.stderr), command_database(settings, may_create=True) as url:
        run_to_end(run(Graphs(project, only=[graph]), url))
    _finish(report)


def export(
    target: Annotated[str, typer.Option("--to", help="The PostgreSQL URL of the database to write to.")],
    graph: Annotated[str | None, typer.Option(help="Only this graph's threads.")] = None,
    threads: Threads = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Also overwrite threads that have gone their own way there.")
    ] = False,
    database_url: DatabaseUrl = None,
    data_dir: DataDir = None,
) -> None:
    """Write threads so that the stock Postgres saver reads them. Safe to repeat."""
    from waypost.db.event_loop import run_to_end
    from waypost.db.pool import Database
    from waypost.domain.settings import load_settings
    from waypost.operations.export import export_threads
    from waypost.operations.transfer_report import AT_ONCE

    report = _new_report()

    async def run(url: str) -> None:
        async with _other_database("--to", target) as other, Database(url, 2 * AT_ONCE) as db:
            await export_threads(db, other, report, graph, threads, replace=replace)

    with command_database(load_settings(database_url=database_url, data_dir=data_dir)) as url:
        run_to_end(run(url))
    _finish(report)


def _other_database(option: str, url: str) -> "Database":
    from waypost.db.pool import Database, connect
    from waypost.operations.transfer_report import AT_ONCE

    if not url.strip():  # libpq would go to its default server
        raise StartupError(f"{option}: it is empty. Give a PostgreSQL URL.")
    try:
        connect(url).close()  # a pool would not say why it cannot connect
    except StartupError as error:
        raise StartupError(f"{option}: {error.message}") from error
    return Database(url, AT_ONCE)


def _new_report() -> "Report":
    from waypost.operations.transfer_report import Report

    return Report(lambda thread_id, problem: typer.echo(f"Thread {thread_id!r}: {problem}", err=True))


def _finish(report: "Report") -> None:
    lines = [f"{outcome}: {count}" for outcome, count in sorted(report.counts.items()) if count]
    typer.echo("\n".join(lines) or "Found no threads.")
    if report.counts["failed"]:
        raise typer.Exit(1)
