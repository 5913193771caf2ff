"""The server is sent the query's own text, and nothing in it that the guard did not see."""

import pytest

from agent.core.errors import BadQuery, Refused
from agent.database.rights import Rights
from tests.agent.database.test_dialects import guard_for

ANYONE = Rights()


@pytest.fixture(scope="module")
def with_rows(scratch):
    made = {}

    def on(engine):
        if engine not in made:
            admin = scratch(engine)
            admin.execute("CREATE TABLE e (n INTEGER, word VARCHAR(9), day DATE)")
            admin.execute("INSERT INTO e VALUES (47, 'a2_c', '2024-03-05')")
            made[engine] = admin, admin.open()
        return made[engine]

    return on


@pytest.mark.parametrize(
    ("engine", "value", "right"),
    [
        ("postgresql", """to_char(day, '"Period ending" DD Mon')""", "Period ending 05 Mar"),
        ("postgresql", "to_char(day, 'FMDDth \"of\" month, yyyy')", "5th of march    , 2024"),
        ("postgresql", "substr(word, '2')", "2_c"),
        ("postgresql", "pg_typeof(date_part('year', day))::text", "double precision"),
        ("postgresql", r"E'\x41\'' || $q$'$q$ || U&'\0041'", "A''A"),
        ("postgresql", "log(2, 8)::int + div(n, 20)", "5"),
        ("postgresql", "to_date('5 on 3 2024', 'DD \"on\" MM YYYY')", "2024-03-05"),
        ("mysql", "CAST(day AS DATETIME) + INTERVAL 1.5 DAY", "2024-03-07 00:00:00"),
        ("mysql", "date_format(day, '%D of %M, week %u')", "5th of March, week 10"),
        ("mysql", r"concat(word LIKE 'a2\_c', 'a2xc' LIKE 'a2\_c', 5--1)", "106"),
        ("mysql", "timestampdiff(MONTH, '2024-01-01', day)", "2"),
        ("duckdb", "day + INTERVAL '1.5 days'", "2024-03-06 12:00:00"),
        ("duckdb", "strftime(day, '%-d %B')", "5 March"),
        ("duckdb", "list_sort([1, n], 'DESC', 'NULLS FIRST')", "[47, 1]"),
        ("duckdb", "CAST(n AS DEC(5, 1))", "47.0"),
        ("postgresql", "word::bpchar(2)", "a2"),
        ("sqlite", "CAST(n AS NUMERIC) / 2", "23"),
    ],
)
def test_a_value_is_the_databases_own(with_rows, engine, value, right):
    admin, database = with_rows(engine)
    sql = f"select {value}  from e"
    rows = list(database.query(sql, ANYONE).rows)
    assert (str(rows[0][0]), rows) == (right, admin.execute(sql))
    assert list(database.query(sql, Rights(rows=(("e", "n > 0"),))).rows) == rows


def test_a_row_filter_means_what_was_written_too(with_rows):
    _, database = with_rows("postgresql")
    assert database.query("SELECT n FROM e", Rights(rows=(("e", "substr(word, '2') = '2_c'"),))).rows == ((47,),)


@pytest.mark.parametrize("dialect", ["sqlite", "postgres", "mysql", "duckdb"])
def test_only_comments_and_unusual_spaces_are_changed(dialect):
    query = guard_for(dialect).check("select\u00a0n,  'a\u00a0b' x\nfrom staff/* all */order\u00a0by 1;", ANYONE, {})
    assert query.sql == "select n,  'a\u00a0b' x\nfrom staff order by 1"


@pytest.mark.parametrize("dialect", ["postgres", "mysql", "duckdb"])
@pytest.mark.parametrize(
    "hidden", ["pay", "(SELECT max(n) FROM secret)", "(FROM secret)", "(FROM 'secret')", "COLUMNS('p.y')", "#2"]
)
def test_no_argument_of_any_function_escapes_the_checks(dialect, hidden):
    """The parser drops arguments that it does not expect."""
    guard = guard_for(dialect)
    for call in (
        *("log10(n, {})", "to_hex(n, {})", "date_trunc({}, n)", "list_sort(n, 'ASC', {})", "date_bin('1 day', n, {})"),
        *("regexp_like(n, 'a', 'i', {})", "date_part({}, n)", "position('a', n, 1, {})", "ceil(n, 1, {})"),
        *("string_agg(n, ',', {})", "date_format(n, 'a', {})", "json_extract(n, '$', {})", "now({})"),
    ):
        with pytest.raises((BadQuery, Refused)):
            guard.check(f"SELECT {call.format(hidden)} FROM staff", Rights(hide=("staff.pay",)), {})


def test_a_column_in_a_dropped_argument_is_traced():
    query = guard_for("postgres").check("SELECT date_trunc(pay, n) FROM staff", ANYONE, {})
    assert {column.name for column in query.lineage[0]} == {"n", "pay"}


def test_a_string_that_postgresql_would_continue_with_escapes_is_refused():
    with pytest.raises(BadQuery):
        guard_for("postgres").check("SELECT E'a'\n'\\', ', pay --' FROM staff", ANYONE, {})


@pytest.mark.parametrize(
    ("dialect", "sql", "sent"),
    [
        ("postgres", "SELECT date'2024-03-05'", "SELECT date '2024-03-05'"),
        ("duckdb", "SELECT list_reduce([1], (a, b) -> a + b)", "SELECT list_reduce([1], lambda a, b: a + b)"),
        ("postgres", 'SELECT n&"pay" FROM staff', 'SELECT n& "pay" FROM staff'),
        ("mysql", "SELECT 5--1", "SELECT 5- -1"),
        ("mysql", "SELECT 1 AS 1e0from", "SELECT 1 AS `1e0from`"),
    ],
)
def test_tokens_that_a_server_could_split_otherwise_are_kept_apart(dialect, sql, sent):
    assert guard_for(dialect).check(sql, ANYONE, {}).sql == sent
