"""Each SELECT of a query as a relation: what it reads, how that is joined, and what identifies a row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from agent.core.caching import cached_property
from agent.database.checked import SOURCE, CheckedQuery
from agent.database.schema import ColumnId, Table, TableId
from agent.sql.lineage import branches, is_by_name, result_position
from agent.sql.nodes import Ref, conjuncts, is_aggregate, is_windowed, own_columns, own_nodes, ref, row_limit
from agent.sql.scopes import Reference, Relation, SelectScope, SharedColumn, record, reference
from agent.text.formats import phrase
from agent.text.inflection import singular


@dataclass(frozen=True, eq=False)
class Source:
    """A table or subquery that a block reads."""

    relation: Relation
    stored: TableId | None = None
    table: Table | None = None
    inner: "Block | None" = None
    branches: "tuple[Block, ...]" = ()
    """The SELECTs whose rows it holds: one for a plain subquery, several for a union."""

    @property
    def name(self) -> str:
        return self.relation.name.lower()

    @property
    def node(self) -> exp.Expr:
        return self.relation.node

    @property
    def noun(self) -> str:
        """What one of its rows is called."""
        base = self.inner.base if self.inner and not self.inner.summarises else None
        return singular(phrase(self.stored.name)) if self.stored else base.noun if base else "row"

    @property
    def label(self) -> str:
        return self.stored.label if self.stored else self.name

    @property
    def is_recursive(self) -> bool:
        """A CTE that reads itself is the only name in FROM with neither a table nor a finished query behind it."""
        read = (one for branch in self.branches for one in branch.sources.values())
        return any(isinstance(one.node, exp.Table) and not (one.stored or one.branches) for one in read)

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
        return [name for name in self.relation.columns if name]

    def column(self, name: str) -> exp.Column:
        """A reference to one of its columns, spelled so that it can be run."""
        spelled = next((column for column in self.columns if column.lower() == name.lower()), name)
        outputs = self.branches[0].select.selects if self.branches else []
        written = next((item.args.get("alias") or item.this for item in outputs if item.output_name == spelled), None)
        this = written.copy() if isinstance(written, exp.Identifier) else exp.to_identifier(spelled, quoted=True)
        qualifier = (self.node.args.get("alias") or self.node).this
        column = exp.Column(this=this, table=qualifier.copy() if isinstance(qualifier, exp.Identifier) else None)
        column.meta[SOURCE] = ColumnId(self.stored, spelled) if self.stored else None
        record(column, Reference(self.relation))
        return column


class Block:
    def __init__(self, scope: SelectScope, outer: "Blocks") -> None:
        self.select, self._blocks = scope.select, outer
        sources = [outer.sources[relation] for relation in scope.relations if not _only_filters(relation.node.parent)]
        self.sources = {source.name: source for source in sources}
        if len(self.sources) < len(sources):
            raise ValueError("The checks cannot tell two sources of one name apart.")
        self.joins: list[exp.Join] = self.select.args.get("joins") or []
        first = self.select.args.get("prewhere")
        self.where = conjuncts(first.this if first else None) + conjuncts(self.select.args.get("where"))
        if any(column.args.get("join_mark") for test in self.where for column in own_columns(test)):
            raise ValueError("The checks would take Oracle's (+) for an inner join.")
        self.conditions: list[exp.Expr] = []
        for join in self.joins:
            self.conditions += conjuncts(join.args.get("on"))
            if not _only_filters(join):
                self.conditions += (self._equality(shared) for shared in scope.shared if shared.join is join)
        self.conditions += self.where

    def _equality(self, shared: SharedColumn) -> exp.EQ:
        """What USING or NATURAL stands for."""
        left, right = (self._blocks.sources[side].column(shared.name) for side in (shared.left, shared.right))
        equality = exp.EQ(this=left, expression=right)
        equality.parent = shared.join  # It can find its block, while the tree stays as it is.
        return equality

    def sources_in(self, node: exp.Expr) -> set[str]:
        """The names of this block's sources that an expression reads, in its subqueries too."""
        return {
            source.name
            for column in node.find_all(exp.Column)
            if (source := self._blocks.source_of(column)) and self.sources.get(source.name) is source
        }

    def limiting(self, source: str) -> list[exp.Expr]:
        """The conditions that a row of a source must meet. That of an outer join drops no row of the side it keeps."""

        def applies(condition: exp.Expr) -> bool:
            join = condition.find_ancestor(exp.Join, exp.Select)
            if not isinstance(join, exp.Join):
                return True
            joined = join.this.alias_or_name.lower() == source
            return join.kind != "ANTI" and {"": True, "LEFT": joined, "RIGHT": not joined}.get(join.side, False)

        return list(filter(applies, self.conditions))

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

    def meaning(self, node: exp.Expr) -> exp.Expr:
        """What a bare name or a position stands for in GROUP BY or ORDER BY."""
        position, items = result_position(node, self.select), self.select.selects
        return items[position].unalias() if position is not None and 0 <= position < len(items) else node

    def determined(
        self, sources: Iterable[str] = (), columns: Iterable[exp.Expr] = (), given: list[exp.Expr] | None = None
    ) -> set[str]:
        """The sources of which only one row can be present, given one row of `sources` and the values of `columns`.

        `given` are the conditions to go by, if not all.
        """
        known = {ref(column) for column in columns if isinstance(column, exp.Column)}
        fixed = set(sources)
        rules = [
            (ref(side), own_columns(other))
            for condition in (self.conditions if given is None else given)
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
        self.sources: dict[Relation, Source] = {}
        self._by_select: dict[int, Block] = {}
        for scope in query.scopes:
            self.sources |= {relation: self._source(relation) for relation in scope.relations}
            self._by_select[id(scope.select)] = Block(scope, self)

    def __iter__(self) -> Iterator[Block]:
        return iter(self._by_select.values())

    def around(self, node: exp.Expr) -> Block | None:
        return self._by_select.get(id(node.parent_select))

    def branches(self, query: exp.Expr) -> tuple[Block, ...]:
        """The block of a SELECT, or those of a set operation."""
        return tuple(self._by_select[id(select)] for select in branches(query))

    def source_of(self, column: exp.Column) -> Source | None:
        relation = reference(column).relation
        return self.sources.get(relation) if relation else None

    def _source(self, relation: Relation) -> Source:
        # The keys of a lateral subquery hold only within one row of what it is joined to.
        if relation.query and not isinstance(relation.node, exp.Lateral) and not is_by_name(relation.query):
            blocks = self.branches(relation.query)
            inner = blocks[0] if isinstance(relation.query.unnest(), exp.Select) else None
            return Source(relation, inner=inner, branches=blocks)
        stored = self.query.table(relation.node)
        return Source(relation, stored, self.tables.get(stored) if stored else None)


def _only_filters(clause: exp.Expr | None) -> bool:
    return isinstance(clause, exp.Join) and clause.kind in ("SEMI", "ANTI")
