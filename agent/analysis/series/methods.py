"""Point forecasts from statsforecast, which is slow to import and so is loaded on first use."""

import threading
import warnings
from importlib.util import find_spec

import numpy as np

from agent.analysis.series.series import Numbers
from agent.core.errors import Refused

METHODS = ("exponential smoothing and Theta", "exponential smoothing", "Theta")
"""In the order in which `predict` gives them."""
_MOST_FITTED = 240
_FITTING = threading.Lock()
"""Filters for warnings belong to the whole process, and two threads would not put them back as they were."""


def require_library() -> None:
    if find_spec("statsforecast") is None:
        raise Refused("Forecasts are not installed here. Whoever runs Askrow can add them with askrow[forecasts].")


def predict(values: Numbers, steps: int, season: int) -> tuple[Numbers, bool]:
    """A row of `steps` figures for each method, and whether they follow a season."""
    from statsforecast.models import AutoETS, Theta

    values = values[-max(_MOST_FITTED, 5 * season) :]
    multiplies = bool(values.min() > 0)
    effects = _seasonal_effects(np.log(values) if multiplies else values, season)
    past, future = np.split(np.resize(effects, len(values) + steps), [len(values)])
    adjusted = values / np.exp(past) if multiplies else values - past
    if (spread := adjusted.std()) <= 1e-9 * abs(adjusted).max():
        smoothed = theta = np.full(steps, adjusted[-1])
    else:
        # The optimisers' tolerances suit numbers near one.
        scaled = (adjusted - adjusted.mean()) / spread + 10
        with _FITTING, warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            models = (AutoETS(model="AZN" if len(values) > 9 else "ANN"), Theta())
            paths = [
                model.forecast(scaled, steps)["mean"] if len(values) > 6 else _drift(scaled, steps) for model in models
            ]
        smoothed, theta = ((path - 10) * spread + adjusted.mean() for path in paths)
    rows = np.array([(smoothed + theta) / 2, smoothed, theta])
    return rows * np.exp(future) if multiplies else rows + future, bool(effects.any())


def _drift(values: Numbers, steps: int) -> Numbers:
    """For the first trials on a short history, which are too short to fit a model to."""
    return np.asarray(values[-1] + np.diff(values).mean() / 2 * np.arange(1, steps + 1))


def naive(values: Numbers, steps: int, season: int) -> Numbers:
    """The last period again, or with a season, the same period of the last cycle."""
    return np.resize(values[-season:], steps)


def _seasonal_effects(values: Numbers, season: int) -> Numbers:
    """Of each place in the cycle, by classical decomposition. They shrink towards none as the evidence weakens."""
    from scipy.stats import f
    from statsmodels.tsa.seasonal import seasonal_decompose

    if season == 1 or len(values) < 2 * season:
        return np.zeros(1)
    parts = seasonal_decompose(values, period=season, extrapolate_trend=season - 1)
    free = len(values) - season - len(values) // season
    ratio = (parts.seasonal**2).sum() / (season - 1) / max((parts.resid**2).sum() / free, 1e-300)
    is_real = parts.seasonal.std() > 1e-9 * abs(values).max() and f.sf(ratio, season - 1, free) < 0.05
    return np.asarray(parts.seasonal[:season] * (1 - 1 / ratio)) if is_real else np.zeros(1)
