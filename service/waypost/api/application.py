"""The HTTP application."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api import (
    assistants,
    audit,
    crons,
    meta,
    metrics,
    reviews,
    run_batches,
    run_creation,
    runs,
    session,
    state,
    store,
    thread_search,
    thread_stream,
    thread_upkeep,
    threads,
)
from waypost.api.errors import add_error_handlers
from waypost.api.gate import Gate
from waypost.operations.service import Service

_DESCRIPTION = (
    "Runs LangGraph graphs durably. It speaks the LangGraph server protocol, so the official SDKs work."
)


def create_app(service: Service, pages: list[BaseRoute]) -> ASGIApp:
    # The interactive pages would load their scripts from elsewhere.
    app = FastAPI(
        title="Waypost", version=version("waypost"), description=_DESCRIPTION, docs_url=None, redoc_url=None
    )
    add_error_handlers(app)
    app.add_middleware(Gate, cors=service.config.http.cors)
    # Routes are tried in order, so the busiest come first.
    for module in (
        run_creation,
        threads,
        state,
        runs,
        reviews,
        thread_search,
        thread_stream,
        thread_upkeep,
        run_batches,
        assistants,
        crons,
        store,
        audit,
        session,
        metrics,
        meta,
    ):
        app.router.routes += module.routes.routes
    app.router.routes += [*meta.health.routes, *pages]

    async def with_service(scope: Scope, receive: Receive, send: Send) -> None:
        scope.setdefault("state", {})["service"] = service
        await app(scope, receive, send)

    return with_service
