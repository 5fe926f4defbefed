"""Exports OpenTelemetry traces, if the standard variables name a collector."""

import os

from opentelemetry import trace

from waypost.domain.errors import StartupError


def export_traces_if_asked() -> None:
    """A project that has set up a tracer provider keeps it, and gets our spans too."""
    if (
        not _variable("ENDPOINT")
        or os.environ.get("OTEL_TRACES_EXPORTER") == "none"
        or os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
        or not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
    ):
        return
    if _variable("PROTOCOL") not in ("", "http/protobuf"):
        raise StartupError(
            "OTEL_EXPORTER_OTLP_PROTOCOL: only `http/protobuf` is supported, usually on port 4318."
        )
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError as error:
        raise StartupError(
            "OTEL_EXPORTER_OTLP_ENDPOINT asks for traces. Install `waypost[otel]`, or set OTEL_TRACES_EXPORTER=none."
        ) from error
    os.environ.setdefault("OTEL_SERVICE_NAME", "waypost")
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)


def _variable(name: str) -> str:
    return os.environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or os.environ.get(
        f"OTEL_EXPORTER_OTLP_{name}", ""
    )
