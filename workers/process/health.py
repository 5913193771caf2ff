"""A worker's liveness probe."""

import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agent.core.errors import SetupError


class Probe(ThreadingHTTPServer):
    """The supervisor takes the port, and each dispatcher in turn answers on it. Without one, a probe times out."""

    alive: Callable[[], bool]

    def __init__(self, host: str, port: int) -> None:
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise SetupError(
                f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
            ) from None

    def serve(self, alive: Callable[[], bool]) -> None:
        """Answers `GET /healthz` from a thread, for as long as the process lives."""
        self.alive = alive
        threading.Thread(target=self.serve_forever, name="health", daemon=True).start()

    def handle_error(self, request: object, client_address: object) -> None:
        """A prober that has given up is no fault of the worker's."""


class _Handler(BaseHTTPRequestHandler):
    server: Probe
    timeout = 5

    def do_GET(self) -> None:
        status = HTTPStatus.OK if self.server.alive() else HTTPStatus.SERVICE_UNAVAILABLE
        self.send_response(status if self.path.partition("?")[0] == "/healthz" else HTTPStatus.NOT_FOUND)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Probes come every few seconds, and would drown the log."""
