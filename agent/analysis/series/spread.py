"""How far a forecast may be off, judged by how far its trials on past data were.

A trial's errors are taken to be passing noise, plus a level that wanders, plus a slope that was misjudged. The mix
decides how fast a range widens, and how far errors cancel in a total. Few trials cannot settle it, so each mix counts
by how well it explains them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from statistics import NormalDist

import numpy as np

from agent.analysis.series.series import Numbers

_MIXES = [
    (noise, wander, slope)
    for noise, wander in ((1, 0.01), (1, 0.1), (1, 0.5), (0.3, 1), (0.02, 1))
    for slope in (0.01, 0.06, 0.3)
]
_POWERS = (0, 0.5, 1)
"""How errors grow with the size of the figure: not at all, as counts do, or in proportion."""


@dataclass(frozen=True)
class Trial:
    """A forecast from an earlier period, made without the figures after it."""

    errors: Numbers
    sizes: Numbers
    """How large the figure was expected to be in each period. All ones if it has no natural zero."""


def covariance(trials: Sequence[Trial], ahead: Numbers, sizes: Numbers) -> Numbers:
    """Of the errors of a forecast for the periods that lie `ahead` by so many steps."""
    longest = max(len(trial.errors) for trial in trials)
    count = sum(len(trial.errors) for trial in trials)
    # Trials overlap, so each of their errors is less than a whole piece of evidence.
    worth = min(1, max(0.25, (len(trials) + longest / 2) / count))
    pace = min(1, 6 / longest)  # Over many short steps, a level and a slope move less in each.
    errors, scales = np.zeros((longest, len(trials))), np.ones((longest, len(trials)))
    known = np.zeros(errors.shape, dtype=bool)
    for at, trial in enumerate(trials):
        length = len(trial.errors)
        errors[:length, at], scales[:length, at], known[:length, at] = trial.errors, trial.sizes, True
    scores, candidates = [], []
    for (noise, wander, slope), power in product(_MIXES, _POWERS):
        mix = (noise, wander * pace if wander < noise else wander, slope * pace)
        root = np.linalg.cholesky(_shape(np.arange(1.0, longest + 1), *mix))
        surprises = np.linalg.solve(root, errors / scales**power)[known]
        variance = max(float(np.mean(surprises**2)), 1e-300)
        volume = np.log(np.diag(root)[:, None] * scales**power)[known].sum()
        scores.append(-worth * (count * np.log(variance) / 2 + volume))
        candidates.append(variance * _shape(ahead, *mix) * np.outer(sizes, sizes) ** power)
    return np.asarray(np.average(candidates, axis=0, weights=np.exp(np.array(scores) - max(scores))))


def student(share: float, freedom: int) -> float:
    """A quantile of Student's t, by Wallace's approximation, which spares alerts the import of SciPy."""
    normal = NormalDist().inv_cdf(share)
    return float(np.sqrt(freedom * np.expm1((normal * (8 * freedom + 3) / (8 * freedom + 1)) ** 2 / freedom)))


def _shape(ahead: Numbers, noise: float, wander: float, slope: float) -> Numbers:
    passing = noise * (np.diag(np.minimum(ahead, 1)) + 0.1)
    return np.asarray(passing + wander * (np.minimum.outer(ahead, ahead) + slope * np.outer(ahead, ahead)))
