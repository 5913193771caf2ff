"""Each warehouse's own analytics pass the guard as written, with the right lineage, and under every rule."""
# ruff: noqa: E501

from contextlib import suppress

import pytest

from agent.config.databases import DatabaseSettings
from agent.core.errors import BadQuery, Refused, Restricted
from agent.database.catalog import Catalog
from agent.database.guard.guard import Guard
from agent.database.rights import Rights
from agent.database.schema import Column, Table, TableId
from agent.database.spelling import Spelling

ANYONE = Rights()
ROLE = Rights(hide=("staff.pay", "secret"), rows=(("staff", "n > 1"),))
NESTED = {
    "bigquery": ("STRUCT<town STRING, zip STRING>", "ARRAY<STRUCT<name STRING, age INT64>>"),
    "databricks": ("STRUCT<town: STRING, zip: STRING>", "ARRAY<STRUCT<name: STRING, age: INT>>"),
    "trino": ("row(town varchar, zip varchar)", "array(row(name varchar, age bigint))"),
    "clickhouse": ("Tuple(town String, zip String)", "Array(Tuple(name String, age Int8))"),
}


def guard_for(dialect, *more, **settings):
    fold = str.upper if dialect in ("oracle", "snowflake") else str
    home, kids = NESTED.get(dialect, ("VARIANT", "VARIANT"))
    plain = {"n": "integer", "pay": "integer", "email": "text", "city": "text", "hired": "date"}
    columns = [Column(fold(name), kind.upper(), kind) for name, kind in plain.items()]
    columns += [Column(fold(name), kind, "other") for name, kind in (("home", home), ("kids", kids), ("doc", "JSON"))]
    tables = [Table(TableId("db", "", fold(name)), tuple(columns)) for name in ("staff", "secret")]
    catalog = Catalog([*tables, *more], Spelling(dialect, ()), fold("hr"), ())
    return Guard("db", catalog, DatabaseSettings(url="unused", **settings))


def cases(text):
    return [tuple(line.split(maxsplit=1)) for line in text.strip().splitlines()]


def shown(query):
    return " ".join("+".join(sorted({one.name.lower() for one in each})) or "-" for each in query.lineage)


# After the arrow: for each result column, the stored columns that can show in it.
FORMS = """
snowflake SELECT f.value:a.b[0]::string, doc:"x".y, n FROM staff, LATERAL FLATTEN(input => kids, outer => TRUE) f ⇒ kids doc n
snowflake SELECT g.value, s.value, seq4() FROM staff, TABLE(FLATTEN(doc)) g, LATERAL SPLIT_TO_TABLE(email, '@') s, TABLE(GENERATOR(ROWCOUNT => 3)) ⇒ doc email -
snowflake SELECT "'a'", b, * FROM (SELECT n, city, email FROM staff) PIVOT (max(email) FOR city IN ('a', 'b' AS b) DEFAULT ON NULL ('')) ⇒ email email n email email
snowflake SELECT * FROM (SELECT n, city, email FROM staff) UNPIVOT INCLUDE NULLS (v FOR k IN (city, email)) ⇒ n - city+email
snowflake SELECT * EXCLUDE (n) REPLACE (email AS city) RENAME (hired AS day) FROM (SELECT n, city, email, hired FROM staff) ⇒ email email hired
snowflake SELECT lower(email) AS e, e || city, dateadd(mm, 1, hired), weekiso(hired), time_slice(to_timestamp_ntz(n), 1, 'DAY'), filter(kids, k -> k:age > n) FROM staff ⇒ email city+email hired hired n kids+n
snowflake SELECT a.n FROM staff a ASOF JOIN staff b MATCH_CONDITION (a.hired >= b.hired) ON a.n = b.n QUALIFY row_number() OVER (ORDER BY a.n) = 1 ⇒ n
snowflake SELECT object_construct(*) FROM (SELECT n, email FROM staff SAMPLE (10)) ⇒ email+n
bigquery SELECT k.name, age, o, k FROM staff, UNNEST(kids) k WITH OFFSET o ⇒ kids kids - kids
bigquery SELECT s.home.town, home.*, k.* FROM staff s LEFT JOIN s.kids k ⇒ home home home kids kids
bigquery SELECT (SELECT max(age) FROM s.kids), ARRAY(SELECT AS STRUCT name, s.n FROM UNNEST(kids))[SAFE_OFFSET(0)].n FROM staff s ⇒ kids kids+n
bigquery SELECT (SELECT email FROM UNNEST(JSON_QUERY_ARRAY(doc))) FROM staff ⇒ doc+email
bigquery SELECT p.a, b FROM (SELECT ARRAY_AGG(STRUCT(email AS a, n AS b)) AS ps FROM staff), UNNEST(ps) p ⇒ email+n email+n
bigquery SELECT TO_JSON_STRING(city) FROM (SELECT city, email FROM staff) city ⇒ city+email
bigquery SELECT SAFE.PARSE_DATE('%Y', city), NET.HOST(email), HLL_COUNT.INIT(n), DATE_TRUNC(hired, WEEK(MONDAY)), DATE_DIFF(hired, hired, ISOWEEK), ST_DISTANCE(ST_GEOGPOINT(n, n), NULL), _PARTITIONDATE FROM staff ⇒ city email n hired hired n -
bigquery SELECT EXTRACT(DATE FROM hired AT TIME ZONE 'UTC'), ANY_VALUE(city HAVING MAX n), r'a\\b', ARRAY<STRUCT<INT64, DATE>>[] FROM staff ⇒ hired city+n - -
bigquery SELECT s_a, * FROM (SELECT n, city, email FROM staff) PIVOT (max(email) s, count(*) c FOR city IN ('a', 'b')) ⇒ email n email - email -
bigquery SELECT * FROM (SELECT n, city, email FROM staff) UNPIVOT (v FOR k IN (city, email)) ⇒ n city+email -
databricks SELECT k.name, p, q.age, doc:a.b[*].c, try_divide(n, 2L), transform(kids, x -> x.age + n) FROM staff LATERAL VIEW OUTER explode(kids) t AS k LATERAL VIEW posexplode(kids) u AS p, q ⇒ kids kids kids doc n kids+n
databricks SELECT inline(kids), staff.home.*, from_utc_timestamp(hired, 'UTC') FROM staff ⇒ kids kids home home hired
databricks SELECT posexplode(split(email, '@')) AS (at, part), n FROM staff TABLESAMPLE (1 PERCENT) ⇒ email email n
redshift SELECT s.doc.a.b, s.kids[0].name, k.age, i, datediff(day, hired, sysdate) FROM staff s, s.kids k AT i ⇒ doc kids kids - hired
redshift SELECT x FROM staff s LEFT JOIN s.doc.a x ON TRUE ⇒ doc
clickhouse SELECT k.name, home.1, toYear(hired), uniqExactIf(email, n > 0), quantile(0.5)(n), multiIf(n > 2, city, ''), CAST(n AS Nullable(String)) FROM staff FINAL LEFT ARRAY JOIN kids AS k GROUP BY ALL LIMIT 1 BY city ⇒ kids home hired email+n n city+n n
clickhouse SELECT city AS c, email AS city, (lower(c) AS l) = '', l FROM staff ⇒ city+email email city+email city+email
clickhouse WITH lower(email) AS e, (SELECT max(n) FROM staff) AS most SELECT e, most, arrayMap(x -> x.age + n, kids) FROM staff ⇒ email n kids+n
clickhouse SELECT [email] AS kids, k FROM staff ARRAY JOIN kids AS k ⇒ email email+kids
trino SELECT u.*, home.town, reduce(kids, 0, (s, k) -> s + k.age, s -> s) FROM staff CROSS JOIN UNNEST(kids) WITH ORDINALITY u ⇒ kids kids kids home kids
trino SELECT age, day_of_week(hired), CAST(ROW(n) AS ROW(a bigint)).a FROM staff, UNNEST(kids) AS u (name, age) ⇒ kids hired n
tsql SELECT TOP 3 [a], p.* FROM (SELECT n, city, email FROM staff) s PIVOT (max(email) FOR city IN ([a], [b])) p ⇒ email n email email
tsql SELECT j.x, s.value, CONVERT(varchar(10), hired, 120), TRY_CONVERT(int, city), DATEPART(iso_week, hired), DATEDIFF(dd, hired, GETDATE()) FROM staff CROSS APPLY OPENJSON(doc) WITH (x int '$.x') j OUTER APPLY STRING_SPLIT(email, '@') s ⇒ doc email hired city hired hired
tsql SELECT a.n, CONVERT(varchar(max), b.city) FROM staff a INNER MERGE JOIN staff b ON a.n = b.n ORDER BY 1 OFFSET 1 ROWS FETCH NEXT 2 ROWS ONLY ⇒ n city
snowflake SELECT level, sys_connect_by_path(city, '/') FROM staff START WITH n = 1 CONNECT BY PRIOR n = n ⇒ - city
snowflake SELECT * RENAME (n AS email, email AS n) FROM (SELECT n, email FROM staff) ⇒ n email
bigquery SELECT * EXCEPT (n), NORMALIZE(city, NFKC) FROM (SELECT n, city FROM staff) a, (SELECT n, email FROM staff) b ⇒ city email city
redshift SELECT *, n + 1 AS m EXCLUDE (city) FROM (SELECT n, city, email FROM staff) ⇒ n email n
clickhouse SELECT city, sum(n) FROM staff GROUP BY city WITH TOTALS ⇒ city n
trino SELECT json_object(KEY 'a' VALUE email) FROM staff ⇒ email
oracle SELECT * FROM (SELECT n, city, email FROM staff) PIVOT (max(email) AS m FOR city IN ('a' AS a)) ⇒ n email
oracle SELECT listagg(city, ',' ON OVERFLOW TRUNCATE) WITHIN GROUP (ORDER BY city), max(email) KEEP (DENSE_RANK FIRST ORDER BY n), trunc(sysdate) FROM staff START WITH n = 1 CONNECT BY NOCYCLE PRIOR n = n ⇒ city email -
"""


@pytest.mark.parametrize(("dialect", "case"), cases(FORMS))
def test_a_form_is_sent_as_written_and_traced(dialect, case):
    (sql, lineage), guard = case.split(" ⇒ "), guard_for(dialect)
    query = guard.check(sql, ANYONE, {})
    assert (query.sql, shown(query), len(query.tree.selects)) == (sql, lineage, len(query.lineage))
    narrowed = guard.check(sql, ROLE, {}).executed
    assert narrowed.lower().count("hr.staff") == narrowed.count("(n > 1") > 0
    assert guard.check(narrowed.replace("askrow_", "own_"), ANYONE, {}).lineage == query.lineage


@pytest.mark.parametrize(("dialect", "case"), cases(FORMS))
def test_a_form_never_shows_a_hidden_column(dialect, case):
    sql, lineage = case.split(" ⇒ ")
    for name in set(lineage.replace("+", " ").split()) - {"-"}:
        with suppress(Restricted):
            query = guard_for(dialect).check(sql, Rights(hide=(f"staff.{name}",)), {})
            assert dialect == "clickhouse" and name not in shown(query), "only an alias can go by that name"


REFUSED = r"""
snowflake SELECT * FROM staff PIVOT (sum(n) FOR email IN (ANY))
snowflake SELECT * FROM staff PIVOT (sum(n) FOR email IN (SELECT email FROM staff))
snowflake SELECT * FROM TABLE('secret')
snowflake SELECT * FROM TABLE(result_scan(last_query_id()))
snowflake SELECT * FROM @files
snowflake SELECT $2 FROM staff
snowflake SELECT snowflake.cortex.complete('m', email) FROM staff
snowflake SELECT n FROM staff AT (OFFSET => -60)
snowflake SELECT doc ->> n FROM staff
bigquery SELECT SAFE.mine(n) FROM staff
bigquery SELECT * FROM ML.PREDICT(MODEL m, TABLE staff)
bigquery SELECT * FROM hr.INFORMATION_SCHEMA.TABLES
bigquery SELECT 1 FROM (SELECT [1] AS secret) hr, hr.secret
bigquery SELECT * FROM `hr.se*`
bigquery SELECT * FROM `\x73ecret`
bigquery FROM staff |> LIMIT 3 |> WHERE n > 1
bigquery FROM staff |> LIMIT 5 OFFSET 2 |> LIMIT 4 OFFSET 3
bigquery FROM staff |> LIMIT 3 |> SELECT rank() OVER (ORDER BY n) AS r
bigquery FROM staff |> SELECT DISTINCT city
bigquery FROM staff |> DISTINCT |> AGGREGATE count(*) AS c
bigquery FROM staff |> AGGREGATE count(*) AS c DESC GROUP BY city |> LIMIT 1
bigquery FROM staff |> AGGREGATE count(*) AS c GROUP AND ORDER BY city
bigquery FROM staff a |> WHERE a.n > 1 |> RIGHT JOIN staff b ON a.n = b.n |> SELECT b.n
bigquery SELECT city FROM staff |> WHERE city = 'a'
bigquery FROM staff |> SELECT pay
bigquery SELECT * REPLACE (1 AS n) FROM (SELECT n FROM staff) a, (SELECT n FROM staff) b
snowflake SELECT n, n FROM staff UNION ALL BY NAME SELECT n FROM staff
trino SELECT n, email FROM staff UNION ALL CORRESPONDING SELECT email, n FROM staff
databricks SELECT reflect('java.lang.System', 'getenv')
databricks SELECT '${env:HOME}'
databricks SELECT * FROM csv.`/etc/passwd`
databricks SELECT TRANSFORM (n) USING 'cat' FROM staff
redshift SELECT x FROM (SELECT array(1) AS pg_user) pg_catalog, pg_catalog.pg_user x
redshift SELECT k.age FROM staff unread_schema, unread_schema.kids k
redshift SELECT n, city EXCLUDE (n) FROM staff
clickhouse SELECT 1 AS readonly SETTINGS readonly = 0
clickhouse SELECT 1 WHERE 1 IN secret
clickhouse SELECT 1 FROM (WITH secret AS (SELECT 1) SELECT 2) WHERE 1 IN secret
clickhouse SELECT 1 AS secret, in(1, secret)
clickhouse SELECT 1 AS secret, notIn(1, secret)
clickhouse SELECT * FROM merge('hr', 'secret')
clickhouse SELECT * FROM format(CSV, 'a')
clickhouse SELECT dictGet('d', 'a', 1), sleep(1)
clickhouse SELECT * APPLY (sleep) FROM staff
clickhouse WITH 5 AS n SELECT city FROM staff
clickhouse SELECT city AS email, email AS city FROM staff
clickhouse SELECT * FROM (SELECT n FROM staff FORMAT JSON)
clickhouse SELECT * FROM staff a JOIN staff b USING (city)
clickhouse SELECT 1 AS ‘a
trino SELECT * FROM TABLE(system.query(query => 'SELECT 1'))
tsql SELECT n FROM staff SHUTDOWN
tsql SELECT 1shutdown
tsql SELECT 0xAshutdown
tsql SELECT n FROM staff FETCH other
tsql SELECT n FROM staff SELECT n FROM staff
tsql SELECT n FROM staff a (SELECT n FROM staff)
tsql SELECT n FROM staff a (TABLOCKX)
tsql SELECT n FROM staff a (TABLOCKX, x)
tsql SELECT * FROM next(1)
tsql SELECT n FROM staff OPTION (MAXDOP 9)
oracle SELECT n FROM staff @elsewhere
oracle SELECT * FROM xmltable('a')
"""


@pytest.mark.parametrize(("dialect", "sql"), cases(REFUSED))
def test_what_reaches_past_the_tables_is_refused(dialect, sql):
    with pytest.raises((BadQuery, Refused)):
        guard_for(dialect).check(sql, ROLE, {})


SENT = """
tsql SELECT n FROM staff WHERE city IN ('Łódź', N'東京', 'Oslo') ⇒ city IN (N'Łódź', N'東京', 'Oslo')
tsql SELECT n FROM staff LIMIT 3 ⇒ SELECT TOP 3 n
oracle SELECT n FROM staff WHERE trunc(hired) BETWEEN '2026-01-01' AND '2026-01-02T03:04' AND city = '2026-01-01' ⇒ BETWEEN DATE '2026-01-01' AND TIMESTAMP '2026-01-02 03:04:00' AND city = '2026-01-01'
trino WITH m AS (SELECT date_trunc('month', hired) AS d FROM staff) SELECT 1 FROM m WHERE '2026-01-01' <= d ⇒ WHERE DATE '2026-01-01' <= d
clickhouse SELECT City, sum(N) AS Pay FROM Staff GROUP BY CITY HAVING Pay > 1 ⇒ SELECT city, sum(n) AS Pay FROM
clickhouse SELECT s.n FROM staff AS s FINAL SAMPLE 1/10 WHERE 1 ⇒ FROM hr.staff FINAL SAMPLE 1/10) staff WHERE (n > 1)) askrow_rows) AS s  WHERE 1
bigquery SELECT * FROM staff TABLESAMPLE SYSTEM (1 PERCENT) WHERE _PARTITIONDATE > '2026-01-01' ⇒ SELECT * EXCEPT (_PARTITIONDATE) FROM (SELECT n, email, city, hired, home, kids, doc, _PARTITIONDATE FROM
oracle SELECT n FROM staff WHERE hired IN ('01-JAN-26', '9-feb-75', '03-Dec-1949') AND city = '01-JAN-26' ⇒ (DATE '2026-01-01', DATE '1975-02-09', DATE '1949-12-03') AND city = '01-JAN-26'
oracle SELECT TO_DATE('01-JAN-26'), CAST('02-JAN-26' AS DATE), TO_DATE('03-JAN-26', 'RR-MON-DD') FROM staff ⇒ TO_DATE(DATE '2026-01-01'), CAST(DATE '2026-01-02' AS DATE), TO_DATE('03-JAN-26', 'RR-MON-DD')
redshift SELECT 'a\\', pay FROM staff --' ⇒ SELECT 'a'', pay FROM staff --'
clickhouse SELECT 1 AS secret WHERE 1 IN secret OR 1 NOT IN ((secret)) ⇒ 1 IN coalesce(secret) OR 1 NOT IN ((coalesce(secret)))
clickhouse SELECT arrayMap(secret -> 1 IN secret, [1]) ⇒ 1 IN coalesce(secret)
clickhouse WITH c AS (SELECT 1) SELECT 1 IN c FORMAT JSON ⇒ SELECT 1 IN (SELECT * FROM askrow_cte_1 c)
bigquery SELECT kids.age FROM staff s, s.kids ⇒ , UNNEST(s.kids) kids
snowflake SELECT doc:asker_email FROM staff WHERE email = :asker_email ⇒ SELECT doc:asker_email FROM
"""


@pytest.mark.parametrize(("dialect", "case"), cases(SENT))
def test_the_server_is_sent_what_was_meant(dialect, case):
    sql, part = case.split(" ⇒ ")
    assert any(part in piece.replace("\n", "") for piece in guard_for(dialect).check(sql, ROLE, {}).statement.pieces)


TRACED = """
snowflake SELECT n, email FROM staff UNION ALL BY NAME SELECT city AS email, hired, n FROM staff ⇒ n city+email hired
bigquery SELECT n, email FROM staff UNION ALL CORRESPONDING SELECT city AS email, hired FROM staff ⇒ city+email
bigquery SELECT n, email FROM staff LEFT UNION ALL BY NAME SELECT city AS email, hired FROM staff ⇒ n city+email
bigquery FROM staff |> EXTEND lower(email) AS e |> WHERE n > 1 |> AGGREGATE max(e) AS m GROUP BY city |> ORDER BY m |> LIMIT 3 ⇒ city email
databricks SELECT transform(kids, s -> s.email) FROM (SELECT kids, email FROM staff) s ⇒ email+kids
trino SELECT s.* AS (a, b) FROM (SELECT n, email FROM staff) s ⇒ email+n
"""


@pytest.mark.parametrize(("dialect", "case"), cases(TRACED))
def test_columns_are_traced_where_the_server_puts_them(dialect, case):
    sql, lineage = case.split(" ⇒ ")
    assert shown(guard_for(dialect).check(sql, ROLE, {})) == lineage


def with_shards(count=3, **settings):
    columns = (Column("n", "INT64", "integer"), Column("email", "STRING", "text"))
    shards = [Table(TableId("db", "web", f"events_{2020 + year}"), columns) for year in range(count)]
    view = Table(TableId("db", "web", "visits"), columns, is_view=True, definition="SELECT * FROM `web.events_*`")
    return guard_for("bigquery", *shards, view, **settings)


def test_a_wildcard_is_left_alone_where_no_rule_could_apply():
    query = with_shards().check("SELECT email FROM web.events_* WHERE _TABLE_SUFFIX >= '2021'", ANYONE, {})
    assert query.executed == "SELECT email FROM `web.events_*` WHERE _TABLE_SUFFIX >= '2021'"
    assert [table.name for table in query.tables] == ["events_2021", "events_2022"]
    assert {column.table for column in query.lineage[0]} == set(query.tables)


@pytest.mark.parametrize("rights", [Rights(hide=("events_2021",)), Rights(rows=(("events_2021", "n > 1"),))])
def test_a_view_of_a_wildcard_is_held_to_the_rules_of_every_shard(rights):
    with pytest.raises(Restricted, match="events_2021"):
        with_shards().check("SELECT n FROM web.visits", rights, {})


def test_a_shard_that_a_rule_calls_personal_is_traced_among_hundreds():
    [lineage] = (
        with_shards(500, personal=["events_2137.email"]).check("SELECT email FROM web.visits", ANYONE, {}).lineage
    )
    assert "web.events_2137.email" in {column.label for column in lineage} and len(lineage) < 10
