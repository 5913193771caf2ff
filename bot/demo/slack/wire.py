"""The HTTP side of the fake. The standard library's server is used because a fault must be able to hang up."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from bot.demo.local.ports import LOOPBACK
from bot.demo.slack.workspace import Json


@dataclass
class Request:
    method: str
    """A Web API method, or `upload` or `respond` for those addresses."""
    key: str
    token: str
    arguments: Json | None
    """None if the body is not the JSON that it claims to be."""
    body: bytes


@dataclass
class Response:
    status: int
    body: str
    headers: dict[str, str] = field(default_factory=dict)


class Wire(ThreadingHTTPServer):
    """`answer` returns None to drop the connection."""

    request_queue_size = 512

    def __init__(self, answer: Callable[[Request], Response | None]) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.answer = answer
        self.url = f"http://{LOOPBACK}:{self.server_port}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Wire
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length") or 0)
        body = self.rfile.read(length)
        response = self.server.answer(self._request(body)) if len(body) == length else None
        if response is None:
            self.close_connection = True
            return
        content = response.body.encode()
        self.send_response(response.status)
        kind = "application/json" if response.body.startswith("{") else "text/plain"
        headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(content)), **response.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self) -> None:
        self.do_POST()

    def _request(self, body: bytes) -> Request:
        url = urlsplit(self.path)
        area, _, key = url.path.strip("/").partition("/")
        arguments: Any = dict(parse_qsl(url.query))
        if area != "upload" and body:
            try:
                is_json = self.headers.get_content_type() == "application/json"
                arguments |= json.loads(body) if is_json else dict(parse_qsl(body.decode()))
            except (ValueError, TypeError):
                arguments = None
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or (arguments or {}).get("token", "")
        return Request(area if area in ("upload", "respond") else key, key, token, arguments, body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
