"""SQL Server and Azure SQL, through Microsoft's driver or pyodbc. They have no read-only mode: all is rolled back."""

import math
import re
import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from importlib.util import find_spec
from typing import Any

from sqlalchemy.dialects.mssql.base import RESERVED_WORDS
from sqlalchemy.engine import URL

from agent.config.databases import DatabaseSettings
from agent.core.errors import AskrowError, SetupError
from agent.database.checked import Statement
from agent.database.engines import sqlserver_catalog as catalog
from agent.database.engines.cursors import Rows, arguments, rows_of
from agent.database.engines.engine import CONNECT_SECONDS, GRACE_SECONDS, Engine
from agent.database.engines.history import PastQuery
from agent.database.engines.options import is_on
from agent.database.engines.states import TableState
from agent.database.pool.session import Session
from agent.database.schema import Reading, Table, TableId

_DATETIMEOFFSET = -155
# By default, '2026-01-02' is the first of February for a login whose language is French or British.
_SETTINGS = "SET NOCOUNT ON; SET DATEFORMAT ymd; SET QUOTED_IDENTIFIER ON; SET LOCK_TIMEOUT {milliseconds}"
_FIRST_WORD = re.compile(r"(?i)\A[\s(]*(SELECT|WITH)\b")
_DRIVERS_PREFIX = re.compile(r"\A(\[[^\]]*\]\s*)+")
_WRONG_SETUP = re.compile(r"(?i)cannot open (database|server)|not allowed to access|unknown keyword|access token")


class SQLServer(Engine):
    dialect = "tsql"
    install = "sqlserver"

    def __init__(self, name: str, url: URL, settings: DatabaseSettings) -> None:
        # `mssql://` has always meant pyodbc.
        self._is_pyodbc = url.drivername == "mssql+pyodbc" or (url.drivername == "mssql" and bool(find_spec("pyodbc")))
        super().__init__(name, url.set(drivername="mssql+pyodbc" if self._is_pyodbc else "mssql+mssqlpython"), settings)
        self.billing = "time" if is_on(self.options.pop("auto_pause", False)) else ""

    def asleep(self) -> bool:
        """Any sign-in resumes a paused database, so it cannot be asked."""
        return bool(self.billing)

    def reserved_words(self) -> Iterable[str]:
        return RESERVED_WORDS

    def connect(self, seconds: float) -> Any:
        dialect = self.url.get_dialect()
        driver: Any = dialect.import_dbapi()
        keywords = {key: _keyword(value) for key, value in self.options.items()}
        if not self._is_pyodbc:
            keywords.pop("driver", None)
        text, options = dialect().create_connect_args(self.url.set(query=keywords))
        # A pool of the driver's own would keep connections beyond the cap, and hand a cancelled one out again.
        if self._is_pyodbc:
            driver.pooling = False
        else:
            driver.pooling(enabled=False)
        connection = driver.connect(*text, **{**options, "autocommit": False, "timeout": _login_seconds(seconds)})
        if self._is_pyodbc:
            connection.add_output_converter(_DATETIMEOFFSET, _with_offset)
        return connection

    def ping(self, connection: Any) -> None:
        connection.timeout = CONNECT_SECONDS
        cursor = connection.cursor()
        cursor.execute("SELECT 1")
        cursor.fetchall()
        cursor.close()

    def fetch_all(self, session: Session, sql: str, parameters: Any) -> list[Any]:
        session.connection.timeout = math.ceil(session.seconds + GRACE_SECONDS)
        return super().fetch_all(session, sql, parameters)

    def execute(self, session: Session, statement: Statement) -> Rows:
        self.expect(session, statement)
        # Only cursors that are made after this have it. The server also ends a query whose client is gone.
        seconds = session.connection.timeout = math.ceil(session.seconds + GRACE_SECONDS)
        cursor = session.cursor = session.connection.cursor()
        cursor.execute(_SETTINGS.format(milliseconds=min(seconds * 1000, 2**31 - 1)))
        sql, *values = arguments(statement, "qmark")
        # The Query Store drops a comment before a statement, and keeps one inside it.
        cursor.execute(f"{session.tag.comment} " + _FIRST_WORD.sub(r"\g<0> /* askrow */", sql), *values)
        return rows_of(cursor)

    def are_unchanged(self, connection: Any, tables: Sequence[Table]) -> bool:
        return catalog.are_unchanged(self, tables)

    def interrupt(self, session: Session) -> None:
        if cursor := session.cursor:
            # Microsoft's driver has no public way yet.
            (getattr(cursor, "cancel", None) or cursor.hstmt._cancel)()

    def reset(self, session: Session) -> bool:
        """Each query sets all that another did, and no function or view can change a session."""
        if not session.exhausted:
            return False
        if session.cursor:
            session.cursor.close()
        session.connection.rollback()
        return True

    def close(self, session: Session) -> None:
        with suppress(Exception):
            self.interrupt(session)  # Or closing would read the rest of the result.
            session.cursor.close()
        try:
            session.connection.rollback()
        finally:
            session.connection.close()

    def is_lost(self, error: Any, session: Session) -> bool:
        dialect = self.url.get_dialect()
        return bool(dialect(dbapi=dialect.import_dbapi()).is_disconnect(error, None, None))  # type: ignore[call-arg]

    def connection_error(self, error: Exception) -> AskrowError:
        if "Failed to load the driver" in str(error):
            return SetupError(
                f"The driver for the database {self.name} lacks a system library. "
                "On Debian and Ubuntu, install libltdl7, libkrb5-3 and libgssapi-krb5-2."
            )
        if not isinstance(error, AskrowError) and _WRONG_SETUP.search(str(error)):
            error = ValueError(self.message_of(error))
        return super().connection_error(error)

    def message_of(self, error: BaseException) -> str:
        text = getattr(error, "ddbc_error", "") or (error.args[1] if len(error.args) == 2 else error)
        return super().message_of(Exception(_DRIVERS_PREFIX.sub("", " ".join(str(text).split()))))

    def reflect(self, session: Session) -> Reading:
        return catalog.read(self)

    def schema_marker(self) -> str:
        return "" if self.billing else catalog.schema_marker(self)

    def states(self) -> Mapping[TableId, TableState]:
        return self.call(lambda session: catalog.states(self))

    def history(self) -> Iterable[PastQuery]:
        return self.call(lambda session: catalog.past_queries(self))

    def account_warnings(self) -> list[str]:
        blocking = (
            f"In the database {self.name}, a long query can make writers wait. Point Askrow at a readable secondary, "
            "or have its owner switch READ_COMMITTED_SNAPSHOT on."
        )
        return self.too_powerful(catalog.powers(self)) + [blocking] * catalog.blocks_writers(self)


def _login_seconds(seconds: float) -> int:
    return max(math.ceil(seconds), CONNECT_SECONDS)


def _keyword(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _with_offset(raw: bytes | None) -> datetime | None:
    """pyodbc cannot read this type by itself."""
    if raw is None:
        return None
    year, month, day, hour, minute, second, nanoseconds, hours, minutes = struct.unpack("<6hI2h", raw)
    zone = timezone(timedelta(hours=hours, minutes=minutes))
    return datetime(year, month, day, hour, minute, second, nanoseconds // 1000, zone)
