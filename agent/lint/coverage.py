"""A period that the data covers partly or not at all: sales "fall" in the month in which the records end."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date
from functools import cache, partial
from typing import TypeAlias

from sqlglot import exp

from agent.calendar.periods import Period
from agent.calendar.units import UNITS
from agent.calendar.wording import day_name, period_name
from agent.core.table import ResultTable
from agent.database.schema import ColumnId
from agent.lint.date_filters import DateFilter, DateFilters
from agent.lint.extent import Extent, extent_of
from agent.lint.linter import Linter, rows_of
from agent.lint.scans import Scan, scans
from agent.sql.dates import date_part
from agent.sql.nodes import own_columns, own_nodes
from agent.text.formats import phrase

DateRange: TypeAlias = Callable[[ColumnId], tuple[date, date] | None]
"""As it was last read. It only raises a suspicion: what a warning says is read anew."""

_QUIET_DAYS = 3
"""So many days without a row at the edge of a period are a long weekend, not a gap."""
_UNUSUAL_PAUSE = 1.5


def uncovered_periods(
    linter: Linter, table: ResultTable, date_range: DateRange, today: date, is_history: bool = False
) -> Iterator[str]:
    """`is_history` is for the past that a forecast is made from, which may begin wherever the records do."""
    filters = DateFilters(linter, today)
    current = cache(partial(extent_of, linter))
    for scan in scans(linter):
        asked, groupings = filters.asked(scan), _groupings(linter, scan)
        for column in dict.fromkeys((*(one.column for one in asked), *groupings)):
            own = [one for one in asked if one.column == column]
            # Nobody's records "begin" with their oldest employee's birth.
            if re.search(r"(?i)birth|dob", column.name) or not all(one.complete for one in own):
                continue
            unit, labels = groupings.get(column, ("", []))
            held = date_range(column)
            if held is None or not any(_gaps(column, own, unit, Extent(*held, Period.through(*held)), today)):
                continue
            extent = current(column)
            if is_history and extent and extent.covered:
                extent = replace(extent, covered=Period(end=extent.covered.end))
            for group, note in _gaps(column, own, unit, extent, today) if extent else ():
                if group is None or _is_in_result(linter, table, scan, column, group, labels):
                    yield note


def _gaps(
    column: ColumnId, asked: list[DateFilter], unit: str, extent: Extent, today: date
) -> Iterator[tuple[Period | None, str]]:
    """Each note, with the group that it is about if it is about one."""
    *named, last = phrase(column.name).split() or [""]
    what, ends = (
        " ".join((*named, "date" if named and last in ("at", "on", "dt", "ts") else last)),
        (extent.earliest, extent.latest),
    )
    periods = [one.period for one in asked] or [Period()]
    for period in periods:
        if period.start > extent.latest or period.last < extent.earliest:
            whole = f"from {day_name(extent.earliest)} to {day_name(extent.latest)}"
            yield None, f"The data has nothing for {period_name(period)}: its {what} runs {whole}."
            continue
        groups = (period.overlap(Period.around(day, unit)) for day in ends if unit and period.start <= day < period.end)
        partial_groups = [(group, note) for group in groups if group for note in _partial(what, group, extent, today)]
        yield from partial_groups
        finer = any(other != period and other.overlap(period) == other for other in periods)
        if not partial_groups and not finer and not (unit and period.end == date.max):
            yield from ((None, note) for note in _partial(what, period, extent, today))


def _partial(what: str, period: Period, extent: Extent, today: date) -> Iterator[str]:
    # "Since March" runs to today. "Since 2010" asks for whatever there is.
    recent = period.last == date.max and 0 <= (today - period.start).days <= 366
    last, covered = today if recent else period.last, extent.covered
    if covered is None or period.start == date.min or last == date.max:
        return
    name, days = period_name(Period.through(period.start, last)), (last - period.start).days
    slack = min(_QUIET_DAYS, days // 7)
    # Sparse records, such as hires, seldom begin on a year's first days.
    if (covered.start - period.start).days > max(slack, days // 20):
        yield f"The data covers only part of {name}: the earliest {what} is {day_name(extent.earliest)}."
    # Nor do they end on its last: a pause little longer than their others is no gap.
    pause = max(slack, _UNUSUAL_PAUSE * extent.longest_pause)
    if covered.last <= today < last and (today - covered.last).days <= pause:
        yield f"{name[:1].upper()}{name[1:]} is not over yet."
    elif (last - covered.last).days > pause or covered.last <= today < last:
        yield f"The data covers only part of {name}: the latest {what} is {day_name(extent.latest)}."


def _groupings(linter: Linter, scan: Scan) -> dict[ColumnId, tuple[str, list[exp.Expr]]]:
    """The date columns that the rows are last grouped by, each with the length of a group and what labels one."""
    found: dict[ColumnId, tuple[str, list[exp.Expr]]] = {}
    for groups in reversed(scan.demand.groupings):
        units: dict[ColumnId, list[tuple[str, exp.Expr]]] = {}
        for group in groups:
            for node in own_nodes(group):
                part = date_part(node)
                if (
                    part
                    and linter.blocks.source_of(part.column) is scan.source
                    and (source := linter.query.source(part.column))
                ):
                    is_quarter = part.unit == "month of year" and node.find_ancestor(exp.Div, exp.Case) is not None
                    units.setdefault(source, []).append(
                        ("quarter" if is_quarter else part.unit.removesuffix(" of year"), group)
                    )
        for column, parts in units.items():
            labels = [
                group for _, group in parts if all(linter.query.source(one) == column for one in own_columns(group))
            ]
            found[column] = min((unit for unit, _ in parts), key=UNITS.index), labels
    return found


def _is_in_result(
    linter: Linter, table: ResultTable, scan: Scan, column: ColumnId, group: Period, labels: list[exp.Expr]
) -> bool:
    """Whether any of a group's rows pass the query's filters, and the group is not dropped afterwards."""
    value = scan.source.column(column.name)
    start, end = (
        exp.Literal.string(day) if linter.query.dialect == "sqlite" else exp.cast(exp.Literal.string(day), "date")
        for day in group
    )
    probe = rows_of(scan.block.select).where(
        *(one.copy() for one in scan.demand.conditions), value >= start, value < end
    )
    rows = linter.probe(probe.select(*(label.copy() for label in labels)).limit(1), scan.block.select)
    if not rows or not (scan.demand.picked or table.truncated):
        return bool(rows)
    return bool(labels) and any(all(cell in row for cell in rows[0][1:]) for row in table.rows)
