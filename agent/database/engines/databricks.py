"""Databricks SQL warehouses and clusters. The driver's telemetry is always off."""

import json
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from agent.core.caching import cached_property
from agent.core.errors import AskrowError, QueryFailed, SetupError, Unavailable
from agent.database.checked import Statement
from agent.database.engines import databricks_catalog
from agent.database.engines.cursors import Rows, arguments
from agent.database.engines.engine import CONNECT_SECONDS, GRACE_SECONDS, Engine
from agent.database.engines.history import PastQuery
from agent.database.engines.options import is_on
from agent.database.engines.tokens import TOKEN_OPTIONS, token_source
from agent.database.pool.session import Session
from agent.database.schema import Reading

_BATCH_ROWS = 10_000
_BATCH_BYTES = 10_000_000
_OWN_OPTIONS = (*TOKEN_OPTIONS, "catalog", "schema", "session_configuration", "use_cloud_fetch")
_HISTORY = """
SELECT statement_text, count(*) AS runs FROM system.query.history
WHERE start_time >= current_date() - INTERVAL 90 DAYS AND statement_type = 'SELECT' AND execution_status = 'FINISHED'
  AND statement_text NOT LIKE '/* askrow%' GROUP BY statement_text ORDER BY runs DESC LIMIT 20000"""


@dataclass
class _Connection:
    """With what its session is set to, since a setting costs a round trip."""

    driver: Any
    seconds: int
    zone: str = ""
    own_zone: str = ""


class Databricks(Engine):
    dialect = "databricks"
    install = "databricks"
    has_catalogs = True
    billing = "time"

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        """Those of the driver's that say where the workspace is, and how to sign in."""
        host, options = self.url.host, self.options
        if not host or not options.get("http_path"):
            raise SetupError(
                f"The URL of the database {self.name} needs a host and an http_path, which are in the warehouse's "
                "connection details: databricks://HOST?http_path=/sql/1.0/warehouses/ID&catalog=main."
            )
        address = f"{host}:{self.url.port}" if self.url.port else host
        defaults = {"token_url": f"https://{address}/oidc/v1/token", "scope": "all-apis"}
        token = token_source(
            self.name, defaults | ({"access_token": self.url.password} if self.url.password else {}) | options
        )
        if not token and "azure_client_secret" not in options:
            # The driver would open a browser, and wait for somebody to sign in.
            raise SetupError(
                f"The database {self.name} has no way to sign in. "
                "Give it client_id and client_secret in its options, or a token as the URL's password."
            )
        given = {name: value for name, value in options.items() if name not in _OWN_OPTIONS}
        if token:
            given["credentials_provider"] = partial(_signing, token)
            given["identity_federation_client_id"] = options.get("client_id")
        else:
            given["auth_type"] = "azure-sp-m2m"
        quiet = {"enable_telemetry": False, "force_enable_telemetry": False}
        return {"server_hostname": host, "_port": self.url.port or 443, "user_agent_entry": "askrow"} | given | quiet

    def connect(self, seconds: float) -> _Connection:
        from databricks import sql

        if signing := self._arguments.get("credentials_provider"):
            signing()()  # During a request, the driver would take a refused sign-in for a fault of the network.
        limit = self._time_limit(0)
        driver = sql.connect(
            **{"_retry_stop_after_attempts_duration": self.wait_seconds, "_retry_delay_max": 5} | self._arguments,
            catalog=self.options.get("catalog") or self.url.database or next(iter(self.settings.catalogs), None),
            schema=self.options.get("schema"),
            # Older workspaces start without ANSI_MODE, and there a sum overflows and a bad cast is NULL in silence.
            session_configuration={"ANSI_MODE": "true", **self.options.get("session_configuration", {})}
            | {"STATEMENT_TIMEOUT": limit},
            # Large results would come from the cloud's storage, which a firewall seldom lets a bot reach.
            use_cloud_fetch=is_on(self.options.get("use_cloud_fetch")),
        )
        return _Connection(driver, limit)

    def reflect(self, session: Session) -> Reading:
        return databricks_catalog.read(self, session)

    def asleep(self) -> bool:
        """In doubt it is, so that only questions start a warehouse."""
        from databricks.sql import __version__
        from databricks.sql.auth.auth import get_python_sql_connector_auth_provider
        from databricks.sql.common.http import HttpMethod
        from databricks.sql.common.unified_http_client import UnifiedHttpClient
        from databricks.sql.utils import build_client_context

        given: dict[str, Any] = self._arguments | {
            "_socket_timeout": CONNECT_SECONDS,
            "_retry_stop_after_attempts_count": 1,
        }
        host, path = given.pop("server_hostname"), given["http_path"].partition("?")[0].rstrip("/")
        api = "2.1/clusters/get?cluster_id=" if "protocolv1" in path else "2.0/sql/warehouses/"
        headers: dict[str, str] = {}
        context = build_client_context(host, __version__, **given)
        with UnifiedHttpClient(context) as http:  # type: ignore[no-untyped-call]
            try:
                get_python_sql_connector_auth_provider(host, http, **given).add_headers(headers)
                address = f"https://{host}:{given['_port']}/api/{api}{path.rpartition('/')[2]}"
                return bool(json.loads(http.request(HttpMethod.GET, address, headers).data)["state"] != "RUNNING")
            except Exception:  # The driver's errors here share no base class.
                return True

    def execute(self, session: Session, statement: Statement) -> Rows:
        self._set_zone(session, statement.time_zone)
        sql, values, *_ = *arguments(statement, "qmark"), None
        session.stream = cursor = self._run(session, f"{session.tag.comment} {sql}", values, session.limit)
        return Rows([column[0] for column in cursor.description], _rows(cursor, statement.time_zone))

    def fetch_all(self, session: Session, sql: str, parameters: Any) -> list[Any]:
        return list(_rows(self._run(session, sql, parameters), ""))

    def metadata(self, session: Session, kind: str, catalog: str, schema: str) -> list[Any]:
        """The rows of the driver's `tables` or `columns`, in JDBC's layout."""
        session.step()
        return list(_rows(getattr(self._cursor(session), kind)(catalog_name=catalog, schema_name=schema), ""))

    def interrupt(self, session: Session) -> None:
        if session.cursor and session.cursor.query_id:
            session.cursor.cancel()

    def reset(self, session: Session) -> bool:
        if session.cursor:
            session.cursor.close()
        # After a failure the session may be gone, as when its warehouse has stopped.
        return session.exhausted or session.stream is not None

    def close(self, session: Session) -> None:
        session.connection.driver.close()

    def history(self) -> list[PastQuery]:
        try:
            return [PastQuery(text, runs) for text, runs in self.ask(_HISTORY)]
        except AskrowError as error:
            if not re.search("INSUFFICIENT_PERMISSIONS|_NOT_FOUND", str(error)):
                raise
            raise SetupError(
                f"The account for the database {self.name} cannot read past queries. Have an administrator grant it "
                "USE CATALOG on system, USE SCHEMA on system.query and SELECT on system.query.history."
            ) from None

    def account_warnings(self) -> list[str]:
        return self.too_powerful(databricks_catalog.powers(self))

    def is_lost(self, error: Any, session: Session) -> bool:
        from databricks.sql.exc import RequestError

        return isinstance(error, RequestError | OSError) or "Invalid SessionHandle" in str(error)

    def connection_error(self, error: Exception) -> AskrowError:
        status = getattr(error, "context", {}).get("http-code")
        if status in (401, 403, 404):
            return SetupError(
                f"The database {self.name} refused the account with status {status}. Check its credentials, its "
                "http_path, and that the account may use the warehouse."
            )
        if type(error).__name__ == "ServerOperationError":
            return self.own_query_failed(error, is_denied="INSUFFICIENT_PERMISSIONS" in str(error))
        if status == 503:
            return Unavailable(f"The warehouse of the database {self.name} is starting. Try again in a few minutes.")
        return super().connection_error(error)

    def message_of(self, error: BaseException) -> str:
        """Without the Java classes that the message has passed through."""
        message = re.sub(r"^(?:(?:[a-z]\w*\.)+\w+: |Error running query: )+", "", str(error))
        return super().message_of(QueryFailed(message) if message else error)

    def _time_limit(self, seconds: float) -> int:
        """Shorter limits are kept by cancelling, which spares most queries a round trip."""
        return math.ceil(max(seconds, self.wait_seconds) + GRACE_SECONDS)

    def _cursor(self, session: Session, limit: int | None = None) -> Any:
        if session.cursor:
            session.cursor.close()
        session.cursor = session.connection.driver.cursor(_BATCH_ROWS, _BATCH_BYTES, row_limit=limit)
        return session.cursor

    def _run(self, session: Session, sql: str, parameters: Any = None, limit: int | None = None) -> Any:
        if session.connection.seconds != (seconds := self._time_limit(session.seconds)):
            self._cursor(session).execute(f"SET STATEMENT_TIMEOUT = {seconds}")
            session.connection.seconds = seconds
        return self._cursor(session, limit).execute(sql, parameters, query_tags=session.tag.labels)

    def _set_zone(self, session: Session, zone: str) -> None:
        connection: _Connection = session.connection
        if zone != connection.zone:
            connection.own_zone = connection.own_zone or self.ask("SELECT current_timezone()")[0][0]
            self._cursor(session).execute(f"SET TIME ZONE '{zone or connection.own_zone}'")
            connection.zone = zone


def _signing(token: Callable[[], str]) -> Callable[[], dict[str, str]]:
    return lambda: {"Authorization": f"Bearer {token()}"}


def _rows(cursor: Any, zone: str) -> Iterator[Any]:
    """From Arrow, as the driver's own rows hold NumPy's arrays."""
    while (batch := cursor.fetchmany_arrow(_BATCH_ROWS)).num_rows:
        columns = (column.to_pylist(maps_as_pydicts="lossy") for column in batch.columns)
        for row in zip(*columns, strict=True):
            yield [_local(value, zone) for value in row] if zone else row


def _local(value: Any, zone: str) -> Any:
    return value.astimezone(ZoneInfo(zone)) if isinstance(value, datetime) and value.tzinfo else value
