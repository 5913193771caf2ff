"""An empty database that tests write to, with an administrator's account."""

from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial

import sqlglot

from tests.support.conditions import eventually

_RUNNING = {
    "postgresql": "SELECT query FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid() "
    "AND datname = current_database() AND backend_type = 'client backend'",
    "mysql": "SELECT info FROM information_schema.processlist "
    "WHERE info IS NOT NULL AND id <> connection_id() AND db = database()",
}


@dataclass
class Scratch:
    engine: str
    url: str
    server: object = None

    settings = {}
    """What its entry in askrow.toml needs beside the URL."""
    lacks = frozenset()
    """What the contract suite must not expect of it, such as `keys`, `unique`, `recursion` or `cancel`."""
    short_seconds = 0.2
    """A time limit that is long enough for a query to start."""

    @property
    def dialect(self):
        return self.open().dialect

    def execute(self, *statements):
        """Run statements outside Askrow and commit them. Gives the rows of the last."""
        with self._cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def write(self, *statements):
        """The same, for statements that are written for PostgreSQL."""
        dialect = self.dialect
        if dialect != "sqlite":
            statements = [sqlglot.transpile(sql, read="postgres", write=dialect)[0] for sql in statements]
        return self.execute(*statements)

    def running(self):
        """The queries that the server is running for others. None if it cannot tell."""
        return [sql for (sql,) in self.execute(_RUNNING[self.engine])] if self.engine in _RUNNING else None

    def open(self, name="db", **settings):
        from agent.config.databases import DatabaseSettings
        from agent.database.database import Database

        return Database(name, DatabaseSettings(url=self.url, **{**self.settings, **settings}))

    @contextmanager
    def _cursor(self):
        if self.engine == "duckdb":
            with eventually(partial(_unless_locked, self.url.removeprefix("duckdb:///"))) as connection:
                yield connection
            return
        engine = _engine(self.url, own_mysql=self.engine == "mysql")
        with engine.connect() as connection, closing(connection.connection.cursor()) as cursor:
            yield cursor


def _unless_locked(path):
    """A worker locks a DuckDB file's writer out while it reads, which it also does in the background."""
    import duckdb

    try:
        return duckdb.connect(path)
    except duckdb.IOException as error:
        if "Conflicting lock" not in str(error):
            raise
        return None


@lru_cache(maxsize=16)
def _engine(url, own_mysql):
    """It keeps no connection, only what it has learned of the server. Setting up TLS takes longer than a statement."""
    import sqlalchemy

    return sqlalchemy.create_engine(
        url.replace("mysql://", "mysql+pymysql://"),
        poolclass=sqlalchemy.NullPool,
        isolation_level="AUTOCOMMIT",
        connect_args={"ssl_disabled": True} if own_mysql else {},
    )
