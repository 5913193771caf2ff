"""The company's calendar: what the name of a period means on a given day."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal

from dateutil.relativedelta import relativedelta

from agent.calendar.periods import NamedPeriod, Period
from agent.calendar.spelling import MONTHS, plainly
from agent.calendar.wording import period_name
from agent.text.normal_form import number_in

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}
_LENGTHS = {"day": relativedelta(days=1), "week": relativedelta(weeks=1)} | {
    unit: relativedelta(months=months) for unit, months in _MONTHS_IN.items()
}
_OFFSETS = {"this": 0, "last": -1, "next": 1}
_DAY = timedelta(days=1)
_MAX_LENGTH = 120

_BASIS = "(?:(?P<basis>fiscal|calendar) )?"
_UNIT = f"{_BASIS}(?P<unit>{'|'.join(_LENGTHS)})"
_WHICH = "(?P<which>this|last|next)"
_YEAR = rf"(?:{_WHICH} )?(?:(?P<years>fiscal|calendar) )?(?:year ?)?(?P<year>(?:19|20)\d\d)?"
_PART = rf"{_BASIS}(?P<part>q[1-4]|h[12])"
_MONTH = f"(?P<month>{'|'.join(MONTHS)})"

_Words = dict[str, str]


@dataclass(frozen=True)
class Calendar:
    today: date
    fiscal_year_start: int = 1
    """The number of the first month. A fiscal year is named for the year in which it ends."""
    week_start: str = "monday"
    zone: tzinfo = UTC
    """The one in which it is `today`."""
    basis: Literal["fiscal", "calendar"] = "fiscal"
    """Of quarters, halves and years that are called neither. A year's bare number is always the calendar's."""

    def on(self, day: date) -> "Calendar":
        return replace(self, today=day)

    def as_in(self, words: str) -> "Calendar":
        """With the basis that the words state, if they state one."""
        stated = re.search(r"\b(fiscal|calendar)\b", plainly(words))
        return replace(self, basis="fiscal" if stated[0] == "fiscal" else "calendar") if stated else self

    def first_month(self, basis: str = "") -> int:
        return 1 if (basis or self.basis) == "calendar" else self.fiscal_year_start

    def read(self, text: str) -> NamedPeriod | None:
        """The period that the whole text names. What people read in two ways, such as 01/02/2024, names none."""
        text = " ".join(text.split())
        if len(text) > _MAX_LENGTH or re.fullmatch(rf"(?i)the last {_UNIT}", text):
            return None  # To some "the last year" is a whole one, and to others it runs up to today.
        try:
            found = self._read(plainly(text))
        except (ValueError, OverflowError):
            return None
        if self.fiscal_year_start != 1:
            text = re.sub(r"(?i)^(this|current|last|previous) (?=(?:quarter|half|year)$)", rf"\1 {self.basis} ", text)
        return found and found._replace(words=text)

    def read_span(self, text: str) -> NamedPeriod | None:
        """Also from one period through another, as in "January to March 2027". Its words are then its dates."""
        ends = re.fullmatch(r"(?i)(?:from )?(.+?) (?:to|through) (.+)", text.strip())
        if (found := self.read(text)) or not ends or not (last := self.read(ends[2])):
            return found
        firsts = (self.read(f"{ends[1]} {year}") for year in (last.dates.start.year, last.dates.start.year - 1))
        first = next((each for each in (*firsts, self.read(ends[1])) if each and each.dates < last.dates), None)
        return first and self.read(f"{first.dates.start.isoformat()}..{last.dates.end.isoformat()}")

    def before(self, period: NamedPeriod) -> NamedPeriod | None:
        """The one to compare it with: for "month to date", the same days of the month before."""
        return self.read(f"period before {period.words}")

    def year_ago(self, period: NamedPeriod) -> NamedPeriod | None:
        """Weeks go back by 52, and so keep their weekdays."""
        return self.read(f"{period.words} a year ago")

    def cut_like(self, period: NamedPeriod, part: NamedPeriod) -> NamedPeriod | None:
        """As far into it as `part` goes into its own month or the like, on whatever day its words are read."""
        return self.read(f"{plainly(period.words)} cut like {plainly(part.words)}")

    def name(self, period: Period) -> str:
        """Its dates in words, and its fiscal name if it has one: "August to October 2026 (Q3 FY2027)"."""
        start, first = period.start, self.fiscal_year_start
        for unit in ("quarter", "half", "year") if first != 1 and 1 < start.year < 9998 else ():
            if period == self._whole(unit, "fiscal", start).dates:
                number = (start.month - first) % 12 // _MONTHS_IN[unit] + 1
                part = "" if unit == "year" else f"{unit[0].upper()}{number} "
                return f"{period_name(period)} ({part}FY{start.year + (start.month >= first)})"
        return period_name(period)

    def _read(self, text: str) -> NamedPeriod | None:
        for pattern, meaning in _FORMS:
            if (match := pattern.fullmatch(text)) and (found := meaning(self, match.groupdict(""))):
                return found
        return None

    def _whole(self, unit: str, basis: str, day: date, offset: int = 0) -> NamedPeriod:
        """The unit that holds a day, or one that many further on."""
        if unit in _MONTHS_IN:
            months_in = (day.month - self.first_month(basis)) % _MONTHS_IN[unit]
            day = date(day.year, day.month, 1) - relativedelta(months=months_in)
        elif unit == "week":
            day -= timedelta(days=(day.weekday() - _WEEKDAYS.index(self.week_start)) % 7)
        step = _LENGTHS[unit]
        return NamedPeriod(Period(day + step * offset, day + step * (offset + 1)), step, moves=True)

    def _current(self, words: _Words) -> NamedPeriod:
        return self._whole(words["unit"], words["basis"], self.today, _OFFSETS[words["which"]])

    def _ago(self, words: _Words) -> NamedPeriod | None:
        count = _count(words)
        is_clear = count > 1 or (count and words["unit"] == "day")  # "A year ago" is a day as often as a year.
        return self._whole(words["unit"], words["basis"], self.today, -count) if is_clear else None

    def _to_date(self, words: _Words) -> NamedPeriod:
        whole = self._whole(words["unit"], words["basis"], self.today)
        so_far = whole._replace(dates=Period.through(whole.dates.start, self.today), partial=True)
        return _before(so_far) if words["which"] else so_far

    def _rolling(self, words: _Words) -> NamedPeriod | None:
        step, end = _LENGTHS[words["unit"]] * _count(words), self.today + _DAY
        dates = Period(self.today, self.today + step) if words["which"] == "next" else Period(end - step, end)
        return NamedPeriod(dates, step, moves=True) if step else None

    def _complete(self, words: _Words) -> NamedPeriod | None:
        step = _LENGTHS[words["unit"]] * _count(words)
        end = self._whole(words["unit"], words["basis"], self.today).dates.start
        return NamedPeriod(Period(end - step, end), step, moves=True) if step else None

    def _year(self, words: _Words, basis: str) -> NamedPeriod | None:
        """Without a year in the words, the current one."""
        if not words["year"]:
            is_whole = words["which"] or not words["years"]
            found = self._whole("year", basis, self.today, _OFFSETS[words["which"] or "this"])
            return found._replace(moves=bool(words["which"])) if is_whole else None
        first = self.first_month(basis)
        found = self._whole("year", basis, date(int(words["year"]) - (first > 1), first, 1))
        return None if words["which"] else found._replace(moves=False)

    def _numbered_year(self, words: _Words) -> NamedPeriod | None:
        return self._year(words, words["years"] or "calendar") if words["year"] else None

    def _part_of_year(self, words: _Words) -> NamedPeriod | None:
        """A quarter, a half, a month or a day. Without its year, the latest that has begun."""
        part, month = words.get("part", ""), MONTHS.get(words.get("month", ""), 0)
        basis = words["years"] or words.get("basis") or ("calendar" if month else "")
        year = self._year(words, basis)
        if year is None or words.get("basis") not in (None, "", basis):
            return None
        unit = "month" if month else "quarter" if part[0] == "q" else "half"
        number = (month - year.dates.start.month) % 12 if month else int(part[1]) - 1
        start = year.dates.start + _LENGTHS[unit] * number
        day = int(words.get("day") or 1)
        if not (words["year"] or words["which"]) and (start, day) > (self.today.replace(day=1), self.today.day):
            start -= _LENGTHS["year"]
        start, step = start.replace(day=day), _LENGTHS["day" if words.get("day") else unit]
        return NamedPeriod(Period(start, start + step), step, year.moves)

    def _iso(self, words: _Words) -> NamedPeriod:
        day = date(int(words["year"]), int(words["month"]), int(words["day"] or 1))
        return self._whole("day" if words["day"] else "month", "", day)._replace(moves=False)

    def _range(self, words: _Words) -> NamedPeriod | None:
        moments = [datetime.fromisoformat(words[side].upper()) for side in ("start", "end")]
        start, end = (each.astimezone(self.zone).replace(tzinfo=None) if each.tzinfo else each for each in moments)
        is_in_days = start.time() == end.time() == time()
        step = (
            relativedelta(end, start) if is_in_days and start.day == end.day == 1 else relativedelta() + (end - start)
        )
        dates = Period(start.date(), end.date()) if is_in_days else Period(start, end)
        return NamedPeriod(dates, step) if start < end else None

    def _preceding(self, words: _Words) -> NamedPeriod | None:
        later = self._read(words["other"])
        if later is None or not words["unit"] or _LENGTHS[words["unit"]] == later.step:
            return later and _before(later)
        step, end = _LENGTHS[words["unit"]], later.dates.start
        return NamedPeriod(Period(end - step, end), step, later.moves)

    def _cut(self, words: _Words) -> NamedPeriod | None:
        whole, part = self._read(words["other"]), self._read(words["part"])
        if whole is None or part is None or any(isinstance(each.dates.end, datetime) for each in (whole, part)):
            return None
        return whole._replace(dates=same_part(whole, part), moves=whole.moves or part.moves, partial=True)

    def _year_earlier(self, words: _Words) -> NamedPeriod | None:
        later = self._read(words["other"])
        if later is None:
            return None
        start, end = later.dates
        is_in_weeks = later.step.days and not later.step.days % 7
        back = relativedelta(weeks=52) if is_in_weeks else _LENGTHS["year"]
        if isinstance(end, datetime) or start.day == end.day == 1:
            return later._replace(dates=Period(start - back, end - back))
        return later._replace(dates=Period.through(start - back, later.dates.last - back))


def same_part(whole: NamedPeriod, part: NamedPeriod) -> Period:
    """Up to the same day of the month or week. All of it once `part` is complete, since months differ in length."""
    (start, end), step = whole.dates, part.step
    if part.dates.end >= part.dates.start + step:
        return whole.dates
    shift = relativedelta(start, part.dates.start) if step.months or step.years else start - part.dates.start
    return Period(start, min(part.dates.last + shift + _DAY, end))


def _count(words: _Words) -> int:
    count = number_in(words["count"] or "1")
    return count if isinstance(count, int) else 0


def _before(period: NamedPeriod) -> NamedPeriod:
    start = period.dates.start
    end = min(period.dates.last - period.step + _DAY, start) if period.partial else start
    return period._replace(dates=Period(start - period.step, end))


_MEANINGS: dict[str, Callable[[Calendar, _Words], NamedPeriod | None]] = {
    "(?P<other>.+) cut like (?P<part>.+)": Calendar._cut,
    f"{_WHICH} {_UNIT}": Calendar._current,
    rf"(?P<count>\w+) {_UNIT}s? ago": Calendar._ago,
    f"(?:this |(?P<which>last) )?{_UNIT} to date": Calendar._to_date,
    rf"(?:last|past) (?:(?P<count>\w+) )?complete {_UNIT}s?": Calendar._complete,
    rf"(?P<which>last|past|next) (?P<count>\w+) {_UNIT}s?": Calendar._rolling,
    _YEAR: Calendar._numbered_year,
    f"{_PART} ?{_YEAR}": Calendar._part_of_year,
    f"{_YEAR} {_PART}": Calendar._part_of_year,
    f"{_MONTH} ?{_YEAR}": Calendar._part_of_year,
    rf"(?P<day>\d\d?) {_MONTH} ?{_YEAR}": Calendar._part_of_year,
    rf"{_MONTH} (?P<day>\d\d?)\b ?{_YEAR}": Calendar._part_of_year,
    r"(?P<year>\d{4})-(?P<month>\d\d)(?:-(?P<day>\d\d))?": Calendar._iso,
    r"(?P<start>\d{4}-.+?) ?\.\. ?(?P<end>\d{4}-.+)": Calendar._range,
    f"(?:period|{_UNIT}) before (?P<other>.+)": Calendar._preceding,
    "(?P<other>.+) (?:a year ago|last year)": Calendar._year_earlier,
}
_FORMS = [(re.compile(pattern), meaning) for pattern, meaning in _MEANINGS.items()]
"""In the plain spelling. The first that gives a period counts."""
