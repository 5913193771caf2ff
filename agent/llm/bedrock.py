"""Amazon's SDK blocks, and cannot be interrupted. So it signs and parses, and httpx carries the request."""

import os
import ssl
from typing import Any

import httpx
from botocore.awsrequest import AWSResponse
from botocore.config import Config

from agent.llm.calling import MAX_CALLS, as_part_of_call

NO_RETRIES = Config(retries={"total_max_attempts": 1})


class _Body:
    """What botocore wants of a response that has been read: a stream for embeddings, and chunks for the rest."""

    def __init__(self, content: bytes) -> None:
        self._left = content

    def read(self, size: int | None = None) -> bytes:
        content, self._left = self._left[:size], self._left[size:] if size else b""
        return content

    def stream(self) -> list[bytes]:
        return [self.read()]


def make_interruptible(client: Any, connect_seconds: float) -> None:
    """`client` is boto3's."""
    bundle = os.environ.get("AWS_CA_BUNDLE")
    http = httpx.AsyncClient(
        timeout=httpx.Timeout(None, connect=connect_seconds),
        limits=httpx.Limits(max_connections=MAX_CALLS, max_keepalive_connections=20),
        verify=ssl.create_default_context(cafile=bundle) if bundle else True,
        headers={"Accept-Encoding": "identity"},
    )

    def send(request: Any, **_: object) -> AWSResponse:
        sending = http.request(request.method, request.url, headers=dict(request.headers), content=request.body)
        response = as_part_of_call(sending)
        return AWSResponse(request.url, response.status_code, dict(response.headers), _Body(response.content))

    client.meta.events.register_last("before-send.bedrock-runtime", send)
