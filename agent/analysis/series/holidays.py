"""Days that stand out every year or every month, learned from the series itself, so that no country has to be named."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import date, timedelta
from functools import lru_cache

import numpy as np
from dateutil.easter import easter

from agent.analysis.series.series import Numbers
from agent.calendar.units import shifted

_STANDS_OUT = 3
"""Standard deviations."""


@lru_cache(maxsize=4096)
def _occasions(day: date) -> tuple[Hashable, ...]:
    """Each way in which a holiday may be fixed: by date, by weekday in the month, or by Easter."""
    before = day - timedelta(1)
    found: list[Hashable] = [("date", day.month, day.day), ("nth", day.month, day.weekday(), (day.day - 1) // 7)]
    if (day + timedelta(7)).month != day.month:
        found.append(("last", day.month, day.weekday()))
    if day.weekday() == 4:
        found.append(("day after", before.month, (before.day - 1) // 7))
    if -3 <= (since := (day - easter(day.year)).days) <= 60:
        found.append(("easter", since))
    return tuple(found)


def holiday_effects(days: Sequence[date], residuals: Numbers, deviation: float, first: int) -> dict[int, Numbers]:
    """For each day from `first` on whose occasion stood out one way in earlier years or months, their residuals."""
    years: dict[Hashable, list[int]] = defaultdict(list)
    for at, day in enumerate(days):
        for occasion in _occasions(day):
            years[occasion].append(at)

    def is_fixed(place: int) -> bool:
        same = years[_occasions(days[place])[0]]
        return len(same) > 1 and _stood_out(residuals[same] / deviation)

    effects = {}
    for at in range(first, len(days)):
        by_date, *moving = ([each for each in years[occasion] if each < at] for occasion in _occasions(days[at]))
        # That Christmas fell on a fourth Thursday makes no holiday of the next one.
        others = [residuals[by_date], *(residuals[each] for each in moving if not all(map(is_fixed, each)))]
        monthly = residuals[_in_months_before(days[at], at)]
        recurring = [each for each in (*others, monthly) if len(each) and _stood_out(each / deviation)]
        if recurring:
            effects[at] = max(recurring, key=lambda each: abs(each.sum()))
    return effects


def _in_months_before(day: date, place: int) -> list[int]:
    """The places of the same day in the last three months, such as a billing run. A month's last day stays its last."""
    lag = timedelta((day + timedelta(1)).day == 1)
    places = [place - (day + lag - shifted(day + lag, -months, "month")).days for months in (1, 2, 3)]
    return places if places[-1] >= 0 else []


def _stood_out(scores: Numbers) -> bool:
    """Two years in three will do, as a holiday that falls on a weekend may not show."""
    return bool(max(np.mean(scores > _STANDS_OUT), np.mean(scores < -_STANDS_OUT)) > 0.6)
