"""Functions of another dialect, put into the database's own."""

import logging

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

# sqlglot logs what it cannot translate, with the query's text. Such a query fails its check in the usual way.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

_COMMON_DIALECTS = ("postgres", "mysql", "sqlite", "tsql")
_STRFTIME = {"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%M", "dow": "%w", "doy": "%j"}
_QUARTER = "(CAST(STRFTIME('%m', :value) AS INTEGER) + 2) / 3"


def translations(sql: str, dialect: str) -> list[str]:
    """What the query would be in this dialect, had it been written in each of the common others."""
    found = []
    for written_in in (dialect, *_COMMON_DIALECTS):
        try:
            [tree] = sqlglot.parse(sql, read=written_in)
            if tree is not None:
                found.append(_localised(tree, dialect).sql(dialect, unsupported_level=ErrorLevel.RAISE))
        except (SqlglotError, ValueError):
            continue
    return [each for each in dict.fromkeys(found) if each != sql]


def is_foreign(tree: exp.Expr, dialect: str) -> bool:
    """Whether the query uses a function that parses in this dialect, but that the database does not have."""
    return dialect == "sqlite" and any(_for_sqlite(node) is not None for node in tree.find_all(exp.Func))


def _localised(tree: exp.Expr, dialect: str) -> exp.Expr:
    """sqlglot translates most functions itself, but leaves the date functions that SQLite lacks."""
    if dialect != "sqlite":
        return tree
    tree = tree.copy()
    for node in reversed(list(tree.walk())):
        if (replacement := _for_sqlite(node)) is not None:
            node.replace(replacement)
    return tree


def _for_sqlite(node: exp.Expr) -> exp.Expr | None:
    match node:
        case exp.Year() | exp.Month() | exp.Day() | exp.Hour() | exp.Quarter():
            return _part(node.key, node.this)
        case exp.Extract():
            return _part(node.name.lower(), node.expression)
        case exp.DateTrunc() | exp.TimestampTrunc() if node.text("unit").lower() in ("year", "month", "day"):
            return _sqlite(f"DATE(:value, 'start of {node.text('unit').lower()}')", node.this)
        case exp.Anonymous() if node.name.lower() in ("now", "getdate", "sysdate"):
            return exp.CurrentTimestamp()
        case exp.Anonymous() if node.name.lower() == "curdate":
            return exp.CurrentDate()
    return None


def _part(unit: str, value: exp.Expr) -> exp.Expr | None:
    if unit == "quarter":
        return exp.paren(_sqlite(_QUARTER, value))
    return _sqlite(f"CAST(STRFTIME('{_STRFTIME[unit]}', :value) AS INTEGER)", value) if unit in _STRFTIME else None


def _sqlite(template: str, value: exp.Expr) -> exp.Expr:
    return exp.replace_placeholders(sqlglot.parse_one(template, read="sqlite"), value=value.copy())
