"""Pydantic's complaints, in an operator's words. No value is ever repeated, since any may be a secret."""

import difflib
from collections.abc import Callable

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bot.settings.settings import Settings
from bot.settings.shape import ANY_NAME, Place, dotted, every_setting, is_section, kinds_at

_SHOWN = 10
_WANTED = {
    "tuple": 'must be a list, such as ["one", "two"]',
    "list": 'must be a list, such as ["one", "two"]',
    "frozen": 'must be a list, such as ["one", "two"]',
    "string_type": "must be text, in quotes",
    "path": "must be a path, in quotes",
    "int": "must be a whole number",
    "float": "must be a number",
    "bool": "must be true or false",
    "dict": 'must be a table, such as { name = "value" }',
    "missing": "is missing",
}


def explain(error: ValidationError, naming: Callable[[Place], str]) -> str:
    """One line a mistake. `naming` says where a place's value came from."""
    details = error.errors(include_url=False, include_input=False)
    # A mistyped key is often the reason that another is missing.
    details.sort(key=lambda detail: detail["type"] != "extra_forbidden")
    lines = list(dict.fromkeys(_line(detail, naming) for detail in details))
    more = [f"There are {len(lines) - _SHOWN} more mistakes."] if len(lines) > _SHOWN else []
    return "\n".join(lines[:_SHOWN] + more)


def _line(detail: ErrorDetails, naming: Callable[[Place], str]) -> str:
    place, kind = detail["loc"], detail["type"]
    if len(place) > 2 and kind in ("extra_forbidden", "missing") and not kinds_at(Settings, place[:-1]):
        place = (*place[:-2], place[-1])
    if kind == "extra_forbidden":
        return f"{naming(place)} is not a setting. {_hint(place)}"
    while place and not kinds_at(Settings, place):  # Pydantic adds the name of a union's member.
        place = place[:-1]
    if kind == "model_type":
        return f"{naming(place)} must be a table. {_table_hint(place)}"
    if wanted := _WANTED.get(kind) or _WANTED.get(kind.partition("_")[0]):
        return f"{naming(place)} {wanted}."
    message = detail["msg"].removeprefix("Value error, ").rstrip(".")
    if message.startswith("Input should"):
        return f"{naming(place)} must{message.removeprefix('Input should')}."
    return f"{naming(place)}: {message}."


def _keys(place: Place) -> list[str]:
    return [key for kind in kinds_at(Settings, place) if is_section(kind) for key in kind.model_fields]


def _hint(place: Place) -> str:
    key = str(place[-1]).lower().replace("-", "_")
    keys = _keys(place[:-1])
    homes = [known[:-1] for known, _ in every_setting(Settings) if known[-1] == key]
    nearest = difflib.get_close_matches(key, keys, n=1, cutoff=0.8 if homes else 0.6)
    if nearest:
        named = len(place) == 1 and _keys((nearest[0], ANY_NAME))
        return f"Did you mean [{nearest[0]}.{ANY_NAME}]?" if named else f"Did you mean {nearest[0]}?"
    if () in homes:
        return "Move it to the top of the file, above the first [table]."
    if homes:
        return f"It belongs under {' or '.join(f'[{dotted(home)}]' for home in homes)}."
    return f"The settings there are {', '.join(keys)}."


def _table_hint(place: Place) -> str:
    if len(place) == 2 and place[1] in _keys((place[0], ANY_NAME)):
        return f"Give the table a name, as in [{place[0]}.main], and put {place[1]} under it."
    return f"Write [{dotted(place)}] on a line of its own, and under it any of {', '.join(_keys(place))}."
