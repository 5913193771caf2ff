"""Google's own client against a fake, for what BigQuery's emulator cannot show."""

import base64
import json
import threading
from datetime import date, timedelta

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from agent.config.databases import DatabaseSettings
from agent.core.errors import Cancelled, QueryFailed, QueryTimeout, SetupError, Unavailable
from agent.database.checked import Statement
from agent.database.database import Database
from agent.database.execution import executing
from agent.database.rights import Rights
from agent.database.schema import ForeignKey, TableId
from tests.support.cloud_fixtures import BIGQUERY_COLUMNS
from tests.support.fake_clouds import Failure, Typed, table

ANYONE = Rights()


@pytest.fixture
def connect(bigquery):
    def connect(more="", **settings):
        settings = {"options": {"anonymous": True}} | settings
        return Database("shop", DatabaseSettings(url=bigquery.url + more, **settings))

    return connect


def test_the_schema_has_fields_partitions_descriptions_and_keys(bigquery, connect):
    kinds = ("shop", "events", "BASE TABLE"), ("shop", "stores", "BASE TABLE"), ("shop", "v", "VIEW")
    bigquery.on("table_type FROM", table("dataset table type", *kinds))
    more = [
        ("shop", "stores", None, "_PARTITIONTIME", "TIMESTAMP", "YES", "YES", "YES", None),
        ("shop", "stores", 1, "number", "INT64", "NO", "NO", "NO", None),
        ("shop", "v", 1, "amount", "INT64", "YES", "NO", "NO", None),
    ]
    bigquery.on(r"\.COLUMNS", bigquery.reply(".COLUMNS") + table(BIGQUERY_COLUMNS, *more))
    bigquery.on(r"\.VIEWS", table("dataset table text", ("shop", "v", "SELECT amount FROM `acme.shop.events`")))
    options = ("description", r'"Each \"hit\""'), ("require_partition_filter", "true")
    bigquery.on("TABLE_OPTIONS", table("dataset table name value", *(("shop", "events", *one) for one in options)))
    paths = ("shop", "events", "device", "device.os", "Its system"), ("shop", "events", "device", "device", "A phone")
    bigquery.on("FIELD_PATHS", table("dataset table column path text", *paths))
    keys = ("shop", "stores", 1, "stores.pk$", "number", None), ("shop", "events", 1, "events.fk$1", "store_id", 1)
    bigquery.on("KEY_COLUMN", table("dataset table position name column points", *keys))
    bigquery.on("CONSTRAINT_COLUMN", table("a b c d e", ("shop", "stores", "acme", "shop", "events.fk$1")))
    database = connect()
    events, stores, view = database.schema(ANYONE).tables
    assert [column.kind for column in events.columns] == ["date", "integer", "integer", "other"]
    assert (events.comment, events.columns[3].comment) == ('Each "hit"', "A phone; os: Its system")
    assert (events.partitioned_by, events.needs_partition_filter, events.clustered_by) == (
        ("day",),
        True,
        ("store_id",),
    )
    assert (stores.partitioned_by, len(stores.columns), stores.primary_key) == (("_PARTITIONTIME",), 1, ("number",))
    assert events.foreign_keys == (ForeignKey(("store_id",), stores.id, ("number",)),)
    assert database.guard.views.trace(view.id).tables == [events.id]


def test_5000_tables_take_as_many_round_trips_as_one(bigquery, connect):
    def trips(tables):
        bigquery.requests.clear()
        assert len(connect()._engine.read().tables) == tables
        return len(bigquery.jobs), len(bigquery.requests)

    few = trips(1)
    names = [(f"d{at % 250}", f"t{at}") for at in range(5000)]
    bigquery.datasets |= {dataset: "EU" for dataset, _ in names}
    bigquery.on("table_type FROM", table("dataset table type", *((*name, "BASE TABLE") for name in names)))
    column = 1, "a", "STRING", "YES", "NO", "NO", None
    bigquery.on(r"\.COLUMNS", table(BIGQUERY_COLUMNS, *((*name, *column) for name in names)))
    assert trips(5000) == few and few[0] == 8
    assert all("`region-eu`" in job["query"]["query"] for job in bigquery.jobs)


def test_an_account_with_rights_to_some_datasets_reads_those(bigquery, connect):
    bigquery.datasets |= {"closed": "EU"}
    bigquery.on("region-|`closed`", Failure("accessDenied", "Access Denied: Table"))
    assert [each.id.label for each in connect().schema(ANYONE).tables] == ["events"]
    bigquery.on("", Failure("accessDenied", "User does not have bigquery.jobs.create permission in project acme."))
    with pytest.raises(SetupError, match=r"bigquery\.jobs\.create"):
        connect().schema(ANYONE)


def test_a_job_carries_its_limits_labels_and_typed_values(bigquery, connect):
    fields = [{"name": "os", "type": "STRING"}, {"name": "sizes", "type": "INTEGER", "mode": "REPEATED"}]
    device = Typed("", "RECORD", fields=fields, v={"f": [{"v": "iOS"}, {"v": [{"v": "3"}]}]})
    bigquery.on("events", table("device gap", (device, Typed("0-0 1 2:0:0", "INTERVAL"))))
    database = connect("&labels=team:data&billing_project_id=payer&maximum_bytes_billed=50000000", timeout_seconds=20)
    sql = "SELECT device, day - DATE_TRUNC(:day, MONTH) FROM events WHERE day >= :day"
    found = database.run(database.check(sql, ANYONE, {"day": date(2026, 1, 2)}), rows=5)
    assert found.rows == (({"os": "iOS", "sizes": [3]}, timedelta(days=1, hours=2)),)
    job = bigquery.jobs[-1]
    assert (int(job["jobTimeoutMs"]), int(job["query"]["maximumBytesBilled"])) == (21_000, 50_000_000)
    assert job["labels"].items() >= {"team": "data", "app": "askrow"}.items()
    assert job["query"]["query"].endswith("LIMIT 6") and "/projects/payer/" in bigquery.requests[-1]["path"]
    assert [each["parameterType"]["type"] for each in job["query"]["queryParameters"]] == ["DATE", "STRING"]


def test_rows_come_a_page_at_a_time(bigquery, connect, monkeypatch):
    monkeypatch.setattr("agent.database.engines.bigquery.engine._PAGE_ROWS", 1000)
    database = connect()
    bigquery.on("events", [{"amount": "x" * 600}] * 3000)
    rows = database.stream(database.check("SELECT amount FROM events", ANYONE), seconds=60)
    bigquery.requests.clear()
    assert next(rows) == ("x" * 600,)
    assert sum("/queries/" in each["path"] for each in bigquery.requests) == 1
    rows.close()


def test_only_a_select_is_run(bigquery, connect):
    engine = connect(cost={"per_query": 0, "per_day": 0})._engine
    with pytest.raises(QueryFailed, match="not run"), executing(engine, Statement(("DELETE t",), {}), 9, None, 1):
        pass
    assert not bigquery.jobs


@pytest.mark.parametrize("kind", [Cancelled, QueryTimeout])
def test_stop_and_the_time_limit_cancel_the_job(bigquery, connect, kind):
    database, stop = connect(), threading.Event()
    query = database.check("SELECT amount FROM events", ANYONE)
    bigquery.slow = "events"
    bigquery.billed = lambda sql: (kind is Cancelled and stop.set()) or 0
    with pytest.raises(kind):
        database.run(query, seconds=30 if kind is Cancelled else 0.5, cancelled=stop)
    assert bigquery.cancelled.wait(10)


@pytest.mark.parametrize(
    ("reason", "kind"),
    [
        ("invalidQuery", QueryFailed),
        ("resourcesExceeded", QueryFailed),
        ("accessDenied", QueryFailed),
        ("quotaExceeded", SetupError),
        ("rateLimitExceeded", Unavailable),
        ("backendError", Unavailable),
    ],
)
def test_errors_say_who_can_mend_them(bigquery, connect, reason, kind):
    bigquery.on("amount FROM", Failure(reason, "Google's words"))
    with pytest.raises(kind, match="Google's words") as raised:
        connect().query("SELECT amount FROM events", ANYONE)
    assert "127.0.0.1" not in str(raised.value)
    assert sum("amount FROM" in job["query"]["query"] for job in bigquery.jobs) == 1


def test_each_way_to_sign_in_reaches_the_server(bigquery, connect, tmp_path):
    private = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    provider = f"http://{bigquery.address}/token"
    key = {
        "type": "service_account",
        "client_email": "a@b.test",
        "token_uri": provider,
        "private_key": private.decode(),
    }
    (tmp_path / "key.json").write_text(json.dumps(key), "utf-8-sig")
    (tmp_path / "token").write_text("from-kubernetes")
    federation = {
        "type": "external_account",
        "audience": "askrow",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": provider,
        "credential_source": {"file": str(tmp_path / "token")},
    }
    for options in [
        {"credentials_path": str(tmp_path / "key.json")},
        {"credentials_base64": base64.b64encode(json.dumps(key).encode()).decode()},
        {"credentials_info": federation},
        {"access_token": "from-the-provider"},
    ]:
        bigquery.requests.clear()
        connect(options=options)._engine.states()
        assert bigquery.requests[-1]["headers"]["Authorization"] == "Bearer from-the-provider"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"credential_path": "key.json"}, "credentials_path"),
        ({"credentials_path": "missing.json"}, "Cannot read missing.json"),
        ({"credentials_info": "sesame"}, "not the JSON"),
        ({"credentials_info": {"type": "service_account"}}, "Cannot sign in"),
    ],
)
def test_wrong_options_are_named(connect, options, words):
    with pytest.raises(SetupError, match=words):
        connect(options=options).schema(ANYONE)


def test_states_samples_history_and_warnings(bigquery, connect):
    bigquery.on("__TABLES__", table("dataset table at rows bytes", ("shop", "events", 17, 10**10, 2**41)))
    bigquery.on(r"`region-eu`\.INFORMATION_SCHEMA\.JOBS", table("query runs", ("SELECT 1", 4)))
    database = connect()
    state = database._engine.states()[TableId("shop", "", "events")]
    assert state.marker.startswith("17 ") and (state.rows, state.bytes) == (10**10, 2**41)
    sampled = database.check(f"SELECT amount FROM events {database._engine.sample_clause(state, 1000)}", ANYONE)
    assert "SYSTEM (0.097656 PERCENT)" in sampled.executed
    assert [(each.text, each.runs) for each in database.history()] == [("SELECT 1", 4)]
    assert "bigquery.tables.updateData" in database.account_warnings()[0]
