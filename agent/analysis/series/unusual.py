"""Which periods lie outside the range that trend, season and holidays lead one to expect. It needs no extra."""

from dataclasses import dataclass
from datetime import date
from statistics import NormalDist

import numpy as np

from agent.analysis.series.expected import Expected, expected
from agent.analysis.series.holidays import holiday_effects
from agent.analysis.series.series import FEWEST, Series
from agent.analysis.series.spread import student

FALSE_ALARMS = 0.009
"""The share of ordinary periods that a check of the latest one is meant to call unusual."""
_FALSE_MARKS = 0.2
"""How many ordinary periods a search of many may be expected to mark."""


@dataclass(frozen=True)
class Point:
    start: date
    actual: float
    expected: float
    low: float
    high: float

    @property
    def is_unusual(self) -> bool:
        return not self.low <= self.actual <= self.high


@dataclass(frozen=True)
class Search:
    points: list[Point]
    yearly: bool
    """A yearly pattern was allowed for."""
    chance: float
    """That an ordinary period lies outside its range."""
    step: tuple[date, bool] | None
    """The period in which the level jumped and stayed, and whether it rose."""


def latest(series: Series) -> Point:
    """The last whole period, judged by those before it alone. This is what an alert checks. Raises TooLittleHistory."""
    last = len(series.values) - 1
    return search(series, last, last).points[-1]


def search(series: Series, first: int, last: int) -> Search:
    """From one place to another. The more periods, the wider the ranges, or some would be marked by chance."""
    series.require(FEWEST[series.grain] + 1, "to tell what is unusual")
    values = series.values
    usable = np.array([start not in series.estimated for start in series.starts])
    usable[-1] = False  # The end of a series pulls hardest on a trend.
    fit = expected(series, usable)
    chance = min(FALSE_ALARMS, _FALSE_MARKS / (last + 1 - first))
    residuals = fit.actual - fit.middle
    holidays = holiday_effects(series.starts, residuals, fit.deviation, first) if series.grain == "day" else {}
    reach = _reach(fit, chance) * fit.deviation * fit.doubt
    middle, step = fit.middle.copy(), None
    if fit.step:
        # A new level is unusual at first, and then it is what is expected.
        place, size = fit.step
        middle[place : place + (7 if series.grain == "day" else 2)] -= size
        step = (series.starts[place], size > 0) if first <= place <= last else None
    low, high = middle - reach, middle + reach
    for at, effects in holidays.items():
        if len(effects) > 1 and np.ptp(effects) < 4 * fit.deviation and series.starts[at].weekday() < 5:
            middle[at] += effects.mean()
            low[at], high[at] = middle[at] + np.array([-1, 1]) * reach[at] * np.sqrt(1 + 1 / len(effects))
        else:
            # It may have been chance, or not show on a weekend, so an ordinary figure stays within the range.
            low[at] += min(0, effects.min() * 1.25)
            high[at] += max(0, effects.max() * 1.25)
    middle, low, high = (fit.restore(each) for each in (middle, low, high))
    if np.all(values == values.round()):
        # A count that is nearly always the same may still be one more or less.
        low, high = np.minimum(low, middle - 1.001), np.maximum(high, middle + 1.001)
    if values[usable].min() >= 0:
        middle, low = np.maximum(middle, 0), np.maximum(low, 0)
    points = [
        Point(series.starts[at], *(float(each[at]) for each in (values, middle, low, high)))
        for at in range(first, last + 1)
        if series.starts[at] not in series.estimated
    ]
    return Search(points, fit.yearly, chance, step)


def _reach(fit: Expected, chance: float) -> float:
    """Student's t in standard deviations, widened for a series whose past shows more large surprises than that."""
    surprises = abs(fit.actual - fit.middle)[:-1] / fit.deviation
    tails = np.quantile(surprises, 0.93) / NormalDist().inv_cdf(0.965) if len(surprises) >= 50 else 1
    return student(1 - chance / 2, fit.freedom) * (float(tails) if tails > 1.2 else 1)
