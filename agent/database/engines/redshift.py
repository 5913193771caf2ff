"""Amazon Redshift, through its own driver: a cursor in a read-only transaction."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from inspect import signature
from typing import Any

import sqlglot
from sqlalchemy.engine import URL
from sqlglot import exp

from agent.config.databases import DatabaseSettings
from agent.core.errors import SetupError
from agent.core.table import Cell
from agent.database.checked import Statement
from agent.database.engines import redshift_catalog as catalog
from agent.database.engines.cursors import Rows, narrowed, shut_down
from agent.database.engines.engine import CONNECT_SECONDS, GRACE_SECONDS, Engine
from agent.database.engines.history import PastQuery
from agent.database.engines.options import is_on, typed
from agent.database.engines.states import TableState
from agent.database.pool.session import Session
from agent.database.schema import Reading, TableId

_BATCH = 1000
"""The most that a cluster of one node gives for a FETCH."""
_REAL = 700
_SSL_MODES = {"allow": "verify-ca", "prefer": "verify-ca", "require": "verify-ca"}
"""PostgreSQL's, which the driver lacks."""
_LOST = ("08", "57P")


class Redshift(Engine):
    dialect = "redshift"
    install = "redshift"

    def __init__(self, name: str, url: URL, settings: DatabaseSettings) -> None:
        super().__init__(name, url, settings)
        is_named_so = ".redshift-serverless." in (url.host or "") or "serverless_work_group" in self.options
        self.billing = "time" if is_named_so or is_on(self.options.get("is_serverless")) else ""

    def asleep(self) -> bool:
        """Serverless bills any query for a minute at least, and cannot be asked for free whether it is awake."""
        return bool(self.billing)

    def connect(self, seconds: float) -> Any:
        connection = self._connect()
        [(connection.backend,)] = _run(connection.cursor(), "SELECT pg_backend_pid()")
        # From here on the pool keeps the time. The driver can limit a sign-in only by a limit on every read.
        connection._usock.settimeout(None)
        return connection

    def _connect(self) -> Any:
        import redshift_connector

        url = self.url
        given: dict[str, Any] = {"user": url.username, "password": url.password, "host": url.host, "port": url.port}
        options = given | {"database": url.database} | typed(self.options, signature(redshift_connector.connect))
        mode = str(options.pop("sslmode", "verify-full"))
        options |= {"ssl": False} if mode == "disable" else {"sslmode": _SSL_MODES.get(mode, mode)}
        defaults: dict[str, Any] = {"application_name": "askrow", "timeout": max(self.wait_seconds, CONNECT_SECONDS)}
        # The driver would remember the columns of a FETCH by its text, which is the same for every query.
        fixed: dict[str, Any] = {"max_prepared_statements": 0, "numeric_to_float": False}
        connection = redshift_connector.connect(**{**defaults, **options, **fixed})
        connection.autocommit = True
        return connection

    def ping(self, connection: Any) -> None:
        _run(connection.cursor(), "SELECT 1")

    def execute(self, session: Session, statement: Statement) -> Rows:
        cursor = session.cursor = session.connection.cursor()
        cursor.execute("BEGIN READ ONLY")
        cursor.execute(f"SET statement_timeout = {min(int((session.seconds + GRACE_SECONDS) * 1000), 2**31 - 1)}")
        if statement.time_zone:
            cursor.execute(f"SET timezone = {_literal(statement.time_zone)}")
        # The values are written in: the driver would read the SQL once more to find its marks, by other rules.
        sql = "".join(_literal(statement.values[one]) if at % 2 else one for at, one in enumerate(statement.pieces))
        # A comment, since `query_group` would also choose the queue.
        cursor.execute(f"DECLARE askrow CURSOR FOR {session.tag.comment} {_limited(sql, session.limit)}")
        first = _run(cursor, f"FETCH FORWARD {_BATCH} FROM askrow")
        rows = (tuple(map(_cell, row)) for row in _batches(cursor, first))
        names = [name if isinstance(name, str) else name.decode() for name, *_ in cursor.description]
        return Rows(names, narrowed(rows, [column[1] == _REAL for column in cursor.description]))

    def interrupt(self, session: Session) -> None:
        """A query inside a transaction may ignore a cancel, and the session is of no further use anyway."""
        with closing(self._connect()) as other:
            other.cursor().execute(f"SELECT pg_terminate_backend({session.connection.backend:d})")

    def reset(self, session: Session) -> bool:
        session.connection.rollback()
        session.connection.cursor().execute("RESET ALL")
        return True

    def sever(self, connection: Any) -> None:
        shut_down(connection._usock.fileno())

    def is_lost(self, error: Any, session: Session) -> bool:
        from redshift_connector.error import InterfaceError

        if details := _details(error):
            return str(details.get("C")).startswith(_LOST) or details.get("S") == "FATAL"
        return isinstance(error, InterfaceError | OSError)

    def message_of(self, error: BaseException) -> str:
        details = _details(error)
        # Under "Assert" or "Invalid input", the cause is in a block of details.
        cause = re.search(r"(?m)^\s*context:\s*(\S.*)", details.get("D", ""))
        parts = [details.get("M"), cause and cause[1], details.get("H")] if details else error.args
        return super().message_of(Exception(": ".join(str(part) for part in parts if part)))

    def reserved_words(self) -> Iterable[str]:
        return {*super().reserved_words(), "qualify", "pivot", "unpivot"}

    def reflect(self, session: Session) -> Reading:
        return catalog.read(self)

    def states(self) -> Mapping[TableId, TableState]:
        return self.call(lambda session: catalog.states(self))

    def history(self) -> Iterable[PastQuery]:
        queries = self.call(lambda session: catalog.past_queries(self))
        if not queries:
            [(account,)] = self.ask("SELECT quote_ident(current_user::text)")
            raise SetupError(
                f"The account for the database {self.name} sees no queries but its own. "
                f"Have its owner run ALTER USER {account} SYSLOG ACCESS UNRESTRICTED."
            )
        return queries

    def account_warnings(self) -> list[str]:
        return self.too_powerful(catalog.powers(self))


def _run(cursor: Any, sql: str) -> list[Any]:
    cursor.execute(sql)
    return list(cursor.fetchall())


def _batches(cursor: Any, batch: list[Any]) -> Iterator[Any]:
    """The driver holds all of a result in memory, so the rows come through a cursor."""
    yield from batch
    while len(batch) == _BATCH:
        yield from (batch := _run(cursor, f"FETCH FORWARD {_BATCH} FROM askrow"))


def _limited(sql: str, limit: int | None) -> str:
    """Redshift builds a cursor's whole result before it gives the first row."""
    try:
        tree = sqlglot.parse_one(sql, read="redshift")
    except sqlglot.errors.SqlglotError:
        return sql
    is_open = isinstance(tree, exp.Select | exp.SetOperation) and not tree.args.get("limit")
    return f"{sql}\nLIMIT {limit}" if limit and is_open else sql


def _literal(value: Cell) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value)
        case int() | Decimal() if Decimal(value).is_finite():
            # After a minus, a second one would start a comment.
            return f"({Decimal(value):f})" if str(value).startswith("-") else f"{Decimal(value):f}"
        case float() | Decimal():
            return f"CAST('{value}' AS FLOAT8)"
        case datetime() | time():
            kind = "TIMESTAMP" if isinstance(value, datetime) else "TIME"
            return f"CAST('{value}' AS {kind}{'TZ' if value.tzinfo else ''})"
        case date():
            return f"CAST('{value}' AS DATE)"
        case timedelta():
            return f"CAST('{value.total_seconds():f} seconds' AS INTERVAL)"
        case bytes():
            return f"FROM_HEX('{value.hex()}')"
    # With both doubled, the text cannot end early, whether or not the server takes a backslash for an escape.
    return "'" + str(value).replace("\\", "\\\\").replace("'", "''") + "'"


def _cell(value: Any) -> Any:
    """The driver's own classes for intervals print as their Python."""
    if not type(value).__name__.startswith("Interval"):
        return value
    rest = timedelta(days=getattr(value, "days", 0), microseconds=getattr(value, "microseconds", 0))
    months = getattr(value, "months", 0)
    return f"{months} mons {rest or ''}".strip() if months else rest


def _details(error: BaseException) -> dict[str, str]:
    """The fields of the server's error, by their letters."""
    return error.args[0] if error.args and isinstance(error.args[0], dict) else {}
