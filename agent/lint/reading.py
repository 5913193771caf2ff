"""How late a time a query reads of each table."""

from collections.abc import Iterator
from datetime import date

from agent.calendar.periods import Period
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.database.schema import ColumnId, TableId
from agent.lint.date_filters import DateFilter, DateFilters
from agent.lint.disclosures import periods_of
from agent.lint.linter import Linter
from agent.lint.scans import scans


def periods_read(query: CheckedQuery, database: Database, today: date) -> dict[TableId, Period]:
    """Each is open at its start, and at its end too unless that is sure.

    A table that is only joined to the rows of a period, as accounts are to last year's invoices, has that period.
    """
    whole = [period.end for period in periods_of(query, database, today)]
    ends: dict[TableId, list[date]] = {}
    for table, end in Linter(query, database).findings(lambda linter: _ends(linter, today)):
        ends.setdefault(table, []).extend(whole if whole and end == date.max else (end, *whole))
    return {table: Period(end=max(ends.get(table, [date.max]))) for table in query.tables}


def _ends(linter: Linter, today: date) -> Iterator[tuple[TableId, date]]:
    filters = DateFilters(linter, today)
    for scan in scans(linter):
        if table := scan.source.stored:
            yield from ((table, _end(figure)) for figure in filters.of_figures(scan))


def _end(filters: list[DateFilter]) -> date:
    """The periods of one column are alternatives, and those of two must both hold."""
    by_column: dict[ColumnId, date] = {}
    for one in filters:
        by_column[one.column] = max(one.period.end, by_column.get(one.column, date.min))
    return min(by_column.values(), default=date.max)
