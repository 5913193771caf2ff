"""A date compared with a timestamp: `<= '2024-01-31'` ends at that day's first moment, and so drops the day."""

from collections.abc import Iterator
from datetime import date, datetime

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from agent.calendar.wording import day_name
from agent.lint.findings import Fault, Repair
from agent.lint.linter import Linter
from agent.sql.dates import day_of, is_whole_day

_OPERATORS = {TokenType.LTE, TokenType.GTE, TokenType.EQ, TokenType.BETWEEN}


def _endings(linter: Linter) -> Iterator[tuple[exp.Expr, exp.Expr, exp.Expr, bool]]:
    """Each comparison that ends at the start of a day, with its timestamp, its day, and whether the day comes first."""
    for comparison in linter.query.find_all(exp.LTE, exp.GTE, exp.EQ, exp.Between):
        sides = [comparison.this, comparison.args.get("high") or comparison.expression]
        flipped = isinstance(comparison, exp.GTE) or (isinstance(comparison, exp.EQ) and is_day(linter, sides[0]))
        moment, day = reversed(sides) if flipped else sides
        if is_day(linter, day) and has_times(linter, moment) and not comparison.args.get("symmetric"):
            yield comparison, moment, day, flipped


def _may_be_a_boundary(linter: Linter, comparison: exp.Expr, day: exp.Expr) -> bool:
    """1 January to 1 February may mean January alone, and Monday to Monday one week."""
    if isinstance(comparison, exp.EQ):
        return False
    lows = [comparison.args["low"]] if isinstance(comparison, exp.Between) else []
    if isinstance(comparison.parent, exp.And):
        lows += [one.expression for one in comparison.parent.flatten() if isinstance(one, exp.GTE)]
    last, *firsts = (day_of(one, None, linter.query.parameters) for one in (day, *lows))
    if last is None:
        return day.find(exp.DateTrunc, exp.TimestampTrunc) is not None and not day.find(
            exp.Sub, exp.DateSub, exp.LastDay
        )
    return last not in firsts and (last.day == 1 or any(first and (last - first).days == 7 for first in firsts))


def doubtful_ends(linter: Linter) -> Iterator[Fault]:
    for comparison, moment, day, _ in _endings(linter):
        source = linter.query.source(moment) if isinstance(moment, exp.Column) else None
        if source is None or not _may_be_a_boundary(linter, comparison, day):
            continue
        values = linter.table_of(source)
        column = values.selects[0]
        last = day_of(day, None, linter.query.parameters)
        following = _following(
            linter,
            comparison,
            day,
            f":{day.name}" if isinstance(day, exp.Placeholder) else day.sql(linter.query.dialect),
        )
        that_day = values.where(column > day.copy(), column < exp.var(following))
        if linter.exists(that_day):
            name = day_name(last) if last else "its last day"
            yield Fault(
                f"{source.label} holds times of day, so a range that includes a date ends as that day starts. "
                "End it with <: before that day to leave the day out, or before the next to include it.",
                f"The range ends as {name} starts, so the rest of that day is left out.",
            )


def dropped_days(linter: Linter) -> Iterator[Repair]:
    for comparison, _, day, flipped in _endings(linter):
        if _may_be_a_boundary(linter, comparison, day):
            continue
        # The text of `a NOT BETWEEN b AND c` has the shape of the negation.
        span = linter.spans.of(comparison)
        if span is None and isinstance(comparison.parent, exp.Not):
            span = linter.spans.of(comparison.parent)
        if span and (text := _rewritten(linter, comparison, span, flipped, day)):
            yield Repair((linter.spans.replace(span, text),), "The whole of the last day is included.")


def is_day(linter: Linter, node: exp.Expr) -> bool:
    if isinstance(node, exp.Placeholder):
        value = linter.query.parameters.get(node.name)
        if isinstance(value, str):
            return is_whole_day(exp.Literal.string(value))
        return isinstance(value, date) and not isinstance(value, datetime)
    return is_whole_day(node)


def has_times(linter: Linter, node: exp.Expr) -> bool:
    node = node.unnest()
    if isinstance(node, exp.Max | exp.Min | exp.Coalesce | exp.AtTimeZone):
        return has_times(linter, node.this)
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
    return any(value[10:11] in (" ", "T") and value[4:5] == "-" for value in linter.sample(source))


def _following(linter: Linter, comparison: exp.Expr, day: exp.Expr, text: str) -> str:
    """The day after one that is written as `text`."""
    if linter.query.dialect == "sqlite":
        # Text in double quotes is read as text only beside a comparison.
        return f"date({linter.database.literal(day.name) if day.is_string else text}, '+1 day')"
    typed = f"DATE {text}" if isinstance(day, exp.Literal) else text
    following = f"{f'CAST({text} AS DATE)' if isinstance(day, exp.Placeholder) else typed} + INTERVAL '1' DAY"
    types = {stored.type for stored in map(linter.stored, comparison.find_all(exp.Column)) if stored}
    # On BigQuery the sum is a DATETIME, which it does not compare with a TIMESTAMP.
    is_zoned = linter.query.dialect == "bigquery" and "TIMESTAMP" in types
    return f"CAST({following} AS TIMESTAMP)" if is_zoned else following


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
    following = _following(linter, comparison, day, last)
    if isinstance(comparison, exp.LTE | exp.GTE):
        return f"{moment} < {following}"
    both = f"{moment} >= {first} AND {moment} < {following}"
    if negated:
        return f"NOT ({both})"
    return both if isinstance(comparison.parent, exp.Where | exp.And | exp.Paren | exp.Join) else f"({both})"
