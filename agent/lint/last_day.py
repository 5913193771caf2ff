"""A date compared with a timestamp: `<= '2024-01-31'` ends at that day's first moment, and so drops the day."""

from collections.abc import Iterator
from datetime import date, datetime

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.lint.findings import Repair
from agent.lint.linter import Linter
from agent.sql.dates import is_whole_day

_OPERATORS = {TokenType.LTE, TokenType.GTE, TokenType.EQ, TokenType.BETWEEN}
_SAMPLE = 20


def dropped_days(linter: Linter) -> Iterator[Repair]:
    for comparison in linter.query.tree.find_all(exp.LTE, exp.GTE, exp.EQ, exp.Between):
        sides = [comparison.this, comparison.args.get("high") or comparison.expression]
        flipped = isinstance(comparison, exp.GTE) or (isinstance(comparison, exp.EQ) and _is_day(linter, sides[0]))
        moment, day = reversed(sides) if flipped else sides
        if not _is_day(linter, day) or not _has_times(linter, moment):
            continue
        # The text of `a NOT BETWEEN b AND c` has the shape of the negation.
        span = linter.spans.of(comparison)
        if span is None and isinstance(comparison.parent, exp.Not):
            span = linter.spans.of(comparison.parent)
        if span and (text := _rewritten(linter, comparison, span, flipped, day)):
            yield Repair((linter.spans.replace(span, text),), "The whole of the last day is included.")


def _is_day(linter: Linter, node: exp.Expr) -> bool:
    if isinstance(node, exp.Placeholder):
        value = linter.query.parameters.get(node.name)
        if isinstance(value, str):
            return is_whole_day(exp.Literal.string(value))
        return isinstance(value, date) and not isinstance(value, datetime)
    return is_whole_day(node)


def _has_times(linter: Linter, node: exp.Expr) -> bool:
    node = node.unnest()
    if isinstance(node, exp.Max | exp.Min | exp.Coalesce | exp.AtTimeZone):
        return _has_times(linter, node.this)
    if isinstance(node, exp.Anonymous):
        return node.name.lower() == "datetime"
    stored = linter.stored(node)
    if stored is None or not isinstance(node, exp.Column):
        return False
    if linter.query.dialect == "oracle":
        return stored.kind in ("date", "timestamp")  # Oracle's DATE holds a time of day.
    if linter.query.dialect != "sqlite" or stored.kind not in ("date", "text", "other"):
        return stored.kind == "timestamp"
    # SQLite stores whatever it is given, so only the values tell.
    source = linter.query.source(node)
    if source is None:
        return False
    column = exp.column(source.name, quoted=True)
    table = exp.to_table(linter.database.table_sql(source.table), dialect="sqlite")
    sample = linter.probe(exp.select(column).from_(table).where(column.is_(exp.Null()).not_()).limit(_SAMPLE))
    return any(str(value)[10:11] in (" ", "T") and str(value)[4:5] == "-" for (value,) in sample or ())


def _rewritten(linter: Linter, comparison: exp.Expr, span: range, flipped: bool, day: exp.Expr) -> str:
    """Keeps the column bare, so that its index is used, and the date as written, since it may stand for today."""
    spans = linter.spans
    operator = spans.find(span.start, _OPERATORS)
    if operator is None or operator not in span:
        return ""
    negated = spans.kind(operator - 1) == TokenType.NOT
    left, right = range(span.start, operator - negated), range(operator + 1, span.stop)
    moment, last = (spans.text(side) for side in ((right, left) if flipped else (left, right)))
    first = last
    if isinstance(comparison, exp.Between):
        middle = spans.find(right.start, {TokenType.AND})
        if middle is None:
            return ""
        first, last = spans.text(range(right.start, middle)), spans.text(range(middle + 1, right.stop))
    if linter.query.dialect == "sqlite":
        # Text in double quotes is read as text only beside a comparison.
        following = f"date({linter.database.literal(day.name) if day.is_string else last}, '+1 day')"
    else:
        typed = f"DATE {last}" if isinstance(day, exp.Literal) else last
        following = f"{f'CAST({last} AS DATE)' if isinstance(day, exp.Placeholder) else typed} + INTERVAL '1' DAY"
    if isinstance(comparison, exp.LTE | exp.GTE):
        return f"{moment} < {following}"
    both = f"{moment} >= {first} AND {moment} < {following}"
    if negated:
        return f"NOT ({both})"
    return both if isinstance(comparison.parent, exp.Where | exp.And | exp.Paren | exp.Join) else f"({both})"
