"""A figure's rows on each side of a comparison, and the one way by which they are read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, tzinfo
from itertools import pairwise
from typing import NamedTuple

from sqlglot import exp

from agent.analysis.drivers.comparison import moment, runs
from agent.analysis.drivers.measure import Measure, measure_of
from agent.calendar.periods import Period
from agent.core.answer import Draft
from agent.core.budget import Budget
from agent.core.caching import cached_property
from agent.core.table import Cell, ResultTable
from agent.database.checked import CheckedQuery
from agent.database.default_filters.applying import Filtered, with_default_filters
from agent.metrics.dimensions import Dimension
from agent.metrics.figure import Figure
from agent.metrics.trees import Bounds, sql_of


class Side(NamedTuple):
    """Some of a figure's rows."""

    period: Period | None
    condition: exp.Expr | None = None
    needs: tuple[Dimension, ...] = ()
    """Those of the condition."""


class Read(NamedTuple):
    draft: Draft
    query: CheckedQuery
    filters: Filtered
    """`query` with the default filters, which is what ran."""
    table: ResultTable

    def cell(self, name: str) -> Cell:
        """Of the first row. None if there is no such column."""
        names = [each.lower() for each in self.table.names]
        return self.table.rows[0][names.index(name)] if name in names and self.table.rows else None

    def number(self, name: str) -> float | None:
        cell = self.cell(name)
        return None if cell is None else float(str(cell))


@dataclass(eq=False)
class Source:
    figure: Figure
    budget: Budget
    today: date
    zone: tzinfo = UTC
    include: tuple[str, ...] = ()
    """The default filters to lift."""
    separator: str = " "
    """Between a date and its time, where times are compared as text."""
    ticks: int = 0
    """In a second, where the time column holds Unix time."""
    _moments: dict[date, str] = field(default_factory=dict)

    @cached_property
    def measure(self) -> Measure:
        return measure_of(self.figure.value())

    @property
    def is_dated(self) -> bool:
        """Each row belongs to the one moment in its time column."""
        return self.figure.over_time == "within" and not self.figure.takes_period

    def bounds(self, period: Period | None) -> Bounds | None:
        return period and Bounds(self._parameter(period.start), self._parameter(period.end))

    def rows(self, side: Side, dimensions: Iterable[Dimension] = ()) -> exp.Select:
        rows = self.figure.rows([*dimensions, *side.needs], self.bounds(side.period))
        return rows.where(side.condition) if side.condition else rows

    def facts(self, sides: Sequence[Side], dimensions: Iterable[Dimension], columns: Sequence[exp.Expr]) -> exp.Query:
        """For each row: `side`, which is a position in `sides`, `x`, `w`, and `columns` as `c0`, `c1` and so on."""
        dimensions, periods = list(dimensions), [side.period for side in sides if side.period and not side.condition]
        numbered = [exp.alias_(each, f"c{at}") for at, each in enumerate(columns)]

        def selected(rows: exp.Select, side: exp.Expr, measure: Measure) -> exp.Select:
            x, w = measure.x.copy(), (measure.w or exp.Literal.number(1)).copy()
            for window in (*x.find_all(exp.Window), *w.find_all(exp.Window)) if not side.is_number else ():
                window.append("partition_by", side.copy())
            return rows.select(exp.alias_(side, "side"), exp.alias_(x, "x"), exp.alias_(w, "w"), *numbered)

        ordered = sorted(periods)
        if self.is_dated and len(periods) == len(sides) and all(a.end <= b.start for a, b in pairwise(ordered)):
            time = self.figure.time_column()
            ranges = (bounds.hold(time) for each in runs(ordered) if (bounds := self.bounds(each)))
            rows = self.figure.rows(dimensions).where(exp.or_(*ranges))
            return selected(rows, self._position(time, ordered, periods), self.measure)
        parts = [
            selected(self.rows(side, dimensions), exp.Literal.number(at), self._measure_in(side))
            for at, side in enumerate(sides)
        ]
        parts = [exp.select("*").from_(each.subquery("part")) if each.ctes else each for each in parts]
        return exp.union(*parts, distinct=False, copy=False) if parts[1:] else parts[0]

    def read(self, tree: exp.Expr, rows: int | None = None) -> Read:
        """Through the guard, under the asker's rights, and within what is left of the question's time."""
        figure, used = self.figure, {node.name for node in tree.find_all(exp.Placeholder)}
        known = {name: self._stored(each) for each, name in self._moments.items()} | {"today": self.today}
        parameters = {name: each for name, each in known.items() if name in used}
        draft = Draft(
            sql=sql_of(tree, figure.dialect),
            database=figure.database.name,
            parameters=parameters,
            periods="frozen",
            today=self.today,
            include=self.include,
        )
        query = figure.database.check(draft.sql, figure.rights, parameters)
        filters = with_default_filters(query, figure.database, self.include)
        _, table = figure.database.run_or_check_again(
            filters.query,
            rows=rows,
            seconds=self.budget.seconds_left(),
            cancelled=self.budget.cancelled,
        )
        return Read(draft, query, filters, table)

    def day_of(self, cell: Cell) -> date | None:
        """Of a value of the time column."""
        try:
            if self.ticks:
                return datetime.fromtimestamp(float(str(cell)) / self.ticks, self.zone).date()
            return date.fromisoformat(str(cell)[:10])
        except ValueError:
            return None

    def _stored(self, when: date) -> Cell:
        if self.ticks:
            return round(moment(when).replace(tzinfo=self.zone).timestamp() * self.ticks)
        return when.isoformat("T") if isinstance(when, datetime) and self.separator == "T" else when

    def _measure_in(self, side: Side) -> Measure:
        return measure_of(self.figure.value(self.bounds(side.period))) if self.figure.takes_period else self.measure

    def _parameter(self, when: date) -> exp.Placeholder:
        return exp.Placeholder(this=self._moments.setdefault(when, f"time_{len(self._moments) + 1}"))

    def _position(self, time: exp.Expr, ordered: Sequence[Period], periods: Sequence[Period]) -> exp.Expr:
        """By halving, so that a row is compared a few times however many periods there are."""
        if len(ordered) == 1:
            return exp.Literal.number(periods.index(ordered[0]))
        half = len(ordered) // 2
        earlier, later = (self._position(time, each, periods) for each in (ordered[:half], ordered[half:]))
        return exp.Case(ifs=[exp.If(this=time < self._parameter(ordered[half].start), true=earlier)], default=later)
