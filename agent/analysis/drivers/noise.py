"""How large a deviation must be before it is more than noise.

Rows seldom fall by pure chance: they come in bursts, or are themselves daily totals. So the variance that theory gives
is corrected by what the other slices do, and then by what the same slice did in the past.
"""

import math
from dataclasses import dataclass

import numpy as np

from agent.analysis.drivers.contrasts import Test, as_normal
from agent.analysis.drivers.cube import Floats, Shape, Sum

_QUANTILE, _CHI_SQUARE_THERE = 0.75, 1.323
_LEAST_SLICES = 12
_LEAST_ROWS = 5
_CLASSES = 4
_STEADY = 0.3
"""Rows that vary this much less than chance would have them are totals, and are judged by their own variation."""
_LEAST_DISPERSION = 1e-4
_SECOND_TEST = 3.0
"""What it costs to draw on two tests at once, as a squared deviation."""
_PRIOR_COMPARISONS = 4


@dataclass(frozen=True)
class Dispersion:
    """By `Test`, how many times the variance of pure chance is usual for slices of each size."""

    sizes: Floats
    factors: Floats

    @property
    def overall(self) -> Floats:
        """For ranking, where a factor that grew with size would favour a driver's parts over the driver."""
        return np.asarray(np.median(self.factors, axis=1))

    def at_most(self, other: "Dispersion") -> "Dispersion":
        theirs = np.array([np.interp(self.sizes, other.sizes, each) for each in other.factors])
        return Dispersion(self.sizes, np.minimum(self.factors, theirs))

    def at(self, sums: Floats) -> Floats:
        size = np.log1p(sums[:, Sum.N].sum(axis=0))
        return np.array([np.interp(size, self.sizes, each) for each in self.factors])


def dispersion_of(sums: Floats, deviations: Floats, total: Floats, shape: Shape) -> Dispersion:
    rows = sums[:, Sum.N].sum(axis=0)
    usable = np.flatnonzero((rows >= _LEAST_ROWS) & (rows < total[:, Sum.N].sum()))
    if len(usable) < _LEAST_SLICES:
        return Dispersion(np.zeros(1), np.ones((len(Test), 1)))
    classes = np.array_split(usable[np.argsort(rows[usable])], min(_CLASSES, len(usable) // _LEAST_SLICES))
    factors = np.array([np.quantile(deviations[:, each] ** 2, _QUANTILE, axis=1) for each in classes]).T
    factors /= _CHI_SQUARE_THERE
    steady = factors.max(axis=1, keepdims=True) < _STEADY
    steady &= (factors.min(axis=1, keepdims=True) > 0) & (not shape.events)
    factors = np.where(
        steady, np.maximum(2 * factors.max(axis=1, keepdims=True), _LEAST_DISPERSION), np.maximum(factors, 1)
    )
    return Dispersion(np.array([np.log1p(np.median(rows[each])) for each in classes]), factors)


def strength(deviations: Floats) -> Floats:
    """The tests as one squared deviation. Volume and size are independent, so their evidence adds."""
    squares = deviations**2
    return np.asarray(np.maximum(squares.max(axis=0), squares[Test.VOLUME] + squares[Test.SIZE] - _SECOND_TEST))


def surprise(square: float) -> float:
    """Minus the log of the chance of a standard normal deviation that large, either way."""
    root = math.sqrt(square / 2)
    return -math.log(math.erfc(root)) if root < 25 else root**2 + math.log(root * math.sqrt(math.pi))


def against_history(deviations: Floats, dispersion: Floats, past: Floats) -> Floats:
    """Deviations by `Test` as standard normal ones, given those of earlier comparisons by `Test` and comparison."""
    squares, count = past**2, past.shape[1]
    # An earlier incident is not what is usual.
    typical = np.maximum(np.median(squares, axis=1) / 0.455, dispersion)
    own = np.minimum(squares, 6 * typical[:, None]).mean(axis=1)
    blended = np.maximum((count * own + _PRIOR_COMPARISONS * dispersion) / (count + _PRIOR_COMPARISONS), dispersion)
    # The more of the variance comes from these few comparisons, the less sure it is.
    freedom = (count + _PRIOR_COMPARISONS) / np.maximum(1 - dispersion / blended, 0.01) ** 2
    return as_normal(deviations / np.sqrt(blended), freedom)
