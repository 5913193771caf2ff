"""Days and periods in words."""

from datetime import date, datetime

from agent.calendar.periods import MONTH_NAMES, Period
from agent.calendar.units import end_of, start_of


def day_name(day: date) -> str:
    return f"{day.day} {_month_name(day)}"


def moment_name(moment: date) -> str:
    return f"{day_name(moment)} {moment:%H:%M}" if isinstance(moment, datetime) else day_name(moment)


def period_name(period: Period) -> str:
    """Such as "1997", "May 1998", "1 to 6 May 1998" or "1 May 1998 onwards"."""
    if isinstance(period.end, datetime):
        return " to ".join(map(moment_name, period))
    first, last = period.start, period.last
    if last == date.max:
        return f"{day_name(first)} onwards"
    if first == date.min:
        return f"the time up to {day_name(last)}"
    ends = [day_name(first), day_name(last)]
    if first == start_of(first, "year") and last == end_of(last, "year"):
        ends = [str(first.year), str(last.year)]
    elif first.day == 1 and last == end_of(last, "month"):
        ends = [_month_name(first), _month_name(last)]
    if ends[0] != ends[1] and first.year == last.year:
        ends[0] = ends[0].removesuffix(f" {_month_name(last)}").removesuffix(f" {last.year}")
    return " to ".join(dict.fromkeys(ends))


def _month_name(day: date) -> str:
    return f"{MONTH_NAMES[day.month - 1]} {day.year}"
