"""Each SELECT of a query as a relation: what it reads, how that is joined, and what identifies a row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from agent.database.checked import SOURCE, CheckedQuery
from agent.database.schema import ColumnId, Table, TableId
from agent.sql.nodes import Ref, conjuncts, is_aggregate, is_windowed, own_columns, own_nodes, ref, row_limit
from agent.text.formats import phrase
from agent.text.inflection import singular


@dataclass(frozen=True, eq=False)
class Source:
    """A table or subquery that a block reads."""

    name: str
    node: exp.Expr
    stored: TableId | None = None
    table: Table | None = None
    inner: "Block | None" = None
    branches: "tuple[Block, ...]" = ()
    """The SELECTs whose rows it holds: one for a plain subquery, several for a union."""

    @property
    def noun(self) -> str:
        """What one of its rows is called."""
        base = self.inner.base if self.inner and not self.inner.summarises else None
        return singular(phrase(self.stored.name)) if self.stored else base.noun if base else "row"

    @property
    def label(self) -> str:
        return self.stored.label if self.stored else self.name

    @cached_property
    def keys(self) -> list[frozenset[str]]:
        """Sets of columns that no two rows share."""
        if self.table:
            keys = (self.table.primary_key, *self.table.unique)
            return [frozenset(name.lower() for name in key) for key in keys if key]
        if self.stored:
            # With no schema at hand, the usual names of keys are enough to say what a row is.
            return [
                frozenset([name]) for name in ("id", *(joint.join([*self.noun.split(), "id"]) for joint in ("", "_")))
            ]
        return self.inner.output_keys if self.inner else []

    @property
    def columns(self) -> list[str]:
        if self.table:
            return [column.name for column in self.table.columns]
        return self.branches[0].select.named_selects if self.branches else []

    def column(self, name: str) -> exp.Column:
        """A reference to one of its columns, spelled so that it can be run."""
        spelled = next((column for column in self.columns if column.lower() == name.lower()), name)
        outputs = self.branches[0].select.selects if self.branches else []
        written = next((item.args.get("alias") or item.this for item in outputs if item.output_name == spelled), None)
        this = written.copy() if isinstance(written, exp.Identifier) else exp.to_identifier(spelled, quoted=True)
        qualifier = (self.node.args.get("alias") or self.node).this
        column = exp.Column(this=this, table=qualifier.copy() if isinstance(qualifier, exp.Identifier) else None)
        column.meta[SOURCE] = ColumnId(self.stored, spelled) if self.stored else None
        return column


class Block:
    def __init__(self, select: exp.Select, sources: dict[str, Source], outer: "Blocks") -> None:
        self.select, self.sources, self._blocks = select, sources, outer
        self.joins: list[exp.Join] = select.args.get("joins") or []
        self.where = conjuncts(select.args.get("where"))
        self.conditions = [part for join in self.joins for part in self._join_conditions(join)] + self.where

    def _join_conditions(self, join: exp.Join) -> list[exp.Expr]:
        """Those of ON, or the equalities that USING and NATURAL stand for."""
        conditions = conjuncts(join.args.get("on"))
        sources = list(self.sources.values())
        at = next((at for at, source in enumerate(sources) if source.node is join.this), 0)
        if not at:
            return conditions
        names = sources[at].columns if join.method == "NATURAL" else [n.name for n in join.args.get("using") or ()]
        for name in names:
            holders = [source for source in sources[:at] if name.lower() in map(str.lower, source.columns)]
            if holders or join.method != "NATURAL":
                equality = exp.EQ(this=(holders or sources)[0].column(name), expression=sources[at].column(name))
                equality.parent = join  # It can find its block, while the tree stays as it is.
                conditions.append(equality)
        return conditions

    def sources_in(self, node: exp.Expr) -> set[str]:
        """The names of this block's sources that an expression reads, in its subqueries too."""
        return {
            source.name
            for column in node.find_all(exp.Column)
            if (source := self._blocks.source_of(column)) and self.sources.get(source.name) is source
        }

    @cached_property
    def equalities(self) -> list[tuple[exp.Column, exp.Column]]:
        """The pairs of columns that join two of its sources."""
        pairs = [
            (condition.this.unnest(), condition.expression.unnest())
            for condition in self.conditions
            if isinstance(condition, exp.EQ | exp.NullSafeEQ)
        ]
        return [
            (left, right)
            for left, right in pairs
            if isinstance(left, exp.Column) and isinstance(right, exp.Column)
            if len({ref(left).source, ref(right).source} & set(self.sources)) == 2
        ]

    @cached_property
    def groups(self) -> list[exp.Expr]:
        group = self.select.args.get("group")
        if group is None:
            return []
        if group.args.get("all") and not group.expressions:
            return [item.unalias() for item in self.select.selects if not any(map(is_aggregate, own_nodes(item)))]
        sets = exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Paren
        nodes = (node for node in group.dfs(prune=lambda part: not isinstance(part, (exp.Group, *sets))))
        return [self.meaning(node) for node in nodes if not isinstance(node, (exp.Group, *sets))]

    @cached_property
    def aggregates(self) -> list[exp.Expr]:
        return [node for node in own_nodes(self.select) if is_aggregate(node) and not is_windowed(node)]

    @property
    def summarises(self) -> bool:
        return bool(self.aggregates or self.groups)

    def output(self, name: str) -> exp.Expr | None:
        return next((item.unalias() for item in self.select.selects if item.output_name.lower() == name.lower()), None)

    def meaning(self, node: exp.Expr) -> exp.Expr:
        """What a bare name or a position stands for in GROUP BY or ORDER BY."""
        if isinstance(node, exp.Literal) and node.is_int and 0 < int(node.name) <= len(self.select.selects):
            return self.select.selects[int(node.name) - 1].unalias()
        named = self.output(node.name) if isinstance(node, exp.Column) and not node.table else None
        return node if named is None else named

    def determined(self, sources: Iterable[str] = (), columns: Iterable[exp.Expr] = ()) -> set[str]:
        """The sources of which only one row can be present, given one row of `sources` and the values of `columns`."""
        known = {ref(column) for column in columns if isinstance(column, exp.Column)}
        fixed = set(sources)
        rules = [
            (ref(side), own_columns(other))
            for condition in self.conditions
            if isinstance(condition, exp.EQ | exp.NullSafeEQ)
            for side, other in ((condition.this, condition.expression), (condition.expression, condition.this))
            if isinstance(side, exp.Column)
        ]

        def is_known(column: Ref) -> bool:
            return column in known or column.source in fixed or column.source not in self.sources

        size = -1
        while size < len(known) + len(fixed):
            size = len(known) + len(fixed)
            known.update([column for column, needs in rules if all(is_known(ref(need)) for need in needs)])
            for name, source in self.sources.items():
                if any(all(Ref(name, column) in known for column in key) for key in source.keys):
                    fixed.add(name)
        return fixed

    @cached_property
    def base(self) -> Source | None:
        """The source that has one row for each joined row, if the keys show one."""
        return next((s for s in self.sources.values() if self.determined([s.name]) >= set(self.sources)), None)

    @cached_property
    def unmatched(self) -> Source | None:
        """The first table of `a LEFT JOIN b ... WHERE b.id IS NULL`, whose rows are all that is left."""
        if len(self.sources) != 2 or [join.side for join in self.joins] != ["LEFT"]:
            return None
        first, optional = self.sources.values()
        absent = [test.this for test in self.where if isinstance(test, exp.Is) and not test.args.get("negate")]
        joined = {ref(column) for pair in self.equalities for column in pair}
        joined |= {Ref(optional.name, column) for key in optional.keys for column in key}
        return (
            first if any(ref(column) in joined and ref(column).source == optional.name for column in absent) else None
        )

    @cached_property
    def output_keys(self) -> list[frozenset[str]]:
        named = {item.unalias(): item.output_name.lower() for item in self.select.selects}
        if row_limit(self.select) == 1 or (self.aggregates and not self.groups) or not self.sources:
            return [frozenset()]
        keys = [frozenset(named.values())] if self.select.args.get("distinct") else []
        if self.groups:
            if all(group in named for group in self.groups):
                keys.append(frozenset(named[group] for group in self.groups))
        elif self.base:
            passed = {ref(item): name for item, name in named.items() if isinstance(item, exp.Column)}
            wanted = [[Ref(self.base.name, column) for column in key] for key in self.base.keys]
            keys += [frozenset(passed[part] for part in key) for key in wanted if set(key) <= set(passed)]
        return keys


class Blocks:
    """All the SELECTs of a query, inner ones first. Without `tables`, nothing is known about stored keys."""

    def __init__(self, query: CheckedQuery, tables: dict[TableId, Table] | None = None) -> None:
        self.query, self.tables = query, tables or {}
        self._by_select: dict[int, Block] = {}
        for scope in traverse_scope(query.tree):
            if isinstance(scope.expression, exp.Select):
                sources = [self._source(name, *found) for name, found in scope.selected_sources.items()]
                self._by_select[id(scope.expression)] = Block(scope.expression, {s.name: s for s in sources}, self)

    def __iter__(self) -> Iterator[Block]:
        return iter(self._by_select.values())

    def around(self, node: exp.Expr) -> Block | None:
        return self._by_select.get(id(node.parent_select))

    def branches(self, query: exp.Expr) -> tuple[Block, ...]:
        """The block of a SELECT, or those of a set operation."""
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            return self.branches(query.this) + self.branches(query.expression)
        return (self._by_select[id(query)],) if id(query) in self._by_select else ()

    def source_of(self, column: exp.Column) -> Source | None:
        block = self.around(column)
        while block and column.table.lower() not in block.sources:
            block = self.around(block.select)
        source = block.sources[column.table.lower()] if block else None
        # A bare name is a column of a subquery that has no alias, or else the name of a result column.
        return source if source and (column.table or column.name.lower() in map(str.lower, source.columns)) else None

    def definitions(self, column: exp.Column) -> list[exp.Expr]:
        """The expressions behind a column of a subquery, or behind the name of a result column."""
        source = self.source_of(column)
        if source is None:
            block = self.around(column)
            named = block.output(column.name) if block and not column.table else None
            return [] if named is None or any(part is column for part in named.walk()) else [named]
        names = [item.output_name.lower() for item in source.branches[0].select.selects] if source.branches else []
        if column.name.lower() not in names:
            return []
        position = names.index(column.name.lower())
        return [item.unalias() for branch in source.branches for item in branch.select.selects[position : position + 1]]

    def feeding(self) -> list[Block]:
        """The blocks whose rows flow into the result, outermost first, without those that only serve a condition."""
        found = list(self.branches(self.query.tree))
        for block in found:
            scalars = [part for item in block.select.selects for part in own_nodes(item) if isinstance(part, exp.Query)]
            inner = [branch for source in block.sources.values() for branch in source.branches]
            inner += [branch for scalar in scalars for branch in self.branches(scalar)]
            found += [branch for branch in dict.fromkeys(inner) if branch not in found]
        return found

    def _source(self, name: str, node: exp.Expr, read: exp.Expr | Scope) -> Source:
        if isinstance(read, Scope):
            while isinstance(node.parent, exp.Subquery):
                node = node.parent
            branches = self.branches(read.expression)
            inner = None if isinstance(read.expression.unnest(), exp.SetOperation) else next(iter(branches), None)
            return Source(name.lower(), node, inner=inner, branches=branches)
        named = [table for table in self.query.tables if table.name.lower() == read.name.lower()]
        named.sort(key=lambda table: (table.schema.lower() != read.text("db").lower(), bool(table.schema)))
        stored = next(iter(named), None)
        return Source(name.lower(), node, stored, self.tables.get(stored) if stored else None)
