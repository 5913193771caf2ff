"""A database's connection options, and which of them are secret."""

import re
from collections.abc import Iterator, Mapping
from inspect import Signature
from typing import Any

from pydantic import SecretStr
from sqlalchemy.engine import URL

_SECRET = r"pass|pwd|secret|token|key|credential|assertion|authorization|signature|cookie|header|jwt"
_SECRET_NAME = re.compile(rf"(?i){_SECRET}|^(auth|sig)$")
_NAMES_A_PLACE = re.compile(r"(?i)(file|path|url|uri|endpoint|provider|type)$|^sslkey$|^ssl_key$")
_IN_A_STRING = re.compile(rf"(?i)(?:{_SECRET})\w*\s*=\s*(?:\{{((?:[^}}]|\}}\}})*)\}}|([^;&]+))|://[^:/@]*:([^@]+)@")


def revealed(value: Any) -> Any:
    """As a driver takes it."""
    if isinstance(value, Mapping):
        return {key: revealed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [revealed(item) for item in value]
    return value.get_secret_value() if isinstance(value, SecretStr) else value


def secrets_of(url: URL, options: Mapping[str, Any]) -> list[str]:
    """With those of the URL's that an option replaces."""
    return [*filter(None, [url.password]), *_secrets(url.query, False), *_secrets(options, False)]


def typed(options: Mapping[str, Any], wanted: Signature) -> dict[str, Any]:
    """Text from a URL or a variable, as the type that the driver's function declares."""

    def converted(name: str, value: Any) -> Any:
        declared = str(wanted.parameters[name].annotation) if name in wanted.parameters else ""
        kinds = set(re.findall(r"\w+", declared.lower()))
        if not isinstance(value, str):
            return value
        if "list" in kinds:
            return value.split(",")
        if "str" in kinds:
            return value
        if "bool" in kinds:
            return is_on(value)
        return float(value) if "float" in kinds else int(value) if "int" in kinds else value

    return {name: converted(name, value) for name, value in options.items()}


def is_on(value: object) -> bool:
    """In a URL, every option is text."""
    return str(value).lower() in ("1", "true", "yes", "on")


def _secrets(value: Any, is_secret: bool) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            is_named_so = bool(_SECRET_NAME.search(name)) and not _NAMES_A_PLACE.search(name)
            yield from _secrets(item, is_named_so or (is_secret and not _NAMES_A_PLACE.search(name)))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _secrets(item, is_secret)
    elif isinstance(value, str):
        # A connection string or a proxy's address holds its own.
        yield from [value] if is_secret else (part for found in _IN_A_STRING.findall(value) for part in found if part)
