"""An engine that connects, and reads its schema, through a SQLAlchemy dialect."""

import os
from collections.abc import Iterable
from typing import Any, ClassVar

import sqlalchemy
from sqlalchemy.engine import URL
from sqlalchemy.pool import NullPool, StaticPool

from agent.config.databases import DatabaseSettings
from agent.database.engines.engine import Engine
from agent.database.engines.options import revealed
from agent.database.engines.reflection import reflect
from agent.database.pool.session import Session
from agent.database.schema import Reading


class AlchemyEngine(Engine):
    under_views: ClassVar[bool] = False
    """Whether it is quick enough to read further schemas for the sake of the views that read them."""

    def __init__(self, name: str, url: URL, settings: DatabaseSettings) -> None:
        super().__init__(name, url, settings)
        self._by_process: dict[int, sqlalchemy.Engine] = {}
        self._compiled: dict[Any, Any] = {}

    @property
    def alchemy(self) -> sqlalchemy.Engine:
        """This process's, as some dialects keep a client with open sockets."""
        if (process := os.getpid()) not in self._by_process:
            made = sqlalchemy.create_engine(self.url, poolclass=NullPool, connect_args=self.connect_arguments())
            self._by_process.setdefault(process, made)
        return self._by_process[process]

    def connect_arguments(self) -> dict[str, Any]:
        """Those beside the URL's."""
        return dict(revealed(self.settings.options))

    def reserved_words(self) -> Iterable[str]:
        return self.url.get_dialect()().identifier_preparer.reserved_words

    def connect(self, seconds: float) -> Any:
        pooled = self.alchemy.raw_connection()
        connection = pooled.dbapi_connection
        pooled.detach()
        return connection

    def reflect(self, session: Session) -> Reading:
        borrowed = sqlalchemy.Engine(StaticPool(lambda: session.connection), self.alchemy.dialect, self.url)

        @sqlalchemy.event.listens_for(borrowed, "before_cursor_execute")
        def step(_: object, cursor: Any, *rest: object) -> None:
            session.step()
            session.cursor = cursor

        with borrowed.connect().execution_options(compiled_cache=self._compiled) as connection:
            return reflect(
                connection,
                self.name,
                self.settings.schemas,
                self.dialect,
                under_views=self.under_views,
            )

    def is_lost(self, error: Any, session: Session) -> bool:
        return self.alchemy.dialect.is_disconnect(error, session.connection, session.cursor)
