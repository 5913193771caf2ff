"""Environment variables: which setting each one is, `.env` files, and `${VARIABLES}` in askrow.toml."""

import difflib
import io
import logging
import os
import re
from functools import cache
from pathlib import Path
from urllib.parse import quote

from dotenv import dotenv_values

from agent.core.errors import SetupError
from agent.text.files import read_text
from bot.settings.settings import Settings
from bot.settings.shape import ANY_NAME, alternatives, every_setting, is_mapping

CONFIG = "ASKROW_CONFIG"
DATABASE_URL = "ASKROW_DATABASE_URL"

_SLACKS_OWN = ("bot_token", "signing_secret", "app_token")
_REFERENCE = re.compile(r"\$\$\{|\$\{(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^}]*))?\}")
_BEFORE_PASSWORD = re.compile(r"[\w+]+://[^/:]*:")
_BEFORE_OPTION = re.compile(r"[\w+]+://.*[?&]\w+=")
_CURLY = re.compile(r"(?m)^([^=#\n]+=[ \t]*)[“”„‘]([^'\n]*)[”“’](?=[ \t]*(?:#.*)?$)")

log = logging.getLogger(__name__)


@cache
def setting_variables() -> dict[str, tuple[str, ...]]:
    """The place of each variable. Where a setting has two, the later one wins."""
    places: dict[str, tuple[str, ...]] = {f"SLACK_{key.upper()}": ("slack", key) for key in _SLACKS_OWN}
    for place, field in every_setting(Settings):
        if ANY_NAME not in place and not any(map(is_mapping, alternatives(field.annotation))):
            places["_".join(("askrow", *place)).upper()] = place
    return places


def variable(name: str) -> str:
    """Empty when unset. A secret that was mounted from a file often ends in a line break."""
    return _text_of(name).strip()


def _text_of(name: str) -> str:
    """Under an ASCII locale, other characters are in the environment as the bytes of UTF-8."""
    return os.environ.get(name, "").encode(errors="surrogateescape").decode(errors="surrogateescape")


def load_dotenv(folder: Path) -> dict[str, Path]:
    """Sets the unset variables that the folder's `.env` names, where model providers find their keys too.

    Returns the file for each variable that it set.
    """
    file = folder / ".env"
    if not file.is_file():  # A folder of that name is somebody's virtual environment.
        return {}
    text = _CURLY.sub(r"\1'\2'", read_text(file, 1_000_000).replace("\u00a0", " "))
    values = dotenv_values(stream=io.StringIO(text))
    fresh = {name: value for name, value in values.items() if value and "=" not in name and not variable(name)}
    for name, value in fresh.items():
        try:
            os.environ[name] = value
        except UnicodeEncodeError:
            os.environ[os.fsdecode(name.encode())] = os.fsdecode(value.encode())
    return dict.fromkeys(fresh, file)


def warn_of_mistyped_variables() -> None:
    """Only a warning, and only for a near miss: Kubernetes sets ASKROW_PORT and the like for a service of our name."""
    known = [*setting_variables(), CONFIG, DATABASE_URL]
    for name in os.environ:
        if name.startswith("ASKROW_") and name not in known:
            for meant in difflib.get_close_matches(name, known, n=1, cutoff=0.9):
                log.warning("%s is not a setting, and is ignored. Did you mean %s?", name, meant)


def expand(text: str, where: str) -> str:
    """Fills in `${NAME}` and `${NAME:-default}`. `$${` stands for `${`. A URL's password and options are escaped."""

    def value(reference: re.Match[str]) -> str:
        name = reference["name"]
        if name is None:
            return "${"
        found = _text_of(name).strip("\r\n") or reference["default"]
        if found is None:
            raise SetupError(f"{where} uses ${{{name}}}, which is not set. Set it in the environment or in .env.")
        before = text[: reference.start()]
        in_url = _BEFORE_OPTION.fullmatch(before) or (
            _BEFORE_PASSWORD.fullmatch(before) and text.startswith("@", reference.end())
        )
        return quote(found, safe="") if in_url else found

    return _REFERENCE.sub(value, text)
