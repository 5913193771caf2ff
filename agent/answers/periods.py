"""Which columns of a result hold months, quarters or years, so that they can go by their names."""

from sqlglot import exp

from agent.answers.headings import projections
from agent.answers.shares import spelled_out
from agent.calendar.calendar import Calendar
from agent.calendar.units import MONTHS_IN
from agent.core.table import Cell, Heading, ResultTable
from agent.database.checked import CheckedQuery
from agent.text.formats import first_of_month
from agent.text.words import words


def with_periods(table: ResultTable, query: CheckedQuery, calendar: Calendar) -> ResultTable:
    """A column counts if its query truncates a date to the grain, or names it for the grain, and its dates agree."""
    headings = list(table.headings)
    for at, expression in enumerate(projections(query, len(headings))):
        cells = [row[at] for row in table.rows if row[at] is not None]
        if cells and first_of_month(cells[0]):
            nodes = spelled_out(expression, query) if expression else []
            units = [
                node.text("unit").lower()
                for node in nodes
                if isinstance(node, exp.DateTrunc | exp.TimestampTrunc) and not node.find_ancestor(exp.Predicate)
            ]
            grain = next((each for each in (*words(headings[at].name)[-1:], *units) if each in MONTHS_IN), "")
            headings[at] = _of_grain(headings[at], cells, grain, calendar.as_in(headings[at].name))
    return table.model_copy(update={"headings": tuple(headings)})


def _of_grain(heading: Heading, cells: list[Cell], grain: str, calendar: Calendar) -> Heading:
    """Unchanged, unless every cell is the first day of such a period."""
    starts = list(filter(None, map(first_of_month, cells)))
    if grain in MONTHS_IN and len(starts) == len(cells):
        for first in (calendar.first_month(), calendar.fiscal_year_start, 1):
            if all((start.month - first) % MONTHS_IN[grain] == 0 for start in starts):
                return heading.model_copy(update={"grain": grain, "first_month": first})
    return heading
