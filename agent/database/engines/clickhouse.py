"""ClickHouse, over HTTP. Every setting travels with its query, so a connection has no state."""

import math
import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy.engine import URL

from agent.config.databases import DatabaseSettings
from agent.core.errors import AskrowError, OverLimit, QueryFailed, SetupError
from agent.database.checked import Statement
from agent.database.engines import clickhouse_catalog
from agent.database.engines.cursors import Rows, arguments
from agent.database.engines.engine import CONNECT_SECONDS, GRACE_SECONDS, Engine
from agent.database.engines.history import PastQuery
from agent.database.engines.states import TableState
from agent.database.engines.tokens import TOKEN_OPTIONS, token_source
from agent.database.pool.session import Session
from agent.database.schema import Reading, Table, TableId

# Each with what goes wrong, in silence, under ClickHouse's default.
_CURES = {
    "final": ("1", "rows that were replaced or cancelled are counted"),
    "join_use_nulls": ("1", "an outer join gives 0 or empty text for what is missing"),
    "aggregate_functions_null_for_empty": ("1", "the least or the average of no rows is a value"),
    "group_by_use_nulls": ("1", "a total of ROLLUP looks like a group"),
    "except_default_mode": ("DISTINCT", "EXCEPT keeps duplicates"),
    "intersect_default_mode": ("DISTINCT", "INTERSECT keeps duplicates"),
}
_SETTINGS = {
    **{name: value for name, (value, _) in _CURES.items()},
    # Without these, standard SQL is an error.
    "union_default_mode": "DISTINCT",
    "cast_keep_nullable": "1",
    "joined_subquery_requires_alias": "0",
    # A profile may say `break`, which gives part of a result as if it were all.
    **dict.fromkeys(("timeout_overflow_mode", "read_overflow_mode", "result_overflow_mode"), "throw"),
    **dict.fromkeys(clickhouse_catalog.COMPUTED_IN_STAR.values(), "1"),
    "prefer_column_name_to_alias": "0",  # As the guard resolves names.
}
_TOO_MANY_BYTES = 307
_ACCESS_DENIED = 497
_SIGN_IN_CODES = (81, 192, 193, 194, 516)
_POWERS = re.compile(r"\b(?:ALL|INSERT|ALTER|CREATE(?! TEMPORARY)|DROP|TRUNCATE)\b")
_HISTORY = r"""
SELECT replaceRegexpOne(any(query), '(?i)\\s+FORMAT\\s+\\w+\\s*;?\\s*$', ''), count() AS runs FROM system.query_log
WHERE event_date >= today() - 90 AND type = 'QueryFinish' AND query_kind = 'Select' AND is_initial_query
  AND NOT startsWith(log_comment, 'askrow')
  AND arrayExists(name -> name NOT IN ('system', '_table_function'), databases)
GROUP BY normalized_query_hash ORDER BY runs DESC LIMIT 20000"""


class ClickHouse(Engine):
    dialect = "clickhouse"
    install = "clickhouse"
    limits_scans = True

    def __init__(self, name: str, url: URL, settings: DatabaseSettings) -> None:
        super().__init__(name, url, settings)
        self._token = token_source(name, self.options)
        self.billing = "time" if (url.host or "").endswith(".clickhouse.cloud") else ""

    def connect(self, seconds: float) -> Any:
        import clickhouse_connect

        options = {name: value for name, value in self.options.items() if name not in TOKEN_OPTIONS}
        url, own = self.url, {"connect_timeout": CONNECT_SECONDS, "client_name": "askrow"}
        client = clickhouse_connect.get_client(
            host=url.host,
            port=url.port,
            database=url.database or None,
            username=url.username,
            password=url.password or "",
            token_provider=self._token,
            interface=options.pop("interface", None),
            secure=options.pop("secure", False),
            settings=options.pop("settings", None),
            # A session would refuse the KILL that is sent beside its query.
            generic_args=own | options | {"autogenerate_session_id": False, "tz_mode": "aware", "query_retries": 0},
            dedicated_pool=True,
        )
        if _in_force(client, "prefer_column_name_to_alias") not in (None, "0"):
            raise SetupError(
                f"The account for the database {self.name} has prefer_column_name_to_alias fixed at 1, so Askrow "
                "cannot tell what a query reads. Set it to 0 for the account."
            )
        return client

    def reflect(self, session: Session) -> Reading:
        client = session.connection
        return clickhouse_catalog.read(self, _computed(client), is_final=_in_force(client, "final") == "1")

    def asleep(self) -> bool:
        """Any request wakes an idle service of ClickHouse Cloud, so there is no asking."""
        return bool(self.billing)

    def states(self) -> dict[TableId, TableState]:
        return clickhouse_catalog.states(self)

    def are_unchanged(self, connection: Any, tables: Sequence[Table]) -> bool:
        return clickhouse_catalog.are_unchanged(self, _computed(connection), tables)

    def execute(self, session: Session, statement: Statement) -> Rows:
        self.expect(session, statement)
        wanted = {**_SETTINGS, "max_bytes_to_read": session.scan_limit, "session_timezone": statement.time_zone}
        client, settings = session.connection, self._started(session, wanted)
        sql, *values = arguments(statement, "pyformat")
        sql = f"{session.tag.comment} {sql}"
        stream = client.query_row_block_stream(sql, *values, settings=settings, query_formats={"FixedString": "string"})
        session.stream = stream
        names = list(stream.source.column_names)
        if not names:  # A result without rows comes without columns too.
            names = [row[0] for row in client.query(f"DESCRIBE ({sql}\n)", *values, settings=settings).result_rows]
        return Rows(names, _rows(stream))

    def fetch_all(self, session: Session, sql: str, parameters: Any) -> list[Any]:
        return list(session.connection.query(sql, parameters, settings=self._started(session, {})).result_rows)

    def scanned(self, session: Session) -> int | None:
        """The server tells it with the first rows, so it falls short for a long result."""
        read = session.stream and session.stream.source.summary.get("read_bytes")
        return int(read) if read else None

    def interrupt(self, session: Session) -> None:
        from clickhouse_connect.driver.exceptions import DatabaseError

        # Newer servers call it an error if the query has just ended.
        with suppress(DatabaseError):
            session.connection.command(f"{session.tag.comment} KILL QUERY WHERE query_id = '{session.cursor}' ASYNC")

    def reset(self, session: Session) -> bool:
        if session.stream and not session.exhausted:
            # The driver reads a result to its end before it lets go of it.
            self.interrupt(session)
        if session.stream:
            session.stream.source.close()
        return True

    def history(self) -> list[PastQuery]:
        try:
            return [PastQuery(text, runs) for text, runs in self.ask(_HISTORY)]
        except AskrowError as error:
            if not re.search("ACCESS_DENIED|UNKNOWN_TABLE|Not enough privileges", str(error)):
                raise
            raise SetupError(
                f"The account for the database {self.name} cannot read past queries. Have its owner run "
                f"GRANT SELECT ON system.query_log TO {self.url.username or 'default'}, and keep that log switched on."
            ) from None

    def account_warnings(self) -> list[str]:
        return self.call(lambda session: [*self._powers(session.connection), *self._refusals(session.connection)])

    def query_error(self, error: Exception, session: Session) -> AskrowError:
        if getattr(error, "code", None) == _TOO_MANY_BYTES and "bytes to read" in str(error) and session.scan_limit:
            return OverLimit()
        if getattr(error, "code", None) in _SIGN_IN_CODES:
            return self.connection_error(error)
        return super().query_error(error, session)

    def is_lost(self, error: Any, session: Session) -> bool:
        return type(error).__name__ in ("OperationalError", "StreamFailureError") and not error.code

    def connection_error(self, error: Exception) -> AskrowError:
        if getattr(error, "code", None) in _SIGN_IN_CODES:
            return SetupError(
                f"The database {self.name} refused the account: {self.message_of(error)} "
                "Check the user, password and database name in its URL, and the account's grants."
            )
        if code := getattr(error, "code", None):
            return self.own_query_failed(error, is_denied=code == _ACCESS_DENIED)
        return super().connection_error(error)

    def message_of(self, error: BaseException) -> str:
        """The server's own, without the driver's preamble, or the whole query that the server repeats."""
        message = str(error).rpartition("DB::Exception: ")[2]
        name = getattr(error, "name", None)
        message = re.sub(
            r"(?s)\.? In scope .*?(?=\. Maybe you meant|$)| \([A-Z_]+\) \((?:version|for url) .*", "", message
        )
        return super().message_of(QueryFailed(f"{message.splitlines()[0][:350]} ({name})" if name else message))

    def _started(self, session: Session, wanted: dict[str, Any]) -> dict[str, Any]:
        """The settings of a new query. A read-only account refuses a query that asks for one that it may not change."""
        client = session.connection
        wanted = wanted | {
            "max_execution_time": math.ceil(session.seconds + GRACE_SECONDS),
            "log_comment": session.tag.text,
            "readonly": "2" if client.server_settings["readonly"].value == "0" else None,
        }
        for name in ("max_execution_time", "max_bytes_to_read"):
            # An account's own limit is never loosened.
            if wanted.get(name) and 0 < float(client.server_settings[name].value) <= wanted[name]:
                del wanted[name]
        session.cursor = f"askrow-{uuid.uuid4()}"
        allowed = {name: value for name, value in wanted.items() if value and _may_set(client, name)}
        return allowed | {"query_id": session.cursor}

    def _powers(self, client: Any) -> list[str]:
        if client.server_settings["readonly"].value != "0":
            return []
        [(roles,)] = self.ask("SELECT enabledRoles()")
        holders = ", ".join(["CURRENT_USER", *map(clickhouse_catalog.SPELLING.quote, roles)])
        grants = (line.partition(" ON ")[0] for (line,) in self.ask(f"SHOW GRANTS FOR {holders}") if " ON " in line)
        held = {power for grant in grants if grant.startswith("GRANT") for power in _POWERS.findall(grant)}
        return self.too_powerful(sorted(held))

    def _refusals(self, client: Any) -> list[str]:
        harms = [harm for name, (value, harm) in _CURES.items() if _in_force(client, name) != value]
        harms += ["the server is not told the time limit"] * (not _may_set(client, "max_execution_time"))
        warning = (
            f"The account for the database {self.name} may not change settings, or its server is old. So: "
            f"{'; '.join(harms)}. Give it `readonly = 2` in place of 1."
        )
        return [warning] if harms else []


def _may_set(client: Any, name: str) -> bool:
    return name in client.server_settings and not client.server_settings[name].readonly


def _in_force(client: Any, name: str) -> str | None:
    """What one of `_SETTINGS` is during a query. None if the server has no such setting."""
    known = client.server_settings.get(name)
    return _SETTINGS[name] if _may_set(client, name) else known and str(known.value)


def _computed(client: Any) -> list[str]:
    return [kind for kind, name in clickhouse_catalog.COMPUTED_IN_STAR.items() if _in_force(client, name) == "1"]


def _rows(stream: Any) -> Iterator[Any]:
    # Not `with`, whose exit would read the rest of a result that is abandoned.
    for block in stream.gen:
        yield from block
