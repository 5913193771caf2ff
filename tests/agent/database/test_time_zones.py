import random
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from agent.config.databases import DatabaseSettings
from agent.database.rights import Rights

TOKYO = Rights(time_zone="Asia/Tokyo")
STORED_IN = "America/Chicago"
ZONES = ["America/New_York", "Europe/London", "Australia/Lord_Howe", "Asia/Kolkata", "Pacific/Kiritimati", "UTC"]
CHANGES = [datetime(2024, month, day, tzinfo=UTC) for month, day in ((3, 10), (3, 31), (4, 7), (10, 6), (10, 27))]
chance = random.Random(16)
MOMENTS = [
    *(datetime(2024, 6, 5, *time, tzinfo=ZoneInfo("Asia/Tokyo")) for time in ((8, 0), (8, 30), (15, 0))),
    *(change + timedelta(minutes=15 * chance.randint(-150, 150)) for change in CHANGES for _ in range(40)),
]


@pytest.fixture(scope="module")
def visits(any_database):
    """The same moments with a zone, where the engine has that, and without one in UTC and in Chicago."""
    engine = any_database.engine
    zoned, naive = {"mysql": ("TIMESTAMP NULL", "DATETIME"), "sqlite": ("DATETIME",) * 2}.get(
        engine, ("TIMESTAMPTZ", "TIMESTAMP")
    )

    def row(number, moment):
        utc, local = (f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}" for zone in (UTC, ZoneInfo(STORED_IN)))
        return f"({number}, '{utc}{'+00' * (zoned == 'TIMESTAMPTZ')}', '{utc}', '{local}')"

    rows = ", ".join(row(*each) for each in enumerate([*MOMENTS, datetime.now(UTC) - timedelta(minutes=5)]))
    any_database.execute(
        *["SET time_zone = '+00:00'"] * (engine == "mysql"),
        f"CREATE TABLE visits (id INTEGER PRIMARY KEY, zoned {zoned}, in_utc {naive}, in_chicago {naive})",
        f"INSERT INTO visits VALUES {rows}",
    )
    return any_database


def readings(visits):
    yield visits.open(time_zone="UTC"), "in_utc"
    yield visits.open(time_zone=STORED_IN), "in_chicago"
    if visits.engine != "sqlite":
        yield visits.open(), "zoned"


def test_a_day_in_tokyo_holds_its_early_visits(visits):
    bounds = {"a": date(2024, 6, 5), "b": date(2024, 6, 6)}
    for database, column in readings(visits):
        for sql in (
            f"SELECT count(*) FROM visits WHERE {column} >= :a AND {column} < :b",
            f"SELECT count(*) FROM visits v WHERE v.{column} BETWEEN '2024-06-05' AND '2024-06-05 23:59:59'",
            f"WITH v AS (SELECT * FROM visits) SELECT count(*) FROM v WHERE date({column}) = :a",
        ):
            assert database.query(sql, TOKYO, parameters=bounds).rows == ((3,),), sql


def test_groups_and_filters_have_the_askers_days_across_daylight_saving(visits):
    for database, column in readings(visits):
        for zone in ZONES:
            days = Counter(moment.astimezone(ZoneInfo(zone)).date() for moment in MOMENTS)
            sql = f"SELECT date({column}) AS d, count(*) FROM visits WHERE {column} < '2025-01-01' GROUP BY 1"
            rows = database.query(sql, Rights(time_zone=zone)).rows
            assert {date.fromisoformat(str(day)): count for day, count in rows} == days, (column, zone)
            day = random.Random(zone + column).choice(sorted(days))
            sql = f"SELECT count(*) FROM visits WHERE {column} >= :a AND {column} < :b"
            bounds = {"a": day, "b": day + timedelta(days=1)}
            assert database.query(sql, Rights(time_zone=zone), parameters=bounds).rows == ((days[day],),)


def test_now_is_on_the_same_clock_as_the_columns(visits):
    hour_ago, now = "CURRENT_TIMESTAMP - INTERVAL '1' HOUR", "CURRENT_TIMESTAMP"
    if visits.engine == "sqlite":
        hour_ago = "datetime('now', '-1 hour')"
    for database, column in readings(visits):
        sql = f"SELECT count(*) FROM visits WHERE {column} BETWEEN {hour_ago} AND {now}"
        assert database.query(sql, TOKYO).rows == ((1,),), column


def test_without_the_setting_a_timestamp_stands_as_stored(visits):
    [(value,)] = visits.open().query("SELECT in_utc FROM visits WHERE id = 0", TOKYO).rows
    assert str(value) == "2024-06-04 23:00:00"


def test_conversion_keeps_rights_keys_and_the_stored_column_for_its_index(visits):
    database = visits.open(time_zone="UTC")
    rights = Rights(hide=("visits.zoned",), rows=(("visits", "id < 2"),), time_zone="Asia/Tokyo")
    table = database.query("SELECT * FROM visits ORDER BY id", rights)
    assert (list(table.names), len(table.rows)) == (["id", "in_utc", "in_chicago"], 2)
    keys = "id, in_utc" if visits.engine == "duckdb" else "id"  # The others let a key stand for its table's columns.
    sql = f"SELECT id, in_utc FROM visits WHERE in_utc >= '2024-06-05' GROUP BY {keys} ORDER BY id"
    query = database.check(sql, TOKYO)
    assert str(database.run(query).rows[0][1]) == "2024-06-05 08:00:00"
    assert "'2024-06-02'" in query.executed


def test_a_query_that_converts_zones_itself_is_not_converted_twice(postgresql_database):
    postgresql_database.execute("CREATE TABLE t (seen TIMESTAMP)", "INSERT INTO t VALUES ('2024-06-04 23:00')")
    sql = "SELECT seen AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo' FROM t"
    assert postgresql_database.open(time_zone="UTC").query(sql, TOKYO).rows == ((datetime(2024, 6, 5, 8),),)


def test_a_misspelled_zone_is_refused_with_the_nearest():
    with pytest.raises(ValidationError, match="such as Asia/Tokyo"):
        DatabaseSettings(url="sqlite://", time_zone="Asia/Tokio")
