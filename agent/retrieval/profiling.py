"""Reading what a model should know of a table's contents: short lists of values, and the ranges of dates."""

import re
import time
from collections.abc import Sequence
from datetime import date, datetime

import sqlglot

from agent.core.errors import BadQuery, QueryTimeout, Refused
from agent.core.table import Cell, ResultTable
from agent.core.values import Value
from agent.database.database import Database
from agent.database.rights import Rights
from agent.database.schema import Column, Table
from agent.text.words import words

_SAMPLE_ROWS = 500
_MAX_VALUES = 20
_MAX_VALUE_CHARACTERS = 40
_MAX_LIST_CHARACTERS = 260
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+(?:Z|[+-][\d:]+)?)?")
# A contact or a long number in a column that nobody took for personal.
_EMAIL_OR_PHONE = re.compile(r"\S@\S|(?:\d[ ().-]{0,2}){7}")
_FREE_TEXT = frozenset({"note", "notes", "comment", "comments", "remark", "remarks", "message", "body", "memo", "by"})
_CODED = frozenset({"status", "state", "type", "flag", "is", "has", "active", "level", "priority", "year"})


class ColumnProfile(Value):
    values: tuple[str | int, ...] = ()
    complete: bool = True
    """False if `values` come from the first rows only."""
    first: str = ""
    """The earliest date, written as the column stores it."""
    last: str = ""


def worth_profiling(column: Column, table: Table) -> bool:
    if column.kind in ("date", "timestamp"):
        return True
    name = words(column.name)
    if column.kind == "integer":
        keys = {*table.primary_key, *(each for key in table.foreign_keys for each in key.columns)}
        return column.name not in keys and not _CODED.isdisjoint(name)
    return column.kind == "text" and _FREE_TEXT.isdisjoint(name)


class Profiler:
    """One reading of one table, within `seconds` in all. Every query passes the guard under `rights`."""

    def __init__(self, database: Database, table: Table, rights: Rights, seconds: float) -> None:
        self._database = database
        self._table = database.table_sql(table.id)
        self._rights = rights
        self._deadline = time.monotonic() + seconds

    def read(self, columns: Sequence[Column], of_people: bool) -> dict[str, ColumnProfile]:
        """In a table `of_people`, a value that does not repeat could identify someone, so it is not kept."""
        names = [column.name for column in columns]
        sample = self._select(", ".join(map(self._database.quote, names)), _SAMPLE_ROWS + 1)
        if sample is None:
            return {}
        whole = len(sample.rows) <= _SAMPLE_ROWS and not sample.truncated
        cells = {name: [row[at] for row in sample.rows if row[at] is not None] for at, name in enumerate(names)}
        dated = [column.name for column in columns if _holds_dates(column, cells[column.name])]
        profiles = self._ranges(dated)
        for name in names:
            found = _listable(cells[name]) if name not in dated else ()
            if found and not (of_people and len(found) * 3 > len(cells[name])):
                profiles[name] = ColumnProfile(values=found) if whole else self._all_values(name, found)
        return profiles

    def _ranges(self, names: list[str]) -> dict[str, ColumnProfile]:
        quoted = map(self._database.quote, names)
        result = self._select(", ".join(f"MIN({name}), MAX({name})" for name in quoted), 1) if names else None
        ends = [_date_text(cell) for cell in result.rows[0]] if result and result.rows else []
        ranges = zip(names, ends[::2], ends[1::2], strict=False)
        return {name: ColumnProfile(first=first, last=last) for name, first, last in ranges if first and last}

    def _all_values(self, name: str, sampled: tuple[str | int, ...]) -> ColumnProfile:
        result = self._select(f"DISTINCT {self._database.quote(name)}", _MAX_VALUES + 2)
        if result is None:
            return ColumnProfile(values=sampled, complete=False)
        return ColumnProfile(values=_listable([row[0] for row in result.rows if row[0] is not None]))

    def _select(self, what: str, rows: int) -> ResultTable | None:
        # Half of what is left, so that one slow column leaves time for the others.
        seconds = (self._deadline - time.monotonic()) / 2
        if seconds < 0.05:
            return None
        dialect = self._database.dialect
        try:
            query = sqlglot.parse_one(f"SELECT {what} FROM {self._table}", dialect=dialect, into=sqlglot.exp.Select)
            return self._database.query(query.limit(rows).sql(dialect), self._rights, rows=rows, seconds=seconds)
        except (BadQuery, QueryTimeout, Refused, sqlglot.errors.SqlglotError):
            return None


def _holds_dates(column: Column, cells: list[Cell]) -> bool:
    if column.kind in ("date", "timestamp"):
        return True
    return bool(cells) and all(isinstance(cell, str) and _ISO_DATE.fullmatch(cell) for cell in cells)


def _date_text(cell: Cell) -> str:
    """Text keeps its time, because comparing with it depends on its exact form."""
    if isinstance(cell, date):
        return (cell.date() if isinstance(cell, datetime) else cell).isoformat()
    return cell if isinstance(cell, str) and _ISO_DATE.fullmatch(cell) else ""


def _listable(cells: list[Cell]) -> tuple[str | int, ...]:
    """The distinct values if they are few, short and harmless, else none."""
    values = {cell for cell in cells if isinstance(cell, str | int)}
    texts = list(map(str, values))
    if len(values) > _MAX_VALUES or sum(map(len, texts)) > _MAX_LIST_CHARACTERS:
        return ()
    if any(
        len(text) > _MAX_VALUE_CHARACTERS or not text.isprintable() or _EMAIL_OR_PHONE.search(text) for text in texts
    ):
        return ()
    return tuple(sorted(values, key=lambda value: (isinstance(value, str), value)))
