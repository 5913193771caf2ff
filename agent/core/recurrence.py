"""When something repeats, on a wall clock. The days come from dateutil's recurrence rules."""

import calendar
from collections.abc import Iterable, Iterator
from datetime import UTC, date, datetime, time
from itertools import islice
from typing import Annotated, Literal, Self, TypeAlias
from zoneinfo import ZoneInfo

from dateutil import rrule
from dateutil.relativedelta import relativedelta
from pydantic import Field, model_validator

from agent.core.values import Value

Frequency: TypeAlias = Literal["once", "hour", "day", "week", "month"]
WORKING_DAYS = (0, 1, 2, 3, 4)
_SHORTEST_MONTH = 28
_FREQUENCIES = {"week": rrule.WEEKLY, "month": rrule.MONTHLY}


class Recurrence(Value):
    """Every rule that passes validation has a next day within a few years, so none is searched for long."""

    frequency: Frequency
    interval: int = Field(1, ge=1, le=52)
    weekdays: tuple[Annotated[int, Field(ge=0, le=6)], ...] = ()
    """Monday is 0."""
    days: tuple[Annotated[int, Field(ge=-28, le=31)], ...] = ()
    """Of the month. -1 is the last, and a month that is too short uses its last."""
    positions: tuple[Annotated[int, Field(ge=-4, le=20)], ...] = ()
    """Which of a month's `weekdays`, counted together: 1 for the first and -1 for the last. Empty means all."""
    months: tuple[Annotated[int, Field(ge=1, le=12)], ...] = ()
    times: tuple[time, ...] = Field((time(9),), min_length=1, max_length=24)
    starts: date | None = None
    until: date | None = None
    """The last day on which it may run."""
    zone: str = ""
    """Empty for that of the person whose schedule it is."""

    @model_validator(mode="after")
    def _can_happen(self) -> Self:
        monthly, frequency = self.frequency == "month", self.frequency
        faults = {
            "a single run needs its date": frequency == "once" and not self.starts,
            "that date is not on that weekday or in that month": frequency == "once" and not self._allows(self.starts),
            "an hourly rule runs all day from one time. For certain hours, list them in a daily or weekly rule": (
                frequency == "hour" and len(self.times) > 1
            ),
            "hours must divide a day evenly": frequency == "hour" and 24 % self.interval,
            "a weekly rule needs its weekdays": frequency == "week" and not self.weekdays,
            "a monthly rule needs days or weekdays, not both": monthly and bool(self.days) == bool(self.weekdays),
            "days of the month and positions need a monthly rule": not monthly and (self.days or self.positions),
            "a month has no day 0": 0 in self.days,
            "some months have no such position among those weekdays": any(
                not 0 < abs(each) <= 4 * len(self.weekdays) for each in self.positions
            ),
            "give months or an interval, not both": self.months and self.interval > 1 and frequency != "hour",
            "for certain weekdays, use a weekly rule": frequency == "day" and self.weekdays and self.interval > 1,
            "times take no zone of their own": any(each.tzinfo for each in self.times),
        }
        if fault := next((fault for fault, applies in faults.items() if applies), None):
            raise ValueError(fault)
        return self

    def _allows(self, day: date | None) -> bool:
        return not day or (day.weekday() in (self.weekdays or range(7)) and day.month in (self.months or range(1, 13)))

    def runs(self, after: datetime, zone: ZoneInfo) -> Iterator[datetime]:
        """A time that daylight saving skips runs an hour later, and one that it repeats runs the first time."""
        zone = ZoneInfo(self.zone) if self.zone else zone
        for day in self._days(after.astimezone(zone).date()):
            moments = {datetime.combine(day, each, zone).astimezone(UTC) for each in self._times}
            yield from sorted(moment for moment in moments if moment > after)

    def anchored(self, now: datetime, zone: ZoneInfo, count: int = 0) -> "Recurrence":
        """With an interval counted from its first run, and with an end after `count` runs."""
        own, rule = ZoneInfo(self.zone) if self.zone else zone, self
        has_begun = self.starts and self.starts < now.astimezone(own).date()
        if self.interval > 1 and self.frequency != "hour" and not has_begun:
            first = next(self.model_copy(update={"interval": 1}).runs(now, zone), now)
            rule = self.model_copy(update={"starts": first.astimezone(own).date()})
        last = list(islice(rule.runs(now, zone), count))[-1:]
        return rule.model_copy(update={"until": last[0].astimezone(own).date()}) if last else rule

    def in_step_with(self, before: "Recurrence", today: date) -> "Recurrence":
        """A change of day or time to "every other week" leaves it in the weeks that it had."""
        is_alike = (self.frequency, self.interval) == (before.frequency, before.interval) and self.interval > 1
        if self.starts or not (is_alike and before.starts) or self.frequency == "hour":
            return self
        length = relativedelta(**{f"{self.frequency}s": self.interval})  # type: ignore[arg-type]
        starts = before.starts - length
        # A rule that was paused for more than one round is resumed.
        return self.model_copy(update={"starts": starts}) if starts < today else self

    @property
    def _times(self) -> Iterable[time]:
        if self.frequency != "hour":
            return self.times
        first = self.times[0]
        return [time(hour, first.minute) for hour in range(first.hour % self.interval, 24, self.interval)]

    def _days(self, today: date) -> Iterator[date]:
        interval = 1 if self.frequency == "hour" else self.interval
        first = self.starts if self.starts and (interval > 1 or self.starts > today) else today
        until = self.starts if self.frequency == "once" else self.until
        rules = rrule.rruleset()
        for day in self.days or (0,):
            late = day > _SHORTEST_MONTH
            rule = rrule.rrule(
                _FREQUENCIES.get(self.frequency, rrule.DAILY),  # type: ignore[arg-type]
                dtstart=first,
                until=until,
                interval=interval,
                byweekday=self.weekdays or None,
                bymonth=self.months or None,
                bymonthday=range(_SHORTEST_MONTH, day + 1) if late else day or None,
                bysetpos=-1 if late else self.positions or None,
            )
            rules.rrule(rule)
        return (moment.date() for moment in rules if moment.date() >= today)

    def as_of(self, now: datetime, zone: ZoneInfo) -> str:
        """In words, with its start if that holds back a run."""
        first = next(self.runs(now, zone), None)
        unpaused = self.model_copy(
            update={"starts": None, "interval": self.interval if self.frequency == "hour" else 1}
        )
        if self.frequency == "once" or first is None or not self.starts or self.starts <= now.astimezone(zone).date():
            return str(self)
        return str(self) if first == next(unpaused.runs(now, zone), None) else f"{self}, not before {_day(self.starts)}"

    def __str__(self) -> str:
        clock = f" at {_listed(f'{each:%H:%M}' for each in sorted(self.times))}"
        if self.frequency == "once":
            return f"once, on {self.starts:%A} {_day(self.starts)}{clock}"
        months = f" in {_listed(calendar.month_name[each] for each in sorted(self.months))}" if self.months else ""
        weekdays = sorted(set(self.weekdays))
        names = _listed((calendar.day_name[day] for day in weekdays), "or" if self.positions else "and")
        names = "weekday" if tuple(weekdays) == WORKING_DAYS else names
        every = f"every {self.frequency}" if self.interval == 1 else f"every {self.interval} {self.frequency}s"
        if self.frequency == "month":
            which = f"the {_listed(map(_ordinal, self.positions))} {names}" if self.positions else f"each {names}"
            days = (f"day {day}" if 0 < day < 31 else f"the {_ordinal(min(day, -1))} day" for day in self.days)
            words = f"on {_listed(days) or which}{months or f' of {every}'}{clock}"
        elif self.frequency == "hour":
            first = min(self._times)
            words = f"{every}{f' from {first:%H:%M}' * (first != time())}{f' on each {names}' * bool(names)}{months}"
        elif self.interval == 1:
            words = f"every {names or 'day'}{months}{clock}"
        else:
            words = f"{every}{f' on {names}' * bool(names)}{clock}"
        return words + (f", until {_day(self.until)}" if self.until else "")


def _listed(items: Iterable[str], word: str = "and") -> str:
    *others, last = [*items] or [""]
    return f"{', '.join(others)} {word} {last}" if others else last


def _day(day: date | None) -> str:
    return f"{day.day} {day:%B %Y}" if day else ""


def _ordinal(number: int) -> str:
    size = abs(number)
    word = {1: "first", 2: "second", 3: "third", 21: "21st", 22: "22nd", 23: "23rd"}.get(size, f"{size}th")
    return word if number > 0 else "last" if size == 1 else f"{word}-last"
