"""Integer division: in SQLite and PostgreSQL, 35 / 107 is 0."""

from collections.abc import Iterator

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import TokenType

from agent.lint.findings import Repair
from agent.lint.linter import Linter
from agent.sql.dates import date_part
from agent.sql.lineage import definitions
from agent.sql.nodes import is_aggregate, own_nodes
from agent.sql.spans import Spans

_COUNTS = exp.Count, exp.CountIf, exp.Length, exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile, exp.Predicate
_KEEP_TYPE = (
    *(exp.Paren, exp.Neg, exp.Abs, exp.Sum, exp.Min, exp.Max, exp.Nullif, exp.Window, exp.Filter),
    *(exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.Floor, exp.Ceil),
)
_WANT_WHOLE = exp.Floor, exp.Mod, exp.Limit, exp.Offset, exp.Substring, exp.Left, exp.Right, exp.Ntile, exp.Bracket


def whole_divisions(linter: Linter) -> Iterator[Repair]:
    if not Dialect.get_or_raise(linter.query.dialect).TYPED_DIVISION:
        return
    for division in linter.query.tree.find_all(exp.Div):
        if not _truncates(linter, division) or _is_meant(linter, division):
            continue
        # `*` and `/` bind alike and from the left, so this needs no brackets whatever the operands are.
        if (slash := _slash(linter.spans, division)) is not None:
            edit = linter.spans.after(slash - 1, " * 1.0")
            yield Repair((edit,))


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
            return _truncates(linter, node) and _is_meant(linter, node)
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
    """Whether the query relies on the truncation: for decades, quarters, bands, a median's row, or h:mm."""
    if division.find_ancestor(exp.Limit, exp.Offset):
        return True
    divisor = division.expression.unnest()
    outer = division.parent
    while isinstance(outer, exp.Paren | exp.Add | exp.Sub):
        outer = outer.parent
    if isinstance(outer, _WANT_WHOLE) or (
        isinstance(outer, exp.Cast) and outer.to.is_type(*exp.DataType.INTEGER_TYPES)
    ):
        return True
    if any(
        (remainder.this.unnest(), remainder.expression.unnest()) == (division.this.unnest(), divisor)
        for remainder in linter.query.tree.find_all(exp.Mod)
    ):
        return True
    if not isinstance(divisor, exp.Literal):
        return False
    if isinstance(outer, exp.Mul) and divisor in (outer.this.unnest(), outer.expression.unnest()):
        return True
    if isinstance(outer, exp.EQ | exp.NEQ | exp.In | exp.Between):
        return not isinstance(outer, exp.Between) or division.arg_key != "this"
    if any(map(is_aggregate, own_nodes(division))):
        return False
    return _is_grouped(linter, division) or any(date_part(part) for part in own_nodes(division.this))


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
