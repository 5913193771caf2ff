"""The guard's second layer: resolves every name of a query, and traces each result column to stored ones.

sqlglot's `qualify` is not used, as it lets unknown tables and some unknown columns through, and loses the spelling
and the place of names, which edits need.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from agent.core.errors import BadQuery, Refused
from agent.database.catalog import Catalog
from agent.database.guard import row_makers, wildcards
from agent.database.guard.aliases import Aliases
from agent.database.guard.functions import BEFORE_BRACKETS_IN_WAREHOUSES, is_known
from agent.database.guard.lookup import WITH_STRUCTS, Hidden, Lookup, row_shape
from agent.database.guard.pivots import Pivoting
from agent.database.guard.scope import (
    UNTRACED,
    Binding,
    Cte,
    Field,
    Formula,
    Scope,
    Source,
    UnknownName,
    blend,
    by_position,
    renamed,
    widened,
)
from agent.database.guard.shapes import PLAIN, TIME, Shape, of_value
from agent.database.guard.syntax import Parsed, is_dual
from agent.database.schema import ColumnId, TableId
from agent.sql.scopes import Output, Relation, SelectScope, SharedColumn

_NO_LATERAL_ALIASES = ("sqlite", "postgres", "mysql", "oracle", "tsql", "bigquery", "trino")
_NO_LAMBDAS = ("sqlite", "postgres", "mysql")
_RECURSIVE_UNASKED = ("sqlite", "tsql", "oracle", "snowflake")
_SPARK = ("databricks", "spark")
_ROWS_ARE_VALUES = ("bigquery", "redshift")
"""There a path in FROM reads an array, and the alias of UNNEST names its element."""
_PSEUDO_COLUMNS = {"bigquery": (Field("_PARTITIONDATE", shape=TIME), Field("_PARTITIONTIME", shape=TIME))}


def bind(parsed: Parsed, catalog: Catalog, hidden: Hidden, home: str = "") -> Binding:
    """`home` is a schema in which to look for a bare name before the default one."""
    binder = _Binder(parsed.sql, catalog, hidden, home)
    binder.binding.outputs = binder.query(parsed.tree, Scope())
    if len(binder.seen) != sum(1 for _ in parsed.tree.find_all(exp.Table, exp.Column)):
        raise BadQuery("The query names a table or a column in a place that is not supported. Write it more plainly.")
    return binder.binding


class _Binder:
    def __init__(self, sql: str, catalog: Catalog, hidden: Hidden, home: str) -> None:
        self.binding = Binding()
        self.seen: set[int] = set()
        """The tables and columns that were resolved. One that was passed over would have escaped the rights."""
        self._sql = sql
        self._lookup = Lookup(sql, catalog, hidden, home, self.binding)
        self._read = catalog.spelling.read
        self._dialect = catalog.spelling.dialect
        self._catalog, self._hidden, self._home = catalog, hidden, home
        self._aliases = Aliases(self.value)

    def query(self, node: exp.Expr, outer: Scope, recursing: Cte | None = None) -> list[Field]:
        clause = node.args.get("with_")
        scope = self._with(clause, outer) if clause else outer
        fields = self._body(node, scope, recursing)
        for formula in scope.formulas if clause else ():
            if formula.field is None:
                self._aliases.field(formula, scope)
        return fields

    def _body(self, node: exp.Expr, outer: Scope, recursing: Cte | None) -> list[Field]:
        if isinstance(node, exp.Select):
            return self._select(node, outer)
        if isinstance(node, exp.SetOperation):
            fields = self._set_operation(node, outer, recursing)
        elif isinstance(node, exp.Subquery):
            fields = self.query(node.this, outer, recursing)
        elif isinstance(node, exp.Values):
            fields = self._values(node, outer)
        else:
            raise BadQuery("A subquery must be a SELECT.")
        # ORDER BY after a union may name a column as any of its branches does.
        ordered = Scope(outer, aliases=fields)
        if order := node.args.get("order"):
            for column in order.find_all(exp.Column):
                if self._dialect == "sqlite" and (column.table or not self._lookup.matching(column.this, fields)):
                    self.seen.add(id(column))
            self._steer(fields)
        self._steer(self.value(node.args[key], ordered) for key in ("order", "limit", "offset") if node.args.get(key))
        return fields

    def _with(self, clause: exp.With, outer: Scope) -> Scope:
        scope = Scope(outer)
        for node in clause.expressions:
            alias = node.args["alias"]
            if node.args.get("scalar"):
                scope.formulas.append(Formula(alias.name, node.this))
                self.binding.constants.append(alias.name)
                continue
            cte = Cte(self._read(alias.this), alias.this, self._listed(alias))
            self.binding.ctes.append(cte)
            recursive = clause.args.get("recursive") or self._dialect in _RECURSIVE_UNASKED
            scope.ctes.append(cte)
            fields = self.query(node.this, scope, cte if recursive else None)
            cte.fields = renamed(self._settled(fields, cte) if cte.fields else fields, cte.columns)
            cte.query = node.this
        return scope

    def _set_operation(self, node: exp.SetOperation, outer: Scope, recursing: Cte | None) -> list[Field]:
        left = self.query(node.this, outer, recursing)
        if recursing and recursing.fields is None:
            marks = [frozenset((_mark(recursing, at),)) for at in range(len(left))]
            marked = (replace(one, shows=mark, needs=mark) for one, mark in zip(left, marks, strict=True))
            recursing.fields = renamed(marked, recursing.columns)
        right = self.query(node.expression, outer)
        left, right = by_position(left), by_position(right)
        if any(one.spreads for one in (*left, *right)) and len(left) != len(right):
            right = [blend("", right)] * len(left)
        if len(left) != len(right):
            raise BadQuery(f"The two sides of {node.key.upper()} have {len(left)} and {len(right)} columns.")
        fields = [blend(first.name, (first, second)) for first, second in zip(left, right, strict=True)]
        if node.args.get("distinct") or not isinstance(node, exp.Union):
            self._steer(fields)
        return _read_from(fields, node)

    def _settled(self, fields: list[Field], cte: Cte) -> list[Field]:
        """A recursive query's columns, with all that can flow into each over any number of rounds."""
        marked = {_mark(cte, at): one for at, one in enumerate(fields)}

        def closure(columns: Iterable[ColumnId], part: str) -> frozenset[ColumnId]:
            found = set(columns)
            while more := {new for mark in found & marked.keys() for new in getattr(marked[mark], part)} - found:
                found |= more
            return frozenset(found - marked.keys())

        self.binding.steering = set(closure(self.binding.steering, "needs"))
        return [replace(one, shows=closure(one.shows, "shows"), needs=closure(one.needs, "needs")) for one in fields]

    def _values(self, node: exp.Values, outer: Scope) -> list[Field]:
        rows = [[self.value(cell, outer) for cell in row.expressions or [row]] for row in node.expressions]
        if len({len(row) for row in rows}) != 1:
            raise BadQuery("The rows of VALUES differ in length.")
        names = {"duckdb": "col{0}", "mysql": "column_{0}", "databricks": "col{1}"}.get(self._dialect, "column{1}")
        return [blend(names.format(at, at + 1), cells) for at, cells in enumerate(zip(*rows, strict=True))]

    def _select(self, node: exp.Select, outer: Scope) -> list[Field]:
        scope = Scope(outer)
        conditions: list[exp.Expr] = []
        if self._dialect == "clickhouse":
            self._aliases.declare(node, scope)
        if start := node.args.get("from_"):
            self._joined(start.this, node.args.get("joins") or [], scope, conditions)
        for view in node.args.get("laterals") or ():
            scope.columns = [*scope.columns, *self._item(view, scope, conditions)]
        outputs: list[Field] = []
        for projection in node.expressions:
            if isinstance(projection, exp.Star | exp.Column | exp.Dot) and projection.is_star:
                fields = self._star(projection, scope)
                self.binding.stars.append((projection, fields))
            elif fields := self._generated(projection, scope):
                self.binding.stars.append((projection, fields))
                self.binding.rewritten[id(fields[0])] = projection
            else:
                fields = [self._projection(projection, scope, Output(node, len(outputs)))]
            outputs += fields
            if self._dialect not in _NO_LATERAL_ALIASES:
                scope.aliases = outputs
        if not outputs and not isinstance(node.find_ancestor(exp.Exists, exp.Select), exp.Exists):
            raise BadQuery("The SELECT has no columns.")
        scope.aliases = outputs = _read_from(outputs, node)
        done = ("with_", "from_", "joins", "laterals", "expressions")
        conditions += [clause for clause in node.iter_expressions() if clause.arg_key not in done]
        for clause in conditions:
            self._clause(clause, scope)
        relations = tuple(source.relation for source in scope.sources)
        self.binding.scopes.append(SelectScope(node, relations, tuple(scope.shared)))
        self.binding.shapes[id(node)] = (
            row_shape(outputs) if node.text("kind") == "STRUCT" else next(iter(outputs), Field()).shape
        )
        is_table = not isinstance(
            node.find_ancestor(exp.Func, exp.Select, exp.From, exp.Join, exp.CTE), exp.Func | exp.Select
        )
        return row_makers.spread(outputs[0]) if node.text("kind") == "VALUE" and is_table else outputs

    def _clause(self, clause: exp.Expr, scope: Scope) -> None:
        if isinstance(clause, exp.Distinct) or (isinstance(clause, exp.Group) and clause.args.get("all")):
            self._steer(scope.aliases)
        for term in clause.expressions if isinstance(clause, exp.Order | exp.Group) else ():
            key = term.this if isinstance(term, exp.Ordered) else term
            if key.is_int:
                self._steer(scope.aliases[int(key.to_py()) - 1 :][:1])
            elif isinstance(key, exp.Var):
                self._steer(scope.aliases)  # ORDER BY ALL.
            elif isinstance(clause, exp.Order) and isinstance(key, exp.Column) and not key.table:
                # Here alone, a result column's name comes before a table's column.
                if self._lookup.matching(key.this, scope.aliases):
                    self._steer([self.value(key, Scope(aliases=scope.aliases))])
                elif key.name.upper() == "ALL" and not key.this.quoted:
                    self.seen.add(id(key))
                    self._steer(scope.aliases)
        self._steer([self.value(clause, scope)])

    def _projection(self, node: exp.Expr, scope: Scope, output: Output) -> Field:
        found = replace(self._aliases.declared_by(node) or self.value(node.unalias(), scope), spreads=False)
        if isinstance(node.unalias(), exp.Explode) and self._dialect == "duckdb":
            # There `unnest` also makes columns of a struct.
            whole = of_value(node.unalias().this, self.binding.shapes)
            found = replace(found, spreads=not (whole and whole.kind == "array" and not node.unalias().expressions))
        if isinstance(node, exp.Alias):
            return replace(found, name=self._read(node.args["alias"]), output=output)
        if isinstance(node, exp.Column | exp.Dot) and not found.name and self._dialect in WITH_STRUCTS:
            return replace(found, name=node.name)
        if self._dialect != "postgres" or found.name:
            return found
        # PostgreSQL names a column after its outermost function, or after what it casts.
        while isinstance(node, exp.Cast | exp.Window | exp.Filter | exp.Paren):
            node = node.this
        return replace(found, name=self._read(node.this) if isinstance(node, exp.Column) else self._called(node))

    def _generated(self, node: exp.Expr, scope: Scope) -> list[Field]:
        """The columns of one of Spark's functions that make rows, where it stands among the results. Else none."""
        call = node.this if isinstance(node, exp.Alias | exp.Aliases) else node
        if self._dialect not in _SPARK or not row_makers.makes_rows(name := self._called(call), self._dialect):
            return []
        if name in ("flatten", "range") or (name.startswith("json") and name != "json_tuple"):
            return []
        names = node.expressions if isinstance(node, exp.Aliases) else [node.args["alias"]] if node.alias else []
        return renamed(self._made_by(name, call, scope)[1] or [], list(map(self._read, names)))

    def _star(self, node: exp.Expr, scope: Scope) -> list[Field]:
        fields, star = scope.columns, node
        if isinstance(node, exp.Dot):
            fields, star = row_makers.spread(replace(self.value(node.this, scope), name="")), node.expression
        elif isinstance(node, exp.Column):
            self.seen.add(id(node))
            fields, star = self._qualified_star(node, scope), node.this
        if pattern := star.args.get("ilike"):
            like = "".join({"%": ".*", "_": "."}.get(letter, re.escape(letter)) for letter in pattern.name)
            fields = [one for one in fields if re.fullmatch(like, one.name, re.IGNORECASE)]
        among = Scope(sources=scope.sources, columns=fields)
        for column in star.args.get("except_") or ():
            left_out = self.value(column, among)
            fields = [one for one in fields if one is not left_out]
        for change in (*(star.args.get("replace") or ()), *(star.args.get("rename") or ())):
            if not isinstance(change, exp.Alias):
                raise BadQuery("After REPLACE or RENAME, write each change as something AS name.")
            old = change.args["alias"] if change.arg_key == "replace" else change.this
            new = self._projection(change, scope, Output(change, 0))
            if not (changed := self._lookup.matching(old.this if isinstance(old, exp.Column) else old, fields)):
                self._lookup.refuse_hidden(old, scope.sources)
                raise UnknownName(f"* has no column {old.name} to change. If it is a struct's field, list the fields.")
            self.binding.rewritten[id(new)] = change
            fields = [new if one is changed[0] else one for one in fields]
        return fields

    def _qualified_star(self, node: exp.Column, scope: Scope) -> list[Field]:
        struct = self._lookup.path(node.parts[:-1], scope)
        is_source = any(self._lookup.matching(node.args["table"], level.sources) for level in scope.outwards())
        if struct and (node.db or not is_source):
            return row_makers.spread(struct)
        if (source := self._lookup.source(node, scope)) is None:
            self._lookup.refuse_hidden(node.args["table"], scope.sources)
            raise self._lookup.no_source(node, scope)
        return source.fields

    def value(self, root: exp.Expr, scope: Scope) -> Field:
        """Resolve the names in an expression."""
        shows: set[ColumnId] = set()
        needs: set[ColumnId] = set()
        while isinstance(root, exp.Paren):
            root = root.this
        pending = [(root, True)]
        while pending:
            node, showing = pending.pop()
            fields = self._leaf(node, scope)
            if fields is None:
                opaque = isinstance(node, exp.Anonymous) and not is_known(_dotted(node), self._dialect)
                fields = [Field(shows=frozenset((UNTRACED,)))] if opaque else self._arrow_operands(node, scope)
                children = node.iter_expressions(reverse=True)
                pending += ((child, showing and _shows_through(node, child)) for child in children)
            elif node is root and isinstance(node, exp.Column) and len(fields) == 1:
                return fields[0]
            for one in fields:
                needs |= one.needs
                if showing:
                    shows |= one.shows
        if root.find(exp.Explode):
            self.binding.steering |= needs
        return Field(shows=frozenset(shows), needs=frozenset(needs), shape=of_value(root, self.binding.shapes))

    def _leaf(self, node: exp.Expr, scope: Scope) -> list[Field] | None:
        if isinstance(node, exp.Column | exp.Dot) and node.is_star:
            return self._star(node, scope)
        if isinstance(node, exp.Column):
            return [] if id(node) in self.seen else [self._column(node, scope)]
        if isinstance(node, exp.Query | exp.Values):
            fields = self.query(node, scope)
            self.binding.shapes[id(node)] = self.binding.shapes.get(id(node.unnest()))
            return fields
        if isinstance(node, exp.Star):
            return [] if isinstance(node.parent, exp.Count) else self._star(node, scope)
        declared = self._aliases.declared_by(node)
        return [declared] if declared else None

    def _column(self, node: exp.Column, scope: Scope) -> Field:
        self.seen.add(id(node))
        if self._dialect == "clickhouse" and _is_all_of_a_list(node):
            raise Refused("After IN, a name by itself means a table. Write IN (SELECT …), has(array, x) or =.")
        if self._dialect == "clickhouse" and (found := self._aliases.named(node, scope)):
            if node.table:
                found = Field(shows=found.shows, needs=found.needs)
            found = widened(found, self._lookup.candidates(node, scope))
            self.binding.columns.append((node, found))
        else:
            found = self._lookup.column(node, scope)
        self.binding.shapes[id(node)] = found.shape
        return found

    def _arrow_operands(self, node: exp.Expr, scope: Scope) -> list[Field]:
        """In a function's arguments, the parser takes the JSON operator of `column -> 'key'` for a lambda."""
        if not isinstance(node, exp.Lambda) or self._dialect not in _NO_LAMBDAS:
            return []
        return [self._lookup.column(exp.Column(this=name.copy()), scope) for name in node.expressions]

    def _steer(self, fields: Iterable[Field]) -> None:
        for one in fields:
            self.binding.steering |= one.needs

    def _joined(self, first: exp.Expr, joins: list[exp.Join], scope: Scope, conditions: list[exp.Expr]) -> list[Field]:
        """Add the items of a FROM clause to the scope, and give their columns in the server's order."""
        before = scope.columns
        closed: list[Field] = []
        columns = self._item(first, scope, conditions)
        for join in joins:
            scope.columns = [*before, *closed, *columns]
            if join.kind == "ARRAY":
                self._array_join(join, scope)
                continue
            added = self._item(join.this, scope, conditions)
            if not any(value for key, value in join.args.items() if key != "this") and self._dialect != "sqlite":
                # A comma binds more loosely than JOIN.
                closed, columns = closed + columns, []
            scope.columns = [*before, *closed, *(merged := self._merged(join, columns, added, scope))]
            if condition := join.args.get("on"):
                if self._dialect == "sqlite":
                    conditions.append(condition)  # There it may name tables and aliases that come later.
                else:
                    self._steer([self.value(condition, scope)])
            if nearest := join.args.get("match_condition"):
                self._steer([self.value(nearest, scope)])
            # ClickHouse gives the columns of both sides.
            columns = columns if join.kind in ("SEMI", "ANTI") and self._dialect != "clickhouse" else merged
        scope.columns = [*before, *closed, *columns]
        return closed + columns

    def _merged(self, join: exp.Join, left: list[Field], right: list[Field], scope: Scope) -> list[Field]:
        pairs = []
        for name in join.args.get("using") or ():
            self.seen.update(id(column) for column in name.find_all(exp.Column))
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
        self._steer(shared.values())
        rest = [one for one in right if not any(one is second for _, second in pairs)]
        if self._dialect in ("sqlite", "duckdb", "clickhouse"):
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
                self.seen.add(id(array))
            whole = blend("", nested) if nested else self.value(array, scope)
            self._steer([whole])
            shape = whole.shape.element if whole.shape and not nested else None
            element = Field(node.alias, None, whole.shows, whole.needs, shape=shape)
            relation = Relation(node.alias_or_name, node, (node.alias_or_name,))
            scope.sources.append(Source(relation, [], extras=[replace(element, relation=relation)]))
            if node.alias:
                # It is an alias too, so it comes before a column of its name.
                scope.formulas.append(Formula(node.alias, array, scope, field=replace(element, relation=relation)))

    def _item(self, node: exp.Expr, scope: Scope, conditions: list[exp.Expr]) -> list[Field]:
        if joins := node.args.get("joins"):
            # A join in brackets hangs on its first item.
            node.args["joins"] = None
            try:
                return self._joined(node, joins, scope, conditions)
            finally:
                node.args["joins"] = joins
        if isinstance(node, exp.Final):
            return self._item(node.this, scope, conditions)
        inner = node.this if isinstance(node, exp.Lateral | exp.Table | exp.TableFromRows) else node
        alias, pivots = node.args.get("alias") or inner.args.get("alias"), node.args.get("pivots") or ()
        self.seen.update([id(node)] * isinstance(node, exp.Table))
        if self._dialect in _ROWS_ARE_VALUES and (elements := self._elements(node, scope)):
            source = elements
        elif isinstance(inner, exp.Subquery) and _is_bracketed_join(inner):
            fields = self._item(inner.this, Scope(scope.parent) if alias or pivots else scope, conditions)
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
            return _source("", node, self.query(inner, scope if lateral else scope.parent or Scope()), inner)
        return self._function(node, inner, alias, scope)

    def _aliased(self, source: Source, alias: exp.Expr | None) -> Source:
        name = self._read(alias.this) if alias and alias.this else source.name
        fields = renamed(source.fields, self._listed(alias))
        relation = replace(source.relation, name=name, columns=tuple(one.name for one in fields))
        extras = _read_from(source.extras, None, relation)
        return Source(relation, _read_from(fields, relation.query, relation), source.table, extras)

    def _pivoted(self, pivot: exp.Pivot, source: Source, scope: Scope) -> Source:
        among = Scope(scope.parent, sources=[source], columns=source.fields)
        pivoting = Pivoting(lambda node: self.value(node, among), self._catalog.spelling, self.binding)
        fields = pivoting.columns(pivot, source.fields)
        self.seen.update(map(id, pivoting.names))
        return self._aliased(_source(source.name, pivot, fields), pivot.args.get("alias"))

    def _named(self, node: exp.Table, scope: Scope) -> Source:
        for level in () if node.db else scope.outwards():
            for cte in self._lookup.matching(node.this, (cte for cte in level.ctes if cte.fields)):
                self._lookup.respell(node.this, cte.name, table=True)
                self.binding.cte_uses.append((node, cte))
                return _source(cte.name, node, cte.fields or [], cte.query)
        if self._dialect in ("mysql", "oracle") and is_dual(node):
            return _source(node.name, node, [])
        extras = list(_PSEUDO_COLUMNS.get(self._dialect, ()))
        if self._dialect == "bigquery" and node.name.endswith("*"):
            wildcard = self.binding.wildcards[id(node)] = wildcards.wildcard_of(
                node, self._catalog, self._hidden, self._home
            )
            self.binding.tables.append((node, wildcard.last))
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
                self._lookup.refuse_table_like(array.parts)
            whole = self.value(array, scope)
        elif isinstance(item, exp.Alias | exp.Column) and isinstance(path := item.unalias(), exp.Column):
            self._lookup.refuse_table_like(path.parts)
            whole = self.value(path, scope)
        elif isinstance(item, exp.Table) and item.db and (inside := self._lookup.path_in_from(item.parts, scope)):
            self.seen.add(id(item))
            whole = inside
        else:
            return None
        self._steer([whole])
        name = self._read(alias) if alias else ""
        element = Field(name, None, whole.shows, whole.needs, shape=whole.shape and whole.shape.element)
        fields = row_makers.spread(element) if self._dialect == "bigquery" else [element]
        # The element itself has no owner: `item.item` would mean one of its fields.
        fields = [one if one.name == name else replace(one, owner=name) for one in fields]
        if counter:
            fields.append(Field(self._read(counter) if isinstance(counter, exp.Identifier) else "offset", shape=PLAIN))
        relation = Relation(name, node, tuple(one.name for one in fields))
        return Source(relation, [replace(one, relation=relation) for one in fields])

    def _function(self, node: exp.Expr, call: exp.Expr, alias: exp.TableAlias | None, scope: Scope) -> Source:
        name = self._called(call)
        is_built_in = is_known(name, self._dialect) or name in BEFORE_BRACKETS_IN_WAREHOUSES
        if not name or (is_built_in and not row_makers.makes_rows(name, self._dialect)):
            raise Refused(f"{name or 'That'} is not allowed in FROM. Name a table, a subquery or a set of rows.")
        result, fields = self._made_by(name, call, scope)
        declared = call.find_all(exp.JSONColumnDef, exp.OpenJSONColumnDef)
        if columns := [self._read(one.this) for one in declared if one.this]:
            fields = [replace(result, name=column) for column in columns]
        elif fields is None:
            named_by_alias = alias and alias.this and self._dialect != "duckdb"
            called = self._read(alias.this) if alias and named_by_alias else name
            shapes = (
                [of_value(one, self.binding.shapes) for one in call.expressions]
                if isinstance(call, exp.Unnest)
                else [None]
            )
            fields = [replace(result, name=called, shape=shape and shape.element) for shape in shapes]
        listed = len(self._listed(alias))
        if counter := node.args.get("ordinality") or (isinstance(call, exp.Unnest) and call.args.get("offset")):
            fields += [result] * (listed - len(fields) - (counter is True))
            counted = self._read(counter) if isinstance(counter, exp.Identifier) else "ordinality"
            fields.append(replace(result, name=counted))
        fields += [result] * (listed - len(fields))
        return _source(name, node, [replace(one, spreads=False) if listed else one for one in fields])

    def _made_by(self, name: str, call: exp.Expr, scope: Scope) -> tuple[Field, list[Field] | None]:
        """What shows in the rows of a function, and its columns if they are known."""
        result = replace(self.value(call, scope), origin=None, shape=None)
        self._steer([result])
        shapes: list[Shape | None] = [of_value(one, self.binding.shapes) for one in row_makers.arguments_of(call)]
        return result, row_makers.columns_of(name, call, self._dialect, shapes, result)

    def _called(self, call: exp.Expr) -> str:
        """A function's name as it is written."""
        if isinstance(call, exp.Func) and "start" in call.meta:
            return self._sql[call.meta["start"] : call.meta["end"] + 1].lower().strip('"`[]')
        return call.key if isinstance(call, exp.Func) else ""

    def _listed(self, alias: exp.Expr | None) -> list[str]:
        columns = alias.args.get("columns") or () if alias else ()
        return [self._read(one.this if isinstance(one, exp.ColumnDef) else one) for one in columns]


def _source(name: str, node: exp.Expr, fields: list[Field], query: exp.Expr | None = None) -> Source:
    return Source(Relation(name, node, (), query), fields)


def _dotted(call: exp.Anonymous) -> str:
    """With the package that BigQuery and Oracle put some of their functions in."""
    dot = call.parent
    has_package = isinstance(dot, exp.Dot) and call.arg_key == "expression"
    package = dot.this.name if dot and has_package else "net" if isinstance(dot, exp.NetFunc) else ""
    return f"{package}.{call.name}".lstrip(".").lower()


def _is_all_of_a_list(column: exp.Expr) -> bool:
    while isinstance(column.parent, exp.Paren | exp.Alias):
        column = column.parent
    test = column.parent
    return isinstance(test, exp.In) and column.arg_key != "this" and len(test.expressions) < 2


def _read_from(fields: list[Field], query: exp.Expr | None, relation: Relation | None = None) -> list[Field]:
    """The columns as they are seen from outside the query, if any, that gives them."""
    owner = relation.name if relation else ""
    return [
        replace(one, owner=owner, relation=relation, output=Output(query, at) if query else None)
        for at, one in enumerate(fields)
    ]


def _mark(cte: Cte, position: int) -> ColumnId:
    """Stands for a recursive query's own column until that is known."""
    return ColumnId(TableId("", "", str(id(cte))), str(position))


def _is_bracketed_join(node: exp.Subquery) -> bool:
    inner = node.this
    if isinstance(inner, exp.Subquery):
        return bool(inner.args.get("joins") or inner.alias) or _is_bracketed_join(inner)
    return isinstance(inner, exp.Table)


def _shows_through(node: exp.Expr, child: exp.Expr) -> bool:
    if isinstance(node, exp.Count | exp.CountIf | exp.Exists):
        return False
    return child.arg_key == "this" or not isinstance(node, exp.Window | exp.Filter)
