"""Snowflake's own connector against a fake, for what its emulator cannot show."""

import json
import threading
from datetime import date
from decimal import Decimal

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from sqlalchemy import make_url

from agent.config.databases import DatabaseSettings
from agent.core.errors import Cancelled, OverLimit, QueryFailed, SetupError
from agent.core.work import in_background
from agent.database.database import Database
from agent.database.engines.snowflake.auth import connect_arguments
from agent.database.engines.states import TableState
from agent.database.rights import Rights
from agent.database.schema import ForeignKey, TableId, in_catalog
from tests.support.cloud_fixtures import SNOWFLAKE_COLUMNS, SNOWFLAKE_TABLES
from tests.support.fake_clouds import Failure, Typed, table

ANYONE = Rights()


@pytest.fixture
def connect(snowflake):
    opened = []

    def connect(**settings):
        settings = {"options": {"password": "sesame"}} | settings
        opened.append(Database("shop", DatabaseSettings(url=snowflake.url, **settings)))
        return opened[-1]

    yield connect
    for database in opened:
        database.close()


def test_the_schema_has_integers_keys_views_and_other_databases(snowflake, connect):
    snowflake.on(
        "SHOW VIEWS", table("schema_name name comment text", ("PUBLIC", "ORDERS", "", "create view o as select 1"))
    )
    snowflake.on('SHOW VIEWS.*"SHOP"', [])
    keys = "schema_name table_name constraint_name column_name key_sequence"
    snowflake.on(
        "PRIMARY KEYS", table(keys, ("PUBLIC", "ORDERS", "K", "AMOUNT", 2), ("PUBLIC", "ORDERS", "K", "ID", 1))
    )
    foreign = "fk_schema_name fk_table_name fk_name fk_column_name pk_database_name pk_schema_name pk_table_name"
    link = "PUBLIC", "ORDERS", "F", "ID", "RAW", "PUBLIC", "ORDERS", "ID", 1
    snowflake.on('IMPORTED KEYS.*"SHOP"', table(f"{foreign} pk_column_name key_sequence", link))
    snowflake.on("UNIQUE KEYS", Failure("090153", "The result set size exceeded the max number of rows"))
    orders, raw = connect(catalogs=["raw"]).schema(ANYONE).tables
    assert [column.kind for column in orders.columns] == ["integer", "decimal", "timestamp", "json"]
    assert (orders.comment, orders.primary_key) == ("One row a sale", ("ID", "AMOUNT"))
    assert orders.clustered_by == ("SOLD_AT", "ID")
    assert raw.id == TableId("shop", in_catalog("RAW", "PUBLIC"), "ORDERS") and raw.is_view and not orders.is_view
    assert ForeignKey(("ID",), raw.id, ("ID",)) in orders.foreign_keys


def test_5000_tables_take_as_many_round_trips_as_one(snowflake, connect):
    def trips(database, tables):
        snowflake.requests.clear()
        assert len(database._engine.read().tables) == tables
        return len(snowflake.statements)

    few = trips(connect(), 1)
    names = [(f"S{at % 50}", f"T{at}") for at in range(5000)]
    snowflake.on("SHOW SCHEMAS", table("name", *{name[:1] for name in names}))
    snowflake.on(r"\.TABLES", table(SNOWFLAKE_TABLES, *((*name, "BASE TABLE", None, None) for name in names)))
    snowflake.on(r"\.COLUMNS", table(SNOWFLAKE_COLUMNS, *((*name, "A", 1, "TEXT", 0, 0, "YES", "") for name in names)))
    assert trips(connect(), 5000) == few == 9


def test_a_list_of_columns_that_is_too_long_is_read_by_schema(snowflake, connect):
    snowflake.on("SHOW SCHEMAS", table("name", ["PUBLIC"], ["OTHER"]))
    snowflake.on(r"\.COLUMNS.*'OTHER'", [])
    snowflake.on(r"\.COLUMNS.*', '", Failure("090030", "Information schema query returned too much data."))
    assert len(connect().schema(ANYONE).tables[0].columns) == 4


def test_a_statement_carries_its_limits_tag_and_typed_values(snowflake, connect):
    cells = 7, Typed("10.25", "fixed", scale=2), Typed('{\n  "a": [1]\n}', "object"), Typed('"web"', "variant")
    snowflake.on("FROM.*ORDERS", table("ID AMOUNT EXTRA CHANNEL", cells))
    snowflake.on("SHOW WAREHOUSES", table("is_current state running auto_suspend", ("Y", "STARTED", 2, 60)))
    database = connect(timeout_seconds=20)
    sql = "SELECT id, amount, extra, extra:channel FROM orders WHERE sold_at > :day AND amount = 1-:less AND id = :pay"
    query = database.check(sql, ANYONE, {"day": date(2026, 1, 2), "less": -1, "pay": Decimal("1.50")})
    with in_background():
        assert database.run(query, rows=5).rows == ((7, Decimal("10.25"), {"a": [1]}, "web"),)
    sent = snowflake.statements[-1]
    assert "'2026-01-02'::DATE" in sent["sqlText"] and "::NUMBER(38, 2)" in sent["sqlText"]
    assert "--" not in sent["sqlText"]
    limits = {name: str(value) for name, value in sent["parameters"].items()}
    expected = {"QUERY_TAG": "askrow background", "STATEMENT_TIMEOUT_IN_SECONDS": "21", "ROWS_PER_RESULTSET": "6"}
    assert limits.items() >= expected.items()
    database.close()
    [login] = snowflake.logins
    assert str(login["SESSION_PARAMETERS"]["CLIENT_TELEMETRY_ENABLED"]).lower() == "false"
    assert not any("telemetry" in request["path"] for request in snowflake.requests)


def test_stop_cancels_the_query_on_the_server(snowflake, connect):
    stop = threading.Event()

    def endless(sql):
        stop.set()
        snowflake.cancelled.wait(30)
        raise Failure("000604", "SQL execution canceled")

    database = connect()
    snowflake.on("FROM.*ORDERS", endless)
    with pytest.raises(Cancelled):
        database.run(database.check("SELECT id FROM orders", ANYONE), cancelled=stop)
    assert snowflake.cancelled.wait(10)


def test_a_limit_goes_by_explain(snowflake, connect):
    snowflake.on("EXPLAIN", table("content", [json.dumps({"GlobalStats": {"bytesAssigned": 3 * 2**30}})]))
    database = connect(cost={"per_query": "1 GiB"})
    with pytest.raises(OverLimit, match=r"about 3 GiB, and the limit is 1 GiB. ORDERS is clustered by SOLD_AT, ID"):
        database.run(database.check("SELECT id FROM orders", ANYONE))
    assert snowflake.statements[-1]["sqlText"].startswith("EXPLAIN")


@pytest.mark.parametrize(
    ("pattern", "failure", "kind", "words"),
    [
        ("ORDERS", ("000904", "SQL compilation error:\ninvalid identifier 'X'"), QueryFailed, "invalid identifier"),
        ("ORDERS", ("000606", "No active warehouse selected"), SetupError, r"\?warehouse=NAME"),
        ("LOGIN", ("390100", "Incorrect username or password was specified: sesame"), SetupError, "Incorrect user"),
        ("LOGIN", ("390144", "JWT token is invalid."), SetupError, "JWT token is invalid"),
    ],
)
def test_errors_say_who_can_mend_them(snowflake, connect, pattern, failure, kind, words):
    snowflake.on(pattern, Failure(*failure))
    with pytest.raises(kind, match=words) as raised:
        connect().query("SELECT id FROM orders", ANYONE)
    assert "sesame" not in str(raised.value)


def test_each_way_to_sign_in_reaches_the_server(snowflake, connect, tmp_path):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"phrase")
    )
    for name, content in (("key.p8", key), ("token", b"from-a-file")):
        (tmp_path / name).write_bytes(content)
        (tmp_path / name).chmod(0o600)
    provider = f"http://{snowflake.address}/token"
    ways = [
        ("SNOWFLAKE_JWT", {"private_key_file": str(tmp_path / "key.p8"), "private_key_password": "phrase"}),
        ("PROGRAMMATIC_ACCESS_TOKEN", {"token": "personal"}),
        ("OAUTH", {"token": "bearer", "authenticator": "oauth"}),
        ("OAUTH", {"oauth_client_id": "id", "oauth_client_secret": "hush", "oauth_token_request_url": provider}),
        ("PROGRAMMATIC_ACCESS_TOKEN", {"token_file_path": str(tmp_path / "token")}),
    ]
    for authenticator, options in ways:
        connect(options=options)._engine.open(10).close()
        assert snowflake.logins[-1]["AUTHENTICATOR"].upper() == authenticator and snowflake.logins[-1]["TOKEN"]
    assert snowflake.logins[3]["TOKEN"] == "from-the-provider"
    # The connector sends a workload's identity to Snowflake's own hosts alone.
    workload = connect_arguments(make_url("snowflake://account/shop"), {"workload_identity_provider": "AWS"}, 10)
    assert workload["authenticator"] == "WORKLOAD_IDENTITY"


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("org-account", ("org-account", None)),
        ("xy123.eu-west-1", ("xy123.eu-west-1", None)),
        ("xy123.privatelink.snowflakecomputing.com", ("xy123", "xy123.privatelink.snowflakecomputing.com")),
    ],
)
def test_the_urls_of_sqlalchemy_keep_their_meaning(host, expected):
    url = make_url(f"snowflake://me:pw@{host}/db/sch?role=r&cache_column_metadata=True&login_timeout=5&ssl=false")
    given = connect_arguments(url, url.query, 10)
    assert (given["account"], given.get("host")) == expected and "cache_column_metadata" not in given
    assert [given[name] for name in ("database", "schema", "role", "login_timeout", "ssl")] == [
        "db",
        "sch",
        "r",
        5,
        False,
    ]


def test_background_work_neither_wakes_a_warehouse_nor_keeps_it_awake(snowflake, connect):
    engine = connect()._engine
    for state, running, suspends, expected in [
        ("SUSPENDED", 0, 60, True),
        ("STARTED", 0, 60, True),
        ("STARTED", 2, 60, False),
        ("STARTED", 0, None, False),
    ]:
        rows = ("N", "STARTED", 9, 60), ("Y", state, running, suspends)
        snowflake.on("SHOW WAREHOUSES", table("is_current state running auto_suspend", *rows))
        assert engine.asleep() is expected
    assert {each["sqlText"] for each in snowflake.statements} == {"SHOW WAREHOUSES"}


def test_states_and_samples(snowflake, connect):
    altered = Typed("1767225600.000", "timestamp_ltz", scale=3)
    names = "table_schema table_name last_altered row_count bytes"
    snowflake.on("last_altered", table(names, ("PUBLIC", "ORDERS", altered, 10**9, 2**38)))
    database = connect()
    state = database._engine.states()[TableId("shop", "", "ORDERS")]
    assert state == TableState(f"1767225600.0 {10**9} {2**38}", 10**9, 2**38)
    clause = database._engine.sample_clause(state, 1000)
    assert "SYSTEM (0.097656)" in database.check(f"SELECT id FROM orders {clause}", ANYONE).executed
    assert database._engine.sample_clause(TableState("", 5000, 10**6), 1000) == ""


def test_warnings_follow_inherited_and_secondary_roles(snowflake, connect):
    snowflake.on("CURRENT_ROLE", table("MAIN OTHERS", ("READER", '{"roles": "EXTRA", "value": "ALL"}')))
    grants = "privilege granted_on name"
    snowflake.on('ROLE "READER"', table(grants, ("SELECT", "TABLE", "T"), ("USAGE", "ROLE", "LOADER")))
    snowflake.on('ROLE "LOADER"', table(grants, ("INSERT", "TABLE", "T"), ("USAGE", "ROLE", "READER")))
    snowflake.on('ROLE "EXTRA"', table(grants, ("OWNERSHIP", "SCHEMA", "S")))
    snowflake.on("SHOW WAREHOUSES", table("name is_current resource_monitor", ("SMALL", "Y", "null")))
    powers, monitor = connect().account_warnings()
    assert "OWNERSHIP on schemas, INSERT on tables." in powers and "SMALL has no resource monitor" in monitor


def test_history_falls_back_to_the_last_week(snowflake, connect):
    snowflake.on("ACCOUNT_USAGE", Failure("002003", "Schema does not exist or not authorized."))
    with pytest.raises(SetupError, match="GOVERNANCE_VIEWER"):
        connect().history()
    snowflake.on("RESULT_LIMIT", table("text runs", ("SELECT 1", 4)))
    assert [(each.text, each.runs) for each in connect().history()] == [("SELECT 1", 4)]
