"""What a masked caller gets, whatever settings say of Askrow's own model."""

import re
import sqlite3
from contextlib import closing
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core import calls
from agent.core.question import Asker, Question, Turn
from agent.masking.placeholders import Placeholders, keyed_in
from tests.support.scripted_model import answer, tool

PAY = "SELECT last_name, salary, hire_date, NULLIF(salary, salary) AS none FROM employees WHERE employee_id = 3"
STAFF = """
CREATE TABLE staff (id INTEGER PRIMARY KEY, first_name, last_name, gender, salary INTEGER, birth_date DATE, city TEXT);
INSERT INTO staff VALUES (1, 'May', 'Sciarra', 'F', 81400, '1962-03-17', 'Austin'),
    (2, 'Austin', 'Okafor', 'M', 52300, '1988-11-23', 'Toronto');
CREATE TABLE sales (id INTEGER PRIMARY KEY, sold_on DATE, amount REAL);
INSERT INTO sales VALUES (1, '2024-05-02', 10), (2, '2024-05-20', 30);
"""
KNOWN = {
    "Name_BBBBBBBBBB": "Sciarra",
    "Trait_BBBBBBBBBB": "F",
    "Pay_BBBBBBBBBB": "81400",
    "Birth_BBBBBBBBBB": "1962-03-17",
}
GIVEN_AWAY = re.compile(r"Sciarra|'F'|81,?400|1962|March")


def serve(conversation, arguments, known=None, secret="one"):
    masking = calls.Masking(secret=secret, known=known or {})
    question = Question(text=arguments.wording, history=conversation.history)
    return conversation.agent.serve(arguments, question, masking)


@pytest.fixture
def staff(converse, tmp_path):
    with closing(sqlite3.connect(tmp_path / "staff.sqlite")) as database:
        database.executescript(STAFF)
    return partial(converse, url=f"sqlite:///{tmp_path / 'staff.sqlite'}")


@pytest.mark.parametrize("masking", [True, False])
def test_personal_cells_are_masked_and_the_others_keep_their_types(converse, model, masking):
    model.say(answer(PAY, "{last_name} earns {salary}."))
    served = serve(converse(privacy={"masking": masking}), calls.Ask(question="What does employee 3 earn?"))
    [(name, pay, hired, none)] = served.shown.parts[0].table.rows
    assert served.placeholders == {name: "Sciarra", pay: "81400"} and (str(hired), none) == ("2024-10-11", None)
    assert served.shown.text == f"{name} earns {pay}." and not served.shown.stand_ins


def test_a_figure_cannot_be_worked_out_from_masked_cells(converse, model):
    both = "SELECT salary FROM employees WHERE employee_id IN (2, 3) ORDER BY 1 DESC"
    model.respond = lambda request: answer(both, "The gap is {salary[1]-salary[2]}.")
    shown = serve(converse(), calls.Ask(question="What is the gap in pay?")).shown
    assert shown.status == "answered" and "59" not in shown.text


def test_a_short_value_that_the_model_names_by_its_placeholder_stays_masked(converse, model):
    model.say(tool("ask_user", question="Is it Trait_BBBBBBBBBB?", choices=["Trait_BBBBBBBBBB", "Another"]))
    shown = serve(converse(), calls.Ask(question="Who is Trait_BBBBBBBBBB?"), {"Trait_BBBBBBBBBB": "F"}).shown
    assert (shown.text, shown.choices[0].label) == ("Is it Trait_BBBBBBBBBB?", "Trait_BBBBBBBBBB")


def test_namesakes_are_offered_without_their_names(converse):
    query = "SELECT hire_date FROM employees WHERE first_name = 'Tomas' AND last_name = 'Vantongern'"
    shown = serve(converse(), calls.RunSql(sql=query)).shown
    assert len(shown.choices) > 1 and "Vantongeren" not in shown.model_dump_json()


def test_a_forecast_of_personal_figures_is_refused(converse, model):
    history = "SELECT hire_date, max(salary) FROM employees GROUP BY 1"
    model.respond = lambda request: tool("forecast", sql=history, measure="rate")
    assert "masked for this caller" in serve(converse(), calls.Ask(question="What will we pay?")).shown.text


def test_where_rows_are_kept_from_models_every_cell_is_masked(converse):
    conversation = converse(privacy={"show_rows": False})
    [part] = serve(conversation, calls.OwnSql(sql="SELECT country, amount FROM orders LIMIT 1")).shown.parts
    assert all(map(keyed_in, part.table.rows[0])) and "privacy.show_rows" in part.notes[0]
    assert "Ireland" not in str(serve(conversation, calls.SearchProperNouns(text="Irland")).found)
    why = calls.Why(figure="SELECT sum(amount) FROM orders", during="2024")
    assert serve(conversation, why).shown.status == "refused"


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT employee_id FROM employees WHERE last_name = '{}'", [(3,)]),
        ("SELECT employee_id FROM employees WHERE last_name IN ({}, 'Nobody')", [(3,)]),
        ("SELECT employee_id FROM employees WHERE CASE last_name WHEN '{}' THEN 1 END = 1", [(3,)]),
        ("SELECT '{}' FROM employees", None),
        ("SELECT strftime('{}', hire_date) FROM employees", None),
        ("SELECT CASE WHEN salary > 0 THEN hex('{}') END FROM employees", None),
        ("SELECT city FROM regions WHERE city IN (SELECT substr('{}', 2))", None),
    ],
)
def test_a_placeholder_can_only_be_compared(converse, sql, rows):
    known = {"Name_BBBBBBBBBB": "Sciarra"}
    [part] = serve(converse(), calls.OwnSql(sql=sql.format(*known)), known).shown.parts
    assert list(part.table.rows) == rows if rows else "can only be compared" in part.text


@pytest.mark.parametrize("kind", [calls.OwnSql, calls.RunSql])
def test_a_placeholders_value_comes_back_in_no_heading_query_or_period(staff, kind):
    conversation = staff()
    for sql, status in {
        "SELECT salary = Pay_BBBBBBBBBB, gender = 'Trait_BBBBBBBBBB' FROM staff": "answered",
        "SELECT count(*) FROM sales WHERE id > 'Trait_BBBBBBBBBB'": "answered",
        "SELECT count(*) FROM staff WHERE birth_date < 'Birth_BBBBBBBBBB'": "answered",
        "SELECT count(*) FROM sales WHERE sold_on = 'Birth_BBBBBBBBBB'": "answered",
        "SELECT nothing FROM staff WHERE salary = Pay_BBBBBBBBBB AND gender = 'Trait_BBBBBBBBBB'": "failed",
        "SELECT id FROM staff WHERE gender = 'Trait_BBBBBBBBBB' AND AND salary = Pay_BBBBBBBBBB": "failed",
    }.items():
        shown = serve(conversation, kind(sql=sql), KNOWN).shown
        assert (shown.status, GIVEN_AWAY.findall(shown.model_dump_json())) == (status, []), shown


@pytest.mark.parametrize(
    ("question", "condition"),
    [
        ("Name_BBBBBBBBBB", "last_name = :it"),
        ("Pay_BBBBBBBBBB", "salary >= :it"),
        ("Birth_BBBBBBBBBB", "birth_date = :it"),
        ("Birth_BBBBBBBBBB", "birth_date >= :it_start AND birth_date < :it_end"),
    ],
)
def test_a_placeholder_fills_a_saved_questions_blank(staff, question, condition):
    saved = {
        "asks": ["Which city for {it}?"],
        "sql": f"SELECT city FROM staff WHERE {condition}",
        "says": "{it}: {city}",
    }
    shown = serve(staff(queries={"city": saved}), calls.Ask(question=f"Which city for {question}?"), KNOWN).shown
    assert (shown.text, shown.calls) == (f"{question}: Austin", ())
    assert not GIVEN_AWAY.search(shown.model_dump_json()), shown


def test_a_month_or_a_city_that_is_also_a_name_stays_as_it_is(staff, model):
    conversation, sql = staff(), "SELECT city FROM staff WHERE city = 'Austin'"
    model.say(answer(sql, "The office is in {city}."))
    assert serve(conversation, calls.Ask(question="Where is the office?")).shown.text == "The office is in Austin."
    assert serve(conversation, calls.OwnSql(sql=sql)).shown.parts[0].query.sql == sql
    model.say(answer("SELECT sum(amount) AS n FROM sales", "The best month, May, made {n}."))
    assert serve(conversation, calls.Ask(question="What did we sell?")).shown.text == "The best month, May, made 40."


def test_the_query_that_a_small_model_cannot_explain_is_shown_masked(staff, model):
    conversation = staff(tools=False)
    model.say("SELECT city FROM staff WHERE gender = 'Trait_BBBBBBBBBB' AND salary = Pay_BBBBBBBBBB")
    asked = calls.Ask(question="Which city has staff of gender Trait_BBBBBBBBBB with the salary Pay_BBBBBBBBBB?")
    conversation.history = (Turn(asker=Asker(), text=asked.question, answer=serve(conversation, asked, KNOWN).answer),)
    shown = serve(conversation, calls.Ask(question="How did you get that?")).shown
    assert shown.text.startswith("I ran this query") and not GIVEN_AWAY.search(shown.model_dump_json()), shown


def test_a_placeholder_keeps_its_meaning_whatever_a_later_call_sees():
    def issued(value, kind):
        return Placeholders({}, lambda word: False, "one").of_stored(value, kind)

    assert issued("De", "name") != issued("de", "name")
    assert issued("81400", "pay").removeprefix("Pay") == issued("81400", "value").removeprefix("Value")


@given(values=st.lists(st.text(min_size=1).filter(str.strip), unique=True, min_size=2, max_size=8))
def test_a_value_has_one_placeholder_in_any_order_and_another_for_each_secret(values):
    def issued(secret, ordered):
        placeholders = Placeholders({}, lambda word: False, secret)
        return {value: placeholders.of(value, "address") for value in ordered}, placeholders

    first, placeholders = issued("one", values)
    assert first == issued("one", values[::-1])[0]
    assert not set(first.values()) & set(issued("two", values)[0].values())
    assert [placeholders.restore(*keyed_in(each.lower())) for each in first.values()] == values
