import re

import pytest

from agent.core.question import Asker, Question
from tests.support.scripted_model import answer, tool

SALARY = "SELECT salary FROM employees WHERE first_name = 'Tomas' AND last_name = 'Vantongeren'"
BY_COUNTRY = "SELECT country, sum(amount) AS total FROM orders GROUP BY country"


def test_two_people_with_one_name_are_told_apart_with_no_second_call(converse, model):
    model.say(answer(SALARY, "He earns {salary}."))
    thread = converse()
    asked = thread.ask("What does Tomas Vantongeren earn?")
    assert (asked.status, len({choice.label for choice in asked.choices})) == ("clarify", 3)
    pressed = [thread.ask(choice.label) for choice in asked.choices[:2]]
    assert sorted(each.parts[0].table.rows[0][0] for each in pressed) == [52300, 83700]
    assert len(model.requests) == 1


def test_a_choice_can_be_typed_and_its_label_stays_from_the_model(converse, model):
    model.say(answer(SALARY), answer(BY_COUNTRY))
    thread = converse()
    thread.ask("What does Tomas Vantongeren earn?")
    assert len(thread.ask("the second one").parts[0].table.rows) == 1
    thread.ask("And sales by country?")
    assert not re.search("Vantongeren|tv.@|52,?300|83,?700", model.sent)


def test_only_the_asker_can_pick(converse, model):
    model.say(answer(SALARY))
    thread = converse()
    label = thread.ask("What does Tomas Vantongeren earn?").choices[0].label
    assert thread.ask(label, user="U2").status == "refused"


def test_an_absent_name_is_not_someone_elses(converse, model):
    model.say(answer("SELECT count(*) AS n FROM orders WHERE country = 'Iceland'", "{n} orders."))
    result = converse().ask("How many orders went to Iceland?")
    assert "Iceland" in result.text
    assert result.parts[0].table is None


def test_a_name_that_the_model_corrected_is_shown_as_a_repair(converse, model):
    model.say(answer("SELECT department_id FROM departments WHERE department_name = 'Shipping'"))
    [repair] = converse().ask("What is the number of Shiping?").parts[0].repairs
    assert (repair.mention, repair.value) == ("Shiping", "Shipping")


def test_a_models_question_is_answered_in_its_context(converse, model):
    model.say(
        tool("ask_user", question="By count or by amount?", choices=["By count", "By amount"]), answer(BY_COUNTRY)
    )
    thread = converse()
    assert [choice.label for choice in thread.ask("Best country?").choices] == ["By count", "By amount"]
    assert thread.ask("2").status == "answered"
    said = [message["content"] for message in model.requests[1]["messages"][1:]]
    assert said[:2] == ["Best country?", "By count or by amount?"]
    assert said[2].endswith("Question: By amount")


def test_shown_rows_reach_the_model_as_placeholders_that_work_in_sql(converse, model):
    def about_the_second(request):
        surname = request["messages"][2]["content"].splitlines()[3]
        return answer(
            f"SELECT hire_date FROM employees WHERE last_name = '{surname}'", f"{surname} began on {{hire_date}}."
        )

    model.say(answer("SELECT last_name FROM employees ORDER BY employee_id"), about_the_second)
    thread = converse()
    thread.ask("List the employees")
    assert thread.ask("When did the second one begin?").text == "Gruenberg began on 2022-03-21."
    assert "Gruenberg" not in model.sent


def test_a_small_model_is_given_the_name_of_the_second_one(converse, model):
    model.say("SELECT first_name, last_name FROM employees ORDER BY employee_id", "SELECT 1 FROM employees")
    thread = converse(tools=False, privacy={"masking": False})
    thread.ask("List the employees")
    thread.ask("Who does the second one report to?")
    assert "Question: Who does Nancy Gruenberg report to?" in model.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("question", ["List departments and their cities", "Who was the first person hired?"])
def test_a_question_that_refers_to_nothing_earlier_is_left_alone(converse, model, question):
    model.say("SELECT first_name, last_name FROM employees WHERE employee_id = 2", "SELECT 1 FROM employees")
    thread = converse(tools=False, privacy={"masking": False})
    thread.ask("Who is employee 2?")
    thread.ask(question)
    assert question in model.requests[1]["messages"][-1]["content"]


def test_my_company_is_not_my_row(converse, model):
    model.say(answer(BY_COUNTRY))
    assert converse().ask("Show my company orders by country").status == "answered"


def test_explaining_and_redrawing_need_no_model(converse, model):
    model.say(answer(BY_COUNTRY))
    thread = converse()
    thread.ask("Sales by country")
    explained = thread.ask("How did you work that out?")
    assert "orders" in explained.text
    assert explained.parts[0].table is None
    assert thread.ask("show that as a pie chart").parts[0].chart.kind == "pie"
    assert len(model.requests) == 1


def test_my_rows_are_found_through_settings(converse, model):
    def mine(request):
        condition = re.search(r"the row where (.*')", request["messages"][-1]["content"])[1]
        return answer(
            f"SELECT count(*) AS n FROM orders JOIN employees USING (employee_id) WHERE {condition}", "{n} orders."
        )

    model.say(mine)
    thread = converse(answers={"asker_column": "employees.email"})
    assert thread.ask("How many are my orders?", email="NG@example.com").text == "2 orders."
    assert "ng@example.com" not in model.sent.lower()


@pytest.mark.parametrize("settings", [{}, {"asker_column": "employees.email"}])
def test_an_unmapped_asker_is_asked(converse, model, settings):
    result = converse(answers=settings).ask("Show my orders", email="stranger@example.com")
    assert (result.status, model.requests) == ("clarify", [])


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("how many orders went to France?", True),
        ("only in 2024", True),
        ("what do you think of these orders?", False),
        ("the orders look fine to me", False),
        ("when is lunch?", False),
    ],
)
def test_overheard_messages(converse, text, wanted):
    assert converse().agent.is_request(Question(text=text, asker=Asker(id="U1"))) is wanted
