"""The start of `waypost serve`: what fails quickly comes first, and the slow things happen side by side."""

import gc

from waypost.app.banner import Announcer
from waypost.app.database import database_in_background
from waypost.app.listener import bind
from waypost.app.logs import configure_logs
from waypost.app.shutdown import Shutdown
from waypost.domain.settings import Settings
from waypost.runtime.project import load_project, read_project


def launch(settings: Settings, shutdown: Shutdown) -> None:
    listener = bind(settings.host, settings.port)
    configure_logs(settings.log_level, settings.log_format)
    supervised = settings.workers > 1 or settings.reload
    # LangGraph reads the project's `env` on import. A supervisor leaves it to each process that it starts.
    project = read_project(settings.config) if supervised else load_project(settings.config)
    database_url = database_in_background(settings, shutdown.resources)

    if supervised:
        from waypost.app.supervisor import Supervisor

        gc.enable()
        Supervisor(settings, project, listener).run(database_url, shutdown)
    else:
        from waypost.app.server import serve

        serve(settings, project, listener, database_url, shutdown, Announcer())
