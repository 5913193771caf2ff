"""Which chart suits a result. The description names columns only, so nothing a model wrote is ever run."""

import math
from collections.abc import Callable, Sequence
from datetime import timedelta
from itertools import pairwise

from agent.answers.shapes import (
    Column,
    as_steps,
    columns_of,
    cross_of,
    drawable,
    is_sorted,
    never_rises,
    totals_among,
    with_full_names,
)
from agent.core.answer import Chart, ChartKind
from agent.core.table import ResultTable
from agent.text.formats import phrase, title
from agent.text.words import words

MAX_SERIES = 8
"""Also the most slices of a pie: more colours than this cannot be told apart."""
MAX_BARS = 30
MAX_STAGES = 12
MAX_POINTS = 5000

_WIDEST_RATIO = 20
"""A measure this many times smaller than another would lie flat along a shared axis."""
_NEEDS: dict[ChartKind, str] = {
    "pie": f"2 to {MAX_SERIES} slices, none negative",
    "scatter": f"2 to {MAX_POINTS:,} rows, each with two numbers",
    "stacked": "a number by two labels, or a label and several numbers in one unit",
    "waterfall": f"2 to {MAX_BARS} signed changes that lead from the opening total to the closing one",
    "funnel": f"2 to {MAX_STAGES} stages in order, none larger than the one before",
    "heatmap": "a number by two labels, or a label and several numbers in one unit",
    "two_axes": "a label and two numbers",
    "range": "a date, a number, and a low and a high bound",
}


def needs(kind: ChartKind) -> str:
    """What a result must hold to be drawn so."""
    return _NEEDS.get(kind, f"2 to {MAX_POINTS:,} rows, each with its own label and a number")


def as_drawn(table: ResultTable) -> ResultTable:
    return with_full_names(as_steps(table))


def chart_for(table: ResultTable, kind: ChartKind | None = None) -> Chart | None:
    """A chart of the given kind, or of the best one. None if the result's shape does not suit."""
    if len(set(table.names)) < len(table.names) or (len(table.rows) == 1 and kind not in ("waterfall", "funnel")):
        return None
    drawn = as_drawn(table)
    if not 2 <= len(drawn.rows) <= MAX_POINTS:
        return None
    chart = _FITS.get(kind, _plain)(_Shape(drawn), kind) if kind else _best(_Shape(drawn))
    if chart and len(table.rows) == 1:
        first, last = (phrase(str(drawn.rows[end][0])) for end in (0, -1))
        return chart.model_copy(update={"title": f"From {first} to {last}"})
    return chart


def left_out(chart: Chart, table: ResultTable) -> list[str]:
    """The result's figures that the chart does not draw, as they are called in a sentence."""
    columns = columns_of(as_steps(table))
    drawn = [column for column in columns if column.name in chart.y]
    # A cohort's counts are behind its shares, a funnel works out its own shares, and a stack is its total.
    if chart.kind == "range" or (chart.kind == "heatmap" and any(column.share for column in drawn)):
        return []
    return [
        phrase(column.name)
        for column in columns
        if column.name not in (chart.x, chart.series, *chart.y)
        and (column.measure or any(isinstance(cell, timedelta) for cell in column.cells))
        and not (chart.kind == "funnel" and column.share)
        and not (chart.kind == "stacked" and _is_sum_of_others(column, drawn))
    ]


def wants_chart(table: ResultTable) -> bool:
    """Whether a chart says more than the table does: a trend, or a comparison of several things."""
    if table.truncated or (chart := chart_for(table)) is None:
        return False
    if chart.kind not in ("bar", "line"):
        return chart.kind != "scatter"
    differ = len({row[table.names.index(name)] for row in table.rows for name in chart.y}) > 1
    return len(table.headings) <= 3 and (chart.kind == "line" or (differ and 4 <= len(table.rows) <= MAX_BARS))


class _Shape:
    def __init__(self, table: ResultTable) -> None:
        self.rows = len(table.rows)
        columns = columns_of(table)
        self.figures = [column for column in columns if column.measure]
        self.names = [column for column in columns if not column.measure]
        self.labels, self.measures = self.names, self.figures
        if not self.names and len(self.figures) > 1 and self.figures[0].distinct == self.rows:
            # A count by rating or by size: the first number is the category.
            self.labels, self.measures = self.figures[:1], self.figures[1:]
        self.cross = cross_of(table)
        self.x, self.series = _axes(self.labels, self.rows, MAX_SERIES) if self.measures else (None, None)
        self.only_label = None if self.series else self.x


def _best(shape: _Shape) -> Chart | None:
    """The special kinds are chosen only where the result can hardly be anything else."""
    x, cross = shape.x, shape.cross
    band = _range(shape, "range")
    if band and {"low", "lower"} & set(words(band.bounds[0])) and {"high", "upper"} & set(words(band.bounds[1])):
        return band
    if cross and cross.filled >= 0.5 and (cross.of_cohorts or x is None or _crowded(x, shape.rows)):
        return _heatmap(shape, "heatmap")
    if x is None:
        return _scatter(shape, "scatter")
    if shape.series and _are_shares(x, shape.measures[-1]):
        return _stacked(shape, "stacked")
    steps = shape.measures[-1].numbers
    is_bridge = len(steps) > 3 and min(steps) < 0 and not x.time and totals_among(steps)
    if is_bridge and (bridge := _waterfall(shape, "waterfall")):
        return bridge
    if {"stage", "step"} & set(words(x.name)) and shape.rows > 2 and (funnel := _funnel(shape, "funnel")):
        return funnel if shape.measures[0].heading.format == "plain" else _plain(shape, "bar")
    is_trend = x.time and x.distinct > 3
    if is_trend and len(shape.measures) == 2 and len(_comparable(shape.measures)) == 1 and not shape.series:
        return _two_axes(shape, "two_axes")
    return _plain(shape, "line" if is_trend else "bar")


def _crowded(x: Column, rows: int) -> bool:
    return not x.time and rows > MAX_BARS


def _are_shares(x: Column, measure: Column) -> bool:
    whole = {"percent": 100, "fraction": 1}.get(measure.heading.format)
    sums = dict.fromkeys(x.keys, 0.0)
    for key, cell in zip(x.keys, measure.cells, strict=True):
        sums[key] += drawable(cell) or 0
    return whole is not None and all(math.isclose(each, whole, rel_tol=0.02) for each in sums.values())


def _described(kind: ChartKind, x: Column, y: Sequence[Column], series: Column | None = None) -> Chart:
    named = [phrase(column.name) for column in y]
    measured = " and ".join(named) if len(y) < 3 else f"{', '.join(named[:2])} and {'more' if y[3:] else named[2]}"
    by = " and ".join(phrase(column.name) for column in (x, series) if column)
    return Chart(
        kind=kind,
        x=x.name,
        y=tuple(column.name for column in y),
        series=series.name if series else "",
        title=f"{measured[:1].upper()}{measured[1:]} by {by}",
    )


def _plain(shape: _Shape, kind: ChartKind) -> Chart | None:
    x, series = shape.x, shape.series
    if x is None:
        return None
    y = [_lead(shape.measures)] if series or kind == "pie" else _comparable(shape.measures)
    if kind == "pie" and (series or x.distinct > MAX_SERIES or min(y[0].numbers) < 0 or not any(y[0].numbers)):
        return None
    return _described(kind, x, y, series)


def _scatter(shape: _Shape, kind: ChartKind) -> Chart | None:
    if len(shape.figures) < 2:
        return None
    x, y = shape.figures[:2]
    groups = (label.name for label in shape.names if 1 < label.distinct <= min(MAX_SERIES, shape.rows // 2))
    return Chart(
        kind=kind,
        x=x.name,
        y=(y.name,),
        series=next(groups, ""),
        title=f"{title(y.name)} against {phrase(x.name)}",
    )


def _stacked(shape: _Shape, kind: ChartKind) -> Chart | None:
    """Any number of series will do, since the smallest can be added up."""
    x, series = (shape.x, shape.series) if shape.x else _axes(shape.labels, shape.rows, MAX_POINTS)
    if x is None or not shape.measures:
        return None
    if series:
        return _described(kind, x, shape.measures[-1:], series)
    alike = _in_one_unit(shape.measures)
    parts = [column for column in alike if len(alike) < 3 or not _is_sum_of_others(column, alike)] or alike
    return _described(kind, x, parts[:MAX_SERIES]) if len(parts) > 1 else None


def _in_one_unit(measures: list[Column]) -> list[Column]:
    formats = [column.heading.format for column in measures]
    return [column for column in measures if column.heading.format == max(formats, key=formats.count)]


def _is_sum_of_others(total: Column, columns: list[Column]) -> bool:
    rows = zip(total.cells, *(column.cells for column in columns if column is not total), strict=True)
    numbers = ([drawable(cell) or 0 for cell in row] for row in rows)
    return all(math.isclose(own, sum(others), rel_tol=1e-3) for own, *others in numbers)


def _waterfall(shape: _Shape, kind: ChartKind) -> Chart | None:
    x = shape.only_label
    whole = [column for column in shape.measures if len(column.numbers) > 1]
    if x is None or not whole or shape.rows > MAX_BARS + 2:
        return None
    bridges = (column for column in whole if totals_among(column.numbers))
    y = next(bridges, None) or next((column for column in whole if min(column.numbers) < 0), whole[-1])
    first, *changes, last = y.numbers
    has_totals = changes and first * last > 0 and min(abs(first), abs(last)) > sum(map(abs, changes))
    # Totals that the changes do not join would be drawn as two more changes.
    return None if has_totals and not totals_among(y.numbers) else _described(kind, x, [y])


def _funnel(shape: _Shape, kind: ChartKind) -> Chart | None:
    counts = [column.numbers for column in shape.measures if not column.share and len(column.numbers) == shape.rows]
    if len(counts) > 2 and all(map(never_rises, zip(*counts, strict=True))):
        return _plain(shape, "bar")  # The stages are its columns, and each row is a funnel of its own.
    narrowing = (
        column
        for column in shape.measures
        if len(column.numbers) == shape.rows and never_rises(column.numbers) and column.numbers[0] > 0
    )
    x, y = shape.only_label, next(narrowing, None)
    return _described(kind, x, [y]) if x and y and y.numbers[-1] >= 0 and shape.rows <= MAX_STAGES else None


def _heatmap(shape: _Shape, kind: ChartKind) -> Chart | None:
    if cross := shape.cross:
        by = f"{title(cross.figures[-1].name)} by {phrase(cross.down.name)} and {phrase(cross.across.name)}"
        down, across = cross.down, cross.across
        if down.time and not (across.time or across.whole):
            down, across = across, down
        return _described(kind, across, cross.figures[-1:], down).model_copy(update={"title": by})
    alike = _in_one_unit(shape.measures)
    return _described(kind, shape.only_label, alike) if shape.only_label and len(alike) > 1 else None


def _two_axes(shape: _Shape, kind: ChartKind) -> Chart | None:
    if shape.only_label is None or len(shape.measures) < 2:
        return None
    first, *others = shape.measures
    second = next((column for column in others if not _share_axis(first, column)), others[0])
    # The first is drawn as bars, which suit an amount better than a rate.
    pair = sorted((first, second), key=lambda column: column.share)
    return _described(kind, shape.only_label, pair)


def _range(shape: _Shape, kind: ChartKind) -> Chart | None:
    """The bounds are two neighbouring figures, of which the first is never above the second."""
    x = shape.only_label
    if x is None or not x.time:
        return None
    pairs = [pair for pair in pairwise(shape.measures) if _never_above(*pair)]
    named = [pair for pair in pairs if {"low", "lower", "min"} & set(words(pair[0].name))]
    for low, high in named or pairs[::-1]:
        others = [each for each in shape.measures if each is not low and each is not high]
        if lines := [each for each in others if each.heading.format == high.heading.format]:
            chart = _described(kind, x, lines[:2])
            return chart.model_copy(update={"bounds": (low.name, high.name)})
    return None


def _never_above(low: Column, high: Column) -> bool:
    ends = zip(map(drawable, low.cells), map(drawable, high.cells), strict=True)
    return all(a is b is None or (a is not None and b is not None and a <= b) for a, b in ends)


_FITS: dict[ChartKind, Callable[[_Shape, ChartKind], Chart | None]] = {
    "scatter": _scatter,
    "stacked": _stacked,
    "waterfall": _waterfall,
    "funnel": _funnel,
    "heatmap": _heatmap,
    "two_axes": _two_axes,
    "range": _range,
}


def _axes(labels: list[Column], rows: int, most_series: int) -> tuple[Column | None, Column | None]:
    """The column along the axis, and the one that splits it into series. Each row must be a mark of its own."""
    ranked = sorted(labels, key=lambda column: (column.identifier, not column.time, -column.distinct))
    if ranked and not ranked[0].time:
        ranked.sort(key=lambda column: (column.identifier, column.distinct < rows))
    for x in ranked:
        if x.distinct == rows:
            return x, None
        for series in ranked:
            few = series is not x and 1 < series.distinct <= most_series and x.distinct > 1
            if few and len(set(zip(x.keys, series.keys, strict=True))) == rows:
                return x, series
    return None, None


def _lead(measures: list[Column]) -> Column:
    """The measure that the rows are sorted by, else the last."""
    return next((column for column in measures if is_sorted(column.numbers)), measures[-1])


def _comparable(measures: list[Column]) -> list[Column]:
    lead = _lead(measures)
    return [column for column in measures if _share_axis(lead, column)][:MAX_SERIES]


def _share_axis(one: Column, other: Column) -> bool:
    low, high = sorted(max(map(abs, column.numbers)) for column in (one, other))
    return one.heading.format == other.heading.format and high <= low * _WIDEST_RATIO
