"""Reads the values of one table's text columns, with as few queries as its size allows."""

from collections.abc import Iterator, Sequence

from agent.core.errors import BadQuery, QueryTimeout, Refused
from agent.core.table import Row
from agent.database.database import Database
from agent.database.rights import UNRESTRICTED
from agent.database.schema import TableId

UNREADABLE = (BadQuery, Refused, QueryTimeout)
_FIRST_ROWS = 1_000
_SAMPLE_ROWS = 20_000
_CHARACTERS = 2_000
"""Enough of a text to see that it is no name."""


class TableValues:
    def __init__(self, database: Database, table: TableId, columns: Sequence[str], seconds: float) -> None:
        """Reads some rows of the columns."""
        self._database, self._table, self._columns, self._seconds = database, table, columns, seconds
        self.is_sample = database.changes.is_large(table)
        self._read(_SAMPLE_ROWS if self.is_sample else _FIRST_ROWS)
        if not (self._is_whole or self.is_sample) and database.changes.proves_large(table):
            self.is_sample = True
            self._read(_SAMPLE_ROWS)

    def _read(self, most: int) -> None:
        sql, is_head = self._database.changes.sample(self._table, self._columns, most)
        self.rows: list[Row] = [
            tuple(cell[:_CHARACTERS] if isinstance(cell, str) else None for cell in row) for row in self._stream(sql)
        ]
        self._is_whole = is_head and len(self.rows) < most
        self.is_sample &= not self._is_whole

    def distinct(self, columns: Sequence[str], limit: int) -> Iterator[Row]:
        """Only a table with more rows than were read, and not too many, takes a query."""
        if self._is_whole or self.is_sample:
            places = list(map(self._columns.index, columns))
            return iter({tuple(row[at] for at in places) for row in self.rows})
        database = self._database
        sql = f"SELECT DISTINCT {', '.join(map(database.quote, columns))} FROM {database.table_sql(self._table)}"
        return self._stream(database.changes.limited(sql, limit))

    def _stream(self, sql: str) -> Iterator[Row]:
        return self._database.stream(self._database.check(sql, UNRESTRICTED), seconds=self._seconds)
