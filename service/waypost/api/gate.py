"""Turns away other sites' pages, names each request in the log, and keeps internal errors there."""

import ipaddress
import re
import secrets
import time
from contextlib import suppress
from urllib.parse import urlsplit

import structlog
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from waypost.api.errors import error_response
from waypost.api.routing import reply
from waypost.domain.credentials import names_a_credential
from waypost.domain.errors import Forbidden, Unavailable
from waypost.domain.project import CorsConfig

_LOCAL_PAGES = r"https?://(localhost|[a-z0-9.-]+\.localhost|127\.0\.0\.1|\[::1\])(:\d+)?"
_EXPOSED = [
    "content-location",
    "location",
    "retry-after",
    "x-pagination-next",
    "x-pagination-total",
    "x-request-id",
]
_USUAL_HOST = re.compile(rb"(localhost|127\.0\.0\.1)(:\d+)?")
_REQUEST_ID = re.compile(rb"[\w.:;=/+@|-]{1,128}")
_MAX_LOGGED_HEADER = 256

logger = structlog.get_logger()


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")


class Gate:
    def __init__(self, app: ASGIApp, cors: CorsConfig) -> None:
        self._app = app
        self._with_cors = CORSMiddleware(
            app,
            allow_origins=cors.allow_origins,
            allow_origin_regex="|".join(
                f"(?:{each})" for each in (_LOCAL_PAGES, cors.allow_origin_regex) if each
            ),
            allow_methods=cors.allow_methods or ["*"],
            allow_headers=cors.allow_headers or ["*"],
            allow_credentials=cors.allow_credentials,
            expose_headers=[*_EXPOSED, *cors.expose_headers],
            max_age=cors.max_age,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":  # a WebSocket, which a browser lets any page open
            await (await self._way_in(scope, dict(scope["headers"])))(scope, receive, send)
            return
        raw, began, status = dict(scope["headers"]), time.perf_counter(), None
        given = raw.get(b"x-request-id", b"")
        request_id = given.decode() if _REQUEST_ID.fullmatch(given) else secrets.token_hex(8)
        structlog.contextvars.bind_contextvars(request_id=request_id, **_headers_for_log(scope))

        async def with_request_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                if all(name != b"x-request-id" for name, _ in message.get("headers", ())):
                    message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id.encode())]
            await send(message)

        where = {
            "method": scope["method"],
            "path": scope["path"],
        }  # not the query, which may hold a key or text
        try:
            app = await self._way_in(scope, raw)
            await app(scope, receive, with_request_id)
        except Exception:
            logger.exception("A request failed", **where)
            if status is None:
                detail = f"Internal error. The server's log has the cause, under request id {request_id}."
                await reply({"detail": detail}, 500)(scope, receive, with_request_id)
        logger.debug("A request ended", **where, status=status, seconds=round(time.perf_counter() - began, 4))

    async def _way_in(self, scope: Scope, raw: dict[bytes, bytes]) -> ASGIApp:
        if b"origin" not in raw and _USUAL_HOST.fullmatch(raw.get(b"host", b"")):
            return self._app
        headers = Headers(scope=scope)
        try:
            await self._check_host(scope, headers)
            self._check_origin(headers)
        except (Forbidden, Unavailable) as error:
            return error_response(error)
        return self._with_cors

    async def _check_host(self, scope: Scope, headers: Headers) -> None:
        """With no key to ask for, a site could reach the service by pointing its own name at this machine."""
        host = headers.get("host", "localhost")
        with suppress(ValueError):
            if is_loopback(urlsplit(f"//{host}").hostname or ""):
                return
        if not await scope["state"]["service"].access.credentials_required():
            raise Forbidden(f"Host: `{host}` is not this machine. Use localhost, or create an API key.")

    def _check_origin(self, headers: Headers) -> None:
        origin = headers.get("origin")
        if origin is None or self._with_cors.is_allowed_origin(origin):
            return
        if (
            origin.partition("://")[2] != headers.get("host")
            and headers.get("sec-fetch-site") != "same-origin"
        ):
            raise Forbidden(
                f"Origin: pages of `{origin}` are not allowed. List it in `http.cors.allow_origins`."
            )


def _headers_for_log(scope: Scope) -> dict[str, dict[str, str]]:
    patterns = scope["state"]["service"].config.http.logging_headers
    if not patterns.includes:
        return {}
    logged = {
        name: value[:_MAX_LOGGED_HEADER]
        for name, value in Headers(scope=scope).items()
        if patterns.allows(name) and not names_a_credential(name)
    }
    return {"headers": logged} if logged else {}
