"""The layout of the table of a forecast, or of a search for unusual periods.

Both start with the period and the actual figure. A forecast has its furthest period first, and on that row alone any
total. A search has its unusual periods first.
"""

from agent.core.answer import Outlook
from agent.core.table import ResultTable, Row

FORECAST = ("forecast", "low", "high")
TOTAL = ("total", "total_low", "total_high")
_ROWS_OF_HISTORY = 3


def landing(table: ResultTable) -> Row:
    """The forecast that was asked for and its range: the total, if there is one."""
    return table.rows[0][-len(FORECAST) :]


def findings(table: ResultTable, outlook: Outlook) -> ResultTable:
    """Without most of the history, which the chart and the file have."""
    if outlook.unusual:
        found = sum(row[-1] is True for row in table.rows)
        return table.model_copy(update={"rows": table.rows[: found or _ROWS_OF_HISTORY]})
    # In the order of time, and without the total, which belongs to no row and is given in words.
    width = 2 + len(FORECAST)
    rows = table.rows[: sum(row[2] is not None for row in table.rows) + _ROWS_OF_HISTORY]
    return ResultTable(headings=table.headings[:width], rows=tuple(row[:width] for row in reversed(rows)))
