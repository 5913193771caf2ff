"""The keys and members of JSON documents, maps and arrays, as far as a model may be told of them."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from agent.core.table import Cell
from agent.database.schema import Column, Table
from agent.database.secret_columns import is_secret
from agent.pii.detection import kind_by_schema, kind_by_values

_MAX_DEPTH = 4
_MAX_KEYS = 40
"""An object with more is a map, whose keys are data."""
_KEY = re.compile(r"[^\W\d](?!.*\d{3})[\w -]{0,39}")
_FIRST_KEY = re.compile(r'\$\.(?:"([^"]+)"|(\w+))')
_MEMBER = "[*]"

Path = tuple[str, ...]


def documents(cells: Sequence[Cell]) -> list[Cell]:
    """The cells as objects and lists. Empty unless most of them are such, or are their JSON."""
    found: list[Cell] = []
    for cell in cells:
        try:
            value = json.loads(cell) if isinstance(cell, str) and cell.lstrip().startswith(("{", "[")) else cell
        except (ValueError, RecursionError):
            continue
        if isinstance(value, dict | list):
            found.append(value)
    return found if 2 * len(found) > len(cells) else []


def leaves(values: Sequence[Cell], table: Table, path: Path = ()) -> dict[Path, list[Cell]]:
    """The texts at each path. A path whose values may be personal or secret has none, and is not looked into."""
    if _is_closed(path, table) or len(path) == _MAX_DEPTH:
        return {path: []}
    inner: dict[str, list[Cell]] = defaultdict(list)
    for value in values:
        for key, member in value.items() if isinstance(value, dict) else ():
            inner[key].append(member)
    name = Column(_name(path), "", "text")
    if len(inner) > _MAX_KEYS or kind_by_values(name, list(inner)):
        inner.clear()
    steps = {key: inner[key] for key in sorted(inner) if _KEY.fullmatch(key)}
    if members := [member for value in values if isinstance(value, list) for member in value]:
        steps[_MEMBER] = members
    texts = [value for value in values if isinstance(value, str)]
    # Thrice, since one or two names are too few for a column to be taken for personal.
    found: dict[Path, list[Cell]] = {path: [] if kind_by_values(name, [*set(texts)] * 3) else [*texts]}
    if steps and not texts:
        found.clear()
    for step, under in steps.items():
        found |= leaves(under, table, (*path, step))
    return found


def written(path: Path) -> str:
    steps = (step if step == _MEMBER else f".{step}" if step.isidentifier() else f'."{step}"' for step in path)
    return "$" + "".join(steps)


def first_key(path: str) -> tuple[str, bool]:
    """Of a written path: the key that it starts with, if any, and whether that is all of it."""
    found = _FIRST_KEY.match(path)
    return (found[1] or found[2], found.end() == len(path)) if found else ("", False)


def _name(path: Path) -> str:
    return "_".join(step for step in path if step != _MEMBER)


def _is_closed(path: Path, table: Table) -> bool:
    columns = [Column(name, "", "text") for name in (_name(path), _name(path[-1:])) if name]
    return any(is_secret(column) or kind_by_schema(table, column) for column in columns)
