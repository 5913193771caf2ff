"""Resolves what a FROM clause reads: tables, subqueries, joins, arrays and pivots."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from agent.core.errors import Refused
from agent.database.catalog import Catalog
from agent.database.guard import row_makers, wildcards
from agent.database.guard.functions import BEFORE_BRACKETS_IN_WAREHOUSES, is_known
from agent.database.guard.lookup import Hidden, Lookup, span
from agent.database.guard.pivots import Pivoting
from agent.database.guard.scope import (
    Binding,
    Field,
    Formula,
    Scope,
    Source,
    UnknownName,
    blend,
    read_from,
    renamed,
)
from agent.database.guard.shapes import PLAIN, TIME, Shape, of_value
from agent.database.guard.syntax import is_dual
from agent.sql.scopes import Relation, SharedColumn

_ROWS_ARE_VALUES = ("bigquery", "redshift")
"""There a path in FROM reads an array, and the alias of UNNEST names its element."""
_PSEUDO_COLUMNS = {"bigquery": (Field("_PARTITIONDATE", shape=TIME), Field("_PARTITIONTIME", shape=TIME))}


class FromClause:
    def __init__(
        self,
        sql: str,
        catalog: Catalog,
        hidden: Hidden,
        home: str,
        binding: Binding,
        query: Callable[[exp.Expr, Scope], list[Field]],
        value: Callable[[exp.Expr, Scope], Field],
    ) -> None:
        """`query` and `value` resolve a subquery and an expression."""
        self._sql, self._catalog, self._hidden, self._home = sql, catalog, hidden, home
        self._binding, self._query, self._value = binding, query, value
        self._lookup = Lookup(sql, catalog, hidden, home, binding)
        self._read, self._dialect = catalog.spelling.read, catalog.spelling.dialect

    def joined(self, first: exp.Expr, joins: list[exp.Join], scope: Scope, conditions: list[exp.Expr]) -> list[Field]:
        """Add the items of a FROM clause to the scope, and give their columns in the server's order."""
        before = scope.columns
        closed: list[Field] = []
        columns = self.item(first, scope, conditions)
        for join in joins:
            scope.columns = [*before, *closed, *columns]
            if join.kind == "ARRAY":
                self._array_join(join, scope)
                continue
            added = self.item(join.this, scope, conditions)
            if not any(value for key, value in join.args.items() if key != "this") and self._dialect != "sqlite":
                # A comma binds more loosely than JOIN.
                closed, columns = closed + columns, []
            scope.columns = [*before, *closed, *(merged := self._merged(join, columns, added, scope))]
            if condition := join.args.get("on"):
                if self._dialect == "sqlite":
                    conditions.append(condition)  # There it may name tables and aliases that come later.
                else:
                    self._binding.steer([self._value(condition, scope)])
            if nearest := join.args.get("match_condition"):
                self._binding.steer([self._value(nearest, scope)])
            # ClickHouse gives the columns of both sides.
            columns = columns if join.kind in ("SEMI", "ANTI") and self._dialect != "clickhouse" else merged
        scope.columns = [*before, *closed, *columns]
        return closed + columns

    def _merged(self, join: exp.Join, left: list[Field], right: list[Field], scope: Scope) -> list[Field]:
        pairs = []
        for name in join.args.get("using") or ():
            self._binding.seen.update(id(column) for column in name.find_all(exp.Column))
            name = name.this if isinstance(name, exp.Column) else name
            ours, theirs = self._lookup.matching(name, left), self._lookup.matching(name, right)
            if not ours or not theirs:
                self._lookup.refuse_hidden(name, scope.sources)
                raise UnknownName(f"USING needs the column {name.name} on both sides of the join.")
            self._lookup.respell(name, ours[0].name)
            pairs.append((ours[0], theirs[0]))
        if join.method == "NATURAL":
            for one in left:
                name = exp.to_identifier(one.name, quoted=True)
                same = self._lookup.matching(name, right)
                pairs += [(one, other) for other in same[:1] if self._dialect != "postgres" or other.name == one.name]
        scope.shared += (
            SharedColumn(join, second.name, first.relation, second.relation)
            for first, second in pairs
            if first.relation and second.relation
        )
        if self._dialect == "mysql" and pairs:
            if join.side == "RIGHT":
                left, right, pairs = right, left, [(second, first) for first, second in pairs]
            pairs.sort(key=lambda pair: left.index(pair[0]))
        shared = {
            id(first): replace(first, shows=first.shows | second.shows, needs=first.needs | second.needs)
            for first, second in pairs
        }
        self._binding.steer(shared.values())
        rest = [one for one in right if not any(one is second for _, second in pairs)]
        if self._dialect in ("sqlite", "duckdb"):
            return [*(shared.get(id(one), one) for one in left), *rest]
        return [*shared.values(), *(one for one in left if id(one) not in shared), *rest]

    def _array_join(self, join: exp.Join, scope: Scope) -> None:
        """Without an alias, an array's own name comes to mean its element."""
        for node in (join.this, *join.expressions):
            array = node.unalias()
            nested = [
                one for one in scope.columns if isinstance(array, exp.Column) and one.name.startswith(f"{array.name}.")
            ]
            if nested:
                self._binding.seen.add(id(array))
            whole = blend("", nested) if nested else self._value(array, scope)
            self._binding.steer([whole])
            shape = whole.shape.element if whole.shape and not nested else None
            element = Field(node.alias, None, whole.shows, whole.needs, shape=shape)
            relation = Relation(node.alias_or_name, node, (node.alias_or_name,))
            scope.sources.append(Source(relation, [], extras=[replace(element, relation=relation)]))
            if node.alias:
                # It is an alias too, so it comes before a column of its name.
                scope.formulas.append(Formula(node.alias, array, scope, field=replace(element, relation=relation)))

    def item(self, node: exp.Expr, scope: Scope, conditions: list[exp.Expr]) -> list[Field]:
        if joins := node.args.get("joins"):
            # A join in brackets hangs on its first item.
            node.args["joins"] = None
            try:
                return self.joined(node, joins, scope, conditions)
            finally:
                node.args["joins"] = joins
        if isinstance(node, exp.Final):
            return self.item(node.this, scope, conditions)
        inner = node.this if isinstance(node, exp.Lateral | exp.Table | exp.TableFromRows) else node
        alias, pivots = node.args.get("alias") or inner.args.get("alias"), node.args.get("pivots") or ()
        self._binding.seen.update([id(node)] * isinstance(node, exp.Table))
        if self._dialect in _ROWS_ARE_VALUES and (elements := self._elements(node, scope)):
            source = elements
        elif isinstance(inner, exp.Subquery) and _is_bracketed_join(inner):
            fields = self.item(inner.this, Scope(scope.parent) if alias or pivots else scope, conditions)
            if not (alias or pivots):
                return fields
            source = self._aliased(_source("", node, fields), alias)
        else:
            source = self._aliased(self._rows(node, inner, alias, scope), alias)
        for pivot in pivots:
            source = self._pivoted(pivot, source, scope)
        scope.sources.append(source)
        return source.fields

    def _rows(self, node: exp.Expr, inner: exp.Expr, alias: exp.TableAlias | None, scope: Scope) -> Source:
        if isinstance(node, exp.Table) and isinstance(inner, exp.Identifier):
            return self._named(node, scope)
        if isinstance(inner, exp.Query | exp.Values):
            lateral = isinstance(node, exp.Lateral) or self._dialect == "duckdb"
            return _source("", node, self._query(inner, scope if lateral else scope.parent or Scope()), inner)
        return self._function(node, inner, alias, scope)

    def _aliased(self, source: Source, alias: exp.Expr | None) -> Source:
        name = self._read(alias.this) if alias and alias.this else source.name
        fields = renamed(source.fields, self.listed(alias))
        relation = replace(source.relation, name=name, columns=tuple(one.name for one in fields))
        extras = read_from(source.extras, None, relation)
        return Source(relation, read_from(fields, relation.query, relation), source.table, extras)

    def _pivoted(self, pivot: exp.Pivot, source: Source, scope: Scope) -> Source:
        among = Scope(scope.parent, sources=[source], columns=source.fields)
        pivoting = Pivoting(lambda node: self._value(node, among), self._catalog.spelling, self._binding)
        fields = pivoting.columns(pivot, source.fields)
        self._binding.seen.update(map(id, pivoting.names))
        return self._aliased(_source(source.name, pivot, fields), pivot.args.get("alias"))

    def _named(self, node: exp.Table, scope: Scope) -> Source:
        for level in () if node.db else scope.outwards():
            for cte in self._lookup.matching(node.this, (cte for cte in level.ctes if cte.fields)):
                self._lookup.respell(node.this, cte.name, table=True)
                self._binding.cte_uses.append((node, cte))
                return _source(cte.name, node, cte.fields or [], cte.query)
        if self._dialect in ("mysql", "oracle") and is_dual(node):
            return _source(node.name, node, [])
        extras = list(_PSEUDO_COLUMNS.get(self._dialect, ()))
        if self._dialect == "bigquery" and node.name.endswith("*"):
            wildcard = self._binding.wildcards[id(node)] = wildcards.wildcard_of(
                node, self._catalog, self._hidden, self._home
            )
            self._binding.tables.append((node, wildcard.last))
            fields, rare = wildcards.columns_of(wildcard, self._hidden, self._dialect)
            return replace(
                _source(node.name, node, fields), extras=[*extras, Field(wildcards.SUFFIX, shape=PLAIN), *rare]
            )
        table = self._lookup.table(node)
        extras = [one for one in extras if not table.column(one.name)]
        return replace(_source(table.id.name, node, self._lookup.fields(table)), table=table, extras=extras)

    def _elements(self, node: exp.Expr, scope: Scope) -> Source | None:
        """For an item of FROM that gives an array's elements, under its alias. A struct's fields are columns too."""
        item, counter = (node.this, node.expression) if isinstance(node, exp.AtIndex) else (node, None)
        alias = item.args.get("alias")
        if isinstance(alias, exp.TableAlias):
            alias = alias.columns[0] if alias.columns else alias.this
        if isinstance(item, exp.Unnest) and len(item.expressions) == 1:
            if len(item.alias_column_names) > 1:
                return None
            array, counter = item.expressions[0], item.args.get("offset") or counter
            # The parser puts a bare path in UNNEST itself.
            if isinstance(array, exp.Column) and not self._sql[: array.parts[0].meta["start"]].rstrip().endswith("("):
                alias = self._bare_path(array.parts, alias)
            whole = self._value(array, scope)
        elif isinstance(item, exp.Alias | exp.Column) and isinstance(path := item.unalias(), exp.Column):
            alias = self._bare_path(path.parts, alias)
            whole = self._value(path, scope)
        elif isinstance(item, exp.Table) and item.db and (inside := self._lookup.path_in_from(item.parts, scope)):
            alias = self._bare_path(item.parts, alias)
            self._binding.seen.add(id(item))
            whole = inside
        else:
            return None
        self._binding.steer([whole])
        name = self._read(alias) if alias else ""
        element = Field(name, None, whole.shows, whole.needs, shape=whole.shape and whole.shape.element)
        fields = row_makers.spread(element) if self._dialect == "bigquery" else [element]
        # The element itself has no owner: `item.item` would mean one of its fields.
        fields = [one if one.name == name else replace(one, owner=name) for one in fields]
        if counter:
            fields.append(Field(self._read(counter) if isinstance(counter, exp.Identifier) else "offset", shape=PLAIN))
        relation = Relation(name, node, tuple(one.name for one in fields))
        return Source(relation, [replace(one, relation=relation) for one in fields])

    def _bare_path(self, parts: Sequence[exp.Expr], alias: exp.Expr | None) -> exp.Expr:
        """The name of its elements, which is its last part unless it has an alias."""
        self._lookup.refuse_table_like(parts)
        implied = "" if alias else self._catalog.spelling.quote(parts[-1].name)
        self._binding.arrays.append((span(*parts, text=""), implied))
        return alias or parts[-1]

    def _function(self, node: exp.Expr, call: exp.Expr, alias: exp.TableAlias | None, scope: Scope) -> Source:
        name = self.called(call)
        is_built_in = is_known(name, self._dialect) or name in BEFORE_BRACKETS_IN_WAREHOUSES
        if not name or (is_built_in and not row_makers.makes_rows(name, self._dialect)):
            raise Refused(f"{name or 'That'} is not allowed in FROM. Name a table, a subquery or a set of rows.")
        result, fields = self.made_by(name, call, scope)
        declared = call.find_all(exp.JSONColumnDef, exp.OpenJSONColumnDef)
        if columns := [self._read(one.this) for one in declared if one.this]:
            fields = [replace(result, name=column) for column in columns]
        elif fields is None:
            named_by_alias = alias and alias.this and self._dialect != "duckdb"
            called = self._read(alias.this) if alias and named_by_alias else name
            shapes = (
                [of_value(one, self._binding.shapes) for one in call.expressions]
                if isinstance(call, exp.Unnest)
                else [None]
            )
            fields = [replace(result, name=called, shape=shape and shape.element) for shape in shapes]
        listed = len(self.listed(alias))
        if counter := node.args.get("ordinality") or (isinstance(call, exp.Unnest) and call.args.get("offset")):
            fields += [result] * (listed - len(fields) - (counter is True))
            counted = self._read(counter) if isinstance(counter, exp.Identifier) else "ordinality"
            fields.append(replace(result, name=counted))
        fields += [result] * (listed - len(fields))
        return _source(name, node, [replace(one, spreads=False) if listed else one for one in fields])

    def made_by(self, name: str, call: exp.Expr, scope: Scope) -> tuple[Field, list[Field] | None]:
        """What shows in the rows of a function, and its columns if they are known."""
        result = replace(self._value(call, scope), origin=None, shape=None)
        self._binding.steer([result])
        shapes: list[Shape | None] = [of_value(one, self._binding.shapes) for one in row_makers.arguments_of(call)]
        return result, row_makers.columns_of(name, call, self._dialect, shapes, result)

    def called(self, call: exp.Expr) -> str:
        """A function's name as it is written."""
        if isinstance(call, exp.Func) and "start" in call.meta:
            return self._sql[call.meta["start"] : call.meta["end"] + 1].lower().strip('"`[]')
        return call.key if isinstance(call, exp.Func) else ""

    def listed(self, alias: exp.Expr | None) -> list[str]:
        columns = alias.args.get("columns") or () if alias else ()
        return [self._read(one.this if isinstance(one, exp.ColumnDef) else one) for one in columns]


def _source(name: str, node: exp.Expr, fields: list[Field], query: exp.Expr | None = None) -> Source:
    return Source(Relation(name, node, (), query), fields)


def _is_bracketed_join(node: exp.Subquery) -> bool:
    inner = node.this
    if isinstance(inner, exp.Subquery):
        return bool(inner.args.get("joins") or inner.alias) or _is_bracketed_join(inner)
    return isinstance(inner, exp.Table)
