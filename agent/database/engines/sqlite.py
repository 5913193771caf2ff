"""SQLite: a read-only file, and an authorizer that allows nothing but reading the checked tables."""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, time
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

from agent.core.errors import AskrowError, SetupError, Unavailable
from agent.core.files import version_of
from agent.core.table import Cell
from agent.database.checked import Statement
from agent.database.engines.cursors import Rows, arguments
from agent.database.engines.engine import Engine
from agent.database.engines.files import existing_file, stamp_of
from agent.database.engines.listing import kind_of
from agent.database.engines.states import TableState
from agent.database.pool.session import Session
from agent.database.schema import Column, ForeignKey, Reading, Table, TableId

_BUSY_SECONDS = 5
_SHADOW = re.compile(r"(.+)_(content|data|idx|docsize|config|segments|segdir|stat|node|parent|rowid)")


class _Connection(sqlite3.Connection):
    file: Path
    version: object
    """Of the file, when it was opened."""


class SQLite(Engine):
    dialect = "sqlite"
    embedded = True

    def connect(self, seconds: float) -> sqlite3.Connection:
        file = existing_file(self.name, self.url)
        version = version_of(file)
        connection = sqlite3.connect(
            f"{file.as_uri()}?mode=ro",
            uri=True,
            timeout=min(seconds, _BUSY_SECONDS),
            check_same_thread=False,
            factory=_Connection,
            cached_statements=0,  # The authorizer is asked only while a statement is prepared.
        )
        connection.file, connection.version = file, version
        connection.text_factory = partial(str, encoding="utf-8", errors="replace")
        return connection

    def ping(self, connection: _Connection) -> None:
        if version_of(connection.file) != connection.version:
            raise ConnectionError("The file may have been replaced.")

    def reset(self, session: Session) -> bool:
        """Each new connection parses the whole schema. An idle one holds no lock, unless the file has a log."""
        if session.cursor is not None:
            session.cursor.close()
        session.connection.set_authorizer(None)
        session.connection.rollback()
        return not Path(f"{session.connection.file}-wal").exists()

    def execute(self, session: Session, statement: Statement) -> Rows:
        connection: sqlite3.Connection = session.connection
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(max(self.settings.max_bytes, 1_000_000), 2**31 - 1))
        connection.execute("BEGIN")  # So that the statement meets the schema that `expect` does.
        self.expect(session, statement)
        connection.set_authorizer(partial(_authorize, statement.reads))
        values = {name: _bindable(value) for name, value in statement.values.items()}
        session.cursor = connection.execute(*arguments(statement, "named", values))
        return Rows([column[0] for column in session.cursor.description], session.cursor)

    def are_unchanged(self, connection: Any, tables: Sequence[Table]) -> bool:
        sql = (
            "SELECT c.name, CASE m.type WHEN 'view' THEN m.sql ELSE '' END "
            "FROM sqlite_master m, pragma_table_xinfo(m.name) c WHERE m.name = ? AND c.hidden <> 1 ORDER BY c.cid"
        )
        try:
            return all(table.has_outline(connection.execute(sql, (table.id.name,))) for table in tables)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
                raise
            return False  # It is a view of something that is gone.

    def schema_marker(self) -> str:
        return f"{existing_file(self.name, self.url).stat().st_ino} {self.ask('PRAGMA schema_version')}"

    def states(self) -> dict[TableId, TableState]:
        """Only the file as a whole tells of a change."""
        state = TableState(stamp_of(existing_file(self.name, self.url)))
        listed = self.ask("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {TableId(self.name, "", name): state for [name] in listed}

    def interrupt(self, session: Session) -> None:
        session.connection.interrupt()

    def query_error(self, error: Exception, session: Session) -> AskrowError:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_NOTADB", "SQLITE_CORRUPT")):
            return self.connection_error(error)
        return super().query_error(error, session)

    def is_lost(self, error: Exception, session: Session) -> bool:
        return False

    def connection_error(self, error: Exception) -> AskrowError:
        if isinstance(error, AskrowError):
            return error
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            return Unavailable(f"The database {self.name} is locked by a writer. Try again in a moment.")
        return SetupError(
            f"Cannot read {self.url.database}: {self.message_of(error)} "
            "Check that it is a SQLite file that Askrow may read."
        )

    def reflect(self, session: Session) -> Reading:
        """By pragmas, which are many times faster than SQLAlchemy's inspector and keep the declared types."""
        connection = session.connection
        listed = connection.execute(
            "SELECT name, type, sql FROM sqlite_master "
            r"WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"
        ).fetchall()
        virtual = {name for name, _, sql in listed if sql.upper().startswith("CREATE VIRTUAL")}
        tables = {}
        for name, kind, sql in listed:
            session.step()
            # A shadow table repeats the text of its virtual table, outside any rule about that.
            if (shadow := _SHADOW.fullmatch(name)) and shadow[1] in virtual:
                continue
            # A view of a table that is gone, or a virtual table whose module is absent.
            with suppress(sqlite3.OperationalError):
                tables[name.lower()] = self._table(connection, name, sql if kind == "view" else "")
        keyed = [replace(one, foreign_keys=tuple(_keys(connection, one, tables))) for one in tables.values()]
        return Reading(keyed, "main")

    def _table(self, connection: sqlite3.Connection, name: str, definition: str) -> Table:
        columns = connection.execute(
            'SELECT name, type, "notnull", pk FROM pragma_table_xinfo(?) WHERE hidden <> 1', (name,)
        ).fetchall()
        unique = defaultdict(list)
        for index, column in connection.execute(
            "SELECT list.name, info.name FROM pragma_index_list(?) list, pragma_index_info(list.name) info "
            "WHERE list.\"unique\" AND NOT list.partial AND list.origin <> 'pk' ORDER BY list.name, info.seqno",
            (name,),
        ):
            unique[index].append(column)
        return Table(
            id=TableId(self.name, "", name),
            columns=tuple(
                Column(column, spelled, kind_of(spelled) if spelled else "text", not (required or key))
                for column, spelled, required, key in columns
            ),
            primary_key=tuple(row[0] for row in sorted(columns, key=lambda row: row[3]) if row[3]),
            unique=tuple(tuple(names) for names in unique.values() if all(names)),
            is_view=bool(definition),
            definition=definition,
        )


def _keys(connection: sqlite3.Connection, table: Table, tables: dict[str, Table]) -> Iterator[ForeignKey]:
    """SQLite keeps a key as it was typed: in any case, perhaps without columns, perhaps to nothing."""
    parts = defaultdict(list)
    for number, target_name, ours, theirs in connection.execute(
        'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq', (table.id.name,)
    ):
        parts[number, target_name.lower()].append((ours, theirs))
    for (_, target_name), pairs in parts.items():
        if target := tables.get(target_name):
            names = [theirs for _, theirs in pairs if theirs] or target.primary_key
            columns = tuple(column.name for name in names if (column := target.column(name)))
            if len(columns) == len(pairs):
                yield ForeignKey(tuple(ours for ours, _ in pairs), target.id, columns)


def _authorize(reads: frozenset[str] | None, action: int, first: str | None, second: str | None, *_: object) -> int:
    name = (first or "").lower()
    if action == sqlite3.SQLITE_READ:
        shadow = _SHADOW.fullmatch(name)
        allowed = (
            reads is None
            or name in reads
            or (shadow is not None and shadow[1] in reads)
            or name.startswith(("json_each", "json_tree", "askrow_"))
            or (name, second) == ("sqlite_master", "ROWID")
        )
    else:
        # Opening a virtual table, json_each included, asks for the last two but does neither.
        allowed = (
            action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
            or (action, name) == (sqlite3.SQLITE_UPDATE, "sqlite_master")
            or (action, name) == (sqlite3.SQLITE_PRAGMA, "data_version")
        )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _bindable(value: Cell) -> Cell:
    if isinstance(value, Decimal):
        return int(value) if value == value.to_integral_value() and abs(value) < 2**63 else float(value)
    return str(value) if isinstance(value, date | time | UUID) else value
