"""Oracle, through python-oracledb: a read-only transaction, which does not hold for SYS or against DDL."""

import re
from collections.abc import Iterable, Mapping
from importlib import import_module
from inspect import signature
from typing import Any

from agent.core.errors import AskrowError, SetupError, Unavailable
from agent.database.checked import Statement
from agent.database.engines import oracle_catalog as catalog
from agent.database.engines.cursors import Rows, arguments, rows_of
from agent.database.engines.engine import CONNECT_SECONDS, GRACE_SECONDS, Engine
from agent.database.engines.history import PastQuery
from agent.database.engines.options import is_on, typed
from agent.database.engines.states import TableState
from agent.database.pool.session import Session
from agent.database.schema import Reading, TableId

_BATCH = 500
# Without FX, '01-JAN-26' would be taken for a day in the year 1.
_FORMATS = {
    "NLS_DATE_FORMAT": "FXYYYY-MM-DD",
    "NLS_TIMESTAMP_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF",
    "NLS_TIMESTAMP_TZ_FORMAT": "YYYY-MM-DD HH24:MI:SS.FF TZH:TZM",
    "NLS_NUMERIC_CHARACTERS": ".,",
}
_OWN_OPTIONS = ("nls", "thick_mode")
_WRONG_SETUP = re.compile(r"DPY-(2|3|400[01]|402[67]|600[13])|DPI-1047|ORA-(01045|1250[45]|12514|2800[01])")


class Oracle(Engine):
    dialect = "oracle"
    install = "oracle"
    _zone = ""
    """That of a new session."""

    def reserved_words(self) -> Iterable[str]:
        return self.url.get_dialect()().identifier_preparer.reserved_words

    def connect(self, seconds: float) -> Any:
        import oracledb

        if isinstance(thick := self.options.get("thick_mode"), dict) or is_on(thick):
            oracledb.init_oracle_client(**(thick if isinstance(thick, dict) else {}))
        if kind := self.options.get("extra_auth_params", {}).get("auth_type"):
            # Importing it is what registers it with the driver.
            import_module(f"oracledb.plugins.{'azure' if kind.lower().startswith('azure') else 'oci'}_tokens")
        connection = oracledb.connect(**self._arguments(oracledb))
        formats = _FORMATS | {f"NLS_{name.upper()}": value for name, value in self.options.get("nls", {}).items()}
        connection.call_timeout, cursor = CONNECT_SECONDS * 1000, connection.cursor()
        cursor.execute("ALTER SESSION SET " + " ".join(f"{name} = {_quoted(value)}" for name, value in formats.items()))
        cursor.execute("SELECT SESSIONTIMEZONE FROM dual")
        [(self._zone,)] = cursor.fetchall()
        cursor.close()
        return connection

    def _arguments(self, driver: Any) -> dict[str, Any]:
        """The URL is read as SQLAlchemy reads it."""
        read_by_url = {name: str(value) for name, value in self.options.items() if name in ("service_name", "mode")}
        _, from_url = self.url.get_dialect()(dbapi=driver).create_connect_args(self.url.set(query=read_by_url))  # type: ignore[call-arg]
        rest = {name: value for name, value in self.options.items() if name not in (*_OWN_OPTIONS, *read_by_url)}
        defaults = {"tcp_connect_timeout": CONNECT_SECONDS, "expire_time": 1, "program": "askrow"}
        return {**defaults, **from_url, **typed(rest, signature(driver.connect))}

    def ping(self, connection: Any) -> None:
        connection.call_timeout = CONNECT_SECONDS * 1000
        connection.ping()

    def fetch_all(self, session: Session, sql: str, parameters: Any) -> list[Any]:
        with _cursor(session) as cursor:
            cursor.execute(sql, parameters, fetch_lobs=False)
            return list(cursor.fetchall())

    def execute(self, session: Session, statement: Statement) -> Rows:
        cursor = session.cursor = _cursor(session)
        if statement.time_zone:
            cursor.execute(f"ALTER SESSION SET TIME_ZONE = {_quoted(statement.time_zone)}")
        cursor.execute("SET TRANSACTION READ ONLY")
        # A bind variable cannot be named with a reserved word, such as :date or :number.
        cursor.execute(*arguments(statement, "numeric"), fetch_lobs=False, fetch_decimals=True)
        return rows_of(cursor)

    def interrupt(self, session: Session) -> None:
        session.connection.cancel()

    def reset(self, session: Session) -> bool:
        # A function may keep values in its package. Clearing all packages would also undo a sign-in trigger.
        if self.settings.functions:
            return False
        session.connection.rollback()
        if session.cursor:
            session.cursor.execute(f"ALTER SESSION SET TIME_ZONE = {_quoted(self._zone)}")
            session.cursor.close()
        return True

    def query_error(self, error: Exception, session: Session) -> AskrowError:
        if str(error).startswith("ORA-01466"):
            return Unavailable(
                f"A table in the database {self.name} has only just been altered. Try again in a moment."
            )
        return super().query_error(error, session)

    def is_lost(self, error: Any, session: Session) -> bool:
        return bool(error.args and getattr(error.args[0], "is_session_dead", False))

    def connection_error(self, error: Exception) -> AskrowError:
        if isinstance(error, AskrowError):
            return error
        if "DPY-3001" in str(error):
            return SetupError(
                f"The database {self.name} needs Oracle's client libraries, as for native network encryption. "
                "Install Oracle Instant Client, and set `thick_mode = true` in the database's options."
            )
        return super().connection_error(
            ValueError(self.message_of(error)) if _WRONG_SETUP.search(str(error)) else error
        )

    def message_of(self, error: BaseException) -> str:
        """The cause of a failed connection is on the second line."""
        lines = (line for line in str(error).splitlines() if not line.startswith("Help:"))
        return super().message_of(Exception(re.sub(r" \(CONNECTION_ID=[^)]*\)", "", " ".join(lines))))

    def reflect(self, session: Session) -> Reading:
        return catalog.read(self)

    def states(self) -> Mapping[TableId, TableState]:
        return catalog.states(self)

    def history(self) -> Iterable[PastQuery]:
        return self.call(lambda session: catalog.past_queries(self))

    def account_warnings(self) -> list[str]:
        return self.too_powerful(catalog.powers(self))


def _cursor(session: Session) -> Any:
    connection, tag = session.connection, session.tag
    # This limits each round trip. The pool limits their sum.
    connection.call_timeout = int((session.seconds + GRACE_SECONDS) * 1000)
    # These travel with the next call. In a comment, the tag would make the server parse each query anew.
    connection.module, connection.action = "askrow", tag.text.removeprefix("askrow").strip()[:32]
    cursor = connection.cursor()
    cursor.arraysize = min(session.limit or _BATCH, _BATCH)
    return cursor


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
