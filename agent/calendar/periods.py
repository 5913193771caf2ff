"""Periods as dates, and as the words that name them."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from agent.calendar.units import end_of, start_of

MONTH_NAMES = "January February March April May June July August September October November December".split()  # noqa: SIM905


class Period(NamedTuple):
    """A run of whole days, unless it was given as two times. `date.min` and `date.max` stand for an open end."""

    start: date = date.min
    end: date = date.max
    """The day after its last."""

    @classmethod
    def through(cls, first: date, last: date) -> "Period":
        """The period that includes both days."""
        return cls(first, last if last == date.max else last + timedelta(days=1))

    @classmethod
    def around(cls, day: date, unit: str) -> "Period":
        """The day, week, month, quarter or year that holds a day."""
        return cls.through(start_of(day, unit), end_of(day, unit))

    @property
    def last(self) -> date:
        if isinstance(self.end, datetime):
            return (self.end - timedelta.resolution).date()
        return self.end if self.end == date.max else self.end - timedelta(days=1)

    def overlap(self, other: "Period") -> "Period | None":
        start, end = max(self.start, other.start), min(self.end, other.end)
        return Period(start, end) if start < end else None

    def __str__(self) -> str:
        if isinstance(self.end, datetime):
            return f"{self.start} to {self.end}"
        return str(self.start) if self.last == self.start else f"{self.start} to {self.last}"


class NamedPeriod(NamedTuple):
    """What some words mean on a given day."""

    dates: Period
    step: relativedelta
    """How far back the period before it starts."""
    moves: bool = False
    """The words mean other dates on another day."""
    partial: bool = False
    """It stops short of its step, as "month to date" does."""
    words: str = ""
    """They give this period when they are read again."""
