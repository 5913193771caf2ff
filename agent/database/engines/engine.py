"""What every engine does. It needs no SQLAlchemy dialect, and only its defaults expect the Python database API."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from sqlalchemy.engine import URL
from sqlalchemy.sql.compiler import RESERVED_WORDS
from sqlglot.dialects.dialect import Dialect

from agent.config.databases import DatabaseSettings
from agent.core.errors import AskrowError, QueryFailed, SchemaChanged, SetupError, Unavailable
from agent.core.secrets import remember, without_secrets
from agent.database.checked import Statement
from agent.database.engines.cursors import Rows
from agent.database.engines.history import PastQuery
from agent.database.engines.options import revealed, secrets_of
from agent.database.engines.states import TableState
from agent.database.pool.lease import current_lease
from agent.database.pool.patience import Patience
from agent.database.pool.pool import Pool
from agent.database.pool.session import Session
from agent.database.schema import Reading, Table, TableId

T = TypeVar("T")

CONNECT_SECONDS = 10
GRACE_SECONDS = 1
"""The server's own timeout is this much later than ours. It is for when this process has died."""
_LEAST_WAIT_SECONDS = 2
_BACKGROUND_SECONDS = 300
"""For one of the engine's own queries that nobody waits for, such as for all the columns of a large warehouse."""

_WRONG_SETUP = re.compile(
    r"(?i)authentication|password|access denied|login failed|does not exist|unknown database|pg_hba|invalid|"
    r"permission denied|not permitted|unexpected keyword|certificate|does not support ssl"
)


class Engine(ABC):
    """The pool calls it on the connection's own thread, where it may block: the caller waits with a deadline."""

    dialect: str
    """sqlglot's name for it."""
    install: ClassVar[str] = ""
    """The extra of Askrow that has its driver."""
    embedded: ClassVar[bool] = False
    """Whether it reads a file in this process."""
    has_catalogs: ClassVar[bool] = False
    """Whether it reads the `catalogs` of settings."""
    billing: Literal["bytes", "time", ""] = ""
    """What its vendor charges for, if using it costs money."""
    limits_scans: ClassVar[bool] = False
    """Whether it has `estimate`, or obeys `Session.scan_limit`. At that limit, `query_error` gives OverLimit."""
    home: Path | None = None
    """Where it may keep files."""

    def __init__(self, name: str, url: URL, settings: DatabaseSettings) -> None:
        self.name = name
        self.url = url
        self.settings = settings
        self.options: dict[str, Any] = {**url.query, **revealed(settings.options)}
        self.wait_seconds = max(settings.timeout_seconds, _LEAST_WAIT_SECONDS)
        self._secrets = secrets_of(url, self.options)
        self._pools: dict[int, Pool] = {}
        remember(self._secrets)

    @property
    def pool(self) -> Pool:
        """This process's. A fork gets a new one."""
        process = os.getpid()
        return self._pools.get(process) or self._pools.setdefault(process, Pool(self, self.settings.max_connections))

    def reserved_words(self) -> Iterable[str]:
        return {*RESERVED_WORDS, *Dialect.get_or_raise(self.dialect).generator_class.RESERVED_KEYWORDS}

    def open(self, seconds: float) -> Any:
        """A new connection, outside the pool. Raises SetupError or Unavailable."""
        try:
            return self.connect(seconds)
        except Exception as error:
            raise self.connection_error(error) from None

    @abstractmethod
    def connect(self, seconds: float) -> Any:
        """A connection or a client. Many queries may use it in turn, so it holds nothing of any one."""

    def ping(self, connection: Any) -> None:  # noqa: B027 (a client that speaks HTTP needs none)
        """Before a connection is used again. Raises if it no longer works."""

    def kept_open(self) -> AbstractContextManager[object]:
        """Around many queries in a row, for an engine that is slow to open."""
        return nullcontext()

    def read(self) -> Reading:
        return self.call(self.reflect)

    def schema_marker(self) -> str:
        """Another after a table or column is made, changed or dropped. Empty unless that is free and quick to tell."""
        return ""

    def states(self) -> Mapping[TableId, TableState]:
        """Of the stored tables, from the catalog, in a number of round trips that does not grow with them."""
        return {}

    def asleep(self) -> bool:
        """Whether a query would start a warehouse that is suspended. Asking must cost nothing, and wake nothing."""
        return False

    def sample_clause(self, state: TableState, rows: int) -> str:
        """What follows a stored table's name so that little more than `rows` are read. Empty where LIMIT does that."""
        return ""

    @abstractmethod
    def reflect(self, session: Session) -> Reading:
        """Read the schema. `ask` uses this same session."""

    @abstractmethod
    def execute(self, session: Session, statement: Statement) -> Rows:
        """Make the session read-only, give it its time limit, zone and tag, and start the statement."""

    def estimate(self, session: Session, statement: Statement) -> int | None:
        """The most bytes that the statement would scan, without running it. None if the server cannot tell."""
        return None

    def scanned(self, session: Session) -> int | None:
        """The bytes that the statement was billed for, or read. On the caller's thread, so with no round trip."""
        return None

    def expect(self, session: Session, statement: Statement) -> None:
        """For `execute` to call. Raises SchemaChanged if a table is not what the statement was checked against."""
        if statement.expects and not self.are_unchanged(session.connection, statement.expects):
            raise SchemaChanged("The schema changed while the query was on its way. Run it again.")

    def are_unchanged(self, connection: Any, tables: Sequence[Table]) -> bool:
        """An engine that cannot tell cheaply goes by the schema as it was last read."""
        return True

    @abstractmethod
    def interrupt(self, session: Session) -> None:
        """Stop the statement on the server. Called from another thread."""

    def reset(self, session: Session) -> bool:
        """After any use that was not interrupted: leave nothing of it, and say so. Or else the connection is closed."""
        return False

    def close(self, session: Session) -> None:
        """Nothing is ever committed."""
        session.connection.close()

    def sever(self, connection: Any) -> None:  # noqa: B027 (not every driver shows its socket)
        """From another thread, and without blocking: end a call that the server does not answer."""

    def account_warnings(self) -> list[str]:
        return []

    def history(self) -> Iterable[PastQuery] | None:
        """The queries that the server remembers. None if it keeps none. A SetupError says how to switch them on."""
        return None

    def ask(self, sql: str, parameters: Any = None) -> list[Any]:
        """The rows of one of the engine's own queries about the server."""
        return self.call(lambda session: self.fetch_all(session, f"{session.tag.comment} {sql}", parameters))

    def ask_if_allowed(self, sql: str) -> list[Any]:
        """No rows if the server lacks the view, or the account the right to it. A lost connection is still an error."""

        def work(session: Session) -> list[Any]:
            try:
                return self.ask(sql)
            except (SetupError, Unavailable):
                session.step()
                self.ping(session.connection)
                return []

        return self.call(work)

    def fetch_all(self, session: Session, sql: str, parameters: Any) -> list[Any]:
        outer, session.cursor = session.cursor, session.connection.cursor()
        try:
            session.cursor.execute(sql, *([] if parameters is None else [parameters]))
            return list(session.cursor.fetchall())
        finally:
            cursor, session.cursor = session.cursor, outer
            cursor.close()

    def call(self, work: Callable[[Session], T]) -> T:
        """Any use of the driver but a checked statement, with a deadline. Raises SetupError or Unavailable."""

        def explained(session: Session) -> T:
            session.step()
            try:
                return work(session)
            except Exception as error:
                raise self.connection_error(error) from None

        if (held := current_lease.get()) and held.driver is self:
            return explained(held.session)
        patience, wanted = Patience(), Session(None, self.wait_seconds, None)
        if wanted.tag.background:
            wanted.seconds = max(wanted.seconds, _BACKGROUND_SECONDS)
        with self.pool.lease(wanted, patience, self.wait_seconds) as lease:
            future = lease.submit(lambda: explained(lease.session))
            if not patience.wait(future, lambda: lease.session.began + wanted.seconds):
                raise Unavailable(
                    f"The database {self.name} did not answer in {wanted.seconds:.3g} seconds. "
                    "Try again in a moment, or have its `timeout_seconds` raised."
                )
            return future.result()

    def query_error(self, error: Exception, session: Session) -> AskrowError:
        """What a statement's error means."""
        if self.is_lost(error, session):
            return Unavailable(f"The connection to the database {self.name} was lost. Try again in a moment.")
        return QueryFailed(f"The database rejected the query: {self.message_of(error)}")

    def is_lost(self, error: Any, session: Session) -> bool:
        return isinstance(error, ConnectionError)

    def connection_error(self, error: Exception) -> AskrowError:
        """What an error in connecting means."""
        if isinstance(error, AskrowError):
            return error
        if isinstance(error, ImportError):
            cure = f"Install Askrow with its extra, as askrow[{self.install}] or askrow[all]."
            return SetupError(
                f"The database {self.name} needs a driver. {cure if self.install else beside(error.name)}"
            )
        cause = without_secrets(self.message_of(getattr(error, "orig", None) or error), self._secrets)
        if _WRONG_SETUP.search(cause) or isinstance(error, TypeError | ValueError):
            return SetupError(
                f"Cannot connect to the database {self.name}: {cause} "
                "Check the user, password and database name in its URL, and its options."
            )
        return Unavailable(
            f"Cannot reach the database {self.name}: {cause} Check that it runs, and the host and port in its URL."
        )

    def own_query_failed(self, error: Exception, *, is_denied: bool) -> AskrowError:
        """For `connection_error`, where the server did answer."""
        if is_denied:
            return SetupError(f"The account for the database {self.name} lacks a grant: {self.message_of(error)}")
        return Unavailable(f"The database {self.name} failed to describe itself: {self.message_of(error)}")

    def message_of(self, error: BaseException) -> str:
        """The driver's message, as one short sentence."""
        line = (without_secrets(str(error)).strip() or type(error).__name__).splitlines()[0]
        return line[:400].rstrip(". ") + "."

    def too_powerful(self, powers: Iterable[str]) -> list[str]:
        listed = ", ".join(powers)
        cure = "Askrow sends only checked queries, but give it an account that can only SELECT."
        return [f"The account for the database {self.name} can do more than read: {listed}. {cure}"] if listed else []


def beside(package: str | None) -> str:
    """Askrow is usually installed as a tool, where a plain `pip install` would not reach it."""
    return f"Install {package} beside Askrow: add `--with '{package}'` to `uv tool install`, or use `pipx inject`."
