"""Where a model is and how to make its LangChain client."""

import os
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from agent.config.models import ModelSettings
from agent.core.errors import SetupError


class _Provider(NamedTuple):
    package: str
    key_variable: str
    url_variables: tuple[str, ...]


_PROVIDERS = {
    "openai": _Provider("langchain_openai", "OPENAI_API_KEY", ("OPENAI_BASE_URL", "OPENAI_API_BASE")),
    "azure_openai": _Provider("langchain_openai", "AZURE_OPENAI_API_KEY", ("AZURE_OPENAI_ENDPOINT",)),
    "anthropic": _Provider("langchain_anthropic", "ANTHROPIC_API_KEY", ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")),
    "ollama": _Provider("langchain_openai", "", ("OLLAMA_HOST",)),
}
_AZURE_API_VERSION = "2024-10-21"
_CONNECT_SECONDS = 10
_LEFT_TO_THE_FIRST_CALL = ("openai.resources.chat.chat", "langchain_core.tracers.context", "anyio._backends._asyncio")


class Endpoint:
    """A model at a provider, with the provider's own variables filling what settings leave out."""

    def __init__(self, settings: ModelSettings) -> None:
        self.spec = settings.model
        self.provider, _, self.model = settings.model.partition(":")
        self._settings = settings
        self._known = _PROVIDERS.get(self.provider)

    @property
    def is_built_in(self) -> bool:
        return self._known is not None

    @property
    def speaks_openai(self) -> bool:
        return self._known is not None and self._known.package == "langchain_openai"

    @property
    def url(self) -> str:
        """Empty for the provider's default."""
        variables = self._known.url_variables if self._known else ()
        url = self._settings.base_url or next(filter(None, map(os.environ.get, variables)), "")
        return _ollama_url(url.strip()) if self.provider == "ollama" else url.strip()

    @property
    def key(self) -> str:
        if self._settings.api_key is not None:
            return self._settings.api_key.get_secret_value().strip()
        return os.environ.get(self._key_variable, "").strip()

    @property
    def _key_variable(self) -> str:
        """None is read for a model with an address of its own, so that OpenAI's key never goes to another server."""
        is_elsewhere = self._settings.base_url and self.provider != "azure_openai"
        return self._known.key_variable if self._known and not is_elsewhere else ""

    @property
    def key_source(self) -> str:
        """Where an operator sets the key."""
        return (self._settings.api_key is None and self._key_variable) or "the model's `api_key`"

    @property
    def url_source(self) -> str:
        return self._known.url_variables[0] if self._known and not self._settings.base_url else "the model's `base_url`"

    @property
    def host(self) -> str:
        """The address without the password or token that a URL may hold."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def preload(self) -> None:
        """Import the provider's package. What is missing is reported by the first call."""
        with suppress(ImportError):
            import_module("langchain.chat_models")
            if self._known:
                import_module(self._known.package)
            if self.speaks_openai:
                for module in _LEFT_TO_THE_FIRST_CALL:
                    import_module(module)

    def client_arguments(self) -> dict[str, Any]:
        """For LangChain's `init_chat_model` and `init_embeddings`."""
        self._check()
        arguments: dict[str, Any] = {"model": self.model}
        if self.url:
            arguments["azure_endpoint" if self.provider == "azure_openai" else "base_url"] = self.url
        if self.key:
            arguments["api_key"] = self.key
        if self.provider == "azure_openai":
            version = os.environ.get("OPENAI_API_VERSION", _AZURE_API_VERSION)
            arguments |= {"azure_deployment": self.model, "api_version": version}
        elif self._known:
            arguments.setdefault("api_key", "none")  # A server of one's own often has no key, but the SDKs need one.
        if self._known:
            arguments["max_retries"] = 0  # Askrow retries, so that it can fail over and keep to the budget.
        if self.speaks_openai:
            from openai import Timeout

            arguments["timeout"] = Timeout(None, connect=_CONNECT_SECONDS)  # The budget ends a slow call.
        return arguments

    @property
    def langchain_provider(self) -> str:
        return "openai" if self.provider == "ollama" else self.provider

    def _check(self) -> None:
        if not self.provider or not self.model:
            raise SetupError(f"The model {self.spec!r} must be written provider:model, such as openai:gpt-5.4-mini.")
        if self.url and not _is_web_address(self.url):
            raise SetupError(
                f"The address of {self.spec} is not an http:// or https:// URL. Correct {self.url_source}."
            )
        if self.provider == "azure_openai" and not self.url:
            raise SetupError(f"The model {self.spec} has no address. Set {self.url_source}.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise SetupError(f"The key for {self.spec} holds characters that no key has. Correct {self.key_source}.")
        is_hosted = not self.url or (self.provider == "azure_openai" and "AZURE_OPENAI_AD_TOKEN" not in os.environ)
        if self._known and is_hosted and not self.key:
            raise SetupError(f"The model {self.spec} needs a key. Set {self.key_source}.")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _ollama_url(host: str) -> str:
    """Ollama's OpenAI-compatible API, from any form that OLLAMA_HOST takes: `host`, `:port`, `host:port` or a URL."""
    if "://" not in host:
        address, slash, path = host.partition("/")
        name, port = address.rsplit(":", 1) if ":" in address and not address.endswith("]") else (address, "11434")
        host = f"http://{'127.0.0.1' if name in ('', '0.0.0.0') else name}:{port}{slash}{path}"
    return host.rstrip("/").removesuffix("/v1") + "/v1"
