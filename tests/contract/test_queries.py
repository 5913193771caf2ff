"""What every engine must do with a query. docs/databases.md says how to run it against a server of your own."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal

import pytest
import sqlglot
from sqlglot import exp

from agent.calendar.calendar import Calendar
from agent.core.errors import BadQuery, QueryFailed, QueryTimeout, Refused
from agent.core.table import ResultTable
from agent.database.rights import Rights
from agent.database.schema import ForeignKey, TableId
from agent.metrics.grains import GRAINS, start_of

ANYONE = Rights()
TABLES = {
    "teams": "id INTEGER PRIMARY KEY, title VARCHAR(40) UNIQUE",
    "people": "id INTEGER PRIMARY KEY, name VARCHAR(40), pay DECIMAL(10, 2), hired DATE, squad INTEGER, "
    "FOREIGN KEY (squad) REFERENCES teams (id)",
    '"Order Details"': '"OrderID" INTEGER, "Unit Price" INTEGER, "group" VARCHAR(9), team_id INTEGER',
    "digits": "n INTEGER",
}
ROWS = [
    "INSERT INTO teams VALUES (1, 'Sales'), (2, '50% off: a :b')",
    "INSERT INTO people VALUES (1, 'Ana', 10.25, '2024-03-05', 1), (2, 'O''Neil', 20.5, '2025-01-01', 1), "
    "(3, 'Zoë', NULL, NULL, 2)",
    """INSERT INTO "Order Details" VALUES (7, 3, 'a', 1)""",
    f"INSERT INTO digits VALUES {', '.join(f'({n})' for n in range(300))}",
    "CREATE VIEW paid AS SELECT name, pay * 2 AS twice FROM people WHERE pay IS NOT NULL",
]


@pytest.fixture(scope="module")
def database(any_database):
    any_database.write(*(f"CREATE TABLE {name} ({columns})" for name, columns in TABLES.items()), *ROWS)
    yield any_database.open()
    any_database.write("DROP VIEW paid", *(f"DROP TABLE {name}" for name in reversed(TABLES)))


def rows(database, sql, **options):
    return list(database.query(sql, ANYONE, **options).rows)


def test_reads_columns_keys_and_views(database, any_database):
    tables = {table.id.name.lower().replace("_", " "): table for table in database.schema(ANYONE).tables}
    people, teams = tables["people"], tables["teams"]
    assert [column.kind for column in people.columns] == ["integer", "text", "decimal", "date", "integer"]
    if "keys" not in any_database.lacks:
        assert people.primary_key == (people.columns[0].name,)
        assert people.foreign_keys == (ForeignKey((people.columns[4].name,), teams.id, teams.primary_key),)
    if "unique" not in any_database.lacks:
        assert teams.unique == ((teams.columns[1].name,),)
    assert [(key.target, key.declared) for key in tables["order details"].foreign_keys] == [(teams.id, False)]
    assert tables["paid"].is_view and not people.is_view


def test_the_schema_is_the_same_object_until_it_changes(database, any_database):
    before = database.schema(ANYONE)
    database.refresh()
    assert database.schema(Rights(email="ana@example.com")) is before
    any_database.execute("CREATE TABLE later (n INTEGER)")
    try:
        database.refresh()
        assert len(database.schema(ANYONE).tables) == len(before.tables) + 1
    finally:
        any_database.execute("DROP TABLE later")


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT count(*) FROM people; -- all of them", [(3,)]),
        ("SELECT title, count(*) AS n FROM people p JOIN teams t ON t.id = squad GROUP BY title "
         "HAVING count(*) > 1 ORDER BY n", [("Sales", 2)]),
        ("WITH a AS (SELECT id FROM people), b (k) AS (SELECT id + 1 FROM a) SELECT max(k) FROM b", [(4,)]),
        ("WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 4) SELECT sum(n) FROM r", [(10,)]),
        ("SELECT rank() OVER (PARTITION BY squad ORDER BY id DESC) FROM people ORDER BY id", [(2,), (1,), (1,)]),
        ("SELECT sum(id) OVER w FROM teams WINDOW w AS (ORDER BY id ROWS UNBOUNDED PRECEDING)", [(1,), (3,)]),
        ("SELECT id FROM people EXCEPT SELECT id FROM teams", [(3,)]),
        ("SELECT id FROM teams UNION SELECT id FROM people ORDER BY id DESC LIMIT 1", [(3,)]),
        ("SELECT name FROM people p WHERE NOT EXISTS (SELECT 1 FROM teams WHERE id = p.id)", [("Zoë",)]),
        ("SELECT CASE WHEN pay IS NULL THEN 'no' ELSE 'yes' END FROM people WHERE id IN (3)", [("no",)]),
        ("SELECT count(*) FROM (people JOIN teams USING (id)) JOIN digits ON n = squad", [(2,)]),
        ("SELECT twice FROM paid WHERE name = 'O''Neil'", [(41,)]),
        ("SELECT 7 % 4, '50%%', '{\"a\":1}' FROM teams WHERE title LIKE '50% :b'",
         [(3, "50%%", '{"a":1}')]),
    ],
)  # fmt: skip
def test_ordinary_analytics_pass(database, any_database, sql, expected):
    if "RECURSIVE" in sql and "recursion" in any_database.lacks:
        pytest.skip("the engine has no recursive queries")
    if "WINDOW" in sql and "named windows" in any_database.lacks:
        pytest.skip("the engine has no named windows")
    if "UNION SELECT" in sql and database.dialect == "clickhouse":
        pytest.skip("its ORDER BY and LIMIT belong to the last part of a union")
    if ("UNION SELECT" in sql or "EXCEPT" in sql) and "set operations" in any_database.lacks:
        pytest.skip("the emulator's dry run does not call a UNION or an EXCEPT a SELECT")
    if database.dialect == "bigquery":  # It wants DISTINCT after UNION and EXCEPT, and a backslash before a quote.
        sql = sqlglot.transpile(sql, read="postgres", write="bigquery")[0]
    assert rows(database, sql) == expected


def test_days_are_grouped_by_the_companys_calendar(database, any_database):
    if "ISO weeks" in any_database.lacks:
        pytest.skip("the emulator cannot truncate a date to its ISO week")
    calendar = Calendar(today=date(2025, 1, 1), week_start="sunday", fiscal_year_start=2)
    hired, dialect = exp.column("hired"), database.dialect
    starts = ", ".join(f"{start_of(hired, grain, calendar, dialect).sql(dialect)} AS by_{grain}" for grain in GRAINS)
    [found] = rows(database, f"SELECT {starts} FROM people WHERE id = 1")
    assert [str(day)[:10] for day in found] == ["2024-03-05", "2024-03-03", "2024-03-01", "2024-02-01", "2024-02-01"]


def test_names_are_matched_and_quoted(database):
    query = database.check("SELECT orderid, D.unit_price FROM order_details d", ANYONE)
    assert database.run(query).rows == ((7, 3),)
    assert database.quote("Unit Price").lower() in query.sql.lower()  # Redshift folds even quoted names.
    table = database.table_sql(TableId("db", "", "Order Details"))
    assert rows(database, f"SELECT {database.quote('group')} FROM {table}") == [("a",)]


@pytest.mark.parametrize(
    "text", ["O'Neil", "a\\", "\\'; --", "%s %(a)s :b ?", "10:30 \\: ::int", "/* x */", "line\nbreak", "😀"]
)
def test_text_stays_text(database, text):
    sql = f"SELECT {database.literal(text)}, :text FROM teams WHERE title LIKE 'S%'"
    assert rows(database, sql, parameters={"text": text}) == [(text, text)]


def test_parameters_are_bound(database):
    sql = "SELECT name FROM people WHERE hired < :day AND pay = :pay AND id IN (:n, :n) LIMIT :n"
    assert rows(database, sql, parameters={"day": date(2025, 1, 1), "pay": Decimal("10.25"), "n": 1}) == [("Ana",)]
    with pytest.raises(BadQuery, match="no value for :day"):
        database.check(sql, ANYONE)


def test_values_survive_storage(database):
    table = database.query("SELECT * FROM people ORDER BY id", ANYONE)
    assert ResultTable.model_validate_json(table.model_dump_json()) == table
    assert table.rows[0][2] == Decimal("10.25") and str(table.rows[0][3]).startswith("2024-03-05")
    assert table.rows[2][2:4] == (None, None)


@pytest.mark.parametrize(
    "sql",
    ["DELETE FROM people", "update people set pay = 0", "DROP TABLE people", "SELECT 1; DELETE FROM people"],
)
def test_writes_are_refused(database, sql):
    with pytest.raises(Refused, match="only read data"):
        rows(database, sql)


@pytest.mark.parametrize("ending", ["", " LIMIT 20000000"])
def test_a_huge_result_is_cut(database, ending):
    table = database.query(f"SELECT a.n, b.n, c.n FROM digits a, digits b, digits c{ending}", ANYONE, rows=50)
    assert (len(table.rows), table.truncated) == (50, True)


def test_a_result_of_exactly_the_cap_is_whole(database):
    assert not database.query("SELECT n FROM digits", ANYONE, rows=300).truncated


def test_the_byte_cap_cuts_too(database, any_database):
    small = any_database.open(max_bytes=1000)
    table = small.query("SELECT n FROM digits", ANYONE)
    assert table.truncated and 0 < len(table.rows) < 30
    with pytest.raises(QueryFailed, match="One row"):
        small.query(f"SELECT '{'x' * 2000}' AS long_text FROM digits", ANYONE)


def test_a_stream_has_no_cap(database, any_database):
    small = any_database.open(max_rows=5)
    query = small.check("SELECT a.n FROM digits a, digits b WHERE b.n < 40", ANYONE)
    assert sum(1 for _ in small.stream(query, seconds=120)) == 12_000


def test_the_time_limit_covers_all_the_fetches_of_a_stream(database):
    query = database.check("SELECT a.n FROM digits a, digits b, digits c, digits d", ANYONE)
    with pytest.raises(QueryTimeout):
        sum(1 for _ in database.stream(query, seconds=0.2))


def test_the_servers_error_is_passed_on(database):
    with pytest.raises(QueryFailed, match="The database rejected the query: "):
        rows(database, "SELECT id FROM people WHERE count(*) > 1")


def test_threads_and_forks_share_a_database(database, any_database):
    def pick(number):
        return rows(database, f"SELECT n FROM digits WHERE n = {number}")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(pick, range(12))) == [[(number,)] for number in range(12)]
    if "forks" in any_database.lacks:
        return
    forking = multiprocessing.get_context("fork")
    results = forking.Queue()
    child = forking.Process(target=lambda: results.put(pick(5)), daemon=True)
    child.start()
    assert results.get(timeout=120) == pick(5) == [(5,)]
    child.join()
