"""The shape of a result: which columns are figures and which are labels, and how its rows hang together."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise, permutations

from agent.core.table import Cell, Heading, ResultTable
from agent.text.formats import is_number, title
from agent.text.words import words

_PERIODS = frozenset({"year", "quarter", "month", "week", "day", "date", "hour"})
_PERIOD_TEXT = re.compile(r"[12]\d{3}([-/]\d\d([-/]\d\d([ T].*)?)?|[- ]?(Q[1-4]|W\d\d))?")


def drawable(cell: Cell) -> float | None:
    """The cell as a number that can be placed on an axis."""
    if not is_number(cell):
        return None
    try:
        number = float(cell)
    except (OverflowError, ValueError):
        return None
    return number if abs(number) < 1e300 else None  # Not NaN, and small enough to be added up.


def is_time(heading: Heading, cells: list[Cell]) -> bool:
    """Whether a column holds dates or periods, and so has an order of its own."""
    present = [cell for cell in cells if cell is not None]
    if not present:
        return False
    if all(isinstance(cell, date) or (isinstance(cell, str) and _PERIOD_TEXT.fullmatch(cell)) for cell in present):
        return True
    name = words(heading.name)
    named_so = bool(name) and name[-1] in _PERIODS and "per" not in name
    return (named_so or heading.format == "date") and all(re.fullmatch(r"\d{1,4}(\.0)?", str(c)) for c in present)


@dataclass
class Column:
    heading: Heading
    cells: list[Cell]

    def __post_init__(self) -> None:
        self.name = self.heading.name
        self.time = is_time(self.heading, self.cells)
        self.keys = [str(cell) for cell in self.cells]
        self.distinct = len(set(self.keys))
        self.numbers = [number for number in map(drawable, self.cells) if number is not None]
        self.identifier = self.heading.format == "identifier" or words(self.name)[-1:] == ["id"]
        numeric = bool(self.numbers) and all(cell is None or is_number(cell) for cell in self.cells)
        self.measure = numeric and not self.time and not self.identifier
        self.share = self.heading.format in ("percent", "fraction")
        self.whole = numeric and all(number.is_integer() for number in self.numbers)


def columns_of(table: ResultTable) -> list[Column]:
    return [Column(heading, [row[at] for row in table.rows]) for at, heading in enumerate(table.headings)]


def with_full_names(table: ResultTable) -> ResultTable:
    """The table with a first name and the last name beside it as one column, so that a bar names a whole person."""
    names = ["".join(words(name)) for name in table.names]
    for at, pair in enumerate(pairwise(names)):
        if pair == ("firstname", "lastname") and "name" not in table.names:
            headings = (*table.headings[:at], Heading(name="name"), *table.headings[at + 2 :])
            rows = tuple(
                (*row[:at], " ".join(str(cell) for cell in row[at : at + 2] if cell), *row[at + 2 :])
                for row in table.rows
            )
            return table.model_copy(update={"headings": headings, "rows": rows})
    return table


def as_steps(table: ResultTable) -> ResultTable:
    """One row of several figures as a row for each: queries often give a bridge or a funnel that way."""
    figures = [column for column in columns_of(table) if column.measure] if len(table.rows) == 1 else []
    alike = [column for column in figures if column.share == figures[0].share]
    if len(alike) < 2:
        return table
    headings = (Heading(name="step"), alike[0].heading.model_copy(update={"name": "value"}))
    return ResultTable(headings=headings, rows=tuple((title(column.name), column.cells[0]) for column in alike))


def is_sorted(numbers: Sequence[float]) -> bool:
    return never_rises(numbers) or never_rises(numbers[::-1])


def never_rises(numbers: Sequence[float]) -> bool:
    return all(a >= b for a, b in pairwise(numbers))


def totals_among(steps: Sequence[float]) -> list[int]:
    """The places of the opening total, any subtotals and the closing total. None unless the steps lead to the last."""
    totals, level = [0], steps[0]
    for at, step in enumerate(steps[1:], start=1):
        # Each figure may have been rounded by itself, but a gap that could be seen is no rounding.
        slack = min(len(steps) / 2, abs(level) / 500) + abs(level) / 1e9
        if at > totals[-1] + 1 and abs(step - level) <= slack:
            totals.append(at)
        else:
            level += step
    if totals[-1] == len(steps) - 1:
        return totals
    return [0, len(steps) - 1] if len(steps) > 2 and math.isclose(sum(steps[:-1]), steps[-1]) else []


@dataclass(frozen=True)
class Cross:
    """Figures by two dimensions, each pair of which has one row at most."""

    down: Column
    across: Column
    beside: list[Column]
    """What has one value for each of `down`, such as a cohort's size."""
    figures: list[Column]

    @property
    def filled(self) -> float:
        return len(self.down.cells) / (self.down.distinct * self.across.distinct)

    @property
    def of_cohorts(self) -> bool:
        """Groups that began at different times, by their age or by the calendar."""
        return self.down.time and (self.across.whole or self.across.time) and self.filled < 1


def cross_of(table: ResultTable) -> Cross | None:
    """A small whole number, such as the months since signing up, can be a dimension too, unless it comes last."""
    columns = columns_of(table)
    rows = len(table.rows)
    dimensions = [
        column
        for column in columns
        if 1 < column.distinct < rows and (not column.measure or (column.whole and column is not columns[-1]))
    ]
    pairs = permutations(dimensions[:6], 2)
    for down, across in sorted(pairs, key=lambda pair: sum(each.measure + each.identifier for each in pair)):
        if down.measure or _pairs(down, across) < rows or (across.measure and not _counts_up(across)):
            continue
        others = [column for column in columns if column is not down and column is not across]
        beside = [column for column in others[:-1] if _pairs(down, column) == down.distinct]
        figures = [column for column in others if not any(column is each for each in beside)]
        if figures and all(column.measure for column in figures):
            return Cross(down, across, beside, figures)
    return None


def _pairs(one: Column, other: Column) -> int:
    return len(set(zip(one.keys, other.keys, strict=True)))


def _counts_up(column: Column) -> bool:
    return min(column.numbers) in (0, 1) and max(column.numbers) <= 1.5 * column.distinct


def in_order(column: Column) -> list[Cell]:
    """Its values, each once. Times and numbers are sorted, and others stay as the query gave them."""
    cells = list(dict(zip(column.keys, column.cells, strict=True)).values())
    if column.time or column.whole:
        cells.sort(key=lambda cell: (cell is None, drawable(cell) or 0, str(cell)))
    return cells
