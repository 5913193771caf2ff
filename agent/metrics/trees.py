"""Between SQL and sqlglot's trees, with parameters in the guard's spelling."""

from typing import NamedTuple

import sqlglot
from sqlglot import exp

from agent.sql.dialects import with_colon_parameters

START, END = "period_start", "period_end"


class Bounds(NamedTuple):
    """A period's first moment and the first one after it, as SQL."""

    start: exp.Expr
    end: exp.Expr

    @classmethod
    def named(cls, period: str) -> "Bounds":
        """The parameters `:period_start` and `:period_end`, for a period of any name."""
        return cls(exp.Placeholder(this=f"{period}_start"), exp.Placeholder(this=f"{period}_end"))

    def hold(self, time: exp.Expr) -> exp.Expr:
        return exp.and_(time >= self.start, time < self.end)


def sql_of(tree: exp.Expr, dialect: str) -> str:
    kept = with_colon_parameters(tree)
    for test in list(kept.find_all(exp.GTE, exp.LT)) if dialect == "bigquery" else ():
        # BigQuery compares no TIMESTAMP with a DATE. For these two operators, its date gives the same rows.
        if _is_worked_out_date(test.expression):
            test.set("this", exp.Date(this=test.this))
    for kind in list(kept.find_all(exp.DataType)) if dialect == "redshift" else ():
        # The same as the VARCHAR(MAX) that sqlglot would write, in a form that every reader of SQL takes.
        if kind.is_type("text") and not kind.expressions:
            kind.replace(exp.DataType.build("VARCHAR(65535)"))
    return kept.sql(dialect, copy=False, comments=False)


def _is_worked_out_date(bound: exp.Expr) -> bool:
    """From parameters alone, as a period's bounds are."""
    casts = [cast for cast in bound.find_all(exp.Cast) if isinstance(cast.this, exp.Var)]
    is_a_date = bool(casts) and all(cast.to.is_type("date") for cast in bound.find_all(exp.Cast))
    return is_a_date and not bound.find(exp.Column, exp.Timestamp, exp.Datetime)


def filled(template: str, dialect: str, **parts: exp.Expr) -> exp.Expr:
    """The tree of some SQL, with a part in the place of each column of its name."""
    tree = sqlglot.parse_one(template, dialect=dialect)
    return tree.transform(
        lambda node: parts[node.name].copy() if isinstance(node, exp.Column) and node.name in parts else node
    )


def with_bounds(tree: exp.Expr, bounds: Bounds) -> exp.Expr:
    """A copy, with these in the place of a definition's own parameters."""
    sides = {START: bounds.start, END: bounds.end}
    return tree.transform(
        lambda node: sides[node.name].copy() if isinstance(node, exp.Placeholder) and node.name in sides else node
    )
