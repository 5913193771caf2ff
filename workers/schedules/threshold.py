"""The condition that an alert watches."""

import operator
from decimal import Decimal
from typing import Literal

from agent.core.answer import Answer
from agent.core.errors import Refused
from agent.core.values import Value
from agent.text.formats import is_number

Side = Literal["above", "below", "at least", "at most"]
_TESTS = {"above": operator.gt, "below": operator.lt, "at least": operator.ge, "at most": operator.le}


class Threshold(Value):
    side: Side
    limit: Decimal

    def crossed(self, answer: Answer) -> bool:
        """Whether any row's figure is past the limit. A share is compared as it is shown: 15 for 15%."""
        tables = [part.table for part in answer.parts if part.table]
        if len(tables) != 1:
            raise Refused("An alert watches one figure. Ask for just that figure, and set the alert on that answer.")
        [table] = tables
        figures = [
            (heading, [cell for row in table.rows if is_number(cell := row[position])])
            for position, heading in enumerate(table.headings)
            if heading.format not in ("identifier", "date")
        ]
        figures = [(heading, cells) for heading, cells in figures if cells]
        if len(figures) > 1 or (not figures and any(cell is not None for row in table.rows for cell in row)):
            raise Refused(
                f"An alert watches one column of figures, and this answer has {len(figures) or 'none'}. "
                "Ask for just that figure, and set the alert on that answer."
            )
        shown = (
            Decimal(str(cell)) * (100 if heading.format == "fraction" else 1)
            for heading, cells in figures
            for cell in cells
        )
        return any(not figure.is_nan() and _TESTS[self.side](figure, self.limit) for figure in shown)

    def __str__(self) -> str:
        return f"{self.side} {self.limit:,f}"
