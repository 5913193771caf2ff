"""Linking and repair on each database engine, which differ in quoting, joining text, and what counts as equal."""

from contextlib import closing

import pytest

from agent.config.databases import DatabaseSettings
from agent.config.names import NameSettings
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED
from agent.entities.names import Names
from agent.entities.outcomes import Repaired
from agent.pii.personal import PersonalColumns
from agent.search.embedded import EmbeddedIndex


@pytest.fixture(scope="module")
def crew(any_database, tmp_path_factory):
    any_database.execute(
        "CREATE TABLE crew (id INTEGER, first_name VARCHAR(40), last_name VARCHAR(40), city CHAR(20))",
        "INSERT INTO crew VALUES (1, 'Ismael', 'Sciarra', 'São Paulo'), (2, 'Bjørn', 'O''Connell', 'Sao Paulo'),"
        " (3, 'Omar', 'Haddad', 'Oslo'), (4, 'Omar', 'Haddad', 'Lima')",
    )
    home = tmp_path_factory.mktemp("home")
    databases = Databases({"db": DatabaseSettings(url=any_database.url, **any_database.settings)}, {})
    with closing(databases), closing(EmbeddedIndex(home)) as index:
        yield databases["db"], Names(databases, index, PersonalColumns(databases), NameSettings(), home)


def found(crew, sql):
    database, names = crew
    outcome = names.repair(database.check(sql, UNRESTRICTED), "")
    if isinstance(outcome, Repaired):
        return sorted(row[0] for row in database.query(outcome.sql, UNRESTRICTED).rows)
    return sorted(found(crew, option.sql) for option in outcome.options)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("c.First_Name = 'Scyara'", [1]),
        ("lower(last_name) IN ('oconnell', 'sciarra')", [1, 2]),
        ("CONCAT(first_name, ' ', last_name) = 'Bjorn O''Conell'", [2]),
        ("city = 'Sao Paulo'", [1, 2]),
        ("(first_name, last_name) IN (('Ismael', 'Scyara'), ('Bjorn', 'OConnell'))", [1, 2]),
        ("last_name = 'Hadad'", [[3], [3, 4], [4]]),
        ("last_name = 'Hadad' AND city = 'Oslo'", [3]),
    ],
)
def test_repair(crew, condition, expected):
    sql = "SELECT id FROM crew c WHERE " + condition
    if crew[0].dialect == "sqlite":
        sql = sql.replace("CONCAT(first_name, ' ', last_name)", "first_name || ' ' || last_name")
    if crew[0].dialect == "bigquery":
        sql = sql.replace("''", "\\'")
    assert found(crew, sql) == expected


STRUCTS = {
    "duckdb": "{{'town': {}, 'size': 1}}",
    "clickhouse": "CAST(({}, 1) AS Tuple(town String, size Int8))",
    "trino": "CAST(ROW({}, 1) AS ROW(town varchar, size integer))",
    "databricks": "named_struct('town', {}, 'size', 1)",
}


def test_the_field_of_a_struct_is_repaired(crew, any_database):
    if (struct := STRUCTS.get(crew[0].dialect)) is None:
        pytest.skip("this test has no struct for the engine")
    send = getattr(any_database, "send", any_database.execute)
    engine = " ENGINE = Memory" if crew[0].dialect == "clickhouse" else ""
    rows = (f"SELECT {n} AS id, {struct.format(repr(town))} AS home" for n, town in enumerate(("Leiden", "Rotterdam")))
    send(f"CREATE TABLE homes{engine} AS {' UNION ALL '.join(rows)}")
    crew[0].refresh()
    for condition in ("home.town = 'Roterdam'", "lower(h.home.town) IN ('roterdam')"):
        assert found(crew, f"SELECT id FROM homes h WHERE {condition}") == [1]
    assert found(crew, "WITH x AS (SELECT id, home.town AS t FROM homes) SELECT id FROM x WHERE t = 'Leidne'") == [0]


@pytest.mark.parametrize(
    "condition",
    ["last_name = ANY (ARRAY['Scyara', 'OConnell'])", "c.last_name ILIKE ANY (ARRAY['%scyara%', '%nell%'])"],
)
def test_an_array_of_names(crew, condition):
    if crew[0].dialect != "postgres":
        pytest.skip("only PostgreSQL has both forms")
    assert found(crew, "SELECT id FROM crew c WHERE " + condition) == [1, 2]


def test_link(crew):
    assert crew[1].link("Where is Scyara?", UNRESTRICTED).mentions[0].candidates[0].value == "Ismael Sciarra"
