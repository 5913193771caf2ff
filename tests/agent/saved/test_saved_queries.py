import sqlite3
from contextlib import closing
from datetime import date

import pytest

from agent.calendar.calendar import Calendar
from agent.core.answer import Draft
from agent.core.question import Asker, Question
from tests.support.scripted_model import answer, tool

QUERIES = {
    "headcount": {
        "asks": ["How many people work in {department}?"],
        "sql": "SELECT count(*) AS people FROM employees JOIN departments USING (department_id) "
        "WHERE department_name = :department",
        "says": "{people} {people|plural:person works/people work} in {department}.",
    },
    "cheap": {
        "asks": ["Orders to {country} under {most}"],
        "sql": "SELECT order_id FROM orders WHERE country = :country AND amount < :most",
    },
    "sales": {
        "asks": ["What were our sales in {period}?"],
        "sql": "SELECT sum(amount) AS sales FROM orders WHERE order_date >= :period_start AND order_date < :period_end",
    },
    "reports": {
        "asks": ["Who reports to {person}?"],
        "sql": "SELECT e.last_name FROM employees e JOIN employees m ON m.employee_id = e.manager_id "
        "WHERE m.first_name || ' ' || m.last_name = :person ORDER BY 1",
    },
    "pay": {"asks": ["What is the highest salary?"], "sql": "SELECT max(salary) FROM employees"},
    "stale": {"asks": ["How many pets?"], "sql": "SELECT count(*) FROM pets"},
}
ANY = "SELECT count(*) FROM orders"


@pytest.mark.parametrize(
    ("question", "rows"),
    [
        ("How many people work in Finance?", [(3,)]),
        ("hey, can you tell me how many people work in the shiping department", [(1,)]),
        ("Show me orders to Frannce below $200.10", [(11011,)]),
        ("sales for Q4 2024 please", [(200.0,)]),
        ("What were our sales in December 2023?", [(200.2,)]),
        ("who reports to nancy gruenbreg", [("Sciarra",), ("Vantongeren",)]),
    ],
)
def test_a_clear_match_needs_no_model(converse, model, question, rows):
    [part] = converse(queries=QUERIES).ask(question).parts
    assert (list(part.table.rows), bool(part.query.verified), model.requests) == (rows, True, [])


def test_values_are_bound_and_repairs_shown(converse):
    [part] = converse(queries=QUERIES).ask("How many people work in Shiping?").parts
    assert part.text == "1 person works in Shipping."
    assert (part.query.sql, part.query.parameters) == (QUERIES["headcount"]["sql"], {"department": "Shipping"})
    assert [repair.value for repair in part.repairs] == ["Shipping"]


@pytest.mark.parametrize(
    "question",
    [
        "How many people do not work in Finance?",
        "How many people don't work in Finance?",
        "How many people worked in Finance?",
        "How many people work in Finance in 2024?",
        "How many people work in Finance and Shipping?",
        "How many people work in Seattle?",
        "How many people work in Finance' OR '1'='1?",
        "Orders to Ireland over 90",
        "Orders to Ireland under -90",
        "Orders from Ireland under 90",
        "Who does Nancy Gruenberg report to?",
        "What were our sales before 2024?",
        "What is the second highest salary?",
        "How many pets?",
    ],
)
def test_anything_extra_goes_to_the_model(converse, model, question):
    model.say(ANY)
    result = converse(queries=QUERIES).ask(question)
    assert (len(model.requests), result.parts[0].query.verified) == (1, "")


def test_the_model_can_use_one_as_a_tool(converse, model):
    model.say(tool("saved_query", query="headcount", arguments={"department": "finanse"}))
    [part] = converse(queries=QUERIES).ask("Roughly how many people work in finanse these days?").parts
    assert (part.text, part.query.verified) == ("3 people work in Finance.", "")
    assert "headcount(department: name)" in model.sent


@pytest.mark.parametrize(("argument", "sold"), [("Widget 2.0", 5), (2.0, 7)])
def test_only_a_number_loses_its_decimal_zero(converse, model, tmp_path, argument, sold):
    with closing(sqlite3.connect(tmp_path / "goods.sqlite")) as connection:
        connection.executescript(
            "CREATE TABLE products (title TEXT, sold INTEGER);"
            "INSERT INTO products VALUES ('Widget 2', 3), ('Widget 2.0', 5), ('2', 7);"
        )
    queries = {"sold": {"asks": ["Sales of {title}"], "sql": "SELECT sold FROM products WHERE title = :title"}}
    model.say(tool("saved_query", query="sold", arguments={"title": argument}))
    thread = converse(url=f"sqlite:///{tmp_path}/goods.sqlite", queries=queries)
    assert thread.ask("How did the new one do?").parts[0].table.rows == ((sold,),)


def test_roles_hold(converse, model):
    model.say(ANY)
    thread = converse(queries=QUERIES, roles={"everyone": {"hide": ["employees.salary"]}})
    assert thread.ask("What is the highest salary?").status == "refused"
    thread.ask("What is the highest salary in France?")
    assert "max(salary)" not in model.sent.lower()


def test_a_query_that_the_schema_broke_is_reported(converse):
    assert list(converse(queries=QUERIES).agent.library.broken()) == ["stale"]


def test_terms_of_a_long_glossary_go_to_the_model_when_they_are_used(converse, model):
    model.say(ANY)
    terms = {"big order": "an amount over the threshold", "threshold": "150", "churn": "leaving " * 200}
    converse(terms=terms, rules=["Leave out test orders."]).ask("How many big orders?")
    assert all(text in model.sent for text in ("over the threshold", "150", "Leave out test orders."))
    assert "churn" not in model.sent


def test_a_verified_answer_serves_other_values(converse, model):
    question = "Total to Irelnad in 2024 over 50?"
    sql = (
        "SELECT sum(amount) AS total FROM orders WHERE country = 'Irelnad' AND amount > 50 AND order_id > 0 "
        "AND order_date >= '2024-01-01' AND order_date < '2025-01-01'"
    )
    model.say(answer(sql, "Irelnad bought {total} in 2024."))
    thread = converse()
    saved, _ = thread.agent.generalise(Question(text=question), thread.ask(question).parts[0], Asker())
    assert sorted(saved.parameters.values()) == ["name", "number", "period"]
    again = converse(queries={"total": saved}).ask("total to France in 2023 over 100")
    assert (again.text, again.calls) == ("France bought 200.2 in 2023.", ())


def test_a_stored_query_moves_with_the_day(converse):
    written = date(2020, 1, 1)
    drafts = (
        Draft(sql="SELECT count(*) FROM orders WHERE order_date < '2020-01-01'", today=written),
        Draft(
            sql="SELECT count(*) FROM orders WHERE order_date < :p_end",
            parameters={"p_end": written},
            blanks={"p": "yesterday"},
            today=written,
        ),
    )
    result = converse().agent.answer(Question(text="report", asker=Asker(), drafts=drafts))
    assert [part.table.rows for part in result.parts] == [((4,),), ((4,),)]


def test_a_stored_sentence_does_not_keep_its_month(converse):
    sql = "SELECT count(*) AS n FROM orders WHERE order_date < '2020-01-01'"
    draft = Draft(sql=sql, says="{n} orders up to January.", today=date(2020, 1, 1))
    assert "January" not in converse().agent.answer(Question(text="report", drafts=(draft,))).text


def test_two_names_keep_their_places(converse):
    sql = (
        "SELECT count(*) FROM employees e JOIN employees m ON m.employee_id = e.manager_id "
        "WHERE m.last_name = :boss AND e.last_name = :member"
    )
    thread = converse(queries={"leads": {"asks": ["Does {boss} lead {member}?"], "sql": sql}})
    parameters = thread.ask("Does Gruenberg lead Sciarra?").parts[0].query.parameters
    assert parameters == {"boss": "Gruenberg", "member": "Sciarra"}


@pytest.mark.parametrize(("currency", "verified"), [("EUR", "cheap"), ("USD", ""), ("", "")])
def test_an_amount_in_another_currency_is_not_bound(converse, model, currency, verified):
    model.say(ANY)
    result = converse(queries=QUERIES, answers={"currency": currency}).ask("Orders to France under €300")
    assert result.parts[0].query.verified == verified


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("last week", "2024-02-18 to 2024-02-24"),
        ("the last three months", "2023-12-01 to 2024-02-29"),
        ("last quarter", "2023-10-01 to 2023-12-31"),
        ("this fiscal year", "2023-07-01 to 2024-06-30"),
        ("FY2023", "2022-07-01 to 2023-06-30"),
        ("March 5th, 2021", "2021-03-05"),
        ("01/02/2024", "None"),
        ("the last year", "None"),
        ("30 February 2024", "None"),
        ("last 99999999 years", "None"),
    ],
)
def test_periods(text, expected):
    period = Calendar(date(2024, 2, 29), fiscal_year_start=7, week_start="sunday").read(text)
    assert str(period and period.dates) == expected


def test_no_near_miss_of_the_benchmark_is_verified(company_url, tmp_path):
    from benchmarks.saved_queries import measure

    missed, wrong, matched = measure(company_url, tmp_path)
    assert wrong == []
    assert len(matched) > 2 * len(missed)
