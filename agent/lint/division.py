"""Fractions that a database drops: in SQLite, PostgreSQL and others, 35 / 107 is 0."""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import TokenType

from agent.lint.findings import Fault, Repair
from agent.lint.linter import Linter, rows_of
from agent.sql.dates import date_part
from agent.sql.lineage import definitions, unaliased
from agent.sql.nodes import is_aggregate, own_nodes
from agent.sql.spans import Spans
from agent.sql.splice import replacing

_COUNTS = exp.Count, exp.CountIf, exp.Length, exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile, exp.Predicate
_KEEP_TYPE = (
    *(exp.Paren, exp.Neg, exp.Abs, exp.Sum, exp.Min, exp.Max, exp.Nullif, exp.Window, exp.Filter),
    *(exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.Floor, exp.Ceil),
)
_WANT_WHOLE = (
    *(exp.Floor, exp.Mod, exp.Limit, exp.Offset, exp.Substring, exp.Left, exp.Right, exp.Ntile, exp.Bracket),
    *(exp.Repeat, exp.Pad, exp.Chr, exp.GenerateSeries, exp.DateFromParts, exp.MakeInterval, exp.SplitPart),
)
_KEEPS_SCALE = ("trino", "athena", "presto")
_INTEGERS = exp.DataType.INTEGER_TYPES
_KEPT = "A division of whole numbers keeps its fraction, which the database would have dropped."


def whole_divisions(linter: Linter) -> Iterator[Repair]:
    """Those that can only have been meant to give a fraction."""
    one = "1e0" if linter.query.dialect in _KEEPS_SCALE else "1.0"
    for division in _unmeant(linter):
        # `*` and `/` bind alike and from the left, so this needs no brackets whatever the operands are.
        if _wants_fraction(linter, division) and (slash := _slash(linter.spans, division)) is not None:
            yield Repair((linter.spans.after(slash - 1, f" * {one}"),), _KEPT)


def short_quotients(linter: Linter) -> Iterator[Repair]:
    """On Trino a quotient has no more decimals than its operands, so `1.0 * 35 / 107` is 0.3."""
    for division in linter.query.find_all(exp.Div) if linter.query.dialect in _KEEPS_SCALE else ():
        factors = [*_factors(division.this), *_factors(division.expression)]
        decimals = [one for one in factors if isinstance(one, exp.Literal) and re.fullmatch(r"\d+\.0*", one.name)]
        others = [one for one in factors if one not in decimals]
        if decimals and all(_is_whole(linter, one) for one in others):
            yield Repair(tuple(filter(None, [replacing(decimals[0], f"{decimals[0].name}e0")])), _KEPT)


def _factors(node: exp.Expr) -> list[exp.Expr]:
    node = node.unnest() if isinstance(node, exp.Paren) else node
    return [*_factors(node.this), *_factors(node.expression)] if isinstance(node, exp.Mul) else [node]


def whole_averages(linter: Linter) -> Iterator[Repair]:
    """On SQL Server and Redshift, the average of 1 and 2 is 1."""
    for average in linter.query.find_all(exp.Avg) if linter.query.dialect in ("tsql", "redshift") else ():
        if _is_whole(linter, average.this) and (span := linter.spans.call(average)):
            opening = span[2] if linter.spans.kind(span[2]) in (TokenType.DISTINCT, TokenType.ALL) else span[1]
            edits = linter.spans.before(opening + 1, "CAST("), linter.spans.before(span[-1], " AS FLOAT)")
            yield Repair(
                edits, "An average of whole numbers keeps its fraction, which the database would have dropped."
            )


def dropped_remainders(linter: Linter) -> Iterator[Fault]:
    """`minutes / 60` may be hours or full hours, and only its writer knows."""
    for division in _unmeant(linter):
        if _has_remainder(linter, division):
            yield Fault(
                "Dividing whole numbers drops the remainder here: 7 / 2 is 3. "
                "Write a * 1.0 / b to keep it, or CAST(a / b AS INTEGER) if dropping it is meant.",
                "A division of whole numbers drops its remainder here.",
            )
            return


def _unmeant(linter: Linter) -> Iterator[exp.Div]:
    typed = Dialect.get_or_raise(linter.query.dialect).TYPED_DIVISION
    for division in linter.query.find_all(exp.Div) if typed else ():
        outer = division.find_ancestor(exp.Div, exp.Select)
        rounds_another = isinstance(outer, exp.Div) and _rounds(outer.this.unnest(), outer.expression.unnest())
        if _truncates(linter, division) and not rounds_another and not _is_meant(linter, division):
            yield division


def _has_remainder(linter: Linter, division: exp.Div) -> bool:
    """Whether it drops one on the rows at hand. Not every place that can hold a division can be asked about."""
    select = division.parent_select
    if select is None:
        return False
    quotient = division.transform(lambda node: unaliased(node).copy() if isinstance(node, exp.Column) else node)
    true = exp.Div(this=exp.paren(quotient.this) * exp.Literal.number("1.0"), expression=quotient.expression.copy())
    true.set("typed", True)
    true.set("safe", quotient.args.get("safe"))
    values = rows_of(select).select(quotient.as_("whole"), true.as_("exact"), append=False)
    [block] = linter.blocks.branches(select)
    if any(part in block.aggregates for part in own_nodes(quotient)):
        values.group_by(*(group.copy() for group in block.groups), copy=False)
    elif block.where and division.find_ancestor(exp.Where, exp.Select) is select.args["where"]:
        values.set("where", None)
    return bool(linter.exists(exp.select("1").from_(values.subquery("quotients")).where("whole <> exact"), select))


def _uses(linter: Linter, node: exp.Expr) -> Iterator[exp.Expr]:
    """The places where a value ends up, through brackets, defaults and the names of result columns."""
    while isinstance(node.parent, exp.Paren | exp.Coalesce | exp.Neg | exp.Abs):
        node = node.parent
    yield node
    for column in linter.query.find_all(exp.Column) if isinstance(node.parent, exp.Alias) else ():
        if any(definition is node for definition in definitions(column)):
            yield from _uses(linter, column)


def _wants_fraction(linter: Linter, division: exp.Div) -> bool:
    """A share or an average does, and so does whatever is then handled as a fraction."""
    sides = division.this.unnest(), division.expression.unnest()
    if _is_total(linter, sides[1]) or any(isinstance(side, exp.Cast) and side.to.is_type("decimal") for side in sides):
        return True
    for use in _uses(linter, division):
        outer = use.parent
        if isinstance(outer, exp.Round | exp.Ceil) and use.arg_key == "this":
            return True
        if isinstance(outer, exp.Cast) and outer.to.is_type(*exp.DataType.REAL_TYPES):
            return True
        other = outer.this if outer and use.arg_key == "expression" else outer and outer.expression
        if isinstance(outer, exp.Mul) and other and other.is_number and not sides[1].is_number and other.to_py() == 100:
            return True
    return False


def _is_total(linter: Linter, node: exp.Expr) -> bool:
    node = node.unnest()
    if isinstance(node, exp.Select):
        return _is_total(linter, node.selects[0].unalias())
    if isinstance(node, exp.Column):
        return any(_is_total(linter, definition) for definition in definitions(node))
    if isinstance(node, exp.Add | exp.Sub):
        return _is_total(linter, node.this) or _is_total(linter, node.expression)
    if isinstance(node, exp.Nullif | exp.Coalesce | exp.Greatest | exp.Window | exp.Filter | exp.Lag | exp.Lead):
        return _is_total(linter, node.this)
    return isinstance(node, exp.Count | exp.CountIf | exp.Sum)


def _truncates(linter: Linter, division: exp.Div) -> bool:
    return _is_whole(linter, division.this) and _is_whole(linter, division.expression)


def _is_whole(linter: Linter, node: exp.Expr) -> bool:
    """Whether a value can be of an integer type. SQLite stores a whole NUMERIC as one, and reads '7' as one."""
    loose = linter.query.dialect == "sqlite"
    match node:
        case exp.Literal():
            return node.name.isdigit()
        case exp.Placeholder():
            return isinstance(linter.query.parameters.get(node.name), int)
        case exp.Column():
            if stored := linter.stored(node):
                return stored.kind == "integer" or (loose and stored.kind in ("decimal", "boolean", "text", "other"))
            return any(_is_whole(linter, definition) for definition in definitions(node))
        case exp.Cast():
            return node.to.is_type(*exp.DataType.INTEGER_TYPES) or (loose and node.to.is_type("decimal"))
        case exp.Div():
            return _truncates(linter, node) and (_is_meant(linter, node) or not _wants_fraction(linter, node))
        case exp.Add() | exp.Sub() | exp.Mul() | exp.Mod():
            return _is_whole(linter, node.this) and _is_whole(linter, node.expression)
        case exp.Subquery():
            return any(_is_whole(linter, b.select.selects[0].unalias()) for b in linter.blocks.branches(node))
    if choices := _choices(node):
        # PostgreSQL gives all the branches one type, and SQLite lets each keep its own.
        return (any if loose else all)(_is_whole(linter, part) for part in choices if not isinstance(part, exp.Null))
    if isinstance(node, _KEEP_TYPE):
        return _is_whole(linter, node.this)
    return isinstance(node, _COUNTS) or (loose and isinstance(node, exp.TimeToStr))


def _choices(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, exp.Case):
        return [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default") or exp.Null()]
    if isinstance(node, exp.If):
        return [node.args["true"], node.args.get("false") or exp.Null()]
    if isinstance(node, exp.Coalesce | exp.Greatest | exp.Least):
        return [node.this, *node.expressions]
    return node.expressions if isinstance(node, exp.Distinct) else []


def _is_meant(linter: Linter, division: exp.Div) -> bool:
    """Whether the query relies on the truncation: for rounding, decades, quarters, bands, a median's row, or h:mm."""
    dividend, divisor = division.this.unnest(), division.expression.unnest()
    remainders = ((one.this.unnest(), one.expression.unnest()) for one in linter.query.find_all(exp.Mod))
    if division.find_ancestor(exp.Limit, exp.Offset) or (dividend, divisor) in remainders or _rounds(dividend, divisor):
        return True
    for use in _uses(linter, division):
        outer = use.parent
        while isinstance(outer, exp.Paren | exp.Add | exp.Sub):
            outer = outer.parent
        if isinstance(outer, _WANT_WHOLE) or (isinstance(outer, exp.Cast) and outer.to.is_type(*_INTEGERS)):
            return True
        if isinstance(outer, exp.Mul) and divisor in (outer.this.unnest(), outer.expression.unnest()):
            return True
        if divisor.is_number and isinstance(outer, exp.EQ | exp.NEQ | exp.In | exp.Between):
            return not isinstance(outer, exp.Between) or use.arg_key != "this"
    if any(map(is_aggregate, own_nodes(division))):
        return False
    return divisor.is_number and (_is_grouped(linter, division) or any(map(date_part, own_nodes(dividend))))


def _rounds(dividend: exp.Expr, divisor: exp.Expr) -> bool:
    """Adding half the divisor first rounds to the nearest, and adding one less than it rounds up."""
    if not isinstance(dividend, exp.Add | exp.Sub):
        return False
    added = dividend.expression.unnest()
    if isinstance(dividend, exp.Sub):
        inner = dividend.this.unnest()
        return added.name == "1" and isinstance(inner, exp.Add) and inner.expression.unnest() == divisor
    if added.is_int and divisor.is_int:
        return added.to_py() in (divisor.to_py() // 2, divisor.to_py() - 1)
    step = {exp.Div: "2", exp.Sub: "1"}.get(type(added))
    return step is not None and added.expression.name == step and added.this.unnest() == divisor


def _is_grouped(linter: Linter, division: exp.Div) -> bool:
    """Whether any block groups by it, under whatever name."""
    waiting = [group for block in linter.blocks for group in block.groups]
    while waiting:
        for part in own_nodes(waiting.pop()):
            if part == division:
                return True
            if isinstance(part, exp.Column):
                waiting += definitions(part)
    return False


def _slash(spans: Spans, division: exp.Div) -> int | None:
    """The position of a division's sign."""
    left, right = spans.anchors(division.this), spans.anchors(division.expression)
    slashes = [position for position, token in enumerate(spans.tokens) if token.token_type == TokenType.SLASH]
    if left:
        return next((slash for slash in slashes if slash > left[-1]), None)
    # A parameter has no anchor.
    return next((slash for slash in reversed(slashes) if slash < right[0]), None) if right else None
