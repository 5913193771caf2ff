"""What a model is told of slow queries and of old tables, and what a reader is told of words and dates."""

import json

import pytest

from tests.support.scripted_model import answer

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) AS n FROM n CROSS JOIN pets"


@pytest.fixture
def thread(converse, scratch):
    database = scratch("sqlite")
    database.execute(
        "CREATE TABLE pets (species TEXT, clinic TEXT, joined_on DATE, left_on DATE, score INTEGER)",
        "INSERT INTO pets VALUES ('Dog', 'Knaresborough', '2025-01-05', NULL, 10), "
        "('Dog', 'Ilkley', '2025-02-05', '2025-03-01', 9), ('Cat', 'Ilkley', '2025-03-05', NULL, 2)",
        "CREATE TABLE pets_old AS SELECT clinic FROM pets",
    )
    entry = {"url": database.url, "timeout_seconds": 1, "deprecated": {"pets_old": "Use pets."}}
    return converse(databases={"vets": entry})


def test_a_query_that_is_too_slow_goes_back_once(thread, model):
    model.say(answer(ENDLESS, "{n} pets."), answer("SELECT count(*) AS n FROM pets", "We have {n} pets."))
    assert thread.ask("How many pets?").text == "We have 3 pets."
    assert "stopped at its time limit" in json.dumps(model.requests[1])
    for second in (ENDLESS, ENDLESS.replace("i + 1", "i + 2")):
        model.say(answer(ENDLESS, "{n} pets."), answer(second, "{n} pets."))
        failed = thread.ask("How many pets are there in all?")
        assert failed.status == "failed" and "stopped after 1 seconds" in failed.text


def test_a_plural_is_no_repair_and_stays_in_the_sentence(thread, model):
    model.say(answer("SELECT count(*) AS n FROM pets WHERE species = 'Dog'", "We see {n} dogs."))
    [part] = thread.ask("How many dogs?").parts
    assert (part.text, part.repairs) == ("We see 2 dogs.", ())


def test_a_hint_leaves_out_a_deprecated_table(thread, model):
    model.say(answer("SELECT count(*) AS n FROM pets", "We have {n} pets."))
    thread.ask("How many pets at Knaresbrough?")
    [hint] = [line for line in model.requests[0]["messages"][-1]["content"].splitlines() if "Knaresborough" in line]
    assert "pets.clinic" in hint and "pets_old" not in hint


@pytest.mark.parametrize(
    ("more", "notes"),
    [("", ("Dates used: the time up to 10 March 2025.",)), (" AND (left_on IS NULL OR left_on > '2025-03-10')", ())],
)
def test_the_state_on_a_day_is_no_result_for_the_time_up_to_it(thread, model, more, notes):
    model.say(answer(f"SELECT count(*) AS n FROM pets WHERE joined_on <= '2025-03-10'{more}", "We had {n} pets."))
    assert thread.ask("How many pets on 10 March 2025?").parts[0].notes == notes


def test_a_net_score_is_no_share(thread, model):
    net = "100.0 * sum(CASE WHEN score >= 9 THEN 1 WHEN score <= 6 THEN -1 ELSE 0 END) / count(*)"
    model.say(answer(f"SELECT {net} AS nps FROM pets", "It is {nps}."))
    assert thread.ask("What is our score?").text == "It is 33.33."


def test_a_deprecated_table_that_is_asked_for_by_name_is_read_at_once_with_a_warning(thread, model):
    model.say(answer("SELECT count(*) AS n FROM pets_old", "It has {n} rows."))
    [part] = thread.ask("How many rows has Pets_Old?").parts
    assert len(model.requests) == 1 and "This reads pets_old, which is deprecated. Use pets." in part.notes
