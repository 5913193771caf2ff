"""What a careful person would mention beside a result."""

from datetime import date
from functools import partial

from agent.calendar.periods import Period
from agent.core.table import ResultTable
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.lint.coverage import DateRange, uncovered_periods
from agent.lint.date_filters import DateFilters
from agent.lint.linter import Linter
from agent.lint.lost_rows import lost_rows
from agent.lint.scans import scans
from agent.lint.ties import ties


def disclose(
    query: CheckedQuery, table: ResultTable, database: Database, date_range: DateRange, today: date
) -> tuple[str, ...]:
    """Notes for the reader. They hold counts and dates, and no other stored value."""
    linter = Linter(query, database)
    return (
        *linter.findings(partial(uncovered_periods, table=table, date_range=date_range, today=today)),
        *linter.findings(partial(ties, table=table)),
        *linter.findings(lost_rows),
    )


def periods_of(query: CheckedQuery, database: Database, today: date) -> list[Period]:
    """Those to which the rows behind the result are limited. None if they would not be the whole truth."""
    return Linter(query, database).findings(partial(_periods, today=today))


def _periods(linter: Linter, today: date) -> list[Period]:
    filters = DateFilters(linter, today)
    read = [(scan, filters.of_figures(scan)) for scan in scans(linter.blocks) if scan.demand.root]
    found = [one for _, figures in read for figure in figures for one in figure]
    limited = [scan for scan, figures in read if any(figures)]
    tables, roots = {scan.source.stored for scan in limited}, {scan.demand.root for scan in limited}
    # One figure for May beside another for all time is no result for May.
    mixed = any(
        not all(figures) and (scan.source.stored in tables or scan.demand.root not in roots) for scan, figures in read
    )
    return [] if mixed or not all(one.complete and one.exact for one in found) else [one.period for one in found]
