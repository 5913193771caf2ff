"""PostgreSQL: a cursor in a read-only transaction. DECLARE CURSOR itself takes nothing but one plain query."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from agent.core.errors import SetupError
from agent.core.secrets import without_secrets
from agent.database.checked import Statement
from agent.database.engines.alchemy import AlchemyEngine
from agent.database.engines.cursors import Rows, arguments, shut_down
from agent.database.engines.engine import CONNECT_SECONDS, GRACE_SECONDS
from agent.database.engines.history import PastQuery
from agent.database.engines.states import TableState
from agent.database.pool.session import Session
from agent.database.schema import Reading, Table, TableId

_BATCH = 10_000
# A partition repeats its parent's rows outside any rule about the parent.
_UNUSABLE = """
SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND (
    c.relispartition OR (c.relkind = 'v' AND EXISTS (
        SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')))
"""
# The column is NULL where the whole table is not granted.
_NOT_GRANTED = """
SELECT n.nspname, c.relname, a.attname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
CROSS JOIN LATERAL (
    SELECT has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')) g (granted)
LEFT JOIN pg_attribute a ON g.granted AND a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND NOT (
    g.granted AND (has_table_privilege(c.oid, 'SELECT') OR has_column_privilege(c.oid, a.attnum, 'SELECT')))
"""
# Object ids and columns' numbers outlast a rename.
_IDENTITIES = """
SELECT n.nspname, c.relname, (SELECT oid FROM pg_database WHERE datname = current_database()) || '.' || c.oid,
    coalesce((SELECT md5(ev_action::text) FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '1'), ''),
    (SELECT json_object_agg(attname, attnum::text) FROM pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
"""
# A row of the catalog gets a new xmin whenever it is changed.
_SCHEMA_MARKER = """
SELECT count(*), sum(c.xmin::text::bigint + a.xmin::text::bigint), (SELECT sum(xmin::text::bigint) FROM pg_rewrite)
FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't' AND NOT c.relispartition
"""
# Each table with its partitions. A standby counts no writes, so there only the server as a whole tells of a change.
_STATES = """
WITH RECURSIVE parts (whole, part) AS (
    SELECT oid, oid FROM pg_class WHERE relkind IN ('r', 'p', 'm') AND NOT relispartition
    UNION SELECT whole, inhrelid FROM parts JOIN pg_inherits ON inhparent = part)
SELECT nullif(n.nspname, current_schema()), w.relname,
    CASE WHEN bool_or(c.relkind = 'f') OR NOT current_setting('track_counts')::bool THEN ''
        WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()::text
        ELSE concat_ws(' ', sum(c.relfilenode::bigint), sum(pg_stat_get_tuples_inserted(c.oid)),
            sum(pg_stat_get_tuples_updated(c.oid)), sum(pg_stat_get_tuples_deleted(c.oid))) END,
    sum(greatest(c.reltuples, pg_stat_get_live_tuples(c.oid))) FILTER (WHERE c.relkind <> 'p')::bigint,
    sum(c.relpages) FILTER (WHERE c.relkind <> 'p') * current_setting('block_size')::bigint
FROM parts JOIN pg_class w ON w.oid = whole JOIN pg_class c ON c.oid = part
JOIN pg_namespace n ON n.oid = w.relnamespace WHERE n.nspname !~ '^pg_|^information_schema$' GROUP BY 1, 2
"""
_POWERS = """
SELECT rolsuper, rolcreaterole OR rolcreatedb,
    pg_has_role('pg_read_server_files', 'USAGE') OR pg_has_role('pg_execute_server_program', 'USAGE'),
    EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_|^information_schema$'
        AND has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE'))
FROM pg_roles WHERE rolname = current_user
"""
_STATISTICS = """
SELECT (SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'pg_stat_statements'),
    current_setting('pg_stat_statements.max', true) IS NOT NULL, quote_ident(current_user)
"""
# What runs inside a function or a cursor is not a query of its own. Before version 14 there is no `toplevel`.
_HISTORY = """
SELECT query, calls FROM {schema}.pg_stat_statements s
WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND query IS NOT NULL
    AND to_jsonb(s) ->> 'toplevel' IS DISTINCT FROM 'false'
"""


class PostgreSQL(AlchemyEngine):
    dialect = "postgres"
    install = "postgresql"
    under_views = True

    def connect_arguments(self) -> dict[str, Any]:
        defaults = {
            "connect_timeout": CONNECT_SECONDS,
            "application_name": "askrow",
            "keepalives_idle": 10,
            "keepalives_interval": 5,
            "keepalives_count": 3,
        }
        chosen = {name: value for name, value in defaults.items() if name not in self.options}
        # A prepared statement would not outlast the reset, nor the next transaction behind PgBouncer.
        return {**chosen, **super().connect_arguments(), "client_encoding": "utf8", "prepare_threshold": None}

    def connect(self, seconds: float) -> Any:
        connection = super().connect(seconds)
        from agent.database.engines.postgresql_values import keep_odd_values

        keep_odd_values(connection)
        connection.read_only = True
        return connection

    def ping(self, connection: Any) -> None:
        _outside_a_transaction(connection, ";")

    def reflect(self, session: Session) -> Reading:
        # First, so that a migration in between leaves them out of date, which the next query notices.
        identities = {(schema, name): rest for schema, name, *rest in self.ask(_IDENTITIES)}
        reading = super().reflect(session)

        def table_id(schema: str, name: str) -> TableId:
            return TableId(self.name, "" if schema == reading.default_schema else schema, name)

        unusable = {table_id(*row) for row in self.ask(_UNUSABLE)}
        closed = {(table_id(schema, name), column) for schema, name, column in self.ask(_NOT_GRANTED)}

        def completed(table: Table) -> Table:
            place = table.id.schema or reading.default_schema, table.id.name
            identity, revision, numbers = identities.get(place, ("", "", None))
            columns = tuple(
                replace(one, readable=(table.id, one.name) not in closed, identity=(numbers or {}).get(one.name, ""))
                for one in table.columns
            )
            readable = table.readable and (table.id, None) not in closed
            return replace(table, readable=readable, columns=columns, identity=identity, revision=revision)

        return replace(reading, tables=[completed(table) for table in reading.tables if table.id not in unusable])

    def schema_marker(self) -> str:
        return str(self.ask(_SCHEMA_MARKER))

    def states(self) -> dict[TableId, TableState]:
        return {TableId(self.name, schema or "", name): TableState(*rest) for schema, name, *rest in self.ask(_STATES)}

    def are_unchanged(self, connection: Any, tables: Sequence[Table]) -> bool:
        names = [table.id.name for table in tables]
        sql = f"SELECT current_schema(), * FROM ({_IDENTITIES} AND c.relname = ANY(%s::name[])) tables"
        now = {
            ("" if schema == default else schema, name): (identity, revision, numbers or {})
            for default, schema, name, identity, revision, numbers in connection.execute(sql, [names])
        }
        return all(
            now.get((table.id.schema, table.id.name))
            == (table.identity, table.revision, {column.name: column.identity for column in table.columns})
            for table in tables
        )

    def execute(self, session: Session, statement: Statement) -> Rows:
        from psycopg import DataError, ProgrammingError

        connection, own_name = session.connection, self.options.get("application_name", "askrow")
        settings = {
            "statement_timeout": str(min(int((session.seconds + GRACE_SECONDS) * 1000), 2**31 - 1)),
            # With this off, the server would end a string at another place than the guard does.
            "standard_conforming_strings": "on",
            "cursor_tuple_fraction": "1",
            "DateStyle": "ISO",
            "IntervalStyle": "postgres",
            # In a comment, the tag would give each question entries of its own in pg_stat_statements.
            "application_name": session.tag.text if own_name == "askrow" else f"{own_name} {session.tag.text}",
            **({"TimeZone": statement.time_zone} if statement.time_zone else {}),
        }
        connection.execute(
            "SELECT /* askrow */ set_config(name, value, true) FROM unnest(%s::text[], %s::text[]) s (name, value)",
            [list(settings), list(settings.values())],
        )
        session.cursor = connection.cursor("askrow")
        try:
            session.cursor.execute(*arguments(statement, "pyformat"))
        except (DataError, ProgrammingError):
            connection.rollback()
            self.expect(session, statement)
            raise
        # The cursor has read nothing yet, and holds locks that keep its tables as they are from here on.
        self.expect(session, statement)
        return Rows([column.name for column in session.cursor.description], self._rows(session))

    def _rows(self, session: Session) -> Iterator[Any]:
        """Each batch is read row by row, so that one of large values is never held whole."""
        batch = fetched = min(session.limit or _BATCH, _BATCH)
        while fetched == batch:
            fetched = 0
            session.stream = session.connection.cursor().stream(f"FETCH FORWARD {batch} FROM askrow")
            for row in session.stream:
                fetched += 1  # noqa: SIM113 (the count must also be right for an empty batch)
                yield row

    def interrupt(self, session: Session) -> None:
        session.connection.cancel_safe(timeout=CONNECT_SECONDS)

    def reset(self, session: Session) -> bool:
        if not session.exhausted and session.stream is not None:
            return False  # Ending a stream sends a cancel.
        session.connection.rollback()
        if session.cursor is not None:
            session.cursor.close()
        # Advisory locks and a few other things outlast a rollback.
        _outside_a_transaction(session.connection, "DISCARD ALL")
        return True

    def sever(self, connection: Any) -> None:
        shut_down(connection.fileno())

    def close(self, session: Session) -> None:
        # In this order: an unfinished stream holds the lock that the cursor needs, and drains an open connection.
        for part in (session.connection, session.stream, session.cursor):
            if part is not None:
                part.close()

    def is_lost(self, error: Exception, session: Session) -> bool:
        return bool(session.connection.broken)

    def message_of(self, error: BaseException) -> str:
        details = getattr(error, "diag", None)
        if details and details.message_primary:
            return f"{without_secrets(details.message_primary)[:400]}. {details.message_hint or ''}".strip()
        return super().message_of(error).removeprefix("connection failed: ")

    def history(self) -> list[PastQuery]:
        """Askrow's own are DECLARE statements, which the statistics never merge with a plain query of their shape."""
        [(schema, loaded, account)] = self.ask(_STATISTICS)
        steps = [
            *(["add pg_stat_statements to shared_preload_libraries and restart the server"] * (not loaded)),
            *(["run CREATE EXTENSION pg_stat_statements in this database"] * (not schema)),
        ]
        if steps:
            raise SetupError(f"The database {self.name} keeps no past queries. Have its owner {', then '.join(steps)}.")
        rows = self.ask(_HISTORY.format(schema=schema))
        if any(text == "<insufficient privilege>" for text, _ in rows):
            raise SetupError(
                f"The account for the database {self.name} may not read other people's queries. "
                f"Have its owner run GRANT pg_read_all_stats TO {account}."
            )
        return [PastQuery(text, calls) for text, calls in rows]

    def account_warnings(self) -> list[str]:
        [held] = self.ask(_POWERS)
        powers = ("it is a superuser", "it can create roles or databases", "it can use the server's files")
        return self.too_powerful(power for power, has in zip((*powers, "it can change data"), held, strict=True) if has)


def _outside_a_transaction(connection: Any, sql: str) -> None:
    connection.autocommit = True
    connection.execute(sql)
    connection.autocommit = False
