"""A rate or an average that rests on very few rows: a pass rate of 0%, of two tests."""

import re
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from sqlglot import exp

from agent.core.table import ResultTable, Row
from agent.lint.blocks import Block
from agent.lint.linter import Linter
from agent.lint.ties import rounded
from agent.sql.lineage import is_by_name
from agent.sql.nodes import is_aggregate, own_nodes, row_limit
from agent.sql.scopes import reference
from agent.text.formats import is_number, phrase, show
from agent.text.inflection import plural
from agent.text.lists import listed

_ENOUGH = 10
_SMALL_TABLE = 200
"""In tables of fewer rows, nobody expects a slice to have many."""
_FAR_FEWER = 0.25
_MAX_NAMED = 3
_MAX_LABEL_LENGTH = 60
_DATE = re.compile(r"\d{4}-\d\d\b")


class _Figure(NamedTuple):
    row: int
    column: int
    rests_on: int
    noun: str
    labels: tuple[int, ...]
    """The columns that name its slice."""


def few_rows(linter: Linter, table: ResultTable, is_open: Callable[[str], bool]) -> Iterator[str]:
    """`is_open` tells whether a model may be shown a label from a column that is not personal."""
    if linter.database.is_billed:
        return  # Counting would double what every average scans.
    roots = linter.blocks.branches(linter.query.tree)
    if len(roots) != 1 or len(roots[0].select.selects) != len(table.headings) or not table.rows:
        return
    shown: dict[Block, dict[int, int]] = {}
    for column in range(len(table.headings)):
        for block, position in _passed_on(linter, roots[0], column):
            shown.setdefault(block, {})[column] = position
    columns = [each for block, places in shown.items() for each in _counted(linter, table, block, places)]
    is_cut = row_limit(roots[0].select) is not None
    thin = sorted(each for column in columns for each in _worth_telling(column, table, is_cut))
    if thin and not _is_small(linter):
        yield _told(thin, [each for column in columns for each in column], table, is_open)


def _passed_on(linter: Linter, block: Block, position: int) -> Iterator[tuple[Block, int]]:
    """The columns whose cells reach the result unchanged. Metrics side by side are stacked, and picked with MAX."""
    yield block, position
    value = block.select.selects[position].unalias()
    value = value.this if isinstance(value, exp.Max) else value
    output = reference(value).output if isinstance(value, exp.Column) and reference(value).relation else None
    if output and not is_by_name(output.query):
        for branch in linter.blocks.branches(output.query):
            yield from _passed_on(linter, branch, output.position)


def _counted(linter: Linter, table: ResultTable, block: Block, places: dict[int, int]) -> Iterator[list[_Figure]]:
    """For each average of a block, its figures in the result. `places` are the block's columns, by the result's."""
    items = {column: block.select.selects[position].unalias() for column, position in places.items()}
    counts = {
        column: count
        for column, item in items.items()
        if (count := _rows_behind(item)) and any(is_number(row[column]) for row in table.rows)
    }
    if not counts or _reads_summaries(block):
        return
    probe = block.select.select(*(count.as_(f"rests_on_{column}") for column, count in counts.items()))
    probe.set("with_", None)
    found = linter.probe(probe, block.select) or ()
    labels = tuple(column for column, item in items.items() if item in block.groups)
    noun = block.base.noun if block.base else "row"
    for at, column in enumerate(counts, start=len(block.select.selects)):
        sizes: dict[Row, int] = {}
        for row in found:
            # Of slices that look alike, the largest speaks for all.
            key = _key(row, [places[each] for each in (*labels, column)])
            sizes[key] = max(sizes.get(key, 0), int(str(row[at] or 0)))
        keys = {n: _key(row, (*labels, column)) for n, row in enumerate(table.rows) if is_number(row[column])}
        if all(key in sizes for key in keys.values()):
            yield [_Figure(n, column, sizes[key], noun, labels) for n, key in keys.items() if sizes[key]]


def _key(row: Row, columns: Sequence[int]) -> Row:
    return tuple(str(rounded(row[column])) for column in columns)


def _rows_behind(item: exp.Expr) -> exp.Expr | None:
    """The count of the rows that an average, or a quotient of a count, is taken over."""
    nodes = list(own_nodes(item))
    if any(isinstance(node, exp.Window) for node in nodes):
        return None
    divisors = (node.expression for node in nodes if isinstance(node, exp.Div | exp.SafeDivide))
    below = ([part for part in own_nodes(each) if is_aggregate(part)] for each in divisors)
    calls = [node for node in nodes if isinstance(node, exp.Avg)] + [call for each in below for call in each]
    counts = {_count_of(call) for call in calls}
    return counts.pop() if len(counts) == 1 else None


def _count_of(call: exp.Expr) -> exp.Expr | None:
    """None for a sum of amounts, of which one row may stand for thousands of cases."""
    count: exp.Expr
    if isinstance(call, exp.CountIf) or (isinstance(call, exp.Sum) and _is_flag(call.this)):
        count = call.copy()
    elif isinstance(call, exp.Avg | exp.Count):
        value = call.this.expressions[0] if isinstance(call.this, exp.Distinct) else call.this
        count = exp.Count(this=value.copy() if value else exp.Star())
    else:
        return None
    is_filtered = isinstance(call.parent, exp.Filter)
    return exp.Filter(this=count, expression=call.parent.expression.copy()) if call.parent and is_filtered else count


def _is_flag(value: exp.Expr) -> bool:
    if isinstance(value, exp.Case):
        outcomes = [*(each.args["true"] for each in value.args["ifs"]), value.args.get("default")]
        return all(each is None or (each.is_int and each.name in ("0", "1")) for each in outcomes)
    return isinstance(value.unnest(), exp.Predicate)


def _reads_summaries(block: Block) -> bool:
    """An average of six monthly totals rests on far more than six rows. So does one of the two middle rows."""
    sources = [block.base] if block.base else block.sources.values()
    return any(
        branch.summarises or _picks_rows(branch.select) or _reads_summaries(branch)
        for source in sources
        for branch in source.branches
    )


def _picks_rows(select: exp.Select) -> bool:
    return any(select.args.get(clause) for clause in ("limit", "offset")) or select.find(exp.Window) is not None


def _worth_telling(figures: list[_Figure], table: ResultTable, is_cut: bool) -> list[_Figure]:
    """Small steps show in a series by themselves, so there only a rare step is told, and one far below the others."""
    thin = [each for each in figures if each.rests_on < _ENOUGH]
    is_series = any(_DATE.match(str(table.rows[each.row][label])) for each in thin for label in each.labels)
    if not is_series or is_cut or len(figures) == 1:
        return thin
    usual = median(each.rests_on for each in figures)
    return thin if len(thin) <= _MAX_NAMED and any(each.rests_on < _FAR_FEWER * usual for each in thin) else []


def _is_small(linter: Linter) -> bool:
    for table in linter.query.tables:
        stored = exp.to_table(linter.database.table_sql(table), dialect=linter.query.dialect)
        first = exp.select("1 AS one").from_(stored).limit(_SMALL_TABLE)
        if (linter.counts(exp.select("COUNT(*)").from_(first.subquery("firsts"))) or [_SMALL_TABLE])[0] >= _SMALL_TABLE:
            return False
    return True


def _told(thin: list[_Figure], figures: list[_Figure], table: ResultTable, is_open: Callable[[str], bool]) -> str:
    noun = thin[0].noun if len({each.noun for each in thin}) == 1 else "row"
    columns = dict.fromkeys(each.column for each in thin)
    is_only = sum(any(map(is_number, cells)) for cells in zip(*table.rows, strict=True)) == 1
    named = "" if is_only else f" of {listed([f'“{phrase(table.names[each])}”' for each in columns])}"
    few = f"fewer than {_ENOUGH} {plural(noun)}"
    if len(thin) == 1:
        [one] = thin
        where = f" for {_label(one, table, is_open)}" if len(table.rows) > 1 else ""
        return f"The figure{named}{where} rests on only {one.rests_on} {noun if one.rests_on == 1 else plural(noun)}."
    total = sum(each.column in columns for each in figures)
    if len(thin) == total:
        return f"Each figure{named} rests on {few}."
    labels = list(dict.fromkeys(_label(each, table, is_open) for each in thin))
    if len(thin) == len({each.row for each in thin}) * len(columns) and len(labels) <= _MAX_NAMED:
        return f"The figures{named} for {listed(labels)} each rest on {few}."
    among = listed(labels[:_MAX_NAMED])
    return f"{len(thin):,} of the {total:,} figures{named} rest on {few}, including those for {among}."


def _label(figure: _Figure, table: ResultTable, is_open: Callable[[str], bool]) -> str:
    """A model is shown this too, so a slice whose name it may not see goes by its place."""
    cells = [(table.rows[figure.row][each], table.headings[each]) for each in figure.labels]
    if cells and not any(heading.personal or cell is None for cell, heading in cells):
        name = ", ".join(show(cell, heading) for cell, heading in cells)
        # A phone number that is shown with commas no longer looks like one.
        numbers = (f"{cell:.0f}" for cell, _ in cells if is_number(cell))
        if len(name) <= _MAX_LABEL_LENGTH and name.isprintable() and all(map(is_open, (name, *numbers))):
            return f"“{name}”"
    return f"row {figure.row + 1:,}"
