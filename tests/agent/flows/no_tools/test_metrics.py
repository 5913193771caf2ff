"""Metrics for a model with no tools. How often a real one picks well is measured with benchmarks/company."""

import json
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pytest

from tests.support.scripted_model import Failure

METRICS = {
    "revenue": {"sql": "SELECT sum(amount) FROM orders WHERE country <> 'Atlantis'", "synonyms": ["sales"]},
    "orders": {"sql": "SELECT count(*) FROM orders"},
    "average_order": {"sql": "SELECT avg(amount) FROM orders"},
}
SQL = "SELECT count(*) FROM departments"


@pytest.fixture
def shop(converse):
    return converse(tools=False, metrics=METRICS)


def rows(answer):
    return [tuple(round(c, 2) if isinstance(c, float) else c for c in row) for row in answer.parts[0].table.rows]


def offered(request):
    return request["response_format"]["json_schema"]["schema"]["enum"]


def picks(**choice):
    """As a server that holds the reply to the schema."""
    return lambda request: json.dumps(choice) if choice in offered(request) else Failure(400, "not offered")


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What was our revenue in 2023?", [(300.3,)]),
        ("sales by country during 2024", [("France", 200), ("Ireland", 83.5)]),
        ("Revenue and orders by year", [("2023-01-01", 300.3, 2), ("2024-01-01", 283.5, 2)]),
        ("average order by department name", [("Finance", 145.95)]),
    ],
)
def test_an_exact_form_needs_no_model(shop, model, question, expected):
    answer = shop.ask(question)
    assert ([(str(row[0]), *row[1:]) if row[1:] else row for row in rows(answer)], model.requests) == (expected, [])


@pytest.mark.parametrize(
    "question", ["revenue by mood", "revenue in France", "why did revenue fall?", "What was revenue before 2024?"]
)
def test_a_form_with_a_word_more_or_less_goes_to_the_model(shop, model, question):
    model.respond = lambda request: SQL
    shop.ask(question)
    assert model.requests


def test_a_model_with_tools_gets_the_exact_forms_too(converse, model):
    model.say("I will look.")
    assert converse(metrics=METRICS).ask("Why did revenue fall in 2024?").text == "I will look."


@pytest.mark.parametrize(
    ("question", "choice", "expected"),
    [
        ("How many orders went to Irland in 2024?", {"show": "total", "metric": "orders", "only": "Ireland"}, [(1,)]),
        ("Sales outside France?", {"show": "total", "metric": "revenue", "except": "France"}, [(183.6,)]),
        ("How big were sales before 2024?", {"show": "total", "metric": "revenue"}, [(300.3,)]),
        (
            "Which country has the least revenue?",
            {"show": "lowest", "metric": "revenue", "by": "country"},
            [("Ireland", 183.6)],
        ),
        (
            "Which country shrank the most in 2024 against 2023?",
            {"show": "decline", "metric": "revenue", "by": "country"},
            [("Ireland", 100.1, 83.5, -16.6, -0.17)],
        ),
        ("How did revenue move in 2024?", {"show": "change", "metric": "revenue"}, [(300.3, 283.5, -16.8, -0.06)]),
    ],
)
def test_the_model_picks_and_code_writes_the_query(shop, model, question, choice, expected):
    model.say(picks(**choice))
    answer = shop.ask(question)
    assert (rows(answer), len(answer.calls)) == (expected, 1)
    assert f"Defined metric: {choice['metric']}." in answer.parts[0].notes


@pytest.mark.parametrize(
    "question",
    [
        "How many orders were over 150?",
        "What is the revenue from Spain?",
        "What is the median revenue?",
        "What is the salary behind all orders?",
        "How many orders were there recently?",
        "Which departments are there?",
        "Which countries have no orders?",
    ],
)
def test_no_metric_is_offered_for_a_question_that_it_would_answer_in_part(shop, model, question):
    model.say(SQL)
    assert rows(shop.ask(question)) == [(3,)]
    assert ["response_format" in request for request in model.requests] == [False]


@pytest.mark.parametrize(
    "reply",
    [picks(show="highest"), picks(show="total", metric="orders", only="spain"), "Hm {", "[1]"],
)
def test_when_the_model_takes_no_plan_it_writes_sql(shop, model, reply):
    model.say(reply, SQL)
    assert rows(shop.ask("How many orders went to spain?")) == [(3,)]


@pytest.mark.parametrize(
    ("question", "choice", "expected"),
    [
        ("How many employees were hired in 2024?", {"show": "total", "metric": "employees"}, [(2,)]),
        ("How many different employees have orders?", {"show": "total", "metric": "employees_with_orders"}, [(2,)]),
        (
            "Which department has the lowest average salary?",
            {"show": "lowest", "metric": "average_salary", "by": "department_name"},
            [("Shipping", 52300)],
        ),
    ],
)
def test_a_plain_count_or_average_is_sliced_like_a_metric_and_not_called_one(shop, model, question, choice, expected):
    model.say(picks(**choice))
    answer = shop.ask(question)
    assert rows(answer) == expected and "This is not a defined metric." in answer.parts[0].notes


def test_two_periods_are_added_up_only_as_a_range(shop, model):
    model.say(picks(show="change", metric="revenue"), picks(show="total", metric="revenue"))
    shop.ask("What did we make in revenue in 2024 vs 2023?")
    assert "total" not in {each["show"] for each in offered(model.requests[0])}
    shop.history = ()
    assert rows(shop.ask("What did we make in revenue from 2023 to 2024?")) == [(583.8,)]


def test_documents_do_not_get_a_question_that_is_all_about_a_metric(converse, model, tmp_path):
    (tmp_path / "sales.md").write_text("# Revenue in France\n\nThe revenue in France is booked when an order ships.")
    thread = converse(
        tools=False, metrics=METRICS, documents={"handbook": {"path": tmp_path / "sales.md", "rerank": False}}
    )
    model.say(picks(show="total", metric="revenue", only="France"))
    assert rows(thread.ask("What is the revenue in France?")) == [(400.2,)]


@pytest.mark.parametrize(
    ("question", "groupings"),
    [
        ("How much are the department sales?", {None}),
        ("How much revenue is there for each department?", {"department_name"}),
    ],
)
def test_a_table_is_a_dimension_of_a_total_only_if_a_split_is_asked_for(shop, model, question, groupings):
    model.say(picks(show="rows"), SQL)
    assert rows(shop.ask(question)) == [(3,)]
    assert {each.get("by") for each in offered(model.requests[0]) if each["show"] == "total"} == groupings


def test_a_period_that_has_not_begun_has_no_total(shop, model):
    model.say(picks(show="rows"), SQL)
    shop.ask("What will revenue be next quarter?")
    shows = {each["show"] for each in offered(model.requests[0])}
    assert "forecast" in shows and "total" not in shows


def test_a_server_that_takes_no_schema_is_asked_without(shop, model):
    model.say(Failure(400, "Unknown field: response_format"), 'Here: {"metric": "orders", "show": "total"}.')
    assert rows(shop.ask("How many orders are there?")) == [(4,)]
    assert "response_format" not in model.requests[-1]


def test_a_follow_up_keeps_what_it_does_not_change(shop, model):
    shop.ask("revenue in 2024")
    model.say(picks(show="total", metric="revenue", by="country"), picks(show="total", metric="revenue", by="country"))
    assert rows(shop.ask("and by country?")) == [("France", 200), ("Ireland", 83.5)]
    assert rows(shop.ask("and in 2023?")) == [("France", 200.2), ("Ireland", 100.1)]


def test_the_schema_holds_no_personal_value(converse, model, company_url):
    with closing(sqlite3.connect(company_url.removeprefix("sqlite:///"))) as connection:
        sql = "SELECT customer_name, count(*) FROM orders JOIN customers USING (customer_id) WHERE customer_id = 1"
        [(name, orders)] = connection.execute(sql)
    model.say(lambda request: json.dumps(offered(request)[0]))
    thread = converse(tools=False, url=company_url, metrics={"orders": METRICS["orders"]})
    assert rows(thread.ask(f"How many orders did {name} place?")) == [(orders,)]
    assert not any(part in model.sent for part in name.split())


def test_a_term_of_the_glossary_is_left_to_sql(converse, model):
    model.say(SQL)
    thread = converse(tools=False, metrics=METRICS, terms={"big order": "amount > 150"})
    assert rows(thread.ask("How many big orders are there?")) == [(3,)] and "amount > 150" in model.sent


def test_a_metric_that_the_role_hides_is_not_offered(converse, model):
    thread = converse(tools=False, metrics=METRICS, roles={"everyone": {"hide": ["orders.amount"]}})
    model.respond = lambda request: SQL
    thread.ask("revenue by country")
    thread.ask("How many orders are there for each country?")
    assert '"orders' in model.sent and "average_order" not in model.sent and "sum(" not in model.sent.lower()


def test_a_period_that_is_not_over_is_set_against_as_much_of_the_one_before(converse, model, tmp_path):
    today = date.today()
    days = [date(today.year - 1, 1, 1), date(today.year - 1, 12, 31), date(today.year, 1, 1), date(today.year, 1, 1)]
    with closing(sqlite3.connect(tmp_path / "visits.sqlite")) as connection, connection:
        connection.execute("CREATE TABLE visits (day DATE)")
        connection.executemany("INSERT INTO visits VALUES (?)", [(day.isoformat(),) for day in days])
    url, metrics = f"sqlite:///{tmp_path}/visits.sqlite", {"visits": {"sql": "SELECT count(*) FROM visits"}}
    model.say(picks(show="change", metric="visits"))
    answer = converse(tools=False, url=url, metrics=metrics).ask("How do visits this year compare?")
    is_over = (today + timedelta(days=1)).year > today.year
    assert rows(answer)[0][:2] == (2 if is_over else 1, 2)
    assert any("both are cut" in note for note in answer.parts[0].notes) != is_over
