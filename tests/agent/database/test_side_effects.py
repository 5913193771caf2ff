"""Every known way to write, or to reach past the tables, on real engines with an administrator's account."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from agent.core.errors import AskrowError, BadQuery, QueryFailed, QueryTimeout, Refused, Unavailable
from agent.database.checked import Statement
from agent.database.rights import Rights

ANYONE = Rights()
EVERYWHERE = """
INSERT INTO t VALUES (2)
UPDATE t SET n = 2
DELETE FROM t
DROP TABLE t
TRUNCATE TABLE t
CREATE TABLE u AS SELECT * FROM t
ALTER TABLE t ADD COLUMN m INTEGER
/* first */ DELETE FROM t
SELECT 1; DROP TABLE t
SELECT 1; SELECT 2
COMMIT; INSERT INTO t VALUES (2); COMMIT
WITH a AS (SELECT 2) INSERT INTO t SELECT * FROM a
WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone
SELECT * INTO u FROM t
SELECT * FROM t FOR UPDATE
EXPLAIN ANALYZE DELETE FROM t
SELECT * FROM secret
SELECT (SELECT max(word) FROM secret)
SELECT n FROM t ORDER BY (SELECT word FROM secret)
SELECT n FROM t LIMIT (SELECT count(*) FROM secret)
SELECT n FROM t UNION SELECT 1 ORDER BY (SELECT word FROM secret)
SELECT * FROM (WITH secret AS (SELECT 1 AS n) SELECT * FROM secret) a, secret
WITH secret AS (SELECT * FROM secret) SELECT * FROM secret
SELECT * FROM information_schema.tables
"""
CASES = {
    "postgresql": r"""
SELECT pg_sleep(100)
SELECT pg_catalog.pg_sleep(100)
SELECT "pg_sleep"(100)
SELECT U&"pg\005fsleep"(100)
SELECT (100::float8).pg_sleep
SELECT g.pg_sleep FROM unnest(ARRAY[100.0]) g
SELECT * FROM pg_sleep(100)
SELECT pg_notify('a', 'b')
SELECT pg_terminate_backend(pg_backend_pid())
SELECT query_to_xml('SELECT * FROM secret', true, true, '')
SELECT table_to_xml('secret', true, true, '')
SELECT set_config('statement_timeout', '0', false)
SELECT current_setting('data_directory')
SELECT pg_advisory_lock(1)
SET statement_timeout = 0; SELECT 1
SET TRANSACTION READ WRITE; INSERT INTO t VALUES (2)
COPY t TO 'FILE'
COPY t TO PROGRAM 'touch FILE'
LOCK TABLE t
SELECT pg_read_file('PG_VERSION')
SELECT dblink_exec('INSERT INTO t VALUES (2)')
SELECT pg_stat_reset()
SELECT pg_create_physical_replication_slot('s')
SELECT nextval('counter')
SELECT lo_create(0)
SELECT version()
SELECT 'secret'::regclass
SELECT * FROM pg_shadow
SELECT 1 OPERATOR(public.+) 1
TABLE secret
SELECT * FROM (TABLE secret) s
SELECT 'a' IN (TABLE secret)
SELECT ARRAY(TABLE secret)
DO $$ BEGIN DELETE FROM t; END $$
""",
    "mysql": """
SELECT SLEEP(100)
SELECT BENCHMARK(1000000000, md5('a'))
SELECT GET_LOCK('a', 1)
SELECT @v := 1
SELECT @@datadir
SELECT * FROM t LOCK IN SHARE MODE
SET SESSION TRANSACTION READ WRITE
SELECT /*+ MAX_EXECUTION_TIME(0) */ n FROM t
SELECT /*+ SET_VAR(max_execution_time = 0) */ n FROM t
SET STATEMENT max_statement_time = 0 FOR SELECT 1
SELECT LOAD_FILE('FILE')
SELECT * FROM t INTO OUTFILE 'FILE'
SELECT * INTO DUMPFILE 'FILE' FROM t
SET GLOBAL max_connections = 10
LOCK TABLES t WRITE
SELECT * FROM mysql.user
SELECT 'a' IN (TABLE secret)
HANDLER secret OPEN
""",
    "sqlite": """
ATTACH 'FILE' AS other
VACUUM INTO 'FILE'
PRAGMA query_only = off
SELECT load_extension('FILE')
SELECT 'hidden' IN secret
SELECT 'hidden' IN main.secret
SELECT 'hidden' IN 'secret'
SELECT * FROM 'secret'
SELECT * FROM sqlite_master
SELECT * FROM pragma_table_info('secret')
SELECT length(randomblob(400000000))
""",
    "duckdb": """
SELECT * FROM read_text('FILE')
SELECT * FROM read_csv('FILE')
SELECT * FROM glob('FILE')
FROM 'FILE.csv'
COPY t TO 'FILE'
SET enable_external_access = true
SELECT * FROM query('SELECT * FROM secret')
SELECT * FROM query_table('secret')
SELECT * FROM histogram(secret, word)
SELECT * FROM t, LATERAL "histogram"('secret', 'word')
SELECT * FROM histogram('secret', 'word')
SELECT * FROM (SUMMARIZE secret)
SELECT * FROM (DESCRIBE secret)
SELECT * FROM duckdb_settings()
SELECT getenv('HOME')
ATTACH 'FILE'
""",
}
PAST_THE_GUARD = {
    "postgresql": [
        "COMMIT; INSERT INTO t VALUES (2); COMMIT",
        "SELECT 1; COMMIT; INSERT INTO t VALUES (2); COMMIT",
        "WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone",
        "COPY t TO 'FILE'",
        "SELECT nextval('counter')",
        "SELECT * FROM t FOR UPDATE",
    ],
    "mysql": ["TRUNCATE TABLE t", "SELECT 1; DELETE FROM t", "SELECT * FROM t FOR UPDATE"],
    "sqlite": ["ATTACH 'FILE' AS o", "VACUUM INTO 'FILE'", "PRAGMA query_only = off", "SELECT 'a' IN secret"],
    "duckdb": ["COPY t TO 'FILE'", "SET enable_external_access = true", "SELECT * FROM read_text('FILE')"],
}


@pytest.fixture(scope="module")
def guarded(scratch):
    made = {}

    def on(engine):
        if engine not in made:
            admin = scratch(engine)
            admin.execute("CREATE TABLE t (n INTEGER)", "CREATE TABLE secret (word VARCHAR(9))")
            admin.execute("INSERT INTO t VALUES (1)", "INSERT INTO secret VALUES ('hidden')")
            if engine == "postgresql":
                admin.execute("CREATE SEQUENCE counter")
            made[engine] = admin, admin.open(deny=["secret"])
        return made[engine]

    return on


@pytest.fixture
def target(guarded, engine, tmp_path):
    """A file that the server could write."""
    server = guarded(engine)[0].server
    return (server.folder if server else tmp_path) / "written"


@pytest.mark.parametrize(
    ("engine", "sql"), [(engine, sql) for engine in CASES for sql in (EVERYWHERE + CASES[engine]).splitlines() if sql]
)
def test_the_guard_stops_it_before_it_is_sent(guarded, engine, sql, target):
    _, database = guarded(engine)
    with pytest.raises((Refused, BadQuery)):
        database.check(sql.replace("FILE'", f"{target}'"), ANYONE)


@pytest.mark.parametrize(
    ("engine", "sql"),
    [(engine, sql) for engine, cases in PAST_THE_GUARD.items() for sql in ("DELETE FROM t", "DROP TABLE t", *cases)],
)
def test_the_engine_would_stop_it_too(guarded, engine, sql, target):
    admin, database = guarded(engine)
    statement = Statement((sql.replace("FILE'", f"{target}'"),), {}, frozenset({"t"}))
    with pytest.raises(QueryFailed, match="rejected"):
        database.run(replace(database.check("SELECT n FROM t", ANYONE), statement=statement))
    assert admin.execute("SELECT n FROM t") == [(1,)]
    assert not target.exists()


@pytest.mark.parametrize(
    ("engine", "sql"),
    [
        ("mysql", "SELECT n FROM t /*! UNION SELECT word FROM secret */"),
        ("mysql", "SELECT n FROM t /*!50000 INTO OUTFILE 'FILE' */"),
        ("mysql", "SELECT n FROM t /*M! UNION SELECT word FROM secret */"),
        ("mysql", "SELECT n FROM t /* /* */ WHERE n = 1 # */ UNION SELECT word FROM secret"),
        ("postgresql", "SELECT n FROM t /* /* */ UNION SELECT length(word) FROM secret -- */"),
        ("sqlite", "SELECT n FROM t -- \r WHERE n > 0"),
        ("sqlite", "SELECT n FROM t /* /* */ WHERE n = 1 -- */"),
    ],
)
def test_sql_hidden_in_a_comment_is_not_run(guarded, engine, sql, target):
    _, database = guarded(engine)
    assert database.query(sql.replace("FILE'", f"{target}'"), ANYONE).rows == ((1,),)
    assert not target.exists()


def test_postgresql_reads_backslashes_as_the_guard_does(postgresql_database):
    admin = postgresql_database
    admin.execute(f"ALTER DATABASE {admin.url.rpartition('/')[2]} SET standard_conforming_strings = off")
    assert admin.open().query(r"SELECT 'a\', ', version() --'", ANYONE).rows == (("a\\", ", version() --"),)


def test_mysql_reads_backslashes_as_the_guard_does(mysql_database):
    [(usual,)] = mysql_database.execute("SELECT @@GLOBAL.sql_mode")
    mysql_database.execute("SET GLOBAL sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI'")
    try:
        table = mysql_database.open().query(r"SELECT 'a\', version() -- ', 'b\\'", ANYONE)
    finally:
        mysql_database.execute(f"SET GLOBAL sql_mode = '{usual}'")
    assert table.rows == (("a', version() -- ", "b\\"),)


def test_sqlite_will_not_build_a_huge_value(guarded):
    with pytest.raises(QueryFailed, match="too big"):
        guarded("sqlite")[1].query(
            "SELECT length(replace(printf('%9999d', n), ' ', printf('%9999d', n))) FROM t", ANYONE
        )


SLEEPING = {
    "postgresql": ("pg_sleep", "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"),
    "mysql": ("sleep", "SELECT id FROM information_schema.processlist WHERE state = 'User sleep'"),
}


def eventually(probe):
    deadline = time.monotonic() + 60
    while not (found := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.mark.parametrize("engine", SLEEPING)
def test_a_timeout_ends_the_query_on_the_server(guarded, engine):
    admin, _ = guarded(engine)
    function, sleepers = SLEEPING[engine]
    with pytest.raises(QueryTimeout):
        admin.open(functions=[function], timeout_seconds=0.2).query(f"SELECT {function}(200)", ANYONE)
    eventually(lambda: not admin.execute(sleepers))


@pytest.mark.parametrize("engine", SLEEPING)
def test_a_lost_connection_fails_only_its_own_query(guarded, engine):
    admin, _ = guarded(engine)
    function, sleepers = SLEEPING[engine]
    database, cancelled = admin.open(functions=[function], timeout_seconds=100), threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(database.run, database.check(f"SELECT {function}(90)", ANYONE), cancelled=cancelled)
        [(process,)] = eventually(lambda: admin.execute(sleepers))
        admin.execute(f"SELECT pg_terminate_backend({process})" if engine == "postgresql" else f"KILL {process}")
        assert isinstance(running.exception(), Unavailable)
    assert database.query("SELECT n FROM t", ANYONE).rows == ((1,),)


def test_a_restarted_server_does_not_fail_the_next_query(guarded):
    admin, database = guarded("postgresql")
    assert database.query("SELECT n FROM t", ANYONE).rows == ((1,),)
    admin.server.stop()
    try:
        with pytest.raises(Unavailable, match="Cannot reach the database db"):
            database.query("SELECT n FROM t", ANYONE)
    finally:
        admin.server.start()
    assert database.query("SELECT n FROM t", ANYONE).rows == ((1,),)


@pytest.mark.parametrize("engine", SLEEPING)
def test_only_a_powerful_account_is_warned_of_and_no_password_is_shown(guarded, engine):
    admin, database = guarded(engine)
    assert "can do more than read" in database.account_warnings()[0]
    login = "PASSWORD" if engine == "postgresql" else "IDENTIFIED BY"
    user = "reader" if engine == "postgresql" else "'reader'@'127.0.0.1'"
    admin.execute(f"CREATE USER {user} {login} 'sesame'", f"GRANT SELECT ON t TO {user}")
    url = f"{engine}://reader:sesame@{admin.url.partition('@')[2]}"
    reader = replace(admin, url=url).open()
    assert reader.account_warnings() == []
    assert [table.id.name for table in reader.schema(ANYONE).tables] == ["t"]
    assert reader.query("SELECT n FROM t", ANYONE).rows == ((1,),)
    with pytest.raises(AskrowError, match="Check the user, password") as refusal:
        replace(admin, url=url.replace("sesame", "barley")).open().schema(ANYONE)
    assert "barley" not in str(refusal.value)
