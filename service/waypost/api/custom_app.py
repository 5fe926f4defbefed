"""Serves a project's own Starlette or FastAPI app (`http.app`) beside the API."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

from fastapi import FastAPI
from starlette.authentication import AuthCredentials
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.routing import BaseRoute, Match
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from waypost.api.errors import error_response
from waypost.api.routing import CALLER_IN_SCOPE, authenticate, reply
from waypost.domain.errors import StartupError, WaypostError
from waypost.runtime.calls import User
from waypost.runtime.http_app import load_app
from waypost.runtime.project import Project

_UNCLAIMED_PATH = {
    "type": "http",
    "method": "GET",
    "path": "/waypost/matched/by/catch-alls/only",
    "headers": [],
}


class CustomApp:
    def __init__(self, project: Project, spec: str, api: FastAPI) -> None:
        self._project, self._http, self._api = project, project.config.http, api
        self._app = load_app(project, spec)
        self._state: dict[str, Any] = {}
        # Its middleware is to see the API's requests too, so it is taken out and put around both.
        self._middleware, self._app.user_middleware = self._app.user_middleware, []

    def add_to_document(self, own: dict[str, Any]) -> None:
        custom = self._app.openapi() if isinstance(self._app, FastAPI) else {}
        for path, methods in custom.get("paths", {}).items():
            security: dict[str, Any] = {} if self._http.enable_custom_route_auth else {"security": []}
            described = {method: {**security, **operation} for method, operation in methods.items()}
            own["paths"][path] = {**own["paths"].get(path, {}), **described}
        for kind, entries in custom.get("components", {}).items():
            own["components"][kind] = {**entries, **own["components"].get(kind, {})}

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            try:
                state = await stack.enter_async_context(self._app.router.lifespan_context(self._app))
            except Exception as error:
                raise StartupError(f"`http.app`: {self._project.explain(error, 'its lifespan')}") from error
            self._state = dict(state or {})
            yield

    def around(self, api: ASGIApp) -> ASGIApp:
        """Middleware for the API's application."""

        async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
            is_custom, _, _ = self._destination(scope)
            if not is_custom:
                await api(scope, receive, send)
            elif await self._admit(scope, receive, send):
                await self._app(scope, receive, send)

        stack: ASGIApp = dispatch
        for factory, args, kwargs in reversed(self._middleware):
            stack = factory(stack, *args, **kwargs)

        async def enter(scope: Scope, receive: Receive, send: Send) -> None:
            scope["app"], scope["state"] = self._app, {**self._state, **scope["state"]}
            if self._http.middleware_order == "middleware_first" or await self._admit(scope, receive, send):
                await stack(scope, receive, send)

        return enter

    def _destination(self, scope: Scope) -> tuple[bool, bool, Scope]:
        """Whether the project's app serves the request, whether that needs a caller, and its route's scope."""
        custom, custom_scope = _first_match(self._app.routes, scope)
        own, own_scope = _first_match(self._api.routes, scope)
        if own and not (custom and _shadows(custom, own)):
            return False, getattr(own, "needs_caller", False), own_scope
        if not custom and any(route.matches(scope)[0] is Match.PARTIAL for route in self._api.routes):
            return False, False, {}  # for its 405
        return True, self._http.enable_custom_route_auth, custom_scope

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> bool:
        """Notes who is calling, if the request's route needs that, or else answers it with a refusal."""
        _, needs_caller, route_scope = self._destination(scope)
        if not needs_caller or CALLER_IN_SCOPE in scope:
            return True
        connection = Request if scope["type"] == "http" else HTTPConnection
        refusal: ASGIApp
        try:
            caller = await authenticate(
                connection({**scope, "path_params": route_scope.get("path_params", {})})
            )
        except WaypostError as error:
            refusal = error_response(error)
        except HTTPException as error:
            refusal = reply({"detail": error.detail}, error.status_code, error.headers)
        else:
            scope[CALLER_IN_SCOPE], scope["user"] = caller, User(caller.as_user())
            scope["auth"] = AuthCredentials(caller.permissions)
            return True
        await (refusal if scope["type"] == "http" else WebSocketClose(WS_1008_POLICY_VIOLATION))(
            scope, receive, send
        )
        return False


def _first_match(routes: Iterable[BaseRoute], scope: Scope) -> tuple[BaseRoute | None, Scope]:
    for route in routes:
        match, route_scope = route.matches(scope)
        if match is Match.FULL:
            return route, route_scope
    return None, {}


def _shadows(custom: BaseRoute, own: BaseRoute) -> bool:
    """A route replaces the API's, unless it takes any path, as a mount at `/` does for a site's files."""
    own_path = getattr(own, "path", None)
    if own_path == "/openapi.json":
        return False
    return own_path == "/" or custom.matches(dict(_UNCLAIMED_PATH))[0] is not Match.FULL
