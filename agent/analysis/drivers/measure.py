"""A figure's formula as what each row adds to it, and as the same formula for only some of its rows."""

from dataclasses import dataclass
from typing import Literal

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.metrics.figure import aggregates_in

_QUANTILES = (exp.Median, exp.Quantile, exp.PercentileCont, exp.PercentileDisc)
_WRAPPERS = (exp.Paren, exp.Cast, exp.Round, exp.Coalesce, exp.Nullif)
_ONE, _ZERO = exp.Literal.number(1), exp.Literal.number(0)


@dataclass(frozen=True)
class Measure:
    """The figure rises and falls with the sum of `x`, or with that over the sum of `w`. Constants are left out."""

    kind: Literal["count", "sum", "average", "ratio", "quantile"]
    x: exp.Expr
    w: exp.Expr | None = None
    weight: exp.Expr | None = None
    """The aggregate that is the denominator."""
    distinct: bool = False
    """It counts distinct values. Each is shared out among its rows, by a window that has yet to be given its period."""

    @property
    def adds_up(self) -> bool:
        return not self.distinct and self.kind != "quantile"


def measure_of(value: exp.Expr) -> Measure:
    """Raises BadQuery for a formula whose change cannot be shared out."""
    core = _core(value, shifts=True)
    distinct = any(each.find(exp.Distinct) for each in aggregates_in(core))
    function = _function(core)
    if isinstance(function, (exp.Avg, *_QUANTILES)) and not distinct:
        argument = _argument(core)
        kind: Literal["average", "quantile"] = "average" if isinstance(function, exp.Avg) else "quantile"
        return Measure(kind, _amount(argument), _present(argument), exp.Count(this=argument.copy()))
    if isinstance(core, exp.Div | exp.SafeDivide):
        top, bottom = _core(core.this), _core(core.expression)
        per_row = isinstance(_function(bottom), exp.Count) and not distinct
        return Measure("average" if per_row else "ratio", _linear(top), _linear(bottom), bottom.copy(), distinct)
    return Measure(
        "count" if isinstance(function, exp.Count | exp.CountIf) else "sum", _linear(core), distinct=distinct
    )


def only_where(value: exp.Expr, condition: exp.Expr | None = None, *, unless: bool = False) -> exp.Expr:
    """The formula for the rows that meet a condition, or for all the others. Its divisions keep their fractions."""
    wrapped = exp.paren(value)
    for aggregate in aggregates_in(wrapped) if condition else ():
        assert condition is not None
        function = _function(aggregate)
        if isinstance(function, exp.Count) and function.this is None:
            function.set("this", exp.Star())
        place = _place(aggregate)
        inner = _ONE.copy() if isinstance(place, exp.Star) else place.copy()
        case = exp.case().when(condition, exp.null()).else_(inner) if unless else exp.case().when(condition, inner)
        place.replace(case)
    for division in list(wrapped.find_all(exp.Div)):
        if aggregates_in(division):
            if division.args.get("typed") and not any("." in each.name for each in division.find_all(exp.Literal)):
                division.set("this", exp.paren(division.this) * exp.Literal.number("1.0"))
            if aggregates_in(division.expression) and not isinstance(division.expression, exp.Nullif):
                division.set("expression", exp.Nullif(this=division.expression, expression=_ZERO.copy()))
    return wrapped.unnest()


def _core(node: exp.Expr, *, shifts: bool = False) -> exp.Expr:
    """Without rounding, guards against zero and constant factors, and with `shifts` without constant terms."""
    while (inner := _unwrapped(node)) or (inner := _unscaled(node, shifts)):
        node = inner
    return node


def _unwrapped(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.Case | exp.If):
        tests = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        branches = [*(each.args["true"] for each in tests), node.args.get("default") or node.args.get("false")]
        live: list[exp.Expr] = [each for each in branches if each and aggregates_in(each)]
        return live[0] if len(live) == 1 else None
    is_wrapper = isinstance(node, _WRAPPERS) and len(aggregates_in(node)) == len(aggregates_in(node.this))
    return node.this if is_wrapper else None


def _unscaled(node: exp.Expr, shifts: bool) -> exp.Expr | None:
    if isinstance(node, exp.Neg | exp.Abs):
        return node.this  # type: ignore[no-any-return]
    if isinstance(node, exp.Mul | exp.Div) or (shifts and isinstance(node, exp.Add | exp.Sub)):
        if not aggregates_in(node.right):
            return node.left
        if not aggregates_in(node.left) and not isinstance(node, exp.Div):
            return node.right
    return None


def _linear(node: exp.Expr) -> exp.Expr:
    """What one row adds to sums and counts that are added to each other. Never NULL."""
    if inner := _unwrapped(node):
        return _linear(inner)
    if isinstance(node, exp.Neg):
        return exp.Neg(this=exp.paren(_linear(node.this)))
    if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
        varies = [bool(aggregates_in(each)) for each in (node.left, node.right)]
        if (
            isinstance(node, exp.Add | exp.Sub)
            or varies == [True, False]
            or (isinstance(node, exp.Mul) and not varies[0])
        ):
            left, right = (
                exp.paren(_linear(each))
                if live
                else _ZERO.copy()
                if isinstance(node, exp.Add | exp.Sub)
                else each.copy()
                for each, live in zip((node.left, node.right), varies, strict=True)
            )
            return type(node)(this=left, expression=right)
    function = _function(node)
    if isinstance(function, exp.Count):
        argument = _argument(node)
        if not isinstance(function.this, exp.Distinct):
            return _present(argument)
        rows = exp.Window(this=exp.Count(this=exp.Star()), partition_by=[argument.copy()], over="OVER")
        return exp.Div(this=exp.cast(_present(argument), "double"), expression=rows, typed=True)
    if isinstance(function, exp.CountIf):
        return exp.case().when(_argument(node), _ONE).else_(_ZERO)
    if isinstance(function, exp.Sum) and not isinstance(function.this, exp.Distinct):
        return _amount(_argument(node))
    raise BadQuery(
        f"A change in {node.sql()} cannot be shared out among slices. "
        "Give a sum, a count, an average, a median, or one sum or count divided by another."
    )


def _function(aggregate: exp.Expr) -> exp.Expr:
    while isinstance(aggregate, exp.Filter | exp.WithinGroup):
        aggregate = aggregate.this
    return aggregate


def _place(aggregate: exp.Expr) -> exp.Expr:
    """The node that is aggregated."""
    group = aggregate.this if isinstance(aggregate, exp.Filter) else aggregate
    argument = group.expression.expressions[0].this if isinstance(group, exp.WithinGroup) else group.this
    if isinstance(argument, exp.Distinct) and len(argument.expressions) > 1:
        raise BadQuery("A count of distinct values must be of one column. Join the columns into one text.")
    return argument.expressions[0] if isinstance(argument, exp.Distinct) else argument or exp.Star()


def _argument(aggregate: exp.Expr) -> exp.Expr:
    place = _place(aggregate)
    argument = _ONE.copy() if isinstance(place, exp.Star) else place.copy()
    return exp.case().when(aggregate.expression.this, argument) if isinstance(aggregate, exp.Filter) else argument


def _amount(argument: exp.Expr) -> exp.Expr:
    return exp.Coalesce(this=exp.cast(argument, "double"), expressions=[_ZERO.copy()])


def _present(argument: exp.Expr) -> exp.Expr:
    if isinstance(argument, exp.Literal):
        return _ONE.copy()
    return exp.case().when(exp.paren(argument).is_(exp.null()), _ZERO).else_(_ONE)
