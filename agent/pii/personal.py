"""Which columns hold personal data: what is detected, corrected by settings."""

import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import Future
from functools import partial

from agent.config.products import CatalogueSettings
from agent.core.backlog import Backlog, Errands
from agent.core.records import Records
from agent.core.work import is_background
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import ColumnId, Table, TableId
from agent.pii.detection import kind_by_schema
from agent.pii.reading import UNKNOWN, Reading
from agent.pii.samples import Findings, SharedFindings, merged, sample

_SAMPLE_SECONDS = 3
"""For a sample that a question in a terminal waits for, unless it may have to wake a warehouse."""
_PATIENCE_SECONDS = 1
_SLOW_SECONDS = 0.5
_RETRY_SECONDS = 300
"""How long a column that could not be looked into counts as personal before it is tried again."""
_SHARING_SECONDS = 5


class PersonalColumns:
    """A table is sampled when it is first asked about. In a worker, its text counts as personal until that is done."""

    def __init__(
        self,
        databases: Mapping[str, Database],
        catalogues: Mapping[str, CatalogueSettings] = {},
        backlog: Backlog | None = None,
        records: Records | None = None,
    ) -> None:
        self._databases, self._catalogues, self._backlog = databases, catalogues, backlog or Backlog()
        self._shared = {name: SharedFindings(records, one) for name, one in databases.items()} if records else {}
        self._readings: dict[str, Reading] = {}
        self._found: dict[str, Findings] = {}
        self._failed_at: dict[str, float] = {}
        self._slow: set[TableId] = set()
        self._shared_at = 0.0
        self._errands = Errands("sampling", _PATIENCE_SECONDS)
        self._lock = threading.Lock()

    def kind(self, column: ColumnId) -> str | None:
        """Such as "name", "email" or "pay"; None if the column was not personal when it was last looked into."""
        return self._kind(column, None)

    def names_people(self, column: ColumnId) -> bool:
        """Also if their names are not masked: one person is still never taken for another."""
        return self._kind(column, None, as_detected=True) == "name"

    def is_released(self, column: ColumnId) -> bool:
        return self._reading(column.table.database).is_released(column)

    def current_kind(self, column: ColumnId) -> str | None:
        """For values that are about to reach a model. A sample that was small, or is old, is taken again first."""
        return self.current_kinds([column])[column]

    def current_kinds(self, columns: Collection[ColumnId]) -> dict[ColumnId, str | None]:
        """With one query for each table."""
        now = time.time()
        due = self._due(columns, now)
        if self._backlog.defers:
            for errand in [self._start(table, names) for table, names in due.items()]:
                self._errands.wait(errand)
        else:
            for table, names in due.items():
                self._sample(table, names)
        return {column: self._kind(column, now) for column in columns}

    def shows(self, lineage: frozenset[ColumnId] | None) -> bool:
        """Whether a result column made of these can show personal data. One that cannot be traced can."""
        return lineage is None or any(self.current_kinds(lineage).values())

    def foresee(self, tables: Iterable[Table]) -> None:
        """Starts the samples that would be slow, so that they are taken while the model writes its query."""
        columns = [ColumnId(table.id, column.name) for table in tables for column in table.columns]
        for table, names in self._due(columns, time.time() + 10).items() if self._backlog.defers else ():
            if self._is_slow(table):
                self._start(table, names)

    def all(self) -> dict[ColumnId, str]:
        tables = (table for name in self._databases for table in self._reading(name).schema.tables)
        columns = (ColumnId(table.id, column.name) for table in tables for column in table.columns)
        return {column: kind for column in columns if (kind := self.kind(column))}

    def sample_missing(self, database: str) -> None:
        """Every table that nobody has looked into, those that could not be before included."""
        self._failed_at.clear()
        reading = self._reading(database)
        self.take_up(database)
        try:
            for table in reading.schema.tables:
                for column in reading.open_columns(table):
                    self.kind(ColumnId(table.id, column.name))
                self.share(database)
        finally:
            self.share(database, now=True)

    def share(self, database: str, *, now: bool = False) -> None:
        """Tell all workers what has been found, unless that was done a moment ago."""
        if database in self._shared and (now or time.monotonic() - self._shared_at > _SHARING_SECONDS):
            reading = self._reading(database)
            self._shared[database].publish(dict(self._found), list(map(reading.key, reading.schema.tables)))
            self._shared_at = time.monotonic()

    def take_up(self, database: str) -> None:
        """What other processes have found."""
        for key, findings in self._shared[database].news().items() if database in self._shared else ():
            self._keep(key, findings)

    def vocabularies(self) -> list[frozenset[str]]:
        """For each database, the names of its tables and columns and the words in them, in lower case."""
        return [self._reading(name).vocabulary for name in self._databases]

    def _reading(self, database: str) -> Reading:
        schema = self._databases[database].schema(UNRESTRICTED)
        reading = self._readings.get(database)
        if reading is None or reading.schema is not schema:
            self.take_up(database)
            named = self._databases[database].guard.catalog.tables_named
            here = (each for each in self._catalogues.values() if each.database in ("", database))
            catalogues = frozenset(table for each in here for table in named(each.table))
            reading = self._readings[database] = Reading(self._databases[database], schema, catalogues)
        return reading

    def _kind(self, column: ColumnId, at: float | None, *, as_detected: bool = False) -> str | None:
        """With `at`, by the samples that still held then. `as_detected` is before settings correct it."""
        reading = self._reading(column.table.database)
        table = reading.schema.by_id.get(column.table)
        if not table or not (clue := reading.clues(table).get(column.name)):
            catalog = reading.database.guard.catalog
            closed = catalog.tables.get(column.table)
            if closed and (found := closed.column(column.name)) and not catalog.can_read(column):
                # Its values can be seen only in a view, and are looked into there.
                return reading.corrected(column, kind_by_schema(closed, found))
            return UNKNOWN
        under = (self._kind(source, at, as_detected=as_detected) for source in clue.under)
        kind = next(filter(None, under), clue.kind)
        if not kind and clue.is_open:
            key = reading.key(table)
            if at is None and column.name not in self._found.get(key, ()):
                if self._backlog.defers:
                    self._want_samples(reading)
                elif self._may_try(key):
                    self._sample(table.id, [one.name for one in reading.open_columns(table)])
            finding = self._found.get(key, {}).get(column.name)
            holds = finding and (finding.kind or at is None or at <= finding.at + finding.lasts)
            kind = finding.kind if finding and holds else UNKNOWN
        return kind if as_detected else reading.corrected(column, kind)

    def _due(self, columns: Iterable[ColumnId], at: float) -> dict[TableId, set[str]]:
        """The columns, these or under these, whose samples must be taken to say what these are at that time."""
        due, pending = defaultdict(set), list(columns)
        while pending:
            column = pending.pop()
            reading = self._reading(column.table.database)
            table = reading.schema.by_id.get(column.table)
            clue = reading.clues(table).get(column.name) if table else None
            if not table or not clue or clue.kind or reading.is_released(column):
                continue
            pending += clue.under
            if clue.is_open:
                finding = self._found.get(key := reading.key(table), {}).get(column.name)
                if finding is None:
                    is_due = self._may_try(key)
                else:
                    is_due = (
                        not finding.kind and finding.at + finding.lasts < at and not reading.corrected(column, None)
                    )
                if is_due:
                    due[table.id].add(column.name)
        return due

    def _want_samples(self, reading: Reading) -> None:
        """Seldom, or a table that cannot be sampled would be tried at every question."""
        if time.monotonic() - reading.wanted_at >= _RETRY_SECONDS:
            reading.wanted_at = time.monotonic()
            self._backlog.want("names")

    def _may_try(self, key: str) -> bool:
        return key not in self._failed_at or time.monotonic() - self._failed_at[key] >= _RETRY_SECONDS

    def _is_slow(self, table: TableId) -> bool:
        return table in self._slow or self._databases[table.database].is_billed

    def _start(self, table: TableId, names: Collection[str]) -> Future[object]:
        work = partial(self._sample, table, names, is_errand=True)
        return self._errands.start((table, frozenset(names)), work)

    def _sample(self, table_id: TableId, names: Collection[str], *, is_errand: bool = False) -> None:
        reading = self._reading(table_id.database)
        database, table, began = reading.database, reading.schema.by_id.get(table_id), time.monotonic()
        if not table or not (columns := reading.open_columns(table)):
            return
        is_awaited = not (is_errand or is_background() or database.is_billed)
        seconds = _SAMPLE_SECONDS if is_awaited else database.settings.timeout_seconds
        findings = sample(database, table, columns, names, seconds, is_errand and self._is_slow(table_id))
        (self._slow.add if time.monotonic() - began > _SLOW_SECONDS else self._slow.discard)(table_id)
        if findings is None:
            self._failed_at[reading.key(table)] = time.monotonic()
        else:
            self._keep(reading.key(table), findings)

    def _keep(self, key: str, findings: Findings) -> None:
        with self._lock:
            self._found[key] = merged(self._found.get(key, {}), findings)
