"""Each engine's own SQL and types pass the guard and mean what they did."""
# ruff: noqa: E501

import sqlite3
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pytest
from sqlalchemy.dialects import registry

from agent.config.databases import DatabaseSettings
from agent.core.errors import BadQuery, QueryTimeout, Refused
from agent.core.table import ResultTable
from agent.database.catalog import Catalog
from agent.database.database import Database
from agent.database.guard.guard import Guard
from agent.database.rights import Rights
from agent.database.schema import Column, Table, TableId
from agent.database.spelling import Spelling

ANYONE = Rights()
OWN_SQL = {
    "sqlite": """
SELECT CAST(7 AS NUMERIC) / 2, CAST(day AS DATE), strftime('%Y-%m', day), julianday(day), rowid FROM e
SELECT key, value FROM e, json_each(doc)
SELECT count(*) FROM json_each('[1, 2]')
SELECT coalesce(doc -> 'a', 0), doc ->> '$.a', json_extract(doc, '$.b[0]'), iif(n > 1, 'x', 'y') FROM e
SELECT group_concat(DISTINCT n), total(n) FILTER (WHERE n > 1) FROM [e] WHERE `word` COLLATE NOCASE IN ("a b", "c")
SELECT n AS k FROM e WHERE k > 1 UNION SELECT e.n FROM e ORDER BY e.n
WITH a AS (SELECT n FROM e) SELECT count(*) FROM a, (SELECT 1) b
VALUES (1, 2), (3, 4)
""",
    "postgresql": """
SELECT date_trunc('month', day), to_char(day, 'FMMonth YYYY, Dy "W"IW'), extract(dow FROM day), day + interval '1 day' FROM e
SELECT date_part('year', day), day::timestamp AT TIME ZONE 'UTC', to_date('05 Mar 2024', 'DD Mon YYYY'), day - date '2024-01-01' FROM e
SELECT doc -> 'b' ->> 0, doc #>> '{b,1}', doc::jsonb @> '{"a":1}', doc::jsonb ? 'a', coalesce(doc ->> 'a', '') FROM e
SELECT x.key, x.value, y.value, json_typeof(doc -> 'a') FROM e, json_each_text(doc) x, LATERAL json_array_elements(doc -> 'b') y
SELECT * FROM jsonb_to_recordset('[{"a": 1}]') AS r (a int, b text)
SELECT g, u.* FROM generate_series(1, 2) g, unnest(ARRAY['a', 'b']) WITH ORDINALITY u (word, place)
SELECT d::date FROM generate_series(date '2024-01-01', date '2024-03-01', interval '1 month') AS d
SELECT DISTINCT ON (word) word, n FROM e ORDER BY word, n DESC NULLS LAST FETCH FIRST 1 ROW ONLY
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY n), string_agg(word, ',' ORDER BY n), count(*) FILTER (WHERE n > 1) FROM e
SELECT word, count(*), grouping(word) FROM e GROUP BY ROLLUP (word) ORDER BY count, 1
SELECT round(avg(n)::numeric(10, 2), 1), round(avg(n), 2), 7 / 2, 2 ^ 3, log(100), stddev(n), 1 = ANY(array_agg(n)) FROM e
SELECT word ~* 'A', word ILIKE 'a%', split_part(word, ' ', 2), substring(word FROM 'a.'), position('b' IN word), trim(BOTH 'a' FROM word), E'a\\n', $$it's$$ FROM e
SELECT v.* FROM (VALUES (1, 'a')) v (k, w) JOIN LATERAL (SELECT n FROM e WHERE n > k) l ON true
SELECT row_to_json(e), (n, 1) IS DISTINCT FROM (1, 1), ARRAY(SELECT 1), current_date > day, concat(word, NULL) FROM e
SELECT to_hex(n + 10), log10(100)::text, regexp_like(word, 'A', 'i'), date_bin('7 days', day::timestamp, day::timestamp - interval '1 day') FROM e
SELECT word SIMILAR TO '(a|b)%', word LIKE 'a!_b' ESCAPE '!', json_extract_path_text(doc, 'b', '0'), to_tsvector('english', word) @@ to_tsquery('english', 'c') FROM e
SELECT n FROM e a WHERE NOT EXISTS (SELECT FROM e WHERE n > a.n)
(SELECT n FROM e ORDER BY n LIMIT 1) UNION ALL (SELECT n FROM e ORDER BY n DESC LIMIT 1) ORDER BY 1
""",
    "mysql": """
SELECT date_format(day, '%M %e, %Y %H:%i %W %x-%v'), year(day), datediff(day, '2024-01-01'), day + INTERVAL 1 MONTH, weekday(day) FROM e
SELECT timestampdiff(DAY, '2024-01-01', day), timestampadd(MONTH, 1, day), str_to_date('5/3/2024', '%e/%c/%Y'), last_day(day), dayname(day), monthname(day), week(day, 3), to_days(day) FROM e
SELECT json_unquote(json_extract(doc, '$.b[0]')), json_length(doc), json_object('k', n), json_value(doc, '$.a') FROM e
SELECT j.x FROM e, json_table(doc, '$.b[*]' COLUMNS (x INT PATH '$')) j
SELECT group_concat(DISTINCT word ORDER BY word SEPARATOR '; '), if(sum(n) > 1, "yes", "no"), 7 DIV 2, 7 / 2 FROM e
SELECT word, sum(n) FROM e GROUP BY word WITH ROLLUP
SELECT cast(n AS CHAR), convert(n, DECIMAL(5, 1)), word REGEXP '^a', n <=> NULL, locate('b', word), format(n, 2), truncate(1.55, 1), char_length(word), log(2, 8) FROM e ORDER BY n LIMIT 1, 1
SELECT log10(n * 10.55), log2(n * 10.55), inet_ntoa(n) FROM e
SELECT 1 FROM DUAL
""",
    "duckdb": """
SELECT date_trunc('month', day), strftime(day, '%b %Y'), date_diff('day', DATE '2024-01-01', day), day + INTERVAL 1 DAY FROM e
SELECT * EXCLUDE (doc), n + 1 AS m, m * 2 FROM e QUALIFY row_number() OVER (ORDER BY n) = 1
SELECT word, median(n), arg_max(day, n), quantile_cont(n, 0.5), list(n) FROM e GROUP BY ALL ORDER BY ALL
SELECT doc ->> 'a', doc -> '$.b[0]', list_transform([1, 2], lambda x: x + n), [1, 2, 3][2:3], 7 // 2 FROM e
SELECT s.a, t.s.a FROM (SELECT {'a': n} AS s FROM e) t
SELECT * FROM range(2), unnest([5, 6]) u (x), generate_series(1, 2) ORDER BY ALL
SELECT json_array_length(doc -> 'b'), coalesce(NULL, doc -> 'b' -> 0), list_sort([1, n + 1], 'DESC'), time_bucket(INTERVAL 1 WEEK, day, day - 1) FROM e
SELECT count(*), min(day + INTERVAL 1 WEEK), max(regexp_replace(word, '.', 'x', lower('G'))) FROM e WHERE (n, 1) IN (SELECT 1, 1)
FROM e SEMI JOIN (SELECT 1 AS n) USING (n)
""",
}


NOT_IN_VIEWS = ("rowid", "json_table", "WITH ROLLUP", "lambda", "row_to_json", "ORDER BY count", "x.value")
"""A view of these cannot be made, or not be traced."""


def with_examples(admin):
    engine = admin.engine
    admin.execute(
        f"CREATE TABLE e (n INTEGER, word VARCHAR(9), day DATE, doc {'TEXT' if engine == 'sqlite' else 'JSON'})",
        """INSERT INTO e VALUES (1, 'a b', '2024-03-05', '{"a": 1, "b": [2, 3]}'), (2, 'c', '2024-12-31', '{}')""",
    )
    return admin


@pytest.mark.parametrize("engine", OWN_SQL)
def test_an_engines_own_sql_gives_the_same_rows(scratch, engine):
    admin = with_examples(scratch(engine))
    database, differences = admin.open(), []
    for sql in OWN_SQL[engine].strip().splitlines():
        try:
            found = list(database.query(sql, ANYONE).rows)
        except (BadQuery, Refused) as error:
            found = error
        if found != (expected := admin.execute(sql)):
            differences.append(f"{sql}\n{found!r}\n{expected!r}")
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize("engine", OWN_SQL)
def test_a_view_of_an_engines_own_sql_can_be_held_to_a_row_filter(scratch, engine):
    """Servers give a definition back in words of their own, such as `count_star()`."""
    admin = with_examples(scratch(engine))
    queries = [sql for sql in OWN_SQL[engine].strip().splitlines() if not any(word in sql for word in NOT_IN_VIEWS)]
    for number, sql in enumerate(queries):
        names = ", ".join(f"c{at}" for at, _ in enumerate(admin.execute(sql)[0]))
        admin.execute(f"CREATE VIEW v{number} ({names}) AS {sql}")
    database, role = admin.open(), Rights(rows=(("e", "n > 0"),))
    assert database.guard.policy(role).untraced == {}
    for number, sql in enumerate(queries):
        found = database.query(f"SELECT * FROM v{number}", role).rows
        assert sorted(map(repr, found)) == sorted(map(repr, admin.execute(f"SELECT * FROM v{number}"))), sql


def test_a_column_in_any_argument_is_traced():
    query = guard_for("postgres").check("SELECT date_bin('1 day', n, pay) FROM staff", ANYONE, {})
    assert {column.name for column in query.lineage[0]} == {"n", "pay"}


def test_duckdb_lambdas_are_told_from_json_arrows(scratch):
    sql = "SELECT list_transform(['b'], x -> 'a' || x), json_type(doc -> 'b') FROM e"
    assert with_examples(scratch("duckdb")).open().query(sql, ANYONE).rows[0] == (["ab"], "ARRAY")


def test_mysql_pipes_are_not_silently_taken_for_or():
    with pytest.raises(BadQuery, match="CONCAT"):
        guard_for("mysql").check("SELECT n || ' ' || pay FROM staff", ANYONE, {})


def stored_row(database, sql):
    table = database.query(sql, ANYONE)
    return ResultTable.model_validate_json(table.model_dump_json()).rows[0]


@pytest.mark.parametrize("engine", ["postgresql", "duckdb"])
def test_exact_values_survive(scratch, engine):
    sql = (
        "SELECT '12345678901234567890.123456789'::decimal(38, 9), '2024-03-05 10:30:00+02'::timestamptz, "
        f"'{UUID(int=7)}'::uuid, 'ab'::bytea, NULL, interval '90 minutes', ARRAY[1, 2]"
    )
    assert stored_row(scratch(engine).open(), sql) == (
        *(Decimal("12345678901234567890.123456789"), datetime(2024, 3, 5, 8, 30, tzinfo=UTC), UUID(int=7)),
        *(b"ab", None, timedelta(minutes=90), [1, 2]),
    )


def test_postgresql_values_that_python_lacks_are_text(postgresql_database):
    sql = """SELECT '{"a": [1, null]}'::jsonb, 'infinity'::date, age('2024-03-05'::date, '2021-01-01'::date), """
    row = stored_row(postgresql_database.open(), sql + "'192.0.2.1'::inet")
    assert row == ({"a": [1, None]}, "infinity", "3 years 2 mons 4 days", "192.0.2.1")


def test_numbers_in_postgresqls_json_keep_every_digit(postgresql_database):
    row = stored_row(postgresql_database.open(), "SELECT json_build_array(1.50, 12345678901234567890.12)")
    assert row == ([1.5, Decimal("12345678901234567890.12")],)


def test_postgresql_schemas_comments_cycles_and_partitions(postgresql_database):
    postgresql_database.execute(
        'CREATE SCHEMA "Sales"',
        "CREATE TYPE mood AS ENUM ('glad', 'sad')",
        'CREATE TABLE "user" (id int PRIMARY KEY, "lastOrder" int, feels mood)',
        'CREATE TABLE "Sales"."Orders" (id int PRIMARY KEY, buyer int REFERENCES "user")',
        'ALTER TABLE "user" ADD FOREIGN KEY ("lastOrder") REFERENCES "Sales"."Orders"',
        "COMMENT ON TABLE \"user\" IS 'People'; COMMENT ON COLUMN \"user\".feels IS 'Today'",
        "CREATE TABLE log (n int) PARTITION BY RANGE (n); CREATE TABLE log_1 PARTITION OF log DEFAULT",
    )
    database = postgresql_database.open()
    log, user, orders = database.schema(ANYONE).tables
    assert (log.id.label, orders.id.label) == ("log", "Sales.Orders")
    assert (user.comment, user.columns[2].comment, user.columns[2].kind) == ("People", "Today", "text")
    assert (user.foreign_keys[0].target, orders.foreign_keys[0].target) == (orders.id, user.id)
    query = database.check("SELECT lastOrder FROM user u JOIN orders ON orders.buyer = u.id", ANYONE)
    assert query.sql == 'SELECT "lastOrder" FROM "user" u JOIN "Sales"."Orders" ON "Orders".buyer = u.id'
    assert database.run(query).rows == ()
    assert [table.id for table in postgresql_database.open(schemas=["sales"]).schema(ANYONE).tables] == [orders.id]


def test_a_companys_own_function_can_be_allowed(postgresql_database):
    postgresql_database.execute("CREATE FUNCTION fiscal_year(n int) RETURNS int LANGUAGE sql AS 'SELECT n + 1'")
    with pytest.raises(Refused, match=r"fiscal_year is not allowed.*`functions`"):
        postgresql_database.open().check("SELECT fiscal_year(1)", ANYONE)
    database = postgresql_database.open(functions=["Fiscal_Year"])
    query = database.check("SELECT fiscal_year(1)", ANYONE)
    assert (database.run(query).rows, query.lineage) == (((2,),), (None,))


def guard_for(dialect):
    fold = str.upper if dialect in ("oracle", "snowflake") else str
    table = Table(
        TableId("db", "", fold("staff")), tuple(Column(fold(name), "INT", "integer") for name in ("n", "pay"))
    )
    return Guard("db", Catalog([table], Spelling(dialect, ()), fold("hr"), ()), DatabaseSettings(url="unused"))


@pytest.mark.parametrize("dialect", ["oracle", "tsql", "snowflake", "bigquery", "redshift", "databricks", "trino"])
def test_the_guard_and_roles_hold_in_dialects_with_no_server(dialect):
    guard, role = guard_for(dialect), Rights(hide=("staff.pay",), rows=(("staff", "n > 1"),))
    query = guard.check("WITH s AS (SELECT * FROM staff) SELECT count(*), coalesce(max(n), 0) FROM s", role, {})
    assert "from (select n from (select n, pay from hr.staff where (n > 1" in query.executed.lower()
    for sql in ("SELECT pay FROM staff", "DELETE FROM staff", "SELECT system$wait(9)", "SELECT * FROM other.staff"):
        with pytest.raises((Refused, BadQuery)):
            guard.check(sql, role, {})


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("tsql", "SELECT * FROM staff WITH (TABLOCKX)"),
        ("tsql", "SELECT * FROM openrowset('a', 'b', 'c')"),
        ("tsql", "SELECT NEXT VALUE FOR counter"),
        ("tsql", "SELECT 1 DELETE FROM staff"),
        ("tsql", "SELECT 1 COMMIT"),
        ("oracle", "SET ROLE ALL"),
        ("oracle", "SELECT * FROM staff@link"),
        ("oracle", "SELECT counter.nextval FROM dual"),
        ("oracle", "SELECT dbms_lock.sleep(9) FROM dual"),
        ("oracle", "SELECT dbms_random.value FROM dual"),
        ("oracle", "LOCK TABLE staff IN EXCLUSIVE MODE"),
        ("snowflake", "SELECT * FROM identifier('staff')"),
        ("bigquery", "SELECT * FROM external_query('a', 'b')"),
    ],
)
def test_side_effects_of_other_dialects_are_never_sent(dialect, sql):
    with pytest.raises((Refused, BadQuery)):
        guard_for(dialect).check(sql, ANYONE, {})


def test_oracles_own_names_are_kept():
    query = guard_for("oracle").check("SELECT n, sysdate FROM staff WHERE rownum < 3", ANYONE, {})
    assert query.executed == "SELECT n, sysdate FROM HR.STAFF WHERE rownum < 3"


def test_the_generic_path_reads_checks_and_stops(scratch, monkeypatch):
    """SQLite's driver plays one that Askrow has no module for."""

    class Cancellable(sqlite3.Connection):
        cancel = sqlite3.Connection.interrupt

    admin = scratch("sqlite")
    admin.execute("CREATE TABLE t (n INTEGER PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)")
    monkeypatch.setitem(registry.impls, "spark", lambda: registry.load("sqlite"))
    database = Database("db", DatabaseSettings(url=admin.url.replace("sqlite:", "spark:")))
    monkeypatch.setattr(type(database._engine), "connect_arguments", lambda _: {"factory": Cancellable})
    assert database.query("SELECT n FROM t WHERE n > :n", ANYONE, parameters={"n": 1}).rows == ((2,),)
    assert "can only SELECT" in database.account_warnings()[0]
    endless = "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT max(n) FROM r"
    with pytest.raises(QueryTimeout):
        database.query(endless, ANYONE, seconds=0.1)


@pytest.mark.parametrize("dialect", ["tsql", "redshift"])
def test_text_of_any_length_can_be_cast_to(dialect):
    assert "VARCHAR(MAX)" in guard_for(dialect).check("SELECT CAST(n AS VARCHAR(MAX)) FROM staff", ANYONE, {}).executed


@pytest.mark.parametrize(
    ("written", "sent"),
    [("'O''Neil'", r"'O\'Neil'"), ("''''", r"'\''"), ("'a''''b'", r"'a\'\'b'"), ("''", "''"), ("'a' 'b'", "'a' 'b'")],
)
def test_a_doubled_quote_stays_a_quote_on_databricks(written, sent):
    assert guard_for("databricks").check(f"SELECT {written} AS a", ANYONE, {}).executed == f"SELECT {sent} AS a"
