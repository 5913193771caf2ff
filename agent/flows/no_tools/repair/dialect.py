"""Functions of another dialect, put into the database's own."""

import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

_COMMON_DIALECTS = ("postgres", "mysql", "sqlite", "tsql")
_STRFTIME = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "dow": "%w", "doy": "%j"}
_QUARTER = "(CAST(STRFTIME('%m', :value) AS INTEGER) + 2) / 3"


def translations(sql: str, dialect: str) -> list[str]:
    """What the query would be in this dialect, had it been written in each of the common others."""
    found = []
    for written_in in (dialect, *_COMMON_DIALECTS):
        try:
            [tree] = sqlglot.parse(sql, read=written_in)
            if tree is not None and not _is_lost_in_translation(tree):
                found.append(_localised(tree, dialect, written_in).sql(dialect, unsupported_level=ErrorLevel.RAISE))
        except (SqlglotError, ValueError):
            continue
    return [each for each in dict.fromkeys(found) if each != sql]


def _is_lost_in_translation(tree: exp.Expr) -> bool:
    """sqlglot would drop TO_CHAR's format, and give SQLite's `strftime` modifiers to a database without them."""
    calls = (node for node in tree.find_all(exp.Anonymous) if node.name.lower() == "strftime")
    return any(len(call.expressions) > 2 for call in calls) or any(
        n.args.get("format") for n in tree.find_all(exp.ToChar)
    )


def _localised(tree: exp.Expr, dialect: str, written_in: str) -> exp.Expr:
    """sqlglot translates most functions itself, but leaves the date functions that SQLite lacks."""
    if dialect != "sqlite":
        return tree
    tree = tree.copy()
    for node in reversed(list(tree.walk())):
        unknown_format = isinstance(node, exp.TimeToStr) and re.search("%[^YmdHMSjw]|[A-Za-z]{2}", node.text("format"))
        if (unknown_format and written_in != "sqlite") or (isinstance(node, exp.DateDiff) and not _is_in_days(node)):
            raise ValueError("SQLite has nothing that means the same")
        if (replacement := _for_sqlite(node)) is not None:
            node.replace(replacement)
    return tree


def _is_in_days(difference: exp.DateDiff) -> bool:
    return difference.text("unit").lower() in ("", "day")


def _for_sqlite(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.Year() | exp.Month() | exp.Day() | exp.Hour() | exp.Quarter():
            return _part(node.key, node.this)
        case exp.Extract():
            return _part(node.name.lower(), node.expression)
        case exp.DateTrunc() | exp.TimestampTrunc() if node.text("unit").lower() in ("year", "month", "day"):
            return _sqlite(f"DATE(:value, 'start of {node.text('unit').lower()}')", node.this)
        case exp.DateDiff():
            days = "CAST(JULIANDAY(DATE(:value)) - JULIANDAY(DATE(:earlier)) AS INTEGER)"
            return _sqlite(days, node.this, earlier=node.expression)
        case exp.Add() | exp.Sub() if isinstance(step := node.expression, exp.Interval):
            return _shifted(node.this, step.name, step.text("unit"), back=isinstance(node, exp.Sub))
        case exp.DateAdd() | exp.DateSub():
            return _shifted(node.this, node.expression.name, node.text("unit"), back=isinstance(node, exp.DateSub))
        case exp.Anonymous() if node.name.lower() in ("now", "getdate", "sysdate"):
            return exp.CurrentTimestamp()
        case exp.Anonymous() if node.name.lower() == "curdate":
            return exp.CurrentDate()
    return None


def _shifted(value: exp.Expr, count: str, unit: str, back: bool) -> exp.Expr:
    """Only for what is sure to be a date, since SQLite's `date` would drop a time of day."""
    unit = unit.lower().removesuffix("s")
    is_date = re.match(r"DATE\(|CURRENT_DATE$|'\d{4}-\d\d-\d\d'$", value.sql("sqlite"))
    if not is_date or not count.isdecimal() or unit not in ("day", "week", "month", "year"):
        raise ValueError("SQLite has nothing that means the same")
    step = f"{int(count) * 7} days" if unit == "week" else f"{count} {unit}s"
    return _sqlite(f"DATE(:value, '{'-' if back else '+'}{step}')", value)


def _part(unit: str, value: exp.Expr) -> exp.Expr | None:
    if unit == "quarter":
        return exp.paren(_sqlite(_QUARTER, value))
    return _sqlite(f"CAST(STRFTIME('{_STRFTIME[unit]}', :value) AS INTEGER)", value) if unit in _STRFTIME else None


def _sqlite(template: str, value: exp.Expr, **more: exp.Expr) -> exp.Expr:
    return exp.replace_placeholders(sqlglot.parse_one(template, read="sqlite"), value=value.copy(), **more)
