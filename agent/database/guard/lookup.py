"""Finds the table or column that one name means, or says why there is none."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from sqlglot import exp

from agent.core.errors import BadQuery, Restricted
from agent.database.catalog import Catalog
from agent.database.guard.date_parts import is_date_part
from agent.database.guard.scope import Binding, Cte, Field, Scope, Source, UnknownName, UnknownTable, blend, widened
from agent.database.guard.shapes import Shape, of_column
from agent.database.schema import ColumnId, Table, TableId, catalog_and_schema
from agent.database.spelling import loosely, nearest
from agent.sql.splice import Edit, replacing

Hidden = Mapping[TableId | ColumnId, str]
"""What cannot be read, each with the refusal to give."""
Named = TypeVar("Named", Field, Source, Cte)

ROW_IDS = frozenset({"rowid", "oid", "_rowid_", "_rowid"})
_OWN_WORDS = {
    "oracle": ("rownum", "level", "sysdate", "systimestamp", "connect_by_isleaf", "connect_by_iscycle"),
    "snowflake": ("level",),
}
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.Glob, exp.Is, exp.In, exp.Between)
WITH_STRUCTS = ("duckdb", "bigquery", "databricks", "spark", "trino", "athena", "presto", "clickhouse", "redshift")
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
        columns = ((ColumnId(table.id, column.name), column) for column in table.columns)
        return [_stored(name, of_column(column, self._dialect)) for name, column in columns if name not in self._hidden]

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
                    self._binding.with_schemas += [column] * bool(column.db)
                    return source
        return None

    def column(self, node: exp.Column, scope: Scope) -> Field:
        found = self._qualified(node, scope) if node.table else self._bare(node, scope)
        self._binding.columns.append((node, found))
        return found

    def no_source(self, node: exp.Column, scope: Scope) -> UnknownName:
        names = [source.name for level in scope.outwards() for source in level.sources if source.name]
        return UnknownName(f"{node.table} is not in the FROM clause, which has: {', '.join(names) or 'nothing'}.")

    def path(self, parts: Sequence[exp.Expr], scope: Scope, *, within: bool = False) -> Field | None:
        """The column that a name with dots starts with, or what it names `within` it. Of several meanings, all."""
        found = []
        for root, whole, inside in self._roots(parts, scope) if self._dialect in WITH_STRUCTS else ():
            is_column = not inside and bool(self.matching(root, [whole]))
            if not (within and is_column) and not ((inside or is_column) and whole.shape and whole.shape.is_flat):
                if self.matching(root, [whole]):
                    self.respell(root, whole.name)
                shape = whole.shape
                for part in inside:
                    shape = shape and shape.field(part.name)
                is_stored = whole.origin and whole.relation and not whole.output
                found.append(replace(_part_of([whole], shape), relation=whole.relation if is_stored else None))
        return (_part_of(found, found[0].shape) if found[1:] else found[0]) if found else None

    def path_in_from(self, parts: Sequence[exp.Expr], scope: Scope) -> Field | None:
        """What looks like a table's name is a path to an array if it starts with an alias of the query."""
        if not (owners := [one for level in scope.outwards() for one in self.matching(parts[0], level.sources)]):
            return None
        self.refuse_hidden(parts[1], owners)
        return self.path(parts, scope)

    def refuse_table_like(self, parts: Sequence[exp.Expr]) -> None:
        """Were the server to read a table of that name, it would be one that no rule was applied to."""
        first, catalog = parts[0].name, self._catalog
        is_system = re.fullmatch(r"(?i)pg_\w+|information_schema|sys", first)
        is_schema = any(catalog.schema_of(table).casefold() == first.casefold() for table in catalog.tables)
        if is_system or (len(parts) > 1 and is_schema) or (len(parts) > 2 and catalog.if_read(first)):
            raise BadQuery(f"In FROM, {first} could be an alias or a schema. Give the table another alias.")
        if self._dialect == "redshift" and not re.fullmatch(r"[A-Za-z]\d*", first):
            # Nothing there marks a path as one, and the account may reach schemas and databases that were not read.
            raise BadQuery(f"In FROM, {first} could be an alias or a schema. Use an alias of one letter.")

    def candidates(self, node: exp.Column, scope: Scope) -> list[Field]:
        """The columns that a name could reach, were there no alias of that name."""
        return [whole for _, whole, _ in self._roots(node.parts, Scope(sources=scope.sources, columns=scope.columns))]

    def _roots(self, parts: Sequence[exp.Expr], scope: Scope) -> Iterator[tuple[exp.Expr, Field, Sequence[exp.Expr]]]:
        """Each column that the name can start with, between the part that names it and those that follow."""
        for level in scope.outwards():
            starts = [(0, [*level.columns, *_extras(level.sources), *level.aliases])]
            for at in (1, 2):
                owners = self.matching(parts[at - 1], level.sources) if at < len(parts) else []
                starts += [(at, [*owner.fields, *owner.extras]) for owner in owners]
            for at, fields in starts:
                yield from ((parts[at], one, parts[at + 1 :]) for one in self.matching(parts[at], fields))
                # ClickHouse stores a Nested column as several, with dots in their names.
                dotted = ".".join(part.name for part in parts[at:])
                yield from ((parts[at], one, ()) for one in fields if one.name == dotted and parts[at + 1 :])
                if at or not any(self.matching(parts[0], one.sources) for one in scope.outwards()):
                    yield from ((parts[at], replace(one, shape=None), parts) for one in _spreading(fields))

    def _qualified(self, node: exp.Column, scope: Scope) -> Field:
        sources = [source for level in scope.outwards() for source in level.sources]
        named = self.matching(node.args["table"], sources)
        inside = self.path(node.parts, scope, within=True)
        if inside and (node.db or not any(self.matching(node.this, one.fields + one.extras) for one in named)):
            return widened(inside, [field for one in named for field in self.matching(node.this, one.fields)])
        if not named and self._dialect in WITH_STRUCTS:
            for part in node.parts[:-1]:
                self.refuse_hidden(part, sources)
        source = self.source(node, scope)
        if source is None:
            raise self.no_source(node, scope)
        for key in (str.casefold, loosely):
            if found := self.matching(node.this, source.fields, key) or self._extra(node, [source]):
                self.respell(node.this, found[0].name)
                return widened(found[0], [inside] if inside else [])
            self.refuse_hidden(node.this, [source])
            if unknown := _spreading(source.fields):
                return _part_of(unknown)
        return replace(self._row_id(node, [source]) or self._missing(node, [source], scope), relation=source.relation)

    def _bare(self, node: exp.Column, scope: Scope) -> Field:
        sources = [source for level in scope.outwards() for source in level.sources]
        rows = self.matching(node.this, sources) if self._dialect not in ("sqlite", "mysql") else []
        if found := self._nearest(node, scope, str.casefold):
            # BigQuery puts a whole row before a column of the same name.
            return widened(found, [_whole_row(one) for one in rows if self._dialect == "bigquery"])
        self.refuse_hidden(node.this, sources)
        if self._dialect == "sqlite" and self._is_text(node):
            self._binding.texts.append(node)
            return Field()
        unknown = [one for level in scope.outwards() for one in _spreading(level.columns)]
        if rows:
            self.respell(node.this, rows[0].name, table=True)
            return widened(_whole_row(rows[0]), unknown)
        word = "" if node.this.args.get("quoted") else node.name.lower()
        is_word = is_date_part(word) and isinstance(node.parent, exp.Anonymous)
        is_word |= word in ("nfc", "nfd", "nfkc", "nfkd") and self._is_in_normalize(node)
        if unknown or is_word or (word in _OWN_WORDS.get(self._dialect, ()) and self._has_own_words(node)):
            return _part_of(unknown)
        return self._row_id(node, sources) or self._nearest(node, scope, loosely) or self._missing(node, sources, scope)

    def _is_in_normalize(self, node: exp.Column) -> bool:
        call = node.parent
        return isinstance(call, exp.Normalize) or (isinstance(call, exp.Anonymous) and "normalize" in call.name.lower())

    def _has_own_words(self, node: exp.Column) -> bool:
        return self._dialect == "oracle" or bool(node.parent_select and node.parent_select.args.get("connect"))

    def _nearest(self, node: exp.Column, scope: Scope, key: Callable[[str], str]) -> Field | None:
        passed: list[Field] = []
        for level in scope.outwards():
            found = self.matching(node.this, level.columns, key) or self._extra(node, level.sources)
            owners = list(dict.fromkeys(one.owner for one in found))
            aliases = self.matching(node.this, level.aliases, key)
            # Respelled to reach a column, `total` would no longer mean the alias beside the column "total".
            may_be_alias = self._dialect in ("snowflake", "redshift") and not node.find_ancestor(exp.AggFunc)
            is_alias = may_be_alias and self._is_spelled(node, aliases) and not self._is_spelled(node, found)
            if len(owners) != 1 or is_alias:
                found, passed = aliases, passed + _spreading(level.columns)
            if found:
                self.respell(node.this, found[0].name)
                return widened(found[0], passed)
            if owners:
                choices = " or ".join(f"{owner}.{node.name}" for owner in owners)
                raise BadQuery(f"The column {node.name} is ambiguous. Write {choices}.")
        return None

    def _is_spelled(self, node: exp.Column, among: Iterable[Field]) -> bool:
        return any(self._spelling.reaches(node.this, one.name) for one in among)

    def _extra(self, node: exp.Column, sources: Iterable[Source]) -> list[Field]:
        """The first column of that name that `*` does not give."""
        for source in sources:
            for found in self.matching(node.this, source.extras):
                used, name = self._binding.extras.setdefault(id(source.relation.node), []), found.name
                used += {self._spelling.quote(name)} - {*used}
                return [found]
        return []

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
        read = (self._binding.wildcards.get(id(source.relation.node)) or source.table for source in sources)
        for table in (each for one in read if one for each in ([one] if isinstance(one, Table) else one.shards)):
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


def _stored(column: ColumnId, shape: Shape | None) -> Field:
    itself = frozenset((column,))
    return Field(column.name, column, itself, itself, shape=shape)


def _extras(sources: Iterable[Source]) -> list[Field]:
    return [one for source in sources for one in source.extras]


def _spreading(fields: Iterable[Field]) -> list[Field]:
    return [one for one in fields if one.spreads]


def _part_of(fields: Sequence[Field], shape: Shape | None = None) -> Field:
    """Something inside these, which is no column itself."""
    return replace(blend("", fields), origin=None, shape=shape, spreads=False)


def _whole_row(source: Source) -> Field:
    return _part_of([*source.fields, *source.extras], row_shape(source.fields))


def row_shape(fields: Sequence[Field]) -> Shape | None:
    return None if _spreading(fields) else Shape("struct", tuple((one.name, one.shape) for one in fields))
