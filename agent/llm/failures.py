"""Providers' errors, turned into messages that name the cause and the cure and hold no secret."""

import re
from urllib.parse import urlsplit

from langchain_core.exceptions import ContextOverflowError

from agent.core.errors import AskrowError, SetupError, Unavailable
from agent.llm.providers import Endpoint

_EXTRAS = {"anthropic": "askrow[anthropic]"}
_TOO_LONG = re.compile(r"context (?:length|window|size)|prompt is too long", re.IGNORECASE)


class Outage(Unavailable):
    """`wait` is how many seconds the provider asked to be left alone, if it said."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


def status_of(error: BaseException) -> int | None:
    status = getattr(error, "status_code", None) or getattr(getattr(error, "response", None), "status_code", None)
    return status if isinstance(status, int) else None


def cannot_start(error: Exception, endpoint: Endpoint) -> SetupError:
    """For a client that could not be made."""
    if isinstance(error, ImportError):
        named = re.search(r"langchain[-_][\w-]+", str(error))
        package = _EXTRAS.get(endpoint.provider) or (named[0].replace("_", "-") if named else "its LangChain package")
        return SetupError(f"The model {endpoint.spec} needs a package that is not installed. Install {package}.")
    if re.search(r"Unsupported|not supported", str(error)) and not endpoint.is_built_in:
        return SetupError(
            f"{endpoint.provider!r} in {endpoint.spec} is not a model provider. "
            "Use openai, azure_openai, anthropic, ollama or another that LangChain names."
        )
    # The error is not quoted, because validation errors repeat their input, key and all.
    return SetupError(f"The model {endpoint.spec} could not be set up. Check its provider's key and variables.")


def explain(error: Exception, endpoint: Endpoint) -> AskrowError:
    """For a call that failed."""
    status, model = status_of(error), f"The model {endpoint.spec}"
    if status == 401:
        return SetupError(f"{model} rejected the key. Set a valid one in {endpoint.key_source}.")
    if status == 403:
        return SetupError(f"{model} is closed to this key. Allow it at the provider, or change {endpoint.key_source}.")
    if status in (404, 410):
        cure = "It may be retired: name a current one in ASKROW_MODEL or askrow.toml"
        if endpoint.provider == "ollama":
            cure = f"Run `ollama pull {endpoint.model}`"
        return SetupError(f"{model} was not found. {cure}, or correct {endpoint.url_source}.")
    if status == 402 or re.search(r"insufficient_quota|credit balance", str(error)):
        return SetupError(f"{model} is out of credit. Add some at the provider, or choose another model.")
    if status == 429:
        return Outage(f"{model} is over its rate limit. Try again in a minute.", _retry_after(error))
    if isinstance(error, ContextOverflowError) or (status == 400 and _TOO_LONG.search(str(error))):
        return SetupError(f"{model} cannot read this much. Start a new thread, lower its `max_tokens`, or use another.")
    if status and (status >= 500 or status in (408, 409)):
        return Outage(f"{model} is down (HTTP {status}). Try again in a few minutes.", _retry_after(error))
    if status:
        return SetupError(
            f"{model} refused the request (HTTP {status}): {_detail(error, endpoint)} Check its settings."
        )
    if any(re.search("Connect|Timeout|Transport", kind.__name__) for kind in type(error).__mro__):
        where = f" at {endpoint.host}" if endpoint.host else ""
        return Outage(f"{model} cannot be reached{where}. Check that it is running, and {endpoint.url_source}.")
    return Outage(f"{model} sent a reply that I cannot read. Try again, or check {endpoint.url_source}.")


def _retry_after(error: Exception) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    said = str(headers.get("retry-after", ""))
    return float(said) if re.fullmatch(r"\d{1,5}(\.\d+)?", said) else None


def _detail(error: Exception, endpoint: Endpoint) -> str:
    body = getattr(error, "body", None)
    while isinstance(body, dict):
        body = body.get("error") or body.get("message")
    text = " ".join((body if isinstance(body, str) else "no reason given").split())
    for secret in filter(None, (endpoint.key, urlsplit(endpoint.url).password)):
        text = text.replace(secret, "…")
    return re.sub(r"\bsk-\S+|[\w-]{32,}", "…", text)[:200].rstrip(".") + "."
