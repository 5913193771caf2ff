"""Pooled connections on real servers and files: what they carry, and what happens when the other side stops."""

import json
import logging
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path

import pytest

from agent.config.databases import DatabaseSettings
from agent.core.budget import Budget, BudgetSettings
from agent.core.errors import AskrowError, BudgetSpent, Cancelled, QueryFailed, QueryTimeout, Unavailable
from agent.core.work import in_background, question_id, within
from agent.database.checked import Statement
from agent.database.engines.history import is_askrows
from agent.database.engines.opening import open_engine
from agent.database.engines.sqlite import SQLite
from agent.database.execution import executing
from agent.database.pool import pool
from agent.database.rights import Rights
from bot.logs import JsonFormatter
from tests.support.conditions import eventually

OWN_ID = {"postgresql": "SELECT pg_backend_pid()", "mysql": "SELECT connection_id()"}
LEAVES = {
    "postgresql": "SELECT pg_advisory_lock(7), set_config('work_mem', '77MB', false), count(*) FROM t",
    "mysql": "SELECT get_lock('askrow_test', 1), @left := 7, count(*) FROM t",
}
FINDS = {
    "postgresql": "SELECT pg_backend_pid(), current_setting('TimeZone'), current_setting('work_mem'), 'ż', "
    "(SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())",
    "mysql": "SELECT connection_id(), @@time_zone, CAST(@left AS CHAR), char_length('ż'), is_used_lock('askrow_test')",
}


def engine_at(url, **settings):
    return open_engine("db", DatabaseSettings(url=url, **settings))


def run(engine, sql, seconds=60, cancelled=None, limit=None, zone=""):
    """Past the guard, which would refuse most of these."""
    with executing(engine, Statement((sql,), {}, time_zone=zone), seconds, cancelled, limit) as (_, rows):
        return list(rows)


@pytest.fixture(scope="module", params=OWN_ID)
def server(request, scratch):
    admin = scratch(request.param)
    admin.execute("CREATE TABLE t (n INTEGER)", "INSERT INTO t VALUES (1), (2), (3)")
    return admin


def test_a_connection_is_used_again_and_keeps_nothing(server):
    engine = engine_at(server.url, max_connections=1)
    fresh = run(engine, FINDS[server.engine])
    run(engine, LEAVES[server.engine], zone="Asia/Tokyo" if server.engine == "postgresql" else "+09:00")
    server.execute(
        "ALTER TABLE t ADD COLUMN m INTEGER", "ALTER TABLE t DROP COLUMN m"
    )  # An open transaction blocks it.
    with pytest.raises(QueryFailed):
        run(engine, "SELECT nothing FROM t")
    engine.read()
    assert run(engine, FINDS[server.engine]) == fresh
    assert len(run(engine, "SELECT n FROM t", limit=1)) == 1
    assert len(run(engine, "SELECT n FROM t")) == 3


def test_a_connection_that_was_cancelled_or_killed_is_replaced(server):
    engine = engine_at(server.url, max_connections=1)
    first = run(engine, OWN_ID[server.engine])
    with pytest.raises(QueryTimeout):
        run(engine, f"SELECT {'pg_sleep' if server.engine == 'postgresql' else 'sleep'}(90)", seconds=0.1)
    [(second,)] = run(engine, OWN_ID[server.engine])
    server.execute(
        f"SELECT pg_terminate_backend({second}, 9000)" if server.engine == "postgresql" else f"KILL {second}"
    )
    assert len({*first, (second,), *run(engine, OWN_ID[server.engine])}) == 3


def test_the_server_is_told_whose_query_it_is(server):
    sql = {
        "postgresql": "SELECT application_name FROM pg_stat_activity WHERE pid = pg_backend_pid()",
        "mysql": "SELECT info FROM information_schema.processlist WHERE id = connection_id()",
    }[server.engine]
    engine, asking = engine_at(server.url), copy_context()
    asking.run(question_id.set, "5f1c */ 'x")
    assert "askrow question=5f1c_____x" in asking.run(run, engine, sql)[0][0]
    with in_background():
        [(seen,)] = run(engine, sql)
    assert "askrow background" in seen and "question" not in seen
    assert is_askrows("/* askrow background question=5f1c */ SELECT 1") and not is_askrows("/* askrows */ SELECT 1")


@contextmanager
def frozen(process):
    os.kill(process, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(process, signal.SIGCONT)


@pytest.mark.parametrize("ending", [QueryTimeout, Cancelled, BudgetSpent])
def test_a_frozen_backend_holds_up_neither_its_asker_nor_the_next(postgresql_database, monkeypatch, ending):
    monkeypatch.setattr(pool, "GIVE_UP_SECONDS", 0.1)
    monkeypatch.setattr(pool, "CLEANING_SECONDS", 0.05)
    engine = engine_at(postgresql_database.url, max_connections=1)
    [(backend,)] = run(engine, OWN_ID["postgresql"])
    budget, endless = (
        Budget(BudgetSettings()),
        Statement(("SELECT generate_series(1, 1000000000), repeat('x', 9000)",), {}),
    )
    running = executing(engine, endless, 1 if ending is QueryTimeout else 90, None, None)
    with ExitStack() as thawing:
        with pytest.raises(ending), within(budget), running as (_, rows):
            thawing.enter_context(frozen(backend))
            if ending is Cancelled:
                threading.Timer(0.1, budget.cancelled.set).start()
            if ending is BudgetSpent:
                budget.resume((), budget.seconds_left() - 0.1)
            sum(1 for _ in rows)
        assert run(engine, OWN_ID["postgresql"]) != [(backend,)]


def test_a_backend_that_froze_while_idle_fails_no_query(postgresql_database, monkeypatch):
    monkeypatch.setattr(pool, "PING_SECONDS", 0.1)
    engine = engine_at(postgresql_database.url, max_connections=1)
    [(backend,)] = run(engine, OWN_ID["postgresql"])
    with frozen(backend):
        assert run(engine, OWN_ID["postgresql"]) != [(backend,)]


def test_a_schema_read_on_a_frozen_backend_ends_and_its_socket_is_cut(postgresql_database, monkeypatch):
    monkeypatch.setattr(pool, "GIVE_UP_SECONDS", 0.1)
    monkeypatch.setattr(pool, "CLEANING_SECONDS", 0.05)
    engine = engine_at(postgresql_database.url, max_connections=1)
    [(backend,)] = run(engine, OWN_ID["postgresql"])
    connection = engine.call(lambda session: session.connection)
    monkeypatch.setattr(engine, "ping", lambda connection: None)
    engine.wait_seconds = 0.3
    with frozen(backend):
        with pytest.raises(Unavailable, match=r"did not answer in 0\.3 seconds"):
            engine.read()
        eventually(lambda: connection.closed)


@pytest.mark.parametrize("scheme", OWN_ID)
def test_a_server_that_accepts_and_says_nothing_is_an_outage(scheme, monkeypatch):
    monkeypatch.setattr(pool, "CLEANING_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        engine = engine_at(f"{scheme}://askrow@127.0.0.1:{silent.getsockname()[1]}/shop")
        engine.wait_seconds = 0.2
        with pytest.raises(Unavailable, match=r"did not answer in 0\.2 seconds"):
            run(engine, "SELECT 1")


@pytest.mark.parametrize("kind", ["sqlite", "duckdb"])
def test_a_file_can_be_written_between_queries_and_replaced_during_one(scratch, kind):
    old, new = scratch(kind), scratch(kind)
    old.execute("CREATE TABLE t (n INTEGER)")
    new.execute("CREATE TABLE t (n INTEGER)", "INSERT INTO t VALUES (2)")
    database = old.open()
    assert database.query("SELECT n FROM t", Rights()).rows == ()
    old.execute("INSERT INTO t VALUES (1), (1)")
    with database.kept_open(), ThreadPoolExecutor() as others:
        reading = database.stream(database.check("SELECT n FROM t", Rights()), seconds=60)
        assert next(reading) == (1,)
        Path(new.url.partition(":///")[2]).replace(old.url.partition(":///")[2])
        later = others.submit(database.query, "SELECT n FROM t", Rights())
        wait([later], 0.1)
        assert list(reading) == [(1,)]
        assert later.result().rows == ((2,),)


@pytest.mark.parametrize(("journal", "opened"), [("DELETE", 1), ("WAL", 2)])
def test_sqlite_is_opened_once_for_queries_in_a_row_unless_that_would_hold_a_lock(
    scratch, monkeypatch, journal, opened
):
    file, made, connect = scratch("sqlite"), [], SQLite.connect
    file.execute(f"PRAGMA journal_mode = {journal}", "CREATE TABLE t (n INTEGER)", "INSERT INTO t VALUES (1), (2)")
    monkeypatch.setattr("agent.database.pool.pool.FILE_IDLE_SECONDS", 600)
    monkeypatch.setattr(SQLite, "connect", lambda *given: made.append(1) or connect(*given))
    database = file.open()
    assert database.query("SELECT n FROM t", Rights(), rows=0).truncated
    assert len(made) == opened
    database.refresh()  # The query's authorizer would deny this.
    file.execute("PRAGMA journal_mode = MEMORY", "UPDATE t SET n = 3")
    assert database.query("SELECT n FROM t", Rights()).rows == ((3,), (3,))


def test_options_reach_the_driver_and_replace_the_urls(server):
    user = "opted" if server.engine == "postgresql" else "'opted'@'127.0.0.1'"
    login = "PASSWORD" if server.engine == "postgresql" else "IDENTIFIED BY"
    server.execute(f"CREATE USER {user} {login} 'a@b/c d'", f"GRANT SELECT ON t TO {user}")
    account = replace(server, url=f"{server.engine}://opted@{server.url.partition('@')[2]}?password=stale")
    assert account.open(options={"password": "a@b/c d"}).query("SELECT count(*) FROM t", Rights()).rows == ((3,),)


@pytest.mark.parametrize(
    ("query", "options", "secret"),
    [
        ("?sslpassword=pass%2Fphrase", {}, "pass/phrase"),
        ("?token=abc", {}, "abc"),
        ("?odbc_connect=Server%3Dx%3BPWD%3D%7Bse%3Bsame-123%7D%3BUID%3Dme", {}, "se;same-123"),
        ("", {"private_key": "-----BEGIN-----\nMIIEvQIBADANBg\n-----END-----"}, "MIIEvQIBADANBg"),
        ("", {"credentials": {"client_secret": "s3cr3t-value"}}, "s3cr3t-value"),
        ("", {"http_headers": [["X-Api", "header-value"]]}, "header-value"),
        ("", {"proxy": "http://me:proxy-word@proxy"}, "proxy-word"),
    ],
)
def test_secrets_are_hidden_in_errors_logs_and_settings(monkeypatch, query, options, secret):
    engine = engine_at(f"postgresql://askrow@127.0.0.1/shop{query}", options={**options, "key_file": "/keys/one.p8"})

    def refuse(seconds):
        raise RuntimeError(f"/keys/one.p8 and {secret} are refused")

    monkeypatch.setattr(engine, "connect", refuse)
    with pytest.raises(AskrowError, match=r"/keys/one.p8 and \*\*\* are refused"):
        engine.read()
    assert secret not in repr(engine.settings) + engine.settings.model_dump_json()
    line = JsonFormatter().format(logging.makeLogRecord({"name": "driver", "msg": f"Retrying with {secret}"}))
    assert json.loads(line)["event"] == ("Retrying with ***" if len(secret) > 7 else f"Retrying with {secret}")
