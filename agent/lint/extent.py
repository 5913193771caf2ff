"""The days that a column's rows stand for, as the database has them now."""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

from sqlglot import exp

from agent.calendar.periods import Period
from agent.calendar.units import MONTHS_IN, end_of, start_of
from agent.core.table import Cell
from agent.database.schema import ColumnId
from agent.lint.linter import Linter

_RECENT_DAYS = 13


@dataclass(frozen=True)
class Extent:
    earliest: date
    latest: date
    covered: Period | None
    """Wider than those where one date stands for its week, month, quarter or year. None if that is not known."""
    is_monthly: bool = False
    longest_pause: int = 0
    """In days, among its latest dates, if it has enough of them to show a rhythm."""


def extent_of(linter: Linter, column: ColumnId) -> Extent | None:
    values = linter.table_of(column)
    value = values.selects[0]
    ends = linter.probe(values.select(exp.Min(this=value.copy()), exp.Max(this=value.copy()), append=False))
    earliest, latest = map(_day, ends[0]) if ends else (None, None)
    if earliest is None or latest is None:
        return None
    call = {"sqlite": "DATE", "oracle": "TRUNC"}.get(linter.query.dialect)
    day = exp.Anonymous(this=call, expressions=[value.copy()]) if call else exp.cast(value, "date")
    recent = values.select(day, append=False).distinct().where(value.is_(exp.Null()).not_()).order_by("1 DESC")
    days = sorted(filter(None, (_day(cell) for (cell,) in linter.probe(recent.limit(_RECENT_DAYS)) or ())))
    is_monthly = len(days) > 2 and _calendar_unit(days) == "month"
    pauses = [(later - earlier).days for earlier, later in pairwise(days)] if len(days) == _RECENT_DAYS else [0]
    covered = _covered(earliest, latest, days) if days else None
    # Where each date stands for a longer period, `covered` allows for the pause already.
    return Extent(earliest, latest, covered, is_monthly, max(pauses) * (covered == Period.through(earliest, latest)))


def _day(cell: Cell) -> date | None:
    try:
        day = date.fromisoformat(str(cell)[:10]) if str(cell)[4:5] == "-" else None
    except ValueError:
        return None
    return day if day and 1 < day.year < 9999 else None


def _covered(earliest: date, latest: date, days: list[date]) -> Period:
    if unit := _calendar_unit(days):
        return Period.through(start_of(earliest, unit), end_of(latest, unit))
    # A date in a weekly or fortnightly series may stand for the days before it or for those after it.
    steps = [(later - earlier).days for earlier, later in pairwise(days)]
    weekly = bool(steps) and all(step % 7 == 0 for step in steps)
    regular = len(steps) > 2 and max(steps) <= 1.5 * min(steps)
    reach = timedelta((min(steps) if weekly else max(steps)) - 1 if weekly or regular else 0)
    return Period.through(earliest - reach, latest + reach)


def _calendar_unit(days: list[date]) -> str | None:
    """That for which each date stands, if they keep to one place in the month or come once in every month."""
    steps = [(b.year - a.year) * 12 + b.month - a.month for a, b in pairwise(days)]
    month_ends = all(day == end_of(day, "month") for day in days)
    same_day = len({day.day for day in days}) == 1 and (len(days) > 1 or days[0].day == 1)
    if not (month_ends or same_day or (len(steps) > 1 and len(set(steps)) == 1 and steps[0] > 0)):
        return None
    return next(
        unit for unit, months in reversed(MONTHS_IN.items()) if all(step % months == 0 for step in steps or [1])
    )
