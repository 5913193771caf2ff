"""One role's rules, worked out for one reading of a database."""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import replace

from agent.config.databases import DatabaseSettings
from agent.core.caching import cached_property
from agent.database.catalog import Catalog
from agent.database.guard.closures import Closures, columns_under, tables_under
from agent.database.guard.views import View, Views
from agent.database.rights import Rights
from agent.database.rules.rule import key_of
from agent.database.schema import NO_REASON, ColumnId, Schema, Table, TableId, Target
from agent.database.secret_columns import secret_columns

# Where a view's query can stand in for the view, in a WITH clause inside a subquery.
_CAN_INLINE_VIEWS = ("sqlite", "postgres", "mysql", "duckdb")
_CLOSED = "is closed until an access rule is corrected to fit the database"


class Policy:
    def __init__(
        self, name: str, catalog: Catalog, views: Views, settings: DatabaseSettings, rights: Rights, closures: Closures
    ) -> None:
        self._closures = closures
        self._name = name
        self._catalog = catalog
        self._views = views
        self._ask = f"Ask {rights.contact or 'whoever runs Askrow here'} for access."
        self.role = rights.role
        self.hidden: dict[Target, str] = {}
        """What cannot be read, each with the refusal to give."""
        self.filters: dict[TableId, list[str]] = defaultdict(list)
        self.narrowed: dict[TableId, tuple[TableId, ...]] = {}
        """For each table or view that shows only some rows, the tables whose filters do that."""
        self.untraced: dict[TableId, str] = {}
        """The views that are hidden only because what they read is unknown, each with the cause."""
        self.closed: dict[str, set[Target]] = {}
        """By a rule's key, what is hidden only because that rule does not fit the schema."""

        for rule in rights.hide:
            self._hide(catalog.named(rule), f"is restricted for the role {rights.role}")
        for rule in settings.deny:
            self._hide(catalog.named(rule), "is restricted: it is not open to Askrow")
        for rule, condition in rights.rows:
            for table_id in catalog.tables_named(rule):
                self.filters[table_id].append(condition)
                self.narrowed[table_id] = (table_id,)
        self._has_rules = bool(self.hidden or self.filters)
        secrets = secret_columns(catalog, settings.not_secret)
        self._hide(secrets, "is restricted: it looks like a secret, and is not in `not_secret`")
        self._secret_names = {column.name.casefold() for column in secrets}
        self._close(rights, settings)
        unfiltered = self._unfiltered(rights)
        self._has_rules |= any(self.closed.values())

        self.restricts = bool(self._has_rules or rights.hide or rights.rows or settings.deny or settings.allow)
        """Whether a rule could apply to a table that was made since the schema was read."""

        self._held: set[TableId] = set()
        for table in catalog.tables.values() if self.hidden or self._has_rules else ():
            self._hold(table)
        self._hide([*unfiltered, *self.closed[key_of("unlisted")]], _CLOSED)
        self.withheld = frozenset(self.hidden)
        """What may not even be named. The rest of `hidden` is only outside `allow` or the account's grants."""
        # Last, since a view may read what cannot be read directly.
        for table in catalog.tables.values():
            closed = [ColumnId(table.id, column.name) for column in table.columns if not column.readable]
            self._hide([*closed] if table.readable else [table.id], "is restricted: it is not open to Askrow")

    @cached_property
    def schema(self) -> Schema:
        tables = (self._visible(table) for table in self._catalog.tables.values() if table.id not in self.hidden)
        return Schema(self._name, self._catalog.spelling.dialect, tuple(tables))

    def visible_columns(self, table: Table) -> list[str]:
        return [column.name for column in table.columns if ColumnId(table.id, column.name) not in self.hidden]

    def _hide(self, targets: Iterable[Target], why: str) -> None:
        for target in targets:
            kind = "column" if isinstance(target, ColumnId) else "table"
            self.hidden.setdefault(target, f"The {kind} {target.label} {why}. {self._ask}")

    def _close(self, rights: Rights, settings: DatabaseSettings) -> None:
        """Hide what the rules were written for and do not reach."""
        catalog, escaped = self._catalog, self._closures.escaped
        keys = [key_of("secret"), key_of("unlisted"), *(key_of("filter", *rule) for rule in rights.rows)]
        reach: dict[str, set[Target]] = {key: {*escaped.get(key, ())} for key in keys}
        rules = {key_of("hide", rule): rule for rule in rights.hide}
        rules |= {key_of("deny", rule): rule for rule in settings.deny}
        for key, rule in rules.items():
            under = columns_under([*catalog.named(rule), *escaped.get(key, ())], catalog, self._views)
            reach[key] = {*escaped.get(key, ()), *self._closures.unaccepted(key, under)}
        self.closed |= {key: set(filter(self._is_open, targets)) for key, targets in reach.items()}
        for key, targets in self.closed.items():
            # A view may read what `allow` leaves out, so that is closed last.
            self._hide(() if key == key_of("unlisted") else targets, _CLOSED)

    def _unfiltered(self, rights: Rights) -> set[TableId]:
        """The tables and views through which rows could be read past the filter that was written for them."""
        catalog, filtered = self._catalog, self.filters.keys()
        found: set[TableId] = set()
        for rule, condition in rights.rows:
            key, named = key_of("rows", rule), set(catalog.tables_named(rule))
            escaped = {one for one in self._closures.escaped.get(key, ()) if isinstance(one, TableId)}
            escaped -= {table for table, conditions in self.filters.items() if condition in conditions}
            below = (one for view in named | escaped for one in tables_under(view, catalog, self._views, filtered))
            under = {one for one in self._closures.unaccepted(key, below) if isinstance(one, TableId)}
            self.closed[key] = set(filter(self._is_open, escaped | under))
            found |= self._with_views_over(escaped, but=named) | self._with_views_over(under, but=filtered)
        return found

    def _with_views_over(self, tables: Set[TableId], but: Set[TableId]) -> set[TableId]:
        found = set(tables)
        views = [table.id for table in self._catalog.tables.values() if table.is_view] if tables else []
        reads = {one: set(view.tables) for one in views if one not in but and (view := self._views.trace(one))}
        while more := {view for view, below in reads.items() if below & found} - found:
            found |= more
        return found

    def _is_open(self, target: Target) -> bool:
        return target not in self.hidden and not (isinstance(target, ColumnId) and target.table in self.hidden)

    def _hold(self, table: Table) -> None:
        """Hold a view to the rules of the tables under it."""
        if table.id in self._held:
            return
        self._held.add(table.id)
        if table.is_view:
            if view := self._views.trace(table.id):
                self._inherit(table, view)
            elif self._has_rules or any(name in table.definition.casefold() for name in self._secret_names):
                if table.readable and table.id not in self.hidden:
                    self.untraced[table.id] = self._views.obstacles[table.id]
                self._hide([table.id], "is restricted: it is a view, and what it reads cannot be worked out")
        if table.columns and not self.visible_columns(table):
            self._hide([table.id], "is restricted: all its columns are")

    def _inherit(self, table: Table, view: View) -> None:
        for below in view.tables:
            self._hold(self._catalog.tables[below])
        for used in (*view.tables, *sorted(view.binding.steering)):
            if used in self.hidden:
                self._hide([table.id], f"is restricted: it is a view that depends on {used.label}")
        for name, field in view.columns.items():
            for used in sorted(column for column in field.needs if column in self.hidden):
                self._hide([ColumnId(table.id, name)], f"is restricted: it comes from {used.label}")
        if filtered := [one for below in view.tables for one in self.narrowed.get(below, ())]:
            self.narrowed[table.id] = tuple(dict.fromkeys((*self.narrowed.get(table.id, ()), *filtered)))
            if self._catalog.spelling.dialect not in _CAN_INLINE_VIEWS:
                self._hide([table.id], f"is restricted: it is a view of all the rows of {filtered[0].label}")

    def _visible(self, table: Table) -> Table:
        if not self.hidden:
            return table

        def shown(owner: TableId, names: tuple[str, ...]) -> bool:
            return owner not in self.hidden and not any(ColumnId(owner, name) in self.hidden for name in names)

        keys = (key for key in table.foreign_keys if shown(table.id, key.columns))
        if not self.withheld.isdisjoint(table.successors):
            table = replace(table, deprecated=NO_REASON, successors=())
        return replace(
            table,
            columns=tuple(column for column in table.columns if ColumnId(table.id, column.name) not in self.hidden),
            primary_key=table.primary_key if shown(table.id, table.primary_key) else (),
            foreign_keys=tuple(key for key in keys if shown(key.target, key.target_columns)),
            unique=tuple(names for names in table.unique if shown(table.id, names)),
            partitioned_by=tuple(name for name in table.partitioned_by if shown(table.id, (name,))),
            clustered_by=tuple(name for name in table.clustered_by if shown(table.id, (name,))),
            definition="" if self._has_rules else table.definition,
        )
