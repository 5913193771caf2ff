"""Hands the demo's settings to its bot and worker, and nothing else.

They do not read the user's own askrow.toml and `.env`, which may name a real workspace and its Redis.
"""

import json
import os
from pathlib import Path

from pydantic import SecretStr

from bot.settings.settings import Settings
from bot.settings.variables import CONFIG, DATABASE_URL, setting_variables


def hand_over(settings: Settings, file: Path) -> dict[str, str]:
    """Write the settings file, and return the environment that goes with it. Secrets stay out of the file."""
    overriding = {*setting_variables(), DATABASE_URL}
    env = {name: value for name, value in os.environ.items() if name not in overriding}

    def toml(value: object) -> str:
        if isinstance(value, SecretStr):
            name = f"DEMO_SECRET_{len(env)}"
            env[name] = value.get_secret_value()
            return f'"${{{name}:-}}"'
        if isinstance(value, dict):
            return "{" + ", ".join(f"{_quoted(key)} = {toml(item)}" for key, item in value.items()) + "}"
        if isinstance(value, list | tuple | set | frozenset):
            return "[" + ", ".join(map(toml, value)) + "]"
        if isinstance(value, int | float):
            return str(value).lower()
        return _quoted(str(value).replace("${", "$${"))

    content = settings.model_dump(by_alias=True, exclude_unset=True, exclude_none=True) | {"home": settings.home}
    file.write_text("".join(f"{key} = {toml(value)}\n" for key, value in content.items()), encoding="utf-8")
    return env | {CONFIG: str(file)}


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
