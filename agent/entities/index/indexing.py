"""Brings the index of one database up to date."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

from agent.config.names import NameSettings
from agent.core.errors import OverLimit, QueryTimeout, Unavailable
from agent.core.progress import Progress
from agent.database.changes import Look, failed
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import Table, TableId
from agent.entities.index import discovery
from agent.entities.index import sources as catalog
from agent.entities.index.plans import Plan, stamp_of
from agent.entities.index.reading import UNREADABLE, TableValues
from agent.entities.index.sources import CATALOG, SEPARATOR, Catalog, Source, digest
from agent.pii.detection import kind_by_name
from agent.pii.personal import PersonalColumns
from agent.search.protocol import Index, Writer

MAX_VALUE_LENGTH = 200
_MAX_VALUES = 20_000_000
_BATCH_SECONDS = (1, 10)
"""The least and the most work between two commits. It is all that a killed process loses, beside the table in hand."""


@dataclass
class Report:
    """What a refresh came to."""

    sources: list[Source] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    problems: list[str] = field(default_factory=list)

    @property
    def values(self) -> int:
        return sum(source.count for source in self.sources)


@dataclass
class Indexer:
    """Commits a few tables at a time, so that they can be searched while the rest are read."""

    database: Database
    index: Index
    personal: PersonalColumns
    settings: NameSettings
    progress: Progress
    report: Report
    wanted: Callable[[], Sequence[str]] = tuple
    """The labels of the tables that questions are waiting for."""
    _sources: dict[TableId, list[Source]] = field(default_factory=lambda: defaultdict(list))
    _read: set[str] = field(default_factory=set)
    """The outlines of the tables that this update has read."""

    def update(self, old: Catalog | None, is_due: Callable[[TableId, Look], bool] | None, *, anew: bool) -> None:
        """Reads the tables that `old` lacks, and those that are due. With `anew`, it commits only at the end."""
        began, stamp = time.monotonic(), stamp_of(self.database)
        covers_all, plan = not old or is_due is not None, Plan(self.database, self.settings)
        while True:
            if plan.schema is not self.database.schema(UNRESTRICTED):
                plan = Plan(self.database, self.settings)
            if not old or plan.voids(old):
                old, covers_all, self._read = None, True, set()
            looks = plan.looks(old)
            tables = self._to_read(plan, looks, is_due)
            seconds = min(max((time.monotonic() - began) / 4, _BATCH_SECONDS[0]), _BATCH_SECONDS[1])
            with self.index.writing(catalog.collection_of(self.database), anew=old is None) as writer:
                self._sources.clear()
                for source in old.sources if old else ():
                    self._sources[source.table].append(source)
                outage = self._read_some(writer, plan, tables, looks, None if anew else seconds)
                is_done = all(plan.outlines[table.id] in self._read for table in tables)
                new = Catalog(
                    sources=tuple(source for table in plan.outlines for source in self._sources.pop(table, ())),
                    plan=plan.digest if len(looks) == len(plan.outlines) else "",
                    stamp=stamp if is_done and covers_all else old.stamp if old else "",
                    seconds=time.monotonic() - began if covers_all or not old else old.seconds,
                    moved_at=plan.moved_at,
                    tables={plan.outlines[table]: look for table, look in looks.items()},
                )
                if old and not self._read:
                    new = new.model_copy(update={"seconds": old.seconds})
                if new != old:
                    writer.replace(CATALOG, {new.model_dump_json()}, lambda _: [CATALOG])
                for source in (source for gone in self._sources.values() for source in gone):
                    self._replace(writer, source, set())
            self.personal.share(self.database.name)
            if outage:
                raise outage
            if is_done:
                self.report.sources += [source for source in new.sources if source.count]
                return
            old = new

    def _to_read(
        self, plan: Plan, looks: dict[TableId, Look], is_due: Callable[[TableId, Look], bool] | None
    ) -> list[Table]:
        """What a question waits for comes first, and then people: until those are in, masking has to guess."""
        wanted = set(self.wanted())
        tables = [
            plan.schema.by_id[table]
            for table, outline in plan.outlines.items()
            if table not in looks or (is_due and outline not in self._read and is_due(table, looks[table]))
        ]
        self._read -= {plan.outlines[table.id] for table in tables}
        return sorted(tables, key=lambda one: (one.id in looks, one.id.label not in wanted, not _names_people(one)))

    def _read_some(
        self, writer: Writer, plan: Plan, tables: Sequence[Table], looks: dict[TableId, Look], seconds: float | None
    ) -> Unavailable | None:
        """An outage is returned, so that what was read before it is kept."""
        began, total = time.monotonic(), len(self._read) + len(tables)
        try:
            with self.database.kept_open() if tables else nullcontext():
                for table in tables:
                    self.progress(f"Indexing {table.id.label}", len(self._read), total)
                    look = self.database.changes.look(table.id)
                    looks[table.id] = look if self._index(writer, table) else failed(look, looks.get(table.id))
                    self._read.add(plan.outlines[table.id])
                    if seconds and time.monotonic() - began > seconds:
                        break
        except Unavailable as error:
            if not seconds:
                raise
            return error
        return None

    def _index(self, writer: Writer, table: Table) -> bool:
        """Whether all of it could be read. What could not keeps the values that it had."""
        problems, before = len(self.report.problems), {source.group: source for source in self._sources[table.id]}
        sources = []
        if names := discovery.candidates(self.database, table, self.settings):
            try:
                values = TableValues(self.database, table.id, names, self.settings.column_seconds)
            except UNREADABLE as error:
                self._could_not_read(table.id.label, error)
                return False
            for source in discovery.sources_of(table, names, values.rows, self.personal, self.settings):
                sources.append(self._write(writer, source, before.pop(source.group, None), values))
        for source in before.values():
            self._replace(writer, source, set())
        self._sources[table.id] = sources
        return len(self.report.problems) == problems

    def _write(self, writer: Writer, source: Source, known: Source | None, table: TableValues) -> Source:
        values, complete = self._values(source, table)
        if known and not complete and len(values) < known.count:
            return known.model_copy(update={"person": source.person})
        fingerprint = digest("\n".join(sorted(values)))
        if not known or known.fingerprint != fingerprint:
            self._replace(writer, source, values)
        read = {"count": len(values), "fingerprint": fingerprint, "complete": complete, "sampled": table.is_sample}
        return source.model_copy(update=read)

    def _replace(self, writer: Writer, source: Source, values: set[str]) -> None:
        change = writer.replace(source.group, values, catalog.value_keys)
        writer.replace(catalog.bucket_group(source.group), catalog.buckets(values), lambda text: text.split(" ", 1)[:1])
        self.report.added += change.added
        self.report.removed += change.removed

    def _values(self, source: Source, table: TableValues) -> tuple[set[str], bool]:
        values: set[str] = set()
        try:
            for row in table.distinct(source.columns, _MAX_VALUES):
                text = SEPARATOR.join([cell if isinstance(cell, str) else "" for cell in row])
                if text.strip() and len(text) <= MAX_VALUE_LENGTH and _is_storable(text, len(row)):
                    values.add(text)
        except OverLimit:
            table.is_sample = True
            return self._values(source, table)
        except UNREADABLE as error:
            self._could_not_read(source.label, error)
            return values, False
        return values, not table.is_sample and len(values) < _MAX_VALUES

    def _could_not_read(self, label: str, error: Exception) -> None:
        if isinstance(error, QueryTimeout):
            why = f"took over {self.settings.column_seconds:g} s to read. Raise `column_seconds`, or add it to `skip`"
        else:
            # The database's own words may quote a stored value.
            why = "could not be read. Check the account's grants, or add it to `skip`"
        self.report.problems.append(f"{label} {why} in [names].")


def _names_people(table: Table) -> bool:
    return any(column.kind == "text" and kind_by_name(column.name) == "name" for column in table.columns)


def _is_storable(text: str, parts: int) -> bool:
    if "\0" in text or text.count(SEPARATOR) != parts - 1:
        return False
    return text.isascii() or text.encode("utf-8", "ignore").decode() == text
