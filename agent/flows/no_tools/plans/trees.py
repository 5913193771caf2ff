"""The pieces from which a plan's query is built on top of a sliced figure."""

from collections.abc import Sequence

from sqlglot import exp, parse_one

from agent.core.answer import Draft
from agent.metrics.dimensions import KEY_WORD, identifier
from agent.metrics.figure import Figure


def column(figure: Figure, name: str) -> exp.Column:
    """Of a result."""
    return exp.Column(this=identifier(figure.database, name))


def named(figure: Figure, value: exp.Expr, name: str) -> exp.Expr:
    return exp.Alias(this=value.copy(), alias=identifier(figure.database, name))


def percent(part: exp.Expr, whole: exp.Expr) -> exp.Expr:
    return exp.Literal.number("100.0") * exp.paren(part) / exp.Nullif(this=whole, expression=exp.Literal.number(0))


def around(draft: Draft, figure: Figure, *selected: exp.Expr) -> exp.Select:
    """A query of the draft's result."""
    inner = parse_one(draft.sql, dialect=figure.dialect)
    assert isinstance(inner, exp.Select)
    inner.set("order", None)
    return exp.select(*selected).from_(inner.subquery("figures"))


def period_label(start: exp.Expr, grain: str, first_month: int) -> exp.Expr:
    """From its first day: 2025-03 for a month, and 2025 for a calendar year. Other periods go by that day."""
    form = {"month": "%Y-%m", "year": "%Y" * (first_month == 1)}.get(grain)
    return exp.TimeToStr(this=start.copy(), format=exp.Literal.string(form)) if form else start


def first_label(keys: Sequence[str]) -> str:
    """The references that name a result's first row. Its key is left out if it also has a name."""
    return " ".join(f"{{{each}[1]}}" for each in [key for key in keys if not KEY_WORD.search(key)] or keys)
