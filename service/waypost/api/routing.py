"""What all routes share: the caller, a JSON body read with care, and a JSON reply."""

import inspect
from collections.abc import AsyncIterable, AsyncIterator, Callable, Coroutine, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any
from uuid import UUID

from fastapi import APIRouter, Path, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic.fields import FieldInfo
from sse_starlette import EventSourceResponse
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from waypost.api.credentials import identify
from waypost.api.schemas import Problem
from waypost.domain.access import LOCAL_ADMIN, Caller
from waypost.domain.encoding import encode
from waypost.domain.errors import Invalid, TooLarge, Unauthenticated, Unavailable
from waypost.domain.json_input import parse_json
from waypost.domain.json_size import check_value_count
from waypost.operations.service import Service

ThreadIdInPath = Annotated[str, Path(examples=["order-1234"])]
RunIdInPath = Annotated[UUID, Path()]

CALLER_IN_SCOPE = "waypost.caller"
_JSON_HEADER = (b"content-type", b"application/json")


class Call(Request):
    """A request, with who sent it."""

    caller: Caller

    @property
    def service(self) -> Service:
        service: Service = self.scope["state"]["service"]
        return service

    def link(self, path: str) -> str:
        """A path of the API as the client must ask for it."""
        return f"{self.scope.get('root_path', '')}{path}"

    def refuse_unknown_query(self) -> None:
        """For lists where a misspelt filter would show more than was asked for, to be answered in bulk."""
        known = self.scope["route"].query_names
        if unknown := [name for name in self.query_params if name not in known]:
            raise Invalid(f"{unknown[0]}: there is no such parameter. There are: {', '.join(sorted(known))}.")

    def page_size(self, limit: int) -> int:
        if limit > (most := self.service.settings.max_page_size):
            raise Invalid(f"limit: at most {most}.")
        return limit

    async def read_json(self) -> None:
        """Whatever the content type: `curl -d` sends that of a form. No body is as an empty object."""
        limit = self.service.settings.max_body_bytes
        chunks, size = [], int(self.headers.get("content-length", 0))
        if size <= limit:
            size = 0
            async for chunk in self.stream():
                chunks.append(chunk)
                if (size := size + len(chunk)) > limit:
                    break
        if size > limit:
            raise TooLarge(f"body: it is over the limit of {limit} bytes.")
        self._body = b"".join(chunks).strip() or b"{}"
        check_value_count(self._body, self.service.settings.max_body_values)
        self._json = parse_json(self._body, self.service.settings.max_nesting)
        self.scope["headers"] = [_JSON_HEADER, *(h for h in self.scope["headers"] if h[0] != _JSON_HEADER[0])]
        del self._headers


async def authenticate(request: HTTPConnection) -> Caller:
    """Raises a `WaypostError`, or the `HTTPException` of a project's own handler."""
    access = request.scope["state"]["service"].access
    return await identify(request, access) if await access.credentials_required() else LOCAL_ADMIN


async def _while_admitted(call: Call, events: AsyncIterable[Any]) -> AsyncIterator[Any]:
    """A stream that is joined can last for ever, but must not outlast its key or session."""
    async for event in events:
        try:
            with suppress(Unavailable):
                if await authenticate(call) != call.caller:
                    return
        except (Unauthenticated, HTTPException):
            return
        yield event


class PublicRoute(APIRoute):
    needs_caller = False

    @cached_property
    def query_names(self) -> set[str]:
        return {
            field.alias
            for each in (self.dependant, *self.dependant.dependencies)
            for field in each.query_params
        }

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle_any = super().get_route_handler()

        async def prepare_and_handle(request: Request) -> Response:
            call = Call(request.scope, request.receive)
            if "\0" in call.scope["path"] or b"%00" in call.scope["query_string"]:
                raise Invalid("The URL holds a NUL character.")
            if self.needs_caller:
                # It is there already under `http.middleware_order: auth_first`.
                call.caller = call.scope.get(CALLER_IN_SCOPE) or await authenticate(call)
            if self.body_field:
                await call.read_json()
            is_direct = self.is_direct and not call.scope["query_string"]
            response = await (self._handle_directly(call) if is_direct else handle_any(call))
            if (
                call.method == "GET"
                and isinstance(response, EventSourceResponse)
                and not call.caller.original
            ):
                response.body_iterator = _while_admitted(call, response.body_iterator)
            return response

        return prepare_and_handle

    @cached_property
    def is_direct(self) -> bool:
        """Whether, with no query, it takes only a body and text from its path. FastAPI then has nothing to solve."""
        takes, parameters = self.dependant, inspect.signature(self.endpoint).parameters
        in_path = {field.name for field in takes.path_params if _is_any_text(field.field_info)}
        optional = {name for name, each in parameters.items() if each.default is None}
        optional &= {field.name for field in takes.query_params}
        return bool(self.body_field) and set(parameters) == {"call", "body", *in_path, *optional}

    async def _handle_directly(self, call: Call) -> Response:
        assert self.body_field is not None
        body, problems = self.body_field.validate(await call.json(), loc=("body",))
        if problems:
            raise RequestValidationError(problems)
        response: Response = await self.endpoint(call=call, body=body, **call.path_params)
        return response


class Route(PublicRoute):
    needs_caller = True


def _is_any_text(field: FieldInfo) -> bool:
    return field.annotation is str and not field.metadata


def router(tag: str, route_class: type[APIRoute] = Route) -> APIRouter:
    refused = {"model": Problem, "description": "Refused. `detail` names the field and the cause."}
    return APIRouter(tags=[tag], route_class=route_class, responses={"4XX": refused})


def reply(value: Any, status_code: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encode(value), status_code, headers, "application/json")
