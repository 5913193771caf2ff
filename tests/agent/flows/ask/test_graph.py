import re
import threading

import pytest

from agent.core.errors import Cancelled
from agent.core.question import Question
from agent.text.formats import title
from tests.support.scripted_model import Failure, answer, tool

MANAGER = (
    "SELECT m.first_name || ' ' || m.last_name AS manager FROM employees e "
    "JOIN employees m ON m.employee_id = e.manager_id WHERE e.last_name = '{}'"
)
COUNT = "SELECT count(*) AS n FROM employees"


def manager_of_the_name(request):
    """What a good model does: it copies the name, or its placeholder, from the question."""
    name = re.search(r"manager of (\w+)", request["messages"][-1]["content"])[1]
    return answer(MANAGER.format(name), f"The manager of {name} is {{manager}}.")


def test_a_misspelled_name_takes_one_call_and_the_repair_is_shown(converse, model):
    model.say(manager_of_the_name)
    result = converse().ask("Who is the manager of Scyara?")
    assert result.text == "The manager of Ismael Sciarra is Nancy Gruenberg."
    [repair] = result.parts[0].repairs
    assert (repair.mention, repair.value) == ("Scyara", "Ismael Sciarra")
    assert "'Sciarra'" in result.parts[0].query.sql
    assert len(result.calls) == 1
    assert not re.search("Scyara|Sciarra|Ismael|Gruenberg", model.sent)


def test_a_model_with_no_tools_gets_a_short_prompt_and_code_writes_the_label(converse, model):
    def copy_the_value(request):
        condition = re.search(r"Values: (.*)", request["messages"][-1]["content"])[1]
        return f"```sql\nSELECT manager_name FROM employees WHERE {condition}\n```"

    model.say(copy_the_value, copy_the_value)
    thread = converse(tools=False)
    assert thread.ask("Who is the manager of Scyara?").text == "Manager name: Nancy Gruenberg."
    [part] = thread.ask("and her manager?").parts
    assert (part.text, part.repairs) == ("Manager name: Margaret Okafor.", ())
    assert all("tools" not in request for request in model.requests)
    assert not re.search("Sciarra|Gruenberg", model.sent)


@pytest.mark.parametrize(
    "bad", ["SELECT nope FROM employees", "SELEC 1 FRO", "SELECT 107", "SELECT json(last_name) FROM employees"]
)
def test_an_error_goes_back_to_the_model(converse, model, bad):
    model.say(answer(bad), answer(COUNT, "We have {n} employees."))
    result = converse().ask("How many employees?")
    assert result.text == "We have 5 employees."
    assert [call.step for call in result.calls] == ["write_sql", "repair"]


def test_a_model_that_keeps_writing_bad_sql_is_given_up_on(converse, model):
    model.say(*(answer(f"SELECT nope{number} FROM employees") for number in range(9)))
    result = converse().ask("How many employees?")
    assert (result.status, len(result.calls)) == ("failed", 3)
    assert "kept writing SQL" in result.text


def test_a_faulty_request_beside_a_good_one_is_retried_and_never_dropped_in_silence(converse, model):
    good = answer(COUNT, "We have {n} employees.")
    both = {"content": None, "tool_calls": good["tool_calls"] + tool("saved_query", nonsense=1)["tool_calls"]}
    model.say(both, both)
    result = converse().ask("How many employees, and what else?")
    assert [part.text for part in result.parts] == [
        "We have 5 employees.",
        "I could not answer the rest of your message. Ask it by itself.",
    ]
    assert len(result.calls) == 2
    assert result.parts[0].notes == ()


def test_a_star_says_that_hidden_columns_are_left_out(converse, model):
    thread = converse(roles={"everyone": {"hide": ["employees.salary"]}})
    model.say("SELECT * FROM employees", "SELECT count(*) FROM employees")
    model.say("WITH e AS (SELECT * FROM employees), n AS (SELECT count(*) AS staff FROM e) SELECT * FROM n")
    notes = [thread.ask(question).parts[0].notes for question in ("List the staff", "How many are they?", "Sure?")]
    assert ["Columns that your role may not see are left out." in each for each in notes] == [True, False, False]


def test_a_count_of_keys_is_named_once_and_for_what_it_counts(converse, model):
    model.say("SELECT city, COUNT(region_id) FROM regions GROUP BY city")
    [part] = converse().ask("Regions per city?").parts
    assert (part.text, part.notes) == ("2 rows of city and number of regions.", ())
    assert title(part.table.names[1]) == "Number of regions"


def test_a_figure_that_no_query_backs_is_never_posted(converse, model):
    model.respond = lambda request: "Finance has 12 people."
    result = converse().ask("How large is Finance?")
    assert (result.status, len(result.calls)) == ("failed", 2)
    assert "12" not in result.text


def test_the_budget_ends_a_tool_loop(converse, model):
    model.respond = lambda request: tool("list_tables")
    result = converse(budget={"model_calls": 4}).ask("How many employees?")
    assert (result.status, len(model.requests)) == ("failed", 4)
    assert "budget.model_calls" in result.text


def test_tools_answer_the_model(converse, model):
    model.say(
        tool("search_proper_nouns", text="Shiping"),
        tool("describe_tables", tables=["orders"]),
        tool("preview", sql="SELECT country, sum(amount) AS total FROM orders GROUP BY 1"),
        tool("no_such_tool"),
        tool("answer", queries=[]),
        answer(COUNT, "We have {n} employees.", chart=None),
    )
    assert converse().ask("How many employees?").text == "We have 5 employees."
    told = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "tool"]
    for text, expected in zip(told, ["'Shipping'", "order_date", "France | 400.2", "no tool", "queries"], strict=True):
        assert expected in text


def test_each_thing_asked_gets_its_part(converse, model):
    orders = {"sql": "SELECT count(*) AS n FROM orders", "says": "{n} orders."}
    model.say(tool("answer", queries=[{"sql": COUNT, "says": "{n} employees."}, orders]))
    assert [part.text for part in converse().ask("How many employees and orders?").parts] == [
        "5 employees.",
        "4 orders.",
    ]


def test_an_inflated_sum_goes_back_once_and_is_flagged_if_it_stays(converse, model):
    inflated = "SELECT sum(o.amount) AS total FROM orders o JOIN order_lines l ON l.order_id = o.order_id"
    model.say(answer(inflated, "{total}."), answer("SELECT sum(amount) AS total FROM orders", "{total}."))
    assert converse().ask("Total of orders?").text == "583.8."
    model.say(answer(inflated, "{total}."), answer(inflated + " WHERE 1 = 1", "{total}."))
    stubborn = converse().ask("Total of orders?")
    assert len(stubborn.calls) == 2
    assert any("may be wrong" in note for note in stubborn.parts[0].notes)


@pytest.mark.parametrize(
    "question", ["Change from last month to this month in orders", "Remove cancelled orders from revenue by month"]
)
@pytest.mark.parametrize("tools", [True, False])
def test_no_wording_is_refused_as_a_write(converse, model, question, tools):
    model.say("SELECT count(*) AS n FROM orders")
    result = converse(tools=tools).ask(question)
    assert (result.status, result.parts[0].table.rows) == ("answered", ((4,),))


@pytest.mark.parametrize("sql", ["DELETE FROM orders", "DROP TABLE orders", "UPDATE employees SET salary = 1"])
@pytest.mark.parametrize("tools", [True, False])
def test_a_write_from_the_model_is_refused(converse, model, sql, tools):
    model.say(sql)
    result = converse(tools=tools).ask("Get rid of it all")
    assert (result.status, len(result.calls)) == ("refused", 1)
    assert "only read" in result.text


def test_an_overlong_question_is_refused(converse, model):
    result = converse().ask("x" * 4001)
    assert (result.status, model.requests) == ("refused", [])
    assert "4,000" in result.text


def test_a_rejected_key_is_named_and_not_shown(converse, model):
    model.respond = lambda request: Failure(401, "Incorrect API key provided: sk-test-key")
    result = converse().ask("How many employees?")
    assert (result.status, result.retryable) == ("failed", False)
    assert "key" in result.text.lower()
    assert "sk-test-key" not in result.text


def test_an_outage_can_be_retried(converse, model):
    model.respond = lambda request: Failure(503)
    result = converse().ask("How many employees?")
    assert (result.status, result.retryable) == ("failed", True)


def test_a_cancelled_question_raises(converse):
    cancelled = threading.Event()
    cancelled.set()
    with pytest.raises(Cancelled):
        converse().agent.answer(Question(text="How many employees?"), cancelled)


def test_what_the_data_cannot_answer_is_told_so(converse, model):
    model.say(
        tool("decline", reason="About 40 people, I guess."),
        tool("decline", reason="The database holds nothing on visitors."),
    )
    result = converse().ask("How many visitors came?")
    assert (result.status, result.text) == ("refused", "The database holds nothing on visitors.")
