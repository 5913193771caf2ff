"""Redshift's own driver, against PostgreSQL with stand-ins for the system views."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
import redshift_connector
from hypothesis import example, given, settings
from hypothesis import strategies as st
from redshift_connector.interval import IntervalDayToSecond, IntervalYearToMonth

from agent.config.databases import DatabaseSettings
from agent.core.errors import QueryFailed, QueryTimeout, SetupError, Unavailable
from agent.core.work import in_background
from agent.database.checked import Statement
from agent.database.engines import opening
from agent.database.engines.opening import open_engine
from agent.database.engines.redshift import _cell
from agent.database.execution import executing
from agent.database.schema import ForeignKey, TableId
from tests.support.conditions import eventually
from tests.support.redshift_stand_in import dress


@pytest.fixture(scope="module")
def admin(scratch):
    admin = scratch("postgresql")
    admin.execute(
        "CREATE TABLE teams (id INT PRIMARY KEY, title VARCHAR(40) UNIQUE, ratio REAL)",
        "INSERT INTO teams VALUES (1, 'Sales', 19.99)",
        "CREATE SCHEMA hr",
        "CREATE TABLE hr.people (pay NUMERIC(10, 2) NOT NULL, squad INT REFERENCES teams, tags TEXT, day DATE)",
        "COMMENT ON COLUMN hr.people.pay IS 'In euros'",
        "CREATE VIEW paid AS SELECT pay FROM hr.people",
        "CREATE TABLE mv_tbl__paid__0 (pay INT)",
    )
    return admin


@pytest.fixture(scope="module")
def engine(admin):
    return open_engine("db", DatabaseSettings(url=dress(admin), max_connections=1))


def system_view(admin, name, query):
    admin.execute(f"CREATE VIEW {name} AS {query}", f"ALTER VIEW public.{name} SET SCHEMA pg_catalog")


def run(engine, *pieces, values=None, seconds=60, limit=None, zone=""):
    with executing(engine, Statement(pieces, values or {}, time_zone=zone), seconds, None, limit) as (_, rows):
        return list(rows)


def test_the_schema_is_read_in_as_many_round_trips_however_many_tables_there_are(admin, engine, monkeypatch):
    asked, fetch_all = [], engine.fetch_all
    monkeypatch.setattr(engine, "fetch_all", lambda *call: asked.append(call) or fetch_all(*call))
    engine.read()  # It does without the views that the account may not read.
    first = len(asked)
    admin.execute(*(f"CREATE SCHEMA s{n} CREATE TABLE t (id INT PRIMARY KEY)" for n in range(20)))
    system_view(
        admin,
        "svv_external_columns",
        "SELECT 'hr' AS schemaname, 'people' AS tablename, * FROM (VALUES ('tags', 'array<struct<k:string>>', 0), "
        "('day', 'date', 1)) v (columnname, external_type, part_key)",
    )
    system_view(
        admin,
        "svv_redshift_columns",
        "SELECT current_database() AS database_name, 'public' AS schema_name, 'teams' AS table_name, "
        "'title' AS column_name, 1 AS sortkey",
    )
    tables = {table.id.label: table for table in engine.read().tables}
    assert len(asked) == 2 * first and len(tables) == 23
    people, teams = tables["hr.people"], tables["teams"]
    assert [(one.type, one.kind, one.nullable, one.comment) for one in people.columns[::2]] == [
        ("numeric(10,2)", "decimal", False, "In euros"),
        ("array<struct<k:string>>", "other", True, ""),
    ]
    assert people.foreign_keys == (ForeignKey(("squad",), teams.id, ("id",)),)
    assert (teams.primary_key, teams.unique) == (("id",), (("title",),))
    assert (people.partitioned_by, teams.clustered_by) == (("day",), ("title",))
    assert tables["paid"].is_view and "hr.people" in tables["paid"].definition


@settings(max_examples=25)
@given(st.text("'\\%s:?$1-/*\nż😀") | st.integers(-(2**62), 2**62) | st.floats(allow_nan=False) | st.dates())
@example(Decimal("-10.25"))
@example(datetime(2026, 1, 2, 3, 4, 5, 6, UTC))
@example(timedelta(hours=-3))
@example(None)
def test_a_value_comes_back_as_it_was_sent(engine, value):
    assert run(engine, "SELECT ", "v", ", '50%'", values={"v": value}) == [(value, "50%")]


def test_a_negative_value_starts_no_comment_and_odd_types_are_readable(engine):
    sql = ", ratio, date '2026-01-02' FROM teams"
    assert run(engine, "SELECT id -", "n", sql, values={"n": -1}) == [(2, 19.99, date(2026, 1, 2))]
    # Redshift sends an interval in another form than PostgreSQL does.
    intervals = IntervalYearToMonth(14), IntervalDayToSecond(60_000_000)
    assert list(map(_cell, intervals)) == ["14 mons", timedelta(minutes=1)]


def test_a_session_is_reused_read_only_tagged_and_keeps_nothing(admin, engine):
    state = "SELECT pg_backend_pid(), current_setting('TimeZone')"
    fresh = run(engine, state)
    assert run(engine, state, zone="Asia/Tokyo", seconds=5)[0][1] == "Asia/Tokyo"
    assert run(engine, "SELECT current_setting('statement_timeout')", seconds=5) == [("6s",)]
    with pytest.raises(QueryFailed, match="read-only"):
        run(engine, "SELECT * FROM teams FOR UPDATE")
    with in_background():
        [(sent,)] = run(engine, "SELECT statement FROM pg_cursors WHERE name = 'askrow'", limit=7)
    assert "/* askrow background */" in sent and sent.endswith("LIMIT 7")
    assert len(run(engine, "SELECT generate_series(1, 2500)")) == 2500
    assert run(engine, state) == fresh


def test_a_timeout_ends_the_query_on_the_server_and_a_lost_connection_is_an_outage(admin, engine):
    with pytest.raises(QueryTimeout):
        run(engine, "SELECT pg_sleep(90)", seconds=0.1)
    eventually(lambda: not admin.running())
    with pytest.raises(Unavailable, match="was lost"):
        run(engine, "SELECT pg_terminate_backend(pg_backend_pid())")
    assert run(engine, "SELECT 1") == [(1,)]


def test_markers_need_the_last_write_as_well_as_the_counts(admin, engine):
    teams = TableId("db", "", "teams")
    assert engine.states() == {}
    system_view(
        admin,
        "svv_table_info",
        "SELECT 'public' AS schema, 'teams' AS table, 7 AS table_id, 9.0 AS tbl_rows, "
        "8.0 AS estimated_visible_rows, 2 AS size",
    )
    state = engine.states()[teams]
    assert (state.marker, state.rows, state.bytes) == ("", 8, 2 * 2**20)
    system_view(
        admin, "sys_query_detail", "SELECT 7 AS table_id, 'insert ' AS step_name, max(title) AS end_time FROM teams"
    )
    before = engine.states()[teams].marker
    admin.execute("UPDATE teams SET title = 'Later'")
    assert before and engine.states()[teams].marker != before


def test_history_is_put_together_from_its_pieces(admin, engine):
    admin.execute("CREATE TABLE hr.log (query_id INT, user_id INT, status TEXT, sequence INT, text TEXT)")
    system_view(admin, "sys_query_text", "SELECT * FROM hr.log")
    system_view(
        admin,
        "sys_query_history",
        "SELECT *, current_database() AS database_name, 'SELECT ' AS query_type, text AS query_text, 0 AS start_time "
        "FROM hr.log WHERE sequence = 0",
    )
    with pytest.raises(SetupError, match="ALTER USER admin SYSLOG ACCESS UNRESTRICTED"):
        engine.history()
    admin.execute(
        r"INSERT INTO hr.log VALUES (1, 100, 'success', 1, 'M teams'), (1, 100, 'success', 0, E'SELECT id\\nFRO'), "
        "(2, 100, 'failed', 0, 'SELECT 2'), (3, 100, 'success', 0, 'DECLARE askrow CURSOR FOR SELECT 3'), "
        "(4, 100, 'success', 0, 'declare \"SQL_CUR4\" cursor with hold for SELECT 4')"
    )
    assert [query.text for query in engine.history() if not query.own] == ["SELECT id\nFROM teams", "SELECT 4"]
    assert "it is a superuser" in engine.account_warnings()[0]


def test_options_are_typed_for_the_driver_and_serverless_is_never_woken(monkeypatch):
    seen = {}

    def connect(**options):
        seen.update(options)
        raise redshift_connector.InterfaceError({"S": "FATAL", "M": "password authentication failed"})

    connect.__wrapped__ = redshift_connector.connect
    monkeypatch.setattr(redshift_connector, "connect", connect)
    url = "redshift://g.1.eu-west-1.redshift-serverless.example/dev?iam=true&db_groups=a,b&sslmode=require&port=5440"
    engine = open_engine("db", DatabaseSettings(url=url, options={"profile": "data"}))
    with pytest.raises(SetupError, match="password authentication failed"):
        engine.read()
    assert seen.items() >= {"iam": True, "sslmode": "verify-ca", "port": 5440, "profile": "data"}.items()
    assert seen["db_groups"] == ["a", "b"] and engine.asleep()


@pytest.mark.parametrize(("value", "is_billed"), [("true", True), ("1", True), ("on", True), ("false", False)])
def test_serverless_behind_a_custom_domain_is_known_by_its_option(value, is_billed):
    engine = open_engine("db", DatabaseSettings(url=f"redshift://ana@warehouse.example/dev?is_serverless={value}"))
    assert engine.asleep() is is_billed


def test_a_url_for_psycopg_stays_on_the_generic_path(monkeypatch):
    with pytest.raises(SetupError, match="sqlalchemy-redshift"):
        open_engine("db", DatabaseSettings(url="redshift+psycopg2://host/dev"))
    monkeypatch.setattr(opening, "find_spec", lambda name: True)
    with pytest.raises(SetupError, match="sqlalchemy-redshift"):
        open_engine("db", DatabaseSettings(url="redshift://host/dev"))
