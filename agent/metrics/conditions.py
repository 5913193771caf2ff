"""A filter as a tree, in which its values can only be literals."""

import math
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from sqlglot import exp

from agent.core.errors import BadQuery
from agent.database.schema import Kind
from agent.metrics.request import Filter, Scalar

_COMPARISONS = {"<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def condition(column: exp.Expr, kind: Kind, wanted: Filter) -> exp.Expr:
    values = [_literal(value, kind, wanted.dimension) for value in wanted.values if value is not None]
    has_blank = len(values) < len(wanted.values)
    if not wanted.values or (wanted.operator not in ("=", "!=") and (has_blank or len(values) > 1)):
        most = "at least" if wanted.operator in ("=", "!=") else "exactly"
        raise BadQuery(f"The filter {wanted.dimension} {wanted.operator} needs {most} one value.")
    if wanted.operator == "contains":
        text = str(wanted.values[0]).lower()
        pattern = "".join(f"!{each}" if each in "!%_" else each for each in text)
        like = exp.Like(this=exp.Lower(this=column.copy()), expression=exp.Literal.string(f"%{pattern}%"))
        return like if pattern == text else exp.Escape(this=like, expression=exp.Literal.string("!"))
    if wanted.operator in _COMPARISONS:
        return _COMPARISONS[wanted.operator](this=column.copy(), expression=values[0])
    blank = column.is_(exp.null())
    if not values:
        return blank if wanted.operator == "=" else exp.not_(blank)
    if wanted.operator == "=":
        listed = column.isin(*values) if values[1:] else column.eq(values[0])
        return exp.paren(exp.or_(listed, blank)) if has_blank else listed
    others = exp.not_(column.isin(*values)) if values[1:] else column.neq(values[0])
    return others if has_blank else exp.paren(exp.or_(others, blank))


def _literal(value: Scalar, kind: Kind, dimension: str) -> exp.Expr:
    if kind == "boolean" or (isinstance(value, bool) and kind != "text"):
        if (truth := _TRUTHS.get(str(value).lower())) is None:
            raise BadQuery(f"{dimension} is true or false, so it cannot be “{value}”.")
        return exp.Literal.number(int(truth)) if kind == "integer" else exp.Boolean(this=truth)
    if kind in ("integer", "decimal", "float") or (kind == "other" and not isinstance(value, str)):
        with suppress(InvalidOperation, ValueError):
            if math.isfinite(number := Decimal(str(value))):
                return exp.Literal.number(str(number))
        raise BadQuery(f"{dimension} is a number, so it cannot be “{value}”.")
    return exp.Literal.string(str(value).lower() if isinstance(value, bool) else str(value))
