"""Every table that was read from a database, hidden or not, and the ways to find one by name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from agent.core.caching import cached_property
from agent.database.schema import ColumnId, Table, TableId, catalog_and_schema
from agent.database.spelling import Spelling, loosely, nearest


class Catalog:
    def __init__(
        self,
        tables: Iterable[Table],
        spelling: Spelling,
        default_schema: str,
        own_names: Iterable[str],
        default_catalog: str = "",
    ) -> None:
        """`own_names` are what the database itself is called, in settings and on its server."""
        self.tables = {table.id: table for table in tables}
        self.spelling = spelling
        self.default_schema = default_schema
        self.default_catalog = default_catalog
        self.own_names = {name.casefold() for name in (*own_names, default_catalog) if name}
        self._other_catalogs = {table.catalog.casefold() for table in self.tables} - {""}
        self._alike: dict[str, list[Table]] = defaultdict(list)
        for table in self.tables.values():
            self._alike[loosely(table.id.name)].append(table)

    def schema_of(self, table: TableId) -> str:
        """Without its catalog."""
        return catalog_and_schema(table.schema)[1] or self.default_schema

    def if_read(self, catalog: str) -> str:
        """The name, if it is a catalog that was read. dbt is often run in a copy, which stands for the real one."""
        return catalog if catalog.casefold() in self._other_catalogs or catalog.casefold() in self.own_names else ""

    def find(self, schema: str, name: str, *, catalog: str = "", readable: bool = False) -> list[Table]:
        """The tables that a query may mean. The default catalog and schema come first; then the closest spelling.

        `schema` is one as it is written, or another table's `TableId.schema`.
        """
        inner, schema = catalog_and_schema(schema)
        found = [table for table in self._alike.get(loosely(name), []) if table.readable or not readable]
        if catalog := (catalog or inner).casefold():
            is_default = catalog in self.own_names and catalog not in self._other_catalogs
            found = [table for table in found if table.id.catalog.casefold() == ("" if is_default else catalog)]
        if schema:
            inside = [table for table in found if loosely(self.schema_of(table.id)) == loosely(schema)]
            if not inside and self.if_read(schema):
                return self.find("", name, catalog=catalog or schema, readable=readable)
            inside = [table for table in inside if not table.id.catalog] or inside
            found = [table for table in inside if self.schema_of(table.id) == schema] or inside
        found = [table for table in found if table.id.name.casefold() == name.casefold()] or found
        found = [table for table in found if not table.id.catalog] or found
        found = [table for table in found if not table.id.schema] or found
        return [table for table in found if table.id.name == name] or found

    def namesakes(self, schema: str, name: str) -> list[Table]:
        """All that the name could mean to some session, whatever its default catalog and schema."""
        alike = (table for table in self._alike.get(loosely(name), []) if table.id.name.casefold() == name.casefold())
        return [table for table in alike if schema.casefold() in ("", self.schema_of(table.id).casefold())]

    def parts(self, table: TableId) -> tuple[str, ...]:
        """Its name in full."""
        return *filter(None, (table.catalog or self.default_catalog, self.schema_of(table))), table.name

    def sql(self, table: TableId, *, in_full: bool = False) -> str:
        return ".".join(map(self.spelling.quote, self.parts(table) if in_full else table.parts))

    def tables_named(self, rule: str, *, opens: bool = False) -> list[TableId]:
        """What a rule in settings names: `[database.][catalog.][schema.]table`, in any case, with `*` for any text.

        A rule that restricts takes every meaning of a name, and one that `opens` the nearest. So only the first reaches
        into other catalogs unasked, and takes `sales.*` for the whole database where a schema has that name too.
        """
        rule = _plain(rule)
        named, by_catalog = _matching(rule, self._by_label), _matching(rule, self._by_catalog_label)
        if not opens or rule == "*":
            return list(dict.fromkeys((*named, *by_catalog)))
        prefix, _, rest = rule.partition(".")
        if rest and "." not in rest and prefix in self._schemas:
            named = [table for table in named if self.schema_of(table).casefold() == prefix]
        closest = [table for table in named if not table.catalog] or ([] if "*" in prefix else by_catalog) or named
        return list(dict.fromkeys(closest))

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

    def keys_of(self, table: TableId) -> list[tuple[str, ...]]:
        """The columns that tell its rows apart: its stated keys, and then whatever a foreign key points to."""
        keys = (key for one in self.tables.values() for key in one.foreign_keys if key.target == table)
        stated = self.tables[table].primary_key, *self.tables[table].unique
        return [columns for columns in (*stated, *(key.target_columns for key in keys)) if columns]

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

    @cached_property
    def _by_catalog_label(self) -> dict[str, list[TableId]]:
        own_schemas = {self.schema_of(table).casefold() for table in self.tables if not table.catalog}
        # The default catalog often has a schema of its own name, and `name.*` then means that schema.
        stands_alone = bool(self._other_catalogs) and self.default_catalog.casefold() not in own_schemas
        labels = defaultdict(list)
        for table in self.tables:
            if catalog := table.catalog or self.default_catalog:
                places = [f"{catalog}.{self.schema_of(table)}", *[catalog] * bool(table.catalog or stands_alone)]
                for prefix in (*places, *(f"{table.database}.{place}" for place in places)):
                    labels[f"{prefix}.{table.name}".casefold()].append(table)
        return dict(labels)


def _matching(rule: str, by_label: dict[str, list[TableId]]) -> list[TableId]:
    if "*" not in rule:
        return by_label.get(rule, [])
    pattern = _wildcard(rule)
    return [table for label, tables in by_label.items() if pattern.fullmatch(label) for table in tables]


def _plain(rule: str) -> str:
    unquoted = re.sub(r'(?:^|(?<=\.))(?:"(.+?)"|`(.+?)`|\[(.+?)\])(?=\.|$)', lambda part: part[0][1:-1], rule.strip())
    return unquoted.casefold()


def _wildcard(rule: str) -> re.Pattern[str]:
    return re.compile(".*" if rule == "*" else "[^.]*".join(map(re.escape, rule.split("*"))), re.DOTALL)
