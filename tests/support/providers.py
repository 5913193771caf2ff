"""A model provider on loopback that answers in each provider's form, by the path, and records the wire."""

import json
import select
import threading
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer

SEALED = "c2VhbGVkMTIzNDU2Nzg5MDEy"
"""Stands for a model's signed or encrypted reasoning."""
HANG = object()
"""A reply that never comes. `Provider.hung_up` is set when the client closes its connection."""
TRICKLE = object()
"""The same, but the reply begins, and a space follows now and then."""


@dataclass
class Ended:
    """Text that ends for a reason, in the provider's words."""

    text: str
    reason: str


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


class Provider(LoopbackServer):
    """`respond(request)` gives text, a `(tool, arguments)` pair, an `Ended`, a `Raw`, `HANG` or `TRICKLE`."""

    request_queue_size = 512

    def __init__(self, respond=lambda request: "OK"):
        super().__init__(_Handler)
        self.respond = respond
        self.requests = []
        self.hanging = threading.Event()
        self.hung_up = threading.Event()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, self.client_address[1])
        self.server.requests.append(request)
        reply = self.server.respond(request)
        if reply is HANG or reply is TRICKLE:
            return self._stall(reply is TRICKLE)
        if not isinstance(reply, Raw):
            form = next(form for mark, form in _FORMS.items() if mark in self.path)
            reply = Raw(200, form(body, *((reply.text, reply.reason) if isinstance(reply, Ended) else (reply,))))
        is_page = isinstance(reply.body, str)
        content = (reply.body if is_page else json.dumps(reply.body)).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        for name, value in {"Content-Length": len(content), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        return None

    def _stall(self, trickles):
        self.close_connection = True
        self.server.hanging.set()
        if trickles:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 99999\r\n\r\n")
        for _ in range(2400):
            if select.select([self.connection], [], [], 0.05)[0]:
                self.server.hung_up.set()
                return
            self.wfile.write(b" " * trickles)

    def log_message(self, *arguments):
        pass


def _completion(body, reply, reason="stop"):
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
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }


def _message(body, reply, reason="end_turn"):
    block = {"type": "text", "text": reply}
    if not isinstance(reply, str):
        block = {"type": "tool_use", "id": "toolu_1", "name": reply[0], "input": reply[1]}
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": [{"type": "thinking", "thinking": "Hm.", "signature": SEALED}, block],
        "stop_reason": reason,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }


def _embeddings(body, reply):
    vectors = [[byte - 127.5 for byte in zlib.crc32(text.encode()).to_bytes(4)] for text in body["input"]]
    data = [{"object": "embedding", "index": place, "embedding": vector} for place, vector in enumerate(vectors)]
    return {"object": "list", "model": body["model"], "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}


def _response(body, reply, reason=None):
    if not isinstance(reply, str):
        item = {"type": "function_call", "call_id": "call_1", "name": reply[0], "arguments": json.dumps(reply[1])}
    else:
        part = {"type": "refusal", "refusal": reply} if reason == "refusal" else {"type": "output_text", "text": reply}
        item = {"type": "message", "role": "assistant", "content": [part]}
    thought = {"type": "reasoning", "id": "rs_1", "summary": []}
    if "reasoning.encrypted_content" in body.get("include", ()):
        thought["encrypted_content"] = SEALED
    is_cut = reason not in (None, "refusal")
    return {
        "id": "resp_1",
        "object": "response",
        "model": body["model"],
        "status": "incomplete" if is_cut else "completed",
        "incomplete_details": {"reason": reason} if is_cut else None,
        "output": [thought, {"id": "item_1", **item}],
        "usage": {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110},
    }


def _gemini(body, reply, reason="STOP"):
    part = {"text": reply} if isinstance(reply, str) else {"functionCall": {"name": reply[0], "args": reply[1]}}
    content = {"role": "model", "parts": [part | {"thoughtSignature": SEALED}]}
    return {
        "candidates": [{"content": content, "finishReason": reason}],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110},
    }


def _converse(body, reply, reason="end_turn"):
    block = {"text": reply}
    if not isinstance(reply, str):
        block = {"toolUse": {"toolUseId": "tooluse_1", "name": reply[0], "input": reply[1]}}
    thought = {"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": SEALED}}}
    return {
        "output": {"message": {"role": "assistant", "content": [thought, block]}},
        "stopReason": reason,
        "usage": {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110},
    }


_FORMS = {
    "/embeddings": _embeddings,
    "/messages": _message,
    "/responses": _response,
    ":generateContent": _gemini,
    ":batchEmbedContents": lambda body, reply: {"embeddings": [{"values": [3, 4]} for _ in body["requests"]]},
    "/converse": _converse,
    "/invoke": lambda body, reply: {"embedding": [3, 4]},
    "": _completion,
}
