"""The guard's second layer: resolves every name of a query, and traces each result column to stored ones.

sqlglot's `qualify` is not used, as it lets unknown tables and some unknown columns through, and loses the spelling
and the place of names, which edits need.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.database.catalog import Catalog
from agent.database.guard import row_makers
from agent.database.guard.aliases import Aliases
from agent.database.guard.from_clause import FromClause
from agent.database.guard.functions import is_known
from agent.database.guard.lookup import WITH_STRUCTS, Hidden, Lookup, row_shape
from agent.database.guard.scope import (
    UNTRACED,
    Binding,
    Cte,
    Field,
    Formula,
    Scope,
    blend,
    by_position,
    read_from,
    renamed,
    widened,
)
from agent.database.guard.shapes import of_value
from agent.database.guard.stars import StarChanges
from agent.database.guard.syntax import Parsed
from agent.database.schema import ColumnId, TableId
from agent.sql.lineage import branches
from agent.sql.scopes import Output, SelectScope

_NO_LATERAL_ALIASES = ("sqlite", "postgres", "mysql", "oracle", "tsql", "bigquery", "trino")
_NO_LAMBDAS = ("sqlite", "postgres", "mysql")
_RECURSIVE_UNASKED = ("sqlite", "tsql", "oracle", "snowflake")
_SPARK = ("databricks", "spark")


def bind(parsed: Parsed, catalog: Catalog, hidden: Hidden, home: str = "") -> Binding:
    """`home` is a schema in which to look for a bare name before the default one."""
    binder = _Binder(parsed.sql, catalog, hidden, home)
    binder.binding.outputs = binder.query(parsed.tree, Scope())
    if len(binder.binding.seen) != sum(1 for _ in parsed.tree.find_all(exp.Table, exp.Column)):
        raise BadQuery("The query names a table or a column in a place that is not supported. Write it more plainly.")
    return binder.binding


class _Binder:
    def __init__(self, sql: str, catalog: Catalog, hidden: Hidden, home: str) -> None:
        self.binding = Binding()
        self._lookup = Lookup(sql, catalog, hidden, home, self.binding)
        self._read = catalog.spelling.read
        self._dialect = catalog.spelling.dialect
        self._from = FromClause(sql, catalog, hidden, home, self.binding, self.query, self.value)
        self._aliases = Aliases(self.value)
        self._stars = StarChanges(self._lookup, catalog.spelling, self.binding, self.value, self._projection)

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
                    self.binding.seen.add(id(column))
            self.binding.steer(fields)
        self.binding.steer(
            self.value(node.args[key], ordered) for key in ("order", "limit", "offset") if node.args.get(key)
        )
        return fields

    def _with(self, clause: exp.With, outer: Scope) -> Scope:
        scope = Scope(outer)
        for node in clause.expressions:
            alias = node.args["alias"]
            if node.args.get("scalar"):
                scope.formulas.append(Formula(alias.name, node.this))
                self.binding.constants.append(alias.name)
                continue
            cte = Cte(self._read(alias.this), alias.this, self._from.listed(alias))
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
        if node.args.get("by_name"):
            left, right = self._aligned(node, left, right)
        left, right = by_position(left), by_position(right)
        if any(one.spreads for one in (*left, *right)) and len(left) != len(right):
            right = [blend("", right)] * len(left)
        if len(left) != len(right):
            raise BadQuery(f"The two sides of {node.key.upper()} have {len(left)} and {len(right)} columns.")
        fields = [blend(first.name, (first, second)) for first, second in zip(left, right, strict=True)]
        if node.args.get("distinct") or not isinstance(node, exp.Union):
            self.binding.steer(fields)
        return read_from(fields, node)

    def _aligned(self, node: exp.SetOperation, left: list[Field], right: list[Field]) -> list[list[Field]]:
        """The two sides of a set operation BY NAME, with an empty column for each that a side lacks."""
        key = str if self._dialect == "snowflake" else str.casefold
        first, second = ({key(one.name): one for one in side if one.name and not one.spreads} for side in (left, right))
        in_brackets = any(isinstance(one, exp.Paren) for select in branches(node) for one in select.selects)
        if len(first) < len(left) or len(second) < len(right) or in_brackets:
            raise BadQuery("BY NAME needs a name of its own for each column. Give them with AS.")
        names = list(first if node.side == "LEFT" else first | second)
        if node.kind == "INNER":
            names = [name for name in first if name in second]
        return [[side.get(name) or Field((second | first)[name].name) for name in names] for side in (first, second)]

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
            self._from.joined(start.this, node.args.get("joins") or [], scope, conditions)
        for view in node.args.get("laterals") or ():
            scope.columns = [*scope.columns, *self._from.item(view, scope, conditions)]
        outputs: list[Field] = []
        excluded = [column.this for column in node.args.get("exclude") or ()]  # Redshift's, after the whole list.
        for projection in node.expressions:
            if isinstance(projection, exp.Star | exp.Column | exp.Dot) and projection.is_star:
                fields = self._star(projection, scope)
                fields = [one for one in fields if not any(self._lookup.matching(name, [one]) for name in excluded)]
                self.binding.stars.append((projection, fields))
            elif fields := self._generated(projection, scope):
                self.binding.stars.append((projection, fields))
                self.binding.rewritten[id(fields[0])] = projection
            else:
                fields = [self._projection(projection, scope, Output(node, len(outputs)))]
            outputs += fields
            if self._dialect not in _NO_LATERAL_ALIASES:
                scope.aliases = outputs
        if any(self._lookup.matching(name, outputs) for name in excluded):
            raise BadQuery("EXCLUDE can only leave out columns of *. Take the others out of the list.")
        if not outputs and not isinstance(node.find_ancestor(exp.Exists, exp.Select), exp.Exists):
            raise BadQuery("The SELECT has no columns.")
        scope.aliases = outputs = read_from(outputs, node)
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
            self.binding.steer(scope.aliases)
        for term in clause.expressions if isinstance(clause, exp.Order | exp.Group) else ():
            key = term.this if isinstance(term, exp.Ordered) else term
            if key.is_int:
                self.binding.steer(scope.aliases[int(key.to_py()) - 1 :][:1])
            elif isinstance(key, exp.Var):
                self.binding.steer(scope.aliases)  # ORDER BY ALL.
            elif isinstance(clause, exp.Order) and isinstance(key, exp.Column) and not key.table:
                # Here alone, a result column's name comes before a table's column.
                if self._lookup.matching(key.this, scope.aliases):
                    self.binding.steer([self.value(key, Scope(aliases=scope.aliases))])
                elif key.name.upper() == "ALL" and not key.this.quoted:
                    self.binding.seen.add(id(key))
                    self.binding.steer(scope.aliases)
        self.binding.steer([self.value(clause, scope)])

    def _projection(self, node: exp.Expr, scope: Scope, output: Output) -> Field:
        found = replace(self._aliases.declared_by(node) or self.value(node.unalias(), scope), spreads=False)
        if isinstance(inner := node.unalias().unnest(), exp.Column | exp.Dot | exp.Star) and inner.is_star:
            found = replace(found, spreads=True)  # Some servers expand `(t.*)` and `t.* AS (a, b)`.
        elif isinstance(node.unalias(), exp.Explode) and self._dialect == "duckdb":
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
        return replace(found, name=self._read(node.this) if isinstance(node, exp.Column) else self._from.called(node))

    def _generated(self, node: exp.Expr, scope: Scope) -> list[Field]:
        """The columns of one of Spark's functions that make rows, where it stands among the results. Else none."""
        call = node.this if isinstance(node, exp.Alias | exp.Aliases) else node
        if self._dialect not in _SPARK or not row_makers.makes_rows(name := self._from.called(call), self._dialect):
            return []
        if name in ("flatten", "range") or (name.startswith("json") and name != "json_tuple"):
            return []
        names = node.expressions if isinstance(node, exp.Aliases) else [node.args["alias"]] if node.alias else []
        return renamed(self._from.made_by(name, call, scope)[1] or [], list(map(self._read, names)))

    def _star(self, node: exp.Expr, scope: Scope) -> list[Field]:
        fields, star = scope.columns, node
        if isinstance(node, exp.Dot):
            fields, star = row_makers.spread(replace(self.value(node.this, scope), name="")), node.expression
        elif isinstance(node, exp.Column):
            self.binding.seen.add(id(node))
            fields, star = self._qualified_star(node, scope), node.this
        elif self._dialect == "clickhouse" and scope.shared:
            shared = [one.name for one in scope.shared]
            # Its versions differ in where they put these columns, so another column's values could go unmasked.
            if shared != [one.name for one in scope.sources[0].fields[: len(shared)]]:
                raise BadQuery("After a join with USING, list the columns instead of *.")
        return self._stars.applied(star, fields, scope)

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
            return [] if id(node) in self.binding.seen else [self._column(node, scope)]
        if isinstance(node, exp.Query | exp.Values):
            fields = self.query(node, scope)
            self.binding.shapes[id(node)] = self.binding.shapes.get(id(node.unnest()))
            return fields
        if isinstance(node, exp.Star):
            return [] if isinstance(node.parent, exp.Count) else self._star(node, scope)
        declared = self._aliases.declared_by(node)
        return [declared] if declared else None

    def _column(self, node: exp.Column, scope: Scope) -> Field:
        self.binding.seen.add(id(node))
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
        if not isinstance(node, exp.Lambda):
            return []
        if self._dialect not in _NO_LAMBDAS:
            return list(self._past_parameters(node, scope))
        return [self._lookup.column(exp.Column(this=name.copy()), scope) for name in node.expressions]

    def _past_parameters(self, function: exp.Lambda, scope: Scope) -> Iterator[Field]:
        """The columns that a server could mean by a name that the parser takes for a lambda's parameter."""
        parameters = {name.name: self._read(name) for name in function.expressions}
        for name in function.this.find_all(exp.Identifier):
            if name.name in parameters and not isinstance(name.parent, exp.Column):
                starts_path = isinstance(name.parent, exp.Dot) and name.arg_key == "this"
                for level in scope.outwards():
                    if self._read(name) != parameters[name.name]:
                        yield from self._lookup.matching(name, [*level.columns, *level.aliases])
                    for source in self._lookup.matching(name, level.sources) if starts_path else ():
                        yield from source.fields


def _dotted(call: exp.Anonymous) -> str:
    """With the package that BigQuery and Oracle put some of their functions in."""
    dot = call.parent
    has_package = isinstance(dot, exp.Dot) and call.arg_key == "expression"
    package = dot.this.name if dot and has_package else "net" if isinstance(dot, exp.NetFunc) else ""
    return f"{package}.{call.name}".lstrip(".").lower()


def _mark(cte: Cte, position: int) -> ColumnId:
    """Stands for a recursive query's own column until that is known."""
    return ColumnId(TableId("", "", str(id(cte))), str(position))


def _shows_through(node: exp.Expr, child: exp.Expr) -> bool:
    if isinstance(node, exp.Count | exp.CountIf | exp.Exists):
        return False
    return child.arg_key == "this" or not isinstance(node, exp.Window | exp.Filter)
