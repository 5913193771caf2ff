"""Replies that need no new query, and silence."""

import pytest

from tests.support.scripted_model import answer, together, tool

COUNT = "SELECT count(*) AS n FROM employees"
LARGE = "SELECT count(*) AS n FROM orders WHERE amount > 150"
BY_COUNTRY = "SELECT country, sum(amount) AS total FROM orders GROUP BY country ORDER BY total DESC"


@pytest.mark.parametrize(
    "text",
    [
        "An active user has signed in within the last 28 days.",
        "The tables orders and order_lines hold sales.",
        "Select a period, and I will look.",
        "I know of:\n1. orders\n2. employees",
    ],
)
@pytest.mark.parametrize("form", [str, lambda text: tool("reply", text=text)])
def test_words_from_the_glossary_or_the_schema_are_a_reply(converse, model, text, form):
    model.say(form(text))
    result = converse(terms={"active user": "signed in within the last 28 days"}).ask("Tell me about it")
    assert (result.status, result.text, result.queries, len(result.calls)) == ("answered", text, (), 1)
    assert "last 28 days" in model.sent


@pytest.mark.parametrize("text", ["Within the last 30 days.", "42. That is how many.", "About seven hundred."])
def test_a_figure_from_nowhere_goes_back(converse, model, text):
    model.say(text, "I have no figure for that.")
    result = converse(terms={"active user": "signed in within the last 28 days"}).ask("Tell me about it")
    assert result.text == "I have no figure for that."


def test_rows_that_were_shown_are_told_with_no_new_query(converse, model):
    model.say(BY_COUNTRY, "Ireland has {r1.total['Ireland']/sum(r1.total)}%.")
    thread = converse()
    thread.ask("Sales by country?")
    [part] = thread.ask("What share is Ireland's?").parts
    assert (part.text, part.table, part.query.sql) == ("Ireland has 31.45%.", None, BY_COUNTRY)


def test_the_model_explains_the_query_that_ran(converse, model):
    explanation = "Ich habe die Bestellungen über 150 gezählt."
    model.say(LARGE, tool("reply", text=explanation, explains=True))
    thread = converse()
    thread.ask("Wie viele große Bestellungen?")
    [part] = thread.ask("Wie hast du das berechnet?").parts
    assert f"I ran: {LARGE}" in model.requests[1]["messages"][2]["content"]
    assert (part.text, part.table, part.query.sql) == (explanation, None, LARGE)


@pytest.mark.parametrize(
    ("question", "sql", "value"),
    [
        ("Days from 1 March 2024 to May?", "SELECT julianday('2024-05-01') - julianday('2024-03-01') AS x", "61"),
        ("What is 90 days after New Year 2024?", "SELECT date('2024-01-01', '+90 days') AS x", "2024-03-31"),
        ("What is 15 times 240?", "SELECT 15 * 240 AS x", "3,600"),
    ],
)
def test_arithmetic_needs_no_table(converse, model, question, sql, value):
    model.say(answer(sql, "It is {x}."))
    result = converse().ask(question)
    assert (result.text, len(result.calls)) == (f"It is {value}.", 1)


@pytest.mark.parametrize("reply", [tool("stay_silent"), ""])
def test_the_model_can_stay_silent_when_people_talk_among_themselves(converse, model, reply):
    model.say(reply)
    result = converse().ask("lunch, anyone?", overheard=True)
    assert (result.silent, len(result.calls)) == (True, 1)


@pytest.mark.parametrize("reply", [tool("stay_silent"), ""])
def test_a_mention_always_gets_a_reply(converse, model, reply):
    model.respond = lambda request: reply
    result = converse().ask("lunch, anyone?")
    assert (result.silent, result.status, len(result.calls)) == (False, "failed", 3)
    assert "stay_silent" not in str(model.requests[0])


def test_words_that_come_beside_a_preview_are_not_about_its_result(converse, model):
    none = "SELECT item FROM order_lines WHERE quantity > 99"
    model.say(together(tool("preview", sql=none), tool("reply", text="We stock those.")), "We have none.")
    assert converse().ask("Any in bulk?").text == "We have none."


def test_a_sentence_does_not_quote_a_preview_that_is_not_posted(converse, model):
    says = "{r1.n} of {n}."
    model.say(tool("preview", sql=LARGE), answer("SELECT count(*) AS n FROM orders", says), says)
    result = converse().ask("How many orders are large?")
    assert (result.text, LARGE in [each.sql for each in result.queries]) == ("2 of 4.", True)


def test_a_second_query_for_one_part_leaves_the_other_parts(converse, model):
    busiest = "SELECT country, count(*) AS n FROM orders GROUP BY country ORDER BY n DESC LIMIT 1"
    tied = "SELECT country FROM orders GROUP BY country HAVING count(*) = 2 ORDER BY country"
    first = answer(COUNT, "{n} employees."), answer(busiest, "{country}."), tool("reply", text="Orders are sales.")
    model.say(together(*first), answer(tied, "{list(country,'and')} tie."))
    result = converse().ask("Headcount, the busiest country, and what is an order?")
    assert [part.text for part in result.parts] == ["5 employees.", "France and Ireland tie.", "Orders are sales."]


def test_a_reply_that_goes_back_quotes_no_piece_of_a_personal_value(converse, model):
    model.say("Phone_A% of them.", "I cannot tell.")
    converse().ask("Whose is +1 515 555 0177?")
    assert "That was not posted" in model.requests[-1]["messages"][-1]["content"]
    assert "0177" not in str([request["messages"] for request in model.requests])
