"""What every engine does. The defaults go through SQLAlchemy and the Python database API."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import sqlalchemy
from sqlalchemy.engine import URL
from sqlalchemy.pool import NullPool

from agent.config.databases import DatabaseSettings
from agent.core.errors import AskrowError, QueryFailed, SchemaChanged, SetupError, Unavailable
from agent.database.checked import Statement
from agent.database.engines.history import PastQuery
from agent.database.engines.reflection import Reading, reflect
from agent.database.engines.states import TableState
from agent.database.schema import Table, TableId

CONNECT_SECONDS = 10
GRACE_SECONDS = 1
"""The server's own timeout is this much later than ours. It is for when this process has died."""

_MARKS = {"named": ":{name}", "pyformat": "%({name})s", "format": "%s", "qmark": "?", "numeric": ":{number}"}
_WRONG_SETUP = re.compile(
    r"(?i)authentication|password|access denied|login failed|does not exist|unknown database|pg_hba|invalid|"
    r"permission denied|not permitted|unexpected keyword|certificate|does not support ssl"
)


@dataclass
class Session:
    """One connection, for one statement."""

    connection: Any
    seconds: float
    limit: int | None
    """How many rows may be read."""
    cursor: Any = None
    stream: Any = None
    """Rows on their way from the server, where a driver keeps those apart from the cursor."""


class Engine(ABC):
    dialect: str
    """sqlglot's name for it."""
    install: ClassVar[str] = ""
    """The extra of Askrow that has its driver."""
    every_schema: ClassVar[bool] = True
    """Whether schemas other than the default one are read unasked."""
    has_catalogs: ClassVar[bool] = False
    """Whether it reads the `catalogs` of settings."""
    under_views: ClassVar[bool] = False
    """Whether it is quick enough to read further schemas for the sake of the views that read them."""

    def __init__(self, name: str, url: URL, settings: DatabaseSettings) -> None:
        self.name = name
        self.url = url
        self.settings = settings

    @cached_property
    def alchemy(self) -> sqlalchemy.Engine:
        return sqlalchemy.create_engine(self.url, poolclass=NullPool, connect_args=self.connect_arguments())

    def connect_arguments(self) -> dict[str, Any]:
        return {}

    def reserved_words(self) -> Iterable[str]:
        return self.url.get_dialect()().identifier_preparer.reserved_words

    def open(self, seconds: float) -> Any:
        """A new connection of the driver's. Raises SetupError or Unavailable."""
        try:
            return self.connect(seconds)
        except Exception as error:
            raise self.unreachable(error) from None

    def connect(self, seconds: float) -> Any:
        pooled = self.alchemy.raw_connection()
        connection = pooled.dbapi_connection
        pooled.detach()
        return connection

    def kept_open(self) -> AbstractContextManager[object]:
        """Around many queries in a row, for an engine that is slow to open."""
        return nullcontext()

    def read(self) -> Reading:
        try:
            return self.reflect()
        except Exception as error:
            raise self.unreachable(error) from None

    def reflect(self) -> Reading:
        with self.alchemy.connect() as connection:
            schemas = self.settings.schemas
            return reflect(
                connection,
                self.name,
                schemas,
                self.dialect,
                every_schema=self.every_schema,
                under_views=self.under_views,
            )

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
    def execute(self, session: Session, statement: Statement) -> Iterator[Any]:
        """Make the session read-only, set its time limit, and start the statement on `session.cursor`."""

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

    def release(self, session: Session) -> None:
        """Nothing is ever committed."""
        session.connection.close()

    def account_warnings(self) -> list[str]:
        return []

    def history(self) -> Iterable[PastQuery] | None:
        """The queries that the server remembers. None if it keeps none. A SetupError says how to switch them on."""
        return None

    def ask(self, sql: str) -> list[Any]:
        """The rows of one of the engine's own queries about the server."""
        with closing(self.open(self.settings.timeout_seconds)) as connection:
            try:
                cursor = connection.cursor()
                cursor.execute(sql)
                return list(cursor.fetchall())
            except Exception as error:
                raise self.unreachable(error) from None

    def failure(self, error: Exception, session: Session) -> AskrowError:
        """What a statement's error means."""
        if self.is_lost(error, session):
            return Unavailable(f"The connection to the database {self.name} was lost. Try again in a moment.")
        return QueryFailed(f"The database rejected the query: {self.words(error)}")

    def is_lost(self, error: Any, session: Session) -> bool:
        return self.alchemy.dialect.is_disconnect(error, session.connection, session.cursor)

    def unreachable(self, error: Exception) -> AskrowError:
        """What an error in connecting means."""
        if isinstance(error, AskrowError):
            return error
        if isinstance(error, ImportError):
            cure = f"Install Askrow with its extra, as askrow[{self.install}] or askrow[all]."
            return SetupError(
                f"The database {self.name} needs a driver. {cure if self.install else beside(error.name)}"
            )
        cause = self.words(getattr(error, "orig", None) or error)
        if self.url.password:
            cause = re.sub(rf"(?<!\w){re.escape(str(self.url.password))}(?!\w)", "***", cause)
        if _WRONG_SETUP.search(cause) or isinstance(error, TypeError | ValueError):
            return SetupError(
                f"Cannot connect to the database {self.name}: {cause} "
                "Check the user, password, database name and options in its URL."
            )
        return Unavailable(
            f"Cannot reach the database {self.name}: {cause} Check that it runs, and the host and port in its URL."
        )

    def words(self, error: BaseException) -> str:
        """The driver's message, as one short sentence."""
        line = (str(error).strip() or type(error).__name__).splitlines()[0]
        return line[:400].rstrip(". ") + "."

    def too_powerful(self, powers: Iterable[str]) -> list[str]:
        listed = ", ".join(powers)
        cure = "Askrow sends only checked queries, but give it an account that can only SELECT."
        return [f"The account for the database {self.name} can do more than read: {listed}. {cure}"] if listed else []


def beside(package: str | None) -> str:
    """Askrow is usually installed as a tool, where a plain `pip install` would not reach it."""
    return f"Install {package} beside Askrow: add `--with '{package}'` to `uv tool install`, or use `pipx inject`."


def arguments(statement: Statement, paramstyle: str, values: Mapping[str, Any] | None = None) -> tuple[Any, ...]:
    """For `cursor.execute`. With no parameters the SQL goes alone, so that `%` is just a character."""
    if len(statement.pieces) == 1:
        return statement.pieces
    values = statement.values if values is None else values
    mark = _MARKS.get(paramstyle, paramstyle)
    percent = "%%" if "%" in mark else "%"
    sql = "".join(
        mark.format(name=piece, number=at // 2 + 1) if at % 2 else piece.replace("%", percent)
        for at, piece in enumerate(statement.pieces)
    )
    return sql, dict(values) if "{name}" in mark else [values[name] for name in statement.pieces[1::2]]


def fetch(cursor: Any) -> Iterator[Any]:
    """One row at a time, so that the cap on bytes sees each before the next is made."""
    while (row := cursor.fetchone()) is not None:
        yield row
