"""The one place that settings are read: flags, then variables and `.env`, then askrow.toml."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agent.core.errors import SetupError
from bot.settings.locations import anchored_path, anchored_url, database_name
from bot.settings.mistakes import explain
from bot.settings.settings import Settings
from bot.settings.shape import Place, dotted, is_list, kinds_at
from bot.settings.toml_file import read_toml
from bot.settings.variables import (
    CONFIG,
    DATABASE_URL,
    expand,
    load_dotenv,
    setting_variables,
    variable,
    warn_of_mistyped_variables,
)

FILE_NAME = "askrow.toml"


@dataclass(frozen=True)
class _Given:
    """A value from outside the file."""

    text: str
    name: str
    folder: Path
    """What a relative path in it starts from."""


def load_settings(config: Path | None = None, database: str | None = None) -> Settings:
    """`config` and `database` are the flags of those names."""
    dotenvs = load_dotenv(Path.cwd())
    file = settings_file(config)
    if file:
        dotenvs |= load_dotenv(file.absolute().parent)
    warn_of_mistyped_variables()

    def given(name: str) -> _Given:
        dotenv = dotenvs.get(name)
        return _Given(
            variable(name), f"{name} in {dotenv}" if dotenv else name, dotenv.parent if dotenv else Path.cwd()
        )

    content = read_toml(file) if file else {}
    overrides: dict[Place, _Given] = {
        place: given(name) for name, place in setting_variables().items() if variable(name)
    }
    url = _Given(database, "--database", Path.cwd()) if database else given(DATABASE_URL)
    if url.text:
        overrides["databases", _database_meant(url, content, file), "url"] = url
    return _validated(content, file or Path(FILE_NAME), overrides)


def settings_file(config: Path | None = None) -> Path | None:
    """The file that settings are read from. One that was named need not exist: reading it says so."""
    if named := config or variable(CONFIG):
        path = Path(named).expanduser()
        return path / FILE_NAME if path.is_dir() else path
    return Path(FILE_NAME) if Path(FILE_NAME).exists() else None


def _database_meant(url: _Given, content: dict[str, Any], file: Path | None) -> str:
    """A URL from outside the file moves the file's database, whose rules then still hold."""
    databases = content.get("databases")
    if not databases or not isinstance(databases, dict):
        return database_name(anchored_url(url.text, url.folder))
    if len(databases) == 1:
        return str(next(iter(databases)))
    open_to_it = (None, url.text, f"${{{DATABASE_URL}}}")
    meant = [name for name, table in databases.items() if isinstance(table, dict) and table.get("url") in open_to_it]
    if len(meant) != 1:
        raise SetupError(
            f"{file} has several databases ({', '.join(databases)}), and {url.name} does not say which it replaces. "
            "Leave it out, or remove the url of the one that is meant."
        )
    return str(meant[0])


def _validated(content: dict[str, Any], file: Path, overrides: dict[Place, _Given]) -> Settings:
    def naming(place: Place) -> str:
        if override := overrides.get(place) or overrides.get(place[:-1]):
            return override.name
        where = str(file) if content else "Settings"
        return f"{where}: {dotted(place)}" if place else where

    def resolved(value: Any, place: Place) -> Any:
        if isinstance(value, dict):
            # What is overridden is not expanded, so its variables need not be set.
            return {key: resolved(item, (*place, key)) for key, item in value.items() if (*place, key) not in overrides}
        if isinstance(value, list):
            return [resolved(item, (*place, position)) for position, item in enumerate(value)]
        if isinstance(value, str):
            return _anchored(expand(value, naming(place)), place, file.absolute().parent)
        return value

    merged = resolved(content, ())
    for place, override in overrides.items():
        _put(merged, place, _parsed(override, place))
    try:
        return Settings.model_validate(merged)
    except ValidationError as error:
        raise SetupError(explain(error, naming)) from None


def _anchored(text: str, place: Place, folder: Path) -> str:
    if len(place) == 3 and place[::2] == ("databases", "url"):
        return anchored_url(text, folder)
    return anchored_path(text, folder) if Path in kinds_at(Settings, place) else text


def _parsed(given: _Given, place: Place) -> str | list[str]:
    if any(map(is_list, kinds_at(Settings, place))):
        return [_anchored(item.strip(), (*place, 0), given.folder) for item in given.text.split(",") if item.strip()]
    return _anchored(given.text, place, given.folder)


def _put(table: Any, place: Place, value: object) -> None:
    """Does nothing where the file has something other than a table: validation then reports that."""
    if not isinstance(table, dict):
        return
    if len(place) == 1:
        table[place[0]] = value
    else:
        _put(table.setdefault(place[0], {}), place[1:], value)
