"""The fields that a column's type declares, as a STRUCT's does."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import SqlglotError

_NESTS = re.compile(r"\b(?:struct|row|tuple|object|nested) ?[(<]", re.IGNORECASE)
LIST = "[]"


class Field(NamedTuple):
    path: tuple[str, ...]
    """Names, and LIST for each step into a list."""
    type: str


@lru_cache(maxsize=4096)
def fields_of(column_type: str, dialect: str) -> tuple[Field, ...]:
    """The innermost ones. Empty for a plain type, and for one that cannot be read."""
    if not _NESTS.search(column_type):
        return ()
    try:
        return tuple(_leaves(exp.DataType.build(column_type, dialect=dialect), (), dialect))
    except (SqlglotError, ValueError, RecursionError):
        return ()


def _leaves(kind: exp.Expr, path: tuple[str, ...], dialect: str) -> Iterator[Field]:
    named = [part for part in kind.expressions if isinstance(part, exp.ColumnDef) and part.kind]
    if named:
        inside = (*path, LIST) if kind.this == exp.DataType.Type.NESTED else path
        for part in named:
            yield from _leaves(part.args["kind"], (*inside, part.name), dialect)
    elif kind.this == exp.DataType.Type.ARRAY and kind.find(exp.ColumnDef):
        yield from _leaves(kind.expressions[0], (*path, LIST), dialect)
    elif path:
        yield Field(path, kind.sql(dialect))
