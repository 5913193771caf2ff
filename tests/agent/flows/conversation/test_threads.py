import re

import pytest

from tests.support.scripted_model import Failure, answer, tool

SALARY = "SELECT salary FROM employees WHERE first_name = 'Tomas' AND last_name = 'Vantongeren'"
BY_COUNTRY = "SELECT country, sum(amount) AS total FROM orders GROUP BY country"


def thread_in(request):
    return [message["content"] for message in request["messages"][1:-1]]


def tools_in(request):
    return {each["function"]["name"] for each in request["tools"]}


def test_two_people_with_one_name_are_told_apart_with_no_second_call(converse, model):
    model.say(answer(SALARY, "He earns {salary}."))
    thread = converse()
    asked = thread.ask("What does Tomas Vantongeren earn?")
    assert (asked.status, len({choice.label for choice in asked.choices})) == ("clarify", 3)
    pressed = [thread.ask(choice.label) for choice in asked.choices[:2]]
    assert sorted(each.parts[0].table.rows[0][0] for each in pressed) == [52300, 83700]
    assert len(model.requests) == 1


@pytest.mark.parametrize(("tools", "script"), [(True, [tool("pick", number=2), "He earns {salary}."]), (False, [])])
def test_a_choice_can_be_described_and_its_label_stays_from_the_model(converse, model, tools, script):
    model.say(SALARY, *script, BY_COUNTRY)
    thread = converse(tools=tools)
    second = thread.ask("What does Tomas Vantongeren earn?").choices[1]
    [part] = thread.ask("the second one").parts
    assert (part.query.sql, len(part.table.rows)) == (second.drafts[0].sql, 1)
    thread.ask("And sales by country?")
    assert not re.search("Vantongeren|tv.@|52,?300|83,?700", model.sent)


def test_the_model_sees_the_choices_and_can_pick_only_an_open_one(converse, model):
    model.say(SALARY, tool("pick", number=9), tool("pick", number=3), "They earn {list(salary)}.", BY_COUNTRY)
    thread = converse()
    thread.ask("What does Tomas Vantongeren earn?")
    assert sorted(thread.ask("both please").parts[0].table.rows)[0][-1] == 52300
    assert re.search(r"Choice 1: .+\nChoice 2: .+\nChoice 3: All", thread_in(model.requests[1])[1])
    assert model.requests[2]["messages"][-1]["content"] == "There are 3 choices."
    thread.ask("Sales by country?")
    assert ["pick" in tools_in(request) for request in model.requests] == [False, True, True, True, False]


def test_a_pressed_choice_is_recounted_with_its_query(converse, model):
    model.say(SALARY, tool("reply", text="{r1.salary}."))
    thread = converse()
    thread.ask("What does Tomas Vantongeren earn?")
    [[salary]] = thread.ask("2").parts[0].table.rows
    assert thread.ask("Come again?").text == f"{salary:,}.00."
    assert thread_in(model.requests[1])[2] == "(Picked choice 2.)"


def test_all_of_them_does_not_answer_an_older_question(converse, model):
    model.say(SALARY, tool("ask_user", question="Which country?"), BY_COUNTRY, BY_COUNTRY)
    thread = converse()
    everyone = thread.ask("What does Tomas Vantongeren earn?").choices[-1].label
    thread.ask("Sales for a country?")
    assert thread.ask(everyone).parts[0].query.sql == BY_COUNTRY
    thread.ask("Once more")
    assert thread_in(model.requests[-1])[4] == everyone


@pytest.mark.parametrize(
    ("says", "measures"),
    [
        ("The pay is {salary}, up 11%.", "Pay after a rise of 11%."),
        ("The pay is {salary*7}.", ""),
        ("He is the best paid.", ""),
    ],
)
def test_a_pick_posts_no_words_that_were_not_checked(converse, model, says, measures):
    model.say(answer(SALARY, says, measures=measures))
    thread = converse()
    thread.ask("What does Tomas Vantongeren earn?")
    [part] = thread.ask("1").parts
    assert (part.text, part.notes) == (f"Salary: {part.table.rows[0][0]:,}.00.", ())


@pytest.mark.parametrize(
    ("words", "kept"), [("{n[2]/sum(n)*100}% in all.", True), ("{n}, up 11%.", False), ("{n*7} in all.", False)]
)
def test_a_query_that_did_not_run_keeps_only_words_with_no_typed_figure(converse, model, words, kept):
    model.respond = lambda request: answer("SELECT nope AS n FROM orders", words, measures="Less 11%.")
    [draft] = converse().ask("How many?").queries
    assert (draft.says, draft.measures) == (words * kept, "")


@pytest.mark.parametrize(
    ("script", "told"), [([Failure(401)], "(That failed.)"), (["SELECT nope FROM orders"] * 2, "nope")]
)
def test_try_again_sees_the_question_that_failed(converse, model, script, told):
    model.say(*script, BY_COUNTRY)
    thread = converse()
    assert thread.ask("Sales by country?").status == "failed"
    assert thread.ask("try again").status == "answered"
    asked, replied = thread_in(model.requests[-1])
    assert asked == "Sales by country?"
    assert replied.startswith("(That failed.)") and told in replied


def test_a_figure_that_is_copied_from_a_shown_row_is_masked(converse, model):
    model.say("SELECT salary FROM employees", BY_COUNTRY)
    thread = converse()
    thread.ask("List the pay")
    thread.ask("Who gets 140600?")
    assert "140600" not in model.sent


def test_only_the_asker_can_pick(converse, model):
    model.say(answer(SALARY))
    thread = converse()
    label = thread.ask("What does Tomas Vantongeren earn?").choices[0].label
    assert thread.ask(label, user="U2").status == "refused"


def test_an_absent_name_is_not_someone_elses(converse, model):
    model.respond = lambda request: answer("SELECT count(*) AS n FROM orders WHERE country = 'Iceland'", "{n} orders.")
    result = converse().ask("How many orders went to Iceland?")
    assert "Iceland" in result.text
    assert result.parts[0].table is None


def test_a_name_that_the_model_corrected_is_shown_as_a_repair(converse, model):
    model.say("SELECT department_id FROM departments WHERE department_name = 'Shipping'")
    [repair] = converse().ask("What is the number of Shiping?").parts[0].repairs
    assert (repair.mention, repair.value) == ("Shiping", "Shipping")


def test_a_models_question_is_answered_in_its_context(converse, model):
    model.say(tool("ask_user", question="By count or by amount?", choices=["By count", "By amount"]), BY_COUNTRY)
    thread = converse()
    assert [choice.label for choice in thread.ask("Best country?").choices] == ["By count", "By amount"]
    assert thread.ask("2").status == "answered"
    said = [message["content"] for message in model.requests[1]["messages"][1:]]
    assert said[:2] == ["Best country?", "I said: By count or by amount?\nChoice 1: By count\nChoice 2: By amount"]
    assert said[2].endswith("Question: By amount")


def test_shown_rows_reach_the_model_as_placeholders_that_work_in_sql(converse, model):
    def about_the_second(request):
        surname = re.search(r"\[2\] (\w+)", request["messages"][2]["content"])[1]
        return answer(
            f"SELECT hire_date FROM employees WHERE last_name = '{surname}'", f"{surname} began on {{hire_date}}."
        )

    model.say("SELECT last_name FROM employees ORDER BY employee_id", about_the_second)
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
    model.say(BY_COUNTRY)
    assert converse(tools=False).ask("Show my company orders by country").status == "answered"


def test_code_explains_and_redraws_for_a_model_with_no_tools(converse, model):
    model.say(BY_COUNTRY)
    thread = converse(tools=False)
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
def test_code_asks_an_unmapped_asker_for_a_model_with_no_tools(converse, model, settings):
    result = converse(tools=False, answers=settings).ask("Show my orders", email="stranger@example.com")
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
def test_code_tells_chatter_from_requests_for_a_model_with_no_tools(converse, model, text, wanted):
    model.say(BY_COUNTRY)
    result = converse(tools=False).ask(text, overheard=True)
    assert (result.silent, len(model.requests)) == (not wanted, int(wanted))
