"""Formulas that come to 0 where there are no rows: sums and counts, their differences and their multiples."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from sqlglot import exp

from agent.metrics.figure import Figure, aggregates_in

_KEEP_ZERO = (exp.Paren, exp.Cast, exp.Round, exp.Floor, exp.Ceil, exp.Abs, exp.Neg, exp.Nullif, exp.Filter)


def is_total(node: exp.Expr, is_term: Callable[[exp.Expr], bool]) -> bool:
    """Whether the formula only adds, subtracts and scales such terms."""
    if isinstance(node, _KEEP_ZERO):
        return is_total(node.this, is_term)
    if isinstance(node, exp.Add | exp.Sub | exp.Coalesce | exp.Greatest | exp.Least):
        return all(is_total(each, is_term) for each in node.iter_expressions())
    if isinstance(node, exp.Mul | exp.Div):
        factors = [(node.left, node.right), *[(node.right, node.left)] * isinstance(node, exp.Mul)]
        return any(is_total(total, is_term) and not by.find(exp.Column, exp.AggFunc) for total, by in factors)
    return node.to_py() == 0 if node.is_number else is_term(node)


def adds_up(figure: Figure) -> bool:
    """It is a total of a period's rows, and no balance."""
    is_of_rows = figure.over_time == "within" and not figure.whole
    return is_of_rows and is_total(figure.value(), lambda node: isinstance(node, exp.Sum | exp.Count | exp.CountIf))


def with_zeros(figure: Figure) -> Figure:
    """Sales less no refunds are then the sales, and not a blank that would be taken for 0."""
    select = figure.select.copy()
    if adds_up(figure) and len(terms := aggregates_in(select.selects[0])) > 1:
        fill_with_zeros(terms)
        return replace(figure, select=select)
    return figure


def fill_with_zeros(terms: Iterable[exp.Expr]) -> None:
    for term in list(terms):
        term.replace(exp.Coalesce(this=term.copy(), expressions=[exp.Literal.number(0)]))
