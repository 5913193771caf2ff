"""Days, weeks, months, quarters and years in SQL, as the company's calendar counts them."""

from collections.abc import Mapping
from typing import Literal, TypeAlias, get_args

from sqlglot import exp

from agent.calendar.calendar import Calendar
from agent.calendar.units import DAYS_IN, MONTHS_IN
from agent.metrics.trees import filled

Grain: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
GRAINS: tuple[Grain, ...] = get_args(Grain)

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_STARTS: dict[str, Mapping[Grain, str]] = {
    "sqlite": {
        "day": "date(x)",
        "week": "date(x, '-6 days', 'weekday 1')",
        "month": "date(x, 'start of month')",
        "quarter": "date(x, 'start of month', '-' || ((strftime('%m', x) - 1) % 3) || ' months')",
        "year": "date(x, 'start of year')",
    },
    "mysql": {
        "week": "DATE_SUB(DATE(x), INTERVAL WEEKDAY(x) DAY)",
        "month": "DATE_SUB(DATE(x), INTERVAL (DAYOFMONTH(x) - 1) DAY)",
        "quarter": "DATE_ADD(MAKEDATE(YEAR(x), 1), INTERVAL (QUARTER(x) - 1) QUARTER)",
        "year": "MAKEDATE(YEAR(x), 1)",
    },
    "oracle": {
        grain: f"TRUNC(x, '{code}')" for grain, code in zip(GRAINS, ("DD", "IW", "MM", "Q", "YYYY"), strict=True)
    },
    "snowflake": {"week": "DATEADD(day, 1 - DAYOFWEEKISO(x), CAST(x AS DATE))"},
    "bigquery": {grain: f"DATE_TRUNC(DATE(x), {grain.replace('week', 'isoweek')})" for grain in GRAINS[1:]},
    "tsql": {grain: f"CAST(DATETRUNC({grain.replace('week', 'iso_week')}, x) AS DATE)" for grain in GRAINS[1:]},
}
"""Where `DATE_TRUNC` is missing, or does not start a week on Monday."""


def start_of(time: exp.Expr, grain: Grain, calendar: Calendar, dialect: str) -> exp.Expr:
    """The first day of the week, month, quarter or year that holds a date or a timestamp."""
    if grain == "week" and (days := _WEEKDAYS.index(calendar.week_start)):
        return shifted(_start(shifted(time, -days, "day", dialect), grain, dialect), days, "day", dialect)
    if months := (calendar.first_month() - 1) % MONTHS_IN.get(grain, 1):
        # SQLite runs the 31st of a month over into the next.
        earlier = shifted(_start(time, "month", dialect) if dialect == "sqlite" else time, -months, "month", dialect)
        return shifted(_start(earlier, grain, dialect), months, "month", dialect)
    return _start(time, grain, dialect)


def shifted(day: exp.Expr, count: int, grain: Grain, dialect: str) -> exp.Expr:
    """The date that many days, weeks, months, quarters or years on."""
    unit, count = ("month", count * MONTHS_IN[grain]) if grain in MONTHS_IN else ("day", count * DAYS_IN[grain])
    if not count:
        return day.copy()
    template = {
        "sqlite": f"date(x, '{count:+} {unit}s')",
        "mysql": f"DATE_ADD(x, INTERVAL {count} {unit})",
        "oracle": f"ADD_MONTHS(x, {count})" if unit == "month" else f"(x + {count})",
        "bigquery": f"DATE_ADD(DATE(x), INTERVAL {count} {unit})",
        **dict.fromkeys(("tsql", "snowflake", "redshift"), f"DATEADD({unit}, {count}, x)"),
    }.get(dialect, f"CAST(x {'+' if count > 0 else '-'} INTERVAL '{abs(count)}' {unit} AS DATE)")
    return filled(template, dialect, x=day)


def as_date(parameter: exp.Expr, dialect: str) -> exp.Expr:
    """For arithmetic, in which a server cannot tell a parameter's type."""
    return parameter.copy() if dialect == "sqlite" else exp.cast(parameter, "date")


def _start(time: exp.Expr, grain: Grain, dialect: str) -> exp.Expr:
    usual = "CAST(x AS DATE)" if grain == "day" else f"CAST(DATE_TRUNC('{grain}', x) AS DATE)"
    return filled(_STARTS.get(dialect, {}).get(grain, usual), dialect, x=time)
