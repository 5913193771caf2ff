"""A statement's values as BigQuery's named parameters."""

from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from agent.core.table import Cell
from agent.database.checked import Statement

_TYPES = {bool: "BOOL", int: "INT64", float: "FLOAT64", bytes: "BYTES", date: "DATE", time: "TIME"}
_NUMERIC_SCALE = 9


def bound(statement: Statement, rows: int | None) -> tuple[str, list[Any]]:
    """BigQuery compares no DATE with a TIMESTAMP, but takes a string for either. So a compared date goes as one.

    It also stores a whole result before it gives a row, so a query with no LIMIT gets one of `rows`.
    """
    from google.cloud.bigquery import ScalarQueryParameter

    pieces, parameters = list(statement.pieces), {}
    tree = _parsed(statement)
    compared = {node.name for node in tree.find_all(exp.Parameter) if isinstance(node.parent, exp.Predicate)}
    for at in range(1, len(pieces), 2):
        name, value = f"p_{pieces[at]}", statement.values[pieces[at]]
        if f"p{at}" in compared and isinstance(value, date) and not getattr(value, "tzinfo", None):
            name, value = f"s_{pieces[at]}", str(value).removesuffix(" 00:00:00")
        # A NULL parameter has a type, and the keyword has none.
        pieces[at] = "NULL" if value is None else f"@{name}"
        if value is not None:
            parameters[name] = ScalarQueryParameter(name, _type(value), value)  # type: ignore[arg-type]
    if rows and isinstance(tree, exp.Select | exp.SetOperation) and not tree.args.get("limit"):
        pieces.append(f"\nLIMIT {rows}")
    return "".join(pieces), list(parameters.values())


def _parsed(statement: Statement) -> exp.Expr:
    """With each parameter named by its position."""
    marked = "".join(f"@p{at}" if at % 2 else piece for at, piece in enumerate(statement.pieces))
    try:
        return sqlglot.parse_one(marked, read="bigquery")
    except SqlglotError:
        return exp.Null()


def _type(value: Cell) -> str:
    if isinstance(value, datetime):
        return "TIMESTAMP" if value.tzinfo else "DATETIME"
    if isinstance(value, Decimal):
        return "NUMERIC" if value.is_finite() and -int(value.as_tuple().exponent) <= _NUMERIC_SCALE else "BIGNUMERIC"
    return _TYPES.get(type(value), "STRING")
