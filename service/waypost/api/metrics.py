"""What monitoring sees: the route that Prometheus reads, and which requests are traced."""

from fastapi import Response
from fastapi.responses import PlainTextResponse
from fastapi.telemetry import TelemetryConfig
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.types import ASGIApp, Receive, Scope, Send

from waypost.api.routing import Call, reply, router
from waypost.operations.metrics import exposition

_MONITORING_PATHS = ("/ok", "/ready", "/metrics")

# One span for each request. FastAPI's log records would carry exceptions' messages.
TELEMETRY: TelemetryConfig = {
    "operation_spans": False,
    "logs": False,
    "metrics": False,
    "exclude": lambda scope: scope["path"].removeprefix(scope.get("root_path", "")) in _MONITORING_PATHS,
}

routes = router("Service")


@routes.get("/metrics", response_class=PlainTextResponse)
async def metrics(call: Call) -> Response:
    """In Prometheus's text format. For an admin, or a caller with the permission `metrics`."""
    return Response(await exposition(call.service, call.caller), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def only_health_and_metrics(app: ASGIApp, mount_prefix: str) -> ASGIApp:
    async def narrowed(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].removeprefix(mount_prefix) in _MONITORING_PATHS:
            await app(scope, receive, send)
        else:
            detail = "This process has the role `worker`, and answers only /ok, /ready and /metrics."
            await reply({"detail": detail}, 404)(scope, receive, send)

    return narrowed
