"""What a careful person would mention beside a result."""

from datetime import date
from functools import partial

from agent.core.table import ResultTable
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.lint.coverage import DateRange, uncovered_periods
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
