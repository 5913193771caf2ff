"""The queries whose cells are the figures that are told. They use the figure's own formula, so they are exact."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from sqlglot import exp

from agent.analysis.drivers.axes import Axis
from agent.analysis.drivers.measure import measure_of, only_where
from agent.analysis.drivers.source import Read, Side, Source
from agent.calendar.calendar import Calendar
from agent.calendar.periods import Period
from agent.core.table import Cell
from agent.metrics.dimensions import Dimension, identifier
from agent.metrics.grains import Grain, start_of

Where: TypeAlias = tuple[tuple[Axis, Cell], ...]

IN_ITS_UNIT = (
    *("before", "after", "change", "rest_before", "rest_after", "from_mix", "from_rate", "from_count", "from_size"),
    *("size_before", "size_after", "before_per_day", "after_per_day", "total", "slice", "rest"),
)
FRACTIONS = (
    "relative_change",
    "rest_relative_change",
    "share",
    "weight",
    "weight_before",
    "weight_after",
    "unexplained",
)


def condition_of(source: Source, where: Where) -> exp.Expr:
    return exp.and_(*(axis.equals(source.figure, value) for axis, value in where))


def shown(axis: Axis) -> tuple[Dimension, ...]:
    return axis.labels or (axis.dimension,)


@dataclass(frozen=True)
class Tables:
    source: Source
    sides: tuple[Side, Side]

    def overall(self, drivers: Sequence[Where], *, per_day: bool = False) -> Read:
        """The whole figure, and what is left of it without the drivers."""
        columns = {"before": "b.total", "after": "a.total", "change": "a.total - b.total"}
        columns["relative_change"] = _over("a.total - b.total", "ABS(b.total)")
        before, after = (each.period for each in self.sides)
        if before and after and per_day and self.source.measure.adds_up:
            days = [(each.end - each.start).total_seconds() / 86_400 for each in (before, after)]
            if min(days) >= 1:
                columns |= {
                    "before_per_day": _over("b.total", f"{days[0]:g}"),
                    "after_per_day": _over("a.total", f"{days[1]:g}"),
                }
        if not drivers:
            return self._read(columns, None, ())
        left = "a.rest - b.rest"
        if self._splits_by_weight:
            left = f"({left}) * (1 - (a.weight + b.weight) / 2)"
        columns |= {"rest_before": "b.rest", "rest_after": "a.rest", "unexplained": _over(left, "a.total - b.total")}
        condition = exp.or_(*(condition_of(self.source, each) for each in drivers))
        return self._read(columns, condition, [axis.dimension for each in drivers for axis, _ in each])

    def driver(self, where: Where) -> Read:
        """Its first columns name the slice."""
        measure = self.source.measure
        change = "a.part - b.part"
        columns = {
            "before": "b.part",
            "after": "a.part",
            "change": change,
            "relative_change": _over(change, "ABS(b.part)"),
        }
        more = {"rows_before": "b.n", "rows_after": "a.n"}
        if self._splits_by_weight:
            # A side without rows takes the other's rate, so that a slice that appears or vanishes is all mix.
            own, others = (f"(COALESCE(a.{x}, b.{x}) + COALESCE(b.{x}, a.{x})) / 2.0" for x in ("part", "rest"))
            mix = f"(a.weight - b.weight) * ({own} - {others})"
            rate = f"(a.weight + b.weight) / 2 * COALESCE({change}, 0)"
            more |= {"weight_before": "b.weight", "weight_after": "a.weight", "from_mix": mix, "from_rate": rate}
            change = f"{mix} + {rate}"
        elif measure.w is not None:
            change = "(a.total - b.total) - (a.rest - b.rest)"
        elif measure.kind == "sum" and measure.adds_up:
            early, late = _over("b.part", "b.n"), _over("a.part", "a.n")
            count = f"(a.n - b.n) * (COALESCE({early}, {late}) + COALESCE({late}, {early})) / 2"
            more |= {"size_before": early, "size_after": late, "from_count": count, "from_size": f"{change} - {count}"}
        columns["share"] = _over(change, "a.total - b.total")
        columns |= {"rest_before": "b.rest", "rest_after": "a.rest"}
        columns["rest_relative_change"] = _over("a.rest - b.rest", "ABS(b.rest)")
        labels = [each for axis, _ in where for each in shown(axis)]
        names = {_heading(each, [*columns, *more]): f"COALESCE(a.l{at}, b.l{at})" for at, each in enumerate(labels)}
        needs = [*labels, *(axis.dimension for axis, _ in where)]
        return self._read(names | columns | more, condition_of(self.source, where), needs, labels)

    def series(
        self, period: Period, grain: Grain, calendar: Calendar, where: Where, *, by_weight: bool = False
    ) -> Read:
        """The figure over time: of a slice beside the rest, of all rows beside the slice's weight, or of all rows."""
        figure = self.source.figure
        start, value = start_of(figure.time_column(), grain, calendar, figure.dialect), figure.value()
        columns: dict[str, exp.Expr] = {grain: start}
        if where and by_weight and (weight := measure_of(value).weight):
            columns |= {"total": only_where(value), "weight": _weight(weight, condition_of(self.source, where))}
        elif where:
            condition = condition_of(self.source, where)
            columns |= {"slice": self._some(value, condition), "rest": self._some(value, condition, unless=True)}
        else:
            columns["total"] = only_where(value)
        rows = self.source.rows(Side(period), [axis.dimension for axis, _ in where])
        return self.source.read(rows.select(*self._named(columns.items())).group_by(start).order_by("1"))

    @property
    def _splits_by_weight(self) -> bool:
        return self.source.measure.w is not None and self.source.measure.adds_up

    def _some(self, value: exp.Expr, condition: exp.Expr | None, *, unless: bool = False) -> exp.Expr:
        """A sum of no rows is 0."""
        some = only_where(value, condition, unless=unless)
        is_sum = self.source.measure.w is None and not isinstance(value, exp.Count)
        return exp.Coalesce(this=some, expressions=[exp.Literal.number(0)]) if is_sum else some

    def _named(self, columns: Iterable[tuple[str, exp.Expr]]) -> list[exp.Expr]:
        return [exp.Alias(this=value, alias=identifier(self.source.figure.database, name)) for name, value in columns]

    def _read(
        self,
        columns: Mapping[str, str],
        condition: exp.Expr | None,
        needs: Sequence[Dimension],
        labels: Sequence[Dimension] = (),
    ) -> Read:
        """`columns` are formulas of one row for each side: `b` for before, and `a` for after."""
        figure = self.source.figure
        formulas: dict[str, exp.Expr] = {
            name: exp.maybe_parse(each, dialect="postgres") for name, each in columns.items()
        }
        used = {column.name for each in formulas.values() for column in each.find_all(exp.Column)}

        def side(one: Side) -> exp.Select:
            value = figure.value(self.source.bounds(one.period))
            parts = {"total": self._some(value, None)}
            if condition:
                measure = measure_of(value)
                rows = measure.weight if measure.kind == "average" else None
                parts["part"], parts["rest"] = self._some(value, condition), self._some(value, condition, unless=True)
                parts["n"] = only_where(rows or exp.Count(this=exp.Star()), condition)
                if measure.weight:
                    parts["weight"] = _weight(measure.weight, condition)
                for at, each in enumerate(labels):
                    label = (
                        figure.column(each)
                        if each.kind in ("text", "integer")
                        else exp.cast(figure.column(each), "text")
                    )
                    parts[f"l{at}"] = exp.Max(this=exp.case().when(condition, label))
            named = self._named((name, each) for name, each in parts.items() if name in used)
            return self.source.rows(one, needs).select(*named, copy=False)

        before, after = map(side, self.sides)
        query = exp.select(*self._named(formulas.items())).from_(before.subquery("b", copy=False), copy=False)
        return self.source.read(query.join(after.subquery("a", copy=False), join_type="cross", copy=False))


def _weight(denominator: exp.Expr, condition: exp.Expr) -> exp.Expr:
    """A slice's share of it."""
    part = exp.Coalesce(this=only_where(denominator, condition), expressions=[exp.Literal.number(0)])
    whole = exp.Nullif(this=only_where(denominator), expression=exp.Literal.number(0))
    return exp.Div(this=exp.cast(part, "double"), expression=whole, typed=True)


def _over(top: str, bottom: str) -> str:
    return f"({top}) * 1.0 / NULLIF({bottom}, 0)"


def _heading(label: Dimension, taken: Sequence[str]) -> str:
    name = label.name.replace(".", "_")
    if label.source and "." not in label.name and label.column.casefold() in ("name", "title"):
        name = f"{label.source.table.name}_{name}"
    return f"by_{name}" if name.casefold() in taken else name
