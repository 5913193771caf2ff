"""Each reading of a stored table, with what the queries around it go on to do with its rows.

A filter or a grouping may stand any number of subqueries away from the table. Here it is restated in the table's own
columns, as a planner pushes a condition down.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from agent.lint.blocks import Block, Blocks, Source
from agent.lint.linter import Linter, forget_text
from agent.sql.lineage import unaliased
from agent.sql.nodes import conjuncts, is_aggregate, own_columns, own_nodes
from agent.sql.scopes import reference

Conditions = tuple[exp.Expr, ...]


@dataclass(frozen=True)
class Demand:
    """What is asked of a block's rows."""

    conditions: Conditions = ()
    figures: tuple[Conditions, ...] = ((),)
    """For each figure, the conditions to which CASE or FILTER narrows it further."""
    groupings: tuple[tuple[exp.Expr, ...], ...] = ()
    """Outermost first."""
    picked: bool = False
    """Something other than `conditions` may drop a group, as a limit does."""
    root: Block | None = None
    """The branch of the result that the rows flow into. None if they only serve a condition."""


@dataclass(frozen=True)
class Scan:
    block: Block
    source: Source
    demand: Demand


def scans(linter: Linter) -> Sequence[Scan]:
    return linter.query.once("scans", lambda: _all_scans(linter.blocks))


def _all_scans(blocks: Blocks) -> list[Scan]:
    seen: set[Block] = set()
    found = [
        scan for root in blocks.branches(blocks.query.tree) for scan in _scans(blocks, root, Demand(root=root), seen)
    ]
    for block in reversed(list(blocks)):
        defined = block.select.find_ancestor(exp.CTE, exp.Select)
        if block not in seen and not isinstance(defined, exp.CTE):
            found += _scans(blocks, block, Demand(picked=True), seen)
    return found


def _scans(blocks: Blocks, block: Block, outer: Demand, seen: set[Block]) -> Iterator[Scan]:
    seen.add(block)
    select = block.select
    having = [_spelled_out(one) for one in conjuncts(select.args.get("having"))]
    cut = _is_cut(select)
    # A window or a limit sees rows that the query around it then drops.
    if cut or any(isinstance(node, exp.Window) for node in own_nodes(select)):
        outer = replace(outer, conditions=(), figures=((),), picked=outer.picked or cut or bool(outer.conditions))
    own = [_narrowing(aggregate) for aggregate in block.aggregates] or [()]
    for source in block.sources.values():
        demand = Demand(
            conditions=(*outer.conditions, *map(_spelled_out, block.limiting(source.name)), *filter(_is_plain, having)),
            figures=tuple(dict.fromkeys((*first, *second) for first in outer.figures for second in own)),
            groupings=(*outer.groupings, tuple(map(_spelled_out, block.groups))),
            picked=outer.picked or bool(having or select.args.get("qualify")),
            root=outer.root,
        )
        if source.stored:
            yield Scan(block, source, demand)
        for branch in source.branches:
            yield from _scans(blocks, branch, _pushed(blocks, demand, block, source, branch), seen)
    for scalar in (part for item in select.selects for part in own_nodes(item) if isinstance(part, exp.Subquery)):
        for branch in blocks.branches(scalar):
            yield from _scans(blocks, branch, Demand(picked=True, root=outer.root), seen)


def _pushed(blocks: Blocks, demand: Demand, block: Block, source: Source, branch: Block) -> Demand:
    """In the terms of one SELECT behind a subquery, without what cannot be said there."""

    def defined(node: exp.Expr) -> exp.Expr:
        output = reference(node).output
        return _spelled_out(branch.select.selects[output.position].unalias()) if output else node

    def restated(nodes: tuple[exp.Expr, ...]) -> tuple[exp.Expr, ...]:
        own = (
            node
            for node in (() if source.is_recursive else nodes)
            if all(blocks.source_of(column) is source for column in own_columns(node))
            and not any(block.sources_in(query) for query in node.find_all(exp.Query))
        )
        return tuple(filter(_is_plain, (_substituted(node, defined) for node in own)))

    conditions = restated(demand.conditions)
    return Demand(
        conditions=conditions,
        figures=tuple(map(restated, demand.figures)),
        groupings=tuple(map(restated, demand.groupings)),
        picked=demand.picked or len(conditions) < len(demand.conditions),
        root=demand.root,
    )


def _substituted(node: exp.Expr, meaning: Callable[[exp.Expr], exp.Expr]) -> exp.Expr:
    """A copy with each of its own columns replaced."""
    holder = exp.paren(node)
    for column in own_columns(holder):
        if (value := meaning(column)) is not column:
            forget_text(column)
            column.replace(exp.paren(value) if isinstance(value, exp.Binary) else value.copy())
    copy: exp.Expr = holder.this
    return copy


def _spelled_out(node: exp.Expr) -> exp.Expr:
    return _substituted(node, unaliased)


def _is_plain(node: exp.Expr) -> bool:
    """Whether it is about one row."""
    return not any(is_aggregate(part) or isinstance(part, exp.Window) for part in own_nodes(node))


def _is_cut(query: exp.Expr | None) -> bool:
    while isinstance(query, exp.Query):
        distinct = query.args.get("distinct")
        if (
            query.args.get("limit")
            or query.args.get("offset")
            or (isinstance(distinct, exp.Distinct) and distinct.args.get("on"))
        ):
            return True
        query = query.parent if isinstance(query.parent, exp.SetOperation | exp.Subquery) else None
    return False


def _narrowing(aggregate: exp.Expr) -> Conditions:
    """The conditions without which a row adds nothing to an aggregate."""
    found = conjuncts(aggregate.parent.expression) if isinstance(aggregate.parent, exp.Filter) else []
    value = aggregate.this
    while isinstance(value, exp.Paren | exp.Distinct):
        value = value.this or value.expressions[0]
    if isinstance(aggregate, exp.CountIf) or (
        isinstance(aggregate, exp.Sum) and isinstance(value, exp.Predicate | exp.And)
    ):
        return (*found, *conjuncts(value))
    choice, otherwise = value, value.args.get("false") if isinstance(value, exp.If) else None
    if isinstance(value, exp.Case) and not value.this and len(value.args["ifs"]) == 1:
        choice, otherwise = value.args["ifs"][0], value.args.get("default")
    nothing = otherwise is None or isinstance(otherwise, exp.Null)
    if isinstance(choice, exp.If) and (
        nothing or (isinstance(aggregate, exp.Sum) and otherwise == exp.Literal.number(0))
    ):
        found += conjuncts(choice.this)
    return tuple(found)
