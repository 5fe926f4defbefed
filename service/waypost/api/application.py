"""The HTTP application."""

import re
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import cached_property
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Response
from starlette.routing import BaseRoute
from starlette.types import Receive, Scope, Send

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
from waypost.api.custom_app import CustomApp
from waypost.api.errors import add_error_handlers
from waypost.api.gate import Gate
from waypost.api.routing import reply, router
from waypost.api.security_schemes import add_security
from waypost.api.shortcut import Shortcut
from waypost.operations.service import Service

_DESCRIPTION = (
    "Runs LangGraph graphs durably. It speaks the LangGraph server protocol, so the official SDKs work."
)
# Routes are tried in order, so the busiest come first.
_MODULES = (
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
)
_PATHS_BY_FLAG = {
    "disable_assistants": r"/assistants",
    "disable_threads": r"/threads(?!/[^/]+/runs)",
    "disable_runs": r"(/threads/[^/]+)?/runs",
    "disable_store": r"/store",
    "disable_meta": r"/(info|metrics|openapi\.json)$",
}
_PROBES = ("/ok", "/ready")


class Application:
    def __init__(self, service: Service, pages: list[BaseRoute]) -> None:
        self._service, http = service, service.config.http
        self._prefix = http.mount_prefix
        # The interactive pages would load their scripts from elsewhere.
        self._api = api = FastAPI(
            title="Waypost",
            version=version("waypost"),
            description=_DESCRIPTION,
            openapi_url=None,
            telemetry=metrics.TELEMETRY,
        )
        add_error_handlers(api)
        self._custom = CustomApp(service.graphs.project, http.app, api) if http.app else None
        if self._custom:
            api.add_middleware(self._custom.around)
        api.add_middleware(Gate, cors=http.cors)

        document = router("Service")
        document.add_api_route("/openapi.json", self._send_document, include_in_schema=False)
        routes = [route for module in _MODULES for route in module.routes.routes]
        disabled = [paths for flag, paths in _PATHS_BY_FLAG.items() if getattr(http, flag)]
        api.router.routes += [
            route
            for route in (*routes, *document.routes, *meta.health.routes, *pages)
            if not any(re.match(paths, getattr(route, "path", "")) for paths in disabled)
        ]
        # A project's own middleware has to see every request.
        self._entry = api if self._custom else Shortcut(api, http.cors)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope.setdefault("state", {})["service"] = self._service
        if self._prefix and scope["path"] not in _PROBES:
            if not f"{scope['path']}/".startswith(f"{self._prefix}/"):
                detail = f"Not found. This service answers under `{self._prefix}`."
                await reply({"detail": detail}, 404)(scope, receive, send)
                return
            scope["root_path"] = self._prefix
            # The SDKs reconnect by appending `Location` to their base URL, and both have the prefix.
            if scope["path"].startswith(f"{self._prefix * 2}/threads/"):
                scope["path"] = scope["path"].removeprefix(self._prefix)
        await self._entry(scope, receive, send)

    def lifespan(self) -> AbstractAsyncContextManager[None]:
        """That of the project's own app. Graphs may use what it sets up, so it is to outlast every run."""
        return self._custom.lifespan() if self._custom else nullcontext()

    async def _send_document(self) -> Response:
        return reply(self._document)

    @cached_property
    def _document(self) -> dict[str, Any]:
        document = self._api.openapi()
        if self._custom:
            self._custom.add_to_document(document)
        add_security(document, self._api.routes, self._service.config.auth)
        return {**document, "servers": [{"url": self._prefix}]} if self._prefix else document


def create_app(service: Service, pages: list[BaseRoute]) -> Application:
    return Application(service, pages)
