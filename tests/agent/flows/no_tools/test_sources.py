"""Which source a message goes to when the model cannot call tools."""

import pytest

from agent.core.question import Asker, Question
from agent.flows.context import RunContext
from agent.flows.no_tools.sources import split

COUNT = "SELECT count(*) AS n FROM orders"
HANDBOOK = """# Vacation
Full-time employees get 25 vacation days. People in the warehouse work shifts.
# Delivery
Delivery of orders over $75 is free. Orders waiting for delivery can be cancelled, at no cost.
# Warranty
The warranty on jackets lasts two years. Sales of jackets are final.
"""


@pytest.fixture
def documents(tmp_path):
    (tmp_path / "book.md").write_text(HANDBOOK)
    return {"book": {"path": tmp_path / "book.md"}}


@pytest.fixture
def thread(converse, documents):
    return converse(tools=False, documents=documents)


def chosen(thread, text):
    found = split(RunContext(Question(text=text, asker=Asker(id="U1"), history=thread.history), thread.agent))
    return found and (found.for_documents, found.for_database)


def test_a_query_is_not_taken_for_sharing_words_with_a_passage(thread):
    queries = [
        "How many orders are waiting for delivery?",
        "How many full-time employees are there?",
        "How many people work in the warehouse?",
        "Which employees worked shifts?",
        "Show me all jackets",
        "I want sales for jackets",
    ]
    assert [text for text in queries if chosen(thread, text)] == []


def test_a_question_on_a_rule_may_use_the_databases_words(thread):
    rules = [
        "How many vacation days do employees get?",
        "Which orders can be cancelled?",
        "My delivery was cancelled.",
        "An order was lost. Is delivery free?",
        "My manager is away. Do I get vacation days?",
    ]
    assert [chosen(thread, text) for text in rules] == [(text, "") for text in rules]


@pytest.mark.parametrize(
    ("written", "joint", "data"),
    [
        ("Tell me the vacation days", " and ", "list the employees in Finance."),
        ("Is delivery free?", " ", "How many tents have we sold?"),
        ("Is delivery free?", " And ", "who is Sciarra?"),
    ],
)
def test_each_question_of_a_message_finds_its_source(thread, written, joint, data):
    assert chosen(thread, written + joint + data) == (written, data)


def test_a_follow_up_to_a_query_stays_with_the_database(thread, model):
    model.say(COUNT)
    thread.ask("How many orders are there?")
    assert chosen(thread, "What about jackets?") is None
    assert chosen(thread, "And is delivery free?")


def test_the_database_gets_what_the_documents_turn_out_not_to_answer(thread, model):
    model.say("NONE", COUNT)
    assert thread.ask("Cancelled orders over $75").parts[0].table.rows == ((4,),)
    assert [call.step for call in thread.history[0].answer.calls] == ["write", "write_sql"]


def test_a_policy_that_is_not_written_down_is_not_looked_for_with_sql(thread, model):
    assert "found nothing" in thread.ask("What is the policy on pets?").text
    assert not model.requests


def test_a_message_for_a_catalogue_and_a_document_gets_both(browse, documents, model):
    model.say("It lasts two years.")
    thread = browse(tools=False, documents=documents)
    written, products = thread.ask("Find me a jacket under $60. Do jackets have a warranty?").parts
    assert (written.text, [row[0] for row in products.table.rows]) == ("It lasts two years.", ["Breeze Jacket"])
