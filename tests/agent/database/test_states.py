"""What each engine tells of its tables without scanning them."""

import pytest

from agent.config.databases import DatabaseSettings
from agent.core.errors import Unavailable
from agent.database.engines.opening import open_engine
from agent.database.schema import TableId
from tests.support.conditions import eventually

ORDERS = TableId("db", "", "orders")


@pytest.mark.parametrize("kind", ["sqlite", "duckdb", "postgresql", "mysql"])
def test_markers_change_with_the_rows_and_with_the_columns(scratch, kind):
    server = scratch(kind)
    server.execute("CREATE TABLE orders (status VARCHAR(9))")
    engine = open_engine("db", DatabaseSettings(url=server.url))
    rows, columns = eventually(lambda: engine.states()[ORDERS].marker), engine.schema_marker()
    assert (engine.states()[ORDERS].marker, engine.schema_marker()) == (rows, columns)

    server.execute("INSERT INTO orders VALUES ('placed')")
    eventually(lambda: engine.states()[ORDERS].marker != rows)
    server.execute("ALTER TABLE orders RENAME COLUMN status TO stage")
    assert engine.schema_marker() != columns


@pytest.mark.parametrize("sql", ["SELECT no_such_column", "SELECT 'db', 'orders', SLEEP(4)"])
def test_mysql_is_unavailable_when_its_catalog_fails_or_hangs(scratch, monkeypatch, sql):
    monkeypatch.setattr("agent.database.engines.mysql._STATES", sql)
    engine = open_engine("db", DatabaseSettings(url=scratch("mysql").url, timeout_seconds=1))
    with pytest.raises(Unavailable, match=r"no_such_column|did not answer"):
        engine.states()
