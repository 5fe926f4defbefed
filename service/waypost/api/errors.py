"""Errors as status codes. A body is `{"detail": "<what is wrong>"}`, and sometimes facts beside it."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.requests import ClientDisconnect

from waypost.api.routing import reply
from waypost.domain import errors

_STATUS: dict[type[errors.WaypostError], int] = {
    errors.BadRequest: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Invalid: 422,
    errors.Overloaded: 429,
    errors.Unavailable: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
_MAX_PROBLEMS = 5


def error_response(error: errors.WaypostError) -> Response:
    status = _STATUS[type(error)]
    return reply({"detail": error.message, **error.facts}, status, _HEADERS.get(status))


def add_error_handlers(app: FastAPI) -> None:
    for kind in _STATUS:
        app.exception_handler(kind)(_refused)
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(ClientDisconnect)(_gone)


async def _refused(_: Request, error: errors.WaypostError) -> Response:
    return error_response(error)


async def _malformed(_: Request, error: RequestValidationError) -> Response:
    problems: dict[str, str] = {}
    for problem in error.errors():
        where, *path = problem["loc"]
        # pydantic puts the members of a union in the path, as in `list[str]`.
        field = ".".join(str(part) for part in path if "[" not in str(part)) or where
        problems[field] = problem["msg"].removeprefix("Value error, ")
    listed = [f"{field}: {cause}" for field, cause in problems.items()][:_MAX_PROBLEMS]
    return error_response(errors.Invalid("; ".join(listed)))


async def _gone(_: Request, error: ClientDisconnect) -> Response:
    return Response(status_code=400)
