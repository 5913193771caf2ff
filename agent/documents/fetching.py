"""Fetching a URL that the settings list, within limits on time, size and redirects."""

import time
from contextlib import closing
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

import httpx

from agent.core.errors import SetupError, Unavailable
from agent.core.threads import on_a_thread
from agent.documents.parsing import KINDS, UNSUPPORTED

TIMEOUT_SECONDS = 20.0
MAX_REDIRECTS = 5
_KINDS = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "text/markdown": "markdown",
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
}


class Fetched(NamedTuple):
    content: bytes
    kind: str
    encoding: str | None


def shown(url: str) -> str:
    """The URL as it is cited: without its user and password."""
    scheme, _, rest = url.partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def too_large(source: str, max_bytes: int) -> SetupError:
    return SetupError(f"{source} is over the limit of {max_bytes / 10**6:g} MB. Split it, or raise `max_megabytes`.")


def fetch(url: str, max_bytes: int) -> Fetched:
    """Raises `Unavailable` for what may pass, and `SetupError` for what will not."""
    # The client's timeouts are for each read, so they never end a response that trickles.
    outcome = on_a_thread("fetch", partial(_fetch, url, max_bytes, time.monotonic() + TIMEOUT_SECONDS))
    try:
        return outcome.result(TIMEOUT_SECONDS)
    except (TimeoutError, httpx.TimeoutException):
        raise Unavailable(f"{shown(url)} did not arrive in {TIMEOUT_SECONDS:g} seconds.") from None
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise SetupError(f"{shown(url)} is not a valid address. Mend it in `urls`.") from None
    except httpx.HTTPError as error:
        raise Unavailable(f"{shown(url)} could not be fetched ({error}).") from None


def _fetch(url: str, max_bytes: int, deadline: float) -> Fetched:
    source = shown(url)
    with httpx.Client(
        timeout=TIMEOUT_SECONDS, headers={"User-Agent": "Askrow", "Accept-Encoding": "identity"}
    ) as client:
        request = client.build_request("GET", url)
        for _ in range(MAX_REDIRECTS + 1):
            with closing(client.send(request, stream=True)) as response:
                if response.next_request is None:
                    kind = _kind(response, source)
                    return Fetched(_body(response, source, max_bytes, deadline), kind, response.charset_encoding)
                if not _same_site(request.url, response.next_request.url):
                    target = response.next_request.url.host
                    raise SetupError(
                        f"{source} redirects to another site, {target}. If it has moved, list the new URL."
                    )
                request = response.next_request
    raise SetupError(f"{source} redirects more than {MAX_REDIRECTS} times. List the URL that it ends at.")


def _same_site(old: httpx.URL, new: httpx.URL) -> bool:
    """Otherwise a listed page could send a worker to an internal service, or have a login page indexed."""
    same_port = (old.scheme, old.port) == (new.scheme, new.port) or (new.scheme, new.port) == ("https", None)
    return same_port and old.host.removeprefix("www.") == new.host.removeprefix("www.")


def _kind(response: httpx.Response, source: str) -> str:
    status = response.status_code
    if not response.is_success:
        failure = Unavailable if status >= 500 or status in (408, 429) else SetupError
        raise failure(f"{source} answered {status} {response.reason_phrase}. Check that it opens with no login.")
    declared = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    kind = _KINDS.get(declared) or KINDS.get(PurePosixPath(response.url.path).suffix.lower())
    if not kind and declared != "text/plain":
        raise SetupError(UNSUPPORTED.format(source))
    return kind or "text"


def _body(response: httpx.Response, source: str, max_bytes: int, deadline: float) -> bytes:
    if int(response.headers.get("Content-Length", 0)) > max_bytes:
        raise too_large(source, max_bytes)
    content = bytearray()
    for piece in response.iter_bytes():
        content += piece
        if len(content) > max_bytes:
            raise too_large(source, max_bytes)
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(content)
