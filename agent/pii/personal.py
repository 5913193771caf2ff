"""Which columns hold personal data: what is detected, corrected by settings."""

import json
import math
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp, parse_one

from agent.config.products import CatalogueSettings
from agent.core.caching import cached_property
from agent.core.errors import BadQuery, QueryTimeout, Refused
from agent.core.table import Row
from agent.database.catalog import Catalog
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import Column, ColumnId, Schema, Table, TableId
from agent.pii.detection import kind_by_schema, kind_by_values
from agent.text.words import words

_SAMPLE_ROWS = 200
_ENOUGH_CELLS = 50
"""A column with fewer values may be one that has yet to fill."""
_SAMPLE_SECONDS = 3
_RETRY_SECONDS = 300
"""How long a column that could not be looked into counts as personal before it is tried again."""
_SAMPLED_CHARACTERS = 2000
_UNKNOWN = "value"
"""The kind of a column that is personal by a setting, or because it could not be looked into."""


@dataclass(frozen=True)
class _Verdict:
    kind: str | None
    holds_until: float = math.inf
    """When the sample that found nothing personal has to be taken again, by the monotonic clock."""
    under: tuple[ColumnId, ...] = ()
    """For a view's column, those that it is made of."""


@dataclass
class _Findings:
    """What is known about one reading of a database."""

    database: Database
    schema: Schema
    catalogues: frozenset[TableId]
    tables: dict[TableId, dict[str, _Verdict]] = field(default_factory=dict)
    looked_at: dict[TableId, float] = field(default_factory=dict)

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
        return kind or (_UNKNOWN if added else None)

    def is_due(self, table: TableId) -> bool:
        """Whether it has yet to be looked into, or holds a column that could not be some time ago."""
        if table not in self.tables:
            return True
        return time.monotonic() - self.looked_at[table] >= _RETRY_SECONDS and any(
            verdict.kind == _UNKNOWN and not self.corrected(ColumnId(table, name), None)
            for name, verdict in self.tables[table].items()
        )

    def settled(self, column: ColumnId, verdict: _Verdict) -> _Verdict:
        """No later sample changes what is personal already, or what settings clear."""
        kind = self.corrected(column, verdict.kind)
        return _Verdict(kind) if kind or not self.corrected(column, _UNKNOWN) else replace(verdict, kind=None)

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        names = {name for table in self.schema.tables for name in (table.id.name, *(c.name for c in table.columns))}
        return frozenset(word for name in names for word in (name.casefold(), *words(name)))


class PersonalColumns:
    """A table is looked into when it is first asked about, and again after its database's schema changes."""

    def __init__(self, databases: Mapping[str, Database], catalogues: Mapping[str, CatalogueSettings] = {}) -> None:
        self._databases, self._catalogues = databases, catalogues
        self._findings: dict[str, _Findings] = {}
        self._lock = threading.RLock()

    def kind(self, column: ColumnId) -> str | None:
        """Such as "name", "email" or "pay"; None if the column was not personal when it was last looked into."""
        findings = self._findings_of(column.table.database)
        table = findings.schema.by_id.get(column.table)
        if table and column.name in (verdicts := self._verdicts(findings, table)):
            return verdicts[column.name].kind
        catalog = findings.database.guard.catalog
        closed = catalog.tables.get(column.table)
        if closed and (found := closed.column(column.name)) and not catalog.can_read(column):
            # Its values can be seen only in a view, and are looked into there.
            return findings.corrected(column, kind_by_schema(closed, found))
        return _UNKNOWN

    def current_kind(self, column: ColumnId) -> str | None:
        """For values that are about to reach a model. A sample that was small, or is old, is taken again first."""
        asked_at = time.monotonic()
        if kind := self.kind(column):
            return kind
        findings = self._findings_of(column.table.database)
        verdicts = findings.tables.get(column.table, {})
        if (verdict := verdicts.get(column.name)) is None:
            return self.kind(column)
        if kind := next(filter(None, map(self.current_kind, verdict.under)), None):
            verdicts[column.name] = _Verdict(kind)
        elif verdict.holds_until <= asked_at:
            table = findings.schema.by_id[column.table]
            [new] = _detect(findings, table, [one for one in table.columns if one.name == column.name]).values()
            if (kind := new.kind) != _UNKNOWN:  # A sample that fails masks these values, and is tried again next time.
                verdicts[column.name] = replace(new, under=verdict.under)
        return kind

    def shows(self, lineage: frozenset[ColumnId] | None) -> bool:
        """Whether a result column made of these can show personal data. One that cannot be traced can."""
        return lineage is None or any(map(self.current_kind, lineage))

    def all(self) -> dict[ColumnId, str]:
        return {
            ColumnId(table.id, name): verdict.kind
            for findings in map(self._findings_of, self._databases)
            for table in findings.schema.tables
            for name, verdict in self._verdicts(findings, table).items()
            if verdict.kind
        }

    def vocabularies(self) -> list[frozenset[str]]:
        """For each database, the names of its tables and columns and the words in them, in lower case."""
        return [self._findings_of(name).vocabulary for name in self._databases]

    def _findings_of(self, database: str) -> _Findings:
        schema = self._databases[database].schema(UNRESTRICTED)
        findings = self._findings.get(database)
        if findings is None or findings.schema is not schema:
            named = self._databases[database].guard.catalog.tables_named
            here = (each for each in self._catalogues.values() if each.database in ("", database))
            catalogues = frozenset(table for each in here for table in named(each.table))
            findings = self._findings[database] = _Findings(self._databases[database], schema, catalogues)
        return findings

    def _verdicts(self, findings: _Findings, table: Table) -> dict[str, _Verdict]:
        if findings.is_due(table.id):
            with self._lock:
                if findings.is_due(table.id):
                    old = findings.tables.get(table.id, {})
                    new = self._look_into(findings, table)
                    findings.looked_at[table.id] = time.monotonic()
                    findings.tables[table.id] = new | {name: one for name, one in old.items() if one.kind != _UNKNOWN}
        return findings.tables[table.id]

    def _look_into(self, findings: _Findings, table: Table) -> dict[str, _Verdict]:
        found = self._trace(findings, table) if table.is_view else _detect(findings, table, table.columns)
        return {name: findings.settled(ColumnId(table.id, name), verdict) for name, verdict in found.items()}

    def _trace(self, findings: _Findings, view: Table) -> dict[str, _Verdict]:
        """A view's column is as personal as those that it is made of, or as a new name for them says."""
        database = findings.database
        lineages: Sequence[frozenset[ColumnId] | None]
        try:
            lineages = database.check(_select(database, view, view.columns), UNRESTRICTED).lineage
        except (BadQuery, Refused):
            lineages = [None] * len(view.columns)
        verdicts = {}
        unseen = []
        for column, lineage in zip(view.columns, lineages, strict=True):
            under = sorted(source for source in lineage or () if source.table != view.id)
            kind = next(filter(None, map(self.kind, under)), None)
            if lineage is None:
                kind = kind_by_schema(view, column) or _UNKNOWN
            elif not kind and not all(map(database.guard.catalog.can_read, under)):
                unseen.append(column)
            elif not kind and under and all(words(source.name) != words(column.name) for source in under):
                kind = kind_by_schema(view, column, view.id in findings.catalogues)
            verdicts[column.name] = _Verdict(kind, under=tuple(under))
        return verdicts | _detect(findings, view, unseen)


def _ranks(catalog: Catalog, rules: Sequence[str], *, opens: bool) -> dict[TableId | ColumnId, int]:
    """What the rules name: 2 for a column named outright, 1 for a table or a match by wildcard."""
    ranks: dict[TableId | ColumnId, int] = {}
    for rule in rules:
        for named in catalog.named(rule, opens=opens):
            ranks[named] = max(ranks.get(named, 0), 2 if isinstance(named, ColumnId) and "*" not in rule else 1)
    return ranks


def _detect(findings: _Findings, table: Table, columns: Sequence[Column]) -> dict[str, _Verdict]:
    database, is_catalogue = findings.database, table.id in findings.catalogues
    verdicts = {column.name: _Verdict(kind_by_schema(table, column, is_catalogue)) for column in columns}
    open_ended = [c for c in columns if not verdicts[c.name].kind and c.kind in ("text", "json", "other")]
    if not open_ended:
        return verdicts
    rows = _sample(database, _select(database, table, open_ended))
    for place, column in enumerate(open_ended):
        if rows is None:
            verdicts[column.name] = _Verdict(_UNKNOWN)
            continue
        cells = [row[place] for row in rows if row[place] is not None]
        if len(rows) == _SAMPLE_ROWS and len(cells) < _ENOUGH_CELLS:
            filled = f"{_select(database, table, [column])} WHERE {database.quote(column.name)} IS NOT NULL"
            cells = [row[0] for row in _sample(database, filled) or ()] or cells
        texts = (json.dumps(cell, default=str) if isinstance(cell, dict | list) else str(cell) for cell in cells)
        values = [value for text in texts if (value := text.strip()[:_SAMPLED_CHARACTERS])]
        lasts = database.settings.refresh_seconds if len(values) >= _ENOUGH_CELLS else 0
        verdicts[column.name] = _Verdict(kind_by_values(column, list(set(values))), time.monotonic() + lasts)
    return verdicts


def _select(database: Database, table: Table, columns: Sequence[Column]) -> str:
    return f"SELECT {', '.join(database.quote(column.name) for column in columns)} FROM {database.table_sql(table.id)}"


def _sample(database: Database, sql: str) -> tuple[Row, ...] | None:
    """None if the rows cannot be read in time."""
    limited = parse_one(sql, dialect=database.dialect, into=exp.Select).limit(_SAMPLE_ROWS).sql(database.dialect)
    try:
        return database.query(limited, UNRESTRICTED, rows=_SAMPLE_ROWS, seconds=_SAMPLE_SECONDS).rows
    except (BadQuery, Refused, QueryTimeout):
        return None
