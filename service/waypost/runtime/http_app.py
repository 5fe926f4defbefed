"""Loads the app that `http.app` names."""

from starlette.applications import Starlette

from waypost.domain.errors import StartupError
from waypost.runtime.project import Project


def load_app(project: Project, spec: str) -> Starlette:
    try:
        app = project.load(spec)
    except StartupError as error:
        raise StartupError(f"`http.app`: {error.message}") from error
    if not isinstance(app, Starlette):
        raise StartupError(f"`http.app`: expected a Starlette or FastAPI app, but got {type(app).__name__}.")
    return app
