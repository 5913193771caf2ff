"""A misspelled name goes from question to answer on each server, and never reaches the model."""

import pytest

from tests.support.scripted_model import answer

STAFF = [
    "CREATE TABLE people (id INTEGER PRIMARY KEY, first_name VARCHAR(20), last_name VARCHAR(20), manager_id INTEGER)",
    "INSERT INTO people VALUES (1, 'Nancy', 'Gruenberg', NULL), (2, 'Ismael', 'Sciarra', 1)",
    "CREATE VIEW employees AS SELECT * FROM people",
]
SQL = (
    "SELECT concat(e.first_name, ' ', e.last_name) AS employee, concat(m.first_name, ' ', m.last_name) AS manager "
    "FROM {table} e JOIN {table} m ON m.id = e.manager_id WHERE e.last_name = 'Name_A'"
)


@pytest.mark.parametrize("engine", ["postgresql", "mysql"])
@pytest.mark.parametrize("table", ["people", "employees"])
def test_the_manager_of_scyara(scratch, converse, model, engine, table):
    admin = scratch(engine)
    admin.execute(*STAFF)
    model.say(answer(SQL.format(table=table), "The manager of {employee} is {manager}."))
    reply = converse(databases={"hr": {"url": admin.url, "allow": [table]}}).ask("Who is the manager of Scyara?")
    assert reply.parts[0].text == "The manager of Ismael Sciarra is Nancy Gruenberg."
    assert not any(name in model.sent for name in ("Scyara", "Sciarra", "Ismael", "Gruenberg"))
