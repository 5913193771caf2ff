"""Default filters on the way of a question."""

import json

import pytest

from agent.core.answer import Draft
from agent.core.question import Asker, Question
from tests.support.scripted_model import answer, tool

ORDERS = "SELECT count(*) AS n FROM orders"
NOTE = "Leaves out leavers, and related rows."


@pytest.fixture
def start(converse, shop_url):
    filters = {"employees": {"keep": "employee_id NOT IN (3, 5)", "leaves_out": "leavers"}}
    return lambda **more: converse(databases={"shop": {"url": shop_url, "default_filters": filters}}, **more)


def again(thread, draft):
    stored = Draft.model_validate_json(draft.model_dump_json())
    return thread.agent.answer(Question(text="Orders?", asker=Asker(id="U1"), drafts=(stored,))).parts[0]


def test_a_models_query_is_filtered_wherever_it_runs_again_and_a_persons_is_not(start, model):
    thread = start()
    model.say(answer(ORDERS, "There are {n} orders."))
    [part] = thread.ask("How many orders are there?").parts
    assert (part.text, part.notes) == ("There are 2 orders.", (NOTE,))
    assert "leavers" in json.dumps(model.requests[0])

    rerun = again(thread, part.query)
    assert (rerun.table.rows, rerun.notes, rerun.query.sql) == (((2,),), (NOTE,), part.query.sql)
    assert again(thread, Draft(sql=part.query.readable_sql)).table.rows == ((2,),)
    assert again(thread, Draft(sql=ORDERS)).table.rows == ((4,),)

    saved, _ = thread.agent.generalise(Question(text="How many orders are there?", asker=Asker()), part, Asker())
    [verified] = start(queries={"orders": saved}).ask("How many orders are there?").parts
    assert (verified.table.rows, verified.notes, verified.query.verified) == (((2,),), (NOTE,), "orders")

    model.say(answer(ORDERS, "There are {n} orders.", include=["leavers"]))
    [lifted] = thread.ask("And with those of people who left?").parts
    assert "IS NOT TRUE" not in json.dumps(model.requests[-1])
    assert (lifted.table.rows, lifted.notes) == (((4,),), ("The usual filter on leavers is off for this answer.",))
    assert again(thread, lifted.query).table.rows == ((4,),)


def test_a_date_in_a_filter_does_not_keep_an_answer_from_being_verified(converse, model, shop_url):
    thread = converse(
        databases={"shop": {"url": shop_url, "default_filters": {"orders": "order_date >= '2024-01-01'"}}}
    )
    model.say(answer(f"{ORDERS} WHERE order_date < :today AND country = 'France'", "There are {n}."))
    text = "How many orders went to France until today?"
    saved, _ = thread.agent.generalise(Question(text=text, asker=Asker()), thread.ask(text).parts[0], Asker())
    assert "WHERE order_date >= '2024-01-01') orders WHERE order_date < :today AND country = :country" in saved.sql


def test_a_saved_query_is_left_as_its_author_wrote_it(start):
    [part] = start(queries={"orders": {"asks": ["Orders?"], "sql": ORDERS}}).ask("Orders?").parts
    assert (part.table.rows, part.notes) == (((4,),), ())


def test_a_model_without_tools_is_filtered_and_a_filtered_name_is_still_found(start, model):
    thread = start(tools=False)
    model.say(ORDERS, f"{ORDERS} JOIN employees USING (employee_id) WHERE last_name = 'Sciara'")
    assert thread.ask("How many orders are there?").parts[0].table.rows == ((2,),)
    [part] = thread.ask("How many orders did the employee Sciara take in all?").parts
    assert part.table.rows == ((2,),)
    assert "The usual filter on leavers is off for this answer." in part.notes


def test_a_preview_is_filtered_and_says_when_that_is_why_it_is_empty(start, model):
    model.say(tool("preview", sql="SELECT order_id FROM orders WHERE amount = 83.5"), "There is none.")
    start().ask("Is there an order of 83.5?")
    told = model.requests[-1]["messages"][-1]["content"]
    assert "(No rows.)" in told
    assert "All that matches is left out by the usual filter on leavers" in told


@pytest.fixture(scope="module")
def duplicates(scratch):
    database = scratch("sqlite")
    database.execute(
        "CREATE TABLE accounts (id INTEGER PRIMARY KEY, name TEXT, is_deleted BOOL, seats INT)",
        "INSERT INTO accounts VALUES (1, 'Alder Analytics GmbH', 0, 1), (2, 'Alder Analytics Inc', 1, 10), "
        "(3, 'Birch Labs', 0, 100), (4, 'BIRCH LABS', 1, 1000)",
        "CREATE TABLE users (id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, is_deleted BOOL, seats INT)",
        "INSERT INTO users VALUES (1, 'Tomas', 'Vantongeren', 0, 1), (2, 'Tomas', 'Vantongeren', 1, 10)",
    )
    return {"db": {"url": database.url, "default_filters": {"*": "NOT is_deleted"}}}


def test_a_name_means_a_row_that_stays_unless_only_a_filtered_one_has_it(converse, model, duplicates):
    thread = converse(tools=False, databases=duplicates)
    model.say("SELECT seats FROM accounts WHERE name = 'Alder Analytcs'")
    assert [one.label for one in thread.ask("How many seats has Alder Analytcs?").choices] == ["Alder Analytics GmbH"]
    for where, seats in {
        "accounts WHERE name = 'Birch Labs'": 100,
        "accounts WHERE name = 'alder analytics inc'": 10,
        "users WHERE first_name = 'Tomas' AND last_name = 'Vantongeren'": 1,
    }.items():
        thread.history = ()
        model.say(f"SELECT seats FROM {where}")
        [part] = thread.ask("What is the number of seats of that one?").parts
        assert part.table and part.table.rows == ((seats,),), (where, part.text)
