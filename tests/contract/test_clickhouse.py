"""What is particular to ClickHouse. docs/databases.md says how to run it."""

from datetime import date
from decimal import Decimal
from functools import partial

import pytest
from sqlalchemy import make_url

from agent.core.errors import OverLimit, QueryFailed, Restricted, SchemaChanged, SetupError
from agent.database.engines.opening import open_engine
from agent.database.rights import Rights
from agent.database.schema import TableId
from tests.support import warehouses

pytestmark = pytest.mark.skipif("clickhouse" not in warehouses.URLS, reason="needs ASKROW_TEST_CLICKHOUSE_URL")
ANYONE = Rights()


@pytest.fixture(scope="module")
def admin(scratch):
    admin = scratch("clickhouse")
    admin.send(
        """CREATE TABLE orders (
            id UInt64, day Date, town LowCardinality(Nullable(String)) COMMENT 'Where to', code FixedString(4),
            fruit Enum8('orange' = 1, 'it\\'s' = 2), price Decimal(9, 2), tags Array(Nullable(String)),
            sizes Map(String, UInt8), buyer Tuple(name String, age UInt8), twice UInt64 MATERIALIZED id * 2
        ) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(day) ORDER BY id COMMENT 'One for each order'""",
        "SYSTEM STOP MERGES orders",
        *["INSERT INTO orders VALUES (1, '2025-01-02', 'Oslo', 'ab', 2, 1.25, ['a'], {'s': 1}, ('Ana', 30))"] * 2,
        "CREATE TABLE refunds (order_id UInt64, amount UInt32) ENGINE = MergeTree ORDER BY order_id",
        "CREATE MATERIALIZED VIEW prices ENGINE = MergeTree ORDER BY id AS SELECT id, price FROM orders",
        "CREATE TABLE many ENGINE = MergeTree ORDER BY n AS SELECT number AS n FROM numbers(1000000)",
    )
    return admin


def rows(database, sql, rights=ANYONE):
    return list(database.query(sql, rights).rows)


def engine_of(admin):
    return open_engine("db", admin.open().settings)


def signed_in(admin, **account):
    """As one of the accounts of tests/contract/servers/clickhouse.py."""
    url = make_url(admin.url)
    if url.password != "secret":
        pytest.skip("needs the accounts of the tests' own server")
    other = type(admin)(admin.engine, url.set(**account).render_as_string(hide_password=False))
    return other.open(**admin.settings)


def test_types_are_unwrapped_and_nested_values_come_whole(admin):
    database = admin.open()
    tables = {table.id.name: table for table in database.schema(ANYONE).tables}
    orders = tables["orders"]
    assert set(tables) == {"orders", "refunds", "prices", "many"}
    kinds = "integer date text text text decimal other other other integer"
    assert [column.kind for column in orders.columns] == kinds.split()
    assert [column.name for column in orders.columns if column.nullable] == ["town"]
    assert orders.column("fruit").labels == ("orange", "it's")
    assert orders.comment.endswith("do not deduplicate. One for each order")
    assert orders.column("town").comment == "Where to"
    assert (orders.primary_key, orders.partitioned_by, orders.clustered_by) == ((), ("day",), ("id",))
    assert rows(database, "SELECT * FROM orders") == [
        (1, date(2025, 1, 2), "Oslo", "ab", "it's", Decimal("1.25"), ["a"], {"s": 1}, {"name": "Ana", "age": 30}, 2)
    ]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT count(*) FROM orders", [(1,)]),
        ("SELECT count(amount), max(amount) FROM orders LEFT JOIN refunds ON order_id = id", [(0, None)]),
        ("SELECT count(*), min(day), avg(id) FROM orders WHERE id = 9", [(0, None, None)]),
        ("SELECT id FROM orders GROUP BY ROLLUP (id) ORDER BY id", [(1,), (None,)]),
        ("SELECT n % 2 FROM many WHERE n < 9 EXCEPT SELECT 0", [(1,)]),
        ("SELECT id FROM orders LIMIT 0", []),
    ],
)
def test_answers_are_those_of_standard_sql(admin, sql, expected):
    assert rows(admin.open(), sql) == expected


def test_an_empty_result_has_its_columns(admin):
    assert admin.open().query("SELECT id AS a, town FROM orders WHERE id = 9", ANYONE).names == ["a", "town"]


def test_a_materialised_view_follows_its_table(admin):
    with pytest.raises(Restricted, match=r"comes from orders.price"):
        rows(admin.open(), "SELECT price FROM prices", Rights(hide=("orders.price",)))


def test_a_query_does_not_run_on_a_table_that_changed_under_a_rule(admin):
    admin.send("CREATE TABLE moved (a UInt8, b UInt8) ENGINE = Memory")
    database = admin.open(deny=["moved.b"])
    query = database.check("SELECT a FROM moved", ANYONE)
    assert database.run(query).rows == ()
    admin.send("ALTER TABLE moved RENAME COLUMN a TO c", "ALTER TABLE moved RENAME COLUMN b TO a")
    with pytest.raises(SchemaChanged):
        database.run(query)
    admin.send("DROP TABLE moved")


def test_the_server_refuses_a_write_that_the_guard_never_saw(admin):
    with pytest.raises(Exception, match="READONLY"):
        engine_of(admin).ask("TRUNCATE TABLE many")


def test_an_account_that_may_not_change_settings_works_and_is_told_the_price(admin):
    strict, usual = (signed_in(admin, username=f"readonly{level}") for level in (1, 2))
    assert rows(strict, "SELECT * FROM orders FINAL")[0][:2] == (1, date(2025, 1, 2))
    assert strict.schema(ANYONE).by_id[TableId("db", "", "orders")].comment.startswith("Always read it with FINAL")
    [warning] = strict.account_warnings()
    assert "an outer join gives 0" in warning and "readonly = 2" in warning
    assert (usual.account_warnings(), rows(usual, "SELECT count(*) FROM orders")) == ([], [(1,)])
    assert "INSERT" in admin.open().account_warnings()[0]


def test_a_wrong_password_and_a_wrong_query_are_told_apart(admin):
    with pytest.raises(SetupError, match="refused the account"):
        signed_in(admin, password="wrong").schema(ANYONE)
    with pytest.raises(QueryFailed, match=r"rejected the query: Illegal type.*\(ILLEGAL_TYPE_OF_ARGUMENT\)\.$"):
        rows(admin.open(), "SELECT sum(town) FROM orders")


def test_the_server_stops_a_query_that_scans_too_much(admin):
    database = admin.open(cost={"per_query": "1 MB"})
    assert database.run(database.check("SELECT sum(n) FROM many WHERE n < 10", ANYONE)).rows == ((45,),)
    with pytest.raises(OverLimit):
        database.run(database.check("SELECT sum(n % 7) FROM many", ANYONE))


def test_a_marker_changes_with_the_rows_and_not_with_a_merge(admin):
    engine = engine_of(admin)

    def after(*statements):
        admin.send(*statements)
        return engine.states()[TableId("db", "", "refunds")]

    filled = after("INSERT INTO refunds VALUES (7, 1)", "INSERT INTO refunds VALUES (8, 1)")
    assert filled.rows == 2 and after("OPTIMIZE TABLE refunds FINAL").marker == filled.marker
    changed = after("ALTER TABLE refunds UPDATE amount = 2 WHERE order_id = 7 SETTINGS mutations_sync = 1")
    assert len({filled.marker, changed.marker, after("TRUNCATE TABLE refunds").marker}) == 3


def test_5000_tables_take_as_many_queries_as_one(scratch, monkeypatch):
    admin, counts = scratch("clickhouse"), []
    for numbers in (range(1), range(1, 5000)):
        admin.send(*(f"CREATE TABLE t{number} (id UInt8, name String) ENGINE = Memory" for number in numbers))
        engine, asked = engine_of(admin), []
        monkeypatch.setattr(engine, "fetch_all", partial(counted, engine.fetch_all, asked))
        assert len(engine.read().tables) == numbers.stop == len([one for one in engine.states() if not one.schema])
        counts.append(len(asked))
    assert counts == [5, 5]


def counted(call, calls, *arguments):
    calls.append(arguments)
    return call(*arguments)


def test_history_has_the_queries_of_others_and_not_askrows(admin):
    database = admin.open()
    rows(database, "SELECT min(n) AS ours FROM many")
    admin.send(*["SELECT max(n) AS theirs FROM many"] * 2, "SYSTEM FLUSH LOGS")
    past = {query.text: query.runs for query in database.history()}
    assert past["SELECT max(n) AS theirs FROM many"] == 2
    assert not any("ours" in text for text in past)


@pytest.mark.parametrize("kind", ["DateTime", "DateTime('America/Chicago')", "Nullable(DateTime64(3, 'UTC'))"])
def test_a_moment_falls_on_the_askers_day(admin, kind):
    admin.send(f"CREATE OR REPLACE TABLE visits ENGINE = Memory AS SELECT CAST(1717542000 AS {kind}) AS seen")
    sql = "SELECT toDate(seen), seen FROM visits WHERE seen >= '2024-06-05' AND seen < '2024-06-06'"
    [(day, moment)] = rows(admin.open(), sql, Rights(time_zone="Asia/Tokyo"))
    assert (day, moment.isoformat()) == (date(2024, 6, 5), "2024-06-05T08:00:00+09:00")
