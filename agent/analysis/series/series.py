"""A result's rows as an unbroken run of whole periods."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from agent.calendar.calendar import Calendar
from agent.calendar.periods import Period
from agent.calendar.units import shifted
from agent.calendar.wording import period_name
from agent.core.answer import Measure
from agent.core.errors import BadQuery, Refused
from agent.core.table import Cell, Row
from agent.metrics.grains import Grain
from agent.text.formats import is_number
from agent.text.inflection import counted

Numbers = NDArray[np.float64]

SEASONS: dict[Grain, int] = {"day": 7, "week": 52, "month": 12, "quarter": 4, "year": 1}
FEWEST: dict[Grain, int] = {"day": 28, "week": 12, "month": 12, "quarter": 8, "year": 8}
"""With fewer whole periods than these, no range can be tested."""
_MOST = 1200
_SHAPE = "The query must give two columns, the first day of each period and one figure, with one row for each period."


class TooLittleHistory(Refused):
    """The message is a plain no, with the reason."""


@dataclass(frozen=True)
class Series:
    grain: Grain
    starts: list[date]
    """The first day of each whole period, in order and with none left out."""
    values: Numbers
    measure: Measure = "flow"
    so_far: float | None = None
    """The figure of the period after the last, which is not complete."""
    elapsed: float = 0
    """The share of that period which `so_far` covers."""
    estimated: frozenset[date] = frozenset()
    """The periods that had no figure, and were given one between their neighbours'."""
    notes: tuple[str, ...] = ()
    """What was left out or filled in. They hold only counts and dates."""

    def after(self, steps: int) -> date:
        """The first day of the period that many after the last whole one."""
        return shifted(self.starts[-1], steps, self.grain)

    def name(self, start: date) -> str:
        return period_name(_period(start, self.grain))

    def require(self, fewest: int, purpose: str) -> None:
        if (known := len(self.values) - len(self.estimated)) < fewest:
            raise TooLittleHistory(
                f"There is too little history {purpose}: {counted(known, f'whole {self.grain}')}, "
                f"and it takes at least {fewest}."
            )


def series_of(
    rows: Sequence[Row],
    measure: Measure,
    calendar: Calendar,
    *,
    complete_before: date | None = None,
    limits: Collection[date] = (),
) -> Series:
    """From rows of a date and a figure, in any order. Raises BadQuery for other rows, and TooLittleHistory.

    `complete_before` is the first day that the data may lack some of: today, unless a source is late.
    `limits` are the first and last days of the query's own periods, which may cut a period short.
    """
    found = _figures(rows, calendar)
    if len(found) < 3:
        raise TooLittleHistory(f"There is too little history: the query found {counted(len(found), 'period')}.")
    grain = _grain(sorted(found))
    if grain not in ("day", "week"):
        found = {day.replace(day=1): value for day, value in found.items()}
    cutoff, notes = min(complete_before or calendar.today, calendar.today), []
    first, last = _period(min(found), grain), _period(max(found), grain)
    cutoff = min([cutoff, *(day + timedelta(1) for day in limits if last.start < day < last.last)])
    starts = [first.start]
    while starts[-1] < last.start:
        starts.append(shifted(starts[0], len(starts), grain))
    if not set(found) <= set(starts):
        raise BadQuery(f"The dates are not evenly spaced. {_SHAPE}")
    if later := sum(start > calendar.today for start in found):
        notes.append(f"I left out {counted(later, grain)} dated in the future.")
    whole = [start for start in starts if shifted(start, 1, grain) <= cutoff]
    if measure == "flow" and grain != "day" and len(whole) > 4:
        is_cut = any(first.start < day < first.last for day in limits)
        whole = whole[is_cut or _falls_short(found, whole[0], whole[1:4]) :]
        # Data that stopped some time ago has most likely stopped in the middle of a period.
        if shifted(whole[-1], 2, grain) <= cutoff and _falls_short(found, whole[-1], whole[-4:-1]):
            notes.append(f"I left out {period_name(_period(whole.pop(), grain))}, in which the data seems to stop.")
    while whole and whole[-1] not in found and measure != "flow":
        whole.pop()
    if not whole:
        raise TooLittleHistory(f"There is too little history: no {grain} is complete yet.")
    whole = whole[-_MOST:]
    current = _period(shifted(whole[-1], 1, grain), grain)
    is_open = current.start <= cutoff < current.end
    if is_open and current.start in found:
        counts = "" if measure == "balance" else ", so it is not counted as history"
        notes.append(f"{period_name(current)} is not complete{counts}.")
    elif current.end <= cutoff:
        notes.append(f"The history ends with {period_name(_period(whole[-1], grain))}.")
    values, missing = _filled(found, whole, measure, grain)
    if missing:
        treatment = "counted as zero" if measure == "flow" else "estimated from the neighbours"
        notes.append(f"The history has {counted(len(missing), grain)} with no figure, which I {treatment}.")
    return Series(
        grain,
        whole,
        values,
        measure,
        so_far=found.get(current.start) if is_open else None,
        elapsed=((cutoff - current.start).days + 0.5) / (current.end - current.start).days if is_open else 0,
        estimated=frozenset(() if measure == "flow" else missing),
        notes=tuple(notes),
    )


def _period(start: date, grain: Grain) -> Period:
    return Period(start, shifted(start, 1, grain))


def _figures(rows: Sequence[Row], calendar: Calendar) -> dict[date, float]:
    if any(len(row) != 2 for row in rows):
        raise BadQuery(_SHAPE)
    found: dict[date, float] = {}
    for when, figure in rows:
        if when is None or figure is None:
            continue
        day = _day(when, calendar)
        if day is None or day in found or not is_number(figure):
            raise BadQuery(_SHAPE)
        # Warehouses write "never" and "not known" as dates such as 9999-12-31.
        if math.isfinite(figure) and 1900 < day.year < 2200:
            found[day] = float(figure)
    return found


def _day(cell: Cell, calendar: Calendar) -> date | None:
    if isinstance(cell, date):
        return cell.date() if isinstance(cell, datetime) else cell
    text = re.sub(r"^(\d{4}-\d\d-\d\d)[ T].*|^(\d{4})\.0+$", r"\1\2", str(cell))
    period = calendar.read(text) if re.fullmatch(r"\d{4}(-\d\d){0,2}", text) else None
    return period.dates.start if period else None


def _grain(days: list[date]) -> Grain:
    gap = min((later - earlier).days for earlier, later in pairwise(days))
    shortest: dict[Grain, int] = {"year": 365, "quarter": 89, "month": 28, "week": 7}
    return next((grain for grain, length in shortest.items() if gap >= length), "day")


def _falls_short(found: dict[date, float], start: date, beside: list[date]) -> bool:
    return 0 < found.get(start, 0) < 0.6 * min(found.get(each, 0) for each in beside)


def _filled(found: dict[date, float], starts: list[date], measure: Measure, grain: Grain) -> tuple[Numbers, list[date]]:
    """A period with no rows adds nothing to a flow. Of a balance or a rate it says nothing."""
    missing = [start for start in starts if start not in found]
    if measure == "flow":
        return np.array([found.get(start, 0.0) for start in starts]), missing
    if len(missing) > len(starts) / 3:
        raise TooLittleHistory(f"There is too little history: {len(missing)} of {len(starts)} {grain}s have no figure.")
    known = [at for at, start in enumerate(starts) if start in found]
    return np.interp(np.arange(len(starts)), known, [found[starts[at]] for at in known]), missing
