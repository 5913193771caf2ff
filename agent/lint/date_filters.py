"""The periods that a query's conditions ask for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date

from sqlglot import exp

from agent.calendar.periods import Period
from agent.calendar.units import end_of, start_of
from agent.database.schema import ColumnId
from agent.lint.last_day import has_times
from agent.lint.linter import Linter
from agent.lint.scans import Scan
from agent.sql.dates import date_column, date_part, day_of, has_time_of_day
from agent.sql.nodes import conjuncts, own_columns

_MIRRORED: dict[type[exp.Expr], type[exp.Expr]] = {
    exp.EQ: exp.EQ,
    exp.GT: exp.LT,
    exp.GTE: exp.LTE,
    exp.LT: exp.GT,
    exp.LTE: exp.GTE,
}
_MAX_ALTERNATIVES = 24
_ADDS_DAYS = ("postgres", "duckdb", "oracle", "redshift", "snowflake", "bigquery")
"""Where a date plus a number is a date. SQLite and MySQL make a number of it."""
_NAMES_A_DATE = re.compile(r"(?i)date|time|day|month|_at$|_on$")


@dataclass(frozen=True)
class DateFilter:
    """A period to which a column is narrowed."""

    column: ColumnId
    period: Period
    conditions: tuple[exp.Expr, ...] = field(default=(), compare=False)
    """Those that say no more than the period does."""
    complete: bool = field(default=True, compare=False)
    """False if the column has a further condition, which could not be read."""
    exact: bool = field(default=True, compare=False)
    """False if a day at its edge is included only where the time is midnight, or only where it is not."""


class DateFilters:
    def __init__(self, linter: Linter, today: date | None) -> None:
        self._linter, self._query, self._today = linter, linter.query, today

    def asked(self, scan: Scan) -> list[DateFilter]:
        return [one for figure in self.of_figures(scan) for one in figure]

    def of_figures(self, scan: Scan) -> list[list[DateFilter]]:
        """For each figure, those of the query's filters together with its own CASE or FILTER."""
        return [self._of_scan(scan, [*scan.demand.conditions, *figure]) for figure in scan.demand.figures]

    def _of_scan(self, scan: Scan, conditions: list[exp.Expr]) -> list[DateFilter]:
        def columns(condition: exp.Expr) -> list[ColumnId | None]:
            own = (one for one in own_columns(condition) if self._linter.blocks.source_of(one) is scan.source)
            return list(map(self._query.source, own))

        found = self.of([one for one in conditions if len(columns(one)) == len(own_columns(one))])
        limiting = [one for one in conditions if not self._says_nothing_of_dates(one)]
        return [
            replace(
                one,
                complete=len(found) < _MAX_ALTERNATIVES
                and all(any(c is read for read in one.conditions) for c in limiting if one.column in columns(c)),
            )
            for one in found
        ]

    def _says_nothing_of_dates(self, condition: exp.Expr) -> bool:
        """A test for a value at all, a join, or a comparison of two columns of one row."""
        test = condition.this.unnest() if isinstance(condition, exp.Not) else condition
        if isinstance(test, exp.Is):
            return isinstance(test.expression, exp.Null) and (test is not condition) != bool(test.args.get("negate"))
        if type(condition) not in _MIRRORED:
            return False
        # A join may be on a part of a date, as to a table of monthly exchange rates.
        parts = {side: date_part(side) if isinstance(condition, exp.EQ) else None for side in test.iter_expressions()}
        sides = [part.column if part else date_column(side) for side, part in parts.items()]
        sources = [self._linter.blocks.source_of(side) if side else None for side in sides]
        stored = all(source and source.stored for source in sources)
        return stored and (isinstance(condition, exp.EQ) or sources[0] is sources[1])

    def of(self, conditions: list[exp.Expr]) -> list[DateFilter]:
        """The periods within which all the conditions hold: one for each date column, or several if there is an OR."""
        by_column: dict[ColumnId, list[DateFilter]] = {}
        for condition in conditions:
            if options := self._options(condition):
                column = options[0].column
                by_column[column] = [
                    DateFilter(column, both, (*earlier.conditions, condition), exact=earlier.exact and option.exact)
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
            if not texts or not all(text.isdecimal() and 1 <= int(text) * months <= 12 for text in texts):
                continue
            days = [date(year, int(text) * months, 1) for text in texts]
            ends = [(days[0], days[-1])] if isinstance(condition, exp.Between) else [(day, day) for day in days]
            parts = (found.period.overlap(Period.through(start_of(a, unit), end_of(b, unit))) for a, b in ends)
            return [
                replace(found, period=period, conditions=(*found.conditions, condition)) for period in parts if period
            ]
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
            period = low.period.overlap(high.period)
            return [DateFilter(low.column, period, exact=high.exact)] if period else []
        return known

    def _compared(self, subject: exp.Expr, operator: type[exp.Expr], value: exp.Expr) -> DateFilter | None:
        part = date_part(subject)
        column = part.column if part else date_column(subject)
        source = self._query.source(column) if column is not None else None
        if source is None or (part and part.unit.endswith(" of year")):
            return None
        unit, text = part.unit if part else "day", self._text(value)
        stored = self._linter.stored(column) if column is not None else None
        is_date = bool(stored and stored.kind in ("date", "timestamp")) or _NAMES_A_DATE.search(source.name)
        if not is_date and (operator is exp.Like or subject.find(exp.Substring, exp.Left)):
            return None  # The first four characters of a postcode are no year.
        if operator is exp.Like:
            prefix = re.fullmatch(r"(\d{4}(?:-\d\d){0,2})[- ]?%", text)
            if prefix is None:
                return None
            text, operator = prefix[1], exp.EQ
            unit = {4: "year", 7: "month", 10: "day"}[len(text)]
        if unit in ("year", "month") and re.fullmatch(r"\d{4}" if unit == "year" else r"\d{4}-\d\d", text):
            value = exp.Literal.string(f"{text}-01-01"[:10])
        day = self._day(value)
        if day is None or not date.min.year < day.year < date.max.year:
            return None
        start, end = Period.around(day, unit)
        # `date_trunc('month', a) >= '2024-01-15'` starts with February.
        takes_part = isinstance(value, exp.Extract | exp.TimeToStr | exp.ToChar | exp.Year)
        late = not takes_part and (day > start or has_time_of_day(value, self._query.parameters))
        bare = not subject.find(exp.Date, exp.TsOrDsToDate) and not (
            isinstance(subject, exp.Cast) and subject.to.is_type("date")
        )
        # Whether the value's own day can hold rows on both sides of it.
        split = (
            part is None
            and bare
            and column is not None
            and (late or operator in (exp.GT, exp.LTE, exp.EQ))
            and has_times(self._linter, column)
        )
        if late and operator is exp.EQ:
            return None
        periods: dict[type[exp.Expr], Period] = {
            exp.EQ: Period(start, end),
            exp.GTE: Period(start=end if late and not split else start),
            exp.LTE: Period(end=end),
            exp.GT: Period(start=start if split and "23:59" not in text else end),
            exp.LT: Period(end=end if late else start),
        }
        return DateFilter(source, periods[operator], exact=late or not split)

    def _day(self, value: exp.Expr) -> date | None:
        """Also reads `strftime('%Y', 'now')` and its like, as the day that they take a part of."""
        if isinstance(value, exp.Extract):
            value = value.expression
        elif isinstance(value, exp.TimeToStr | exp.ToChar | exp.Year):
            value = value.this
        steps = (step.expression for step in value.find_all(exp.Add, exp.Sub))
        if self._query.dialect not in _ADDS_DAYS and not all(isinstance(step, exp.Interval) for step in steps):
            return None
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
