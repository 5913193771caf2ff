"""The figure and some slices of it over time: through both periods, and in earlier comparisons of the same kind."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np
from sqlglot import exp

from agent.analysis.drivers.comparison import Pair, Timing, holds, length, pieces, runs
from agent.analysis.drivers.contrasts import deviations
from agent.analysis.drivers.cube import Floats, Mask, Shape, Sum
from agent.analysis.drivers.noise import strength
from agent.analysis.drivers.source import Side
from agent.analysis.drivers.sums import Aggregator
from agent.calendar.calendar import Calendar
from agent.calendar.periods import Period
from agent.core.errors import BadQuery
from agent.metrics.dimensions import Dimension
from agent.metrics.grains import start_of

LEAST_COMPARISONS = 4
_LEAST_BUCKET_PAIRS = 6
_BASELINE = 3
_MAX_SEPARATE = 6
"""Earlier comparisons, for a figure whose rows must be read anew for each period."""
_MAX_DAYS = 1500
"""Up to here, history is read day by day, which is the simplest query."""
_CLEARLY_BETTER = 9.0


@dataclass(frozen=True)
class History:
    timing: Timing
    shape: Shape
    spans: list[Period]
    """They do not overlap, unless `is_divisible` is false."""
    is_divisible: bool
    """A period's sums are those of its parts."""
    positions: np.ndarray
    """By row, its span."""
    flags: Mask
    """By condition and row."""
    sums: Floats
    """By `Sum` and row."""

    def over(self, periods: Sequence[Period], rows: Mask | None = None) -> Floats:
        """By `Sum` and period."""
        weights = self.sums if rows is None else self.sums * rows
        by_span = np.array([np.bincount(self.positions, each, len(self.spans)) for each in weights])
        within = [[holds(one, span) if self.is_divisible else one == span for one in periods] for span in self.spans]
        return np.asarray(by_span @ np.array(within, dtype=float).reshape(len(self.spans), len(periods)))

    def of(self, pairs: Sequence[Pair], rows: Mask | None = None) -> Floats:
        """By side, `Sum` and pair."""
        return np.array([self.over([pair[side] for pair in pairs], rows) for side in (0, 1)])

    def covered(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Those with rows on both sides, and not from when the data begins, which is seldom at a period's start."""
        filled = [span for span, rows in zip(self.spans, self.over(self.spans)[Sum.N], strict=True) if rows]
        begins = min(filled, default=None)
        has_rows = np.asarray((self.of(pairs)[:, Sum.N] > 0).all(axis=0))
        is_cut = begins is not None and begins != min(self.spans)
        return [
            pair
            for pair, full in zip(pairs, has_rows, strict=True)
            if full and not (is_cut and begins and min(pair).start <= begins.start)
        ]

    def past(self, inside: Mask, rest: Mask) -> Floats | None:
        """By `Test`, a slice's deviations when nothing was asked about. With no history, from one day to the next."""
        pairs = self.covered(self.timing.earlier())
        if len(pairs) < LEAST_COMPARISONS:
            steps = [list(pairwise(self.buckets(period)))[::2] for period in self.timing.pair]
            pairs = self.covered([*steps[0], *steps[1]])
            if len(pairs) < _LEAST_BUCKET_PAIRS:
                return None
        return deviations(self.of(pairs, inside), self.of(pairs, rest), self.shape)

    def at_length(self, inside: Mask, rest: Mask) -> Floats | None:
        """By `Test`, a slice's deviations with some earlier periods added to the one before, which steadies that."""
        earlier = [self.timing.pair, *self.covered(self.timing.earlier()[:_BASELINE])]
        if not earlier[1:]:
            return None

        def sums(rows: Mask) -> Floats:
            before, after = self.of(earlier, rows)
            return np.array([before.sum(axis=1, keepdims=True), after[:, :1]])

        return deviations(sums(inside), sums(rest), self.shape)[:, 0]

    def year_ago(self, inside: Mask, rest: Mask) -> Floats | None:
        """By `Test`."""
        pairs = self.covered(list(filter(None, [self.timing.year_ago()])))
        return deviations(self.of(pairs, inside), self.of(pairs, rest), self.shape)[:, 0] if pairs else None

    def buckets(self, period: Period) -> list[Period]:
        return [each for each in self.timing.buckets() if holds(period, each)] if self.is_divisible else []

    def since(self, inside: Mask, rest: Mask, tests: Mask) -> date | None:
        """When a slice parted from the rest, if that is clearly another time than the start of the later period."""
        before, after = self.timing.pair
        buckets = [*self.buckets(before), *self.buckets(after)]
        if len(buckets) < LEAST_COMPARISONS or before.end > after.start or length(after) < length(buckets[0]) * 2:
            return None

        def parted(rows: Mask) -> Floats:
            so_far = self.over(buckets, rows).cumsum(axis=1)
            return np.array([so_far[:, :-1], so_far[:, -1:] - so_far[:, :-1]])

        evidence = strength(deviations(parted(inside), parted(rest), self.shape) * tests[:, None])
        best, usual = int(np.argmax(evidence)), evidence[len(self.buckets(before)) - 1]
        return buckets[best + 1].start if evidence[best] > usual * 1.1 + _CLEARLY_BETTER else None


def read_history(
    aggregator: Aggregator, timing: Timing, dimensions: Sequence[Dimension] = (), conditions: Sequence[exp.Expr] = ()
) -> History:
    """One query."""
    source = aggregator.source
    is_divisible = source.is_dated and not source.measure.distinct
    earlier = timing.earlier()[: None if source.is_dated else _MAX_SEPARATE]
    periods = [each for pair in (timing.pair, *earlier, timing.year_ago() or ()) for each in pair]
    spans = pieces([*periods, *timing.buckets()]) if is_divisible else sorted(set(periods))
    flags = [exp.case().when(each, "1").else_("0") for each in conditions]
    if is_divisible and timing.in_days and not source.ticks and sum(length(each).days for each in spans) <= _MAX_DAYS:
        day = start_of(source.figure.time_column(), "day", Calendar(source.today), source.figure.dialect)
        grouped = aggregator.grouped([Side(each) for each in runs(spans)], dimensions, [*flags, day])
        starts = [each.start.isoformat() for each in spans]
        positions = [max(bisect_right(starts, str(each)[:10]) - 1, 0) for each in grouped.keys.pop()]
    else:
        grouped = aggregator.grouped([Side(each) for each in spans], dimensions, flags)
        positions = grouped.sides
    if grouped.truncated:
        raise BadQuery("The figure's history does not fit in the database's `max_rows`. Have that raised.")
    marks = np.array(grouped.keys, dtype=bool).reshape(len(flags), len(positions))
    return History(
        timing, aggregator.shape, spans, is_divisible, np.array(positions, dtype=np.intp), marks, grouped.sums
    )
