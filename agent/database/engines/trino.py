"""Trino and Starburst. Its protocol has no sessions: each query carries its own limits, zone and tags."""

import json
import math
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote_plus

from agent.core.caching import cached_property
from agent.core.errors import AskrowError, OverLimit, QueryFailed, SetupError
from agent.database.checked import Statement
from agent.database.engines import trino_catalog
from agent.database.engines.cursors import Rows, arguments, rows_of
from agent.database.engines.engine import CONNECT_SECONDS, GRACE_SECONDS, Engine
from agent.database.engines.history import PastQuery, is_tag
from agent.database.engines.options import is_on
from agent.database.engines.tokens import TOKEN_OPTIONS, token_source
from agent.database.pool.session import Session
from agent.database.schema import Reading
from agent.database.spelling import nearest

_AS_JSON = ("session_properties", "http_headers", "extra_credential", "client_tags", "roles", "encoding")
_SWITCHES = ("allow_insecure_auth", "legacy_primitive_types", "legacy_prepared_statements")
_PASSED_ON = (*_AS_JSON, *_SWITCHES, "source", "http_scheme", "timezone")
_SIGN_IN = (*TOKEN_OPTIONS, "cert", "key", "kerberos", "externalAuthentication", "verify")
_HISTORY = """
SELECT query, source, count(*) FROM system.runtime.queries
WHERE state = 'FINISHED' AND NOT regexp_like(query, '(?i)\\b(information_schema|system\\.\\w+)\\.') GROUP BY 1, 2"""


class Trino(Engine):
    dialect = "trino"
    install = "trino"
    has_catalogs = True
    limits_scans = True
    # It tells of no changes, and a scan of a lake is dear. So background work is as sparing as on a warehouse.
    billing = "time"

    @cached_property
    def _place(self) -> tuple[str, str]:
        """The default catalog and schema."""
        catalog, _, schema = (self.url.database or "").partition("/")
        if not (catalog := unquote_plus(catalog) or next(iter(self.settings.catalogs), "")):
            raise SetupError(f"The URL of the database {self.name} names no catalog. End it with /CATALOG/SCHEMA.")
        return catalog.lower(), unquote_plus(schema).lower()

    @cached_property
    def _arguments(self) -> dict[str, Any]:
        """Those of the driver's connection that are the same for every query."""
        for name in self.settings.options.keys() - {*_PASSED_ON, *_SIGN_IN}:
            hint = nearest(name, (*_PASSED_ON, *_SIGN_IN)) or " Remove it."
            raise SetupError(f"`databases.{self.name}.options` has {name}, which is no option of Trino's.{hint}")
        given = {name: self.options[name] for name in _PASSED_ON if name in self.options}
        given |= {name: _parsed(given[name]) for name in _AS_JSON if name in given}
        given |= {name: is_on(given[name]) for name in _SWITCHES if name in given}
        auth = self._auth()
        is_plain = not auth or given.get("allow_insecure_auth")
        return {
            "host": self.url.host,
            "port": self.url.port,
            "user": self.url.username,
            "catalog": self._place[0],
            "schema": self._place[1] or None,
            "source": "askrow",
            "auth": auth,
            "http_scheme": None if is_plain else "https",
            "request_timeout": (CONNECT_SECONDS, self.wait_seconds + CONNECT_SECONDS),
        } | given

    def connect(self, seconds: float) -> Any:
        from trino.client import TrinoRequest

        http = TrinoRequest.http.Session()
        http.verify = _parsed(self.options.get("verify", True))
        return http

    def reflect(self, session: Session) -> Reading:
        return trino_catalog.read(self, *self._place)

    def execute(self, session: Session, statement: Statement) -> Rows:
        sql, *values = arguments(statement, "qmark")
        session.cursor = cursor = self._cursor(session, statement.time_zone, session.scan_limit)
        cursor.execute(f"{session.tag.comment} {sql}", *values)
        names, rows = rows_of(cursor)
        has_structs = any("row(" in column.type_code for column in cursor.description)
        return Rows(names, ([_named(value) for value in row] for row in rows) if has_structs else rows)

    def fetch_all(self, session: Session, sql: str, parameters: Any) -> list[Any]:
        session.cursor = self._cursor(session)
        return list(session.cursor.execute(sql, parameters).fetchall())

    def scanned(self, session: Session) -> int | None:
        read: int | None = ((session.cursor and session.cursor.stats) or {}).get("physicalInputBytes")
        return read

    def interrupt(self, session: Session) -> None:
        if session.cursor:
            session.cursor.cancel()

    def reset(self, session: Session) -> bool:
        # A query whose rows are no longer fetched would hold its memory for minutes.
        self.interrupt(session)
        return True

    def history(self) -> list[PastQuery]:
        """Only the last few minutes' worth, by default: the coordinator keeps no more."""
        return [PastQuery(text, runs, own=is_tag(source)) for text, source, runs in self.ask(_HISTORY)]

    def account_warnings(self) -> list[str]:
        """Trino has no list of grants that all its kinds of access control fill, but it checks them when it plans."""
        catalogs = dict.fromkeys((self._place[0], *map(str.lower, self.settings.catalogs)))
        return self.too_powerful(f"it can write to {name}" for name in self.call(lambda s: [*self._open(s, catalogs)]))

    def query_error(self, error: Exception, session: Session) -> AskrowError:
        if getattr(error, "error_name", "") == "EXCEEDED_SCAN_LIMIT" and session.scan_limit:
            return OverLimit()
        if "set system session property" in str(error) or _is_refused(error):
            return self.connection_error(error)
        return super().query_error(error, session)

    def is_lost(self, error: Any, session: Session) -> bool:
        kinds = {kind.__name__ for kind in type(error).__mro__}
        lost = getattr(error, "error_name", "") in ("SERVER_STARTING_UP", "SERVER_SHUTTING_DOWN", "NO_NODES_AVAILABLE")
        return lost or bool(
            kinds & {"TrinoConnectionError", "HttpError", "OperationalError", "HTTPError"}
            and not getattr(error, "error_name", "")
        )

    def connection_error(self, error: Exception) -> AskrowError:
        if "set system session property" in str(error):
            return SetupError(
                f"The account for the database {self.name} may not limit its own queries: {self.message_of(error)} "
                "Let it set query_max_run_time and query_max_scan_physical_bytes in Trino's access control."
            )
        if _is_refused(error):
            return SetupError(
                f"The database {self.name} refused the account: {self.message_of(error)} Check its URL and options."
            )
        if name := getattr(error, "error_name", ""):
            return self.own_query_failed(error, is_denied=name == "PERMISSION_DENIED")
        return super().connection_error(error)

    def message_of(self, error: BaseException) -> str:
        return super().message_of(QueryFailed(message) if (message := getattr(error, "message", "")) else error)

    def _cursor(self, session: Session, zone: str = "", scan_limit: int | None = None) -> Any:
        from trino.dbapi import Connection

        given = self._arguments
        limits = {"query_max_run_time": f"{math.ceil(session.seconds + GRACE_SECONDS)}s"}
        limits |= {"query_max_scan_physical_bytes": f"{scan_limit}B"} if scan_limit else {}
        own = {
            "session_properties": given.get("session_properties", {}) | limits,
            "client_tags": [*given.get("client_tags", ()), *session.tag.text.split()],
            "timezone": zone or given.get("timezone"),
            "http_session": session.connection,
        }
        return Connection(**given | own).cursor()

    def _auth(self) -> Any:
        from trino import auth

        options = self.options
        if "externalAuthentication" in options:
            return auth.OAuth2Authentication()
        if "kerberos" in options:
            return auth.KerberosAuthentication(**_parsed(options["kerberos"]))
        if "cert" in options and "key" in options:
            return auth.CertificateAuthentication(options["cert"], options["key"])
        if source := token_source(self.name, options):
            token: Callable[[], str] = source

            class Renewed(auth.Authentication):
                def set_http_session(self, http_session: Any) -> Any:
                    http_session.headers["Authorization"] = f"Bearer {token()}"  # It is called for each query.
                    return http_session

            return Renewed()
        return auth.BasicAuthentication(self.url.username or "", self.url.password) if self.url.password else None

    def _open(self, session: Session, catalogs: dict[str, None]) -> Iterator[str]:
        """One table of each catalog, if the account could write to it. Nothing is run."""
        from trino.exceptions import TrinoQueryError

        for table in filter(None, (trino_catalog.any_table(self, catalog, self._place) for catalog in catalogs)):
            try:
                plan = (
                    f"{session.tag.comment} EXPLAIN (TYPE VALIDATE) INSERT INTO {table} SELECT * FROM {table} LIMIT 0"
                )
                self.fetch_all(session, plan, None)
            except TrinoQueryError:
                continue
            yield table.replace('"', "")


def _parsed(value: Any) -> Any:
    """In a URL, a list, a table or a switch is written as JSON."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _is_refused(error: Exception) -> bool:
    return str(error).startswith(("error 401", "error 403"))


def _named(value: Any) -> Any:
    """The driver gives a ROW as a tuple, with the names of its fields on the side."""
    if isinstance(value, tuple):
        names = vars(value)["_names"]
        return dict(zip(names, map(_named, value), strict=True)) if all(names) else [*map(_named, value)]
    if isinstance(value, dict):
        return {key: _named(item) for key, item in value.items()}
    return [*map(_named, value)] if isinstance(value, list) else value
