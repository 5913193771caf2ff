"""Sends a process's spans to an OpenTelemetry collector."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec

from agent.core.errors import SetupError
from agent.core.tracing import use_tracer
from workers.settings import TraceSettings

_EXPORT_SECONDS = 5
"""A collector that hangs delays a shutdown by about this, and never a question."""


def require_exporter(settings: TraceSettings) -> None:
    if settings.endpoint and not (find_spec("opentelemetry.exporter") and find_spec("opentelemetry.sdk")):
        raise SetupError("`endpoint` in [traces] needs an extra. Install Askrow as askrow[traces] or askrow[all].")


@contextmanager
def exporting(settings: TraceSettings) -> Iterator[None]:
    """It starts a thread and an HTTP client, so it comes after any fork."""
    if not settings.endpoint:
        yield
        return
    require_exporter(settings)
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    service = {"service.name": os.environ.get("OTEL_SERVICE_NAME", "askrow"), "service.version": version("askrow")}
    provider = TracerProvider(resource=Resource.create(service), shutdown_on_exit=False)
    url = settings.endpoint.rstrip("/").removesuffix("/v1/traces") + "/v1/traces"
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url, timeout=_EXPORT_SECONDS)))
    use_tracer(provider.get_tracer("askrow"))
    try:
        yield
    finally:
        provider.shutdown()
