"""Takes the busiest requests to their routes past FastAPI's layers, which only trace them."""

from fastapi import FastAPI, Request
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.types import Receive, Scope, Send

from waypost.api.gate import Gate
from waypost.api.routing import PublicRoute
from waypost.domain.project import CorsConfig
from waypost.worker.spans import is_tracing


class Shortcut:
    def __init__(self, api: FastAPI, cors: CorsConfig) -> None:
        self._api = api
        self._posts = [
            route
            for route in api.routes
            if isinstance(route, PublicRoute) and "POST" in (route.methods or ())
        ]
        self._handlers = {route.path: route.get_route_handler() for route in self._posts if route.is_direct}
        self._gate = Gate(ExceptionMiddleware(self._answer, api.exception_handlers), cors)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._gate if self._finds_route(scope) else self._api)(scope, receive, send)

    def _finds_route(self, scope: Scope) -> bool:
        if scope.get("method") != "POST" or scope["query_string"] or is_tracing():
            return False
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        for route in self._posts:
            if match := route.path_regex.match(path):
                if route.is_direct:
                    scope.update(app=self._api, route=route, path_params=match.groupdict())
                return route.is_direct
        return False

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self._handlers[scope["route"].path](Request(scope, receive))
        await response(scope, receive, send)
