"""The periods that a query's conditions ask for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta

from sqlglot import exp

from agent.database.checked import CheckedQuery
from agent.database.schema import ColumnId
from agent.lint.blocks import Block
from agent.sql.dates import date_column, date_part, day_of, end_of, start_of
from agent.sql.nodes import conjuncts, own_nodes

_MONTH_NAMES = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MIRRORED: dict[type[exp.Expr], type[exp.Expr]] = {
    exp.EQ: exp.EQ,
    exp.GT: exp.LT,
    exp.GTE: exp.LTE,
    exp.LT: exp.GT,
    exp.LTE: exp.GTE,
}
_MAX_ALTERNATIVES = 24
_ONE_DAY = timedelta(1)


@dataclass(frozen=True)
class Period:
    """Both ends are included. `date.min` and `date.max` stand for an open end."""

    column: ColumnId
    first: date = date.min
    last: date = date.max
    conditions: tuple[exp.Expr, ...] = field(default=(), compare=False)
    """Those that say no more than the period does."""

    @property
    def name(self) -> str:
        """ "1997", "May 1998", "1 to 6 May 1998", "1 May 1998 onwards"."""
        if self.last == date.max:
            return f"{tell_day(self.first)} onwards"
        return f"the time up to {tell_day(self.last)}" if self.first == date.min else tell_days(self.first, self.last)

    @property
    def phrase(self) -> str:
        """The name with its preposition."""
        if self.last == date.max:
            return f"on or after {tell_day(self.first)}"
        if self.first == date.min:
            return f"on or before {tell_day(self.last)}"
        return f"{'on' if self.first == self.last else 'from' if ' to ' in self.name else 'in'} {self.name}"


def tell_day(day: date) -> str:
    return f"{day.day} {_tell_month(day)}"


def _tell_month(day: date) -> str:
    return f"{_MONTH_NAMES[day.month - 1]} {day.year}"


def tell_days(first: date, last: date) -> str:
    ends = [tell_day(first), tell_day(last)]
    if first == start_of(first, "year") and last == end_of(last, "year"):
        ends = [str(first.year), str(last.year)]
    elif first.day == 1 and last == end_of(last, "month"):
        ends = [_tell_month(first), _tell_month(last)]
    if ends[0] != ends[1] and first.year == last.year:
        ends[0] = ends[0].removesuffix(f" {_tell_month(last)}").removesuffix(f" {last.year}")
    return " to ".join(dict.fromkeys(ends))


class Periods:
    def __init__(self, query: CheckedQuery, today: date | None) -> None:
        self._query, self._today = query, today

    def asked(self, block: Block) -> list[Period]:
        """Those of the block's filter, and those that single figures are narrowed to with CASE or FILTER."""
        found = self.of(block.conditions)
        for aggregate in block.aggregates:
            call = aggregate.parent if isinstance(aggregate.parent, exp.Filter) else aggregate
            for node in own_nodes(call):
                if isinstance(node, exp.If | exp.Where):
                    found += self.of([*block.conditions, *conjuncts(node.this)])
        return list(dict.fromkeys(found))

    def of(self, conditions: list[exp.Expr]) -> list[Period]:
        """The periods within which all the conditions hold: one for each date column, or several if there is an OR."""
        by_column: dict[ColumnId, list[Period]] = {}
        for condition in conditions:
            if options := self._options(condition):
                column = options[0].column
                by_column[column] = [
                    Period(column, max(a.first, b.first), min(a.last, b.last), (*a.conditions, condition))
                    for a in by_column.get(column, [Period(column)])
                    for b in options
                    if max(a.first, b.first) <= min(a.last, b.last)
                ][:_MAX_ALTERNATIVES]
        return [
            part for periods in by_column.values() for period in periods for part in self._in_year(period, conditions)
        ]

    def _in_year(self, period: Period, conditions: list[exp.Expr]) -> list[Period]:
        """Narrows one year by a condition on the number of the month or the quarter."""
        for condition in conditions if period.first.year == period.last.year else ():
            part = date_part(condition.this) if isinstance(condition, exp.EQ | exp.In | exp.Between) else None
            if part is None or not part.unit.endswith(" of year") or self._query.source(part.column) != period.column:
                continue
            unit = part.unit.removesuffix(" of year")
            months = 3 if unit == "quarter" else 1
            texts = [self._text(value) for value in condition.iter_expressions() if value is not condition.this]
            if not all(text.isdecimal() and 1 <= int(text) * months <= 12 for text in texts):
                continue
            days = [date(period.first.year, int(text) * months, 1) for text in texts]
            ends = [(days[0], days[-1])] if isinstance(condition, exp.Between) else [(day, day) for day in days]
            spans = [(max(period.first, start_of(a, unit)), min(period.last, end_of(b, unit))) for a, b in ends]
            return [Period(period.column, a, b, (*period.conditions, condition)) for a, b in spans if a <= b]
        return [period]

    def _options(self, condition: exp.Expr) -> list[Period]:
        if isinstance(condition, exp.Or):
            branches = [conjuncts(branch) for branch in condition.flatten()]
            found = [self.of(branch) for branch in branches]
            whole = all(f and len(f[0].conditions) == len(b) for f, b in zip(found, branches, strict=True))
            options = [period for periods in found for period in periods]
            return options if whole and len({period.column for period in options}) == 1 else []
        parts = [self._compared(*comparison) for comparison in _comparisons(condition)]
        periods = [part for part in parts if part]
        if isinstance(condition, exp.Between):
            return [Period(periods[0].column, periods[0].first, periods[1].last)] if len(periods) == 2 else []
        return periods if len(periods) == len(parts) else []

    def _compared(self, subject: exp.Expr, operator: type[exp.Expr], value: exp.Expr) -> Period | None:
        part = date_part(subject)
        column = part.column if part else date_column(subject)
        source = self._query.source(column) if column is not None else None
        if source is None or (part and part.unit.endswith(" of year")):
            return None
        unit, text = part.unit if part else "day", self._text(value)
        if operator is exp.Like:
            prefix = re.fullmatch(r"(\d{4}(?:-\d\d){0,2})[- ]?%", text)
            if prefix is None or not re.search(r"(?i)date|time|day|_at$|_on$", source.name):
                return None
            text, operator = prefix[1], exp.EQ
            unit = {4: "year", 7: "month", 10: "day"}[len(text)]
        if unit in ("year", "month") and re.fullmatch(r"\d{4}" if unit == "year" else r"\d{4}-\d\d", text):
            value = exp.Literal.string(f"{text}-01-01"[:10])
        day = self._day(value)
        if day is None or not date.min.year < day.year < date.max.year:
            return None
        first, last = start_of(day, unit), end_of(day, unit)
        within_day = bool(re.search(r"[ T].*[1-9]", text))
        ends: dict[type[exp.Expr], tuple[date, date]] = {
            exp.EQ: (first, last),
            exp.GTE: (first, date.max),
            exp.LTE: (date.min, last),
            exp.GT: (first if within_day and "23:59" not in text else last + _ONE_DAY, date.max),
            exp.LT: (date.min, last if within_day else first - _ONE_DAY),
        }
        return Period(source, *ends[operator])

    def _day(self, value: exp.Expr) -> date | None:
        """Also reads `strftime('%Y', 'now')` and its like, as the day that they take a part of."""
        if isinstance(value, exp.Extract):
            value = value.expression
        elif isinstance(value, exp.TimeToStr | exp.ToChar | exp.Year):
            value = value.this
        return day_of(value, self._today, self._query.parameters)

    def _text(self, value: exp.Expr) -> str:
        if isinstance(value, exp.Placeholder):
            return str(self._query.parameters.get(value.name))
        return value.name if isinstance(value, exp.Literal) else ""


def _comparisons(condition: exp.Expr) -> Iterator[tuple[exp.Expr, type[exp.Expr], exp.Expr]]:
    """Subject, operator and constant."""
    if isinstance(condition, exp.Between):
        yield condition.this, exp.GTE, condition.args["low"]
        yield condition.this, exp.LTE, condition.args["high"]
    elif isinstance(condition, exp.In):
        yield from ((condition.this, exp.EQ, value) for value in condition.expressions)
    elif isinstance(condition, exp.Like) and not condition.args.get("negate"):
        yield condition.this, exp.Like, condition.expression
    elif type(condition) in _MIRRORED:
        if condition.this.find(exp.Column):
            yield condition.this, type(condition), condition.expression
        else:
            yield condition.expression, _MIRRORED[type(condition)], condition.this
