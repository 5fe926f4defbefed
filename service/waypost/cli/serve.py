"""`waypost serve`."""

import os
import signal
import sys
import threading
from typing import Annotated

import typer

from waypost.cli.options import Config, DatabaseUrl, DataDir

_EXIT_SECONDS = 3


def serve(
    config: Config = None,
    host: Annotated[
        str | None, typer.Option(help="Default: 127.0.0.1. Beyond loopback, an API key is needed.")
    ] = None,
    port: Annotated[int | None, typer.Option(help="Default: 8123.")] = None,
    database_url: DatabaseUrl = None,
    data_dir: DataDir = None,
) -> None:
    """Serve a project's graphs over HTTP."""
    from waypost.app.listener import bind
    from waypost.app.logs import configure_logs
    from waypost.domain.settings import load_settings
    from waypost.runtime.project import load_project

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # while starting: unwind, and so stop Postgres
    settings = load_settings(
        config=config, host=host, port=port, database_url=database_url, data_dir=data_dir
    )
    listener = bind(settings.host, settings.port)
    configure_logs(settings.log_level)
    project = load_project(settings.config)  # before LangGraph is imported, as it reads the environment

    from waypost.app import server

    server.serve(settings, project, listener)
    # Python would wait for a sync node that is still in its thread, though its run has been handed over.
    last_resort = threading.Timer(_EXIT_SECONDS, os._exit, [0])
    last_resort.daemon = True
    last_resort.start()
