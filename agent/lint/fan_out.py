"""Fan-out, where a one-to-many join repeats rows: an order's freight, added once for each of its lines."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from sqlglot import exp

from agent.database.repeats import ENFORCES_KEYS
from agent.database.schema import Schema, TableId
from agent.lint.blocks import Block, Source
from agent.lint.findings import Fault
from agent.lint.linter import Linter, rows_of
from agent.sql.lineage import definitions
from agent.sql.nodes import is_windowed, own_columns, own_nodes, ref
from agent.text.formats import phrase
from agent.text.inflection import plural

_WORDS = {"sum": "total", "anonymous": "total", "avg": "average", "count": "count"}
_holding: WeakKeyDictionary[Schema, set[tuple[TableId, frozenset[str]]]] = WeakKeyDictionary()


def fan_outs(linter: Linter) -> Iterator[Fault]:
    for block in linter.blocks:
        for aggregate in block.aggregates:
            if aggregate.key in _WORDS and not is_windowed(aggregate):
                argument = aggregate.expressions[0] if isinstance(aggregate, exp.Anonymous) else aggregate.this
                # DISTINCT cures a count. In a sum it drops amounts that happen to be equal.
                if argument is not None and not (aggregate.key == "count" and isinstance(argument, exp.Distinct)):
                    yield from _check(linter, block, aggregate, _values(argument), block.groups)


def _values(node: exp.Expr) -> list[exp.Column]:
    """The columns whose values are added up, without those that only decide whether to add."""
    tests = {id(column) for part in own_nodes(node) if _is_test(part) for column in own_columns(part)}
    return [column for column in own_columns(node) if id(column) not in tests]


def _is_test(node: exp.Expr) -> bool:
    return isinstance(node, exp.Predicate) or (isinstance(node.parent, exp.If | exp.Case) and node.arg_key == "this")


def _check(
    linter: Linter, block: Block, aggregate: exp.Expr, values: list[exp.Column], groups: list[exp.Expr]
) -> Iterator[Fault]:
    names = dict.fromkeys(ref(column).source for column in values)
    if not names or not set(names) <= set(block.sources):
        return
    measured = [block.sources[name] for name in names]
    single = block.determined(names, groups)
    repeating = [source for source in block.sources.values() if source.name not in single]
    if repeating:
        if aggregate.key == "count" and not _counts_things(block, values, groups):
            return
        repeated = _is_repeated(linter, block, measured, repeating, groups)
        if repeated or (repeated is None and all(source.keys for source in (*measured, *repeating))):
            each = block.base if block.base in repeating else repeating[0] if len(repeating) == 1 else None
            how = (
                f"is counted once for every matching {each.noun}" if repeated and each else "can be counted repeatedly"
            )
            yield _fault(linter, aggregate, values, measured[0], repeating, how)
    elif broken := [
        one for one in block.sources.values() if one not in measured and _breaks_its_key(linter, block, one)
    ]:
        if aggregate.key != "count" and _is_repeated(linter, block, measured, broken, groups):
            yield _fault(
                linter, aggregate, values, measured[0], broken, f"is counted once for every matching {broken[0].noun}"
            )
    elif len(block.sources) == 1 and (inner := measured[0].inner) and _passes_rows_on(inner):
        inside = [value for column in values for part in definitions(column) for value in _values(part)]
        kept = [column for node in (*groups, *block.where) for column in own_columns(node)]
        by = [part for column in kept for part in definitions(column)]
        yield from _check(linter, inner, aggregate, inside, by)


def _breaks_its_key(linter: Linter, block: Block, source: Source) -> bool:
    """Warehouses take a declared key on trust. One that holds is not asked about again until the schema changes."""
    if linter.query.dialect in ENFORCES_KEYS or not source.stored:
        return False
    joined = frozenset(ref(one).column for pair in block.equalities for one in pair if ref(one).source == source.name)
    holding = _holding.setdefault(linter.database.schema(linter.query.rights), set())
    if joined not in source.keys or (source.stored, joined) in holding:
        return False
    if _has_repeats(linter, block, source):
        return True
    holding.add((source.stored, joined))
    return False


def _passes_rows_on(block: Block) -> bool:
    return not (block.summarises or block.select.args.get("distinct") or block.select.find(exp.Window))


def _counts_things(block: Block, values: list[exp.Column], groups: list[exp.Expr]) -> bool:
    """COUNT(orders.id) by customer means orders. COUNT(customers.id) by customer is a way to write COUNT(*)."""
    counted = ref(values[0])
    own_group = any(ref(column).source == counted.source for group in groups for column in own_columns(group))
    is_key = frozenset([counted.column]) in block.sources[counted.source].keys
    by_name = own_group and any("name" in group.name.lower() or "title" in group.name.lower() for group in groups)
    return len(values) == 1 and is_key and not by_name and counted.source not in block.determined(columns=groups)


def _is_repeated(
    linter: Linter, block: Block, measured: list[Source], repeating: list[Source], groups: list[exp.Expr]
) -> bool | None:
    """Keys show that a row can be repeated. Whether one is, only the data shows. None if that was too slow to tell."""
    keyed = all(source.keys for source in measured)
    if not keyed and not any(_has_repeats(linter, block, source) for source in repeating):
        return False
    identity = [source.column(name) for source in measured for name in _identity(source)]
    probe = rows_of(block.select)
    by = [*identity, *(group.copy() for group in groups)]
    if by:
        probe = probe.group_by(*by)
    # An outer join pads with rows in which the measured table is absent.
    present = exp.Count(this=identity[0].copy() if identity else exp.Star())
    return linter.exists(probe.select(present, append=False).having(present > 1), block.select)


def _identity(source: Source) -> list[str]:
    if source.keys:
        return sorted(source.keys[0])
    if source.table:
        return [column.name for column in source.table.columns if column.kind not in ("json", "binary", "other")]
    return source.columns


def _has_repeats(linter: Linter, block: Block, source: Source) -> bool:
    """Whether two of its rows share the values that it is joined on."""
    joined = [column.copy() for pair in block.equalities for column in pair if ref(column).source == source.name]
    if not joined:
        return False
    present = exp.Count(this=joined[0].copy())
    probe = exp.select(present).from_(source.node.copy()).group_by(*joined).having(present > 1)
    return bool(linter.exists(probe, block.select))


def _fault(
    linter: Linter, aggregate: exp.Expr, values: list[exp.Column], measured: Source, repeating: list[Source], how: str
) -> Fault:
    stored = linter.stored(values[0])
    column = stored.name if stored else values[0].name
    others = " and ".join(source.label for source in repeating)
    cause = f"the join to {others} repeats each row of {measured.label}"
    once_each = f"each {measured.noun} {how}"
    if aggregate.key == "count":
        return Fault(
            f"COUNT({column}) is too high: {cause}. Use COUNT(DISTINCT {column}).",
            f"The number of {plural(measured.noun)} may be too high: {once_each}.",
        )
    figure = " ".join(dict.fromkeys([_WORDS[aggregate.key], *phrase(column).split()]))
    function = "AVG" if aggregate.key == "avg" else "SUM"
    if isinstance(aggregate.this, exp.Distinct):
        once_each = f"{plural(measured.noun)} with the same {phrase(column)} are counted as one"
    return Fault(
        f"{function} over {measured.label}.{column} is wrong: {cause}. Drop that join if it is not needed, filter with "
        f"EXISTS instead, or aggregate {others} in a subquery before joining. {function}(DISTINCT ...) is no cure.",
        f"The {figure} may be wrong: {once_each}.",
    )
