"""Any other engine that both SQLAlchemy and sqlglot know. None of them is put in a read-only mode."""

import math

from sqlalchemy.engine import URL
from sqlalchemy.exc import NoSuchModuleError
from sqlglot.dialects.dialect import Dialect

from agent.config.databases import DatabaseSettings
from agent.core.errors import SetupError
from agent.database.checked import Statement
from agent.database.engines.alchemy import AlchemyEngine
from agent.database.engines.cursors import Rows, arguments, rows_of
from agent.database.engines.engine import GRACE_SECONDS, beside
from agent.database.pool.session import Session
from agent.database.spelling import nearest

_DIALECTS = {"mssql": "tsql", "awsathena": "athena", "cockroachdb": "postgres"}
_PACKAGES = {
    "redshift": "sqlalchemy-redshift",
    "awsathena": "pyathena[sqlalchemy]",
}
_TAKE_POSTGRESQL_SETTINGS = ("redshift", "postgres")


class Generic(AlchemyEngine):
    def __init__(self, name: str, url: URL, settings: DatabaseSettings) -> None:
        super().__init__(name, url, settings)
        scheme = url.get_backend_name()
        self.dialect = _DIALECTS.get(scheme, scheme)
        if Dialect.get(self.dialect) is None:
            known = (
                "postgresql",
                "mysql",
                "mariadb",
                "sqlite",
                "duckdb",
                "oracle",
                "clickhouse",
                "trino",
                "databricks",
                "mssql",
                "snowflake",
                "bigquery",
                *_PACKAGES,
            )
            hint = nearest(scheme, known) or f" Use one of: {', '.join(known)}."
            raise SetupError(f"The URL of the database {name} starts with {scheme}, which is no known engine.{hint}")
        try:
            url.get_dialect()
        except (NoSuchModuleError, ImportError):
            cure = f"Install the SQLAlchemy dialect for {url.drivername}."
            if scheme in _PACKAGES:
                cure = beside(_PACKAGES[scheme])
            raise SetupError(f"The database {name} needs a driver. {cure}") from None

    def execute(self, session: Session, statement: Statement) -> Rows:
        connection, seconds = session.connection, math.ceil(session.seconds + GRACE_SECONDS)
        if self.url.get_driver_name() == "pyodbc":
            connection.timeout = seconds  # Only cursors that are made after this have it.
        session.cursor = connection.cursor()
        if self.dialect in _TAKE_POSTGRESQL_SETTINGS:
            session.cursor.execute(f"SET statement_timeout = {seconds * 1000}")
            if statement.time_zone:
                session.cursor.execute(f"SET timezone = '{statement.time_zone}'")
        sql, *values = arguments(statement, self.alchemy.dialect.paramstyle)
        session.cursor.execute(f"{session.tag.comment} {sql}", *values)
        return rows_of(session.cursor)

    def interrupt(self, session: Session) -> None:
        """The database API has no way to cancel, but most drivers add one."""
        cancel = getattr(session.cursor, "cancel", None) or getattr(session.connection, "cancel", None)
        (cancel or session.connection.close)()

    def close(self, session: Session) -> None:
        try:
            session.connection.rollback()
        finally:
            session.connection.close()

    def account_warnings(self) -> list[str]:
        return [
            f"Askrow cannot make the database {self.name} read-only, so only the guard stops a write. "
            "Give it an account that can only SELECT."
        ]
