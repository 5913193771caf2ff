"""BigQuery has no read-only mode, so a statement runs only once a dry run has found it to be a SELECT."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from dateutil.relativedelta import relativedelta
from pydantic import ByteSize
from sqlalchemy.engine import URL

from agent.config.databases import DatabaseSettings
from agent.core.errors import AskrowError, OverLimit, QueryFailed, QueryTimeout, SetupError, Unavailable
from agent.database.checked import Statement
from agent.database.cost.limits import GIB, Limits
from agent.database.engines.bigquery.auth import sign_in
from agent.database.engines.bigquery.parameters import bound
from agent.database.engines.cursors import Rows
from agent.database.engines.engine import GRACE_SECONDS, Engine
from agent.database.engines.history import PastQuery
from agent.database.engines.options import is_on
from agent.database.engines.states import TableState
from agent.database.pool.session import Session
from agent.database.schema import Reading, TableId
from agent.database.spelling import nearest

if TYPE_CHECKING:
    from agent.database.engines.bigquery.catalog import Projects

_OPTIONS = """access_token anonymous api_endpoint billing_project_id credentials_base64 credentials_info
    credentials_path destination_encryption_configuration impersonate_service_account labels location
    maximum_bytes_billed priority reservation use_query_cache"""
_OF_SQLALCHEMY = """arraysize clustering_fields create_disposition destination dry_run list_tables_page_size
    schema_update_options user_supplied_client write_disposition"""
"""Options that sqlalchemy-bigquery's URLs may hold. They do nothing here."""
_LEAST_BILLED = 10 * 2**20
"""For each table that a query reads."""
_PAGE_ROWS = 20_000
_SAMPLED_BYTES = 2 * GIB
"""A sample takes whole blocks, of about a gigabyte."""
_BUSY = ("rateLimitExceeded", "jobRateLimitExceeded", "backendError", "jobBackendError", "internalError")
_FOR_AN_OPERATOR = ("accessDenied", "quotaExceeded", "billingNotEnabled", "accessNotConfigured", "authError")
_WRITES = ("bigquery.tables.updateData", "bigquery.tables.update", "bigquery.tables.delete")
_CHECKED_DATASETS = 10
_HISTORY = """
    SELECT query, COUNT(*) AS runs FROM {scope}.INFORMATION_SCHEMA.JOBS
    WHERE creation_time > TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 90 DAY) AND statement_type = 'SELECT'
      AND error_result IS NULL AND NOT EXISTS (SELECT 1 FROM UNNEST(labels) WHERE key = 'app' AND value = 'askrow')
    GROUP BY query ORDER BY runs DESC LIMIT 20000
"""


class _Client(NamedTuple):
    api: Any
    project: str
    """Of the data. Jobs may be billed to another."""

    def close(self) -> None:
        self.api.close()


class BigQuery(Engine):
    dialect = "bigquery"
    install = "bigquery"
    has_catalogs = True
    billing = "bytes"
    limits_scans = True

    def __init__(self, name: str, url: URL, settings: DatabaseSettings) -> None:
        super().__init__(name, url, settings)
        for option in self.options.keys() - {*_OPTIONS.split(), *_OF_SQLALCHEMY.split()}:
            hint = nearest(option, _OPTIONS.split()) or " Remove it."
            raise SetupError(f"The database {name} has the option {option}, which BigQuery does not take.{hint}")
        if not (most := str(self.options.get("maximum_bytes_billed", 0))).isdigit():
            raise SetupError(f"`maximum_bytes_billed` of the database {name} is not a whole number of bytes.")
        if int(most):
            per_query = ByteSize(min(int(most), settings.cost.per_query or int(most)))
            cost = settings.cost.model_copy(update={"per_query": per_query})
            self.settings = settings.model_copy(update={"cost": cost})

    def connect(self, seconds: float) -> _Client:
        from google.api_core.client_info import ClientInfo
        from google.cloud import bigquery

        credentials, their_project = sign_in(self.name, self.options)
        project = self.url.host or their_project or next(iter(self.settings.catalogs), "")
        if not project:
            raise SetupError(f"The URL of the database {self.name} names no project. Write bigquery://PROJECT/DATASET.")
        api = bigquery.Client(
            self.options.get("billing_project_id") or project,
            credentials,
            location=self.options.get("location"),
            client_info=ClientInfo(user_agent="askrow"),  # type: ignore[no-untyped-call]
            client_options={"api_endpoint": self.options.get("api_endpoint")},
        )
        return _Client(api, project)

    def reflect(self, session: Session) -> Reading:
        return self._projects(session).read()

    def states(self) -> Mapping[TableId, TableState]:
        return self.call(lambda session: self._projects(session).states())

    def sample_clause(self, state: TableState, rows: int) -> str:
        share = max(2 * rows / (state.rows or 1), _SAMPLED_BYTES / (state.bytes or 1))
        return f"TABLESAMPLE SYSTEM ({max(100 * share, 1e-6):.6f} PERCENT)" if share < 1 else ""

    def estimate(self, session: Session, statement: Statement) -> int | None:
        session.stream = query = bound(statement, session.limit)
        dry = self._start(session, *query, zone=statement.time_zone, dry_run=True)
        if dry.statement_type != "SELECT":
            raise QueryFailed("BigQuery does not take this for a SELECT, so it was not run.")
        # Of an external table or one with row-level security, it gives a lower bound or nothing.
        accuracy = dry._job_statistics().get("totalBytesProcessedAccuracy", "PRECISE")
        if dry.total_bytes_processed is None or accuracy not in ("PRECISE", "UPPER_BOUND"):
            return None
        return int(max(dry.total_bytes_processed, _LEAST_BILLED * len(dry.referenced_tables)))

    def execute(self, session: Session, statement: Statement) -> Rows:
        if session.stream is None:
            self.estimate(session, statement)
        session.cursor = self._start(session, *session.stream, zone=statement.time_zone, most=session.scan_limit)
        found = self._rows(session, page_size=min(session.limit or _PAGE_ROWS, _PAGE_ROWS))
        # `Row.values` would copy each cell deeply.
        return Rows([field.name for field in found.schema], ([_plain(cell) for cell in row] for row in found))

    def scanned(self, session: Session) -> int | None:
        """A job that failed is free. One that was stopped may be billed in full."""
        job = session.cursor
        if job is None or job.state != "DONE":
            return None
        if job.error_result:
            return None if job.error_result.get("reason") in ("stopped", "timeout") else 0
        billed: int | None = job.total_bytes_billed or job.total_bytes_processed
        return 0 if job.cache_hit else billed

    def interrupt(self, session: Session) -> None:
        if job := session.cursor:
            session.connection.api.cancel_job(job.job_id, job.project, job.location, retry=None, timeout=5)

    def reset(self, session: Session) -> bool:
        if session.cursor and session.cursor.state != "DONE":
            self.interrupt(session)  # Waiting for it failed, and it runs on.
        return True

    def history(self) -> Iterator[PastQuery]:
        from agent.database.engines.bigquery.catalog import quoted

        def read(session: Session) -> list[Any]:
            project = session.connection.project
            return [
                row
                for location in sorted(set(self._datasets(session, project).values()))
                for row in self._select(
                    session, _HISTORY.format(scope=quoted(project, f"region-{location.lower()}")), location
                )
            ]

        try:
            return (PastQuery(text, runs) for text, runs in self.call(read) if text)
        except SetupError as error:
            cure = "Grant the account roles/bigquery.resourceViewer on the project."
            raise SetupError(f"Cannot read the past queries of {self.name}. {cure} {error}") from None

    def account_warnings(self) -> list[str]:
        def powers(session: Session) -> list[str]:
            from google.api_core.exceptions import ClientError

            client, held = session.connection, set()
            for dataset in list(self._datasets(session, client.project))[:_CHECKED_DATASETS]:
                session.step()
                with suppress(ClientError):
                    for table in client.api.list_tables(f"{client.project}.{dataset}", 1, **_limits(session)):
                        allowed = client.api.test_iam_permissions(table, _WRITES, **_limits(session))
                        held |= set(allowed.get("permissions", ()))
            return sorted(held)

        return self.too_powerful(self.call(powers))

    def query_error(self, error: Exception, session: Session) -> AskrowError:
        from google.api_core.exceptions import GoogleAPICallError
        from google.auth.exceptions import GoogleAuthError

        from agent.database.engines.bigquery.catalog import reason

        cause = reason(error)
        if cause == "bytesBilledLimitExceeded":
            return OverLimit()
        if cause == "timeout" or isinstance(error, TimeoutError) or (cause == "stopped" and "timed out" in str(error)):
            return QueryTimeout("BigQuery stopped the query at its time limit. Ask something narrower.")
        # The account may lack one table or a tagged column, and another query may do without it.
        lacks_data = cause == "accessDenied" and "bigquery.jobs.create" not in str(error)
        is_the_querys = isinstance(error, GoogleAPICallError) and error.code != 401 and bool(cause)
        if lacks_data or (is_the_querys and cause not in (*_BUSY, *_FOR_AN_OPERATOR)):
            return super().query_error(error, session)
        if isinstance(error, ValueError | OverflowError) and not isinstance(error, GoogleAuthError | OSError):
            return super().query_error(error, session)
        return self.connection_error(error)

    def connection_error(self, error: Exception) -> AskrowError:
        if isinstance(error, AskrowError | ImportError):
            return super().connection_error(error)
        from google.api_core.exceptions import ClientError
        from google.auth.exceptions import GoogleAuthError, TransportError

        from agent.database.engines.bigquery.catalog import reason

        error = getattr(error, "cause", None) or error
        said = f"the database {self.name}: {self.message_of(error)}"
        if isinstance(error, GoogleAuthError) and not (isinstance(error, TransportError) or error.retryable):
            return SetupError(f"Cannot sign in to {said} Give it `credentials_path`, or default credentials.")
        if isinstance(error, ClientError) and reason(error) not in _BUSY and error.code != 429:
            return SetupError(f"Cannot use {said} Check the project in its URL, and the account's roles and quotas.")
        if isinstance(error, ValueError | TypeError) and not isinstance(error, OSError):
            return super().connection_error(error)
        return Unavailable(f"Cannot reach {said} Try again in a moment.")

    def message_of(self, error: BaseException) -> str:
        """Without the address and the job, which Google puts around it."""
        told = (each.get("message") for each in getattr(error, "errors", ()) if isinstance(each, dict))
        return super().message_of(Exception(next(filter(None, told), None) or str(error) or type(error).__name__))

    def _start(
        self,
        session: Session,
        sql: str,
        parameters: list[Any],
        *,
        zone: str = "",
        most: int | None = None,
        dry_run: bool = False,
        location: str | None = None,
    ) -> Any:
        from google.cloud import bigquery

        options, labels = self.options, self.options.get("labels", {})
        if isinstance(labels, str):
            labels = dict(pair.strip().partition(":")[::2] for pair in labels.split(","))
        job = bigquery.QueryJobConfig(
            dry_run=dry_run,
            query_parameters=parameters,
            labels=labels | session.tag.labels,
            job_timeout_ms=math.ceil(1000 * (session.seconds + GRACE_SECONDS)),
            # A cached result would be estimated at nothing, and may be gone when the query runs.
            use_query_cache=is_on(options.get("use_query_cache", True)) and not dry_run,
            connection_properties=[bigquery.ConnectionProperty("time_zone", zone)] if zone else [],
        )
        if most:
            job.maximum_bytes_billed = most
        if key := options.get("destination_encryption_configuration"):
            job.destination_encryption_configuration = bigquery.EncryptionConfiguration(key)
        for name in options.keys() & {"priority", "reservation"}:
            setattr(job, name, options[name])
        # A failed job is not started again, which would be billed again.
        return session.connection.api.query(sql, job, location=location, job_retry=None, **_limits(session))

    def _rows(self, session: Session, page_size: int | None = None) -> Any:
        return session.cursor.result(page_size=page_size, job_retry=None, **_limits(session))

    def _select(self, session: Session, sql: str, location: str | None) -> list[Any]:
        session.step()
        most = Limits.of(self.settings.cost, bills_bytes=True).query
        session.cursor = self._start(session, sql, [], most=most and max(most, 2 * GIB), location=location)
        return [tuple(row) for row in self._rows(session)]

    def _datasets(self, session: Session, project: str) -> dict[str, str]:
        """Each with its location. Hidden ones, which hold cached results, are not listed."""
        session.step()
        listed = session.connection.api.list_datasets(project, page_size=1000, **_limits(session))
        found = {each.dataset_id: each._properties.get("location", "") for each in listed}
        wanted = self.options.get("location", "").casefold()
        return {name: place for name, place in found.items() if not (wanted and place) or place.casefold() == wanted}

    def _projects(self, session: Session) -> "Projects":
        from agent.database.engines.bigquery.catalog import Projects

        projects = dict.fromkeys((session.connection.project, *self.settings.catalogs))
        datasets = {project: self._datasets(session, project) for project in projects}
        return Projects(self.name, self.settings, partial(self._select, session), datasets, self.url.database or "")


def _limits(session: Session) -> dict[str, Any]:
    """Left to itself, the client tries for ten minutes."""
    from google.cloud.bigquery import DEFAULT_RETRY

    retry = DEFAULT_RETRY.with_timeout(min(session.seconds / 2, 10)).with_delay(initial=0.25)
    return {"retry": retry, "timeout": session.seconds + 2 * GRACE_SECONDS}


def _plain(cell: Any) -> Any:
    """An INTERVAL with no months is a length of time."""
    if isinstance(cell, relativedelta) and not (cell.years or cell.months):
        return timedelta(cell.days, cell.seconds, cell.microseconds, minutes=cell.minutes, hours=cell.hours)
    return cell
