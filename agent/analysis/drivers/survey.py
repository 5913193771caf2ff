"""A first look at a figure's rows: how many values each column has, and what kind of numbers are added up."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from agent.analysis.drivers.axes import Axis, Naming, plausible, sensible
from agent.analysis.drivers.cube import Shape
from agent.analysis.drivers.source import Read, Side, Source
from agent.analysis.drivers.sums import Aggregator
from agent.core.answer import Draft
from agent.metrics.dimensions import Dimension

_MAX_NARROW, _MAX_WIDE = 20, 4
_MAX_SURVEYED = 80
_SAMPLE_ROWS = 10_000
"""For each side."""
_LONGEST_AVERAGE = 50
"""Of the texts in a column that is not prose."""
_SMALL_COUNTS, _SMALL_MEAN = 0.01, 100


class Survey(NamedTuple):
    aggregator: Aggregator
    axes: list[Axis]
    rows: int | None
    """On both sides together. None if there are many."""
    left_out: list[str]
    """The near dimensions that there was no room for."""
    draft: Draft


def survey(source: Source, sides: Sequence[Side], chosen: Sequence[Dimension], naming: Naming) -> Survey:
    """One query, on the first rows of each side. `chosen` are taken whatever they hold."""
    figure = source.figure
    fixed = {each for side in sides for each in side.needs}
    candidates = list(chosen) or [each for each in plausible(figure) if each not in fixed][:_MAX_SURVEYED]
    read = source.read(_sample(source, sides, candidates))
    rows, later = (int(read.number(name) or 0) for name in ("n", "later"))
    counts = {each: int(read.number(f"d{at}") or 0) for at, each in enumerate(candidates)}
    if chosen:
        axes = [Axis.as_given(*each) for each in counts.items()]
    else:
        prose = {each for at, each in enumerate(candidates) if (read.number(f"l{at}") or 0) > _LONGEST_AVERAGE}
        counts = {each: count for each, count in counts.items() if each not in prose}
        axes = sensible(figure, counts, rows, naming, sums=source.measure.kind == "sum")
    narrow = [each for each in axes if not each.is_wide]
    wide = sorted((each for each in axes if each.is_wide), key=lambda each: not each.labels)
    left_out = [each.name for each in (*narrow[_MAX_NARROW:], *wide[_MAX_WIDE:]) if len(each.dimension.hops) < 2]
    is_whole = max(later, rows - later) < _SAMPLE_ROWS
    return Survey(
        _aggregator(source, read),
        narrow[:_MAX_NARROW] + wide[:_MAX_WIDE],
        rows if is_whole else None,
        left_out,
        read.draft,
    )


def _sample(source: Source, sides: Sequence[Side], candidates: Sequence[Dimension]) -> exp.Select:
    columns = [source.figure.column(each) for each in candidates]
    parts = [
        exp.select(f"{at} AS later", "part.*").from_(
            source.facts([side], candidates, columns).limit(_SAMPLE_ROWS, copy=False).subquery("part", copy=False)
        )
        for at, side in enumerate(sides)
    ]
    measures = [
        "COUNT(*) AS n",
        "SUM(later) AS later",
        "AVG(1e0 * ABS(NULLIF(x, 0))) AS mean",
        "MIN(NULLIF(x, 0)) AS low",
        "MAX(NULLIF(x, 0)) AS high",
        "MIN(w - x) AS room",
        "MAX(ABS(x - ROUND(x)) + ABS(w - ROUND(w))) AS fraction",
        "AVG(CASE WHEN x <= 0 THEN NULL WHEN x < 4 OR w - x < 4 THEN 1.0 ELSE 0.0 END) AS small",
    ]
    for at, each in enumerate(candidates):
        measures.append(f"COUNT(DISTINCT c{at}) + MAX(CASE WHEN c{at} IS NULL THEN 1 ELSE 0 END) AS d{at}")
        if each.kind == "text":
            measures.append(f"AVG(LENGTH(CAST(c{at} AS TEXT))) AS l{at}")
    return exp.select(*measures).from_(exp.union(*parts, distinct=False, copy=False).subquery("sampled", copy=False))


def _aggregator(source: Source, read: Read) -> Aggregator:
    measure, low, high = source.measure, read.number("low") or 0, read.number("high") or 0
    is_whole = measure.distinct or not read.number("fraction")
    # Money in cents is whole too, but is seldom a few cents.
    are_small = (read.number("small") or 0) >= _SMALL_COUNTS or (read.number("mean") or 0) <= _SMALL_MEAN
    are_counts = is_whole and low >= 0 and are_small
    events = measure.w is not None and are_counts and (read.number("room") or 0) >= 0 and measure.kind != "quantile"
    sizes = measure.kind in ("sum", "average", "quantile") and not events and (low != high or measure.kind != "sum")
    # Amounts are skewed, so the typical one lies below their mean.
    return Aggregator(source, Shape(measure.w is not None, sizes, events), (read.number("mean") or 1) * 0.7)
