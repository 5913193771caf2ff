"""Finds the table or column that one name means, or says why there is none."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from sqlglot import exp

from agent.core.errors import BadQuery, Restricted
from agent.database.catalog import Catalog
from agent.database.guard.scope import Binding, Cte, Field, Scope, Source, UnknownName, UnknownTable, blend
from agent.database.schema import ColumnId, Table, TableId, catalog_and_schema
from agent.database.spelling import loosely, nearest
from agent.sql.splice import Edit, replacing

Hidden = Mapping[TableId | ColumnId, str]
"""What cannot be read, each with the refusal to give."""
Named = TypeVar("Named", Field, Source, Cte)

ROW_IDS = frozenset({"rowid", "oid", "_rowid_", "_rowid"})
_ORACLE_WORDS = frozenset({"rownum", "level", "sysdate", "systimestamp", "connect_by_isleaf"})
_DATE_PARTS = frozenset({"year", "quarter", "month", "week", "day", "hour", "minute", "second", "microsecond"})
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.Glob, exp.Is, exp.In, exp.Between)
_WITH_STRUCTS = ("duckdb", "bigquery", "databricks", "spark", "trino", "athena", "presto", "clickhouse")
_LISTED = 40


def span(*nodes: exp.Expr, text: str) -> Edit:
    """The edit that replaces everything from the first of these names to the last."""
    edits = [edit for node in nodes if (edit := replacing(node, text))]
    if len(edits) < len(nodes):
        raise BadQuery("A name is written in a way that is not supported. Write it plainly, or quoted as a name.")
    return Edit(edits[0].start, edits[-1].end, text)


class Lookup:
    def __init__(self, sql: str, catalog: Catalog, hidden: Hidden, home: str, binding: Binding) -> None:
        self._sql = sql
        self._catalog = catalog
        self._hidden = hidden
        self._home = home
        self._binding = binding
        self._spelling = catalog.spelling
        self._dialect = catalog.spelling.dialect

    def matching(self, name: exp.Expr, among: Iterable[Named], key: Callable[[str], str] = str.casefold) -> list[Named]:
        wanted = key(name.name)
        alike = [one for one in among if key(one.name) == wanted]
        return [one for one in alike if self._spelling.reaches(name, one.name)] or alike

    def respell(self, identifier: exp.Expr, name: str, *, table: bool = False) -> None:
        if not self._spelling.reaches(identifier, name, table=table):
            self._binding.respellings.append(span(identifier, text=self._spelling.quote(name)))

    def table(self, node: exp.Table) -> Table:
        catalog, parts = self._catalog, node.parts
        schema = self._spelling.read(node.args["db"]) if node.db else ""
        name = self._spelling.read(node.this)
        # A view means the tables of its own catalog.
        within = node.catalog or catalog_and_schema(self._home)[0]
        found = catalog.find(schema, name, catalog=within) if len(parts) <= 3 else []
        if self._home and len(parts) == 1:
            found = [table for table in catalog.find(self._home, name) if table.id.schema == self._home] or found
        elif self._hidden and len(parts) == 1:
            # To a view or a filter, from which nothing is hidden, a bare name means what it does to the server.
            found = catalog.find("", name, readable=True) or found
        if not found:
            label = ".".join(part.name for part in parts)
            visible = [table.label for table in catalog.tables if table not in self._hidden]
            listed = f" The tables are: {', '.join(visible)}." if 0 < len(visible) <= _LISTED else ""
            raise UnknownTable(f"There is no table {label}.{nearest(label, visible) or listed}")
        table, *others = [table for table in found if table.id not in self._hidden] or found[:1]
        if table.id in self._hidden:
            raise Restricted(self._hidden[table.id])
        if others:
            choices = " or ".join(catalog.sql(one.id) for one in (table, *others))
            raise BadQuery(f"Several tables are called {node.name}. Write {choices}.")
        meant = catalog.parts(table.id)[::-1]
        spelled = (self._spelling.reaches(*pair, table=True) for pair in zip(parts[::-1], meant, strict=False))
        if not all(spelled) or len(parts) < len(table.id.parts) or (node.catalog and not table.id.catalog):
            self._binding.respellings.append(span(*parts, text=catalog.sql(table.id)))
        self._binding.tables.append((node, table))
        return table

    def fields(self, table: Table) -> list[Field]:
        columns = (ColumnId(table.id, column.name) for column in table.columns)
        return [_stored(column) for column in columns if column not in self._hidden]

    def source(self, column: exp.Column, scope: Scope) -> Source | None:
        """The source that qualifies a column or a star."""
        qualifier = column.args["table"]
        for key in (str.casefold, loosely):
            for level in scope.outwards():
                found = self.matching(qualifier, level.sources, key)
                if len(found) > 1 and column.db:
                    meant = self._catalog.find(column.db, qualifier.name, catalog=column.catalog)
                    found = [one for one in found if one.table in meant]
                if found:
                    # SQLite lets two sources share an alias, and takes the one that has the column.
                    source = next((one for one in found if self.matching(column.this, one.fields)), found[0])
                    self.respell(qualifier, source.name, table=True)
                    return source
        return None

    def column(self, node: exp.Column, scope: Scope) -> Field:
        found = self._qualified(node, scope) if node.table else self._bare(node, scope)
        self._binding.columns.append((node, found))
        return found

    def no_source(self, node: exp.Column, scope: Scope) -> UnknownName:
        names = [source.name for level in scope.outwards() for source in level.sources if source.name]
        return UnknownName(f"{node.table} is not in the FROM clause, which has: {', '.join(names) or 'nothing'}.")

    def _qualified(self, node: exp.Column, scope: Scope) -> Field:
        source = self.source(node, scope)
        if self._dialect in _WITH_STRUCTS and not (source and self.matching(node.this, source.fields)):
            for level in scope.outwards():
                # Which part is the column and which are its fields depends on the schema.
                for part in node.parts[:2]:
                    if part is not node.this and (structs := self.matching(part, level.columns)):
                        return replace(blend("", structs), origin=None)
        if source is None:
            raise self.no_source(node, scope)
        for key in (str.casefold, loosely):
            if found := self.matching(node.this, source.fields, key):
                self.respell(node.this, found[0].name)
                return found[0]
            self.refuse_hidden(node.this, [source])
        return replace(self._row_id(node, [source]) or self._missing(node, [source], scope), relation=source.relation)

    def _bare(self, node: exp.Column, scope: Scope) -> Field:
        sources = [source for level in scope.outwards() for source in level.sources]
        if found := self._nearest(node, scope, str.casefold):
            return found
        self.refuse_hidden(node.this, sources)
        if self._dialect == "sqlite" and self._is_text(node):
            self._binding.texts.append(node)
            return Field()
        if self._dialect not in ("sqlite", "mysql") and (rows := self.matching(node.this, sources)):
            self.respell(node.this, rows[0].name, table=True)
            return replace(blend("", rows[0].fields), origin=None)
        word = "" if node.this.args.get("quoted") else node.name.lower()
        if word in _DATE_PARTS and isinstance(node.parent, exp.Anonymous):
            return Field()
        if word in _ORACLE_WORDS and self._dialect == "oracle":
            return Field()
        return self._row_id(node, sources) or self._nearest(node, scope, loosely) or self._missing(node, sources, scope)

    def _nearest(self, node: exp.Column, scope: Scope, key: Callable[[str], str]) -> Field | None:
        for level in scope.outwards():
            found = self.matching(node.this, level.columns, key)
            owners = list(dict.fromkeys(one.owner for one in found))
            if len(owners) != 1:
                found = self.matching(node.this, level.aliases, key)
            if found:
                self.respell(node.this, found[0].name)
                return found[0]
            if owners:
                choices = " or ".join(f"{owner}.{node.name}" for owner in owners)
                raise BadQuery(f"The column {node.name} is ambiguous. Write {choices}.")
        return None

    def _is_text(self, node: exp.Column) -> bool:
        """Only on the right of a comparison: elsewhere a misspelled column would silently become text."""
        start = node.this.meta.get("start")
        compared = isinstance(node.parent, _COMPARISONS) and node.arg_key != "this"
        return compared and start is not None and self._sql[start] == '"'

    def _row_id(self, node: exp.Column, sources: list[Source]) -> Field | None:
        table = next((source.table for source in sources if source.table), None)
        if self._dialect != "sqlite" or node.name.lower() not in ROW_IDS or table is None:
            return None
        key = frozenset(ColumnId(table.id, name) for name in table.primary_key)
        for column in key & self._hidden.keys():
            raise Restricted(self._hidden[column])
        return Field(shows=key, needs=key)

    def refuse_hidden(self, name: exp.Expr, sources: Iterable[Source]) -> None:
        for table in (source.table for source in sources if source.table):
            column = table.column(name.name)
            if column and (refusal := self._hidden.get(ColumnId(table.id, column.name))):
                raise Restricted(refusal)

    def _missing(self, node: exp.Column, sources: list[Source], scope: Scope) -> Field:
        names = list(dict.fromkeys(one.name for source in sources for one in source.fields if one.name))
        places = ", ".join(source.table.id.label if source.table else source.name or "a subquery" for source in sources)
        if not node.table and node.this.args.get("quoted") and not self.matching(node.this, scope.aliases):
            # It may be a stored value in the wrong quotes, and messages never repeat those.
            message = "A name in quotes is no column. Text goes in single quotes."
        else:
            message = f"There is no column {node.name}{f' in {places}' if places else ''}."
        elsewhere = [one.owner for one in self.matching(node.this, scope.columns) if one.owner]
        hint = f" Did you mean {elsewhere[0]}.{node.name}?" if elsewhere else nearest(node.name, names)
        if not hint and names:
            hint = f" The columns are: {', '.join(names[:_LISTED])}{', …' if len(names) > _LISTED else '.'}"
        raise UnknownName(message + hint)


def _stored(column: ColumnId) -> Field:
    itself = frozenset((column,))
    return Field(column.name, column, itself, itself)
