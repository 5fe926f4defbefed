"""Serves the dashboard's files. Every URL in them is relative, so they work under any path prefix."""

import mimetypes
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_FILES = Path(__file__).parent / "static"
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses `innerHTML` and its like, so text cannot become markup even by mistake.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # modules of two versions must not meet after an upgrade
}


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


async def _page(_: Request) -> Response:
    return FileResponse(_FILES / "index.html", headers=_HEADERS)


def routes() -> list[BaseRoute]:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain
    return [
        Route("/", RedirectResponse("ui"), methods=["GET"]),
        Route("/ui", _page),
        Route("/ui/", RedirectResponse("../ui"), methods=["GET"]),
        Mount("/ui", _Assets(directory=_FILES)),
    ]
