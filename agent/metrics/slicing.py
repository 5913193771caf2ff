"""One figure's SELECT, by dimensions and time, for some filters and a period."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlglot import exp

from agent.calendar.calendar import Calendar
from agent.calendar.parameters import name_for
from agent.calendar.periods import NamedPeriod
from agent.calendar.units import DAYS_IN, MONTHS_IN
from agent.core.errors import BadQuery
from agent.database.database import Database
from agent.metrics.conditions import condition
from agent.metrics.dimensions import Dimension, identifier
from agent.metrics.figure import Figure
from agent.metrics.grains import GRAINS, Grain, as_date, shifted, start_of
from agent.metrics.request import Slice
from agent.metrics.trees import START, Bounds

MAX_PERIODS = 60
"""For a figure that is worked out anew for each."""
LONGEST_HISTORY = MAX_PERIODS - 4
"""Of a period that moves, which needs steps to spare at its ends."""
_MAX_NAME_LENGTH = 50


class Sliced(NamedTuple):
    """Its columns are the grain, the dimensions and the figure."""

    query: exp.Query
    notes: tuple[str, ...] = ()
    is_count: bool = False
    """Where it has no rows it is 0, and not unknown."""


def period_name(period: NamedPeriod) -> str:
    name = name_for(period) if period.words else ""
    return name if 0 < len(name) <= _MAX_NAME_LENGTH else "period"


def with_grain(name: str) -> tuple[str, Grain | None]:
    """`due_date__month` is `due_date`, by month."""
    stem, _, last = name.rpartition("__")
    return next(((stem, grain) for grain in GRAINS if stem and grain == last.lower()), (name, None))


def slice_figure(figure: Figure, wanted: Slice, headings: Sequence[str], calendar: Calendar) -> Sliced:
    """`headings` names the grain, the dimensions and the figure."""
    dialect = figure.dialect
    used: list[Dimension] = []

    def column(name: str) -> exp.Expr:
        stem, grain = with_grain(name)
        used.append(found := figure.dimension(stem))
        if grain and not found.is_time and found.kind not in ("text", "other"):
            raise BadQuery(f"{stem} holds no dates, so it has no {grain}.")
        return start_of(figure.column(found), grain, calendar, dialect) if grain else figure.column(found)

    groups = [column(name) for name in wanted.by]
    conditions = [condition(column(each.dimension), used[-1].kind, each) for each in wanted.where]
    bounds = Bounds.named(period_name(wanted.during)) if wanted.during else None
    if figure.over_time != "within" and figure.time in used:
        raise BadQuery(f"{figure.name} is a balance. Give it a period or a time grain, and not its time column.")
    if not bounds and figure.takes_period and any(n.name == START for n in figure.select.find_all(exp.Placeholder)):
        raise BadQuery(f"{figure.name} is defined for a period, so give one, such as “last quarter”.")

    def selected(period: Bounds | None, *first: exp.Expr, grouped: Sequence[exp.Expr] = ()) -> exp.Select:
        rows = figure.rows(used, period).where(*conditions).group_by(*grouped, *groups)
        return rows.select(*_aliased([*first, *groups, figure.value(period)], headings, figure.database), copy=False)

    query: exp.Query
    if wanted.grain and figure.is_stepwise:
        if wanted.during is None or bounds is None:
            raise BadQuery(f"Give a period for {figure.name} by {wanted.grain}, such as “last 12 months”.")
        parts = _parts(wanted.during, bounds, wanted.grain, calendar, dialect, figure.name)
        query = _each([selected(part, first) for first, part in parts], headings, bounds, figure)
    elif wanted.grain:
        start = start_of(figure.time_column(), wanted.grain, calendar, dialect)
        if figure.over_time == "last":
            latest = figure.last_dates(bounds).group_by(start)
            query = selected(None, start, grouped=[start]).where(figure.time_column().isin(query=latest))
        else:
            query = selected(bounds, start, grouped=[start])
    elif bounds is None and (figure.takes_period or figure.over_time == "running"):
        today = exp.Placeholder(this="today")
        query = selected(Bounds(today, shifted(as_date(today, dialect), 1, "day", dialect)))
    elif bounds is None and figure.over_time == "last":
        query = selected(None).where(figure.time_column().eq(figure.last_dates(None).subquery()))
    else:
        query = selected(bounds)
    notes = (*(figure.notes if bounds or wanted.grain or figure.over_time == "last" else ()), *figure.join_notes(used))
    return Sliced(query, notes, isinstance(figure.value(), exp.Count))


def _aliased(values: Sequence[exp.Expr], headings: Sequence[str], database: Database) -> list[exp.Expr]:
    """Even a plain column, or ORDER BY could take its heading for another table's column."""
    pairs = zip(values, headings, strict=True)
    return [exp.Alias(this=value.copy(), alias=identifier(database, heading)) for value, heading in pairs]


def _parts(
    period: NamedPeriod, bounds: Bounds, grain: Grain, calendar: Calendar, dialect: str, name: str
) -> list[tuple[exp.Expr, Bounds]]:
    """Each month or the like, by its first day and cut to the period. There are enough for it on any other day too."""
    start, end = period.dates
    if isinstance(start, datetime):
        raise BadQuery(f"Give {name} by {grain} a period of whole days.")
    days = (end - start).days
    if period.moves:
        step = period.step
        days = max(days, step.years * 366 + step.months * 31 + step.days)
    count = (days - 2) // DAYS_IN[grain] + 2 if grain in DAYS_IN else round(days / 30.5 / MONTHS_IN[grain]) + 2
    if grain in MONTHS_IN and not period.moves:
        last = end - timedelta(days=1)
        months = (last.year - start.year) * 12 + last.month - start.month
        count = math.ceil(months / MONTHS_IN[grain]) + 1
    if count > MAX_PERIODS:
        raise BadQuery(
            f"{name} is worked out anew for each {grain}, and at most {MAX_PERIODS} times. "
            "Ask for a shorter period or a longer grain."
        )
    low, high = as_date(bounds.start, dialect), as_date(bounds.end, dialect)
    first = start_of(low, grain, calendar, dialect)
    starts = [shifted(first, number, grain, dialect) for number in range(count + 1)]
    return [
        (
            starts[at],
            Bounds(
                starts[at] if at else low,
                exp.Least(this=starts[at + 1].copy(), expressions=[high.copy()], ignore_nulls=True),
            ),
        )
        for at in range(count)
    ]


def _each(selects: Sequence[exp.Select], headings: Sequence[str], bounds: Bounds, figure: Figure) -> exp.Select:
    """Their rows together, without those of the months that lie past the period."""
    columns = [exp.Column(this=identifier(figure.database, heading)) for heading in headings]
    parts = [
        exp.select(*columns).from_(each.subquery(f"part_{at}")) if each.ctes else each
        for at, each in enumerate(selects, 1)
    ]
    together = exp.union(*parts, distinct=False, copy=False) if parts[1:] else parts[0]
    past: exp.Expr = columns[0] < as_date(bounds.end, figure.dialect)
    if figure.over_time == "running":
        past = exp.and_(past, columns[0] <= as_date(exp.Placeholder(this="today"), figure.dialect))
    return (
        exp.select(*(each.copy() for each in columns))
        .from_(together.subquery("periods", copy=False), copy=False)
        .where(past, copy=False)
    )
