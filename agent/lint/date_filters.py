"""The periods that a query's conditions ask for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date

from sqlglot import exp

from agent.calendar.periods import Period
from agent.calendar.units import end_of, start_of
from agent.database.checked import CheckedQuery
from agent.database.schema import ColumnId
from agent.lint.blocks import Block
from agent.sql.dates import date_column, date_part, day_of
from agent.sql.nodes import conjuncts, own_nodes

_MIRRORED: dict[type[exp.Expr], type[exp.Expr]] = {
    exp.EQ: exp.EQ,
    exp.GT: exp.LT,
    exp.GTE: exp.LTE,
    exp.LT: exp.GT,
    exp.LTE: exp.GTE,
}
_MAX_ALTERNATIVES = 24


@dataclass(frozen=True)
class DateFilter:
    """A period to which a column is narrowed."""

    column: ColumnId
    period: Period
    conditions: tuple[exp.Expr, ...] = field(default=(), compare=False)
    """Those that say no more than the period does."""


class DateFilters:
    def __init__(self, query: CheckedQuery, today: date | None) -> None:
        self._query, self._today = query, today

    def asked(self, block: Block) -> list[DateFilter]:
        """Those of the block's filter, and those that single figures are narrowed to with CASE or FILTER."""
        found = self.of(block.conditions)
        for aggregate in block.aggregates:
            call = aggregate.parent if isinstance(aggregate.parent, exp.Filter) else aggregate
            for node in own_nodes(call):
                if isinstance(node, exp.If | exp.Where):
                    found += self.of([*block.conditions, *conjuncts(node.this)])
        return list(dict.fromkeys(found))

    def of(self, conditions: list[exp.Expr]) -> list[DateFilter]:
        """The periods within which all the conditions hold: one for each date column, or several if there is an OR."""
        by_column: dict[ColumnId, list[DateFilter]] = {}
        for condition in conditions:
            if options := self._options(condition):
                column = options[0].column
                by_column[column] = [
                    DateFilter(column, both, (*earlier.conditions, condition))
                    for earlier in by_column.get(column, [DateFilter(column, Period())])
                    for option in options
                    if (both := earlier.period.overlap(option.period))
                ][:_MAX_ALTERNATIVES]
        return [part for found in by_column.values() for one in found for part in self._in_year(one, conditions)]

    def _in_year(self, found: DateFilter, conditions: list[exp.Expr]) -> list[DateFilter]:
        """Narrows one year by a condition on the number of the month or the quarter."""
        year = found.period.start.year
        for condition in conditions if found.period.last.year == year else ():
            part = date_part(condition.this) if isinstance(condition, exp.EQ | exp.In | exp.Between) else None
            if part is None or not part.unit.endswith(" of year") or self._query.source(part.column) != found.column:
                continue
            unit = part.unit.removesuffix(" of year")
            months = 3 if unit == "quarter" else 1
            texts = [self._text(value) for value in condition.iter_expressions() if value is not condition.this]
            if not all(text.isdecimal() and 1 <= int(text) * months <= 12 for text in texts):
                continue
            days = [date(year, int(text) * months, 1) for text in texts]
            ends = [(days[0], days[-1])] if isinstance(condition, exp.Between) else [(day, day) for day in days]
            parts = (found.period.overlap(Period.through(start_of(a, unit), end_of(b, unit))) for a, b in ends)
            return [DateFilter(found.column, period, (*found.conditions, condition)) for period in parts if period]
        return [found]

    def _options(self, condition: exp.Expr) -> list[DateFilter]:
        if isinstance(condition, exp.Or):
            branches = [conjuncts(branch) for branch in condition.flatten()]
            found = [self.of(branch) for branch in branches]
            whole = all(f and len(f[0].conditions) == len(b) for f, b in zip(found, branches, strict=True))
            options = [option for filters in found for option in filters]
            return options if whole and len({option.column for option in options}) == 1 else []
        parts = [self._compared(*comparison) for comparison in _comparisons(condition)]
        known = [part for part in parts if part]
        if len(known) < len(parts):
            return []
        if isinstance(condition, exp.Between):
            low, high = known
            return [DateFilter(low.column, Period(low.period.start, high.period.end))]
        return known

    def _compared(self, subject: exp.Expr, operator: type[exp.Expr], value: exp.Expr) -> DateFilter | None:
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
        start, end = Period.around(day, unit)
        within_day = bool(re.search(r"[ T].*[1-9]", text))
        periods: dict[type[exp.Expr], Period] = {
            exp.EQ: Period(start, end),
            exp.GTE: Period(start=start),
            exp.LTE: Period(end=end),
            exp.GT: Period(start=start if within_day and "23:59" not in text else end),
            exp.LT: Period(end=end if within_day else start),
        }
        return DateFilter(source, periods[operator])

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
