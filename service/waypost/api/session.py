"""Routes that sign a browser in and out."""

from typing import Any

from fastapi import Response
from pydantic import BaseModel, Field

from waypost.api.credentials import SESSION_COOKIE, presenting, session_token
from waypost.api.routing import Call, PublicRoute, authenticate, reply, router
from waypost.domain.access import Caller, Role
from waypost.domain.errors import Unauthenticated
from waypost.domain.run_request import Body

routes = router("Session")
_without_credentials = router("Session", PublicRoute)


class SignIn(Body):
    api_key: str = Field(
        max_length=16_384,
        description="An API key, or a token that the project's own `auth` accepts.",
        examples=["wp_0123456789abcdefghijklmnopqrstuvwxyzABCDEFG"],
    )


class Session(BaseModel):
    identity: str = Field(examples=["reviewer-1"])
    role: Role
    permissions: list[str] = Field(examples=[["refunds"]])
    credentials_required: bool


@routes.get("/session", response_model=Session)
async def who_is_calling(call: Call) -> Response:
    """Who the request's credentials stand for."""
    return await _session_reply(call, call.caller)


@_without_credentials.post("/session", response_model=Session)
async def sign_in(call: Call, body: SignIn) -> Response:
    """Sets a cookie in place of the key. With it, any method but GET needs the header `x-waypost-csrf: 1`."""
    access, credential = call.service.access, body.api_key.strip()
    if not await access.credentials_required():
        return await _session_reply(call, await authenticate(call))
    if not (credential and credential.isascii() and credential.isprintable()):
        raise Unauthenticated("api_key: that is no API key.")
    response = await _session_reply(call, await authenticate(presenting(call, credential)))
    if earlier := call.cookies.get(SESSION_COOKIE):
        await access.close_session(earlier)
    max_age = int(call.service.settings.session_seconds) + 1
    response.set_cookie(
        SESSION_COOKIE, await access.open_session(credential), max_age, **_cookie_options(call)
    )
    return response


@_without_credentials.delete("/session", status_code=204)
async def sign_out(call: Call) -> Response:
    """Ends the cookie's session, if there is one."""
    if token := session_token(call):
        await call.service.access.close_session(token)
    response = Response(status_code=204)
    response.delete_cookie(SESSION_COOKIE, **_cookie_options(call))
    return response


routes.routes.extend(_without_credentials.routes)


async def _session_reply(call: Call, caller: Caller) -> Response:
    session = Session(
        identity=caller.identity,
        role=caller.role,
        permissions=list(caller.permissions),
        credentials_required=await call.service.access.credentials_required(),
    )
    return reply(session, headers={"Cache-Control": "no-store"})


def _cookie_options(call: Call) -> dict[str, Any]:
    """With no path, the browser takes the folder of the URL that it asked for, whatever a proxy made of it."""
    schemes = (
        call.scope["scheme"],
        call.headers.get("x-forwarded-proto", ""),
        call.headers.get("origin", ""),
    )
    secure = any(scheme.startswith("https") for scheme in schemes)
    return {"path": None, "secure": secure, "httponly": True, "samesite": "strict"}
