"""What a rule protects although it does not name it."""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field

from agent.database.catalog import Catalog
from agent.database.guard.views import Views
from agent.database.schema import ColumnId, TableId, Target


@dataclass(frozen=True)
class Closures:
    """Both are by the rule's key."""

    escaped: Mapping[str, frozenset[Target]] = field(default_factory=dict)
    """What a migration took out of a rule's reach. For a filter, the tables that it can no longer be trusted on."""
    accepted: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """The labels of what lies under a rule's views and may stay open."""
    any_rule: bool = False
    """Whether any rule restricts anything in the database, for anyone."""

    def unaccepted(self, key: str, under: Iterable[Target]) -> set[Target]:
        return {target for target in under if target.label not in self.accepted.get(key, ())}


NONE = Closures()


def columns_under(targets: Iterable[Target], catalog: Catalog, views: Views) -> set[Target]:
    """Where else the values of those targets that are views can be read: the lowest columns that are open."""
    found: set[Target] = set()
    for target in targets:
        view = catalog.tables[target.table if isinstance(target, ColumnId) else target]
        if not view.is_view:
            continue
        if (traced := views.trace(view.id)) is None:
            for table in (catalog.tables[one] for one in _mentioned(view.id, catalog)):
                namesake = table.column(target.name) if isinstance(target, ColumnId) else None
                found.add(ColumnId(table.id, namesake.name) if namesake else table.id)
            continue
        for name in [target.name] if isinstance(target, ColumnId) else traced.columns:
            for below in (one for one in traced.columns[name].shows if one.table in catalog.tables):
                found |= columns_under([below], catalog, views) or ({below} if catalog.can_read(below) else set())
    return found


def tables_under(view: TableId, catalog: Catalog, views: Views, filtered: Set[TableId]) -> set[TableId]:
    """The tables and views that can be read, and that give the view its rows with no filter of their own."""
    if not catalog.tables[view].is_view:
        return set()
    if (traced := views.trace(view)) is None:
        return _mentioned(view, catalog) - filtered
    found: set[TableId] = set()
    for below in set(traced.tables) - filtered:
        lower = tables_under(below, catalog, views, filtered)
        found |= lower or ({below} if catalog.tables[below].readable else set())
    return found


def _mentioned(view: TableId, catalog: Catalog) -> set[TableId]:
    """For a view that cannot be traced, the tables whose names stand in its definition."""
    text = catalog.tables[view].definition.casefold()
    return {
        table.id
        for table in catalog.tables.values()
        if table.readable and table.id != view and (name := table.id.name.casefold()) in text
        if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
    }
