"""DuckDB: a read-only file, with other files, extensions and settings locked away."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy.dialects.postgresql.base import RESERVED_WORDS
from sqlalchemy.engine import URL

from agent.config.databases import DatabaseSettings
from agent.core.errors import AskrowError, SetupError, Unavailable
from agent.database.checked import Statement
from agent.database.engines.catalogs import chosen_schemas, with_what_views_read
from agent.database.engines.cursors import Rows, arguments, narrowed, rows_of
from agent.database.engines.duckdb_versions import OneVersion
from agent.database.engines.engine import Engine
from agent.database.engines.files import existing_file, stamp_of
from agent.database.engines.listing import Listing
from agent.database.engines.states import TableState
from agent.database.pool.session import Session
from agent.database.schema import Reading, Table, TableId

_LOCKED_DOWN: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "allowed_configs": ["TimeZone"],
    "lock_configuration": True,
}
_OWN_WORDS = ("anti", "asof", "at", "by", "describe", "glob", "lambda", "pivot", "positional", "qualify", "semi")


class DuckDB(Engine):
    dialect = "duckdb"
    install = "duckdb"
    embedded = True

    def __init__(self, name: str, url: URL, settings: DatabaseSettings) -> None:
        super().__init__(name, url, settings)
        self._by_process: dict[int, OneVersion] = {}

    def reserved_words(self) -> Iterable[str]:
        return {*RESERVED_WORDS, *_OWN_WORDS, "show", "summarize", "unpack", "unpivot"}

    @property
    def _versions(self) -> OneVersion:
        return self._by_process.setdefault(os.getpid(), OneVersion(self.name))

    def file(self) -> Path:
        return existing_file(self.name, self.url)

    def connect(self, seconds: float, *, spare: bool = False) -> Any:
        import duckdb

        path = self.file()
        connect = partial(duckdb.connect, path, read_only=True, config=dict(_LOCKED_DOWN))
        return self._versions.open(path, connect, seconds, spare=spare)

    def close(self, session: Session) -> None:
        self._versions.close(session.connection)

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """The first connection loads the whole catalog, and later ones share it. Writers are locked out meanwhile."""
        spare = self.call(lambda session: self.connect(session.seconds, spare=True))
        try:
            yield
        finally:
            self._versions.close(spare)

    def execute(self, session: Session, statement: Statement) -> Rows:
        self.expect(session, statement)
        if statement.time_zone:
            session.connection.execute("SET SESSION TimeZone = ?", [statement.time_zone])
        session.cursor = session.connection.execute(*arguments(statement, "${name}"))
        narrow = [str(column[1]) == "FLOAT" for column in session.cursor.description]
        names, rows = rows_of(session.cursor)
        return Rows(names, narrowed(rows, narrow))

    def are_unchanged(self, connection: Any, tables: Sequence[Table]) -> bool:
        sql = (
            "SELECT column_name, coalesce(v.sql, '') FROM duckdb_columns() c "
            "LEFT JOIN duckdb_views() v ON v.view_oid = c.table_oid WHERE c.database_name = current_database() "
            "AND c.schema_name = coalesce(?, current_schema()) AND table_name = ? ORDER BY column_index"
        )
        return all(
            table.has_outline(connection.execute(sql, [table.id.schema or None, table.id.name]).fetchall())
            for table in tables
        )

    def schema_marker(self) -> str:
        """Opening the file would lock its writer out."""
        return stamp_of(self.file())

    def states(self) -> dict[TableId, TableState]:
        """Only the file as a whole tells of a change."""
        stamp = self.schema_marker()
        listed = self.ask(
            "SELECT nullif(schema_name, current_schema()), table_name, estimated_size FROM duckdb_tables() "
            "WHERE database_name = current_database()"
        )
        return {TableId(self.name, schema or "", name): TableState(stamp, rows) for schema, name, rows in listed}

    def interrupt(self, session: Session) -> None:
        session.connection.interrupt()

    def is_lost(self, error: Exception, session: Session) -> bool:
        return False

    def connection_error(self, error: Exception) -> AskrowError:
        if isinstance(error, AskrowError | ImportError):
            return super().connection_error(error)
        if "lock" in str(error).lower():
            return Unavailable(f"The database {self.name} is locked by a writer. Try again when that has closed it.")
        return SetupError(
            f"Cannot read {self.url.database}: {self.message_of(error)} "
            "Check that it is a DuckDB file that Askrow may read."
        )

    def reflect(self, session: Session) -> Reading:
        connection = session.connection
        database, default = connection.execute("SELECT current_database(), current_schema()").fetchone()
        listed = connection.execute("SELECT schema_name FROM duckdb_schemas() WHERE database_name = ?", [database])
        existing = [row[0] for row in listed.fetchall()]
        schemas = chosen_schemas(self.name, self.settings.schemas, existing, self.dialect)
        read = partial(self._tables, connection, database, default)
        return Reading(with_what_views_read(read, schemas, existing, default, self.dialect), default, database)

    def _tables(self, connection: Any, database: str, default: str, schemas: list[str]) -> list[Table]:
        def rows(columns: str, function: str, order: str = "2") -> list[Any]:
            sql = (
                f"SELECT schema_name, {columns} FROM {function}() "
                f"WHERE database_name = ? AND list_contains(?, schema_name) ORDER BY {order}"
            )
            return list(connection.execute(sql, [database, schemas]).fetchall())

        listing = Listing(self.name, default)
        for row in rows("table_name, comment", "duckdb_tables") + rows("view_name, comment, sql", "duckdb_views"):
            listing.add_table(*row)
        for row in rows("table_name, column_name, data_type, is_nullable, comment", "duckdb_columns", "column_index"):
            listing.add_column(*row)
        for schema, table, kind, ours, target, theirs in rows(
            "table_name, constraint_type, constraint_column_names, referenced_table, referenced_column_names",
            "duckdb_constraints",
            "constraint_index",
        ):
            if kind == "FOREIGN KEY":
                listing.add_foreign_key(schema, table, ours, schema, target, theirs)
            elif kind in ("PRIMARY KEY", "UNIQUE"):
                listing.add_unique(schema, table, ours, primary=kind == "PRIMARY KEY")
        return listing.tables()
