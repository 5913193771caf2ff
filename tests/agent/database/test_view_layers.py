"""A warehouse that opens only a layer of views: by `allow`, by `schemas`, or by the account's grants."""

from dataclasses import replace

import pytest

from agent.config.databases import DatabaseSettings
from agent.core.errors import Restricted, SetupError
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED, Rights
from agent.pii.personal import PersonalColumns
from bot.setup.sensitive import sensitive_columns

LAYERS = [
    "CREATE SCHEMA landing",
    "CREATE SCHEMA marts",
    "CREATE TABLE landing.people (id INTEGER, salary INTEGER, f1 VARCHAR(30), city VARCHAR(9))",
    "INSERT INTO landing.people VALUES (1, 10, 'ana@example.com', 'Oslo'), (2, 20, 'bo@example.com', 'Rome')",
    "CREATE VIEW landing.tidy AS SELECT * FROM landing.people",
    "CREATE VIEW marts.staff AS SELECT id, salary AS yearly, f1, city FROM landing.tidy",
    "CREATE VIEW marts.cities AS SELECT city, count(*) AS n FROM marts.staff GROUP BY city",
]


@pytest.fixture(scope="module")
def warehouses(scratch):
    made = {}

    def on(engine):
        if engine not in made:
            made[engine] = scratch(engine)
            made[engine].execute(*LAYERS)
        return made[engine]

    return on


@pytest.fixture(
    scope="module",
    params=["postgresql-allow", "postgresql-grants", "postgresql-schemas", "duckdb-schemas", "mysql-schemas"],
)
def databases(request, warehouses):
    engine, way = request.param.split("-")
    admin = warehouses(engine)
    settings = {"allow": {"allow": ["marts.*"]}, "schemas": {"schemas": ["marts"]}, "grants": {}}[way]
    if way == "grants":
        admin.execute(
            "CREATE USER analyst PASSWORD 'sesame'; GRANT USAGE ON SCHEMA marts TO analyst",
            "GRANT SELECT ON ALL TABLES IN SCHEMA marts TO analyst",
        )
        admin = replace(admin, url=admin.url.replace("admin@", "analyst:sesame@"))
    return Databases({"db": DatabaseSettings(url=admin.url, **settings)}, {})


def test_only_the_views_can_be_read(databases):
    assert [table.id.label for table in databases["db"].schema(UNRESTRICTED).tables] == ["marts.cities", "marts.staff"]
    with pytest.raises(Restricted, match="not open to Askrow"):
        databases.check("SELECT * FROM landing.people", UNRESTRICTED)


@pytest.mark.parametrize("rule", ["staff.yearly", "landing.people.salary"])
def test_hiding_one_column_leaves_the_rest(databases, rule):
    role = Rights(hide=(rule,))
    assert databases["db"].query("SELECT * FROM staff", role).names == ["id", "f1", "city"]
    assert len(databases["db"].query("SELECT * FROM cities", role).rows) == 2


def test_a_filter_on_a_view_reaches_the_views_over_it(databases):
    role = Rights(rows=(("staff", "id = 1"),))
    assert databases["db"].query("SELECT * FROM cities", role).rows == (("Oslo", 1),)


def test_personal_columns_are_told_from_the_others(databases):
    personal = PersonalColumns(databases)
    found = {column.label: kind for column, kind in personal.all().items()}
    assert found == {"marts.staff.yearly": "pay", "marts.staff.f1": "email"}
    lineage = databases.check("SELECT city, upper(f1), yearly FROM staff", UNRESTRICTED).lineage
    assert list(map(personal.shows, lineage)) == [False, True, True]
    assert [column.label for column in sensitive_columns(databases, personal, Rights())] == ["marts.staff.yearly"]


def test_a_schema_with_the_databases_name_opens_only_itself(warehouses):
    database = warehouses("duckdb").open("marts", allow=["marts.*"])
    assert {table.id.schema for table in database.schema(UNRESTRICTED).tables} == {"marts"}
    assert database.schema(Rights(hide=("marts.*",))).tables == ()


def test_allow_cannot_open_what_schemas_leaves_out(warehouses):
    settings = DatabaseSettings(url=warehouses("duckdb").url, schemas=["marts"], allow=["landing.people"])
    with pytest.raises(SetupError, match="list its schema"):
        Databases({"db": settings}, {}).validate()


def test_a_bare_name_is_the_open_table_to_people_and_its_own_schemas_to_a_view(scratch):
    admin = scratch("duckdb")
    admin.execute(
        "CREATE SCHEMA marts",
        "CREATE TABLE orders AS SELECT 1 AS n",
        "CREATE TABLE marts.orders AS SELECT * FROM (VALUES (2), (3)) t (n)",
        "CREATE VIEW marts.latest AS SELECT max(n) AS n FROM orders",
    )
    database, role = admin.open(schemas=["marts"]), Rights(rows=(("marts.orders", "n < 3"),))
    assert admin.execute("SELECT n FROM marts.latest") == [(3,)]
    assert database.query("SELECT n FROM latest", role).rows == ((2,),)
    assert database.query("SELECT n FROM orders", role).rows == ((2,),)


def test_postgresql_columns_that_are_not_granted_are_absent(postgresql_database):
    postgresql_database.execute(
        "CREATE TABLE t (n int, mark int, word text); INSERT INTO t VALUES (1, 2, 'a')",
        "CREATE USER partly PASSWORD 'sesame'; GRANT SELECT (n, word) ON t TO partly",
    )
    database = replace(postgresql_database, url=postgresql_database.url.replace("admin@", "partly:sesame@")).open()
    for rights in (UNRESTRICTED, Rights(rows=(("t", "n = 1"),))):
        assert database.query("SELECT * FROM t", rights).rows == ((1, "a"),)
    with pytest.raises(Restricted, match=r"t\.mark"):
        database.check("SELECT mark FROM t", UNRESTRICTED)
