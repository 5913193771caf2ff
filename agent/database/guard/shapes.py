"""What is inside a value, as far as its type or the query says: a struct's fields, an array's elements, or a time."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from sqlglot import exp
from sqlglot.errors import SqlglotError

from agent.database.schema import Column


@dataclass(frozen=True)
class Shape:
    """None stands for a shape that is not known."""

    kind: Literal["plain", "time", "struct", "array", "map"]
    fields: "tuple[tuple[str, Shape | None], ...]" = ()
    element: "Shape | None" = None
    """An array's element, or a map's value."""

    @property
    def is_flat(self) -> bool:
        return self.kind in ("plain", "time")

    def field(self, name: str) -> "Shape | None":
        return next((shape for own, shape in self.fields if own.casefold() == name.casefold()), None)


PLAIN, TIME = Shape("plain"), Shape("time")

_NESTED = re.compile(r"(?i)(?:array|struct|map|row|tuple|nested)\s*[<(]|.*\]$")
_Type = exp.DataType.Type
_LIKE_THEIR_ARGUMENT = (
    *(exp.Paren, exp.Alias, exp.Order, exp.Limit, exp.IgnoreNulls, exp.RespectNulls, exp.Window, exp.Filter),
    *(exp.WithinGroup, exp.HavingMax, exp.AnyValue, exp.Min, exp.Max, exp.ArgMax, exp.ArgMin, exp.Coalesce),
    *(exp.Greatest, exp.Least, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.ArrayConcat, exp.ArrayConcatAgg),
    *(exp.ArrayReverse, exp.ArrayFilter, exp.ArraySort, exp.SafeFunc),
)
_TIMES = (
    *(exp.Date, exp.DateTrunc, exp.TimestampTrunc, exp.DateAdd, exp.AddMonths, exp.LastDay, exp.AtTimeZone),
    *(exp.CurrentDate, exp.CurrentTimestamp, exp.StrToDate, exp.StrToTime, exp.DateStrToDate, exp.UnixToTime),
)
_PLAIN_ARRAYS = (
    *(exp.Split, exp.RegexpSplit, exp.StringToArray, exp.RegexpExtractAll, exp.GenerateSeries),
    *(exp.GenerateDateArray, exp.GenerateTimestampArray, exp.JSONValueArray, exp.ApproxQuantiles),
)


def of_column(column: Column, dialect: str) -> Shape | None:
    if _NESTED.match(column.type):
        return _of_spelled(column.type, dialect)
    if column.kind in ("date", "timestamp"):
        return TIME
    return None if column.kind in ("json", "other") else PLAIN


@lru_cache(maxsize=4096)
def _of_spelled(spelled: str, dialect: str) -> Shape | None:
    try:
        return _of_type(exp.DataType.build(spelled, dialect=dialect))
    except SqlglotError:
        return None


def _of_type(kind: exp.Expr | None) -> Shape | None:
    if not isinstance(kind, exp.DataType):
        return None
    parts = kind.expressions
    if kind.is_type(_Type.STRUCT, _Type.NESTED):
        named = (one if isinstance(one, exp.ColumnDef) else exp.ColumnDef(kind=one) for one in parts)
        struct = Shape("struct", tuple((one.name, _of_type(one.args.get("kind"))) for one in named)) if parts else None
        return Shape("array", element=struct) if kind.is_type(_Type.NESTED) else struct
    if kind.is_type(_Type.ARRAY, _Type.MAP):
        return Shape("map" if kind.is_type(_Type.MAP) else "array", element=_of_type(parts[-1]) if parts else None)
    if kind.is_type(*exp.DataType.TEMPORAL_TYPES):
        return PLAIN if kind.is_type(_Type.TIME, _Type.TIMETZ) else TIME
    return PLAIN if kind.is_type(_Type.BOOLEAN, *exp.DataType.NUMERIC_TYPES, *exp.DataType.TEXT_TYPES) else None


def of_value(node: exp.Expr | None, known: Mapping[int, Shape | None]) -> Shape | None:
    """`known` holds the shapes of columns and subqueries, by their nodes' ids."""
    while isinstance(node, _LIKE_THEIR_ARGUMENT):
        node = node.this
    if node is None or id(node) in known:
        return known.get(id(node))
    match node:
        case exp.Cast():
            return _of_type(node.to)
        case exp.Literal() | exp.Count() | exp.Sum() | exp.Predicate():
            return PLAIN
        case exp.Distinct() if len(node.expressions) == 1:
            return of_value(node.expressions[0], known)
        case exp.Struct() if not node.find(exp.Star):
            named = (
                (one.name, one.expression) if isinstance(one, exp.PropertyEQ) else (one.output_name, one)
                for one in node.expressions
            )
            return Shape("struct", tuple((name, of_value(value, known)) for name, value in named))
        case exp.Array():
            return Shape("array", element=of_value(next(iter(node.expressions), None), known))
        case exp.ArrayAgg() | exp.ArrayUniqueAgg():
            return Shape("array", element=of_value(node.this, known))
        case exp.Dot():
            whole = of_value(node.this, known)
            return whole.field(node.name) if whole else None
        case exp.Bracket() if not node.find(exp.Slice):
            whole = of_value(node.this, known)
            return whole.element if whole else None
        case exp.Add() | exp.Sub() if isinstance(node.expression, exp.Interval | exp.Literal):
            return of_value(node.this, known)
        case exp.Anonymous() if node.name.lower() == "trunc" and node.expressions:
            return of_value(node.expressions[0], known)
    if isinstance(node, _PLAIN_ARRAYS):
        return Shape("array", element=PLAIN)
    return TIME if isinstance(node, _TIMES) else None
