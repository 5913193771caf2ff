"""Rows that drop out unseen because a column is empty: 106 of 107 employees, once departments are joined."""

from collections.abc import Iterator

from sqlglot import exp

from agent.lint.blocks import Block
from agent.lint.linter import Linter, rows_of
from agent.sql.nodes import own_columns, ref
from agent.text.formats import phrase
from agent.text.inflection import plural
from agent.text.lists import listed


def lost_rows(linter: Linter) -> Iterator[str]:
    for block in linter.blocks.feeding():
        if any(join.side in ("RIGHT", "FULL") or join.kind in ("SEMI", "ANTI") for join in block.joins):
            continue
        optional = {join.this.alias_or_name.lower() for join in block.joins if join.side}
        for pair in block.equalities:
            for pointer, target in (pair, pair[::-1]):
                if not {ref(pointer).source, ref(target).source} & optional and _is_nullable(linter, pointer):
                    yield from _lost_in_join(linter, block, pointer, target, optional)
        for condition in block.where:
            if (column := _excluding(condition)) is not None and _is_nullable(linter, column):
                others = [other for other in block.conditions if other is not condition]
                if not any(column in own_columns(other) for other in others) and not optional:
                    yield from _count(linter, block, column, list(block.sources), others)
        if not optional:
            yield from _lost_in_averages(linter, block)


def _lost_in_averages(linter: Linter, block: Block) -> Iterator[str]:
    """An average skips empty values: the average commission is that of the people who have one."""
    averages = [call for call in block.aggregates if isinstance(call, exp.Avg)]
    for value in dict.fromkeys(call.this for call in averages if not isinstance(call.parent, exp.Filter)):
        columns = [column for column in own_columns(value) if _is_nullable(linter, column)]
        if not columns or value.find(exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Distinct, exp.Is):
            continue
        counts = (exp.Count(this=counted.copy()) for counted in (exp.Star(), value, *columns))
        rows = linter.probe(rows_of(block.select).select(*counts, append=False), block.select)
        total, kept, *filled = [int(str(count)) for count in rows[0]] if rows else [0, 0]
        empty = [phrase(column.name) for column, count in zip(columns, filled, strict=False) if count < total]
        if kept and empty:
            noun, lost = block.base.noun if block.base else "row", total - kept
            yield (
                f"The average covers {kept:,} of {total:,} {plural(noun)}: "
                f"{lost:,} {'has' if lost == 1 else 'have'} no {listed(list(dict.fromkeys(empty)), 'or')}."
            )


def _is_nullable(linter: Linter, column: exp.Column) -> bool:
    source, stored = linter.blocks.source_of(column), linter.stored(column)
    return bool(source and stored and stored.nullable and frozenset([ref(column).column]) not in source.keys)


def _excluding(condition: exp.Expr) -> exp.Column | None:
    """The column of `a <> 1` or `a NOT IN (...)`, which people expect to hold where `a` is empty."""
    test = condition.this.unnest() if isinstance(condition, exp.Not) else None
    if isinstance(condition, exp.NEQ) and isinstance(condition.expression, exp.Literal) and condition.expression.name:
        test = condition
    elif not isinstance(test, exp.In):
        return None
    return test.this if isinstance(test.this, exp.Column) else None


def _lost_in_join(
    linter: Linter, block: Block, pointer: exp.Column, target: exp.Column, optional: set[str]
) -> Iterator[str]:
    parent = block.sources[ref(target).source]
    if frozenset([ref(target).column]) not in parent.keys:
        return
    links = [block.sources_in(condition) for condition in block.conditions]
    side = {ref(pointer).source}
    for _ in block.sources:
        side = side.union(*(link for link in links if link & side and parent.name not in link)) - optional
    # Rows without a department are not missing from a question about the Sales department.
    joining = [left.parent for left, _ in block.equalities]
    for condition, link in zip(block.conditions, links, strict=True):
        if link - side and not any(condition is join for join in joining):
            return
    shown = set().union(*(block.sources_in(item) for item in block.select.selects))
    only_filters = (block.groups or block.select.args.get("distinct")) and not block.aggregates and not shown & side
    if not only_filters:
        kept = [condition for condition, link in zip(block.conditions, links, strict=True) if link <= side]
        yield from _count(linter, block, pointer, [source for source in block.sources if source in side], kept, target)


def _count(
    linter: Linter,
    block: Block,
    column: exp.Column,
    side: list[str],
    conditions: list[exp.Expr],
    target: exp.Column | None = None,
) -> Iterator[str]:
    """Counts the rows of some sources, and those whose column has a value: with `target`, one that is found there."""
    first, *others = (block.sources[name].node.copy() for name in side)
    joins = [exp.Join(this=other, kind="CROSS") for other in others]
    if target:
        joins.append(exp.Join(this=block.sources[ref(target).source].node.copy(), side="LEFT", on=column.eq(target)))
    counts = (exp.Count(this=counted.copy()) for counted in (exp.Star(), column, target or column))
    probe = exp.select(*counts).from_(first)
    probe.set("joins", joins)
    rows = linter.probe(probe.where(*(condition.copy() for condition in conditions)), block.select)
    total, filled, kept = (int(str(count)) for count in rows[0]) if rows else (0, 0, 0)
    if total == kept:
        return
    counted = next((block.sources[name] for name in side if block.determined([name]) >= set(side)), None)
    noun, lost = counted.noun if counted else "row", total - kept
    missing = "matching " * (filled > kept) + _missing(linter, column, target)
    if total == 1:
        yield f"The one matching {noun} has no {missing}, and is left out."
    else:
        has, are = ("has", "is") if lost == 1 else ("have", "are")
        yield f"This covers {kept:,} of {total:,} {plural(noun)}: {lost:,} {has} no {missing} and {are} left out."


def _missing(linter: Linter, column: exp.Column, target: exp.Column | None) -> str:
    """What such a row lacks: a manager for `manager_id`, a shipper for `ShipVia`."""
    name = phrase(column.name)
    own, other = linter.blocks.source_of(column), linter.blocks.source_of(target) if target else None
    if name.endswith(" ID") or own is None or other is None:
        return name.removesuffix(" ID")
    return f"“{name}”" if own.stored == other.stored else other.noun
