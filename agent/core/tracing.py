"""OpenTelemetry spans. They hold ids, names from settings and counts: no question, SQL, row or error message.

The tracer is Askrow's own and never the global one, since drivers and SDKs would add spans with the text of queries.
"""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TypeAlias

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import INVALID_SPAN, NoOpTracer, Span, SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

Attributes: TypeAlias = Mapping[str, str | int | float | bool]

_W3C = TraceContextTextMapPropagator()
_tracer: Tracer = NoOpTracer()


def use_tracer(tracer: Tracer) -> None:
    global _tracer
    _tracer = tracer


def begin(name: str, kind: SpanKind, attributes: Attributes, parent: str = "") -> Span:
    """This process's first span for a job. `parent` is the `traceparent` of another's."""
    return _tracer.start_span(name, _W3C.extract({"traceparent": parent}, Context()), kind, attributes)


def traceparent(span: Span | None = None) -> str:
    """Empty while tracing is off."""
    carrier: dict[str, str] = {}
    _W3C.inject(carrier, trace.set_span_in_context(span) if span else None)
    return carrier.get("traceparent", "")


def call(name: str, attributes: Attributes) -> Span:
    """A request to another system. Outside a job, as in background work, nothing is recorded."""
    if not trace.get_current_span().is_recording():
        return INVALID_SPAN
    return _tracer.start_span(name, kind=SpanKind.CLIENT, attributes=attributes)


def calling(name: str, attributes: Attributes) -> AbstractContextManager[Span]:
    return ending(call(name, attributes))


@contextmanager
def ending(span: Span) -> Iterator[Span]:
    try:
        yield span
    except Exception as error:
        fail(span, error)
        raise
    finally:
        span.end()


@contextmanager
def current(span: Span) -> Iterator[Span]:
    """As `ending`, and what happens meanwhile belongs to it. Not for generators, which may end in another context."""
    with ending(span), trace.use_span(span, record_exception=False, set_status_on_exception=False):
        yield span


def describe(attributes: Attributes) -> None:
    trace.get_current_span().set_attributes(attributes)


def fail(span: Span, error: BaseException) -> None:
    span.set_attribute("error.type", type(error).__name__)
    span.set_status(StatusCode.ERROR)
