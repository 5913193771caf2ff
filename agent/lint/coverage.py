"""A period that the data covers partly or not at all: sales "fall" in the month in which the records end."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from typing import TypeAlias

from sqlglot import exp

from agent.calendar.periods import Period
from agent.calendar.units import UNITS
from agent.calendar.wording import day_name, period_name
from agent.core.table import ResultTable
from agent.database.schema import ColumnId
from agent.lint.blocks import Block
from agent.lint.date_filters import DateFilter, DateFilters
from agent.lint.linter import Linter
from agent.sql.dates import date_part
from agent.sql.lineage import definitions
from agent.sql.nodes import own_nodes
from agent.text.formats import phrase

DateRange: TypeAlias = Callable[[ColumnId], tuple[date, date] | None]

_QUIET_DAYS = 3
"""So many days without a row at the edge of a period are a long weekend, not a gap."""


def uncovered_periods(linter: Linter, table: ResultTable, date_range: DateRange, today: date) -> Iterator[str]:
    filters = DateFilters(linter.query, today)
    for block in linter.blocks:
        asked = filters.asked(block)
        for one in asked:
            # Nobody's records "begin" with their oldest employee's birth.
            if not re.search(r"(?i)birth|dob", one.column.name) and (held := date_range(one.column)):
                finer = any(other != one and _inside(other, one) for other in asked)
                grouped = any(column == one.column for column, _ in _groupings(linter, block))
                if not (finer or grouped) or one.period.start > held[1] or one.period.last < held[0]:
                    yield from _gaps(one.column, one.period, held, today)
        for column, unit in _groupings(linter, block):
            if not re.search(r"(?i)birth|dob", column.name) and (held := date_range(column)):
                within = [one for one in asked if one.column == column] or [DateFilter(column, Period())]
                yield from _grouped_gaps(linter, table, unit, within, held, today)


def _inside(inner: DateFilter, outer: DateFilter) -> bool:
    return inner.column == outer.column and inner.period.overlap(outer.period) == inner.period


def _grouped_gaps(
    linter: Linter, table: ResultTable, unit: str, asked: list[DateFilter], held: tuple[date, date], today: date
) -> Iterator[str]:
    """The groups in which the data begins and ends."""
    picks_some = linter.query.tree.find(exp.Limit, exp.Fetch, exp.Having) is not None
    for one in asked:
        period = one.period
        for day in dict.fromkeys(held):
            group = period.overlap(Period.around(day, unit)) if period.start <= day <= period.last else None
            if group is None:
                continue
            notes = list(_gaps(one.column, group, held, today))
            if not notes and period.end != date.max and period.start != date.min:
                notes = list(_gaps(one.column, period, held, today))
            elif picks_some and not _is_shown(linter, table, group.start, unit):
                continue
            yield from notes


def _is_shown(linter: Linter, table: ResultTable, start: date, unit: str) -> bool:
    """Whether the labels of some row name the group that starts on this day."""
    items = linter.blocks.branches(linter.query.tree)[0].select.selects
    figures = {place for place, item in enumerate(items) if item.find(exp.AggFunc)}
    for row in table.rows:
        labels = " ".join(str(cell)[:7] for place, cell in enumerate(row) if place not in figures)
        numbers = {int(number) for number in re.findall(r"\d{1,4}", labels)}
        if start.year in numbers and (unit != "month" or start.month in numbers):
            return True
    return False


def _groupings(linter: Linter, block: Block) -> list[tuple[ColumnId, str]]:
    """The date columns that a block groups by, each with the length of a group."""
    units: dict[ColumnId, set[str]] = {}
    waiting = list(block.groups)
    while waiting:
        for node in own_nodes(waiting.pop()):
            if (part := date_part(node)) and (source := linter.query.source(part.column)):
                is_quarter = part.unit == "month of year" and node.find_ancestor(exp.Div, exp.Case) is not None
                units.setdefault(source, set()).add("quarter" if is_quarter else part.unit.removesuffix(" of year"))
            elif isinstance(node, exp.Column):
                waiting += definitions(node)
    return [(column, min(found, key=UNITS.index)) for column, found in units.items()]


def _gaps(column: ColumnId, period: Period, held: tuple[date, date], today: date) -> Iterator[str]:
    earliest, latest = held
    what = phrase(column.name)
    if period.start > latest or period.last < earliest:
        whole = f"from {day_name(earliest)} to {day_name(latest)}"
        yield f"The data has nothing for {period_name(period)}: its {what} runs {whole}."
        return
    # "Since March" runs to today. "Since 2010" asks for whatever there is.
    recent = period.last == date.max and 0 <= (today - period.start).days <= 366
    last = today if recent else period.last
    slack = min(_QUIET_DAYS, (last - period.start).days // 7)
    if period.start != date.min and last != date.max:
        name = period_name(Period.through(period.start, last))
        # Sparse records, such as hires, seldom begin on a year's first days.
        if (earliest - period.start).days > max(slack, (last - period.start).days // 20):
            yield f"The data covers only part of {name}: the earliest {what} is {day_name(earliest)}."
        if (last - latest).days > slack or latest <= today < last:
            yield f"The data covers only part of {name}: the latest {what} is {day_name(latest)}."
