"""What is particular to Trino. It needs the `tpch` catalog beside the URL's."""

import pytest

from agent.core.errors import OverLimit, Restricted, SetupError
from agent.database.rights import Rights
from agent.database.schema import TableId
from tests.support import warehouses

pytestmark = pytest.mark.skipif("trino" not in warehouses.URLS, reason="needs ASKROW_TEST_TRINO_URL")
ANYONE = Rights()


@pytest.fixture(scope="module")
def admin(scratch):
    admin = scratch("trino")
    admin.send(
        "CREATE TABLE nation (id bigint COMMENT 'As in TPC-H', boss row(name varchar, ages array(integer)), "
        "sizes map(varchar, integer)) COMMENT 'Our markets'",
        "INSERT INTO nation VALUES (7, ROW('Ana', ARRAY[30]), MAP(ARRAY['s'], ARRAY[1]))",
        "CREATE VIEW balances AS SELECT name, acctbal AS balance FROM tpch.tiny.customer",
    )
    return admin


@pytest.fixture(scope="module")
def database(admin):
    # The first query of tpch waits for it to make 300 MB of text.
    return admin.open(catalogs=["tpch"], schemas=[*admin.settings["schemas"], "tpch.tiny"], timeout_seconds=200)


def rows(database, sql, rights=ANYONE):
    return list(database.query(sql, rights).rows)


def test_nested_values_and_comments_come_whole(database):
    nation = database.schema(ANYONE).by_id[TableId("db", "", "nation")]
    assert (nation.comment, nation.columns[0].comment) == ("Our markets", "As in TPC-H")
    assert [column.kind for column in nation.columns] == ["integer", "other", "other"]
    assert rows(database, "SELECT * FROM nation") == [(7, {"name": "Ana", "ages": [30]}, {"s": 1})]


def test_a_column_is_listed_once_however_many_schemas_are_read(admin, scratch):
    other = scratch("trino")
    other.send("CREATE TABLE apart (n integer)")
    database = admin.open(schemas=[*admin.settings["schemas"], *other.settings["schemas"]])
    nation = database.schema(ANYONE).by_id[TableId("db", "", "nation")]
    assert [column.name for column in nation.columns] == ["id", "boss", "sizes"]


def test_two_catalogs_are_joined_under_the_rules_of_both(database):
    sql = (
        "SELECT t.name, count(*) FROM nation n JOIN tpch.tiny.nation t ON t.nationkey = id "
        "JOIN customer c ON c.nationkey = id GROUP BY 1"
    )
    assert rows(database, sql) == [("GERMANY", 57)]
    assert rows(database, sql, Rights(rows=(("tpch.tiny.customer", "custkey < 0"),))) == []
    with pytest.raises(Restricted, match=r"comes from tpch.tiny.customer.acctbal"):
        rows(database, "SELECT balance FROM balances", Rights(hide=("customer.acctbal",)))


def test_history_marks_askrows_own_queries(admin, database):
    rows(database, "SELECT id AS ours FROM nation")
    admin.send("SELECT id AS theirs FROM nation")
    own = {word: query.own for query in database.history() for word in ("ours", "theirs") if f"AS {word}" in query.text}
    assert own == {"ours": True, "theirs": False}


def test_an_account_that_can_write_is_warned_of_and_nothing_is_written(admin):
    [warning] = admin.open().account_warnings()
    assert "it can write to" in warning
    assert admin.send("SELECT count(*) FROM nation") == [(1,)]


def test_a_wrong_catalog_is_named(admin):
    with pytest.raises(SetupError, match="Did you mean tpch"):
        admin.open(catalogs=["tpc"]).schema(ANYONE)


def test_a_lake_tells_its_partitions_and_stops_a_query_that_scans_too_much(admin):
    if ("hive",) not in admin.send("SHOW CATALOGS"):
        pytest.skip("needs a catalog named hive")
    [schema] = admin.settings["schemas"]
    admin.send(
        f"CREATE SCHEMA hive.{schema}",
        f"CREATE TABLE hive.{schema}.events WITH (partitioned_by = ARRAY['kind']) AS "
        "SELECT comment, returnflag AS kind FROM tpch.tiny.lineitem",
    )
    try:
        database = admin.open(catalogs=["hive"], cost={"per_query": "10 kB"})
        assert [one.partitioned_by for one in database.schema(ANYONE).tables if one.id.catalog] == [("kind",)]
        with pytest.raises(OverLimit):
            slow = "SELECT max(length(a.comment || b.comment)) FROM events a, events b"
            database.run(database.check(slow, ANYONE))
    finally:
        admin.send(f"DROP TABLE hive.{schema}.events", f"DROP SCHEMA hive.{schema}")
