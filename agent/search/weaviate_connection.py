"""A connection to Weaviate whose calls end on time and fail in Askrow's own terms."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

import httpx
import weaviate
from weaviate import WeaviateClient
from weaviate.classes.init import AdditionalConfig, Auth, Timeout
from weaviate.exceptions import (
    UnexpectedStatusCodeError,
    WeaviateBaseError,
    WeaviateConnectionError,
)

from agent.config.search import WeaviateSettings
from agent.core.errors import AskrowError, SetupError, Unavailable
from agent.core.threads import on_a_thread

Result = TypeVar("Result")

WRITE_SECONDS = 120
_CLOUD = (".weaviate.cloud", ".weaviate.network")
_COOLDOWN_SECONDS = 15
"""After a lookup fails, others fail at once for this long, so that a question waits for a dead server only once."""


class _Address(NamedTuple):
    host: str
    port: int
    secure: bool


class NoRoom(SetupError):
    """The cluster's plan allows no more collections or objects."""


def _address(url: str, setting: str, plain_port: int) -> _Address:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        # Weaviate Cloud's console shows its addresses without a scheme.
        secure = parts.scheme in ("https", "grpcs") or (parts.hostname or "").endswith(_CLOUD)
        if parts.hostname and parts.scheme in ("http", "https", "grpc", "grpcs") and not parts.username:
            host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
            return _Address(host, parts.port or (443 if secure else plain_port), secure)
    except ValueError:
        pass
    raise SetupError(f"`{setting}` in [weaviate] is not an address. Write it like http://weaviate:{plain_port}.")


def _grpc_beside(http: _Address) -> _Address:
    if not http.host.endswith(_CLOUD):
        return http._replace(port=50051)
    cluster, _, domain = http.host.partition(".")
    return _Address(f"grpc-{http.host}" if domain.endswith(".cloud") else f"{cluster}.grpc.{domain}", 443, True)


class WeaviateConnection:
    """Connects on first use, and again after a failure or a fork."""

    def __init__(self, settings: WeaviateSettings) -> None:
        self._settings = settings
        self._http = _address(settings.url, "url", 8080)
        self._grpc = _address(settings.grpc_url, "grpc_url", 50051) if settings.grpc_url else _grpc_beside(self._http)
        self._clients: dict[int, WeaviateClient] = {}
        self._failure: tuple[float, AskrowError] | None = None

    def read(self, work: Callable[[WeaviateClient], Result]) -> Result:
        """For what a question waits on."""
        failure = self._failure
        if failure and time.monotonic() < failure[0]:
            raise type(failure[1])(*failure[1].args)
        try:
            return self.call(work, self._settings.seconds)
        except AskrowError as error:
            self._failure = time.monotonic() + _COOLDOWN_SECONDS, error
            raise

    def call(self, work: Callable[[WeaviateClient], Result], seconds: float = WRITE_SECONDS) -> Result:
        """The client retries a dead gRPC port for a minute and cannot be interrupted, so it runs in a thread."""
        try:
            return on_a_thread("weaviate", lambda: work(self._client())).result(seconds)
        except TimeoutError:
            raise self._down(f"gave no answer in {seconds:g} s") from None
        except (WeaviateBaseError, httpx.HTTPError, OSError) as error:
            raise self._explain(error) from error

    def close(self) -> None:
        if client := self._clients.pop(os.getpid(), None):
            with suppress(WeaviateBaseError):
                client.close()

    def _client(self) -> WeaviateClient:
        if client := self._clients.get(os.getpid()):
            return client
        key = self._settings.api_key.get_secret_value()
        timeout = Timeout(init=self._settings.seconds, query=WRITE_SECONDS, insert=WRITE_SECONDS)
        # The start-up checks ask PyPI for the client's newest version.
        client = weaviate.connect_to_custom(
            *self._http,
            *self._grpc,
            auth_credentials=Auth.api_key(key) if key else None,
            additional_config=AdditionalConfig(timeout=timeout),
            skip_init_checks=True,
        )
        kept = self._clients.setdefault(os.getpid(), client)
        if kept is not client:
            client.close()
        return kept

    def _explain(self, error: Exception) -> AskrowError:
        status = error.status_code if isinstance(error, UnexpectedStatusCodeError) else 0
        if status in (401, 403) or "UNAUTHENTICATED" in str(error) or "PERMISSION_DENIED" in str(error):
            return SetupError(f"Weaviate at {self._settings.url} refused the key. Set `api_key` in [weaviate].")
        if any(sign in str(error) for sign in ("USAGE_LIMIT_EXCEEDED", "usage limit exceeded", "count limit of")):
            return NoRoom(
                f"Weaviate at {self._settings.url} allows no more collections or objects. Each database, set of "
                "documents and catalogue needs a collection. Choose a larger plan, or unset `url` in [weaviate] to "
                "use the embedded index."
            )
        if isinstance(error, WeaviateConnectionError) or isinstance(error.__cause__, WeaviateConnectionError):
            return self._down("cannot be reached")
        reason = " ".join(str(error).split())[:200]
        return self._down(f"failed ({reason})")

    def _down(self, what: str) -> Unavailable:
        return Unavailable(
            f"Weaviate at {self._settings.url} {what}. "
            f"Check that it runs, and that its gRPC port can be reached at {self._grpc.host}:{self._grpc.port}."
        )
