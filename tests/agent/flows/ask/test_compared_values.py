import json

import pytest

from tests.support.scripted_model import answer

COUNT = "SELECT count(*) AS n FROM orders WHERE CAST(country AS TEXT) = 'france'"


@pytest.mark.parametrize("form", ["{}", "```sql\n{};\n```", "```SQL {}```", "Query:\n```\n{}\n```", "`{}`"])
def test_fenced_sql_in_a_tool_call_runs(converse, model, form):
    model.say(answer(form.format(COUNT), "There are {n}."))
    assert converse().ask("How many orders went to france?").text == "There are 2."


@pytest.fixture
def visits(scratch):
    database = scratch("sqlite")
    database.execute(
        "CREATE TABLE visits (id INTEGER, diagnosis TEXT, extras TEXT)",
        """INSERT INTO visits VALUES (1, 'Bronchitis', '{"ward": "Eastern", "api_key": "Swordfish",
            "contact": "Ann Okafor", "seen": {"Mary Smith": 1, "John Brown": 2, "Peter Gray": 1}}')""",
        "INSERT INTO visits SELECT 2, 'Asthma', extras FROM visits UNION ALL SELECT 3, 'Asthma', extras FROM visits",
    )
    return database.url


def test_a_personal_value_that_repair_wrote_never_reaches_the_model(converse, model, visits):
    sql = "WITH v(d) AS (VALUES ('Bronchittis')) SELECT count(*) AS n FROM visits JOIN v ON d = diagnosis"
    model.say(answer(sql, "There is {n}."), "Yes.", "Yes.")
    thread = converse(url=visits)
    assert thread.ask("How many visits?").parts[0].table.rows == ((1,),)
    thread.ask("Is that all?")
    sent = json.dumps(model.requests)
    assert "I ran" in sent
    assert "$.ward ('Eastern')" in sent
    assert not any(word in sent for word in ("Bronchitis", "Swordfish", "Okafor", "Smith"))


def test_no_key_or_value_is_told_when_rows_are_not_shown(converse, model, visits):
    sql = "SELECT count(*) AS n FROM visits WHERE extras->>'ward' = 'Easterm' AND id = 1"
    model.say(answer(sql, "There is {n}."), "Yes.", "Yes.")
    thread = converse(url=visits, privacy={"show_rows": False})
    assert thread.ask("How many visits?").parts[0].table.rows == ((1,),)
    thread.ask("Is that all?")
    assert "Eastern" not in json.dumps(model.requests)
