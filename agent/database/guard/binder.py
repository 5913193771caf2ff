"""The guard's second layer: resolves every name of a query, and traces each result column to stored ones.

sqlglot's `qualify` is not used, as it lets unknown tables and some unknown columns through, and loses the spelling
and the place of names, which edits need.
"""

from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from agent.core.errors import BadQuery, Refused
from agent.database.catalog import Catalog
from agent.database.guard.functions import FUNCTIONS, NOT_IN_FROM, TABLE_FUNCTION_COLUMNS
from agent.database.guard.lookup import Hidden, Lookup
from agent.database.guard.scope import UNTRACED, Binding, Cte, Field, Scope, Source, UnknownName, blend, renamed
from agent.database.guard.syntax import Parsed, is_dual
from agent.database.schema import ColumnId, Table, TableId
from agent.sql.scopes import Output, Relation, SelectScope, SharedColumn

_NO_LATERAL_ALIASES = ("sqlite", "postgres", "mysql", "oracle", "tsql", "bigquery", "trino")
_NO_LAMBDAS = ("sqlite", "postgres", "mysql")
_RECURSIVE_UNASKED = ("sqlite", "tsql", "oracle", "snowflake")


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

    def query(self, node: exp.Expr, outer: Scope, recursing: Cte | None = None) -> list[Field]:
        if clause := node.args.get("with_"):
            outer = self._with(clause, outer)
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
        names = {"duckdb": "col{0}", "mysql": "column_{0}"}.get(self._dialect, "column{1}")
        return [blend(names.format(at, at + 1), cells) for at, cells in enumerate(zip(*rows, strict=True))]

    def _select(self, node: exp.Select, outer: Scope) -> list[Field]:
        scope = Scope(outer)
        conditions: list[exp.Expr] = []
        if start := node.args.get("from_"):
            self._joined(start.this, node.args.get("joins") or [], scope, conditions)
        outputs: list[Field] = []
        for projection in node.expressions:
            if isinstance(projection, exp.Star) or (isinstance(projection, exp.Column) and projection.is_star):
                fields = self._star(projection, scope)
                self.binding.stars.append((projection, fields))
            else:
                fields = [self._projection(projection, scope, Output(node, len(outputs)))]
            outputs += fields
            if self._dialect not in _NO_LATERAL_ALIASES:
                scope.aliases = outputs
        if not outputs and not isinstance(node.find_ancestor(exp.Exists, exp.Select), exp.Exists):
            raise BadQuery("The SELECT has no columns.")
        scope.aliases = outputs = _read_from(outputs, node)
        done = ("with_", "from_", "joins", "expressions")
        conditions += [clause for clause in node.iter_expressions() if clause.arg_key not in done]
        for clause in conditions:
            self._clause(clause, scope)
        relations = tuple(source.relation for source in scope.sources)
        self.binding.scopes.append(SelectScope(node, relations, tuple(scope.shared)))
        return outputs

    def _clause(self, clause: exp.Expr, scope: Scope) -> None:
        if isinstance(clause, exp.Distinct) or (isinstance(clause, exp.Group) and clause.args.get("all")):
            self._steer(scope.aliases)
        for term in clause.expressions if isinstance(clause, exp.Order | exp.Group) else ():
            key = term.this if isinstance(term, exp.Ordered) else term
            if key.is_int:
                self._steer(scope.aliases[int(key.to_py()) - 1 :][:1])
            elif isinstance(clause, exp.Order) and isinstance(key, exp.Column) and not key.table:
                # Here alone, a result column's name comes before a table's column.
                if self._lookup.matching(key.this, scope.aliases):
                    self._steer([self.value(key, Scope(aliases=scope.aliases))])
                elif key.name.upper() == "ALL" and not key.this.quoted:
                    self.seen.add(id(key))
                    self._steer(scope.aliases)
        self._steer([self.value(clause, scope)])

    def _projection(self, node: exp.Expr, scope: Scope, output: Output) -> Field:
        found = self.value(node.unalias(), scope)
        if isinstance(node, exp.Alias):
            return replace(found, name=self._read(node.args["alias"]), output=output)
        if self._dialect != "postgres" or found.name:
            return found
        # PostgreSQL names a column after its outermost function, or after what it casts.
        while isinstance(node, exp.Cast | exp.Window | exp.Filter | exp.Paren):
            node = node.this
        return replace(found, name=self._read(node.this) if isinstance(node, exp.Column) else self._called(node))

    def _star(self, node: exp.Expr, scope: Scope) -> list[Field]:
        fields = scope.columns
        if isinstance(node, exp.Column):
            self.seen.add(id(node))
            source = self._lookup.source(node, scope)
            if source is None:
                raise self._lookup.no_source(node, scope)
            fields, node = source.fields, node.this
        for column in node.args.get("except_") or ():
            left_out = self.value(column, scope)
            fields = [one for one in fields if one is not left_out]
        return fields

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
                opaque = isinstance(node, exp.Anonymous) and node.name.lower() not in FUNCTIONS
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
        return Field(shows=frozenset(shows), needs=frozenset(needs))

    def _leaf(self, node: exp.Expr, scope: Scope) -> list[Field] | None:
        if isinstance(node, exp.Column):
            if node.is_star:
                return self._star(node, scope)
            if id(node) in self.seen:
                return []
            self.seen.add(id(node))
            return [self._lookup.column(node, scope)]
        if isinstance(node, exp.Query | exp.Values):
            return self.query(node, scope)
        if isinstance(node, exp.Star):
            if isinstance(node.parent, exp.Dot):
                raise BadQuery("A value cannot be expanded with .* here. List its fields.")
            return [] if isinstance(node.parent, exp.Count) else self._star(node, scope)
        return None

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
            columns = columns if join.kind in ("SEMI", "ANTI") else merged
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
        if self._dialect in ("sqlite", "duckdb"):
            return [*(shared.get(id(one), one) for one in left), *rest]
        return [*shared.values(), *(one for one in left if id(one) not in shared), *rest]

    def _item(self, node: exp.Expr, scope: Scope, conditions: list[exp.Expr]) -> list[Field]:
        if joins := node.args.get("joins"):
            # A join in brackets hangs on its first item.
            node.args["joins"] = None
            try:
                return self._joined(node, joins, scope, conditions)
            finally:
                node.args["joins"] = joins
        inner = node.this if isinstance(node, exp.Lateral | exp.Table) else node
        alias = node.args.get("alias") or inner.args.get("alias")
        name, table, query = "", None, None
        if isinstance(node, exp.Table):
            self.seen.add(id(node))
        if isinstance(node, exp.Table) and isinstance(inner, exp.Identifier):
            name, fields, table, query = self._named(node, scope)
        elif isinstance(inner, exp.Subquery) and _is_bracketed_join(inner):
            fields = self._item(inner.this, Scope(scope.parent) if alias else scope, conditions)
            if not alias:
                return fields
        elif isinstance(inner, exp.Query | exp.Values):
            lateral = isinstance(node, exp.Lateral) or self._dialect == "duckdb"
            fields, query = self.query(inner, scope if lateral else scope.parent or Scope()), inner
        else:
            name, fields = self._function(node, inner, alias, scope)
        if alias and alias.this:
            name = self._read(alias.this)
        fields = renamed(fields, self._listed(alias))
        relation = Relation(name, node, tuple(one.name for one in fields), query)
        fields = _read_from(fields, query, relation)
        scope.sources.append(Source(relation, fields, table))
        return fields

    def _named(self, node: exp.Table, scope: Scope) -> tuple[str, list[Field], Table | None, exp.Expr | None]:
        """The name and columns, with the stored table or else the CTE's query."""
        for level in () if node.db else scope.outwards():
            for cte in self._lookup.matching(node.this, (cte for cte in level.ctes if cte.fields)):
                self._lookup.respell(node.this, cte.name, table=True)
                self.binding.cte_uses.append((node, cte))
                return cte.name, cte.fields or [], None, cte.query
        if self._dialect in ("mysql", "oracle") and is_dual(node):
            return node.name, [], None, None
        table = self._lookup.table(node)
        return table.id.name, self._lookup.fields(table), table, None

    def _function(
        self, node: exp.Expr, call: exp.Expr, alias: exp.TableAlias | None, scope: Scope
    ) -> tuple[str, list[Field]]:
        name = self._called(call)
        if not name or name in NOT_IN_FROM:
            raise Refused(f"{name or 'That'} is not allowed in FROM. Name a table, a subquery or a set of rows.")
        result = replace(self.value(call, scope), origin=None)
        self._steer([result])
        columns = list(TABLE_FUNCTION_COLUMNS.get((self._dialect, name), ()))
        columns += [self._read(one.this) for one in call.find_all(exp.JSONColumnDef) if one.this]
        if not columns:
            named_by_alias = alias and alias.this and self._dialect != "duckdb"
            columns = [self._read(alias.this) if alias and named_by_alias else name]
            columns *= len(call.expressions) if isinstance(call, exp.Unnest) else 1
        if counter := node.args.get("ordinality") or (isinstance(call, exp.Unnest) and call.args.get("offset")):
            columns += [""] * (len(self._listed(alias)) - len(columns) - (counter is True))
            columns.append(self._read(counter) if isinstance(counter, exp.Identifier) else "ordinality")
        columns += [""] * (len(self._listed(alias)) - len(columns))
        return name, [replace(result, name=column) for column in columns]

    def _called(self, call: exp.Expr) -> str:
        """A function's name as it is written."""
        if isinstance(call, exp.Func) and "start" in call.meta:
            return self._sql[call.meta["start"] : call.meta["end"] + 1].lower().strip('"`[]')
        return call.key if isinstance(call, exp.Func) else ""

    def _listed(self, alias: exp.Expr | None) -> list[str]:
        columns = alias.args.get("columns") or () if alias else ()
        return [self._read(one.this if isinstance(one, exp.ColumnDef) else one) for one in columns]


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
