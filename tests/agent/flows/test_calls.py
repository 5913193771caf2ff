"""What a masked caller gets, whatever settings say of Askrow's own model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core import calls
from agent.core.question import Question
from agent.masking.placeholders import Placeholders, keyed_in
from tests.support.scripted_model import answer, tool

PAY = "SELECT last_name, salary, hire_date, NULLIF(salary, salary) AS none FROM employees WHERE employee_id = 3"


def serve(conversation, arguments, known=None, secret="one"):
    masking = calls.Masking(secret=secret, known=known or {})
    return conversation.agent.serve(arguments, Question(text=arguments.wording), masking)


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


@given(values=st.lists(st.text(min_size=1).filter(str.strip), unique=True, min_size=2, max_size=8))
def test_a_value_has_one_placeholder_in_any_order_and_another_for_each_secret(values):
    def issued(secret, ordered):
        placeholders = Placeholders({}, lambda word: False, secret)
        return {value: placeholders.of(value, "address") for value in ordered}, placeholders

    first, placeholders = issued("one", values)
    assert first == issued("one", values[::-1])[0]
    assert not set(first.values()) & set(issued("two", values)[0].values())
    assert [placeholders.restore(*keyed_in(each.lower())) for each in first.values()] == values
