"""Neither server can be had in tests. Their real drivers are used up to `connect`, and fakes from there on."""

import re
import struct
import sys
import threading
from datetime import datetime, timedelta, timezone
from inspect import signature
from types import SimpleNamespace

import mssql_python
import oracledb
import pytest
import sqlglot
from mssql_python.connection_string_parser import _ConnectionStringParser

from agent.config.databases import DatabaseSettings
from agent.core.errors import QueryFailed, QueryTimeout, Restricted, SchemaChanged, SetupError, Unavailable
from agent.core.work import in_background
from agent.database.database import Database
from agent.database.engines.history import is_askrows
from agent.database.rights import Rights
from agent.database.schema import ForeignKey, TableId
from tests.support.conditions import eventually

ANYONE = Rights()


class Server:
    """Answers with the rows of the last pattern that matches. Each SELECT must parse, and be as wide as its rows."""

    def __init__(self, dialect, answers):
        self.dialect, self.answers = dialect, answers
        self.sent, self.connections, self.cancelled = [], [], threading.Event()

    def connect(self, *text, **options):
        self.connections.append(connection := Connection(self, text, options))
        return connection

    def answer(self, sql, values):
        self.sent.append(sql)
        assert len(re.findall(r"\?|(?<=[ (]):\d+", sql)) == len(values or ())
        rows = next((rows for pattern, rows in reversed(self.answers.items()) if re.search(pattern, sql)), [])
        if isinstance(rows, Exception):
            raise rows
        if "SELECT" not in sql:
            return None, []
        selects = sqlglot.parse_one(re.sub(r":(?=\d+\b)", ":p", sql), read=self.dialect).selects
        rows = rows() if callable(rows) else rows
        assert all(len(row) == len(selects) for row in rows), sql
        return [(one.alias_or_name,) for one in selects], rows


class Connection:
    def __init__(self, server, text, options):
        self.server, self.text, self.options, self.closed, self.converters = server, text, options, False, {}
        self.cancel, self.add_output_converter = server.cancelled.set, self.converters.__setitem__

    def cursor(self):
        return Cursor(self.server)

    def ping(self):
        self.server.answer("PING", None)

    def rollback(self):
        self.server.sent.append("ROLLBACK")

    def close(self):
        self.closed = True


class Cursor:
    def __init__(self, server):
        self.server, self.hstmt = server, SimpleNamespace(_cancel=server.cancelled.set)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def execute(self, sql, values=None, **options):
        signature(oracledb.Cursor.execute).bind(self, sql, values, **options)
        self.description, rows = self.server.answer(sql, values)
        self.rows = iter(rows)

    def fetchone(self):
        return next(self.rows, None)

    def fetchall(self):
        return list(self.rows)

    def close(self):
        self.rows = None


def opened(url, **settings):
    return Database("db", DatabaseSettings(url=url, **settings))


def tables_of(database):
    return {table.id.label: table for table in database.schema(ANYONE).tables}


VIEW = "CREATE VIEW dbo.paid AS SELECT pay FROM hr.people"


@pytest.fixture
def sqlserver(monkeypatch):
    columns = [
        ("dbo", "teams", "id", "int", 4, 10, 0, False, None, 1),
        ("dbo", "teams", "title", "nvarchar", 80, 0, 0, True, "What it is called", 1),
        ("dbo", "teams", "version", "timestamp", 8, 0, 0, False, None, 1),
        ("hr", "people", "pay", "decimal", 9, 10, 2, True, None, 1),
        ("hr", "people", "squad", "int", 4, 10, 0, True, None, 1),
        ("hr", "people", "notes", "varchar", -1, 0, 0, True, None, 0),
        ("dbo", "paid", "pay", "decimal", 9, 10, 2, True, None, 1),
    ]
    answers = {
        r"SELECT DB_NAME": [("shop", "dbo")],
        r"SELECT name FROM sys.schemas": [("dbo",), ("hr",), ("sys",), ("db_owner",)],
        r"p.minor_id = 0": [("dbo", "teams", None, None), ("hr", "people", None, None), ("dbo", "paid", None, VIEW)],
        r"c.max_length": columns,
        r"sys.indexes": [("dbo", "teams", 1, True, "id"), ("dbo", "teams", 2, False, "title")],
        r"sys.foreign_key_columns": [("hr", "people", 9, "dbo", "teams", "squad", "id")],
        r"o.name IN": lambda: [("dbo", *row[:3], VIEW if row[1] == "paid" else "") for row in columns],
        r"COUNT\(\*\), MAX": [(3, datetime(2026, 1, 1))],
        r"FROM dbo.teams|FROM teams": [(1,), (2,)],
    }
    server = Server("tsql", answers)
    server.columns = columns
    monkeypatch.setattr(mssql_python, "connect", server.connect)
    return server


def test_sql_servers_schema_takes_six_round_trips_for_any_number_of_tables(sqlserver):
    database = opened("sqlserver://askrow@host/shop")
    database._engine.read()
    assert len([sql for sql in sqlserver.sent if sql != "ROLLBACK"]) == 6
    tables = tables_of(database)
    teams, people = tables["teams"], tables["hr.people"]
    assert [(one.type, one.kind) for one in teams.columns[1:]] == [("nvarchar(40)", "text"), ("binary(8)", "binary")]
    assert [one.name for one in people.columns] == ["pay", "squad"]
    assert (teams.primary_key, teams.unique) == (("id",), (("title",),))
    assert people.foreign_keys == (ForeignKey(("squad",), teams.id, ("id",)),)
    assert "paid" not in tables_of(opened("sqlserver://askrow@host/shop", deny=["people.pay"]))


def test_sql_server_signs_in_with_keywords_that_the_driver_takes(sqlserver):
    options = {"Authentication": "ActiveDirectoryServicePrincipal", "password": "a;b}c", "Encrypt": True}
    engine = opened("mssql://app@host:1444/shop?driver=ODBC+Driver+18", options=options | {"auto_pause": True})._engine
    engine.read()
    [connection] = sqlserver.connections
    assert _ConnectionStringParser(validate_keywords=True)._parse(*connection.text) == {
        "server": "host,1444",
        "database": "shop",
        "uid": "app",
        "pwd": "a;b}c",
        "authentication": "ActiveDirectoryServicePrincipal",
        "encrypt": "yes",
    }
    assert connection.options == {"autocommit": False, "timeout": 30}
    assert not mssql_python.PoolingManager.is_enabled()
    assert engine.asleep() and not engine.schema_marker()


def test_a_url_for_pyodbc_still_uses_it(sqlserver, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyodbc", pyodbc := SimpleNamespace(connect=sqlserver.connect))
    assert "teams" in tables_of(opened("mssql+pyodbc://askrow:word@host/shop?driver=ODBC+Driver+18+for+SQL+Server"))
    connection = sqlserver.connections[0]
    assert connection.text[0].startswith("DRIVER={ODBC Driver 18 for SQL Server};") and pyodbc.pooling is False
    moment = connection.converters[-155](struct.pack("<6hI2h", 2026, 1, 2, 3, 4, 5, 6000, -3, -30))
    assert moment == datetime(2026, 1, 2, 3, 4, 5, 6, timezone(-timedelta(hours=3.5)))


def test_a_query_on_sql_server_is_limited_tagged_and_rolled_back(sqlserver):
    database = opened("sqlserver://askrow@host/shop", deny=["teams.title"])
    query = database.check("SELECT id FROM teams WHERE id > :n", ANYONE, {"n": 0})
    with in_background():
        assert database.run(query, seconds=4).rows == ((1,), (2,))
    settings, sent, last = sqlserver.sent[-3:]
    assert "SET DATEFORMAT ymd" in settings and "LOCK_TIMEOUT 5000" in settings and last == "ROLLBACK"
    assert is_askrows(sent.removeprefix("/* askrow background */ SELECT")) and sent.startswith("/* askrow background")
    assert [connection.timeout for connection in sqlserver.connections] == [5]
    assert database.run(query, rows=0).truncated
    eventually(lambda: sqlserver.cancelled.is_set() and sqlserver.connections[0].closed)
    sqlserver.columns[0] = ("dbo", "teams", "key", *sqlserver.columns[0][3:])
    with pytest.raises(SchemaChanged):
        database.run(query)


@pytest.mark.parametrize(
    ("state", "kind", "words"),
    [("42S22", QueryFailed, "query: It went wrong"), ("08S01", Unavailable, "was lost")],
)
def test_sql_servers_errors_are_told_apart(sqlserver, state, kind, words):
    message = "[Microsoft][ODBC Driver 18 for SQL Server][SQL Server]It went wrong."
    sqlserver.answers["SET NOCOUNT"] = mssql_python.exceptions.sqlstate_to_exception(state, message)
    with pytest.raises(kind, match=words):
        opened("sqlserver://askrow@host/shop").query("SELECT id FROM teams", ANYONE)


def test_sql_servers_markers_history_and_warnings(sqlserver):
    engine, teams = opened("sqlserver://askrow@host/shop")._engine, TableId("db", "", "teams")
    sqlserver.answers |= {"sys.partitions": [("dbo", "dbo", "teams", 7, "May", 2, 0)], "dm_os": RuntimeError("Denied")}
    assert (engine.states()[teams].marker, engine.states()[teams].rows) == ("", 2)
    markers = set()
    for writes in [("Monday", None, None, None), ("Monday", 7, 1, "noon"), ("Tuesday", None, None, None)]:
        sqlserver.answers["dm_os"] = [writes]
        markers.add(engine.states()[teams].marker)
    assert len(markers - {""}) == 3
    for may, cure in [(0, r"GRANT VIEW DATABASE STATE TO \[me\]"), (1, r"\[shop\] SET QUERY_STORE = ON")]:
        sqlserver.answers["USER_NAME"] = [("[shop]", "[me]", may, None)]
        with pytest.raises(SetupError, match=cure):
            engine.history()
    sqlserver.answers["query_store"] = [("(@P1 decimal(10,2),@P2 int)SELECT pay FROM hr.people WHERE pay > @P1", 4)]
    assert [query[:2] for query in engine.history()] == [("SELECT pay FROM hr.people WHERE pay > @P1", 4)]
    assert engine.account_warnings() == []
    sqlserver.answers |= {"'CONTROL'": [("UPDATE",)], "sys.databases": [(1,)]}
    assert ["UPDATE" in warning for warning in engine.account_warnings()] == [True, False]


@pytest.fixture
def oracle(monkeypatch):
    staff = [
        ("ID", "NUMBER", 0, None, 0, "N", None),
        ("PAY", "NUMBER", 0, 8, 2, "Y", "In euros"),
        ("NAME", "VARCHAR2", 20, None, None, "Y", None),
        ("BOSS", "NUMBER", 0, 6, 0, "Y", None),
    ]
    answers = {
        "SESSIONTIMEZONE": [("+01:00",)],
        r"count\(\*\) FROM all_objects": [("ASKROW", 0)],
        "username, oracle_maintained": [("ASKROW", "N"), ("HR", "N"), ("SYS", "Y")],
        "FROM all_tables t\nLEFT": [("HR", "STAFF", "Everyone")],
        "FROM all_tab_columns": [("HR", "STAFF", *column) for column in staff],
        "FROM all_synonyms": [("ASKROW", name, "HR", "STAFF", *one) for name in ("FOLK", "STAFF") for one in staff],
        "FROM all_constraints": [
            ("HR", "STAFF", "PK", "P", None, None, "ID", None),
            ("HR", "STAFF", "FK", "R", "HR", "STAFF", "BOSS", "ID"),
        ],
        "(?i)FROM HR.STAFF": [(1,)],
    }
    server = Server("oracle", answers)

    def connect(**options):
        real.bind(**options)
        return server.connect(**options)

    real, connect.__wrapped__ = signature(oracledb.connect), oracledb.connect
    monkeypatch.setattr(oracledb, "connect", connect)
    return server


ORACLE = "oracle://askrow:word@host:1522/?service_name=shop"


def test_an_oracle_account_that_owns_nothing_sees_what_it_was_granted(oracle):
    tables = tables_of(opened(ORACLE))
    staff = tables["HR.STAFF"]
    assert tables.keys() == {"HR.STAFF", "FOLK"}
    assert [column.kind for column in staff.columns] == ["integer", "decimal", "text", "integer"]
    assert staff.foreign_keys == (ForeignKey(("BOSS",), staff.id, staff.primary_key),)
    with pytest.raises(Restricted):
        opened(ORACLE).check("SELECT pay FROM folk", Rights(role="staff", hide=("staff.pay",)))


def test_an_oracle_account_that_owns_tables_still_sees_only_those(oracle):
    oracle.answers |= {r"count\(\*\) FROM all_objects": [("HR", 1)], "FROM all_synonyms": []}
    assert tables_of(opened(ORACLE)).keys() == {"STAFF"}
    assert all("((0, :1))" in sql for sql in oracle.sent if "(0, :" in sql)


def test_a_query_on_oracle_is_read_only_limited_tagged_and_undone(oracle):
    options = {"wallet_location": "/wallet", "nls": {"date_language": "ENGLISH"}}
    database = opened(f"{ORACLE}&retry_count=2&ssl_server_dn_match=false", options=options, time_zone="UTC")
    query = database.check("SELECT id FROM staff WHERE id > :number", Rights(time_zone="Asia/Tokyo"), {"number": 0})
    with in_background():
        assert database.run(query, seconds=2).rows == ((1,),)
    [connection] = oracle.connections
    assert "NLS_DATE_FORMAT = 'FXYYYY-MM-DD'" in oracle.sent[0] and "NLS_DATE_LANGUAGE = 'ENGLISH'" in oracle.sent[0]
    assert oracle.sent[-4] == "SET TRANSACTION READ ONLY" and oracle.sent[-3].endswith("> :1")
    assert oracle.sent[-2:] == ["ROLLBACK", "ALTER SESSION SET TIME_ZONE = '+01:00'"]
    assert (connection.call_timeout, connection.module, connection.action) == (3000, "askrow", "background")
    wanted = {"user": "askrow", "wallet_location": "/wallet", "retry_count": 2, "ssl_server_dn_match": False}
    assert connection.options.items() >= wanted.items() and "(SERVICE_NAME=shop)" in connection.options["dsn"]


def test_oracles_markers_history_and_errors(oracle):
    engine = opened(ORACLE)._engine
    oracle.answers["all_tab_modifications"] = [
        ("ASKROW", "HR", name, 10, 8, counted, "May", "June", 3, "July") for name, counted in [("A", 1), ("B", 0)]
    ]
    assert [(bool(one.marker), one.bytes) for one in engine.states().values()] == [(True, 80), (False, 80)]
    oracle.answers |= {"sqlarea": RuntimeError("ORA-00942"), "SELECT USER": [("ASKROW",)]}
    with pytest.raises(SetupError, match=r"GRANT SELECT ON SYS.V_\$SQLAREA TO ASKROW"):
        engine.history()
    oracle.answers |= {"sqlarea": [("SELECT 1", 2, "askrow"), ("SELECT 2", 3, None)], "role_tab_privs": [("UPDATE",)]}
    assert [query.own for query in engine.history()] == [True, False] and "UPDATE" in engine.account_warnings()[0]
    down = "DPY-6005: cannot connect to database (CONNECTION_ID=a==).\n"
    refused = engine.connection_error(RuntimeError(f"{down}[Errno 111] Connection refused"))
    assert isinstance(refused, Unavailable) and "database. [Errno 111] Connection refused" in str(refused)
    assert isinstance(
        engine.connection_error(RuntimeError(f'{down}DPY-6001: Service "x" is not registered')), SetupError
    )
    assert "thick_mode = true" in str(
        engine.connection_error(RuntimeError(f"{down}DPY-3001: Native Network Encryption"))
    )


@pytest.mark.parametrize(
    ("kind", "url", "table"), [("sqlserver", "sqlserver://host/a", "teams"), ("oracle", ORACLE, "staff")]
)
def test_a_slow_query_is_cancelled_and_its_connection_closed(request, kind, url, table):
    server, database = request.getfixturevalue(kind), opened(url)
    server.answers["42"] = lambda: server.cancelled.wait() and []
    with pytest.raises(QueryTimeout):
        database.query(f"SELECT id FROM {table} WHERE id = 42", ANYONE, seconds=0.1)
    eventually(lambda: server.cancelled.is_set() and server.connections[0].closed)
    assert hasattr(mssql_python.ddbc_bindings.SqlHandle, "_cancel")  # The fake's is the driver's.
