"""Rules, masking and the linter on warehouses' forms. DuckDB plays each warehouse, as far as a query's rows go."""

import random
from collections import Counter

import duckdb
import pytest
import sqlglot

from agent.core.errors import BadQuery, Restricted
from agent.database.default_filters.applying import with_default_filters
from agent.database.rights import Rights
from agent.entities.repair.unchecked import unchecked_names
from agent.lint.advice import advise
from agent.masking.placeholders import Placeholders
from agent.masking.sql import compared_columns, mask_literals
from agent.pii.personal import PersonalColumns

ANYONE = Rights()
SHARDS = {suffix: [(n, n * 7 % 5, f"{suffix}-{n}") for n in range(4)] for suffix in ("a1", "a2", "b1")}


@pytest.fixture(scope="module")
def playing(scratch):
    admin = scratch("duckdb")
    admin.execute(
        *(f"CREATE TABLE events_{suffix} (n INTEGER, size INTEGER, tag VARCHAR)" for suffix in SHARDS),
        "CREATE TABLE teams (team INTEGER, title VARCHAR)",
        "CREATE TABLE staff (n INTEGER, team INTEGER, email VARCHAR, kids STRUCT(email VARCHAR)[], is_test BOOLEAN)",
        "INSERT INTO teams VALUES (1, 'Old'), (1, 'New')",
        "INSERT INTO staff VALUES (1, 1, 'ana@example.com', [{'email': 'j@example.com'}], false), (2, 1, '', [], true)",
    )

    def opened(dialect, **settings):
        database = admin.open(**settings)
        database._engine.dialect = dialect
        return database

    return opened


def on_shards(sql, shards):
    with duckdb.connect() as connection:
        rows = ", ".join(str((*row, suffix)) for suffix, own in shards.items() for row in own)
        connection.execute(f"CREATE TABLE every AS FROM (VALUES {rows}) t (n, size, tag, _TABLE_SUFFIX)")
        [own] = sqlglot.transpile(sql.replace("`main.events_*`", "every"), "bigquery", "duckdb")
        return Counter(connection.execute(own).fetchall())


def test_a_wildcard_gives_a_role_the_rows_of_a_copy_with_only_its_data(playing):
    database, pick, answered = playing("bigquery"), random.Random(3).choice, 0
    for _ in range(25):
        hidden, filtered, least = pick(["a1", "b1", "c*"]), pick(["a*", "a2", "*"]), pick([1, 2])
        role = Rights(hide=(f"events_{hidden}", "events_a2.tag"), rows=((f"events_{filtered}", f"n >= {least}"),))
        own = {
            suffix: [row for row in rows if row[0] >= least or not suffix.startswith(filtered.strip("*"))]
            for suffix, rows in SHARDS.items()
            if suffix != hidden
        }
        where = pick(["", "WHERE _TABLE_SUFFIX > 'a1'", "WHERE e._TABLE_SUFFIX IN ('a2', 'c9') OR n = 0"])
        sql = f"SELECT {pick(['n, size', '_TABLE_SUFFIX, n', 'count(*)', 'tag'])} FROM `main.events_*` e {where}"
        try:
            sent = database.check(sql, role).executed
        except Restricted:
            assert "tag" in sql
            continue
        # The last was made after the schema was read.
        assert on_shards(sent, SHARDS | {"c9": [(3, 3, "new")]}) == on_shards(sql, own), sent
        answered += 1
    assert answered > 12


def test_default_filters_hold_through_a_wildcard_and_a_pivot(playing):
    database = playing("bigquery", default_filters={"events_*": "n > 2"})
    query = database.check("SELECT _TABLE_SUFFIX, n FROM events_* WHERE _TABLE_SUFFIX < 'b'", ANYONE)
    filtered = with_default_filters(query, database).query
    assert on_shards(filtered.executed, SHARDS) == Counter([("a1", 3), ("a2", 3)])
    assert with_default_filters(filtered, database).query.sql == filtered.sql
    database = playing("bigquery", default_filters={"events_a1": "n > 2"})
    with pytest.raises(BadQuery, match="one by one"):
        with_default_filters(database.check("SELECT n FROM events_*", ANYONE), database)
    database = playing("duckdb", default_filters={"staff": "NOT is_test"})
    query = database.check("SELECT sum(one) FROM staff PIVOT (count(*) FOR team IN (1 AS one))", ANYONE)
    assert database.run(with_default_filters(query, database).query).rows == ((1,),)


@pytest.mark.parametrize(
    "sql",
    [
        """SELECT "Bo Ek_c" FROM staff PIVOT (count(*) AS c FOR email IN ('Bo Ek'))""",
        """SELECT * FROM staff PIVOT (count(*) FOR email IN ("Bo Ek"))""",
        "SELECT n FROM staff, unnest(kids) u (kid) WHERE kid.email = 'Bo Ek'",
        "SELECT * REPLACE (email = 'Bo Ek' AS n) FROM staff",
        "SELECT n FROM staff UNPIVOT (v FOR k IN (email)) WHERE v = 'Bo Ek'",
    ],
)
def test_a_personal_value_is_masked_wherever_a_form_puts_it(playing, sql):
    database = playing("duckdb")
    personal, placeholders = PersonalColumns({"db": database}), Placeholders({}, lambda word: False)
    masked = mask_literals(database.check(sql, ANYONE), personal, placeholders, str)
    assert "Bo Ek" not in masked


@pytest.mark.parametrize(
    ("sql", "is_personal"),
    [
        ("FROM (SELECT n, team, email FROM staff) PIVOT (max(email) FOR team IN (1, 2))", [False, True, True]),
        ("FROM (SELECT n, team, email FROM staff) PIVOT (count(email) FOR team IN (1))", [False, False]),
        ("FROM (SELECT team, n, email FROM staff) PIVOT (sum(n) FOR team IN (1))", [True, False]),
        ("FROM (SELECT n, email, 'x' AS x FROM staff) UNPIVOT (v FOR k IN (x, email))", [False, False, True]),
        ("SELECT n, 'x' AS x FROM staff UNION ALL BY NAME SELECT email AS x, n FROM staff", [False, True]),
        ("SELECT * RENAME (n AS email, email AS n) FROM (SELECT n, email FROM staff)", [False, True]),
    ],
)
def test_a_personal_column_stays_personal_wherever_a_form_puts_it(playing, sql, is_personal):
    database = playing("duckdb")
    query, personal = database.check(sql, ANYONE), PersonalColumns({"db": database})
    assert [any(map(personal.kind, lineage)) for lineage in query.lineage] == is_personal
    for row in database.run(query).rows:
        assert all(marked for cell, marked in zip(row, is_personal, strict=True) if "@" in str(cell))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("WHERE n > 0 OR size = 0 |> WHERE size < 4 |> SELECT n", (0, 1, 3)),
        ("ORDER BY size DESC |> LIMIT 2 |> SELECT n", (1, 2)),
        ("EXTEND rank() OVER (ORDER BY size) AS r |> WHERE r > 2 |> SELECT n", (1, 2)),
    ],
)
def test_pipes_keep_their_meaning(playing, steps, expected):
    database = playing("bigquery")
    sent = database.check(f"FROM events_a1 |> {steps}", ANYONE).executed
    assert on_shards(sent.replace("main.events_a1", "every"), {"a1": SHARDS["a1"]}) == Counter((n,) for n in expected)


def test_the_reader_is_told_of_a_name_that_could_not_be_looked_up(playing):
    database = playing("duckdb")

    def notes(sql):
        query = database.check(sql, ANYONE)
        return unchecked_names(query, database.run(query), database)

    [note] = notes("SELECT * FROM teams PIVOT (count(*) FOR title IN ('Old', 'Nwe'))")
    assert note.startswith("Names in title were not checked")
    assert notes("SELECT * FROM teams PIVOT (count(*) FOR title IN ('Old', 'New'))") == ()
    assert notes("SELECT team FROM teams WHERE title = 'Nwe'") == ()
    assert notes("SELECT team FROM teams UNPIVOT (v FOR k IN (title)) WHERE v = 'Nwe'")


def test_a_pivots_values_are_not_taken_for_a_condition_to_repair(playing):
    query = playing("duckdb").check("SELECT * FROM teams PIVOT (count(*) FOR title IN ('Nwe'))", ANYONE)
    assert compared_columns(query.tree.find(sqlglot.exp.Literal), query) == []


@pytest.mark.parametrize(
    ("dialect", "written", "run"),
    [
        ("tsql", "AVG(n)", "AVG(CAST(n AS FLOAT))"),
        ("redshift", "AVG(DISTINCT n + team)", "AVG(DISTINCT CAST(n + team AS FLOAT))"),
        ("redshift", "AVG(n * 1.5)", "AVG(n * 1.5)"),
        ("trino", "COUNT(email) / COUNT(*)", "COUNT(email) * 1e0 / COUNT(*)"),
        ("trino", "100.0 * COUNT(email) / COUNT(*)", "100.0e0 * COUNT(email) / COUNT(*)"),
    ],
)
def test_a_fraction_that_a_warehouse_would_drop_is_kept(playing, dialect, written, run):
    database = playing(dialect)
    advice = advise(database.check(f"SELECT {written} FROM staff", ANYONE), database)
    assert (advice.sql, len(advice.mended)) == (f"SELECT {run} FROM staff", written != run)


def test_a_key_that_a_warehouse_does_not_enforce_is_not_trusted(playing, monkeypatch):
    database = playing("redshift")
    teams = next(table for table in database.schema(ANYONE).tables if table.id.name == "teams")
    monkeypatch.setitem(vars(teams), "primary_key", ("team",))
    query = database.check("SELECT SUM(s.n) FROM staff s JOIN teams t ON t.team = s.team", ANYONE)
    [fault] = advise(query, database).faults
    assert "the join to teams repeats each row of staff" in fault.for_model


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(one) FROM staff PIVOT (count(*) FOR team IN (1 AS one)) p",
        "SELECT k, avg(v) FROM staff UNPIVOT (v FOR k IN (n, team)) GROUP BY k ORDER BY 2 LIMIT 1",
        "SELECT count(kid.email) FROM staff, unnest(kids) u (kid)",
        "SELECT * REPLACE (n + 1 AS n) FROM staff",
    ],
)
def test_the_linter_neither_breaks_on_a_form_nor_finds_fault_with_it(playing, caplog, sql):
    database = playing("duckdb")
    advice = advise(database.check(sql, ANYONE), database)
    assert (advice.sql, advice.faults, "skipped" in caplog.text) == (sql, (), False)
