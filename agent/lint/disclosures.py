"""What a careful person would mention beside a result."""

from collections.abc import Callable, Iterable
from datetime import date
from functools import cache, partial

from sqlglot import exp

from agent.calendar.periods import Period
from agent.core.table import ResultTable
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.default_filters.applying import Filtered
from agent.database.schema import ColumnId
from agent.lint.coverage import DateRange, uncovered_periods
from agent.lint.date_filters import DateFilter, DateFilters
from agent.lint.extent import Extent, extent_of
from agent.lint.few_rows import few_rows
from agent.lint.linter import Linter
from agent.lint.lost_rows import lost_rows
from agent.lint.scans import Scan, scans
from agent.lint.ties import ties


def disclose(
    query: CheckedQuery,
    table: ResultTable,
    database: Database,
    date_range: DateRange,
    today: date,
    filters: Filtered | None = None,
    is_open: Callable[[str], bool] = lambda _: False,
    is_history: bool = False,
) -> tuple[str, ...]:
    """Notes for the reader. They hold counts and dates, and no other stored value but a label that `is_open`."""
    linter = Linter(query, database, filters)
    uncovered = partial(uncovered_periods, table=table, date_range=date_range, today=today, is_history=is_history)
    return (
        *linter.findings(uncovered),
        *linter.findings(partial(ties, table=table)),
        *linter.findings(lost_rows),
        *linter.findings(partial(few_rows, table=table, is_open=is_open)),
    )


def periods_of(query: CheckedQuery, database: Database, today: date) -> list[Period]:
    """Those to which the rows behind the result are limited. None if they would not be the whole truth."""
    return Linter(query, database).findings(partial(_periods, today=today))


def _periods(linter: Linter, today: date) -> list[Period]:
    filters = DateFilters(linter, today)
    read = [(scan, filters.of_figures(scan)) for scan in scans(linter) if scan.demand.root]
    found = [one for _, figures in read for figure in figures for one in figure]
    limited = [scan for scan, figures in read if any(figures)]
    tables, roots = {scan.source.stored for scan in limited}, {scan.demand.root for scan in limited}
    # One figure for May beside another for all time is no result for May.
    mixed = any(
        not all(figures) and (scan.source.stored in tables or scan.demand.root not in roots) for scan, figures in read
    )
    if mixed or any(_is_a_moment(scan, figures) for scan, figures in read):
        return []
    if not all(one.complete and one.exact for one in found):
        return []
    extent = cache(partial(extent_of, linter))
    return [_stands_for(one, extent) for one in found]


def _is_a_moment(scan: Scan, figures: list[list[DateFilter]]) -> bool:
    """As in "started by that day, and not ended by it", which is no result for the time up to that day."""

    def days(conditions: Iterable[exp.Expr]) -> set[str]:
        return {node.name for each in conditions for node in each.find_all(exp.Literal, exp.Placeholder) if node.name}

    found = [one for figure in figures for one in figure]
    others = [each for each in scan.demand.conditions if not any(each in one.conditions for one in found)]
    begun = [one for one in found if one.period.start == date.min]
    lasts = any(one.column != other.column and other.period.end == date.max for one in begun for other in found)
    return lasts or any(days(one.conditions) & days(others) for one in begun)


def _stands_for(asked: DateFilter, extent: Callable[[ColumnId], Extent | None]) -> Period:
    """In a table with one date a month, 1 September is September."""
    day = asked.period.start
    if day != asked.period.last:
        return asked.period
    month = Period.around(day, "month")
    is_key = day in (month.start, month.last)
    return month if is_key and (held := extent(asked.column)) and held.is_monthly else asked.period
