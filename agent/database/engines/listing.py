"""Builds tables from the rows of an engine's own catalog."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from agent.database.schema import Column, ForeignKey, Kind, Table, TableId

_KINDS: tuple[tuple[str, Kind], ...] = (
    (r".*\[\d*\]|array|struct|map|union|interval|\w*range|point", "other"),
    (r"bool|tinyint\(1\)|bit$|bit\(1\)", "boolean"),
    (r"uuid|uniqueidentifier", "uuid"),
    (r"json|variant|super", "json"),
    (r"timestamp|(small)?datetime", "timestamp"),
    (r"date", "date"),
    (r"time", "time"),
    (r"(unsigned )?u?(tiny|small|medium|big|huge)? ?int|(big|small)?serial|year|number\(\d+(, ?0)?\)", "integer"),
    (r"(big)?(dec|num)|(small)?money", "decimal"),
    (r"real|float|double|binary_(float|double)", "float"),
    (r"enum|set\b|\w*( varying)? ?(char|text|clob|string)", "text"),
    (r"\w*(blob|binary)|byte|raw|image", "binary"),
)


@lru_cache(maxsize=1024)
def kind_of(type_name: str) -> Kind:
    return next((kind for pattern, kind in _KINDS if re.match(pattern, type_name, re.IGNORECASE)), "other")


class Listing:
    """A schema outside the default catalog is given as `in_catalog` makes it."""

    def __init__(self, database: str, default_schema: str) -> None:
        self._database = database
        self._default = default_schema
        self._tables: list[Table] = []
        self._columns: dict[TableId, list[Column]] = defaultdict(list)
        self._primary: dict[TableId, tuple[str, ...]] = {}
        self._unique: dict[TableId, list[tuple[str, ...]]] = defaultdict(list)
        self._foreign: dict[TableId, list[ForeignKey]] = defaultdict(list)

    def add_table(
        self, schema: str, name: str, comment: str | None, definition: str | None = None, **more: Any
    ) -> None:
        """A definition, even an empty one, makes it a view. `more` are further fields of `Table`."""
        table = Table(self._id(schema, name), (), comment=comment or "", **more)
        self._tables.append(table if definition is None else replace(table, is_view=True, definition=definition))

    def add_column(self, schema: str, table: str, name: str, spelled: str, nullable: bool, comment: str | None) -> None:
        column = Column(name, spelled, kind_of(spelled), bool(nullable), comment or "", labels=_labels(spelled))
        self._columns[self._id(schema, table)].append(column)

    def add_unique(self, schema: str, table: str, columns: Iterable[str], *, primary: bool) -> None:
        if primary:
            self._primary[self._id(schema, table)] = tuple(columns)
        else:
            self._unique[self._id(schema, table)].append(tuple(columns))

    def add_foreign_key(
        self, schema: str, table: str, ours: Iterable[str], target_schema: str, target: str, theirs: Iterable[str]
    ) -> None:
        key = ForeignKey(tuple(ours), self._id(target_schema, target), tuple(theirs))
        self._foreign[self._id(schema, table)].append(key)

    def tables(self) -> list[Table]:
        return [
            replace(
                table,
                columns=tuple(self._columns[table.id]),
                primary_key=self._primary.get(table.id, ()),
                unique=tuple(self._unique[table.id]),
                foreign_keys=tuple(self._foreign[table.id]),
            )
            for table in self._tables
            if self._columns[table.id]
        ]

    def _id(self, schema: str, name: str) -> TableId:
        return TableId(self._database, "" if schema == self._default else schema, name)


def _labels(spelled: str) -> tuple[str, ...]:
    if spelled.startswith(("Enum8(", "Enum16(")):  # ClickHouse escapes with backslashes.
        return tuple(re.sub(r"\\(.)", r"\1", label) for label in re.findall(r"'((?:[^'\\]|\\.)*)' = ", spelled))
    is_enum = spelled.upper().startswith("ENUM(") and spelled.endswith(")")
    return tuple(label.replace("''", "'") for label in re.findall(r"'((?:[^']|'')*)'", spelled)) if is_enum else ()
