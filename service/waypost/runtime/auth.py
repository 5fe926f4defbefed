"""Calls a project's own `langgraph_sdk.Auth` handlers."""

import hashlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, cast
from uuid import UUID

from langgraph_sdk import Auth
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from waypost.domain.access import Caller
from waypost.domain.credentials import Presented, names_a_credential
from waypost.domain.errors import Forbidden, StartupError, Unauthenticated, WaypostError
from waypost.domain.project import AuthConfig
from waypost.runtime.auth_users import AuthUser, caller_from
from waypost.runtime.memo import Memo
from waypost.runtime.project import Project

_ABOUT_THE_SENDER: dict[str, Callable[[HTTPConnection], Any]] = {
    "headers": lambda request: dict(request.scope["headers"]),
    "authorization": lambda request: request.headers.get("authorization"),
}
_ABOUT_THE_TARGET: dict[str, Callable[[HTTPConnection], Any]] = {
    "request": lambda request: request,
    "path": lambda request: request.scope["path"],
    "method": lambda request: request.scope.get("method", "GET"),
    "path_params": lambda request: dict(request.path_params),
    "query_params": lambda request: dict(request.query_params),
}
_PARAMETERS = _ABOUT_THE_SENDER | _ABOUT_THE_TARGET
_IDS = ("thread_id", "run_id", "assistant_id", "cron_id")
_CACHE_SECONDS = 60
_CACHE_SIZE = 1000


class HandlerFailed(Exception):
    """Stands in for a handler's own exception, whose message may quote a credential."""


class ProjectAuth:
    def __init__(self, project: Project, config: AuthConfig) -> None:
        auth = project.load(config.path)
        if not isinstance(auth, Auth):
            raise StartupError(f"`{config.path}` is a {type(auth).__name__}, not a `langgraph_sdk.Auth`.")
        if auth._authenticate_handler is None:
            raise StartupError(f"`{config.path}` has no `@auth.authenticate` handler.")
        self._project = project
        self._config = config
        self._authenticate = auth._authenticate_handler
        self._parameters = _parameters_of(self._authenticate)
        self._handlers = {**auth._handlers, ("*", "*"): auth._global_handlers}
        self._cache: Memo[Caller] | None = None
        if cache := config.cache:
            self._cache = Memo(cache.ttl_seconds or _CACHE_SECONDS, cache.max_size or _CACHE_SIZE)

    async def authenticate(self, request: HTTPConnection) -> Caller:
        if self._cache and (key := self._cache_key(request)):
            return await self._cache.get(key, partial(self._ask_who, request))
        return await self._ask_who(request)

    async def authorize(
        self, caller: Caller, resource: str, action: str, value: dict[str, Any]
    ) -> Mapping[str, Any] | None:
        """Runs the most specific handler, which may change `value`. Returns its filter."""
        wanted = ((resource, action), (resource, "*"), ("*", action), ("*", "*"))
        handler = next((found[-1] for key in wanted if (found := self._handlers.get(key))), None)
        if handler is None:
            return None
        user = caller.original or AuthUser(caller.as_user())  # a cron has no request behind it
        context = Auth.types.AuthContext(
            list(caller.permissions), cast(Any, user), cast(Any, resource), cast(Any, action)
        )
        with _ids_as_uuids(value), self._explained(user.presented, Forbidden):
            verdict = await handler(ctx=context, value=value)
            if verdict is False:
                raise Forbidden(f"The project's `auth` does not let you `{action}` on `{resource}`.")
            return None if verdict is None or verdict is True else _checked_filter(verdict)

    async def _ask_who(self, request: HTTPConnection) -> Caller:
        presented = Presented([*request.headers.items(), *request.query_params.multi_items()])
        call = partial(self._authenticate, **{name: _PARAMETERS[name](request) for name in self._parameters})
        with self._explained(presented, Unauthenticated):
            user = call() if inspect.iscoroutinefunction(call) else await run_in_threadpool(call)
            return caller_from(await user if inspect.isawaitable(user) else user, presented)

    def _cache_key(self, request: HTTPConnection) -> bytes | None:
        """Credentials always count, so that sending a listed header alone cannot fetch someone's entry."""
        assert self._config.cache is not None
        listed = {name.lower() for name in self._config.cache.cache_keys}
        if listed and listed.isdisjoint(request.headers):
            return None
        parts: list[Any] = [
            (name, value)
            for name, value in request.headers.items()
            if not listed or name in listed or names_a_credential(name)
        ]
        if not self._parameters.isdisjoint(_ABOUT_THE_TARGET):
            parts += (request.scope.get(name) for name in ("method", "path", "query_string"))
        return hashlib.sha256(repr(parts).encode()).digest()

    @contextmanager
    def _explained(self, presented: Presented, refusal: type[WaypostError]) -> Iterator[None]:
        try:
            yield
        except (WaypostError, HTTPException):
            raise
        except Auth.exceptions.HTTPException as error:
            raise HTTPException(error.status_code, error.detail, error.headers) from None
        except AssertionError as error:
            raise refusal(str(error) or "The project's `auth` refused the request.") from None
        except Exception as error:
            raise HandlerFailed(presented.redact(self._project.explain(error, self._config.path))) from None


def _parameters_of(handler: Callable[..., Any]) -> set[str]:
    parameters = inspect.signature(handler).parameters
    for name, parameter in parameters.items():
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name not in _PARAMETERS and parameter.default is parameter.empty and not is_variadic:
            raise StartupError(
                f"The `@auth.authenticate` handler asks for `{name}`. It may ask for: {', '.join(_PARAMETERS)}."
            )
    return parameters.keys() & _PARAMETERS.keys()


@contextmanager
def _ids_as_uuids(value: dict[str, Any]) -> Iterator[None]:
    """Handlers are written for UUIDs. An id that is none stays text."""
    ids = {name: value[name] for name in _IDS if isinstance(value.get(name), str)}
    for name, text in ids.items():
        with suppress(ValueError):
            if str(parsed := UUID(text)) == text:
                value[name] = parsed
    yield
    value.update(ids)


def _checked_filter(verdict: Any) -> Mapping[str, Any]:
    if not isinstance(verdict, Mapping):
        raise TypeError(f"a handler returns None, True, False or a filter, not a {type(verdict).__name__}")
    for key, wanted in verdict.items():
        operators = [name for name in wanted if name.startswith("$")] if isinstance(wanted, dict) else []
        if key.startswith("$") or (operators and list(wanted) not in (["$eq"], ["$contains"])):
            raise TypeError(f"the filter on `{key}` must be a value, or one of `$eq` and `$contains`")
    return verdict
