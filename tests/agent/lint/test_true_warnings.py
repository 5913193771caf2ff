"""A warning is true, or it is not shown. So are the dates that a reply names."""

from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest

from agent.calendar.wording import period_name
from agent.database.rights import UNRESTRICTED
from agent.lint.disclosures import disclose, periods_of
from tests.support.scripted_model import answer

TODAY = date(2024, 8, 20)
SERIES = {
    "sales": [date(2021, 1, 1) + timedelta(day) for day in range(857) if day % 3 or day % 5 == 0],
    "monthly": [date(2023, month, 1) for month in range(1, 12)],
    "month_ends": [date(2023, 9, 30), date(2023, 10, 31), date(2023, 11, 30)],
    "paydays": [date(2023, 8, 25), date(2023, 9, 22), date(2023, 10, 25), date(2023, 11, 24)],
    "weekly": [date(2023, 11, 24) - timedelta(weeks=n) for n in range(9)],
    "twice": [date(2023, month, day) for month in (10, 11) for day in (1, 15)],
    "quarterly": [date(2023, month, 1) for month in (1, 4, 7, 10)],
    "yearly": [date(2022, 1, 1), date(2023, 1, 1)],
}
PARTLY = "The data covers only part of 2023: the latest day is 7 May 2023."
BY_YEAR = "SELECT y, sum(n) FROM (SELECT {year} AS y, day, n FROM sales"
NOVEMBER = "day >= '2023-11-01' AND day < '2023-12-01'"


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql", "mysql"])
def books(request, scratch):
    made = scratch(request.param)
    statements = [
        "CREATE TABLE staff (id INTEGER PRIMARY KEY, boss_id INTEGER, team_id INTEGER, desk_id INTEGER)",
        "INSERT INTO staff VALUES (1, NULL, 1, 1), (2, 1, 1, NULL), (3, 2, NULL, 1), (4, 2, 2, 1), (5, 3, 2, 1)",
        "CREATE TABLE teams (id INTEGER PRIMARY KEY, floor INTEGER NOT NULL)",
        "INSERT INTO teams VALUES (1, 1), (2, 2)",
        "CREATE TABLE terms (starts DATE, ends DATE)",
        "INSERT INTO terms VALUES ('2022-03-20', '2023-03-19'), ('2022-11-10', '2023-11-09')",
        "CREATE TABLE desks (id INTEGER PRIMARY KEY, floor INTEGER NOT NULL)",
        "INSERT INTO desks VALUES (1, 1), (2, 2), (3, 3)",
        "CREATE TABLE shifts (id INTEGER PRIMARY KEY, staff_id INTEGER, hours INTEGER NOT NULL, began TIMESTAMP, "
        "postcode VARCHAR(9))",
        "INSERT INTO shifts VALUES (1, 1, 8, '2024-01-31 09:00:00', '2024 AB'), (2, NULL, 8, NULL, NULL), "
        "(3, 4, 6, NULL, NULL), (4, 5, 6, NULL, NULL)",
    ]
    for table, days in SERIES.items():
        rows = ", ".join(f"('{day}', 1)" for day in days)
        statements += [f"CREATE TABLE {table} (day DATE, n INTEGER)", f"INSERT INTO {table} VALUES {rows}"]
    made.execute(*statements)
    with closing(made.open()) as database:
        yield database


def checked(database, sql, parameters):
    year = "CAST(strftime('%Y', day) AS INTEGER)" if database.dialect == "sqlite" else "EXTRACT(YEAR FROM day)"
    return database.check(sql.format(year=year), UNRESTRICTED, parameters)


def held(column):
    days = SERIES.get(column.table.name)
    return days and (min(days), max(days))


def warnings(database, sql, date_range=held, **parameters):
    query = checked(database, sql, parameters)
    return list(disclose(query, database.run(query), database, date_range, TODAY))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (BY_YEAR + ") s GROUP BY y", [PARTLY]),
        (BY_YEAR + " WHERE day BETWEEN '2021-01-01' AND '2022-12-31') s GROUP BY y", []),
        (BY_YEAR + ") s WHERE y IN (2021, 2022) GROUP BY y", []),
        (BY_YEAR + ") s WHERE y <> 2023 GROUP BY y", []),
        (BY_YEAR + ") s GROUP BY y HAVING y < 2023", []),
        (BY_YEAR + ") s GROUP BY y HAVING sum(n) > 200", []),
        (BY_YEAR + ") s GROUP BY y HAVING sum(n) < 200", [PARTLY]),
        (BY_YEAR + ") s JOIN (SELECT 2022 AS wanted) w ON w.wanted = s.y GROUP BY y", []),
        (BY_YEAR + " WHERE day < (SELECT max(day) FROM yearly)) s GROUP BY y", []),
        ("WITH s AS (SELECT {year} AS y, sum(n) AS n FROM sales GROUP BY 1) SELECT * FROM s WHERE y = 2022", []),
        ("WITH s AS (SELECT * FROM sales WHERE day >= '2023-01-01' AND day < '2024-01-01') SELECT 1 FROM teams", []),
        ("SELECT sum(n) FROM (SELECT * FROM sales WHERE {year} = 2023) s WHERE day < '2023-03-01'", []),
        ("SELECT sum(n) FROM (SELECT * FROM sales WHERE day >= '2023-01-01') s WHERE day < '2024-01-01'", [PARTLY]),
        *((f"SELECT sum(n) FROM {table} WHERE {NOVEMBER}", []) for table in list(SERIES)[1:6]),
        *((f"SELECT {{year}}, sum(n) FROM {table} GROUP BY 1", []) for table in ("quarterly", "yearly")),
        (
            "SELECT sum(n) FROM monthly WHERE {year} = 2023",
            ["The data covers only part of 2023: the latest day is 1 November 2023."],
        ),
    ],
)
def test_only_a_period_that_is_in_the_result_and_lacks_rows_is_partial(books, sql, expected):
    assert warnings(books, sql) == expected


def test_a_forecast_is_warned_only_of_where_its_history_ends(books):
    query = checked(books, "SELECT sum(n) FROM sales WHERE day >= '2020-01-01' AND day < '2024-01-01'", {})
    plain, history = (disclose(query, books.run(query), books, held, TODAY, is_history=each) for each in (False, True))
    assert ["earliest" in note for note in plain] == [True, False]
    assert history == plain[1:]


def test_bound_periods_are_read(books):
    sql, year = "SELECT sum(n) FROM sales WHERE day >= :a AND day < :b", {"a": date(2023, 1, 1), "b": date(2024, 1, 1)}
    assert warnings(books, sql, **year) == [PARTLY]
    assert list(map(period_name, periods_of(checked(books, sql, year), books, TODAY))) == ["2023"]


def test_an_old_range_raises_only_a_suspicion(books):
    def old(column):
        return date(2021, 1, 1), date(2022, 6, 1)

    assert warnings(books, "SELECT sum(n) FROM sales WHERE day = '2023-05-07'", old) == []
    assert warnings(books, "SELECT sum(n) FROM sales WHERE {year} = 2022", old) == []
    assert warnings(books, "SELECT sum(n) FROM sales WHERE {year} = 2023", old) == [PARTLY]


def test_rows_that_came_in_since_the_last_question_are_not_denied(scratch, converse, model):
    made, today = scratch("sqlite"), datetime.now(UTC).date()
    made.execute("CREATE TABLE orders (placed DATE)", f"INSERT INTO orders VALUES ('{today - timedelta(9)}')")
    sql = f"SELECT count(*) AS n FROM orders WHERE placed = '{today}'"
    model.respond = lambda request: answer(sql, "There were {n} orders.")
    thread = converse(url=made.url)
    assert "has nothing for" in str(thread.ask("How many orders?").parts[0].notes)
    made.execute(*[f"INSERT INTO orders VALUES ('{today}')"] * 3)
    [part] = thread.ask("How many orders now?").parts
    assert part.table.rows == ((3,),)
    assert "has nothing for" not in str(part.notes)


WALK = "WITH RECURSIVE walk (id, boss_id) AS (SELECT id, boss_id FROM staff WHERE {} UNION ALL SELECT s.id, s.boss_id "
TEAMS = "staff s JOIN teams t ON t.id = s.team_id"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (WALK.format("boss_id IS NULL") + "FROM staff s JOIN walk w ON s.boss_id = w.id) SELECT * FROM walk", []),
        (WALK.format("id = 5") + "FROM walk w JOIN staff s ON s.id = w.boss_id) SELECT * FROM walk", []),
        (
            WALK.format("id = 5") + "FROM walk w JOIN staff s ON s.id = w.boss_id) "
            "SELECT b.id FROM walk w JOIN staff b ON b.id = w.boss_id",
            [],
        ),
        (f"SELECT s.id FROM {TEAMS} UNION ALL SELECT id FROM staff WHERE team_id IS NULL", []),
        (f"SELECT * FROM (SELECT s.id, t.floor FROM {TEAMS}) x WHERE floor = 1", []),
        ("SELECT s.id FROM staff s JOIN (SELECT id FROM teams WHERE floor = 1) t ON t.id = s.team_id", []),
        (
            f"SELECT s.id FROM {TEAMS} JOIN desks d ON d.id = s.desk_id",
            ["1 of 5 staff has no team and is left out.", "1 of 5 staff has no desk and is left out."],
        ),
        (
            "SELECT sum(hours) FROM shifts h, staff s, desks d "
            "WHERE h.staff_id = s.id AND s.desk_id = d.id AND (d.floor = 1 OR h.hours > 7)",
            [],
        ),
        ("SELECT id FROM staff WHERE team_id NOT IN (SELECT id FROM teams WHERE floor = 9)", []),
        (
            "SELECT id FROM (SELECT id, hours, ROW_NUMBER() OVER (PARTITION BY hours ORDER BY hours) AS place "
            "FROM shifts) r WHERE place = 1 AND hours = 8",
            ["This rests on a ranking with a tie: 1 more row ties with one that was used."],
        ),
    ],
)
def test_counts_in_a_warning_are_of_the_rows_that_were_asked_about(books, sql, expected):
    assert [note.replace("staffs", "staff") for note in warnings(books, sql)] == expected


def test_an_extra_query_means_what_the_query_does(scratch):
    made = scratch("postgresql")
    made.execute(
        "CREATE TABLE t (code TEXT, n INTEGER)",
        "INSERT INTO t VALUES ('a2x', 1), ('a2x', NULL), ('b2y', NULL), ('c3', 5)",
    )
    assert warnings(made.open(), "SELECT avg(n) FROM t WHERE substr(code, '2') = '2x'") == [
        "The average covers 1 of 2 ts: 1 has no value for “n”."
    ]


IN_2022 = "day >= '2022-01-01' AND day < '2023-01-01'"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"SELECT n FROM (SELECT * FROM sales WHERE {IN_2022}) s WHERE day >= '2022-12-01'", ["December 2022"]),
        ("SELECT n FROM (SELECT {year} AS y, n FROM sales) s WHERE y = 2022", ["2022"]),
        (f"SELECT sum(CASE WHEN {IN_2022} THEN n ELSE 0 END) FROM sales", ["2022"]),
        (f"SELECT sum(CASE WHEN {IN_2022} THEN 0 ELSE n END) FROM sales", []),
        (f"SELECT sum(CASE WHEN {IN_2022} THEN n END), sum(n) FROM sales", []),
        (f"SELECT sum(n), (SELECT sum(n) FROM sales) FROM sales WHERE {IN_2022}", []),
        (f"SELECT n FROM sales WHERE {IN_2022} UNION ALL SELECT n FROM monthly", []),
        (f"SELECT n FROM sales LEFT JOIN teams ON teams.id = n AND {IN_2022}", []),
        (f"SELECT n FROM teams LEFT JOIN sales ON teams.id = n AND {IN_2022}", ["2022"]),
        (f"SELECT n FROM sales WHERE {IN_2022} AND day NOT BETWEEN '2022-02-01' AND '2022-11-30'", []),
        (f"SELECT n FROM sales WHERE {IN_2022} AND day IS NOT NULL", ["2022"]),
        ("SELECT n FROM sales WHERE day >= '2022-01-01' AND day < (SELECT max(day) FROM yearly)", []),
        (
            "SELECT a.n FROM sales a, sales b WHERE a.day >= '2023-01-01' AND b.day < '2023-02-01'",
            ["1 January 2023 onwards", "the time up to 31 January 2023"],
        ),
        ("SELECT count(*) FROM terms WHERE starts <= '2023-01-05' AND ends >= '2023-01-05'", []),
        ("SELECT count(*) FROM terms WHERE starts < '2024-01-01' AND ends >= '2023-01-01'", []),
        ("SELECT n FROM monthly WHERE day = '2023-09-01'", ["September 2023"]),
        ("SELECT n FROM month_ends WHERE day = '2023-10-31'", ["October 2023"]),
        ("SELECT n FROM sales WHERE day = '2022-09-01'", ["1 September 2022"]),
        ("SELECT n FROM twice WHERE day = '2023-10-01'", ["1 October 2023"]),
        ("SELECT id FROM shifts WHERE began > '2024-01-31'", []),
        ("SELECT id FROM shifts WHERE began > '2024-01-31 23:59:59'", ["1 February 2024 onwards"]),
        ("SELECT id FROM shifts WHERE began >= '2024-08-01' AND began < CURRENT_TIMESTAMP", ["1 to 20 August 2024"]),
        ("SELECT id FROM shifts WHERE substr(postcode, 1, 4) = '2024'", []),
    ],
)
def test_the_dates_used_are_true_or_absent(books, sql, expected):
    assert list(map(period_name, periods_of(checked(books, sql, {}), books, TODAY))) == expected


def test_a_bound_within_a_month_does_not_take_in_that_month(books):
    if books.dialect in ("postgres", "duckdb"):
        sql, expected = "date_trunc('month', day) >= '2023-01-15'", ["1 February 2023 onwards"]
    else:
        sql, expected = "day >= CURRENT_DATE - 30", []  # That is a number here, and no date.
    query = checked(books, f"SELECT n FROM sales WHERE {sql}", {})
    assert list(map(period_name, periods_of(query, books, TODAY))) == expected
