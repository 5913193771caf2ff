"""What a series was expected to be, from its trend and seasons, fitted so that its outliers have no say."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from agent.analysis.series.series import SEASONS, Numbers, Series

Mask = NDArray[np.bool_]
_Scale = tuple[Numbers, Numbers, Callable[[Numbers], Numbers]]

_OUTLIER = 3.3
"""Standard deviations."""
_STEP = 16
"""How many variances a jump in the level must explain."""
_PER_YEAR = {"day": 365.25, "week": 365.25 / 7, "month": 12, "quarter": 4, "year": 1}
_MEMORIES = np.array([(0, 0), *product((0.1, 0.3, 0.6, 1), (0.4, 0.7, 0.9, 1))]).T
"""How much of a surprise carries into the next period, and how much of what is carried lasts each period."""


@dataclass(frozen=True)
class Expected:
    """On a scale on which the noise is even: the figures themselves, their roots or their logarithms."""

    actual: Numbers
    middle: Numbers
    deviation: float
    doubt: Numbers
    """For each period, the factor by which not knowing the trend and seasons exactly adds to the deviation."""
    freedom: int
    restore: Callable[[Numbers], Numbers]
    yearly: bool
    score: float
    """The Bayesian information criterion. Lower is better."""
    design: Numbers
    step: tuple[int, float] | None = None
    """The place at which the level jumped and stayed, and by how much."""


@dataclass(frozen=True)
class _Regressors:
    matrix: Numbers
    always: list[int]
    options: tuple[list[list[int]], ...]
    """Sets of columns for the yearly pattern, the trend and the turn of the month, each starting with none."""

    def columns(self, picked: list[list[int]]) -> list[int]:
        return [*self.always, *(column for each in picked for column in each)]


def expected(series: Series, usable: Mask) -> Expected:
    """Fitted to the `usable` periods alone, with as much trend and season as they support."""
    values = series.values
    least, shift = values[usable].min(), values[usable].mean() / 100
    offered = _regressors(series, int(usable.sum()))
    scales: list[_Scale] = [(values, np.zeros(len(values)), lambda each: each)]
    if least >= 0 and np.median(values[usable]) > 0:
        roots = np.sqrt(np.maximum(values, 0) + shift)
        scales.append((roots, -np.log(2 * roots), lambda each: np.maximum(each, 0) ** 2 - shift))
    if least > 0:
        logs = np.log(np.maximum(values, least / 1000))
        scales.append((logs, -logs, np.exp))
    fit, scale = min(((_fitted(*scale, offered, usable), scale) for scale in scales), key=lambda pair: pair[0].score)
    return _with_memory(_with_step(fit, scale, offered, usable), usable)


def _with_step(fit: Expected, scale: _Scale, offered: _Regressors, usable: Mask) -> Expected:
    """A trend bends to follow a sudden change of level, and would so hide it."""
    design, bound = fit.design * usable[:, None], 2 * _OUTLIER * fit.deviation
    misses = np.clip(fit.actual - fit.middle, -bound, bound) * usable
    misses -= design @ (_inverse(design) @ (design.T @ misses))
    after, sums, overlap = (np.cumsum(each[::-1], axis=0, dtype=np.float64)[::-1] for each in (usable, misses, design))
    unexplained = after - ((overlap @ _inverse(design)) * overlap).sum(axis=1)
    gains = sums**2 / np.maximum(unexplained, 0.1) * ((after >= 3) & (after <= after[0] - 3))
    place = int(gains.argmax())
    if gains[place] < _STEP * fit.deviation**2:
        return fit
    since, count = np.arange(len(usable)) >= place, offered.matrix.shape[1]
    more = replace(offered, matrix=np.column_stack([offered.matrix, since]), always=[count, *offered.always])
    stepped = _fitted(*scale, more, usable)
    size = float((_inverse(stepped.design) @ (stepped.design.T @ stepped.middle))[0])
    stayed = ((stepped.actual - stepped.middle) * np.sign(size) > -abs(size) / 2)[since & usable]
    is_step = stepped.score < fit.score and abs(size) > 2 * stepped.deviation and stayed.mean() > 0.75
    return replace(stepped, step=(place, size)) if is_step else fit


def _regressors(series: Series, known: int) -> _Regressors:
    count, grain = len(series.values), series.grain
    at, year = np.arange(count), _PER_YEAR[grain]
    columns: list[Numbers] = []

    def add(*more: Numbers) -> list[int]:
        columns.extend(more)
        return list(range(len(columns) - len(more), len(columns)))

    line = at / count
    always = add(line, *(np.eye(7)[at % 7].T if grain == "day" else [np.ones(count)]))
    bends = add(*(np.maximum(line - each / 16, 0) for each in range(1, 16)))
    pieces = [each for each in (2, 4, 8, 16) if count / each >= (28 if grain == "day" else 8)]
    trends = [[], add(line**2), *(bends[16 // each - 1 :: 16 // each] for each in pieces)]
    seasons: list[list[int]] = [[]]
    if grain in ("month", "quarter") and known >= 2 * year:
        seasons.append(add(*np.eye(SEASONS[grain])[at % SEASONS[grain]].T[1:]))
    if grain not in ("quarter", "year") and known >= 1.5 * year:
        waves = add(*(wave(2 * np.pi * at * each / year) for each in range(1, 11) for wave in (np.sin, np.cos)))
        seasons += [waves[: 2 * each] for each in ((1, 2) if grain == "month" else (1, 2, 4, 10))]
    month_ends: list[list[int]] = [[]]
    if grain == "day" and known >= 120:
        firsts = np.array([day.day == 1 for day in (*series.starts, series.after(1))], dtype=float)
        month_ends.append(add(firsts[:-1], firsts[1:]))
    return _Regressors(np.column_stack(columns), always, (seasons, trends, month_ends))


def _fitted(
    values: Numbers, stretch: Numbers, restore: Callable[[Numbers], Numbers], offered: _Regressors, usable: Mask
) -> Expected:
    """`stretch` is the logarithm of the scale's slope at each value, which makes scores on different scales compare."""
    picked: list[list[int]] = [[] for _ in offered.options]
    chosen = offered.always
    kept, floor = usable, 1e-7 * (abs(values[usable]).max() or 1)
    for _ in range(2):
        residuals = values - _resistant(offered.matrix[:, chosen], values, usable)
        kept = usable & (abs(residuals) <= _cutoff(residuals[usable], len(chosen)) + floor)
        picked = _improved(picked, offered, values, kept, floor)
        chosen = offered.columns(picked)
    design = offered.matrix[:, chosen]
    for _ in range(2):
        inverse = _inverse(design[kept])
        middle = design @ (inverse @ (design[kept].T @ values[kept]))
        leverage = ((design @ inverse) * design).sum(axis=1)
        freedom = max(int(kept.sum()) - design.shape[1], 1)
        deviation = max(float(np.sqrt(((values - middle)[kept] ** 2).sum() / freedom)), floor)
        doubt = np.sqrt(np.where(kept, 1, 1 + leverage))
        kept = usable & (abs(values - middle) <= (_OUTLIER + 10 / freedom) * deviation * doubt)
    surprise = np.minimum(((values - middle) / deviation) ** 2, _OUTLIER**2)[usable].sum()
    # An outlier would otherwise decide the scale, by how far each one stretches it.
    slopes = np.where(kept, stretch, np.median(stretch[kept]))[usable].sum()
    score = usable.sum() * 2 * np.log(deviation) + surprise - 2 * slopes + design.shape[1] * np.log(usable.sum())
    return Expected(values, middle, deviation, doubt, freedom, restore, bool(picked[0]), float(score), design)


def _inverse(design: Numbers) -> Numbers:
    return np.asarray(np.linalg.inv(design.T @ design + 1e-9 * np.eye(design.shape[1])))


def _resistant(design: Numbers, values: Numbers, usable: Mask) -> Numbers:
    """Huber's regression."""
    weights = usable.astype(float)
    for _ in range(5):
        weighted = design * weights[:, None]
        middle = design @ np.linalg.solve(weighted.T @ design + 1e-9 * np.eye(design.shape[1]), weighted.T @ values)
        misses = abs(values - middle)
        bend = 2 * np.median(misses[usable]) + 1e-300
        weights = usable * bend / np.maximum(misses, bend)
    return np.asarray(middle)


def _cutoff(residuals: Numbers, fitted: int) -> float:
    """Of a figure that is mostly zero, half the residuals are too, and its few other values are no outliers."""
    typical = max(np.median(abs(residuals)) * 1.4826, np.quantile(abs(residuals), 0.85) / 1.44)
    return float(_OUTLIER * typical * len(residuals) / (len(residuals) - fitted))


def _improved(
    picked: list[list[int]], offered: _Regressors, values: Numbers, kept: Mask, floor: float
) -> list[list[int]]:
    """Each option in turn, by the Bayesian information criterion as corrected for short series."""
    matrix, centred, count = offered.matrix[kept], values[kept] - values[kept].mean(), int(kept.sum())
    gram, moments = matrix.T @ matrix + 1e-9 * np.eye(matrix.shape[1]), matrix.T @ centred

    def criterion(choice: list[list[int]]) -> float:
        columns = np.array(offered.columns(choice))
        if (spare := count - len(columns) - 1) < count / 3:
            return np.inf
        explained = moments[columns] @ np.linalg.solve(gram[columns][:, columns], moments[columns])
        left = max(centred @ centred - explained, 0) / count + floor**2
        return float(count * np.log(left) + len(columns) * np.log(count) * count / spare)

    for at, options in enumerate(offered.options):
        picked = min(([*picked[:at], option, *picked[at + 1 :]] for option in options), key=criterion)
    return picked


def _with_memory(fit: Expected, usable: Mask) -> Expected:
    """Where good periods follow good ones, each is expected to be somewhat like those just before it."""
    residuals, (gains, lasting) = fit.actual - fit.middle, _MEMORIES
    bound = _OUTLIER * fit.deviation
    ordinary = np.where(usable & (abs(residuals) < bound), residuals / fit.deviation, 0)
    if ordinary[1:] @ ordinary[:-1] < 2 * np.sqrt(len(ordinary)):
        return fit
    carried, level = np.zeros((len(residuals), len(gains))), np.zeros(len(gains))
    for at, residual in enumerate(residuals):
        carried[at] = level = level * lasting
        miss = residual - level
        # One outlier moves nothing, but a second on the same side is the start of a new level.
        goes_on = at and residuals[at - 1] * residual > 0 and abs(residuals[at - 1]) > bound
        level = level + usable[at] * gains * np.where((abs(miss) < bound) | goes_on, miss, 0)
    kept = usable & (abs(residuals) < bound)
    spreads = np.minimum((residuals[:, None] - carried)[kept] ** 2, bound**2).mean(axis=0)
    best = int(spreads.argmin())
    if not spreads[best] or kept.sum() * np.log(spreads[0] / spreads[best]) < 2 * np.log(kept.sum()):
        return fit
    deviation = fit.deviation * float(np.sqrt(spreads[best] / spreads[0]))
    return replace(fit, middle=fit.middle + carried[:, best], deviation=deviation)
