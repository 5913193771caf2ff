"""What is compared with what, and the earlier comparisons that show what is usual."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import TypeAlias

from dateutil.relativedelta import relativedelta

from agent.calendar.periods import NamedPeriod, Period
from agent.metrics.request import Filter

Pair: TypeAlias = tuple[Period, Period]

_EARLIER = 12
_MAX_BUCKETS = 31
_DAY = timedelta(days=1)
_BUCKETS = (*(timedelta(minutes=each) for each in (1, 5, 15, 60, 360)), _DAY, 7 * _DAY, 28 * _DAY, 364 * _DAY)


@dataclass(frozen=True)
class Periods:
    during: NamedPeriod
    against: NamedPeriod | None = None
    """By default, the period before."""


@dataclass(frozen=True)
class Groups:
    group: tuple[Filter, ...]
    against: tuple[Filter, ...] = ()
    """By default, all the other rows."""
    during: NamedPeriod | None = None


@dataclass(frozen=True)
class Timing:
    """Two periods. Either all four ends are dates, or all are times."""

    before: Period
    after: Period
    step: relativedelta
    """How far apart like comparisons lie."""
    alike: bool
    """They are periods of one kind, such as two months."""

    @classmethod
    def of(cls, during: NamedPeriod, against: NamedPeriod | None) -> "Timing":
        after = during.dates
        if against is None:
            start = after.start - during.step
            against = during._replace(dates=Period(start, after.start))
            if during.partial:
                against = against._replace(dates=Period(start, min(start + length(after), after.start)))
        before = against.dates
        if isinstance(before.end, datetime) != isinstance(after.end, datetime):
            before, after = (Period(*map(moment, each)) for each in (before, after))
        step = max(during.step, against.step, key=lambda each: datetime(2000, 1, 1) + each)
        return cls(before, after, step, during.step == against.step)

    @property
    def pair(self) -> Pair:
        return self.before, self.after

    @property
    def in_days(self) -> bool:
        return not isinstance(self.after.end, datetime)

    @property
    def stretch(self) -> float:
        return length(self.after) / length(self.before)

    def until(self, end: date) -> "Timing":
        """Cut short at `end`, and the period before at the same point if it is of the same kind."""
        same_point = min(self.before.start + (end - self.after.start), self.before.end)
        before = self.before._replace(end=same_point) if self.alike else self.before
        return replace(self, before=before, after=self.after._replace(end=end))

    def earlier(self) -> list[Pair]:
        """The latest first. Days are compared with the same days of the week."""
        is_days = self.in_days and not (self.step.months or self.step.years) and self.step.days < 7
        step = relativedelta(weeks=1) if is_days else self.step
        return [pair for count in range(1, _EARLIER + 1) if (pair := self._back(step * count))]

    def year_ago(self) -> Pair | None:
        if not self.in_days or self.after.end - self.before.start > 366 * _DAY:
            return None
        return self._back(relativedelta(years=1) if self.step.months else relativedelta(weeks=52))

    def buckets(self) -> list[Period]:
        """Both periods in equal steps, such as days, the earliest first."""
        longer = max(map(length, self.pair))
        sizes = (each for each in _BUCKETS if each >= _DAY or not self.in_days)
        size = next((each for each in sizes if longer / each <= _MAX_BUCKETS), longer)
        return pieces(
            [
                Period(start + size * at, min(start + size * (at + 1), end))
                for start, end in self.pair
                for at in range(-((start - end) // size))
            ]
        )

    def _back(self, step: relativedelta) -> Pair | None:
        try:
            before, after = (Period(each.start - step, each.end - step) for each in self.pair)
        except (OverflowError, ValueError):
            return None
        return (before, after) if before.start < before.end and after.start < after.end else None


def moment(day: date) -> datetime:
    return day if isinstance(day, datetime) else datetime.combine(day, time())


def length(period: Period) -> timedelta:
    return period.end - period.start


def holds(outer: Period, inner: Period) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end


def pieces(periods: Sequence[Period]) -> list[Period]:
    """The fewest periods that do not overlap and of which each of these is made, the earliest first."""
    between = (Period(*each) for each in pairwise(sorted({edge for period in periods for edge in period})))
    return [piece for piece in between if any(holds(period, piece) for period in periods)]


def runs(ordered: Sequence[Period]) -> list[Period]:
    """Periods that touch, as one."""
    found = [ordered[0]]
    for period in ordered[1:]:
        found[-1:] = [Period(found[-1].start, period.end)] if period.start == found[-1].end else [found[-1], period]
    return found
