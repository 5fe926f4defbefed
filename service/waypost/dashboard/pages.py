"""Serves the dashboard's files."""

from starlette.routing import BaseRoute


def routes() -> list[BaseRoute]:
    return []
