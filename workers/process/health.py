"""A worker's liveness probe."""

import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from agent.core.errors import SetupError


def serve_health(host: str, port: int, alive: Callable[[], bool]) -> ThreadingHTTPServer:
    """Answers `GET /healthz` from a thread, for as long as the process lives."""

    class Probe(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            status = HTTPStatus.OK if alive() else HTTPStatus.SERVICE_UNAVAILABLE
            self.send_response(status if self.path.partition("?")[0] == "/healthz" else HTTPStatus.NOT_FOUND)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            """Probes come every few seconds, and would drown the log."""

    try:
        server = ThreadingHTTPServer((host, port), Probe)
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host."
        ) from None
    threading.Thread(target=server.serve_forever, name="health", daemon=True).start()
    return server
