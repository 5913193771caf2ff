from datetime import date

import pytest

from agent.core.answer import Draft
from agent.core.question import Question
from tests.support.scripted_model import answer

QUERIES = {
    "top": {
        "asks": ["Top {n} sales in {period}"],
        "sql": "SELECT id FROM sales WHERE sold_at >= :period_start AND sold_at < :period_end "
        "ORDER BY amount DESC LIMIT :n",
    },
    "after": {
        "asks": ["Sales to {country} over {least} after {day}"],
        "sql": "SELECT id FROM sales WHERE country = :country AND amount > :least AND sold_at::date > :day",
    },
    "recent": {
        "asks": ["Sales of the last {n} years"],
        "sql": "SELECT count(*) FROM sales WHERE sold_at > :today - :n * INTERVAL '1 year'",
    },
}


@pytest.fixture(scope="module")
def url(scratch):
    database = scratch("postgresql")
    database.execute(
        "CREATE TABLE sales (id int PRIMARY KEY, country text, amount numeric(9, 2), sold_at timestamp)",
        "INSERT INTO sales VALUES (1, 'France', 10.5, '2023-12-31 18:00'), (2, 'France', 30, '2023-02-01'), "
        "(3, 'Ireland', 20, '2024-01-01')",
    )
    return database.url


def test_values_of_every_type_are_bound(converse, url):
    thread = converse(url=url, queries=QUERIES)
    for question, rows in [
        ("Top two sales in 2023", ((2,), (1,))),
        ("Sales to Frannce over 10.25 after 5 June 2023", ((1,),)),
        ("Sales of the last 500 years", ((3,),)),
    ]:
        [part] = thread.ask(question).parts
        assert (part.table and part.table.rows, bool(part.query.verified)) == (rows, True), part.text


@pytest.mark.parametrize("condition", ["YEAR(sold_at) = 2023", "strftime('%Y', sold_at) = '2023'"])
def test_another_dialects_function_is_put_right(converse, model, url, condition):
    mean = "SELECT sum(amount) / count(*) AS mean FROM sales WHERE "
    model.say(answer(mean + condition, "{mean}"))
    model.respond = lambda request: answer(mean + "extract(year FROM sold_at) = 2023", "{mean}")
    assert converse(url=url).ask("Mean sale in 2023").text == "Mean: 20.25."
    model.respond = lambda request: mean + condition
    assert "20.25" in converse(url=url, tools=False).ask("Mean sale in 2023").text


@pytest.mark.parametrize("today", ["DATE '2020-01-01'", "'2020-01-01'::date", "CAST('2020-01-01' AS date)"])
def test_a_stored_query_moves_with_the_day(converse, url, today):
    draft = Draft(sql=f"SELECT count(*) FROM sales WHERE sold_at < {today} - INTERVAL '1 day'", today=date(2020, 1, 1))
    assert converse(url=url).agent.answer(Question(text="report", drafts=(draft,))).parts[0].table.rows == ((3,),)


def test_a_saved_query_with_another_engines_function_still_runs_and_says_so(converse, model, url):
    sql = "SELECT IFNULL(sum(amount), 0) AS total FROM sales WHERE amount > :least"
    thread = converse(url=url, queries={"sum": {"asks": ["Sum of sales over {least}"], "sql": sql}})
    [part] = thread.ask("Sum of sales over 15").parts
    assert (part.table.rows, model.requests) == (((50,),), [])
    assert "own SQL" in part.notes[0]


def test_a_persons_query_with_another_engines_clause_still_runs(converse, model, url):
    sql = "SELECT id FROM sales QUALIFY row_number() OVER (ORDER BY id DESC) = 1"
    thread = converse(url=url, queries={"newest": {"asks": ["Newest sale"], "sql": sql}})
    assert thread.ask("Newest sale").parts[0].table.rows == ((3,),)
    [part] = thread.agent.answer(Question(text="sql", drafts=(Draft(sql=sql),))).parts
    assert (part.table.rows, model.requests) == (((3,),), [])
    assert "own SQL" in part.notes[0]
