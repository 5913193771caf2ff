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
    """Those to which the rows behind the result are limited."""
    filters = DateFilters(query, today)
    return Linter(query, database).findings(
        lambda linter: (one.period for block in linter.blocks.feeding() for one in filters.asked(block))
    )
