"""For some tables and a period: which of their sources are late and since when, and which tests have failed."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from agent.calendar.periods import Period
from agent.core.errors import AskrowError
from agent.database.catalog import Catalog
from agent.database.database import Database
from agent.database.dbt.manifest import DataTest
from agent.database.freshness.signals import Signal, State
from agent.database.freshness.watch import Watch
from agent.database.rights import Rights
from agent.database.schema import ColumnId, TableId, Target
from agent.database.upstream import Origin, origins_of

ALL_TIME = Period()


@dataclass(frozen=True)
class Finding:
    """All of it may be told to those for whose rights it was made. Its times are in the asker's zone."""

    state: State
    name: str
    """Of the source, or of the model that is further up. Empty if the reader may not know of it."""
    tables: tuple[TableId, ...]
    """Those that were asked about and that it bears on."""
    since: datetime | None
    """A source's last load, where that is known."""
    checked_at: datetime
    test: str = ""
    """dbt's name for the kind of test, such as `unique`."""
    columns: tuple[str, ...] = ()


class Freshness:
    """Raises nothing, and waits for a check for a moment at most."""

    def __init__(self, databases: Mapping[str, Database]) -> None:
        self.watches = {name: Watch(database) for name, database in databases.items()}

    @property
    def is_set_up(self) -> bool:
        return any(watch.checks() for watch in self.watches.values())

    def late(self, tables: Iterable[TableId], rights: Rights, period: Period = ALL_TIME) -> list[Finding]:
        """The sources that are known to lack some of the period."""
        return [one for one in self.findings(dict.fromkeys(tables, period), rights) if one.state == "late"]

    def findings(
        self,
        periods: Mapping[TableId, Period],
        rights: Rights,
        columns: Collection[ColumnId] | None = None,
        others: Sequence[Rights] = (),
    ) -> list[Finding]:
        """How the sources of each table stand in its period. `columns` are those that were read, if that is known.

        `others` will read it too, so nothing is named that they may not know of.
        """
        found: list[Finding] = []
        for name in dict.fromkeys(table.database for table in periods):
            watch = self.watches[name]
            if signals := watch.signals():
                own = {table: period for table, period in periods.items() if table.database == name}
                found += findings_of(watch.database, signals, own, (rights, *others), columns)
        return list(dict.fromkeys(found))


def findings_of(
    database: Database,
    signals: Sequence[Signal],
    periods: Mapping[TableId, Period],
    readers: Sequence[Rights],
    columns: Collection[ColumnId] | None = None,
) -> Iterator[Finding]:
    """The first of `readers` is the asker."""
    now, zone = datetime.now(UTC), ZoneInfo(readers[0].time_zone or "UTC")
    visible = database.schema(readers[0]).by_id
    origins = {table: set(origins_of(database, table)) for table in periods if table in visible}
    for signal in signals:
        tables = tuple(
            table
            for table, above in origins.items()
            if (signal.about is None or not signal.about.isdisjoint(above))
            and not (signal.loaded_at and _ends_by(periods[table], signal.loaded_at, zone))
            and (not signal.test or _bears_on(database, signal.test, table, above, columns))
        )
        if not tables:
            continue
        is_open = all(_may_know(database, signal, rights) for rights in readers)
        is_own = len(tables) == 1 and (node := database.dbt.node(tables[0])) and signal.about == frozenset({node.id})
        yield Finding(
            signal.state_at(now),
            signal.name if is_open and not (is_own and signal.state in ("not_built", "failed_test")) else "",
            tables,
            signal.loaded_at and signal.loaded_at.astimezone(zone),
            signal.checked_at.astimezone(zone),
            signal.test.kind if signal.test and is_open else "",
            signal.test.columns if signal.test and is_open else (),
        )


def _ends_by(period: Period, moment: datetime, zone: tzinfo) -> bool:
    end = period.end if isinstance(period.end, datetime) else datetime.combine(period.end, time())
    return end.year < 9999 and (end if end.tzinfo else end.replace(tzinfo=zone)) <= moment


def _bears_on(
    database: Database, test: DataTest, table: TableId, above: Collection[Origin], read: Collection[ColumnId] | None
) -> bool:
    """Repeated rows spoil any figure. Other faults spoil only those that use the column."""
    if read is None or not test.columns or "unique" in test.kind:
        return True
    project, stored = database.dbt, database.guard.catalog.tables[table]
    same = [stored.column(name) for name in test.columns]
    if all(same):
        return any(ColumnId(table, column.name) in read for column in same if column)
    # Further up it may have another name, so all that can be told is whether any model on the way takes it.
    takes = re.compile("|".join((r"(?<!\()\*", *map(re.escape, test.columns))), re.IGNORECASE)
    children = (project.nodes[one] for one in project.children(test.node) if one in above)
    texts = [child.compiled_sql or child.template for child in children]
    return not texts or any(not text or takes.search(text) for text in texts)


def _may_know(database: Database, signal: Signal, rights: Rights) -> bool:
    """Of a table that only lies outside `allow`, as raw ones do, anyone may hear the name."""
    if signal.from_query:
        try:
            if database.guard.check_shared(database.settings.freshness.query, rights).narrowed:
                return False
        except AskrowError:
            return False
    project, barred = database.dbt, _named(database.guard.catalog, (*rights.hide, *database.settings.deny))
    for origin in signal.about or ():
        table = project.table(origin) if isinstance(origin, str) else origin
        if table in barred or (table is None and rights.hide):
            return False
    names = {name.casefold() for name in signal.test.columns} if signal.test else set()
    return not any(isinstance(one, ColumnId) and one.name.casefold() in names for one in barred)


@lru_cache(maxsize=32)
def _named(catalog: Catalog, rules: tuple[str, ...]) -> frozenset[Target]:
    return frozenset(target for rule in rules for target in catalog.named(rule))
