"""One figure, from a metric or from any SELECT, as one asker may see it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from agent.config.metrics import OverTime
from agent.core.caching import cached_property
from agent.core.errors import BadQuery
from agent.core.table import Format
from agent.database.database import Database
from agent.database.rights import Rights
from agent.metrics.dimensions import Dimension, identifier, named
from agent.metrics.joins import hops_of, is_unique, joins_for
from agent.metrics.trees import END, START, Bounds, with_bounds
from agent.sql.nodes import conjuncts, is_aggregate, is_windowed, own_columns, own_nodes


@dataclass(frozen=True, eq=False)
class Figure:
    """Every tree that it gives is a copy. `trees.sql_of` writes one out."""

    name: str
    database: Database
    rights: Rights
    select: exp.Select
    """The definition, with its columns qualified."""
    dimensions: tuple[Dimension, ...] = ()
    time: Dimension | None = None
    over_time: OverTime = "within"
    format: Format = "plain"
    states_format: bool = False
    """Its definition gives the format, so that even `plain` is not guessed at."""
    is_metric: bool = False
    whole: str = ""
    """Why it has no dimensions, where it is not a formula of aggregates over one set of rows."""
    timeless: str = ""
    """Why it has no `time`, and the cure."""
    undated: tuple[Dimension, ...] = ()
    """The column of numbers that was named as its time, which may hold Unix time."""
    notes: tuple[str, ...] = ()
    """For the reader, whenever its `time` is used."""

    @property
    def dialect(self) -> str:
        return self.database.dialect

    @cached_property
    def takes_period(self) -> bool:
        """It says itself what a period means, with `:period_start` or `:period_end`."""
        return any(node.name in (START, END) for node in self.select.find_all(exp.Placeholder))

    @property
    def is_stepwise(self) -> bool:
        """It is worked out anew for each step of a grain, so a series of it needs a period of few steps."""
        return self.takes_period or self.over_time == "running"

    def dimension(self, name: str) -> Dimension:
        """Raises BadQuery."""
        if self.whole:
            raise BadQuery(f"There is no slicing {self.name} by {name}: {self.whole}.")
        return named(self.dimensions, name, self.name)

    def column(self, dimension: Dimension) -> exp.Column:
        """As it is called in `rows`."""
        table = identifier(self.database, dimension.alias) if dimension.alias else None
        return exp.Column(this=identifier(self.database, dimension.column), table=table)

    def value(self, bounds: Bounds | None = None) -> exp.Expr:
        """What is selected from `rows`. `aggregates_in` finds its parts."""
        value = self.select.selects[0].unalias()
        return with_bounds(value, bounds) if bounds else value.copy()

    def rows(self, dimensions: Sequence[Dimension] = (), bounds: Bounds | None = None) -> exp.Select:
        """WITH, FROM and WHERE, with nothing selected, and with joins for these dimensions and for `time`.

        With `bounds`, they are the rows that count for that period.
        """
        rows = with_bounds(self.select, bounds) if bounds else self.select.copy()
        assert isinstance(rows, exp.Select)
        rows.set("expressions", [])
        for join in joins_for([*dimensions, *filter(None, [self.time])], self.database):
            rows.append("joins", join)
        return rows.where(self.during(bounds), copy=False) if bounds and not self.takes_period else rows

    def during(self, bounds: Bounds) -> exp.Expr:
        """The condition on `rows()` for one period. A figure that `takes_period` has none: give `rows` the bounds."""
        time = self.time_column()
        if self.over_time == "last":
            return time.eq(self.last_dates(bounds).subquery())
        return time < bounds.end if self.over_time == "running" else bounds.hold(time)

    def time_column(self) -> exp.Column:
        """Raises BadQuery if there is none."""
        if self.time is None:
            raise BadQuery(f"There is no period or time grain for {self.name}: {self.timeless}.")
        return self.column(self.time)

    def last_dates(self, bounds: Bounds | None) -> exp.Select:
        """The latest date of a snapshot, whatever is filtered: a slice that is missing from it has no balance."""
        time, latest = self.time_column(), self.rows()
        # Its joins stay, since a table of dates runs on past the last snapshot.
        tests = conjuncts(latest.args.get("where"))
        joining = [test for test in tests if len({column.table for column in own_columns(test)}) > 1]
        latest.set("with_", None)
        latest.set("where", None)
        latest = latest.select(exp.Max(this=time), copy=False).where(*joining, copy=False)
        return latest.where(bounds.hold(time), copy=False) if bounds else latest

    def join_notes(self, dimensions: Sequence[Dimension]) -> list[str]:
        """For the reader, about tables that should have one row for each key and have more."""
        return [
            f"{hop.key.target.name} has several rows for some values of {', '.join(hop.key.target_columns)}. "
            "Where they disagree, the slice is blank."
            for hop in hops_of(dimensions)
            if is_unique(hop.key, self.database) is False
        ]


def aggregates_in(value: exp.Expr) -> list[exp.Expr]:
    """The outermost aggregates of an expression, each with its FILTER or WITHIN GROUP. They are its own nodes."""
    found: list[exp.Expr] = []
    for node in own_nodes(value):
        if is_aggregate(node) and not is_windowed(node):
            while (
                node is not value and isinstance(node.parent, exp.Filter | exp.WithinGroup) and node.arg_key == "this"
            ):
                node = node.parent
            if not any(node is inner for outer in found for inner in outer.walk()):
                found.append(node)
    return found
