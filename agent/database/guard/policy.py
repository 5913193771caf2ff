"""One role's rules, worked out for one reading of a database."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from agent.config.databases import DatabaseSettings
from agent.database.catalog import Catalog
from agent.database.guard.views import View, Views
from agent.database.rights import Rights
from agent.database.schema import ColumnId, Schema, Table, TableId
from agent.database.secret_columns import is_secret

# Where a view's query can stand in for the view, in a WITH clause inside a subquery.
_CAN_INLINE_VIEWS = ("sqlite", "postgres", "mysql", "duckdb")


class Policy:
    def __init__(self, name: str, catalog: Catalog, views: Views, settings: DatabaseSettings, rights: Rights) -> None:
        self._name = name
        self._catalog = catalog
        self._views = views
        self._ask = f"Ask {rights.contact or 'whoever runs Askrow here'} for access."
        self.role = rights.role
        self.hidden: dict[TableId | ColumnId, str] = {}
        """What cannot be read, each with the refusal to give."""
        self.filters: dict[TableId, list[str]] = defaultdict(list)
        self.narrowed: dict[TableId, tuple[TableId, ...]] = {}
        """For each table or view that shows only some rows, the tables whose filters do that."""
        self.untraced: dict[TableId, str] = {}
        """The views that are hidden only because what they read is unknown, each with the cause."""

        for rule in rights.hide:
            self._hide(catalog.named(rule), f"is restricted for the role {rights.role}")
        for rule in settings.deny:
            self._hide(catalog.named(rule), "is restricted: it is not open to Askrow")
        for rule, condition in rights.rows:
            for table_id in catalog.tables_named(rule):
                self.filters[table_id].append(condition)
                self.narrowed[table_id] = (table_id,)
        self._has_rules = bool(self.hidden or self.filters)
        self._cleared = {column for rule in settings.not_secret for column in catalog.columns_named(rule, opens=True)}
        self._secret_names = self._hide_secrets()

        self._held: set[TableId] = set()
        for table in catalog.tables.values() if self.hidden or self.filters else ():
            self._hold(table)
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

    def _hide(self, targets: list[TableId | ColumnId], why: str) -> None:
        for target in targets:
            kind = "column" if isinstance(target, ColumnId) else "table"
            self.hidden.setdefault(target, f"The {kind} {target.label} {why}. {self._ask}")

    def _hide_secrets(self) -> set[str]:
        tables = self._catalog.tables.values()
        secrets = {ColumnId(table.id, one.name) for table in tables for one in table.columns if is_secret(one)}
        self._hide(list(secrets - self._cleared), "is restricted: it looks like a secret, and is not in `not_secret`")
        return {column.name.casefold() for column in secrets - self._cleared}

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
        return replace(
            table,
            columns=tuple(column for column in table.columns if ColumnId(table.id, column.name) not in self.hidden),
            primary_key=table.primary_key if shown(table.id, table.primary_key) else (),
            foreign_keys=tuple(key for key in keys if shown(key.target, key.target_columns)),
            unique=tuple(names for names in table.unique if shown(table.id, names)),
            definition="" if self._has_rules else table.definition,
        )
