"""The bot's HTTP server: each platform's routes, and those that an operator's probes use."""

import signal
import socket
import sys
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Protocol

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from agent.core.errors import AskrowError, SetupError
from workers.intake import Intake

MAX_BODY_BYTES = 1_000_000
NOT_STORED = "I can't take that right now, because my queue is down. Please try again in a minute."
"""For a command or a press, which no platform sends a second time."""
STOPPING = threading.Event()
"""Set once the bot takes no more requests, so that those which only wait can end before they are cut off."""


class Receiver(Protocol):
    """A platform's inbound half."""

    routes: list[Route]

    def ready(self) -> bool: ...

    def close(self) -> None: ...


def application(intake: Intake, receivers: Sequence[Receiver]) -> Starlette:
    async def healthz(request: Request) -> Response:
        # Says nothing of Redis: restarting the bot would not mend it.
        return PlainTextResponse("ok")

    def readyz(request: Request) -> Response:
        if not intake.ready():
            return PlainTextResponse("Redis is not reachable", 503)
        if not all(receiver.ready() for receiver in receivers):
            return PlainTextResponse("not connected to the chat platform", 503)
        return PlainTextResponse("ok")

    def metrics(request: Request) -> Response:
        try:
            return Response(intake.metrics(), media_type="text/plain; version=0.0.4; charset=utf-8")
        except AskrowError:
            return PlainTextResponse("Redis is not reachable", 503)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        yield
        for receiver in receivers:
            receiver.close()

    probes = [Route("/healthz", healthz), Route("/readyz", readyz), Route("/metrics", metrics)]
    return Starlette(routes=[*(route for each in receivers for route in each.routes), *probes], lifespan=lifespan)


async def read_body(request: Request) -> bytes:
    """Anyone can send to these routes, so a body is refused as soon as it is longer than any platform's."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise HTTPException(413)
    except ClientDisconnect:
        raise HTTPException(400) from None
    return bytes(body)


def listen(host: str, port: int) -> socket.socket:
    """Bound before anything else starts, so that a port in use is a plain error."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SetupError(f"Cannot listen on {host}:{port} ({error.strerror}). Try another --port or --host.") from None
    # Connections inherit this. Without it, a response's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        STOPPING.set()
        await super().shutdown(sockets)


def serve(app: Starlette, listener: socket.socket) -> None:
    """Until SIGTERM or Ctrl-C. Requests in progress are finished first."""
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,  # Longer than a load balancer's, or it would reuse connections as they close.
        timeout_graceful_shutdown=10,
    )
    # Once it has shut down, uvicorn raises the signal again, which would make an orderly stop look like a failure.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    _Server(config).run([listener])
