"""How events, commands and clicks reach the app: signed HTTP or Socket Mode, with Slack's deadline and retries."""

import http.client
import json
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Literal, TypeAlias
from urllib.parse import urlencode, urlsplit

from slack_sdk.signature import SignatureVerifier

from bot.demo.slack.sockets import Sockets
from bot.demo.slack.workspace import Json

Kind: TypeAlias = Literal["events_api", "slash_commands", "interactive"]


@dataclass
class Attempt:
    """One try at handing a payload to the app."""

    payload: Json
    retry: int = 0
    status: int = 0
    """0 if there was no reply. An acknowledgement in Socket Mode counts as 200."""
    failure: str = ""
    """Slack's retry reason. Empty if the app acknowledged in time."""
    seconds: float = 0
    reply: Json = field(default_factory=dict)
    final: bool = False
    """The app asked for no retries."""


class Delivery:
    def __init__(self, signing_secret: str, retry_delays: Sequence[float], ack_seconds: float) -> None:
        self.attempts: list[Attempt] = []
        self.retry_delays = retry_delays
        self.ack_seconds = ack_seconds
        self.sockets: Sockets | None = None
        self._signer = SignatureVerifier(signing_secret)
        self._url = ""
        self._held: list[Json] = []
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._pool = ThreadPoolExecutor(64, "slack-delivery")

    def connect(self, url: str) -> None:
        with self._lock:
            self._url = url
            held, self._held = self._held, []
        for payload in held:
            self.event(payload)

    def socket_url(self) -> str:
        with self._lock:
            self.sockets = self.sockets or Sockets()
            return self.sockets.url

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(wait=False, cancel_futures=True)
        if self.sockets:
            self.sockets.close()

    def event(self, payload: Json, wait: bool = True) -> None:
        """Returns after the first try, or at once if not `wait`. With no app yet, it is kept until `connect`."""
        with self._lock:
            if not self._url and not self.sockets:
                self._held.append(payload)
                return
        if not wait:
            self._pool.submit(self.event, payload)
        elif (attempt := self.send("events_api", payload)).failure:
            threading.Thread(target=self._retry, args=(attempt,), daemon=True).start()

    def _retry(self, attempt: Attempt) -> None:
        for delay in self.retry_delays:
            if not attempt.failure or attempt.final or self._closed.wait(delay):
                return
            attempt = self.send("events_api", attempt.payload, attempt.retry + 1, attempt.failure)

    def send(self, kind: Kind, payload: Json, retry: int = 0, reason: str = "") -> Attempt:
        attempt, started = Attempt(payload, retry), time.monotonic()
        try:
            if self.sockets:
                envelope: Json = {"type": kind, "payload": payload, "accepts_response_payload": kind != "events_api"}
                if kind == "events_api":
                    envelope |= {"retry_attempt": retry, "retry_reason": reason}
                attempt.reply, attempt.status = self.sockets.send(envelope, self.ack_seconds), 200
            else:
                self._post(kind, attempt, reason)
        except TimeoutError:
            attempt.failure = "http_timeout"
        except (OSError, http.client.HTTPException):
            attempt.failure = "connection_failed"
        attempt.seconds = time.monotonic() - started
        self.attempts.append(attempt)
        return attempt

    def _post(self, kind: Kind, attempt: Attempt, reason: str) -> None:
        if not self._url:
            raise ConnectionError("no app is connected")
        if kind == "events_api":
            body, form = json.dumps(attempt.payload), "application/json"
        else:
            fields = attempt.payload if kind == "slash_commands" else {"payload": json.dumps(attempt.payload)}
            body, form = urlencode(fields), "application/x-www-form-urlencoded"
        now = str(int(time.time()))
        signature = self._signer.generate_signature(timestamp=now, body=body) or ""
        headers = {"Content-Type": form, "X-Slack-Request-Timestamp": now, "X-Slack-Signature": signature}
        if attempt.retry:
            headers |= {"X-Slack-Retry-Num": str(attempt.retry), "X-Slack-Retry-Reason": reason}
        url = urlsplit(self._url)
        with closing(http.client.HTTPConnection(url.netloc, timeout=self.ack_seconds)) as connection:
            connection.request("POST", url.path.rstrip("/") or "/slack/events", body.encode(), headers)
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
        attempt.status, attempt.final = response.status, response.getheader("X-Slack-No-Retry") == "1"
        if not 200 <= response.status < 300:
            attempt.failure = "http_error"
        elif text:
            attempt.reply = {"text": text}
            with suppress(ValueError):
                attempt.reply = json.loads(text) if text.startswith("{") else attempt.reply
