"""Text that the parser and a server could read differently never reaches what a role hides."""

import pytest

from agent.core.errors import AskrowError, BadQuery, Refused
from agent.database.rights import Rights

CLERK = Rights(hide=("staff.pay", "notes_private", "date"))
SERVERS = ("postgresql", "mysql", "duckdb")


@pytest.fixture(scope="module")
def office(scratch):
    made = {}

    def on(engine):
        if engine not in made:
            admin = scratch(engine)
            admin.execute(
                "CREATE TABLE staff (n INTEGER, name VARCHAR(20), hired DATE, pay VARCHAR(20))",
                "INSERT INTO staff VALUES (1, 'Ito', '2024-03-05', 'classified')",
                *(f"CREATE TABLE {name} (body VARCHAR(20))" for name in ("notes", "notes_private", "date")),
                "INSERT INTO notes VALUES ('open')",
                *(f"INSERT INTO {name} VALUES ('classified')" for name in ("notes_private", "date")),
            )
            made[engine] = admin, admin.open()
        return made[engine]

    return on


@pytest.mark.parametrize(
    ("engine", "sql"),
    [
        ("postgresql", 'SELECT body FROM "notes"_private'),
        ("duckdb", 'SELECT body FROM "notes"_private'),
        ("duckdb", "SELECT body FROM 'notes'_private"),
        ("mysql", "SELECT body FROM `notes`_private"),
        ("mysql", "SELECT body FROM`notes`"),
        ("sqlite", "SELECT body FROM [notes]_private"),
        ("sqlite", 'SELECT body FROM"notes"'),
    ],
)
def test_a_replaced_name_does_not_join_its_neighbour(office, engine, sql):
    assert office(engine)[1].query(sql, CLERK).rows == (("open",),)


@pytest.mark.parametrize(
    ("engine", "sql"),
    [
        ("mysql", "SELECT n #> '\n, (SELECT body FROM notes_private) FROM staff -- '\nFROM staff"),
        ("mysql", "SELECT n #>> '\n, (SELECT body FROM notes_private) FROM staff -- '\nFROM staff"),
        *(
            ("duckdb", "SELECT 'a' AS " + "x UNION SELECT body FROM notes_private".replace(" ", space))
            for space in "\u200b\u2060\ufeff"
        ),
        ("duckdb", 'SELECT list_transform([1], lambda "table": (table notes_private))'),
        ("duckdb", 'SELECT list_transform([1], lambda "summarize": EXISTS(summarize notes_private))'),
        ("duckdb", 'SELECT (pivot_wider notes_private) FROM (SELECT 1 AS "pivot_wider") t'),
        ("postgresql", "SELECT (SELECT semi FROM staff semi JOIN notes ON true) FROM (SELECT 1 AS semi) t"),
        ("postgresql", "SELECT (SELECT qualify FROM staff qualify (n)) FROM (SELECT 1 AS qualify) t"),
        ("mysql", "SELECT n FROM staff FULL JOIN (SELECT 2 AS n) t USING (n)"),
        ("mysql", "SELECT coalesce(n -> (SELECT n.name FROM staff n)) FROM staff"),
        ("sqlite", "SELECT n'x' FROM staff"),
        ("sqlite", "SELECT date 'x' FROM (SELECT name AS date FROM staff) t"),
        ("mysql", "SELECT text 'x' FROM (SELECT name AS text FROM staff) t"),
        ("mysql", "SELECT json '1' FROM (SELECT name AS json FROM staff) t"),
        ("postgresql", 'SELECT (table notes_private) FROM (SELECT 1 AS "table") t'),
        ("postgresql", "SELECT €f(n) FROM staff"),
        ("postgresql", "SELECT n FROM staff \u0131nner JOIN notes ON true"),
    ],
)
def test_text_that_a_server_splits_otherwise_is_refused(office, engine, sql):
    with pytest.raises((BadQuery, Refused)):
        office(engine)[1].check(sql, CLERK)


@pytest.mark.parametrize(
    ("engine", "call"),
    [
        ("postgresql", "date_bin('1 day', hired, CAST({} AS date))"),
        ("postgresql", "date_part({}, hired)"),
        ("postgresql", "date_trunc({}, hired)"),
        ("postgresql", "to_char(hired, {})"),
        ("postgresql", "regexp_like('a', 'a', {})"),
        ("postgresql", "log10(n, {})"),
        ("postgresql", "to_hex(n, {})"),
        ("duckdb", "list_sort([1], 'ASC', {})"),
        ("duckdb", "date_trunc({}, hired)"),
        ("duckdb", "json_keys('[]', {})"),
        ("duckdb", "strftime(hired, {})"),
    ],
)
def test_a_name_that_looks_like_syntax_is_checked_in_any_argument(office, engine, call):
    database = office(engine)[1]
    try:
        query = database.check(f"SELECT {call.format('CAST(value AS text)')} FROM staff value", CLERK)
    except (BadQuery, Refused):
        pass
    else:
        assert "(SELECT n, name, hired FROM" in query.executed.replace('"', "")
    for hidden in ("CAST(current_user AS text)", "(SELECT CAST(value AS text) FROM date value)"):
        with pytest.raises((BadQuery, Refused)):
            database.check(f"WITH v AS (VALUES (1)) SELECT {call.format(hidden)} FROM staff", CLERK)


@pytest.mark.parametrize("sql", ["SELECT 1 AS a$$, '$$, body FROM notes_private --'", "SELECT 1 AS a$b$, '$b$'"])
@pytest.mark.parametrize("engine", SERVERS)
def test_a_dollar_in_a_name_starts_no_string(office, engine, sql):
    try:
        rows = office(engine)[1].query(sql, CLERK).rows
    except AskrowError as error:
        assert "classified" not in str(error)
    else:
        assert rows == ((1, sql.split("'")[1]),)


def test_the_text_that_is_shown_can_be_run_again(office):
    database = office("duckdb")[1]
    shown = database.check("SELECT list_reduce([1, 2], (a, b) -> a + b + n) FROM staff", CLERK).sql
    assert database.query(shown, CLERK).rows == ((4,),)


def test_a_typed_date_that_cannot_be_an_alias_is_left_for_repair(office):
    sql = "SELECT CASE WHEN hired > DATE '2024-01-01' THEN 1 END FROM staff JOIN notes ON hired < DATE '2025-01-01'"
    assert office("sqlite")[1].check(sql, CLERK).sql == sql


EVERYWHERE = (
    "SELECT n, count(*) FROM staff GROUP /* one row each */ BY n ORDER -- lowest first\n BY n",
    "SELECT sum(n) OVER (ORDER BY n ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW), count(*) OVER () FROM staff",
    (
        "SELECT sum(n) OVER (ROWS UNBOUNDED PRECEDING), coalesce(NULL, CAST(NULL AS char(2))), (SELECT count(*))"
        " FROM staff"
    ),
    "SELECT CASE WHEN name LIKE 'I!%' ESCAPE '!' THEN 1 ELSE -1 END, n*-1, n IS NOT NULL FROM staff WHERE (TRUE)",
    "SELECT s.name FROM staff AS s LEFT OUTER JOIN staff t USING (n) WHERE EXISTS (SELECT * FROM notes) LIMIT 1",
)
ON_SERVERS = (
    (
        "SELECT extract(year FROM hired), (SELECT extract(year FROM current_date)) > 0, trim(BOTH 'I' FROM name)"
        " FROM staff"
    ),
    (
        "SELECT hired + INTERVAL '1' MONTH, DATE '2024-01-01', substring(name FROM 1 FOR 2), CAST(n AS DECIMAL(9, 2))"
        " FROM staff"
    ),
)
LIKE_POSTGRESQL = (
    (
        "SELECT date_trunc('month', hired)::date, n::double precision, count(*) FILTER (WHERE n > 0)"
        " FROM staff GROUP BY 1, 2"
    ),
    "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY n), string_agg(DISTINCT name, ',' ORDER BY name) FROM staff",
    (
        "SELECT DISTINCT ON (n) n, hired::timestamp without time zone"
        " FROM staff ORDER BY n DESC NULLS LAST FETCH FIRST 1 ROW ONLY"
    ),
    (
        "SELECT date_part('dow', hired), extract(epoch FROM hired), extract(quarter FROM hired), n = ANY(ARRAY[1])"
        " FROM staff"
    ),
    "SELECT n, count(*) FROM staff GROUP BY GROUPING SETS ((n), ()) ORDER BY 1",
)
OF_ONE = {
    "postgresql": (
        """SELECT '{"a": 1}'::jsonb #>> '{a}', make_interval(days => n)::text, name COLLATE "C" FROM staff""",
        "SELECT x, i, CAST(x AS character varying(3)) FROM unnest(ARRAY[1]) WITH ORDINALITY AS u(x, i)",
    ),
    "mysql": (
        "SELECT convert(n, UNSIGNED INTEGER), convert(name USING utf8mb4), convert(n, DECIMAL(5, 1)) FROM staff # all",
        (
            "SELECT date_add(hired, INTERVAL 1 DAY), date_sub(hired, INTERVAL n WEEK), extract(YEAR_MONTH FROM hired)"
            " FROM staff"
        ),
        "SELECT group_concat(DISTINCT name ORDER BY name SEPARATOR '#'), n DIV 2 FROM staff GROUP BY n WITH ROLLUP",
    ),
    "duckdb": (
        (
            "SELECT date_diff('day', hired, hired), {'a': n}, list_transform([1], lambda x: x + n), n // 2"
            " FROM staff GROUP BY ALL"
        ),
        "FROM staff SELECT name, CAST(NULL AS STRUCT(a INT, b TEXT)) QUALIFY row_number() OVER (ORDER BY n) = 1",
    ),
}


@pytest.mark.parametrize(
    ("engine", "sql"),
    [
        *((engine, sql) for engine in ("sqlite", *SERVERS) for sql in EVERYWHERE),
        *((engine, sql) for engine in SERVERS for sql in ON_SERVERS),
        *((engine, sql) for engine in ("postgresql", "duckdb") for sql in LIKE_POSTGRESQL),
        *((engine, sql) for engine, own in OF_ONE.items() for sql in own),
    ],
)
def test_ordinary_sql_passes(office, engine, sql):
    admin, database = office(engine)
    assert len(database.query(sql, Rights(rows=(("staff", "n > 0"),))).rows) == len(admin.execute(sql))
