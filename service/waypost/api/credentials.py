"""Finds a request's credentials: a key, a session's cookie, or whatever the project's `auth` reads."""

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection, Request

from waypost.domain.access import Caller
from waypost.domain.credentials import is_api_key
from waypost.domain.errors import Forbidden, Unauthenticated
from waypost.operations.access import Access

SESSION_COOKIE = "waypost_session"
CSRF_HEADER = "x-waypost-csrf"


async def identify(request: HTTPConnection, access: Access) -> Caller:
    # Either may be ours: the SDKs put a LangSmith key from the environment into `x-api-key`.
    key, bearer = request.headers.get("x-api-key", ""), ""
    if is_api_key(key):
        return await access.key_holder(key)
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and is_api_key(bearer := token.strip()):
        return await access.key_holder(bearer)

    cookie = None if key or bearer else session_token(request)
    session = await access.find_session(cookie) if cookie else None
    if isinstance(session, Caller):
        return session
    if session:
        return await identify(presenting(request, session), access)
    if access.project_auth:
        return await access.project_auth.authenticate(request)
    if cookie:
        raise Unauthenticated("The session has ended. Sign in again.")
    if key or bearer:
        raise Unauthenticated("That is no API key of this service. `waypost keys create` makes one.")
    raise Unauthenticated("Send an API key, as `x-api-key` or as a bearer token.")


def session_token(request: HTTPConnection) -> str | None:
    """A page of another origin can have the browser send the cookie, but not a header of its own choice."""
    token = request.cookies.get(SESSION_COOKIE)
    if (
        token
        and request.scope.get("method") not in ("GET", "HEAD")
        and request.headers.get(CSRF_HEADER) != "1"
    ):
        raise Forbidden(f"{CSRF_HEADER}: a request that is signed in by cookie needs this header, set to 1.")
    return token


def presenting(request: HTTPConnection, credential: str) -> HTTPConnection:
    """The request as if it had been sent with `credential`, in both of the usual places."""
    headers = MutableHeaders(raw=list(request.scope["headers"]))
    headers.update({"authorization": f"Bearer {credential}", "x-api-key": credential})
    return Request({**request.scope, "type": "http", "headers": headers.raw})
