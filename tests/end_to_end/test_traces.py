"""What a collector receives from a real bot and worker."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.scripted_model import Failure, answer


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            server.requests.append((self.path, self.headers["x-team"], body))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def attributes(span):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in span.attributes}


def test_one_trace_goes_from_event_to_reply_and_holds_no_text(start_stack, collector):
    env = {
        "ASKROW_TRACES_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
        "OTEL_EXPORTER_OTLP_HEADERS": "x-team=data",
    }
    stack = start_stack(env=env)
    stack.model.say(
        Failure(500, "overheated"),
        answer("SELECT json_extract('zebra', '$.a') AS n FROM orders", "There are {n}."),
        answer("SELECT max(status) AS last_status FROM orders", "The giraffe is {last_status}."),
    )
    stack.slack.say("Talk about an okapi.")
    stack.slack.wait_for_reply(stack.slack.ask("Which status does the walrus like?"), "The giraffe is")
    stack.wait_until_idle()
    for process in (stack.bot, *stack.workers):
        process.stop()

    assert {(path, team) for path, team, _ in collector.requests} == {("/v1/traces", "data")}
    sent = b"".join(body for _, _, body in collector.requests)
    for text in (b"walrus", b"zebra", b"giraffe", b"okapi", b"overheated", b"SELECT", b"orders", b"shipped", b"JSON"):
        assert text not in sent
    batches = ExportTraceServiceRequest.FromString(sent).resource_spans
    spans = sorted(
        (span for batch in batches for scope in batch.scope_spans for span in scope.spans),
        key=lambda span: span.start_time_unix_nano,
    )
    received, answered, *calls = spans
    assert (received.name, answered.name, answered.parent_span_id) == ("receive", "answer", received.span_id)
    assert attributes(answered)["askrow.outcome"] == "answered"
    assert {(span.trace_id, span.parent_span_id) for span in calls} == {(received.trace_id, answered.span_id)}
    chats = [attributes(span) for span in calls if span.name.startswith("chat ")]
    assert [each.get("error.type") for each in chats] == ["Outage", None, None]
    assert chats[-1]["gen_ai.usage.input_tokens"] > 0
    queries = [attributes(span) for span in calls if span.name.startswith("query ")]
    assert "QueryFailed" in [each.get("error.type") for each in queries]
    assert 1 in [each.get("db.response.returned_rows") for each in queries]
    assert {"askrow.message": "reply"} in [attributes(span) for span in calls if span.name == "post"]
