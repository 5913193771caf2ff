"""The pieces of a query that reads a sliced figure's result."""

from sqlglot import exp, parse_one

from agent.core.answer import Draft
from agent.metrics.dimensions import identifier
from agent.metrics.figure import Figure
from agent.metrics.metric import Sliceable


def column(figure: Figure | Sliceable, name: str) -> exp.Column:
    """Of a result."""
    return exp.Column(this=identifier(figure.database, name))


def named(figure: Figure | Sliceable, value: exp.Expr, name: str) -> exp.Expr:
    return exp.Alias(this=value.copy(), alias=identifier(figure.database, name))


def percent(part: exp.Expr, whole: exp.Expr) -> exp.Expr:
    return exp.Literal.number("100.0") * exp.paren(part) / exp.Nullif(this=whole, expression=exp.Literal.number(0))


def around(draft: Draft, figure: Figure | Sliceable, *selected: exp.Expr) -> exp.Select:
    """A query of the draft's result."""
    inner = parse_one(draft.sql, dialect=figure.database.dialect)
    assert isinstance(inner, exp.Select)
    inner.set("order", None)
    return exp.select(*selected).from_(inner.subquery("figures"))
