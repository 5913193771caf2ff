"""The pieces from which a plan's query is built on top of a sliced figure."""

from collections.abc import Sequence

from sqlglot import exp, parse_one

from agent.core.answer import Draft
from agent.metrics.dimensions import KEY_WORD
from agent.metrics.figure import Figure
from agent.metrics.results import around, column, named
from agent.metrics.trees import sql_of

_PLACE = "place_in_group"


def first_of_each(draft: Draft, figure: Figure, groups: Sequence[str], order: str, limit: int) -> Draft:
    """The first rows of each group, and those that tie with them. `order` has a minus sign if it descends."""
    shown, keys = _shown(draft, figure), [column(figure, each) for each in groups]
    value = column(figure, order.removeprefix("-"))
    first = exp.Ordered(this=value.copy(), desc=order.startswith("-"))
    place = exp.Window(this=exp.Rank(), partition_by=keys, order=exp.Order(expressions=[first]))
    ranked = around(draft, figure, *shown, named(figure, place, _PLACE)).where(exp.not_(value.is_(exp.null())))
    query = exp.select(*(each.copy() for each in shown)).from_(ranked.subquery("ranked"))
    query = query.where(column(figure, _PLACE) <= limit).order_by(*(each.copy() for each in keys), first.copy())
    return draft.model_copy(update={"sql": sql_of(query, figure.dialect)})


def before_average(draft: Draft, figure: Figure, groups: Sequence[str], order: str) -> Draft:
    """The rows that `order` puts before the average of their group, with that average."""
    value, descends = column(figure, order.removeprefix("-")), order.startswith("-")
    # SQL Server's average of whole numbers is a whole number.
    average = exp.Avg(this=value * exp.Literal.number("1.0"))
    of_group = exp.Window(this=average, partition_by=[column(figure, each) for each in groups])
    name = f"average_{value.name}"
    beside = around(draft, figure, *_shown(draft, figure), named(figure, of_group, name))
    query = exp.select(*_shown(draft, figure), column(figure, name)).from_(beside.subquery("compared"))
    query = query.where(value > column(figure, name) if descends else value < column(figure, name))
    query = query.order_by(exp.Ordered(this=value.copy(), desc=descends))
    return draft.model_copy(update={"sql": sql_of(query, figure.dialect)})


def _shown(draft: Draft, figure: Figure) -> list[exp.Column]:
    query = parse_one(draft.sql, dialect=figure.dialect)
    assert isinstance(query, exp.Select)
    return [column(figure, each) for each in query.named_selects]


def period_label(start: exp.Expr, grain: str, first_month: int) -> exp.Expr:
    """From its first day: 2025-03 for a month, and 2025 for a calendar year. Other periods go by that day."""
    form = {"month": "%Y-%m", "year": "%Y" * (first_month == 1)}.get(grain)
    return exp.TimeToStr(this=start.copy(), format=exp.Literal.string(form)) if form else start


def first_label(keys: Sequence[str]) -> str:
    """The references that name a result's first row. Its key is left out if it also has a name."""
    return " ".join(f"{{{each}[1]}}" for each in [key for key in keys if not KEY_WORD.search(key)] or keys)
