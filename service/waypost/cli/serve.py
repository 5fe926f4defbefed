"""`waypost serve`."""

import gc
from typing import Annotated, Literal

import typer

from waypost.cli.options import Config, DatabaseUrl, DataDir


def serve(
    config: Config = None,
    host: Annotated[
        str | None, typer.Option(help="Default: 127.0.0.1. Beyond loopback, an API key is needed.")
    ] = None,
    port: Annotated[int | None, typer.Option(help="Default: 8123.")] = None,
    database_url: DatabaseUrl = None,
    data_dir: DataDir = None,
    workers: Annotated[
        int | None, typer.Option(help="How many processes share the port; one for each core. Default: 1.")
    ] = None,
    role: Annotated[
        Literal["all", "api", "worker"] | None,
        typer.Option(help="Answer requests, execute runs, or both. Default: all."),
    ] = None,
    reload: Annotated[
        bool, typer.Option("--reload", help="Start again when the project's code changes. For development.")
    ] = False,
) -> None:
    """Serve a project's graphs over HTTP."""
    from waypost.app.shutdown import Shutdown

    with Shutdown() as shutdown:
        gc.disable()  # until the server is up: importing makes many objects and little garbage

        from waypost.app.launch import launch
        from waypost.domain.settings import load_settings

        settings = load_settings(
            config=config,
            host=host,
            port=port,
            database_url=database_url,
            data_dir=data_dir,
            workers=workers,
            role=role,
            reload=reload or None,
        )
        launch(settings, shutdown)
