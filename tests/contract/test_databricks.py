"""What is particular to Databricks' SQL. tests/agent/database/test_lakes_on_the_wire.py has its sign-in."""

from datetime import datetime

import pytest

from agent.core.errors import Restricted
from agent.database.rights import Rights
from agent.database.schema import TableId
from tests.support import warehouses

pytestmark = pytest.mark.skipif("databricks" not in warehouses.URLS, reason="needs ASKROW_TEST_DATABRICKS_URL")
ANYONE = Rights()


@pytest.fixture(scope="module")
def database(scratch):
    admin = scratch("databricks")
    admin.send(
        "CREATE TABLE shops (boss STRUCT<name: STRING, ages: ARRAY<INT>> COMMENT 'Who runs it', "
        "sizes MAP<STRING, INT>, "
        "logo BINARY, opened TIMESTAMP_NTZ, rent INT, town STRING) PARTITIONED BY (town) COMMENT 'Our shops'",
        "INSERT INTO shops SELECT named_struct('name', 'Ana', 'ages', array(30)), map('s', 1), X'01', "
        "TIMESTAMP_NTZ '2025-01-02 03:04:05', 5, 'Oslo'",
        "CREATE VIEW costs AS SELECT town,\n  rent * 12 AS yearly\nFROM shops",
    )
    return admin.open()


def test_nested_values_comments_and_partitions_come_whole(database):
    shops = database.schema(ANYONE).by_id[TableId("db", "", "shops")]
    assert (shops.comment, shops.columns[0].comment, shops.partitioned_by) == ("Our shops", "Who runs it", ("town",))
    assert [column.kind for column in shops.columns] == ["other", "other", "binary", "timestamp", "integer", "text"]
    assert database.query("SELECT * FROM shops", ANYONE).rows == (
        ({"name": "Ana", "ages": [30]}, {"s": 1}, b"\x01", datetime(2025, 1, 2, 3, 4, 5), 5, "Oslo"),
    )


def test_a_view_of_another_owner_follows_its_table(database):
    role = Rights(hide=("shops.rent",))
    assert database.query("SELECT town FROM costs", role).rows == (("Oslo",),)
    with pytest.raises(Restricted, match=r"comes from shops.rent"):
        database.query("SELECT yearly FROM costs", role)


def test_an_account_is_warned_of_only_if_it_owns_tables(database):
    owned = database.guard.catalog.default_catalog != "spark_catalog"  # There, all are somebody else's.
    assert ["owns tables" in warning for warning in database.account_warnings()] == [True] * owned
