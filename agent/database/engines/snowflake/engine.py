"""Snowflake has no read-only mode, so the role must have no other rights. Nothing is ever committed."""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

from agent.core.errors import AskrowError, QueryTimeout, SetupError, Unavailable
from agent.core.secrets import without_secrets
from agent.database.checked import Statement
from agent.database.engines.cursors import Rows, arguments, fetch
from agent.database.engines.engine import GRACE_SECONDS, Engine
from agent.database.engines.history import PastQuery
from agent.database.engines.snowflake.auth import connect_arguments
from agent.database.engines.snowflake.catalog import TIMED_OUT, Catalogs, quoted
from agent.database.engines.states import TableState
from agent.database.pool.session import Session
from agent.database.schema import Reading, TableId

_RESERVED = """account connection current_user database gscluster ilike increment issue lateral match_condition minus
    asof organization qualify regexp revoke rlike row rows sample schema start tablesample trigger try_cast values view
    whenever alter by connect delete drop exists following insert of update"""
_READING = {
    "USAGE",
    "SELECT",
    "REFERENCES",
    "MONITOR",
    "READ",
    "REFERENCE_USAGE",
    "IMPORTED PRIVILEGES",
    "VIEW LINEAGE",
}
_MOST_ROLES = 50
_SEMI_STRUCTURED = {5, 9, 10, 17}
"""The connector's codes for VARIANT, OBJECT, ARRAY and MAP, which arrive as indented JSON."""
_NO_WAREHOUSE, _OVER_QUOTA = 606, 90073
_SESSION_ENDED = {390111, 390112, 390114}
_SAMPLED_BYTES = 2**28
"""Sixteen micro-partitions or so. A sample takes whole ones, so a smaller one may be empty."""
_HISTORY = """
    SELECT query_text, COUNT(*) FROM {source}
    WHERE start_time > DATEADD(day, -90, CURRENT_TIMESTAMP()) AND query_type = 'SELECT'
      AND UPPER(execution_status) = 'SUCCESS' AND NOT STARTSWITH(COALESCE(query_tag, ''), 'askrow')
    GROUP BY 1 ORDER BY 2 DESC LIMIT 20000
"""
_HISTORY_CHARACTERS = 100_000


class Snowflake(Engine):
    dialect = "snowflake"
    install = "snowflake"
    has_catalogs = True
    billing = "time"
    limits_scans = True

    def reserved_words(self) -> Iterable[str]:
        return {*super().reserved_words(), *_RESERVED.split()}

    def connect(self, seconds: float) -> Any:
        # Or else each sign-in calls the metadata addresses of three clouds, only to report where it runs.
        os.environ.setdefault("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
        import snowflake.connector

        connection: Any = snowflake.connector.connect(**connect_arguments(self.url, self.options, math.ceil(seconds)))
        connection.telemetry_enabled = False
        return connection

    def ping(self, connection: Any) -> None:
        if not connection.is_valid():
            raise ConnectionError("The session has ended.")

    def reflect(self, session: Session) -> Reading:
        return self._catalogs(session).read()

    def states(self) -> Mapping[TableId, TableState]:
        return self.call(lambda session: self._catalogs(session).states())

    def asleep(self) -> bool:
        """An idle warehouse counts too: each query restarts its countdown, so it would never be suspended."""
        warehouse = self.call(self._warehouse)
        is_started = warehouse.get("state") == "STARTED"
        return not (is_started and (int(warehouse["running"] or 0) or not int(warehouse["auto_suspend"] or 0)))

    def sample_clause(self, state: TableState, rows: int) -> str:
        share = max(2 * rows / (state.rows or 1), _SAMPLED_BYTES / (state.bytes or 1))
        return f"TABLESAMPLE SYSTEM ({max(100 * share, 1e-6):.6f})" if share < 0.5 else ""

    def estimate(self, session: Session, statement: Statement) -> int | None:
        """EXPLAIN needs no warehouse. It counts the micro-partitions that are left after pruning, with all columns."""
        sql, *values = _bound(statement)
        with closing(self._run(session, f"EXPLAIN USING JSON {sql}", *values, zone=statement.time_zone)) as cursor:
            assigned = json.loads(cursor.fetchone()[0]).get("GlobalStats", {}).get("bytesAssigned")
        return None if assigned is None else int(assigned)

    def execute(self, session: Session, statement: Statement) -> Rows:
        session.cursor = cursor = self._run(session, *_bound(statement), zone=statement.time_zone, rows=session.limit)
        nested = {at for at, column in enumerate(cursor.description) if column.type_code in _SEMI_STRUCTURED}
        rows = ([_parsed(cell) if at in nested else cell for at, cell in enumerate(row)] for row in fetch(cursor))
        return Rows([column.name for column in cursor.description], rows if nested else fetch(cursor))

    def fetch_all(self, session: Session, sql: str, parameters: Any) -> list[Any]:
        with closing(self._run(session, sql, parameters)) as cursor:
            return list(cursor.fetchall())

    def interrupt(self, session: Session) -> None:
        """The session runs nothing else, and a query's id is not known until it ends."""
        cancel = f"SELECT SYSTEM$CANCEL_ALL_QUERIES({int(session.connection.session_id)})"
        self._run(session, cancel).close()

    def reset(self, session: Session) -> bool:
        """Limits, zones and tags go with each statement, so the session holds none."""
        if session.cursor:
            session.cursor.close()
        return True

    def history(self) -> Iterator[PastQuery]:
        try:
            found = self.ask(_HISTORY.format(source="SNOWFLAKE.ACCOUNT_USAGE.QUERY_HISTORY"))
        except SetupError:
            # Without that grant: a week of the queries on the warehouses that the role may monitor.
            found = self.ask(_HISTORY.format(source="TABLE(INFORMATION_SCHEMA.QUERY_HISTORY(RESULT_LIMIT => 10000))"))
        if not found:
            raise SetupError(
                f"The role for the database {self.name} sees no past queries but Askrow's. "
                "Grant it the database role SNOWFLAKE.GOVERNANCE_VIEWER, or MONITOR on a warehouse."
            )
        return (PastQuery(text, runs, cut=len(text) >= _HISTORY_CHARACTERS) for text, runs in found if text)

    def account_warnings(self) -> list[str]:
        return self.call(self._warnings)

    def query_error(self, error: Exception, session: Session) -> AskrowError:
        code = getattr(error, "errno", None)
        if code == TIMED_OUT:
            return QueryTimeout("Snowflake stopped the query at its own time limit. Ask something narrower.")
        if code in (_NO_WAREHOUSE, _OVER_QUOTA):
            return self.connection_error(error)
        return super().query_error(error, session)

    def is_lost(self, error: Any, session: Session) -> bool:
        code, state = getattr(error, "errno", None), getattr(error, "sqlstate", None) or ""
        return code in _SESSION_ENDED or state.startswith("08") or type(error).__name__ == "OperationalError"

    def connection_error(self, error: Exception) -> AskrowError:
        code, state = getattr(error, "errno", None), getattr(error, "sqlstate", None)
        if code == _NO_WAREHOUSE:
            return SetupError(
                f"The database {self.name} has no warehouse to run on. Add ?warehouse=NAME to its URL, "
                "grant the role USAGE on it, and let it resume by itself."
            )
        if code == _OVER_QUOTA:
            return SetupError(
                f"A resource monitor has suspended the warehouse of {self.name}. {self.message_of(error)}"
            )
        if code == TIMED_OUT or code in _SESSION_ENDED:
            return Unavailable(f"Cannot reach the database {self.name}: {self.message_of(error)}")
        if state == "28000" or type(error).__name__ == "ProgrammingError":
            return SetupError(
                f"Cannot use the database {self.name}: {self.message_of(error)} Check its URL and options."
            )
        return super().connection_error(error)

    def message_of(self, error: BaseException) -> str:
        """The first line alone says only "SQL compilation error"."""
        message = without_secrets(str(getattr(error, "raw_msg", None) or error), self._secrets)
        return super().message_of(Exception(" ".join(message.split())))

    def _run(
        self, session: Session, sql: str, parameters: Any = None, *, zone: str = "", rows: int | None = None
    ) -> Any:
        given = {"QUERY_TAG": session.tag.text, "TIMEZONE": zone, "ROWS_PER_RESULTSET": rows}
        settings = {name: value for name, value in given.items() if value}
        cursor = session.connection.cursor()
        return cursor.execute(sql, parameters, timeout=session.seconds + GRACE_SECONDS, statement_parameters=settings)

    def _select(self, session: Session, sql: str) -> list[dict[str, Any]]:
        session.step()
        with closing(self._run(session, sql)) as cursor:
            names = [column.name.lower() for column in cursor.description]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def _catalogs(self, session: Session) -> Catalogs:
        database, _, schema = (self.url.database or "").partition("/")
        return Catalogs(self.name, self.settings, partial(self._select, session), database, schema)

    def _warehouse(self, session: Session) -> dict[str, Any]:
        """SHOW needs no running warehouse. Empty if the session has none."""
        return next((row for row in self._select(session, "SHOW WAREHOUSES") if row["is_current"] == "Y"), {})

    def _warnings(self, session: Session) -> list[str]:
        [now] = self._select(session, "SELECT CURRENT_ROLE() AS main, CURRENT_SECONDARY_ROLES() AS others")
        roles = [now["main"], *filter(None, json.loads(now["others"] or "{}").get("roles", "").split(","))]
        powers: dict[str, None] = {}
        for role in roles:
            for grant in self._select(session, f"SHOW GRANTS TO ROLE {quoted(role)}"):
                inherited = grant["name"].strip('"')
                if grant["granted_on"] == "ROLE" and inherited not in roles and len(roles) < _MOST_ROLES:
                    roles.append(inherited)
                if grant["privilege"] not in _READING:
                    powers[f"{grant['privilege']} on {grant['granted_on'].lower()}s"] = None
        warnings = self.too_powerful(list(powers)[:8])
        if not (warehouse := self._warehouse(session)):
            warnings.append(f"The database {self.name} has no warehouse. Add ?warehouse=NAME to its URL.")
        elif str(warehouse["resource_monitor"] or "null") == "null":
            warnings.append(
                f"The warehouse {warehouse['name']} has no resource monitor of its own that this role can see. "
                "Askrow cannot cap the time that it is awake, so give it one."
            )
        return warnings


def _bound(statement: Statement) -> tuple[Any, ...]:
    """The connector writes values into the text, and would leave dates and decimals as strings."""
    pieces = list(statement.pieces)
    for at in range(1, len(pieces), 2):
        pieces[at - 1] += " "  # A negative number after a minus sign would start a comment.
        pieces[at + 1] = _cast(statement.values[pieces[at]]) + pieces[at + 1]
    return arguments(Statement(tuple(pieces), statement.values), "pyformat")


def _cast(value: object) -> str:
    match value:
        case datetime():
            return "::TIMESTAMP_TZ" if value.tzinfo else "::TIMESTAMP_NTZ"
        case date():
            return "::DATE"
        case time():
            return "::TIME"
        case Decimal() if value.is_finite():
            return f"::NUMBER(38, {min(max(-int(value.as_tuple().exponent), 0), 37)})"
    return ""


def _parsed(cell: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):  # An array may hold `undefined`, which is no JSON.
        return json.loads(cell)
    return cell
