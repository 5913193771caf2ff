"""Periods, and reading them as people name them in English."""

import calendar
import re
from datetime import date, timedelta
from typing import NamedTuple, Protocol

from dateutil.relativedelta import relativedelta

from agent.calendar.units import end_of, start_of
from agent.text.normal_form import number_in

MONTH_NAMES = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MONTHS = {name[:length].lower(): number for number, name in enumerate(MONTH_NAMES, start=1) for length in (3, 9)}
_LENGTHS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
    "fiscal year": relativedelta(years=1),
}
_UNIT = "|".join(_LENGTHS)
_YEAR = r"(?:19|20)\d\d"
_RELATIVE = re.compile(
    r"(?i)\b(?:today|yesterday|tomorrow|ago|so far|ytd|mtd|to date|recent(?:ly)?"
    rf"|(?:this|current|last|previous|past|next) (?:\S+ )?(?:{_UNIT})s?)\b"
)
_NAMED = re.compile(rf"(?i)\b(?:{_YEAR}|q[1-4]|fy\d*|(?:mon|tues|wednes|thurs|fri|satur|sun)day|{'|'.join(_MONTHS)})\b")


class Conventions(Protocol):
    """How a company divides its calendar."""

    @property
    def week_start(self) -> str:
        """The English name of a week's first day."""

    @property
    def fiscal_year_start(self) -> int:
        """The number of the fiscal year's first month."""


class Period(NamedTuple):
    """A run of whole days. `date.min` and `date.max` stand for an open end."""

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
        return self.end if self.end == date.max else self.end - timedelta(days=1)

    def overlap(self, other: "Period") -> "Period | None":
        start, end = max(self.start, other.start), min(self.end, other.end)
        return Period(start, end) if start < end else None

    def __str__(self) -> str:
        return str(self.start) if self.last == self.start else f"{self.start} to {self.last}"


def is_relative(text: str) -> bool:
    """Whether the text means other dates on another day."""
    return bool(_RELATIVE.search(text))


def names_a_date(text: str) -> bool:
    return bool(_NAMED.search(text))


def period_in(text: str, today: date, conventions: Conventions) -> Period | None:
    """The period that the whole text names. Dates such as 01/02/2024 are ambiguous, so they name none."""
    if re.fullmatch(rf"(?i)the last ({_UNIT})", text):
        return None  # To some it is the calendar's, and to others it runs up to today.
    text = " ".join(re.sub(r",|\bof\b|^the\b|(?<=\d)(?:st|nd|rd|th)\b", " ", text.lower()).split())
    text = {"today": "this day", "yesterday": "last day"}.get(text, text)
    try:
        return _relative(text, today, conventions) or _absolute(text, conventions)
    except (ValueError, OverflowError):
        return None


def _relative(text: str, today: date, conventions: Conventions) -> Period | None:
    if named := re.fullmatch(rf"(this|current|last|previous) ({_UNIT})", text):
        length, start = _LENGTHS[named[2]], _start_of(named[2], today, conventions)
        return Period(start, start + length) if named[1] in ("this", "current") else Period(start - length, start)
    rolling = re.fullmatch(rf"(?:last|past) (\w+) ({_UNIT})s?", text)
    if rolling and isinstance(count := number_in(rolling[1]), int) and count > 0:
        end = today + timedelta(days=1)
        return Period(end - _LENGTHS[rolling[2]] * count, end)
    return None


def _start_of(unit: str, today: date, conventions: Conventions) -> date:
    if unit == "day":
        return today
    if unit == "week":
        return today - timedelta(days=(today.weekday() - getattr(calendar, conventions.week_start.upper())) % 7)
    first = conventions.fiscal_year_start if unit == "fiscal year" else 1
    months_in = (today.month - first) % {"month": 1, "quarter": 3}.get(unit, 12)
    return today.replace(day=1) - relativedelta(months=months_in)


def _absolute(text: str, conventions: Conventions) -> Period | None:
    if re.fullmatch(_YEAR, text):
        start, unit = date(int(text), 1, 1), "year"
    elif fiscal := re.fullmatch(rf"(?:fy ?|fiscal (?:year )?)({_YEAR})", text):
        first = conventions.fiscal_year_start
        start, unit = date(int(fiscal[1]) - (first > 1), first, 1), "year"
    elif quarter := re.fullmatch(rf"q([1-4]) ({_YEAR})", text):
        start, unit = date(int(quarter[2]), int(quarter[1]) * 3 - 2, 1), "quarter"
    elif re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        start, unit = date.fromisoformat(text), "day"
    elif (named := re.fullmatch(rf"(?:(\d\d?) )?([a-z]+) (?:(\d\d?) )?({_YEAR})", text)) and named[2] in _MONTHS:
        day = named[1] or named[3]
        start, unit = date(int(named[4]), _MONTHS[named[2]], int(day or 1)), "day" if day else "month"
    else:
        return None
    return Period(start, start + _LENGTHS[unit])
