"""Where a model is and how to make its LangChain client."""

import os
import re
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from agent.config.models import ModelSettings
from agent.core.errors import SetupError
from agent.core.files import digest


class _Provider(NamedTuple):
    package: str
    key_variable: str
    url_variables: tuple[str, ...] = ()
    extra: str = ""


_BEDROCK = _Provider("langchain_aws", "AWS_BEARER_TOKEN_BEDROCK", extra="bedrock")
_PROVIDERS = {
    "openai": _Provider("langchain_openai", "OPENAI_API_KEY", ("OPENAI_BASE_URL", "OPENAI_API_BASE")),
    "azure_openai": _Provider("langchain_openai", "AZURE_OPENAI_API_KEY", ("AZURE_OPENAI_ENDPOINT",), "azure"),
    "anthropic": _Provider(
        "langchain_anthropic", "ANTHROPIC_API_KEY", ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL"), "anthropic"
    ),
    "ollama": _Provider("langchain_openai", "", ("OLLAMA_HOST",)),
    "google_genai": _Provider("langchain_google_genai", "GOOGLE_API_KEY", extra="gemini"),
    "bedrock": _BEDROCK,
    "bedrock_converse": _BEDROCK,
}
_AZURE_API_VERSION = "2024-10-21"
_AZURE_RESPONSES_SINCE = "2025-03"
_AZURE_IDENTITY = ("AZURE_CLIENT_ID", "AZURE_TENANT_ID", "AZURE_FEDERATED_TOKEN_FILE")
_CONNECT_SECONDS = 10
_LEFT_TO_THE_FIRST_CALL = (
    "openai.resources.chat.chat",
    "langchain_core.tracers.context",
    "anyio._backends._asyncio",
)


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
    def is_bedrock(self) -> bool:
        return self._known is _BEDROCK

    @property
    def identity(self) -> str:
        """The same for all who share a rate limit. A new key or address starts afresh."""
        return digest(self.spec, self.url, self.key)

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
        is_elsewhere = self._settings.base_url and self.provider in ("openai", "anthropic")
        return self._known.key_variable if self._known and not is_elsewhere else ""

    @property
    def key_source(self) -> str:
        """Where an operator sets the key."""
        if self.is_bedrock and not self.key:
            return "the AWS credentials"
        return (self._settings.api_key is None and self._key_variable) or "the model's `api_key`"

    @property
    def url_source(self) -> str:
        variables = self._known.url_variables if self._known and not self._settings.base_url else ()
        return variables[0] if variables else "the model's `base_url`"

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

    def client_arguments(self, responses: bool = False) -> dict[str, Any]:
        """For LangChain's `init_chat_model`. Askrow does the retrying, and the budget ends a slow call."""
        self._check()
        arguments: dict[str, Any] = {"model": self.model}
        if self.url:
            arguments["base_url"] = self.url
        if self.key:
            arguments["api_key"] = self.key
        if self.provider == "google_genai":
            return arguments | {"max_retries": 1}  # It counts the first try.
        if self.is_bedrock:
            from agent.llm.bedrock import NO_RETRIES

            return arguments | {"config": NO_RETRIES}
        if self.provider == "azure_openai":
            arguments |= self._azure_arguments(responses)
        if self._known:
            timeout = import_module("openai" if self.speaks_openai else "anthropic").Timeout
            arguments |= {"max_retries": 0, "timeout": timeout(None, connect=_CONNECT_SECONDS)}
            arguments.setdefault("api_key", "none")  # A server of one's own often has no key, but the SDKs need one.
        return arguments

    def make_interruptible(self, client: Any) -> None:
        """`client` is LangChain's."""
        if self.is_bedrock:
            from agent.llm.bedrock import make_interruptible

            make_interruptible(client.client, _CONNECT_SECONDS)

    def not_installed(self, package: str = "") -> SetupError:
        wanted = f"askrow[{self._known.extra}]" if self._known and self._known.extra else package
        how = f"'{wanted}'" if wanted.startswith("askrow") else f"askrow --with {wanted}"
        return SetupError(
            f"The model {self.spec} needs a package that is not installed. Install {wanted}, as with "
            f"`uv tool install {how}`, keeping the extras that you have."
        )

    @property
    def langchain_provider(self) -> str:
        return "bedrock_converse" if self.is_bedrock else "openai" if self.provider == "ollama" else self.provider

    def _azure_arguments(self, responses: bool) -> dict[str, Any]:
        resource = re.sub(r"/openai(/v1)?$", "", self.url.rstrip("/"))
        version = os.environ.get("OPENAI_API_VERSION") or _AZURE_API_VERSION
        # With no key of ours, LangChain would send OPENAI_API_KEY.
        arguments = {"api_key": self.key or None, "base_url": None, "azure_endpoint": None}
        if not version[0].isdigit() or (responses and version < _AZURE_RESPONSES_SINCE):
            undated = "preview" if version == "preview" else "v1"
            return arguments | {"base_url": f"{resource}/openai/v1/", "api_version": undated}
        return arguments | {"azure_endpoint": resource, "azure_deployment": self.model, "api_version": version}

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
        if self._known and not find_spec(self._known.package):
            raise self.not_installed()
        if self._known and not self.key and not self._signs_in_otherwise():
            raise SetupError(f"The model {self.spec} needs a key. Set {self.key_source}.")

    def _signs_in_otherwise(self) -> bool:
        if self.provider == "google_genai":
            return any(map(os.environ.get, ("GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI")))
        if self.provider != "azure_openai":
            return self.is_bedrock or bool(self.url)
        if "AZURE_OPENAI_AD_TOKEN" in os.environ:
            return True
        if not all(map(os.environ.get, _AZURE_IDENTITY)):
            return False
        try:
            import_module("azure.identity.aio"), import_module("aiohttp")
        except ImportError:
            raise self.not_installed() from None
        return True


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
