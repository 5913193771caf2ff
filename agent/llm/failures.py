"""Providers' errors, turned into messages that name the cause and the cure and hold no secret."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any
from urllib.parse import urlsplit

from langchain_core import exceptions as typed

from agent.core.errors import AskrowError, SetupError, Unavailable
from agent.llm.providers import Endpoint

_STATUSES = {
    typed.ModelInvalidRequestError: 400,
    typed.ModelAuthenticationError: 401,
    typed.ModelPermissionDeniedError: 403,
    typed.ModelNotFoundError: 404,
    typed.ModelRateLimitError: 429,
    typed.ModelAPIError: 500,
}
_LONGEST_LIMIT_SECONDS = 900
"""A provider that asks for a longer wait has a quota, and no rate."""

# What a status does not tell, in the providers' codes and words.
_TOO_LONG = re.compile(r"context (?:length|window|size)|prompt is too long", re.IGNORECASE)
_BAD_KEY = re.compile(r"API_KEY_INVALID|UnrecognizedClient|ExpiredToken|InvalidSignature")
_NO_CREDIT = re.compile(
    r"insufficient[_ ](?:quota|balance)|credit[_ ]balance|credits are depleted|billing_(?:hard_limit|not_active)|"
    r"spend(?:ing)?[_ ](?:limit|cap)|API usage limits|budget_exceeded",
    re.IGNORECASE,
)
_DAILY = re.compile(r"per ?day|daily|limit: 0\b", re.IGNORECASE)
_FILTERED = re.compile(r"content_filter|content_policy_violation|invalid_prompt|ContentPolicyViolation")
_UNREACHED = re.compile(r"Connect|Timeout|Transport|ServerDisconnected|ClientOSError")
_NO_IDENTITY = re.compile(r"Credential|ClientAuthentication|RefreshError|SSOToken|TokenRetrieval")


class Outage(Unavailable):
    """`wait` is how many seconds the provider asked to be left alone, if it said."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class TooManyRequests(Outage):
    """One call was over a rate limit."""


class Unanswered(SetupError):
    """The model works, but this request was declined, or was too much for it."""


def declined(endpoint: Endpoint) -> Unanswered:
    return Unanswered(
        f"The model {endpoint.spec} declined this under its provider's content rules. Put it in other words."
    )


def too_long(endpoint: Endpoint) -> Unanswered:
    return Unanswered(
        f"The model {endpoint.spec} cannot read this much. Start a new thread, lower its `max_tokens`, or use another."
    )


def status_of(error: BaseException) -> int | None:
    """From the SDK's own error, or else from the kind that LangChain gives it."""
    response = _response(error)
    if isinstance(response, Mapping):
        status = response.get("HTTPStatusCode")
    else:
        status = getattr(error, "status_code", None) or getattr(response, "status_code", getattr(response, "status", 0))
    if isinstance(status, int) and status >= 300:
        return status
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), None)


def cannot_start(error: Exception, endpoint: Endpoint) -> SetupError:
    """For a client that could not be made."""
    if isinstance(error, ImportError):
        named = re.search(r"langchain[-_][\w-]+", str(error))
        return endpoint.not_installed(named[0].replace("_", "-") if named else "its LangChain package")
    if re.search(r"Unsupported|not supported", str(error)) and not endpoint.is_built_in:
        return SetupError(
            f"{endpoint.provider!r} in {endpoint.spec} is not a model provider. "
            "Use openai, azure_openai, anthropic, google_genai, bedrock, ollama or another that LangChain names."
        )
    if "specify a region" in str(error):
        return SetupError(f"The model {endpoint.spec} has no region. Set AWS_REGION.")
    # The error is not quoted, because validation errors repeat their input, key and all.
    return SetupError(f"The model {endpoint.spec} could not be set up. Check its provider's key and variables.")


def explain(error: Exception, endpoint: Endpoint) -> AskrowError:
    """For a call that failed."""
    status, model, said = status_of(error), f"The model {endpoint.spec}", str(error)
    kinds = " ".join(kind.__name__ for kind in type(error).__mro__)
    if _NO_IDENTITY.search(kinds):
        return SetupError(
            f"{model} could not be signed in to. Check this machine's identity, or {endpoint.key_source}."
        )
    if "InvalidEndpointConfiguration" in kinds:
        return SetupError(f"{model} takes a key only over https://. Correct {endpoint.url_source}.")
    if status == 402 or _NO_CREDIT.search(said):
        return SetupError(
            f"{model} is out of credit, or at its spending limit. Mend that at the provider, or choose another model."
        )
    if status == 429:
        return _over_limit(error, model)
    if isinstance(error, typed.ContextOverflowError) or status == 413 or (status == 400 and _TOO_LONG.search(said)):
        return too_long(endpoint)
    if _UNREACHED.search(kinds):
        where = f" at {endpoint.host}" if endpoint.host else ""
        return Outage(f"{model} cannot be reached{where}. Check that it is running, and {endpoint.url_source}.")
    if status is None:
        return Outage(f"{model} sent a reply that I cannot read. Try again, or check {endpoint.url_source}.")
    if status >= 500 or status in (408, 409, 424):
        return Outage(f"{model} is down (HTTP {status}). Try again in a few minutes.", _retry_after(error))
    return _rejected(error, status, endpoint)


def _rejected(error: Exception, status: int, endpoint: Endpoint) -> SetupError:
    model, said = f"The model {endpoint.spec}", str(error)
    if status == 401 or _BAD_KEY.search(said):
        return SetupError(f"{model} rejected the key. Set a valid one in {endpoint.key_source}.")
    if status == 403:
        return SetupError(f"{model} is closed to this key. Allow it at the provider, or change {endpoint.key_source}.")
    if status in (404, 410) or "model identifier is invalid" in said:
        cure = "It may be retired: name a current one in ASKROW_MODEL or askrow.toml"
        if endpoint.provider == "ollama":
            cure = f"Run `ollama pull {endpoint.model}`"
        return SetupError(f"{model} was not found. {cure}, or correct {endpoint.url_source}.")
    if _FILTERED.search(said):
        return declined(endpoint)
    return SetupError(f"{model} refused the request (HTTP {status}): {_detail(error, endpoint)} Check its settings.")


def _over_limit(error: Exception, model: str) -> AskrowError:
    said, wait = str(error), _retry_after(error)
    if "Request too large" in said:
        return Unanswered(
            f"{model} allows fewer tokens a minute than this one request needs. "
            "Raise its limit at the provider, or lower its `max_tokens`."
        )
    # Google names a short delay even for a day's quota, so only the header shows that one will soon have room.
    if _DAILY.search(said) if wait is None else wait > _LONGEST_LIMIT_SECONDS:
        return SetupError(f"{model} has used up its quota for now. Raise it at the provider, or choose another model.")
    if wait is None and (delay := re.search(r"retryDelay\W+(\d{1,3}(?:\.\d+)?)s", said)):
        wait = float(delay[1])
    return TooManyRequests(f"{model} is over its rate limit.", wait)


def _response(error: BaseException) -> Any:
    """Gemini's package keeps it on the cause, and Amazon's has a dictionary."""
    response = getattr(error, "response", None)
    response = getattr(error.__cause__, "response", None) if response is None else response
    return response.get("ResponseMetadata", {}) if isinstance(response, Mapping) else response


def _retry_after(error: Exception) -> float | None:
    response = _response(error)
    headers = (response.get("HTTPHeaders") if isinstance(response, Mapping) else getattr(response, "headers", {})) or {}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", said := str(headers.get(name, ""))):
            return float(said) * unit
    until, now = (parsedate_tz(str(headers.get(name, ""))) for name in ("retry-after", "date"))
    if until is None or until[0] > 9999:
        return None
    return max(0, mktime_tz(until) - (mktime_tz(now) if now and now[0] <= 9999 else time.time()))


def _detail(error: Exception, endpoint: Endpoint) -> str:
    response = getattr(error, "response", None)
    body = getattr(error, "body", None) or getattr(error.__cause__, "details", None) or response
    while isinstance(body, dict):
        body = next(filter(None, map(body.get, ("error", "Error", "message", "Message"))), None)
    text = " ".join((body if isinstance(body, str) else "no reason given").split())
    for secret in filter(None, (endpoint.key, urlsplit(endpoint.url).password)):
        text = text.replace(secret, "…")
    return re.sub(r"\bsk-\S+|[\w-]{32,}", "…", text)[:200].rstrip(".") + "."
