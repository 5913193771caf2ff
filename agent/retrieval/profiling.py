"""Reading what a model should know of a table's contents: short lists of values, and the ranges of dates."""

import re
import time
from collections.abc import Sequence
from datetime import date, datetime

from agent.core.errors import BadQuery, OverLimit, QueryTimeout, Refused
from agent.core.table import Cell, ResultTable
from agent.core.values import Value
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.schema import Column, Table
from agent.retrieval import nested
from agent.text.words import words

_SAMPLE_ROWS = 500
_MAX_VALUES = 20
_MAX_LABELS = 60
_MAX_PATHS = 30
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
    paths: dict[str, tuple[str | int, ...]] = {}
    """Of JSON, an array or a map: each path, with its values if they are few."""


def worth_profiling(column: Column, table: Table) -> bool:
    if column.kind in ("date", "timestamp"):
        return True
    name = words(column.name)
    if column.kind == "integer":
        keys = {*table.primary_key, *(each for key in table.foreign_keys for each in key.columns)}
        return column.name not in keys and not _CODED.isdisjoint(name)
    return (column.kind == "text" or _is_nested(column)) and _FREE_TEXT.isdisjoint(name)


def _is_nested(column: Column) -> bool:
    return column.kind == "json" or column.is_array or column.is_map


class Profiler:
    """One reading of one table, within `seconds` in all. Every query passes the guard under `rights`."""

    def __init__(self, database: Database, table: Table, rights: Rights, seconds: float) -> None:
        self._database = database
        self._definition = table
        self._table = database.table_sql(table.id)
        self.has_failed = False
        """Some query failed or ran out of time."""
        self._rights = rights
        self._deadline = time.monotonic() + seconds

    def read(self, columns: Sequence[Column], of_people: bool) -> dict[str, ColumnProfile]:
        """In a table `of_people`, a value that does not repeat could identify someone, so it is not kept."""
        flat = [column for column in columns if not _is_nested(column)]
        profiles = self._read_flat(flat, of_people) if flat else {}
        # Apart and last, since documents can be large.
        names = [column.name for column in columns if _is_nested(column)]
        sample, whole = self._sample(names) if names else (None, False)
        if sample:
            for at, name in enumerate(names):
                cells = [row[at] for row in sample.rows if row[at] is not None]
                profiles[name] = self._paths(nested.documents(cells), whole, of_people)
        # An asker who sees only some rows is not told what the others may hold.
        for column in columns if self._rights is UNRESTRICTED else ():
            if column.labels and all(_listable([label]) for label in column.labels):
                stated = (int(one) if column.kind == "integer" and one.isdecimal() else one for one in column.labels)
                stored = profiles.get(column.name, ColumnProfile()).values if column.labels_are_stated else ()
                labels = tuple(dict.fromkeys((*stated, *stored)))
                profiles[column.name] = ColumnProfile(values=labels[:_MAX_LABELS], complete=len(labels) <= _MAX_LABELS)
        return profiles

    def _paths(self, documents: list[Cell], whole: bool, of_people: bool) -> ColumnProfile:
        paths = {}
        leaves = sorted(nested.leaves(documents, self._definition).items(), key=lambda leaf: len(leaf[0]))
        for path, texts in [leaf for leaf in leaves if leaf[0]][:_MAX_PATHS]:
            found = _listable(texts) if _FREE_TEXT.isdisjoint(words(" ".join(path))) else ()
            paths[nested.written(path)] = () if of_people and len(found) * 3 > len(texts) else found
        return ColumnProfile(paths=paths, complete=whole)

    def _read_flat(self, columns: Sequence[Column], of_people: bool) -> dict[str, ColumnProfile]:
        names = [column.name for column in columns]
        sample, whole = self._sample(names)
        if sample is None or not sample.rows:
            return {}
        cells = {name: [row[at] for row in sample.rows if row[at] is not None] for at, name in enumerate(names)}
        dated = [column.name for column in columns if _holds_dates(column, cells[column.name])]
        profiles = self._ranges(dated) if dated and (whole or not self._is_large()) else {}
        for name in names:
            if documents := nested.documents(cells[name]):
                profiles[name] = self._paths(documents, whole, of_people)
                continue
            found = _listable(cells[name]) if name not in dated else ()
            if found and not (of_people and len(found) * 3 > len(cells[name])):
                profiles[name] = ColumnProfile(values=found) if whole else self._all_values(name, found)
        return profiles

    def _ranges(self, names: list[str]) -> dict[str, ColumnProfile]:
        quoted = map(self._database.quote, names)
        result = self._select(", ".join(f"MIN({name}), MAX({name})" for name in quoted), 1)
        ends = [_date_text(cell) for cell in result.rows[0]] if result and result.rows else []
        ranges = zip(names, ends[::2], ends[1::2], strict=False)
        return {name: ColumnProfile(first=first, last=last) for name, first, last in ranges if first and last}

    def _all_values(self, name: str, sampled: tuple[str | int, ...]) -> ColumnProfile:
        result = None if self._is_large() else self._select(f"DISTINCT {self._database.quote(name)}", _MAX_VALUES + 2)
        if result is None:
            return ColumnProfile(values=sampled, complete=False)
        return ColumnProfile(values=_listable([row[0] for row in result.rows if row[0] is not None]))

    def _sample(self, names: Sequence[str]) -> tuple[ResultTable | None, bool]:
        """Some rows, and whether they are all."""
        sql, is_head = self._database.changes.sample(self._definition.id, names, _SAMPLE_ROWS + 1)
        found = self._run(sql, _SAMPLE_ROWS + 1)
        return found, bool(found and is_head and len(found.rows) <= _SAMPLE_ROWS and not found.truncated)

    def _is_large(self) -> bool:
        return self._database.changes.proves_large(self._definition.id)

    def _select(self, what: str, rows: int) -> ResultTable | None:
        """Of all rows, which a large table must be spared."""
        return self._run(self._database.changes.limited(f"SELECT {what} FROM {self._table}", rows), rows)

    def _run(self, sql: str, rows: int) -> ResultTable | None:
        # Half of what is left, so that one slow column leaves time for the others.
        seconds = (self._deadline - time.monotonic()) / 2
        try:
            if seconds >= 0.05:
                return self._database.query(sql, self._rights, rows=rows, seconds=seconds)
        except OverLimit:
            return None  # Another try would cost as much.
        except (BadQuery, QueryTimeout, Refused):
            pass
        self.has_failed = True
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
