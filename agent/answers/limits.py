"""Whether an answer is past the limit of an alert."""

import operator
from collections.abc import Sequence
from decimal import Decimal

from agent.core.errors import Refused
from agent.core.schedules import Threshold
from agent.core.table import ResultTable
from agent.text.formats import is_number

_TESTS = {"above": operator.gt, "below": operator.lt, "at least": operator.ge, "at most": operator.le}


def is_blank(table: ResultTable) -> bool:
    return all(cell is None for row in table.rows for cell in row)


def is_past(threshold: Threshold, tables: Sequence[ResultTable]) -> bool:
    """Whether any row's figure is. A share is compared as it is shown: 15 for 15%."""
    if len(tables) != 1:
        raise Refused("An alert watches one figure. Ask for just that figure, and set the alert on that answer.")
    [table] = tables
    figures = [
        (heading, [cell for row in table.rows if is_number(cell := row[position])])
        for position, heading in enumerate(table.headings)
        if heading.format not in ("identifier", "date")
    ]
    figures = [(heading, cells) for heading, cells in figures if cells]
    if len(figures) > 1 or not (figures or is_blank(table)):
        raise Refused(
            f"An alert watches one column of figures, and this answer has {len(figures) or 'none'}. "
            "Ask for just that figure, and set the alert on that answer."
        )
    shown = (
        Decimal(str(cell)) * (100 if heading.format == "fraction" else 1)
        for heading, cells in figures
        for cell in cells
    )
    return any(not figure.is_nan() and _TESTS[threshold.side](figure, threshold.limit) for figure in shown)
