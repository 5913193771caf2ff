"""Which chart suits a result. The description names columns only, so nothing a model wrote is ever run."""

import math
import re
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from agent.core.answer import Chart, ChartKind
from agent.core.table import Cell, Heading, ResultTable
from agent.text.formats import is_number, phrase, title
from agent.text.words import words

MAX_SERIES = 8
"""Also the most slices of a pie: more colours than this cannot be told apart."""
MAX_BARS = 30
MAX_POINTS = 5000

_PERIODS = frozenset({"year", "quarter", "month", "week", "day", "date", "hour"})
_PERIOD_TEXT = re.compile(r"[12]\d{3}([-/]\d\d([-/]\d\d([ T].*)?)?|[- ]?(Q[1-4]|W\d\d))?")
_WIDEST_RATIO = 20
"""A measure this many times smaller than another would lie flat along a shared axis."""


def drawable(cell: Cell) -> float | None:
    """The cell as a number that can be placed on an axis."""
    if not is_number(cell):
        return None
    try:
        number = float(cell)
    except (OverflowError, ValueError):
        return None
    return number if math.isfinite(number) else None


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
class _Column:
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


def _columns(table: ResultTable) -> list[_Column]:
    return [_Column(heading, [row[at] for row in table.rows]) for at, heading in enumerate(table.headings)]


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


def needs(kind: ChartKind) -> str:
    """What a result must hold to be drawn so."""
    if kind == "pie":
        return f"2 to {MAX_SERIES} slices, none negative"
    return f"2 to {MAX_POINTS:,} rows, each with {'two numbers' if kind == 'scatter' else 'its own label and a number'}"


def chart_for(table: ResultTable, kind: ChartKind | None = None) -> Chart | None:
    """A chart of the given kind, or of the best one. None if the result's shape does not suit."""
    if not 2 <= len(table.rows) <= MAX_POINTS or len(set(table.names)) < len(table.names):
        return None
    table = with_full_names(table)
    columns = _columns(table)
    measures = [column for column in columns if column.measure]
    labels = [column for column in columns if not column.measure]
    if kind == "scatter":
        return _scatter(measures, labels)
    if not labels and len(measures) > 1 and measures[0].distinct == len(table.rows):
        # A count by rating or by size: the first number is the category.
        labels, measures = measures[:1], measures[1:]
    axes = _axes(labels, len(table.rows)) if measures else None
    if axes is None:
        return None if kind else _scatter(measures, labels)
    x, series = axes
    kind = kind or ("line" if x.time and x.distinct > 3 else "bar")
    y = _comparable(measures, alone=series is not None or kind == "pie")
    if kind == "pie" and (series or x.distinct > MAX_SERIES or min(y[0].numbers) < 0 or not any(y[0].numbers)):
        return None
    measured = " and ".join(phrase(column.name) for column in y[:3]) + (" and more" if y[3:] else "")
    by = " and ".join(phrase(column.name) for column in (x, series) if column)
    return Chart(
        kind=kind,
        x=x.name,
        y=tuple(column.name for column in y),
        series=series.name if series else "",
        title=f"{measured[:1].upper()}{measured[1:]} by {by}",
    )


def left_out(chart: Chart, table: ResultTable) -> list[str]:
    """The result's figures that the chart does not draw, as they are called in a sentence."""
    drawn = {chart.x, chart.series, *chart.y[:MAX_SERIES]}
    return [
        phrase(column.name)
        for column in _columns(table)
        if column.name not in drawn and (column.measure or any(isinstance(cell, timedelta) for cell in column.cells))
    ]


def wants_chart(table: ResultTable) -> bool:
    """Whether a chart says more than the table does: a trend, or a comparison of several things."""
    if table.truncated or len(table.headings) > 3 or (chart := chart_for(table)) is None:
        return False
    differ = len({row[table.names.index(name)] for row in table.rows for name in chart.y}) > 1
    return chart.kind == "line" or (chart.kind == "bar" and differ and 4 <= len(table.rows) <= MAX_BARS)


def _axes(labels: list[_Column], rows: int) -> tuple[_Column, _Column | None] | None:
    """The column along the axis, and the one that splits it into series. Each row must be a mark of its own."""
    ranked = sorted(labels, key=lambda column: (column.identifier, not column.time, -column.distinct))
    if ranked and not ranked[0].time:
        ranked.sort(key=lambda column: (column.identifier, column.distinct < rows))
    for x in ranked:
        if x.distinct == rows:
            return x, None
        for series in ranked:
            few = series is not x and 1 < series.distinct <= MAX_SERIES and x.distinct > 1
            if few and len(set(zip(x.keys, series.keys, strict=True))) == rows:
                return x, series
    return None


def _comparable(measures: list[_Column], alone: bool) -> list[_Column]:
    """The measure that the rows are sorted by, else the last, with those that can share its axis."""
    ordered = (column for column in measures if _sorted(column.numbers))
    lead = next(ordered, measures[-1])
    size = max(map(abs, lead.numbers))

    def shares_axis(column: _Column) -> bool:
        low, high = sorted((size, max(map(abs, column.numbers))))
        return column.heading.format == lead.heading.format and high <= low * _WIDEST_RATIO

    return [lead] if alone else list(filter(shares_axis, measures))[:MAX_SERIES]


def _sorted(numbers: list[float]) -> bool:
    return all(a >= b for a, b in pairwise(numbers)) or all(a <= b for a, b in pairwise(numbers))


def _scatter(measures: list[_Column], labels: list[_Column]) -> Chart | None:
    if len(measures) < 2:
        return None
    x, y = measures[:2]
    groups = (label.name for label in labels if 1 < label.distinct <= min(MAX_SERIES, len(label.cells) // 2))
    return Chart(
        kind="scatter",
        x=x.name,
        y=(y.name,),
        series=next(groups, ""),
        title=f"{title(y.name)} against {phrase(x.name)}",
    )
