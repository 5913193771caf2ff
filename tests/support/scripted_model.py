"""A model for tests: an HTTP server that speaks Chat Completions, says what it is told and records what it gets."""

import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Failure:
    status: int
    message: str = "scripted failure"
    retry_after: float | None = None


def tool(name, /, **arguments):
    """A reply that calls a tool."""
    call = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": uuid.uuid4().hex, "type": "function", "function": call}]}


def answer(sql, says="", **more):
    """A reply that gives a final query."""
    return tool("answer", queries=[{"sql": sql, "says": says, **more}])


def together(*replies):
    """A reply with the calls of all of these."""
    return {"content": None, "tool_calls": [call for each in replies for call in each["tool_calls"]]}


class ScriptedModel:
    """Replies come from `say`, in order, and after those from `respond(request)`.

    A reply is text, a `tool(...)`, an `answer(...)`, a `Failure`, or a function of the request that returns one.
    """

    def __init__(self, respond=None):
        self.respond = respond or (lambda request: Failure(500, "the script has run out"))
        self.requests = []
        self._script = []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.env = {"ASKROW_MODEL": "openai:scripted", "OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "sk-test-key"}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def say(self, *replies):
        self._script.extend(replies)

    @property
    def sent(self):
        """Everything received so far, as one text."""
        return json.dumps(self.requests, ensure_ascii=False)

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self._script.pop(0) if self._script else self.respond
        return reply(request) if callable(reply) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        """Tests kill clients in mid-request, which is no fault of the server."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(raw)
        reply = self.server.model.reply_to(request)
        if isinstance(reply, Failure):
            return self._send(reply.status, {"error": {"message": reply.message}}, reply.retry_after)
        message = {"role": "assistant", **({"content": reply} if isinstance(reply, str) else reply)}
        used = {"prompt_tokens": len(raw) // 4, "completion_tokens": len(json.dumps(message)) // 4}
        return self._send(
            200,
            {
                "id": uuid.uuid4().hex,
                "object": "chat.completion",
                "created": 0,
                "model": request["model"],
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                "usage": {**used, "total_tokens": sum(used.values())},
            },
        )

    def _send(self, status, body, retry_after=None):
        content = json.dumps(body).encode()
        self.send_response(status)
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
