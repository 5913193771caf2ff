"""Days, weeks, months, quarters and years, as databases count them: a week starts on Monday."""

from calendar import monthrange
from datetime import date, timedelta

MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
DAYS_IN = {"day": 1, "week": 7}
UNITS = (*DAYS_IN, *MONTHS_IN)
"""Shortest first."""


def shifted(day: date, amount: int, unit: str) -> date:
    if unit in DAYS_IN:
        return day + timedelta(amount * DAYS_IN[unit])
    year, month = divmod(day.year * 12 + day.month - 1 + amount * MONTHS_IN[unit], 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def start_of(day: date, unit: str) -> date:
    if unit in DAYS_IN:
        return day - timedelta(day.weekday() % DAYS_IN[unit])
    return date(day.year, day.month - (day.month - 1) % MONTHS_IN[unit], 1)


def end_of(day: date, unit: str) -> date:
    start = start_of(day, unit)
    return date.max if start.year == date.max.year else shifted(start, 1, unit) - timedelta(1)
