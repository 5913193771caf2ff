"""The simple timings: those that need no model to be read, and that version 1 of a schedule holds."""

import re
from datetime import time
from typing import Literal

from agent.core.recurrence import WORKING_DAYS, Recurrence
from agent.core.values import Value

_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)(?:s|rs?|(?:s|nes|rs|ur)?days?)?\b")
_CLOCK = re.compile(
    r"(?:\bat (?=\d)|\b(?=\d\d?(?::\d\d| ?[ap]\.?m)))(\d\d?)(?:[:.](\d\d))? ?(?:([ap])\.?m\b\.?|o'clock|\b)"
)
_DAY_OF_MONTH = re.compile(r"\b(?:(\d\d?)(?:st|nd|rd|th)|(first|last))\b(?: day\b)?")
_PART_OF_DAY = {"morning": 9, "noon": 12, "afternoon": 14, "evening": 18, "night": 22, "midnight": 0}
_UNITS = {
    "hour": "hour|hourly",
    "month": "month|monthly",
    "week": "week|weekly",
    "weekday": "(?:week|work|working )days?",
}
_KNOWN = re.compile(
    rf"\b(?:every|each|on|and|of|the|at|in|once an?|day|daily|{'|'.join([*_UNITS.values(), *_PART_OF_DAY])})\b|[ ,.&]"
)


class Timing(Value):
    every: Literal["hour", "day", "month"]
    weekdays: tuple[int, ...] = ()
    """Monday is 0. Empty means all."""
    day: int = 1
    """Of the month. A shorter month uses its last."""
    hour: int = 9
    minute: int = 0

    @classmethod
    def of(cls, recurrence: Recurrence) -> "Timing | None":
        """None unless it says the very same."""
        at, days = recurrence.times[0], recurrence.days
        every = {"hour": "hour", "month": "month"}.get(recurrence.frequency, "day")
        day = 31 if days == (-1,) else max(days, default=1)
        timing = cls.model_validate(
            {"every": every, "weekdays": recurrence.weekdays, "day": day, "hour": at.hour, "minute": at.minute}
        )
        is_same = day > 0 and not (recurrence.starts or recurrence.zone) and str(timing) == str(recurrence)
        return timing if is_same else None

    @property
    def recurrence(self) -> Recurrence:
        if self.every == "hour":
            return Recurrence(frequency="hour", times=(time(),))
        times = (time(self.hour, self.minute),)
        if self.every == "month":
            return Recurrence(frequency="month", days=(self.day,), times=times)
        return Recurrence(frequency="week" if self.weekdays else "day", weekdays=self.weekdays, times=times)

    def __str__(self) -> str:
        return str(self.recurrence)


def timing_in(text: str) -> Timing | None:
    """None unless every word is understood: "every other Monday" must not become every Monday."""
    text = " ".join(text.lower().split())
    clocks, dates = list(_CLOCK.finditer(text)), list(_DAY_OF_MONTH.finditer(text))
    weekdays = tuple(sorted({[day[:3].lower() for day in _DAYS].index(name) for name in _DAY.findall(text)}))
    units = {unit for unit, words in _UNITS.items() if re.search(rf"\b(?:{words})\b", text)}
    rest = _KNOWN.sub("", _DAY.sub(" ", _DAY_OF_MONTH.sub(" ", _CLOCK.sub(" ", text))))
    repeats = re.search(r"\b(?:every|each|once an?|\w+ly|\w+days)\b", text)
    clock = _clock(clocks[0] if clocks else None, text)
    parts_of_day = re.findall(rf"\b(?:{'|'.join(_PART_OF_DAY)})\b", text)
    if rest or not repeats or clock is None or max(len(clocks), len(dates), len(units), len(parts_of_day)) > 1:
        return None
    if "hour" in units:
        return None if clocks or dates or weekdays or parts_of_day else Timing(every="hour")
    if "month" in units:
        day = int(dates[0][1] or (31 if dates[0][2] == "last" else 1)) if dates else 1
        return (
            Timing(every="month", day=day, hour=clock.hour, minute=clock.minute)
            if 0 < day < 32 and not weekdays
            else None
        )
    if dates or not (weekdays or units or parts_of_day or re.search(r"\b(?:day|daily)\b", text)):
        return None
    if weekdays and "weekday" in units:
        return None
    weekdays = WORKING_DAYS if "weekday" in units else weekdays or ((0,) if "week" in units else ())
    return Timing(every="day", weekdays=weekdays, hour=clock.hour, minute=clock.minute)


def _clock(typed: re.Match[str] | None, text: str) -> time | None:
    usual = next((hour for part, hour in _PART_OF_DAY.items() if re.search(rf"\b{part}\b", text)), 9)
    if typed is None:
        return time(usual)
    hour, minute = int(typed[1]), int(typed[2] or 0)
    if hour > (12 if typed[3] else 23) or minute > 59:
        return None
    if typed[3]:
        hour = hour % 12 + (12 if typed[3] == "p" else 0)
    elif usual == _PART_OF_DAY["night"] and (hour < 6 or hour == 12):
        hour %= 12
    elif usual > 12 > hour:
        hour += 12
    return time(hour, minute)
