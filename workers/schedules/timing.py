"""The simple timings: those that need no model to be read, and that version 1 of a schedule holds."""

import re
from datetime import time
from typing import Literal

from agent.core.recurrence import WORKING_DAYS, Recurrence
from agent.core.values import Value

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = rf"\b({'|'.join(_DAYS)})(?:s|rs?|(?:s|nes|rs|ur)?days?)?\b"
_CLOCK = re.compile(
    r"(?:\bat (?=\d)|\b(?=\d\d?(?::\d\d| ?[ap]\.?m)))(\d\d?)(?:[:.](\d\d))? ?(?:([ap])\.?m\b\.?|o'clock|\b)"
)
_USUAL_HOURS = {"morning": 9, "noon": 12, "afternoon": 14, "evening": 18, "night": 22, "midnight": 0}
_PART_OF_DAY = re.compile(rf"\b(?:in the |at )?({'|'.join(_USUAL_HOURS)})s?\b")
_EVERY = r"(?:every|each|once an?)"
_NAMED_DAYS = rf"{_DAY}(?: (?:and |& )?{_DAY})*"
_WORKING_DAY = r"(?:week|work|working )day"
_DATE = r"(?:on )?(?:the )?(?:(?:[12]?[1-9]|[123]0|31)(?:st|nd|rd|th)|first|last)(?: day)?"
_FORMS = {
    "hour": rf"hourly|{_EVERY} hour",
    "day": rf"daily|{_EVERY}(?: day)?",
    "weekday": rf"{_EVERY} {_WORKING_DAY}|(?:daily |every day |every )?(?:on )?{_WORKING_DAY}s",
    "week": rf"(?:weekly|{_EVERY} week)(?: (?:on )?{_NAMED_DAYS})?|(?:on )?(?:every|each) {_NAMED_DAYS}"
    rf"|(?:on )?(?=\w+days\b){_NAMED_DAYS}",
    "month": rf"(?:monthly|{_EVERY} month)(?: {_DATE})?|{_DATE} of (?:every|each) month|every {_DATE} of the month",
}
"""What is left of a timing once its time of day is taken out."""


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
    """None unless it is one of a few whole forms: "every other Monday" must not become every Monday."""
    text = " ".join(text.lower().split())
    clocks, parts_of_day = list(_CLOCK.finditer(text)), _PART_OF_DAY.findall(text)
    days = " ".join(re.sub(r"[,.]", " ", _PART_OF_DAY.sub(" ", _CLOCK.sub(" ", text))).split())
    form = next((name for name, form in _FORMS.items() if re.fullmatch(form, days)), None)
    clock = _clock(clocks[0] if clocks else None, parts_of_day[0] if parts_of_day else "")
    # "Every" stands alone only where it stood before a part of the day.
    is_cut_off = re.fullmatch(_EVERY, days) and not re.search(rf"{_EVERY} (?!in |at ){_PART_OF_DAY.pattern}", text)
    if form is None or clock is None or is_cut_off or clocks[1:] or parts_of_day[1:]:
        return None
    if form == "hour":
        return None if clocks or parts_of_day else Timing(every="hour")
    if form == "month":
        day = 31 if "last" in days else int(re.sub(r"\D", "", days) or 1)
        return Timing(every="month", day=day, hour=clock.hour, minute=clock.minute)
    named = tuple(sorted(set(map(_DAYS.index, re.findall(_DAY, days)))))
    weekdays = {"day": (), "weekday": WORKING_DAYS, "week": named or (0,)}[form]
    return Timing(every="day", weekdays=weekdays, hour=clock.hour, minute=clock.minute)


def _clock(typed: re.Match[str] | None, part_of_day: str) -> time | None:
    """Of the two hours that a clock's face shows, a part of the day picks the nearer."""
    usual = _USUAL_HOURS.get(part_of_day, 9)
    if typed is None:
        return time(usual)
    hour, minute = int(typed[1]), int(typed[2] or 0)
    if hour > (12 if typed[3] else 23) or minute > 59:
        return None
    if typed[3]:
        hour = hour % 12 + (12 if typed[3] == "p" else 0)
    elif part_of_day and 0 < hour <= 12:
        middle = {"morning": 6.5, "evening": 19.5, "night": 23.5}.get(part_of_day, usual)
        hour = min(hour % 12, hour % 12 + 12, key=lambda each: min((each - middle) % 24, (middle - each) % 24))
    return time(hour, minute)
