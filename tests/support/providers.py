"""A model provider on loopback that answers in OpenAI's or Anthropic's form, by the path, and records the wire."""

import json
import select
import threading
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
"""A reply that never comes. `Provider.hung_up` is set when the client closes its connection."""


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    port: int


@dataclass
class Raw:
    status: int
    body: object
    headers: dict = field(default_factory=dict)


def refusal(status, message, **headers):
    return Raw(status, {"error": {"message": message}}, {name.replace("_", "-"): v for name, v in headers.items()})


class Provider(ThreadingHTTPServer):
    """`respond(request)` gives text, a `(tool, arguments)` pair, a `Raw` or `HANG`."""

    def __init__(self, respond=lambda request: "OK"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.requests = []
        self.hanging = threading.Event()
        self.hung_up = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, self.client_address[1])
        self.server.requests.append(request)
        reply = self.server.respond(request)
        if reply is HANG:
            self.server.hanging.set()
            if select.select([self.connection], [], [], 120)[0]:
                self.server.hung_up.set()
            self.close_connection = True
            return
        if not isinstance(reply, Raw):
            form = _embeddings if "/embeddings" in self.path else _message if "/messages" in self.path else _completion
            reply = Raw(200, form(body, reply))
        is_page = isinstance(reply.body, str)
        content = (reply.body if is_page else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        for name, value in {"Content-Length": len(content), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def _completion(body, reply):
    message = {"role": "assistant", "content": reply}
    if not isinstance(reply, str):
        function = {"name": reply[0], "arguments": json.dumps(reply[1])}
        call = {"id": f"call{len(body['messages'])}", "type": "function", "function": function}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


def _message(body, reply):
    block = {"type": "text", "text": reply}
    if not isinstance(reply, str):
        block = {"type": "tool_use", "id": "toolu_1", "name": reply[0], "input": reply[1]}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [block],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }


def _embeddings(body, reply):
    vectors = [[byte - 127.5 for byte in zlib.crc32(text.encode()).to_bytes(4)] for text in body["input"]]
    data = [{"object": "embedding", "index": place, "embedding": vector} for place, vector in enumerate(vectors)]
    return {"object": "list", "model": body["model"], "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}
