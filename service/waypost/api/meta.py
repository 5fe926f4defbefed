"""Routes about the service itself."""

from functools import cache
from importlib.metadata import version

from fastapi import Response
from pydantic import BaseModel

from waypost.api.routing import Call, PublicRoute, reply, router
from waypost.api.schemas import Problem
from waypost.domain.errors import NotFound, Unavailable

health = router("Service", PublicRoute)
routes = router("Service")

_FEATURES = ("assistants", "crons", "strict_resume", "stream_lifecycle", "stream_namespaces")


class Ok(BaseModel):
    ok: bool = True


class Info(BaseModel):
    version: str
    langgraph_py_version: str
    flags: dict[str, bool]
    host: dict[str, str]


@health.get("/ok", response_model=Ok)
async def liveness() -> Response:
    """Whether the process answers. It does not ask the database."""
    return reply(Ok())


@health.get("/ready", response_model=Ok, responses={503: {"model": Problem}})
async def readiness(call: Call) -> Response:
    """Whether to send requests here: the database answers, and the process is not shutting down."""
    if call.service.worker.draining:
        raise Unavailable("The server is shutting down.")
    await call.service.db.value("SELECT 1")
    return reply(Ok())


@routes.get("/info", response_model=Info)
async def info() -> Response:
    return reply(_info())


@routes.post("/threads/{thread_id}/commands", include_in_schema=False)
@routes.post("/threads/{thread_id}/stream/events", include_in_schema=False)
async def protocol_v2() -> Response:
    """Its clients show this text, where a bare 404 would look like a missing thread."""
    raise NotFound(
        "Protocol v2 is not supported. Use `runs.stream`, or `useStream` from `@langchain/langgraph-sdk/react`."
    )


@cache
def _info() -> Info:
    return Info(
        version=version("waypost"),
        langgraph_py_version=version("langgraph"),
        flags=dict.fromkeys(_FEATURES, True),
        host={"kind": "self-hosted", "name": "waypost"},
    )
