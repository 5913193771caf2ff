"""Questions put to the database itself, under the asker's rights. The index only suggests; these decide."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from agent.core.errors import QueryTimeout
from agent.core.table import ResultTable
from agent.database.database import Database
from agent.database.rights import Rights
from agent.database.schema import TableId
from agent.entities.index.lookup import Stored
from agent.entities.index.reading import UNREADABLE
from agent.entities.index.sources import Source

TIMEOUT_SECONDS = 5
_SMALL_SOURCE_VALUES = 50_000
"""A source of no more values than this is quick to search for ones that are newer than the index."""
_MAX_CHECKED = 200


@dataclass(frozen=True)
class LiveTable:
    database: Database
    rights: Rights
    table: TableId
    seconds: float = TIMEOUT_SECONDS
    kept: str = ""
    """The default filters' condition, where only the rows that they keep are wanted."""

    def where(self, condition: str) -> str:
        both = f"({condition}) AND {self.kept}" if condition and self.kept else condition or self.kept
        return f" WHERE {both}" if both else ""

    def select(self, columns: Sequence[str], condition: str = "", *, rows: int = 1_000) -> ResultTable:
        listed = ", ".join(map(self.database.quote, columns))
        sql = f"SELECT DISTINCT {listed} FROM {self.database.table_sql(self.table)}"
        return self.database.query(sql + self.where(condition), self.rights, rows=rows, seconds=self.seconds)

    def texts(self, columns: Sequence[str], condition: str = "", *, rows: int = 1_000) -> list[tuple[str, ...]]:
        found = self.select(columns, condition, rows=rows).rows
        return sorted({tuple(cell if isinstance(cell, str) else "" for cell in row) for row in found})

    def among(self, column: str, values: Iterable[str], function: str = "{}") -> str:
        listed = ", ".join(map(self.database.literal, sorted(set(values))))
        return f"{function.format(self.database.quote(column))} IN ({listed})"

    def holding(self, columns: Sequence[str], values: Sequence[tuple[str, ...]]) -> set[tuple[str, ...]]:
        """Those of `values` that the asker can see in the table now."""
        if not values:
            return set()
        # A part that is empty may be NULL, so it cannot be asked for.
        asked = [(name, parts) for name, *parts in zip(columns, *values, strict=True)]
        known = [self.among(name, parts) for name, parts in asked if all(parts)]
        either = (self.among(name, filter(None, parts)) for name, parts in asked if any(parts))
        return set(values) & set(self.texts(columns, " AND ".join(known) or " OR ".join(either), rows=50_000))


def visible(found: Iterable[Stored], databases: Mapping[str, Database], rights: Rights) -> set[Stored]:
    """Drops what the asker's row filters hide, and whatever cannot be checked. The likeliest should come first."""
    kept: set[Stored] = set()
    narrowed: dict[Source, list[Stored]] = defaultdict(list)
    for stored in dict.fromkeys(found):
        table = stored.source.table
        if databases[table.database].narrows(table, rights):
            narrowed[stored.source].append(stored)
        else:
            kept.add(stored)
    for source, values in narrowed.items():
        live = LiveTable(databases[source.table.database], rights, source.table)
        try:
            held = live.holding(source.columns, [stored.parts for stored in values[:_MAX_CHECKED]])
        except UNREADABLE:
            continue
        kept.update(stored for stored in values if stored.parts in held)
    return kept


def newcomers(
    typed: Iterable[str], sources: Iterable[Source], databases: Mapping[str, Database], rights: Rights
) -> list[Stored]:
    """Values that are one of these texts, read from the tables because they may be newer than the index."""
    spellings = {spelling for text in typed for spelling in (text, text.title(), text.upper()) if "\0" not in text}
    found: list[Stored] = []
    small = (source for source in sources if source.count <= _SMALL_SOURCE_VALUES and not source.sampled)
    for source in islice(small, 20 if spellings else 0):
        if databases[source.table.database].is_billed:
            continue  # Each guess would take seconds and cost money. A query's own names are still checked.
        live = LiveTable(databases[source.table.database], rights, source.table, seconds=0.5)
        try:
            rows = live.texts(source.columns, " OR ".join(live.among(name, spellings) for name in source.columns))
        except QueryTimeout:
            break
        except UNREADABLE:
            continue
        found += (Stored.of(source, parts) for parts in rows)
    return found
