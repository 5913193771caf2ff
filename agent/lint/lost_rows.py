"""Rows that drop out unseen because a column is empty: 106 of 107 employees, once departments are joined."""

from collections.abc import Iterator

from sqlglot import exp

from agent.lint.blocks import Block, Source
from agent.lint.linter import Linter, rows_of
from agent.sql.nodes import own_columns, own_nodes, ref
from agent.text.formats import phrase
from agent.text.inflection import plural
from agent.text.lists import listed


def lost_rows(linter: Linter) -> Iterator[str]:
    for block in _behind_the_result(linter, linter.blocks.branches(linter.query.tree)):
        if any(join.side in ("RIGHT", "FULL") or join.kind in ("SEMI", "ANTI") for join in block.joins):
            continue
        optional = {join.this.alias_or_name.lower() for join in block.joins if join.side}
        for pair in block.equalities:
            for pointer, target in (pair, pair[::-1]):
                if not {ref(pointer).source, ref(target).source} & optional and _is_nullable(linter, pointer):
                    yield from _lost_in_join(linter, block, pointer, target, optional)
        if optional:
            continue
        for condition in block.where:
            if (column := _excluding(condition)) is not None and _is_nullable(linter, column):
                yield from _lost_in_exclusion(linter, block, column, condition)
        yield from _lost_in_averages(linter, block)


def _behind_the_result(linter: Linter, branches: tuple[Block, ...]) -> Iterator[Block]:
    """The blocks of which every row counts.

    Another branch of a union, or another round of a recursion, may hold what one leaves out. And what a subquery
    leaves out may have been dropped by the query around it anyway.
    """
    if len(branches) != 1:
        return
    [block] = branches
    yield block
    filtered = any(block.select.args.get(clause) for clause in ("where", "having", "qualify"))
    if not filtered and all(join.side == "LEFT" for join in block.joins):
        inner = [source.branches for source in block.sources.values()][:1]
        scalars = (part for item in block.select.selects for part in own_nodes(item) if isinstance(part, exp.Subquery))
        for each in inner or [linter.blocks.branches(scalar) for scalar in scalars]:
            yield from _behind_the_result(linter, each)


def _lost_in_averages(linter: Linter, block: Block) -> Iterator[str]:
    """An average skips empty values: the average commission is that of the people who have one."""
    averages = [call for call in block.aggregates if isinstance(call, exp.Avg)]
    for value in dict.fromkeys(call.this for call in averages if not isinstance(call.parent, exp.Filter)):
        columns = [column for column in own_columns(value) if _is_nullable(linter, column)]
        if not columns or value.find(exp.Case, exp.If, exp.Coalesce, exp.Nullif, exp.Distinct, exp.Is):
            continue
        any_empty = exp.case().when(exp.or_(*(column.is_(exp.Null()) for column in columns)), "1")
        counts = (exp.Count(this=counted.copy()) for counted in (exp.Star(), value, any_empty, *columns))
        probe = rows_of(block.select).select(*counts, append=False)
        total, kept, lost, *filled = linter.counts(probe, block.select) or [0, 0, 0]
        if kept and lost and kept + lost == total and not block.select.args.get("having"):
            empty = [f"“{phrase(each.name)}”" for each, count in zip(columns, filled, strict=True) if count < total]
            yield (
                f"The average covers {kept:,} of {total:,} {plural(block.base.noun if block.base else 'row')}: "
                f"{lost:,} {'has' if lost == 1 else 'have'} no value for {listed(list(dict.fromkeys(empty)), 'or')}."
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


def _lost_in_exclusion(linter: Linter, block: Block, column: exp.Column, condition: exp.Expr) -> Iterator[str]:
    others = [other for other in block.conditions if other is not condition]
    if block.base is None or any(column in own_columns(other) for other in others):
        return
    total, filled, _ = _count(linter, block, column, list(block.sources), others)
    # Nothing is in an empty list, not even an empty value.
    if total > filled and linter.exists(rows_of(block.select).where(column.is_(exp.Null())), block.select) is False:
        yield _told(block.base, total, total - filled, _missing(linter, column, None))


def _lost_in_join(
    linter: Linter, block: Block, pointer: exp.Column, target: exp.Column, optional: set[str]
) -> Iterator[str]:
    parent = block.sources[ref(target).source]
    if frozenset([ref(target).column]) not in parent.keys or parent.stored in linter.query.narrowed:
        return
    if block.sources[ref(pointer).source].is_recursive:
        return  # An empty pointer is how a walk ends.
    conditions = block.limiting(ref(pointer).source)
    links = [block.sources_in(condition) for condition in conditions]
    side = {ref(pointer).source}
    for _ in block.sources:
        side = side.union(*(link for link in links if link & side and parent.name not in link)) - optional
    # Rows without a department are not missing from a question about the Sales department.
    joining = [left.parent for left, _ in block.equalities]
    if any(
        link - side and not any(one is join for join in joining) for one, link in zip(conditions, links, strict=True)
    ):
        return
    having = block.select.args.get("having")
    beyond = [source for source in block.sources.values() if source.name not in side | optional]
    if any(source.stored is None for source in beyond) or (having and block.sources_in(having) - side):
        return
    shown = set().union(*(block.sources_in(item) for item in block.select.selects))
    if (block.groups or block.select.args.get("distinct")) and not block.aggregates and not shown & side:
        return
    kept = [condition for condition, link in zip(conditions, links, strict=True) if link <= side]
    names = [name for name in block.sources if name in side]
    # Unless one table has a row for each joined row, the counts would be of combinations that nobody asked about.
    counted = next((block.sources[name] for name in names if block.determined([name], given=kept) >= side), None)
    if counted is None:
        return
    # Another join that only looks something up must not shrink the whole that is spoken of.
    for name in names * len(names):
        using = [one for one in kept if name in block.sources_in(one)]
        is_lookup = name not in (counted.name, ref(pointer).source) and block.sources[name].stored
        if is_lookup and len(using) == 1 and any(using[0] is join for join in joining):
            names, kept = [one for one in names if one != name], [one for one in kept if one is not using[0]]
    total, filled, matched = _count(linter, block, pointer, names, kept, target)
    if total > matched:
        missing = "matching " * (filled > matched) + _missing(linter, pointer, target)
        only_join = len(beyond) == 1 and len(conditions) == len(kept) + 1
        covers = not having and (only_join or _rows_kept(linter, block, counted) == matched)
        yield _told(counted, total, total - matched, missing, covers)


def _rows_kept(linter: Linter, block: Block, counted: Source) -> int | None:
    """After all the joins, each of which may lose some."""
    probe = rows_of(block.select).select(exp.Count(this=exp.Star()), append=False)
    counts = linter.counts(probe, block.select) if block.base is counted else None
    return counts[0] if counts else None


def _count(
    linter: Linter,
    block: Block,
    column: exp.Column,
    side: list[str],
    conditions: list[exp.Expr],
    target: exp.Column | None = None,
) -> list[int]:
    """The rows of some sources, those whose column has a value, and those whose value is found in `target`."""
    first, *others = (block.sources[name].node.copy() for name in side)
    joins = [exp.Join(this=other, kind="CROSS") for other in others]
    if target:
        joins.append(exp.Join(this=block.sources[ref(target).source].node.copy(), side="LEFT", on=column.eq(target)))
    counts = (exp.Count(this=counted.copy()) for counted in (exp.Star(), column, target or column))
    probe = exp.select(*counts).from_(first, copy=False)
    probe.set("joins", joins)
    probe.where(*(condition.copy() for condition in conditions), copy=False)
    return linter.counts(probe, block.select) or [0, 0, 0]


def _told(counted: Source, total: int, lost: int, missing: str, covers: bool = False) -> str:
    """It `covers` the rest unless something else drops rows too."""
    if total == 1:
        return f"The one matching {counted.noun} has no {missing}, and is left out."
    has, are = ("has", "is") if lost == 1 else ("have", "are")
    whole, fate = f"of {total:,} {plural(counted.noun)}", f"{has} no {missing} and {are} left out"
    return f"This covers {total - lost:,} {whole}: {lost:,} {fate}." if covers else f"{lost:,} {whole} {fate}."


def _missing(linter: Linter, column: exp.Column, target: exp.Column | None) -> str:
    """What such a row lacks: a manager for `manager_id`, a shipper for `ShipVia`."""
    name = phrase(column.name)
    own, other = linter.blocks.source_of(column), linter.blocks.source_of(target) if target else None
    if name.endswith(" ID") or own is None or other is None:
        return name.removesuffix(" ID")
    return f"“{name}”" if own.stored == other.stored else other.noun
