"""Statements and rows in the forms of Python's database API, for the engines whose drivers follow it."""

import socket
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agent.database.checked import Statement

_MARKS = {"named": ":{name}", "pyformat": "%({name})s", "format": "%s", "qmark": "?", "numeric": ":{number}"}


class Rows(NamedTuple):
    names: list[str]
    rows: Iterable[Any]


def arguments(statement: Statement, paramstyle: str, values: Mapping[str, Any] | None = None) -> tuple[Any, ...]:
    """For `cursor.execute`. With no parameters the SQL goes alone, so that `%` is just a character."""
    if len(statement.pieces) == 1:
        return statement.pieces
    values = statement.values if values is None else values
    mark = _MARKS.get(paramstyle, paramstyle)
    percent = "%%" if "%" in mark else "%"
    sql = "".join(
        mark.format(name=piece, number=at // 2 + 1) if at % 2 else piece.replace("%", percent)
        for at, piece in enumerate(statement.pieces)
    )
    return sql, dict(values) if "{name}" in mark else [values[name] for name in statement.pieces[1::2]]


def fetch(cursor: Any) -> Iterator[Any]:
    """One row at a time, so that the cap on bytes sees each before the next is made."""
    while (row := cursor.fetchone()) is not None:
        yield row


def rows_of(cursor: Any) -> Rows:
    return Rows([str(column[0]) for column in cursor.description], fetch(cursor))


def narrowed(rows: Iterable[Any], narrow: Sequence[bool]) -> Iterable[Any]:
    """Drivers widen a float of four bytes, which turns 19.99 into 19.989999771118164."""

    def as_stored(cell: Any, is_narrow: bool) -> Any:
        return float(str(np.float32(cell))) if is_narrow and cell is not None else cell

    return (tuple(map(as_stored, row, narrow)) for row in rows) if any(narrow) else rows


def shut_down(descriptor: int) -> None:
    """For `sever`. Unlike closing the socket, it wakes the thread that waits on it."""
    with socket.socket(fileno=socket.dup(descriptor)) as copy:
        copy.shutdown(socket.SHUT_RDWR)
