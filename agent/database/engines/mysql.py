"""MySQL and MariaDB: a read-only session, as a read-only transaction alone lets DROP and TRUNCATE through."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any

from sqlalchemy.dialects.mysql.reserved_words import RESERVED_WORDS_MARIADB, RESERVED_WORDS_MYSQL

from agent.core.errors import SetupError
from agent.database.checked import Statement
from agent.database.engines.catalogs import chosen_schemas, with_what_views_read
from agent.database.engines.cursors import Rows, arguments, rows_of, shut_down
from agent.database.engines.engine import CONNECT_SECONDS, GRACE_SECONDS, Engine
from agent.database.engines.history import PastQuery
from agent.database.engines.listing import Listing
from agent.database.engines.options import revealed
from agent.database.engines.states import TableState
from agent.database.pool.session import Session
from agent.database.schema import Reading, Table, TableId

# Other modes change how text is read, and the server must read it as the guard does.
_HARMLESS_MODES = re.compile(r"ONLY_FULL_GROUP_BY|STRICT_.*|NO_ZERO_.*|NO_UNSIGNED_SUBTRACTION|ALLOW_INVALID_DATES")
_LOST = (1053, 1927, 2006, 2013, 2055, 4031)
_READING = {"SELECT", "USAGE", "SHOW VIEW", "SHOW DATABASES"}
_DIGESTS = "performance_schema.events_statements_summary_by_digest"
_DENIED = 1142
_NEARLY_FULL = 0.8
"""A digest is cut without a mark, and its text is about as long as the bytes that it took."""
_FIRST_SELECT = re.compile(r"(?i)\A[\s(]*SELECT\b")

_NOT_SYSTEM = "table_schema NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')"
# The time of a change is in whole seconds, so one of just now may be followed by another with the same.
_STATES = f"""
SELECT table_schema, table_name,
    IF(engine IN ('InnoDB', 'MyISAM', 'Aria') AND (update_time IS NULL OR update_time < NOW() - INTERVAL 1 SECOND),
        CONCAT_WS(' ', create_time, update_time, auto_increment), ''),
    table_rows, data_length
FROM information_schema.tables WHERE table_type NOT IN ('VIEW', 'SEQUENCE') AND {_NOT_SYSTEM}
"""


class MySQL(Engine):
    dialect = "mysql"
    install = "mysql"

    def reserved_words(self) -> Iterable[str]:
        return RESERVED_WORDS_MYSQL | RESERVED_WORDS_MARIADB

    def connect(self, seconds: float) -> Any:
        connection = self._connect()
        # From here on the pool keeps the time. The driver can limit a sign-in only by a limit on every read.
        if "read_timeout" not in self.options:
            connection._read_timeout = None
        return connection

    def _connect(self) -> Any:
        from agent.database.engines.mysql_connection import Connection

        _, from_url = self.url.get_dialect()().create_connect_args(self.url)
        limits = {"connect_timeout": CONNECT_SECONDS, "read_timeout": CONNECT_SECONDS}
        fixed = {"charset": "utf8mb4", "local_infile": False, "client_flag": 0}
        return Connection(**{**limits, **from_url, **revealed(self.settings.options), **fixed})

    def ping(self, connection: Any) -> None:
        connection.ping(reconnect=False)

    def execute(self, session: Session, statement: Statement) -> Rows:
        from pymysql.cursors import SSCursor

        connection, seconds = session.connection, session.seconds + GRACE_SECONDS
        self.expect(session, statement)
        with connection.cursor() as cursor:
            cursor.execute("SELECT @@sql_mode, @@version")
            modes, version = cursor.fetchone()
            timeout = f"max_execution_time = {int(seconds * 1000)}"
            if "mariadb" in version.lower():
                timeout = f"max_statement_time = {seconds:f}"
            cursor.execute(
                # GROUP_CONCAT is otherwise cut at 1,024 bytes, in silence.
                f"SET SESSION {timeout}, sql_mode = %s, sql_select_limit = %s, group_concat_max_len = %s",
                (
                    ",".join(filter(_HARMLESS_MODES.fullmatch, modes.split(","))),
                    session.limit or 2**64 - 1,
                    self.settings.max_bytes,
                ),
            )
            if statement.time_zone:
                cursor.execute("SET SESSION time_zone = %s", (statement.time_zone,))
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
            cursor.execute("START TRANSACTION")
        session.cursor = connection.cursor(SSCursor)
        sql, *values = arguments(statement, "pyformat")
        session.cursor.execute(f"{session.tag.comment} {_marked(sql, version, timeout)}", *values)
        return rows_of(session.cursor)

    def are_unchanged(self, connection: Any, tables: Sequence[Table]) -> bool:
        named = "WHERE table_schema = %(schema)s AND table_name = %(name)s"
        sql = (
            f"SELECT column_name, coalesce((SELECT view_definition FROM information_schema.views {named}), '') "
            f"FROM information_schema.columns {named} ORDER BY ordinal_position"
        )
        with connection.cursor() as cursor:
            for table in tables:
                cursor.execute(sql, {"schema": table.id.schema or self.url.database, "name": table.id.name})
                if not table.has_outline(cursor):
                    return False
        return True

    def schema_marker(self) -> str:
        each = "CRC32(CONCAT_WS(' ', table_schema, table_name, column_name, ordinal_position))"
        return str(self.ask(f"SELECT COUNT(*), SUM({each}) FROM information_schema.columns WHERE {_NOT_SYSTEM}"))

    def states(self) -> dict[TableId, TableState]:
        def read(session: Session) -> list[Any]:
            if "mariadb" not in session.connection.get_server_info().lower():
                # Otherwise MySQL 8 gives figures of up to a day ago.
                self.ask("/*!80003 SET SESSION information_schema_stats_expiry = 0 */")
            return self.ask(_STATES)

        return {
            TableId(self.name, "" if schema == self.url.database else schema, name): TableState(*rest)
            for schema, name, *rest in self.call(read)
        }

    def interrupt(self, session: Session) -> None:
        with closing(self._connect()) as other:
            other.cursor().execute(f"KILL QUERY {session.connection.thread_id():d}")

    def reset(self, session: Session) -> bool:
        result = session.connection._result
        if result is not None and result.unbuffered_active:
            return False
        if session.cursor:
            session.cursor.connection = None
        session.connection.reset()
        return True

    def sever(self, connection: Any) -> None:
        shut_down(connection._sock.fileno())

    def close(self, session: Session) -> None:
        connection = session.connection
        # PyMySQL would read the rest of an unfinished result before closing, and has no public way to drop it.
        if connection._result is not None and connection._result.unbuffered_active:
            connection._result.unbuffered_active = False
            with suppress(Exception):
                self.interrupt(session)
        if session.cursor:
            session.cursor.connection = None
        connection.close()

    def is_lost(self, error: Exception, session: Session) -> bool:
        return bool(error.args) and error.args[0] in _LOST

    def message_of(self, error: BaseException) -> str:
        return super().message_of(Exception(error.args[1]) if len(error.args) == 2 else error)

    def reflect(self, session: Session) -> Reading:
        """From information_schema: SQLAlchemy needs a round trip a table, and fails on a view without SHOW VIEW."""
        default = self.url.database or ""
        existing, schemas = [row[0] for row in self.ask("SHOW DATABASES")], [default]
        if self.settings.schemas or not default:
            schemas = chosen_schemas(self.name, self.settings.schemas, existing, self.dialect)
        return Reading(
            with_what_views_read(partial(self._tables, default), schemas, existing, default, self.dialect), default
        )

    def _tables(self, default: str, schemas: list[str]) -> list[Table]:
        def rows(columns: str, table: str, rest: str = "") -> list[Any]:
            return self.ask(
                f"SELECT table_schema, table_name, {columns} FROM information_schema.{table} "
                f"WHERE table_schema IN %s {rest}",
                (schemas or [""],),
            )

        listing = Listing(self.name, default)
        for schema, name, comment in rows("table_comment", "tables", "AND table_type NOT IN ('VIEW', 'SEQUENCE')"):
            listing.add_table(schema, name, comment)
        for schema, name, definition in rows("view_definition", "views"):
            listing.add_table(schema, name, "", definition or "")
        for row in rows(
            "column_name, column_type, is_nullable = 'YES', column_comment",
            "columns",
            "AND extra NOT LIKE '%%INVISIBLE%%' ORDER BY ordinal_position",
        ):
            listing.add_column(*row)
        keys = defaultdict(list)
        for schema, name, key, *part in rows(
            "constraint_name, referenced_table_schema, referenced_table_name, column_name, referenced_column_name",
            "key_column_usage",
            "ORDER BY constraint_name, ordinal_position",
        ):
            keys[schema, name, key, part[0], part[1]].append(part[2:])
        for (schema, name, key, target_schema, target), pairs in keys.items():
            ours, theirs = zip(*pairs, strict=True)
            if target:
                listing.add_foreign_key(schema, name, ours, target_schema, target, theirs)
            else:
                listing.add_unique(schema, name, ours, primary=key == "PRIMARY")
        return listing.tables()

    def history(self) -> Iterator[PastQuery]:
        """MySQL keeps a sample of each digest, with its values and comments. MariaDB has only the digest."""
        [(enabled, room, account)] = self.ask("SELECT @@performance_schema, @@max_digest_length, CURRENT_USER()")
        if not enabled:
            raise SetupError(
                f"The database {self.name} keeps no past queries. "
                "Have its owner set performance_schema = ON and restart the server."
            )

        def digests(session: Session) -> Any:
            import pymysql

            cursor = session.connection.cursor(pymysql.cursors.DictCursor)
            try:
                cursor.execute(f"SELECT * FROM {_DIGESTS} WHERE digest_text IS NOT NULL AND count_star > sum_errors")
            except pymysql.Error as error:
                if error.args[0] != _DENIED:
                    raise self.connection_error(error) from None
                grantee = "'{}'@'{}'".format(*account.rsplit("@", 1))
                raise SetupError(
                    f"The account for the database {self.name} may not read past queries. "
                    f"Have its owner run GRANT SELECT ON {_DIGESTS} TO {grantee}."
                ) from None
            return cursor.fetchall()

        schemas = {self.url.database, *self.settings.schemas}
        for row in self.call(digests):
            sample, digest = row.get("QUERY_SAMPLE_TEXT"), row["DIGEST_TEXT"]
            # From another schema, a table without its schema's name is another table.
            if not self.url.database or row["SCHEMA_NAME"] in (*schemas, None):
                whole = sample and not sample.endswith("...")
                yield PastQuery(
                    sample if whole else digest,
                    row["COUNT_STAR"] - row["SUM_ERRORS"],
                    cut=not whole and len(digest) >= _NEARLY_FULL * min(room, 1024),
                )

    def account_warnings(self) -> list[str]:
        # MariaDB is installed with its `test` databases open to all, which says nothing of this account.
        lines = (line for [line] in self.ask("SHOW GRANTS") if not re.search(r" ON `test\S* TO PUBLIC", line))
        grants = (re.match(r"GRANT (.+?) ON ", line) for line in lines)
        held = {one.strip() for grant in grants if grant for one in re.sub(r"\(.*?\)", "", grant[1]).split(",")}
        # The static privileges come first: an administrator has dozens of others.
        return self.too_powerful(sorted(held - _READING, key=lambda power: ("_" in power, power))[:12])


def _marked(sql: str, version: str, timeout: str) -> str:
    """With a digest that no query of a person's shares. A comment would not do, since digests leave those out."""
    if "mariadb" in version.lower():
        return f"SET STATEMENT {timeout} FOR /* askrow */ {sql}"
    # A query that starts with WITH has the guard's names for its parts.
    return _FIRST_SELECT.sub(r"\g<0> /*+ QB_NAME(askrow) */", sql)
