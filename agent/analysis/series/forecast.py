"""A forecast with its range, tested on the series' own past."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agent.analysis.series import methods
from agent.analysis.series.series import FEWEST, SEASONS, Numbers, Series, TooLittleHistory
from agent.analysis.series.spread import Trial, covariance, student
from agent.metrics.grains import Grain
from agent.text.inflection import counted

LEVEL = 0.8
"""How often a range is meant to hold the outcome."""
FURTHEST: dict[Grain, int] = {"day": 100, "week": 60, "month": 26, "quarter": 12, "year": 5}
_TRIALS = 12
_CLEARLY_BETTER = 0.8
"""One method takes the place of their average only if its error is less than this share of the average's."""


class Estimate(NamedTuple):
    middle: float
    low: float
    high: float


@dataclass(frozen=True)
class Forecast:
    path: Numbers
    """For each period after the last whole one."""
    covariance: Numbers
    reach: float
    """How many standard deviations the range extends to each side."""
    floors: Numbers
    ceiling: float
    method: str
    """Empty if it repeats the last cycle, which did clearly better than any."""
    seasonal: bool
    trials: int
    error: float
    """The trials' absolute errors as a share of the actual figures."""
    naive_error: float
    naive_season: int

    def total(self, first: int, last: int) -> Estimate:
        """Of the periods at these places in `path`. It is narrower than the sum of their ranges, as errors cancel."""
        span = slice(first, last + 1)
        middle, width = self.path[span].sum(), self.reach * np.sqrt(self.covariance[span, span].sum())
        ends = np.clip([middle, middle - width, middle + width], self.floors[span].sum(), self.ceiling)
        return Estimate(*map(float, ends))

    def at(self, place: int) -> Estimate:
        return self.total(place, place)


def forecast(series: Series, steps: int, ceiling: float = np.inf) -> Forecast:
    """`ceiling` is what a share cannot pass. Raises TooLittleHistory, and Refused if the library is missing."""
    methods.require_library()
    values, grain, season = series.values, series.grain, SEASONS[series.grain]
    series.require(FEWEST[grain], "for a forecast")
    if steps > (most := min(FURTHEST[grain], len(values) // 2 + 1)):
        raise TooLittleHistory(
            f"That is {counted(steps, grain)} ahead, and with {counted(len(values), f'whole {grain}')} of history I "
            f"forecast at most {most}. Ask about a nearer date{', or by month' * (grain in ('day', 'week'))}."
        )
    floor = 0 if values.min() >= 0 else -np.inf
    paths, seasonal = methods.predict(values, steps, season)
    origins = _origins(len(values), steps, season if seasonal else 1)
    actual = [values[origin : origin + steps] for origin in origins]
    tried = [
        np.maximum(methods.predict(values[:at], len(each), season)[0], floor)
        for at, each in zip(origins, actual, strict=True)
    ]
    if 1 < season <= origins[0]:
        paths = np.vstack([paths, methods.naive(values, steps, season)])
        tried = [
            np.vstack([each, methods.naive(values[:at], each.shape[1], season)])
            for at, each in zip(origins, tried, strict=True)
        ]
    misses = np.abs(np.hstack(tried) - np.hstack(actual)).sum(axis=1)
    best = int(misses.argmin()) if misses.min() < _CLEARLY_BETTER * misses[0] else 0
    path, ahead = _from_today(series, np.maximum(paths[best], floor))
    trials = [
        Trial(outcome - guess[best], _sizes(values[:origin], guess[best], values))
        for origin, guess, outcome in zip(origins, tried, actual, strict=True)
    ]
    floors = np.full(steps, floor, dtype=float)
    if series.measure == "flow" and floor == 0:
        floors[0] = max(series.so_far or 0, 0)
    plain = {
        cycle: sum(
            abs(methods.naive(values[:at], len(each), cycle) - each).sum()
            for at, each in zip(origins, actual, strict=True)
        )
        for cycle in (1, *[season] * (origins[0] >= season))
    }
    size = np.abs(np.hstack(actual)).sum() or 1
    return Forecast(
        path=np.maximum(path, floors),
        covariance=covariance(trials, ahead, _sizes(values, path, values)),
        reach=student((1 + LEVEL) / 2, len(trials)),
        floors=floors,
        ceiling=ceiling if values.max() <= ceiling else np.inf,
        method=(*methods.METHODS, "")[best],
        seasonal=seasonal,
        trials=len(trials),
        error=float(misses[best] / size),
        naive_error=float(min(plain.values()) / size),
        naive_season=min(plain, key=plain.__getitem__),
    )


def _origins(count: int, steps: int, season: int) -> list[int]:
    """How much history each trial gets. Where there is enough, each sees the season as the forecast does."""
    earliest = max(count // 2, min(2 * season, count - 8), count - max(2 * _TRIALS, 3 * steps))
    return sorted({round(each) for each in np.linspace(earliest, count - 1, _TRIALS)})


def _sizes(before: Numbers, path: Numbers, whole: Numbers) -> Numbers:
    if whole.min() < 0 or not whole.any():
        return np.ones(len(path))
    return np.asarray(np.maximum(path, max(before[-12:].mean() / 3, whole.mean() / 20)))


def _from_today(series: Series, path: Numbers) -> tuple[Numbers, Numbers]:
    """A balance is known in the middle of a period too, so only the rest of that period is forecast."""
    ahead = np.arange(1.0, len(path) + 1)
    if series.measure != "balance" or series.so_far is None or series.grain == "day":
        return path, ahead
    last = series.values[-1]
    return path + series.so_far - (last + series.elapsed * (path[0] - last)), ahead - series.elapsed
