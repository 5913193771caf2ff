"""Each warehouse's own forms, as the guard rewrites them for a role, give that role's rows on the engine itself."""

from contextlib import closing

import pytest

from agent.config.databases import DatabaseSettings
from agent.core.errors import Restricted
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED, Rights
from agent.entities.literals.filters import filters
from agent.pii.personal import PersonalColumns
from agent.retrieval.retriever import Retriever
from tests.support import warehouses

ROLE = Rights(hide=("staff.pay",), rows=(("staff", "n > 1"),))
STAFF = ((1, 10, "Oslo", "Ida"), (2, 20, "Oslo", "Jon"), (3, 30, "Lima", "Eva"))
KIDS = {
    "clickhouse": "[CAST(('{}', 7) AS Tuple(name String, age Int8))]",
    "trino": "ARRAY[CAST(ROW('{}', 7) AS ROW(name varchar, age integer))]",
    "databricks": "array(named_struct('name', '{}', 'age', 7))",
}
FORMS = {
    "clickhouse": {
        "SELECT k.name FROM staff ARRAY JOIN kids AS k": [("Eva",), ("Jon",)],
        "SELECT n FROM staff ORDER BY n LIMIT 1 BY city": [(2,), (3,)],
        "SELECT city, sumIf(n, n > 0) FROM staff GROUP BY city WITH TOTALS": [("Lima", 3), ("Oslo", 2)],
        "WITH [1, 2] AS few SELECT n FROM staff WHERE n IN few FORMAT JSON": [(2,)],
        "WITH few AS (SELECT n - 1 FROM staff) SELECT n FROM staff WHERE n IN few": [(2,)],
        "SELECT * EXCEPT (kids) REPLACE (n + 1 AS n) FROM staff": [(3, "Oslo"), (4, "Lima")],
    },
    "trino": {
        "SELECT name, o FROM staff CROSS JOIN UNNEST(kids) WITH ORDINALITY AS k (name, age, o)": [
            ("Eva", 1),
            ("Jon", 1),
        ],
        "SELECT kids[1].name, reduce(kids, n, (s, k) -> s + k.age, s -> s) FROM staff": [("Eva", 10), ("Jon", 9)],
        "SELECT n FROM staff WHERE date_add('day', n, DATE '2026-01-01') > '2026-01-03'": [(3,)],
        "SELECT n FROM staff WHERE city ILIKE 'o%'": [(2,)],
        "SELECT count(*) FROM staff TABLESAMPLE BERNOULLI (100)": [(2,)],
    },
    "databricks": {
        "SELECT k.name FROM staff LATERAL VIEW explode(kids) t AS k": [("Eva",), ("Jon",)],
        "SELECT inline(kids) FROM staff": [("Eva", 7), ("Jon", 7)],
        "SELECT * FROM (SELECT n, city FROM staff) PIVOT (sum(n) FOR city IN ('Oslo' AS a, 'Lima' AS b))": [(2, 3)],
        "SELECT k, v FROM staff UNPIVOT (v FOR k IN (city))": [("city", "Lima"), ("city", "Oslo")],
        "SELECT * EXCEPT (kids) FROM staff": [(2, "Oslo"), (3, "Lima")],
        "FROM staff |> WHERE city = 'Oslo' |> AGGREGATE sum(n) AS total": [(2,)],
    },
}


@pytest.mark.parametrize("engine", [engine for engine in FORMS if engine in warehouses.URLS])
def test_a_form_gives_a_role_its_own_rows(scratch, engine):
    admin = scratch(engine)
    rows = (
        f"SELECT {n} AS n, {pay} AS pay, '{city}' AS city, {KIDS[engine].format(kid)} AS kids"
        for n, pay, city, kid in STAFF
    )
    admin.send(f"CREATE TABLE staff{' ENGINE = Memory' * (engine == 'clickhouse')} AS {' UNION ALL '.join(rows)}")
    database = admin.open()
    assert {sql: sorted(database.query(sql, ROLE).rows) for sql in FORMS[engine]} == FORMS[engine]
    with pytest.raises(Restricted):
        database.query("SELECT pay FROM staff", ROLE)


TAGS = {
    "clickhouse": ("['thai', 'vegan']", "has"),
    "trino": ("ARRAY['thai', 'vegan']", "contains"),
    "databricks": ("array('thai', 'vegan')", "array_contains"),
    "duckdb": ("['thai', 'vegan']", "contains"),
}


@pytest.mark.parametrize("engine", [engine for engine in TAGS if engine in (*warehouses.URLS, "duckdb")])
def test_the_members_of_an_array_are_what_a_name_is_compared_with(scratch, engine):
    admin, (array, function) = scratch(engine), TAGS[engine]
    admin.execute(f"CREATE TABLE places{' ENGINE = Memory' * (engine == 'clickhouse')} AS SELECT {array} AS tags")
    database = admin.open()
    [found] = filters(database.check(f"SELECT 1 FROM places WHERE {function}(tags, 'vegan')", Rights()), database)
    assert found.first.computed.operand.read(database, Rights()) == ({"thai", "vegan"}, True)


MAPS = {
    "clickhouse": "mapFromArrays([{}], [{}])",
    "trino": "map(ARRAY[{}], ARRAY[{}])",
    "databricks": "map_from_arrays(array({}), array({}))",
    "duckdb": "map([{}], [{}])",
}


@pytest.mark.parametrize("engine", [engine for engine in MAPS if engine in (*warehouses.URLS, "duckdb")])
def test_the_model_is_told_the_keys_of_a_map_unless_they_are_people(scratch, engine, tmp_path):
    admin = scratch(engine)
    traits = MAPS[engine].format("'colour', 'lid size', 'api_key'", "'red', 'wide', 'Swordfish'")
    seen = MAPS[engine].format("'Mary Smith', 'John Brown', 'Peter Gray'", "1, 2, 3")
    rows = " UNION ALL ".join([f"SELECT {traits} AS traits, {seen} AS seen"] * 3)
    getattr(admin, "send", admin.execute)(f"CREATE TABLE jars{' ENGINE = Memory' * (engine == 'clickhouse')} AS {rows}")
    with closing(Databases({"db": DatabaseSettings(url=admin.url, **admin.settings)}, {})) as databases:
        retriever = Retriever(databases, PersonalColumns(databases), tmp_path)
        retriever.refresh()
        text = retriever.ground("jars", UNRESTRICTED).text
    assert "keys include 'api_key', 'colour' ('red'), 'lid size' ('wide')" in text
    assert "Swordfish" not in text and "Smith" not in text
