"""Limits on scans and the daily budget, through BigQuery's client and a real Redis."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from click.testing import CliRunner
from pydantic import ValidationError

from agent.config.cost import CostSettings
from agent.config.databases import DatabaseSettings, RoleSettings
from agent.core.errors import DailyLimit, OverLimit, Postponed, QueryFailed, SetupError, TooCostly, Unavailable
from agent.core.question import Asker
from agent.core.records import FolderRecords
from agent.core.work import in_background
from agent.database.cost.days import Day, Reservation, Spender, change_day, read_day, today
from agent.database.cost.limits import GIB, Limits
from agent.database.cost.meter import charged_to
from agent.database.database import Database
from agent.database.databases import Databases
from agent.database.default_filters.definitions import validate_filters
from agent.database.rights import Rights, role_rights
from bot.cli.usage import command as usage
from tests.support.cloud_fixtures import BIGQUERY_COLUMNS
from tests.support.fake_clouds import Failure, table
from tests.support.scripted_model import answer
from workers.queue.inbox import Inbox
from workers.settings import WorkerSettings
from workers.store.metrics import exposition
from workers.store.scans import RedisScans

ANYONE, ANA = Rights(), Asker(id="U1", email="ana@example.com")
TOTAL = "SELECT sum(amount) AS total FROM events"


@pytest.fixture
def entry(bigquery):
    """All of the table is 500 GiB, and one day of it 4."""
    bigquery.estimate = lambda sql: {"totalBytesProcessed": (4 if "2026-" in sql else 500) * GIB}
    bigquery.on(r"(?i)sum\(", table("total", [42]))
    return {"url": bigquery.url, "options": {"anonymous": True}}


@pytest.fixture
def scans(redis_client):
    return RedisScans(redis_client)


@pytest.fixture
def connect(entry, scans):
    return lambda **cost: Database("shop", DatabaseSettings(**entry, cost=cost), scans=scans)


def a_day(database):
    return database.run(database.check(f"{TOTAL} WHERE day = '2026-01-02'", ANYONE)).rows


def spent(scans):
    return sum(one.bytes for one in scans.spenders(1)) / GIB


def test_the_model_is_told_the_estimate_and_the_partition_column(entry, converse, model, bigquery, tmp_path):
    model.say(answer(TOTAL, "{total}"), answer(f"{TOTAL} WHERE day = '2026-01-02'", "It is {total}."))
    reply = converse(databases={"shop": entry}).ask("What was sold on 2026-01-02?", email=ANA.email)
    assert reply.text == "It is 42."
    assert "partitioned by day" in json.dumps(model.requests[0])
    assert "500 GiB, and the limit is 100 GiB. events is partitioned by day" in model.sent
    assert all(int(job["query"]["maximumBytesBilled"]) <= 100 * GIB for job in bigquery.jobs)
    [ana] = [one for one in read_day(FolderRecords(tmp_path / "home/scans"), today()).spenders if one.user]
    assert ana.email == ANA.email and ana.bytes == ana.queries * 4 * GIB > 0 and ana.refused


def test_a_saved_query_is_refused_in_plain_words(entry, converse):
    saved = {"total": {"asks": ["What is the total?"], "sql": TOTAL}}
    reply = converse(databases={"shop": entry}, queries=saved).ask("What is the total?")
    assert reply.text.startswith("The saved query total would cost too much. The query would scan about 500 GiB")
    assert "`databases.shop.cost.per_query`" in reply.text


def test_checks_that_would_scan_too_much_are_skipped_and_the_answer_says_so(entry, converse, model, bigquery):
    bigquery.estimate = lambda sql: {"totalBytesProcessed": 50 * GIB}
    bigquery.on("AS total", table("total", [None]))
    model.say(answer(f"{TOTAL} WHERE day >= '2026-01-02'", "It is {total}."), "Nothing was sold.")
    reply = converse(databases={"shop": entry}).ask("What was sold since 2026-01-02?")
    assert any("skipped some of my usual checks" in note for note in reply.parts[0].notes)
    assert sum("INFORMATION_SCHEMA" not in job["query"]["query"] and "__TABLES__" not in job["query"]["query"]
               for job in bigquery.jobs) == 1  # fmt: skip


def test_a_refusal_tells_nothing_of_hidden_rows_or_columns(entry):
    role = RoleSettings(hide=["events.day"], rows={"events": "store_id = 1"})
    database = Databases({"shop": DatabaseSettings(**entry)}, {"clerk": role})["shop"]
    with pytest.raises(OverLimit) as raised:
        database.run(database.check(TOTAL, role_rights("clerk", role)))
    assert "500" not in str(raised.value) and "day" not in str(raised.value)


def test_concurrent_queries_of_several_workers_never_pass_the_budget(connect, scans, bigquery):
    workers, start = [connect(per_day="23 GiB") for _ in range(4)], threading.Barrier(12)

    def ask(at):
        start.wait()
        with suppress(TooCostly, Unavailable):
            return a_day(workers[at % 4])

    with ThreadPoolExecutor(12) as pool:
        assert sum(map(bool, pool.map(ask, range(12)))) == 5
    assert spent(scans) == 20 and not read_day(scans, today()).reservations
    with pytest.raises(OverLimit, match="only 3 GiB is left of today's budget of 23 GiB"):
        a_day(workers[0])


def test_what_is_billed_counts_and_a_failure_is_free(connect, scans, bigquery):
    database = connect()
    bigquery.billed = lambda sql: GIB
    a_day(database)
    bigquery.on("2026", Failure("invalidQuery", "Division by zero"))
    with pytest.raises(QueryFailed):
        a_day(database)
    assert spent(scans) == 1


def test_the_server_stops_what_cannot_be_estimated(connect, scans, bigquery):
    bigquery.estimate = lambda sql: {"totalBytesProcessed": 0, "totalBytesProcessedAccuracy": "LOWER_BOUND"}
    bigquery.billed = lambda sql: 500 * GIB
    with pytest.raises(OverLimit, match="stopped for scanning too much, and the limit is 100 GiB"):
        a_day(connect())
    assert spent(scans) == 0


def test_background_work_has_a_cap_of_its_own(connect, scans):
    database = connect(background_per_day="9 GiB")
    with in_background():
        assert a_day(database) and a_day(database)
        with pytest.raises(Postponed, match="background_per_day"):
            a_day(database)
    assert a_day(database) and spent(scans) == 12


def test_what_a_dead_worker_reserved_stays_spent(connect, scans):
    def reserved(until):
        held = Reservation(database="shop", background=False, bytes=8 * GIB, until=until)
        day = Day(spenders=(Spender(database="shop", bytes=8 * GIB),), reservations={"r": held})
        change_day(scans, today(), lambda _: day)

    reserved(2e10)
    with pytest.raises(Unavailable, match="Running queries"):
        a_day(connect(per_day="8 GiB"))
    reserved(0)
    with pytest.raises(DailyLimit, match="midnight UTC"):
        a_day(connect(per_day="8 GiB"))


def test_a_newer_record_keeps_its_fields_or_is_left_alone(connect, scans):
    scans.change(str(today()), lambda _: '{"version": 1, "later": 1, "spenders": [{"database": "shop", "slots": 2}]}')
    a_day(connect())
    stored = json.loads(scans.read(str(today())))
    assert (stored["later"], stored["spenders"][0]["slots"]) == (1, 2)
    scans.change(str(today()), lambda _: '{"version": 2}')
    with pytest.raises(SetupError, match="newer Askrow"):
        a_day(connect())


def test_usage_and_the_metric_show_scans_and_a_person_can_be_forgotten(connect, scans, redis_url, redis_client):
    database = connect()
    with charged_to(ANA):
        assert a_day(database) and a_day(database)
        with in_background():
            a_day(database)

    def run(*arguments):
        return CliRunner().invoke(usage, arguments, env={"ASKROW_REDIS_URL": redis_url}, catch_exceptions=False).stdout

    [shop] = json.loads(run("--json"))["scans"]
    assert (shop["bytes"], shop["background"]["bytes"], shop["people"][0]["queries"]) == (12 * GIB, 4 * GIB, 2)
    assert ANA.email in run() and "8 GiB" in run()
    metrics = exposition(redis_client, Inbox(redis_client, WorkerSettings()).backlog()).decode()
    assert 'askrow_scanned_today_bytes{database="shop",work="background"} 4.294967296e+09' in metrics
    assert scans.forget(lambda asker: asker.email == ANA.email) == 1
    assert ANA.email not in run() and spent(scans) == 12
    assert redis_client.ttl(f"askrow:scans:{today()}") > 0


def test_own_queries_get_the_filter_that_a_table_demands(connect, bigquery):
    bigquery.on("TABLE_OPTIONS", table("a b c d", ("shop", "events", "require_partition_filter", "true")))
    bigquery.estimate = lambda sql: {"totalBytesProcessed": GIB}
    database = connect()
    database.query("SELECT sum(events.amount) FROM events TABLESAMPLE SYSTEM (1 PERCENT) WHERE amount > 0", ANYONE)
    assert "events.day >= '0001-01-01'" in bigquery.jobs[-1]["query"]["query"]
    database.run(database.check(TOTAL, ANYONE))
    assert "0001-01-01" not in bigquery.jobs[-1]["query"]["query"]


def test_limits_have_defaults_only_where_bytes_are_billed_and_sizes_need_a_unit():
    assert Limits.of(CostSettings(), bills_bytes=False) == Limits()
    assert Limits.of(CostSettings(per_day="20 GB"), bills_bytes=False) == Limits(2 * 10**9, 20 * 10**9, 10**9)
    assert Limits.of(CostSettings(per_day=0), bills_bytes=True) == Limits(100 * GIB)
    with pytest.raises(ValidationError, match="with its unit"):
        CostSettings(per_query=100)
    with pytest.raises(SetupError, match="neither estimate nor cap"):
        Database("shop", DatabaseSettings(url="sqlite:///shop", cost={"per_day": "1 GB"})).schema(ANYONE)


def test_checking_a_default_filter_scans_nothing_and_never_stops_a_worker(entry, bigquery):
    database = Database("shop", DatabaseSettings(**entry, default_filters={"events": "amount > 0"}))
    validate_filters(database)
    assert bigquery.requests[-1]["body"]["configuration"]["query"]["query"].endswith("LIMIT 0")


def test_a_wildcard_over_the_limit_names_the_suffix(connect, bigquery):
    shards = [("shop", f"hits_2025010{day}") for day in (1, 2, 3)]
    bigquery.on("table_type FROM", table("dataset table type", *((*one, "BASE TABLE") for one in shards)))
    column = 1, "amount", "INT64", "YES", "NO", "NO", None
    bigquery.on(r"\.COLUMNS", table(BIGQUERY_COLUMNS, *((*one, *column) for one in shards)))
    database = connect()
    with pytest.raises(OverLimit, match="_TABLE_SUFFIX"):
        database.run(database.check("SELECT sum(amount) FROM `shop.hits_*`", ANYONE))
