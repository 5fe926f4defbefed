"""Says in the OpenAPI document which credentials the routes take."""

from collections.abc import Iterable
from typing import Any

from starlette.routing import BaseRoute

from waypost.api.credentials import CSRF_HEADER, SESSION_COOKIE
from waypost.api.routing import PublicRoute
from waypost.domain.project import AuthConfig

_SCHEMES = {
    "ApiKey": {"type": "apiKey", "in": "header", "name": "x-api-key"},
    "Bearer": {"type": "http", "scheme": "bearer"},
    "Session": {
        "type": "apiKey",
        "in": "cookie",
        "name": SESSION_COOKIE,
        "description": f"From `POST /session`. Any method but GET also needs the header `{CSRF_HEADER}: 1`.",
    },
}


def add_security(document: dict[str, Any], routes: Iterable[BaseRoute], auth: AuthConfig | None) -> None:
    """Waypost's own credentials, and beside them those of `auth.openapi`."""
    own = (auth.openapi if auth else None) or {}
    schemes = document.setdefault("components", {}).setdefault("securitySchemes", {})
    schemes |= _SCHEMES | own.get("securitySchemes", {})
    ours: list[dict[str, list[str]]] = [{name: []} for name in _SCHEMES]
    # Without `auth`, a service that has no key yet asks for nothing.
    document["security"] = [*own.get("security", ()), *ours, *([] if auth else [{}])]

    paths = document["paths"]
    for route in routes:
        if isinstance(route, PublicRoute) and not route.needs_caller and route.include_in_schema:
            for method in route.methods or ():
                paths[route.path_format][method.lower()]["security"] = []
    for path, methods in own.get("paths", {}).items():
        for method, security in methods.items():
            if operation := paths.get(path, {}).get(method.lower()):
                operation["security"] = [*security, *ours]
