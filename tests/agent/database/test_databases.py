"""Settings, messages, lineage and the choice between databases."""

import json
import random
import sys

import pytest
from sqlglot import exp

from agent.config.databases import DatabaseSettings
from agent.core.errors import AskrowError, BadQuery, Restricted, SetupError, Unavailable
from agent.database.database import Database
from agent.database.databases import Databases
from agent.database.rights import Rights
from agent.database.schema import Column
from agent.database.secret_columns import is_secret
from agent.sql.splice import replacing, splice
from bot.demo.local.ports import free_port

ANYONE = Rights()


@pytest.fixture(scope="module")
def shop(scratch):
    shop = scratch("sqlite")
    shop.execute(
        "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT, city TEXT, manager_id INTEGER)",
        "CREATE TABLE orders (id INTEGER PRIMARY KEY, billing_person_id INTEGER, total NUMERIC, note TEXT)",
        "CREATE VIEW labels AS SELECT name || city AS label, id FROM people",
        "CREATE VIEW loud (shout) AS SELECT upper(label) FROM labels",
    )
    return shop


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT name AS n, count(city), 1 FROM people", ["name", "", ""]),
        ("SELECT x FROM (SELECT lower(name) || id AS x FROM people)", ["id name"]),
        ("WITH c (a, b) AS (SELECT name, city FROM people) SELECT b, * FROM c", ["city", "name", "city"]),
        ("SELECT name FROM people UNION SELECT note FROM orders", ["name note"]),
        ("SELECT (SELECT max(name) FROM people WHERE city = note) FROM orders", ["name"]),
        ("SELECT rank() OVER (ORDER BY name), lag(city) OVER (ORDER BY name) FROM people", ["", "city"]),
        ("SELECT shout FROM loud", ["city label name shout"]),
        ("SELECT value, coalesce(city -> 'a', 1) FROM people, json_each(name)", ["name", "city"]),
        (
            "WITH r (a, b, c) AS (SELECT name, 1, 2 FROM people UNION SELECT 0, a, b FROM r) SELECT c FROM r",
            ["name"],
        ),
    ],
)
def test_lineage(shop, sql, expected):
    lineage = shop.open().check(sql, ANYONE).lineage
    assert [" ".join(sorted(column.name for column in columns)) for columns in lineage] == expected


def test_the_tree_knows_its_sources_and_its_places_in_the_text(shop):
    sql = 'WITH c AS (SELECT NAME AS who FROM People) SELECT 1 /* é */ FROM c WHERE who = "Zoe";'
    query = shop.open().check(sql, ANYONE)
    comparison = query.tree.find(exp.EQ)
    assert query.source(comparison.left).label == "people.name"
    assert splice(query.sql, [replacing(comparison.right, "'Zoë'")]).endswith("SELECT 1 FROM c WHERE who = 'Zoë'")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT nmae FROM people", "no column nmae in people. Did you mean name"),
        ('SELECT "Ana Lima" FROM people', "^A name in quotes is no column. Text goes in single quotes. The columns"),
        ("SELECT count(*) FROM poeple", "no table poeple. Did you mean people"),
        ("SELECT city FROM people GROUP BY city HAVING wealth > 1", "no column wealth"),
        ("SELECT id FROM people, orders", "ambiguous. Write people.id or orders.id"),
        ("SELECT o.name FROM people p, orders o", "Did you mean p.name"),
        ("SELECT x.name FROM people", "x is not in the FROM clause, which has: people"),
        ("SELECT 'Ana Lima", "not closed"),
        ("SELECT 1 FROM people WHERE name = 'a' 1 'Ana Lima'", "syntax error"),
        ("how many people?", "must start with SELECT"),
        (" ; ", "empty"),
        ("SELECT ?", "no name"),
        pytest.param("SELECT " + "(" * 5000 + "1" + ")" * 5000, "recursion depth|nested too deeply", id="deep"),
        pytest.param("SELECT 1" + " " * 100_000, "100,000 characters", id="long"),
    ],
)
def test_a_bad_query_is_told_how_to_repair_it(shop, sql, message):
    with pytest.raises(BadQuery, match=message) as error:
        shop.open().check(sql, ANYONE)
    assert "Ana Lima" not in str(error.value)


def test_mangled_sql_never_crashes_the_guard(any_database):
    any_database.execute("CREATE TABLE mangled (n INTEGER, word VARCHAR(9))")
    database, chance = any_database.open(), random.Random(4)
    role = Rights(hide=("mangled.word",), rows=(("mangled", "n > 1"),))
    sql = (
        "WITH c ( k ) AS ( SELECT n FROM mangled ) SELECT * , m . n , count ( * ) OVER ( ) , 'a' FROM mangled m "
        "JOIN ( VALUES ( 1 ) ) v ON n IN ( SELECT k FROM c ) JOIN mangled USING ( n ) GROUP BY 1 ORDER BY 2 LIMIT 1"
    ).replace("ON n", "ON m . n").split()  # fmt: skip
    outcomes = set()
    for _ in range(200):
        words = list(sql)
        for _ in range(chance.randint(0, 2)):
            at = chance.randrange(len(words))
            words[at : at + chance.randint(0, 3)] = chance.sample(
                [*sql, "UNION", ":p", "LATERAL"], chance.randint(0, 1)
            )
        try:
            outcomes.add("askrow_rows" in database.check(" ".join(words), role).executed)
        except AskrowError:
            outcomes.add("refused")
    any_database.execute("DROP TABLE mangled")
    assert outcomes == {True, "refused"}


def test_undeclared_keys_are_inferred(shop):
    tables = shop.open().schema(ANYONE).tables
    keys = {(table.id.name, *key.columns, key.target.name) for table in tables for key in table.foreign_keys}
    assert keys == {("orders", "billing_person_id", "people"), ("people", "manager_id", "people")}


def test_allow_leaves_views_working_and_deny_reaches_through_them(shop):
    allowed = shop.open(allow=["lab*"])
    assert [table.id.name for table in allowed.schema(ANYONE).tables] == ["labels"]
    assert allowed.query("SELECT * FROM labels", ANYONE).names == ["label", "id"]
    with pytest.raises(Restricted, match="people"):
        allowed.check("SELECT * FROM people", ANYONE)
    assert shop.open(deny=["*.city"]).query("SELECT * FROM labels", ANYONE).names == ["id"]


def test_a_full_text_table_is_searched_but_its_shadows_are_absent(scratch):
    notes = scratch("sqlite")
    notes.execute("CREATE VIRTUAL TABLE notes USING fts5(body)", "INSERT INTO notes VALUES ('red bike')")
    database = notes.open()
    assert [table.id.name for table in database.schema(ANYONE).tables] == ["notes"]
    assert database.query("SELECT body FROM notes WHERE body MATCH 'bike'", ANYONE).rows == (("red bike",),)


def test_secrets_are_known_by_name():
    secret = ["password", "PasswordHash", "PasswordSalt", "encrypted_password", "reset_password_token", "apiKey", "pwd"]
    plain = ["password_changed_at", "token_count", "input_tokens", "secretary", "has_password", "passenger", "hash"]
    assert [name for name in secret + plain if is_secret(Column(name, "TEXT", "text"))] == secret


def test_descriptions_come_from_settings_then_dbt(shop, tmp_path):
    columns = {"NAME": {"description": "Full name"}, "city": {"description": "Old"}, "gone": {"description": "x"}}
    model = {"resource_type": "model", "name": "m", "alias": "people", "schema": "dev", "columns": columns}
    nodes = {"model.a.m": {**model, "description": "Customers"}, "test.a": {"resource_type": "test"}}
    manifest = tmp_path / "manifest.json"
    manifest.write_text(json.dumps({"nodes": nodes}), encoding="utf-8-sig")
    people = shop.open(dbt_manifest=manifest, descriptions={"People.City": "Home town"}).schema(ANYONE).tables[-1]
    assert [people.comment, *(column.comment for column in people.columns[1:3])] == [
        "Customers",
        "Full name",
        "Home town",
    ]
    running = shop.open(dbt_manifest=manifest, refresh_seconds=1e-9)
    before = running.schema(ANYONE)
    for content in ("[]", '{"nodes": {"model.a.m": {"metadata": {}, "columns": {}}}}', '{"nod'):
        manifest.write_text(content)
        with pytest.raises(SetupError, match="not a dbt manifest"):
            shop.open(dbt_manifest=manifest).schema(ANYONE)
        assert running.schema(ANYONE) is before


def test_the_database_is_picked_by_the_tables(shop, scratch):
    other = scratch("sqlite")
    other.execute("CREATE TABLE people (name TEXT)", "CREATE TABLE jobs (title TEXT)")
    databases = Databases({"shop": DatabaseSettings(url=shop.url), "hr": DatabaseSettings(url=other.url)}, {})
    picks = ["SELECT * FROM orders", "SELECT * FROM jobs", "SELECT * FROM hr.people", "SELECT city FROM people"]
    assert [databases.check(sql, ANYONE).database for sql in picks] == ["shop", "hr", "hr", "shop"]
    assert databases["hr"].query("SELECT * FROM hr.people", ANYONE).names == ["name"]
    with pytest.raises(BadQuery, match=r"shop\.people or hr\.people"):
        databases.check("SELECT name FROM people", ANYONE)
    with pytest.raises(BadQuery, match="reads one database"):
        databases.check("SELECT * FROM orders, jobs", ANYONE)


@pytest.mark.parametrize(
    ("url", "kind", "message"),
    [
        ("sqlite:///missing.sqlite", SetupError, "there is no file .*missing.sqlite"),
        ("duckdb:///missing.duckdb", SetupError, "there is no file"),
        ("sqlite://missing.sqlite", SetupError, "names no file"),
        ("sqlite:///notes.txt", SetupError, "Check that it is a SQLite file"),
        ("me:sesame@127.0.0.1/shop", SetupError, "Write it like"),
        ("postgresql://me:open@sesame@127.0.0.1:PORT/shop", AskrowError, "URL"),
        ("postgresql://me:a@127.0.0.1:PORT/sesame@127.0.0.1:PORT/shop", SetupError, "stray @"),
        ("postgresql://me:a@127.0.0.1:PORT?sesame@127.0.0.1:PORT/shop", SetupError, "stray @"),
        ("postgresql://me@corp:sesame@127.0.0.1:PORT/shop?application_name=a@b", Unavailable, "Check that it runs"),
        ("postgress://me:sesame@127.0.0.1:PORT/shop", SetupError, "Did you mean postgresql"),
        ("awsathena+rest://me:sesame@127.0.0.1:PORT/shop", SetupError, "pyathena"),
        ("postgres://me:sesame@127.0.0.1:PORT/shop", Unavailable, "Check that it runs"),
        ("mysql://me:sesame@127.0.0.1:PORT/shop", Unavailable, "Check that it runs"),
        ("oracle://me:sesame@127.0.0.1:PORT/?service_name=x", Unavailable, "Check that it runs"),
    ],
)
def test_a_wrong_url_names_the_cause_and_creates_nothing(tmp_path, url, kind, message):
    (tmp_path / "notes.txt").write_text("These are notes, and no database. " * 9)
    with pytest.raises(kind, match=message) as error:
        Database("shop", DatabaseSettings(url=url.replace("PORT", str(free_port())))).schema(ANYONE)
    assert "sesame" not in str(error.value)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(("extra", "module"), [("postgresql", "psycopg"), ("mysql", "pymysql"), ("oracle", "oracledb")])
def test_a_missing_driver_names_the_extra(monkeypatch, extra, module):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "agent.database.engines.mysql_connection", raising=False)
    with pytest.raises(SetupError, match=rf"askrow\[{extra}\]"):
        Database("shop", DatabaseSettings(url=f"{extra}://me@127.0.0.1:{free_port()}/shop")).schema(ANYONE)
