"""Every table that was read from a database, hidden or not, and the ways to find one by name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from agent.database.schema import ColumnId, Table, TableId
from agent.database.spelling import Spelling, loosely, nearest


class Catalog:
    def __init__(self, tables: Iterable[Table], spelling: Spelling, default_schema: str, own_names: Iterable[str]):
        """`own_names` are what the database itself is called, in settings and on its server."""
        self.tables = {table.id: table for table in tables}
        self.spelling = spelling
        self.default_schema = default_schema
        self.own_names = {name.casefold() for name in own_names if name}
        self._alike: dict[str, list[Table]] = defaultdict(list)
        for table in self.tables.values():
            self._alike[loosely(table.id.name)].append(table)

    def schema_of(self, table: TableId) -> str:
        return table.schema or self.default_schema

    def find(self, schema: str, name: str, *, readable: bool = False) -> list[Table]:
        """The tables that a query may mean. With no schema, the default one comes first; then the closest spelling."""
        found = [table for table in self._alike.get(loosely(name), []) if table.readable or not readable]
        if schema:
            inside = [table for table in found if loosely(self.schema_of(table.id)) == loosely(schema)]
            if not inside and schema.casefold() in self.own_names:
                return self.find("", name, readable=readable)
            found = [table for table in inside if self.schema_of(table.id) == schema] or inside
        found = [table for table in found if table.id.name.casefold() == name.casefold()] or found
        found = [table for table in found if not table.id.schema] or found
        return [table for table in found if table.id.name == name] or found

    def sql(self, table: TableId, *, in_full: bool = False) -> str:
        schema = self.schema_of(table) if in_full else table.schema
        return ".".join(self.spelling.quote(part) for part in (schema, table.name) if part)

    def tables_named(self, rule: str, *, opens: bool = False) -> list[TableId]:
        """The tables that a rule in settings names: `[database.][schema.]table`, in any case, with `*` for any text.

        Where a schema has the database's name, `sales.*` is that schema in a rule that `opens`, and else the database.
        """
        rule = _plain(rule)
        if "*" in rule:
            pattern = _wildcard(rule)
            named = [table for label, tables in self._by_label.items() if pattern.fullmatch(label) for table in tables]
        else:
            named = self._by_label.get(rule, [])
        prefix, _, rest = rule.partition(".")
        if opens and rest and "." not in rest and prefix in self._schemas:
            named = [table for table in named if self.schema_of(table).casefold() == prefix]
        return list(dict.fromkeys(named))

    def columns_named(self, rule: str, *, opens: bool = False) -> Iterator[ColumnId]:
        rule = _plain(rule)
        # Any dot may be the one before the column, as names can hold dots themselves.
        for dot in re.finditer(r"\.", rule):
            pattern = _wildcard(rule[dot.end() :])
            for table in self.tables_named(rule[: dot.start()], opens=opens):
                names = (column.name for column in self.tables[table].columns)
                yield from (ColumnId(table, name) for name in names if pattern.fullmatch(name.casefold()))

    def named(self, rule: str, *, opens: bool = False) -> list[TableId | ColumnId]:
        return [*self.tables_named(rule, opens=opens), *self.columns_named(rule, opens=opens)]

    def can_read(self, column: ColumnId) -> bool:
        table = self.tables.get(column.table)
        return bool(table and table.readable and (found := table.column(column.name)) and found.readable)

    def hint(self, rule: str) -> str:
        if self.tables_named(f"{rule}.*"):
            return f" Did you mean {rule}.*?"
        columns = (ColumnId(table.id, column.name) for table in self.tables.values() for column in table.columns)
        labels = {column.label: column.name for column in columns}
        same_name = [label for label, name in labels.items() if name.casefold() == rule.casefold()]
        if same_name:
            return f" Did you mean {same_name[0]}?"
        return nearest(rule, [*(table.label for table in self.tables), *labels])

    @cached_property
    def _schemas(self) -> set[str]:
        return {self.schema_of(table).casefold() for table in self.tables}

    @cached_property
    def _by_label(self) -> dict[str, list[TableId]]:
        labels = defaultdict(list)
        for table in self.tables:
            schema = self.schema_of(table)
            for prefix in dict.fromkeys(("", f"{schema}.", f"{table.database}.", f"{table.database}.{schema}.")):
                labels[(prefix + table.name).casefold()].append(table)
        return dict(labels)


def _plain(rule: str) -> str:
    unquoted = re.sub(r'(?:^|(?<=\.))(?:"(.+?)"|`(.+?)`|\[(.+?)\])(?=\.|$)', lambda part: part[0][1:-1], rule.strip())
    return unquoted.casefold()


def _wildcard(rule: str) -> re.Pattern[str]:
    return re.compile(".*" if rule == "*" else "[^.]*".join(map(re.escape, rule.split("*"))), re.DOTALL)
