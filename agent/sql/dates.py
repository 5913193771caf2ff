"""Reads the many ways in which SQL dialects spell a date, and a part of one."""

import re
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import NamedTuple

from sqlglot import exp

from agent.calendar.units import UNITS, end_of, shifted, start_of
from agent.core.table import Cell

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_CONVERSIONS = (
    *(exp.Paren, exp.Cast, exp.Date, exp.TsOrDsToDate, exp.TsOrDsToTimestamp, exp.DateStrToDate),
    *(exp.StrToDate, exp.StrToTime, exp.TimeStrToTime, exp.Timestamp, exp.AtTimeZone),
)
_FORMATS = {
    **dict.fromkeys(("%Y", "YYYY"), "year"),
    **dict.fromkeys(("%Y-%m", "%Y-%m-01", "%Y%m", "%Y/%m", "%m/%Y", "%b %Y", "YYYY-MM", "YYYYMM"), "month"),
    **dict.fromkeys(("%Y-%m-%d", "YYYY-MM-DD"), "day"),
    **dict.fromkeys(("%m", "%-m", "MM"), "month of year"),
    **dict.fromkeys(("%Y-%W", "%Y-W%W"), "week"),
}
_FIELDS = {"year": "year", "month": "month of year", "quarter": "quarter of year"}
_SLICES = {("1", "4"): "year", ("1", "7"): "month", ("1", "10"): "day", ("6", "2"): "month of year"}


class DatePart(NamedTuple):
    column: exp.Column
    unit: str
    """day, week, month, quarter or year for the period that holds the date; or month of year or quarter of year."""


def date_part(node: exp.Expr) -> DatePart | None:
    """What `strftime('%Y', a)`, `EXTRACT(YEAR FROM a)`, `date_trunc('month', a)` and their like take from a column."""
    inner, unit = node.this, None
    match node:
        case exp.TimeToStr() | exp.ToChar():
            unit = _FORMATS.get(node.text("format"))
        case exp.Extract():
            inner, unit = node.expression, _FIELDS.get(node.name.lower())
        case exp.Year() | exp.Month() | exp.Quarter():
            unit = _FIELDS[node.key]
        case exp.DateTrunc() | exp.TimestampTrunc():
            unit = _unit(node) if _unit(node) in UNITS else None
        case exp.Substring():
            unit = _SLICES.get((node.text("start"), node.text("length")))
        case exp.Left():
            unit = _SLICES.get(("1", node.text("expression")))
        case exp.Anonymous() if node.name.lower() == "date" and len(node.expressions) == 2:
            inner, modifier = node.expressions
            unit = {"start of month": "month", "start of year": "year"}.get(modifier.name)
        case exp.Paren() | exp.Cast():
            return date_part(inner)
    column = date_column(inner) if unit else None
    return DatePart(column, unit) if column is not None and unit else None


def date_column(node: exp.Expr) -> exp.Column | None:
    """The column itself, under any conversions."""
    while isinstance(node, _CONVERSIONS) or (_called(node) in ("date", "datetime") and len(node.expressions) == 1):
        node = node.expressions[0] if isinstance(node, exp.Anonymous) else node.this
    return node if isinstance(node, exp.Column) else None


def is_whole_day(node: exp.Expr) -> bool:
    """Whether a constant is a date with no time of day."""
    if isinstance(node, exp.Cast) and not node.to.is_type("date"):
        return False
    if isinstance(node, exp.Date | exp.TsOrDsToDate) or _called(node) == "date":
        return day_of(node, date(2000, 1, 1)) is not None
    if isinstance(node, exp.Literal):
        return bool(_DAY.fullmatch(node.name)) and day_of(node, None) is not None
    if isinstance(node, exp.Add | exp.Sub | exp.DateAdd | exp.DateSub | exp.LastDay):
        # One day past a date is how the end of that day is written.
        past = isinstance(node, exp.Add | exp.DateAdd)
        starts = isinstance(node.this, exp.DateTrunc | exp.TimestampTrunc | exp.Add) or is_whole_day(node.this)
        return not past and starts and day_of(node, date(2000, 1, 1)) is not None
    if isinstance(node, exp.Cast):
        return day_of(node, date(2000, 1, 1)) is not None
    return isinstance(node, exp.CurrentDate | exp.DateFromParts) or (
        isinstance(node, _CONVERSIONS) and is_whole_day(node.this)
    )


def has_time_of_day(node: exp.Expr, parameters: Mapping[str, Cell] = {}) -> bool:
    """Whether a constant that `day_of` can read may lie past the start of its day."""
    if isinstance(node, exp.Literal | exp.Placeholder):
        text = node.name if isinstance(node, exp.Literal) else str(parameters.get(node.name))
        return text == "now" or bool(re.match(r"[ T][0:.]*[1-9]", text[10:]))
    if isinstance(node, exp.CurrentTimestamp) or _called(node) == "now":
        return True
    if _called(node) == "datetime" and node.expressions:
        truncated = any(modifier.name.lower().startswith("start of") for modifier in node.expressions[1:])
        return not truncated and has_time_of_day(node.expressions[0], parameters)
    whole = isinstance(node, exp.Date | exp.TsOrDsToDate | exp.DateTrunc | exp.TimestampTrunc | exp.LastDay)
    if whole or (isinstance(node, exp.Cast) and node.to.is_type("date")) or not isinstance(node.this, exp.Expr):
        return False
    return has_time_of_day(node.this, parameters)


def day_of(node: exp.Expr, today: date | None, parameters: Mapping[str, Cell] = {}) -> date | None:
    """The day that a constant expression means. None if it is no date, or too intricate to work out."""
    try:
        return _day_of(node, today, parameters)
    except (ValueError, OverflowError, KeyError):
        return None


def _day_of(node: exp.Expr, today: date | None, parameters: Mapping[str, Cell]) -> date | None:
    if isinstance(node, exp.Literal | exp.Placeholder):
        text = node.name if isinstance(node, exp.Literal) else str(parameters.get(node.name))
        return today if text == "now" else datetime.fromisoformat(text).date() if _DAY.match(text) else None
    if isinstance(node, exp.CurrentDate | exp.CurrentTimestamp) or _called(node) == "now":
        return today
    if isinstance(node, exp.DateFromParts):
        return date(*(int(node.text(part)) for part in ("year", "month", "day")))
    if _called(node) in ("date", "datetime") and node.expressions:
        day = _day_of(node.expressions[0], today, parameters)
        for modifier in node.expressions[1:]:
            day = day and _modified(day, modifier.name.lower().strip())
        return day
    day = _day_of(node.this, today, parameters) if isinstance(node.this, exp.Expr) else None
    if day is None or isinstance(node, _CONVERSIONS):
        return day
    if isinstance(node, exp.DateTrunc | exp.TimestampTrunc):
        return start_of(day, _unit(node))
    if isinstance(node, exp.LastDay):
        return end_of(day, "month")
    if isinstance(node, exp.Add | exp.Sub | exp.DateAdd | exp.DateSub | exp.AddMonths):
        step = node.expression
        amount = (step.this if isinstance(step, exp.Interval) else step).sql().strip("'")
        unit = "month" if isinstance(node, exp.AddMonths) else _unit(step) or _unit(node) or "day"
        return shifted(day, int(amount) * (-1 if isinstance(node, exp.Sub | exp.DateSub) else 1), unit)
    return None


def _modified(day: date, modifier: str) -> date:
    """Applies one of SQLite's date modifiers."""
    if modifier.startswith("start of "):
        return start_of(day, modifier.removeprefix("start of "))
    if modifier.startswith("weekday "):
        return day + timedelta((int(modifier[-1]) - day.isoweekday()) % 7)
    if modifier in ("localtime", "utc"):
        return day
    amount, unit = modifier.split()
    moved = shifted(day, int(amount), unit.removesuffix("s"))
    # A day that its month lacks runs over into the next.
    return moved if unit.startswith("day") else moved + timedelta(day.day - moved.day)


def _unit(node: exp.Expr) -> str:
    return node.text("unit").lower().removesuffix("s")


def _called(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""
