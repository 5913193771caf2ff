"""Brings the index of one database up to date."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agent.config.names import NameSettings
from agent.core.errors import BadQuery, QueryTimeout, Refused
from agent.core.progress import Progress
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import TableId
from agent.entities import sources as catalog
from agent.entities.discovery import sources_of
from agent.entities.sources import CATALOG, SEPARATOR, Catalog, Source, digest
from agent.pii.personal import PersonalColumns
from agent.search.protocol import Index, Writer

MAX_VALUE_LENGTH = 200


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


def plan_of(database: Database, settings: NameSettings) -> str:
    columns = (
        f"{table.id.label}.{column.name}"
        for table in database.schema(UNRESTRICTED).tables
        for column in table.columns
        if column.kind == "text"
    )
    chosen = settings.add, settings.skip, database.settings.personal, database.settings.not_personal
    return digest(repr(chosen), *sorted(columns))


def stamp_of(database: Database) -> str:
    path = catalog.file_of(database)
    stamps = []
    for file in (path, Path(f"{path}-wal")) if path else ():
        try:
            status = file.stat()
        except OSError:
            continue
        if status.st_size:
            stamps.append(f"{status.st_size}@{status.st_mtime_ns}")
    return " ".join(stamps)


@dataclass
class Indexer:
    database: Database
    index: Index
    personal: PersonalColumns
    settings: NameSettings
    progress: Progress
    report: Report
    _filled: dict[TableId, bool] = field(default_factory=dict)

    def update(self, old: Catalog | None, *, reread: bool) -> None:
        """With no `old` catalog the index is built anew. Without `reread`, only sources that are new are read."""
        with self.database.kept_open():
            self._update(old, reread)

    def _update(self, old: Catalog | None, reread: bool) -> None:
        started, stamp, plan = time.monotonic(), stamp_of(self.database), plan_of(self.database, self.settings)
        moved_at = self.database.moved_at
        if old and old.moved_at < moved_at:
            old = None
        before = {source.group: source for source in old.sources} if old else {}
        wanted, sources = list(self._discover(before)), []
        with self.index.writing(catalog.collection_of(self.database), anew=old is None) as writer:
            for done, source in enumerate(wanted):
                self.progress(f"Indexing {source.label}", done, len(wanted))
                known = before.pop(source.group, None)
                kept = known and known.model_copy(update={"person": source.person})
                sources.append(kept if kept and not reread else self._write(writer, source, kept))
            new = Catalog(
                sources=tuple(sources), plan=plan, stamp=stamp, seconds=time.monotonic() - started, moved_at=moved_at
            )
            if old and not reread:
                new = new.model_copy(update={"stamp": old.stamp, "seconds": old.seconds})
            if not old or (old.sources, old.plan, old.stamp) != (new.sources, new.plan, new.stamp):
                writer.replace(CATALOG, {new.model_dump_json()}, lambda _: [CATALOG])
            for source in before.values():
                self._replace(writer, source, set())
        self.report.sources += [source for source in sources if source.count]

    def _discover(self, before: dict[str, Source]) -> Iterator[Source]:
        tables = self.database.schema(UNRESTRICTED).tables
        for done, table in enumerate(tables):
            self.progress("Looking for names", done, len(tables))
            try:
                yield from sources_of(self.database, table, self.personal, self.settings)
            except (BadQuery, QueryTimeout, Refused) as error:
                self._could_not_read(table.id.label, error)
                yield from (source for source in before.values() if source.table == table.id)

    def _write(self, writer: Writer, source: Source, known: Source | None) -> Source:
        values, complete = self._read(source)
        if known and not complete and len(values) < known.count:
            return known
        fingerprint = digest("\n".join(sorted(values)))
        if not known or known.fingerprint != fingerprint:
            self._replace(writer, source, values)
        return source.model_copy(update={"count": len(values), "fingerprint": fingerprint, "complete": complete})

    def _replace(self, writer: Writer, source: Source, values: set[str]) -> None:
        change = writer.replace(source.group, values, catalog.value_keys)
        writer.replace(catalog.bucket_group(source.group), catalog.buckets(values), lambda text: text.split(" ", 1)[:1])
        self.report.added += change.added
        self.report.removed += change.removed

    def _read(self, source: Source) -> tuple[set[str], bool]:
        columns = ", ".join(map(self.database.quote, source.columns))
        sql = f"SELECT DISTINCT {columns} FROM {self.database.table_sql(source.table)}"
        values: set[str] = set()
        try:
            if self._filled.get(source.table) is False:
                return values, True
            query = self.database.check(sql, UNRESTRICTED)
            for row in self.database.stream(query, seconds=self.settings.column_seconds):
                self._filled[source.table] = True
                text = SEPARATOR.join([cell if isinstance(cell, str) else "" for cell in row])
                if text.strip() and len(text) <= MAX_VALUE_LENGTH and _is_storable(text, len(row)):
                    values.add(text)
        except (BadQuery, QueryTimeout, Refused) as error:
            self._could_not_read(source.label, error)
            return values, False
        self._filled.setdefault(source.table, False)  # With no rows, the table's other columns need no query.
        return values, True

    def _could_not_read(self, label: str, error: Exception) -> None:
        if isinstance(error, QueryTimeout):
            why = f"took over {self.settings.column_seconds:g} s to read. Raise `column_seconds`, or add it to `skip`"
        else:
            # The database's own words may quote a stored value.
            why = "could not be read. Check the account's grants, or add it to `skip`"
        self.report.problems.append(f"{label} {why} in [names].")


def _is_storable(text: str, parts: int) -> bool:
    if "\0" in text or text.count(SEPARATOR) != parts - 1:
        return False
    return text.isascii() or text.encode("utf-8", "ignore").decode() == text
