"""The HTTP application."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api import assistants, meta, run_creation, runs, state, thread_search, threads
from waypost.api.errors import add_error_handlers
from waypost.api.gate import Gate
from waypost.operations.service import Service

_DESCRIPTION = (
    "Runs LangGraph graphs durably. It speaks the LangGraph server protocol, so the official SDKs work."
)


def create_app(service: Service) -> ASGIApp:
    # The interactive pages would load their scripts from elsewhere.
    app = FastAPI(
        title="Waypost", version=version("waypost"), description=_DESCRIPTION, docs_url=None, redoc_url=None
    )
    add_error_handlers(app)
    app.add_middleware(Gate, cors=service.config.http.cors)
    # Routes are tried in order, so the busiest come first.
    for module in (run_creation, threads, state, runs, thread_search, assistants, meta):
        app.router.routes += module.routes.routes
    app.router.routes += meta.health.routes

    async def with_service(scope: Scope, receive: Receive, send: Send) -> None:
        scope.setdefault("state", {})["service"] = service
        await app(scope, receive, send)

    return with_service
