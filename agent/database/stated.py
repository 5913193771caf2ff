"""What settings say of a database's tables in place of dbt, found in its catalog.

A name that matches nothing is passed over here. It is reported with the other rules, which also outlast a migration.
"""

from collections.abc import Iterator, Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from agent.config.databases import DatabaseSettings, key_columns
from agent.core.errors import SetupError
from agent.database.catalog import Catalog
from agent.database.dbt.project import BuiltFrom
from agent.database.schema import ColumnId, ForeignKey, TableId
from agent.sql.tables import stored_tables


class Stated:
    def __init__(self, name: str, settings: DatabaseSettings, catalog: Catalog) -> None:
        self._name, self._settings, self._catalog = name, settings, catalog

    def joins(self) -> Iterator[tuple[TableId, ForeignKey]]:
        for many, one in self._settings.joins.items():
            sources, targets = self._keys(many), self._keys(one)
            for table, columns in sources.items() if targets else ():
                near = [target for target in targets if target.schema == table.schema] or list(targets)
                target = self._only("joins", one, near)
                if len(columns) != len(targets[target]):
                    raise self._mistake("joins", f"joins {many} to {one}. Name as many columns on each side.")
                yield table, ForeignKey(columns, target, targets[target])

    def values(self) -> dict[ColumnId, tuple[str, ...]]:
        given = self._settings.values.items()
        return {column: tuple(map(str, values)) for rule, values in given for column in self._columns("values", rule)}

    def preferred(self) -> set[TableId]:
        return {table for rule in self._settings.preferred for table in self._tables("preferred", rule)}

    def origins(self) -> Iterator[BuiltFrom]:
        for rule, given in self._settings.built_from.items():
            for table in self._tables("built_from", rule):
                if isinstance(given, str):
                    yield BuiltFrom(table, tuple(self._read_by(rule, given, table)), given)
                else:
                    named = (one for parent in given for one in self._tables("built_from", parent))
                    yield BuiltFrom(table, tuple(dict.fromkeys(one for one in named if one != table)))

    def _read_by(self, rule: str, sql: str, built: TableId) -> Iterator[TableId]:
        try:
            tree = sqlglot.parse_one(sql, dialect=self._catalog.spelling.dialect)
        except (SqlglotError, RecursionError):
            tree = None
        if not isinstance(tree, exp.Query):
            cure = 'Give one SELECT, or a list of tables such as ["raw.orders"].'
            raise self._mistake("built_from", f"has no query that can be read for {rule}. {cure}")
        for table in stored_tables(tree):
            found = self._catalog.find(table.db, table.name, catalog=self._catalog.if_read(table.catalog))
            yield from (one.id for one in found[:1] if one.id != built)

    def _keys(self, text: str) -> dict[TableId, tuple[str, ...]]:
        """Each table that has all of these columns. Those that can be read come before their namesakes."""
        parts = [{one.table: one.name for one in self._columns("joins", rule)} for rule in key_columns(text)]
        tables = [table for table in parts[0] if all(table in part for part in parts)]
        if all(parts) and not tables:
            raise self._mistake("joins", f"names {text}. The columns on one side must be of one table.")
        tables = [table for table in tables if self._catalog.tables[table].readable] or tables
        return {table: tuple(part[table] for part in parts) for table in tables}

    def _columns(self, setting: str, rule: str) -> list[ColumnId]:
        found = list(self._catalog.columns_named(rule, opens=True))
        if not found and self._catalog.tables_named(rule):
            raise self._mistake(setting, f"names the table {rule}. Name a column, as `table.column`.")
        return found

    def _tables(self, setting: str, rule: str) -> list[TableId]:
        found = self._catalog.tables_named(rule, opens=True)
        if not found and any(self._catalog.columns_named(rule)):
            raise self._mistake(setting, f"names the column {rule}. Name a table.")
        return found

    def _only(self, setting: str, rule: str, tables: Sequence[TableId]) -> TableId:
        if len(tables) > 1:
            choices = " or ".join(table.label for table in tables[:3])
            raise self._mistake(setting, f"names {rule}, which may be in {choices}. Write its schema and table.")
        return tables[0]

    def _mistake(self, setting: str, text: str) -> SetupError:
        return SetupError(f"`databases.{self._name}.{setting}` {text}")
