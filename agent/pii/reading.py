"""What a schema and its settings say about which columns are personal, before any row is read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agent.core.caching import cached_property
from agent.core.errors import BadQuery, Refused
from agent.core.files import digest
from agent.database.catalog import Catalog
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import Column, ColumnId, Schema, Table, TableId
from agent.pii.detection import kind_by_schema
from agent.text.words import words

UNKNOWN = "value"
"""The kind of a column that is personal by a setting, or because it has not been looked into."""


class Clue(NamedTuple):
    """What the schema says about a column."""

    kind: str | None = None
    under: tuple[ColumnId, ...] = ()
    """For a view's column, those that it is made of."""
    is_open: bool = False
    """Only its values can tell."""


@dataclass
class Reading:
    """What is worked out from one reading of a database, with no query."""

    database: Database
    schema: Schema
    catalogues: frozenset[TableId]
    wanted_at: float = -math.inf
    _clues: dict[TableId, dict[str, Clue]] = field(default_factory=dict)
    _keys: dict[TableId, str] = field(default_factory=dict)

    @cached_property
    def corrections(self) -> list[dict[TableId | ColumnId, int]]:
        settings = self.database.settings
        guard = self.database.guard
        added = _ranks(guard.catalog, settings.personal, opens=False)
        added |= {target: 2 for targets in guard.also_personal.values() for target in targets}
        return [added, _ranks(guard.catalog, settings.not_personal, opens=True)]

    def corrected(self, column: ColumnId, kind: str | None) -> str | None:
        added, removed = (ranks.get(column) or ranks.get(column.table, 0) for ranks in self.corrections)
        if removed > added:
            return None
        return kind or (UNKNOWN if added else None)

    def is_released(self, column: ColumnId) -> bool:
        """By `not_personal`."""
        return not self.corrected(column, UNKNOWN)

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        names = {name for table in self.schema.tables for name in (table.id.name, *(c.name for c in table.columns))}
        return frozenset(word for name in names for word in (name.casefold(), *words(name)))

    def key(self, table: Table) -> str:
        """Samples are kept by it, so they outlast any change of the schema that leaves their table as it is."""
        if table.id not in self._keys:
            columns = [(column.name, column.type, column.identity) for column in table.columns]
            self._keys[table.id] = digest(table.id, table.identity, table.definition, columns, self.database.moved_at)
        return self._keys[table.id]

    def clues(self, table: Table) -> dict[str, Clue]:
        if table.id not in self._clues:
            direct = {} if table.is_view else {column.name: self._clue(table, column) for column in table.columns}
            self._clues[table.id] = direct or self._trace(table)
        return self._clues[table.id]

    def open_columns(self, table: Table) -> list[Column]:
        clues = self.clues(table)
        return [column for column in table.columns if clues[column.name].is_open]

    def _clue(self, table: Table, column: Column) -> Clue:
        kind = kind_by_schema(table, column, table.id in self.catalogues)
        if kind == "name" and self.is_released(ColumnId(table.id, column.name)):
            kind = None  # Its values tell whether it names companies, or people whose names are no secret.
        return Clue(kind, is_open=not kind and column.kind in ("text", "json", "other"))

    def _trace(self, view: Table) -> dict[str, Clue]:
        """A view's column is as personal as those that it is made of, or as a new name for them says."""
        database = self.database
        listed = ", ".join(database.quote(column.name) for column in view.columns)
        lineages: Sequence[frozenset[ColumnId] | None]
        try:
            lineages = database.guard.check(
                f"SELECT {listed} FROM {database.table_sql(view.id)}", UNRESTRICTED, {}
            ).lineage
        except (BadQuery, Refused):
            lineages = [None] * len(view.columns)
        clues = {}
        for column, lineage in zip(view.columns, lineages, strict=True):
            under = tuple(sorted(source for source in lineage or () if source.table != view.id))
            clue = Clue()
            if lineage is None:
                clue = Clue(kind_by_schema(view, column) or UNKNOWN)
            elif not all(map(database.guard.catalog.can_read, under)):
                clue = self._clue(view, column)
            elif under and all(words(source.name) != words(column.name) for source in under):
                clue = Clue(self._clue(view, column).kind)
            clues[column.name] = clue._replace(under=under)
        return clues


def _ranks(catalog: Catalog, rules: Sequence[str], *, opens: bool) -> dict[TableId | ColumnId, int]:
    """What the rules name: 2 for a column named outright, 1 for a table or a match by wildcard."""
    ranks: dict[TableId | ColumnId, int] = {}
    for rule in rules:
        for named in catalog.named(rule, opens=opens):
            ranks[named] = max(ranks.get(named, 0), 2 if isinstance(named, ColumnId) and "*" not in rule else 1)
    return ranks
