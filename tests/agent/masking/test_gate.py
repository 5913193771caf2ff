import sqlite3
from contextlib import closing

import pytest
import sqlglot
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import HumanMessage, SystemMessage
from sqlglot import exp

from agent.config.settings import AgentSettings
from agent.core.errors import BadQuery, BudgetSpent, QueryFailed
from agent.core.question import Question
from agent.core.table import Heading, ResultTable
from agent.database.rights import UNRESTRICTED
from agent.entities.outcomes import Linking
from agent.flows.context import RunContext
from agent.llm.prompt import Prompt
from agent.masking.masker import Masker
from agent.masking.placeholders import Placeholders
from agent.masking.sql import restore_sql
from agent.service.agent import Agent
from tests.support.scripted_model import answer


@pytest.fixture
def agent(tmp_path, model):
    with closing(sqlite3.connect(tmp_path / "d.sqlite")) as database:
        database.executescript("""
            CREATE TABLE employees (
                id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, salary INTEGER, city TEXT, name_c TEXT);
            INSERT INTO employees (first_name, last_name, salary, city) VALUES
                ('May', 'Price', 7700, 'Austin'), ('Ismael', 'Sciarra', 9100, 'Oxford'),
                ('David', 'Austin', 4800, 'Oxford'), ('Will', 'O''Brien', 5100, 'Seattle');
            CREATE TABLE products (id INTEGER PRIMARY KEY, product_name TEXT, price REAL, sold_on DATE);
            INSERT INTO products VALUES (1, 'Road Frame', 12.5, '2024-05-01');
        """)
    databases = {"d": {"url": f"sqlite:///{tmp_path}/d.sqlite"}}
    settings = AgentSettings(home=tmp_path / "home", databases=databases, model="openai:m", embeddings="none")
    with closing(Agent(settings)) as agent:
        yield agent


def new_gate(agent):
    return RunContext(Question(text=""), agent).gate


@pytest.fixture
def gate(agent):
    return new_gate(agent)


def test_names_are_masked_and_come_back(agent):
    for text, masked in {
        "Who is the manager of Scyara?": "Who is the manager of Name_A?",
        "what does ismael sciarra earn": "what does Name_A Name_B earn",
        "Show O'Brien's salary": "Show Name_A's salary",
        "Who is the manager of Price?": "Who is the manager of Name_A?",
        "What did May Price sell in May?": "What did Name_A Name_B sell in May?",
        "May's salary": "Name_A's salary",
        "Who reports to Austin?": "Who reports to Name_A?",
        "Is a@b.example or +1 515 555 0100 ours?": "Is Email_A or Phone_A ours?",
        "Is Name_A Sciarra?": "Is Name_A Name_B?",
    }.items():
        gate = new_gate(agent)
        assert (gate.mask(text), gate.unmask(masked)) == (masked, text)


def test_ordinary_words_survive_even_once_they_have_placeholders(gate):
    for _ in range(2):
        for text in (
            "What was the average price in May?",
            "Will the Price of Road Frame rise?",
            "May I see products sorted by Price?",
            "Compare April to May 2024",
            "How many employees are in Austin?",
        ):
            assert gate.mask(text) == gate.scrub(text) == text
        gate.mask_value("May Price Will", "name")


def test_no_hint_gives_away_a_name_that_is_used_as_a_word(agent, model):
    model.say(*[answer("SELECT avg(price) AS a FROM products")] * 2)
    agent.answer(Question(text="What was the average Price in May?"))
    asked = model.requests[0]["messages"][-1]["content"]
    assert "average Price in May" in asked and "_name" not in asked
    agent.answer(Question(text="Who is the manager of Price?"))
    assert "Price" not in model.requests[-1]["messages"][-1]["content"]


def test_a_name_at_the_end_of_a_long_question(gate):
    assert gate.mask("so " * 1000 + "who is Sciarra?").endswith("so who is Name_A?")


def test_with_the_index_down_what_looks_like_a_name_is_masked(agent):
    masker = Masker(agent.personal, True, lambda text: Linking(may_miss_people=True), {}, lambda texts: None)
    masked = masker.mask("What did Scyara and nancy sell in May?")
    assert masked == "What did Name_A and Name_B sell in May?"


def test_a_placeholder_is_never_a_columns_name(gate):
    assert gate.mask_value("Ann Bea Cy", "name") == "Name_A Name_B Name_D"


def test_tables(gate):
    headings = (Heading(name="who"), Heading(name="salary"), Heading(name="title", personal=False))
    rows = [("Ismael Sciarra", 9100, "Ask sciarra at i@b.example"), ("Sciarra", None, 9100)]
    assert gate.mask_table(ResultTable(headings=headings, rows=rows)) == [
        ["Name_A Name_B", "Pay_A", "Ask Name_B at Email_A"],
        ["Name_B", "NULL", "9100"],
    ]


def test_sql(agent):
    for condition, masked in {
        "last_name = 'O''Brien' AND city = 'Oxford'": "last_name = 'Name_A' AND city = 'Oxford'",
        "first_name || ' ' || last_name IN ('May Price')": "first_name || ' ' || last_name IN ('Name_A Name_B')",
        "lower(last_name) LIKE '%ric%'": "lower(last_name) LIKE '%Name_A%'",
        "salary = 7700 OR salary > 5000 LIMIT 7700": "salary = Pay_A OR salary > 5000 LIMIT 7700",
        "CASE last_name WHEN 'Price' THEN 'yes' END = 'yes'": "CASE last_name WHEN 'Name_A' THEN 'yes' END = 'yes'",
    }.items():
        gate, start = new_gate(agent), "SELECT id FROM employees WHERE "
        assert gate.mask_sql(agent.databases.check(start + condition, UNRESTRICTED)) == start + masked
        assert gate.unmask_sql(start + masked, "sqlite") == start + condition


def test_the_ways_a_model_writes_a_placeholder():
    placeholders = Placeholders({"Name_A": "O'Brien", "Pay_A": "-5", "Phone_A": "0123"}, lambda word: False)
    written = "SELECT Name_A, \"Name_A\", 'name_a%', 1-Pay_A, Phone_A AS Name_A, 'Name_AB' -- Name_A"
    real = "SELECT 'O''Brien', 'O''Brien', 'o''brien%', 1-(-5), '0123' AS Name_A, 'Name_AB' -- Name_A"
    assert restore_sql(written, "sqlite", placeholders, set()) == real


@given(st.text("'\"\\;-/*%$ \na1é", min_size=1), st.sampled_from(["sqlite", "postgres", "mysql", "duckdb", "oracle"]))
def test_a_stored_value_never_becomes_sql(value, dialect):
    sql = restore_sql("SELECT 'Text_A', Text_A, 1", dialect, Placeholders({"Text_A": value}, lambda word: False), set())
    selected = sqlglot.parse_one(sql, dialect).selects
    assert selected == [exp.Literal.string(value), exp.Literal.string(value), exp.Literal.number(1)]


@pytest.mark.parametrize(
    ("message", "masked"),
    [
        ('invalid input syntax for type integer: "Price"', "invalid input syntax for type integer: …"),
        ("Truncated incorrect DOUBLE value: 'O'Brien'", "Truncated incorrect DOUBLE value: …"),
        ("Could not convert string 'Sciar", "Could not convert string '…"),
        ("value 9100 is out of range near Ismael", "value … is out of range near …"),
        ('column "e.last_name" must appear in the GROUP BY clause', None),
    ],
)
def test_database_errors_keep_only_safe_words(agent, gate, message, masked):
    query = agent.databases.check("SELECT e.last_name FROM employees e", UNRESTRICTED)
    assert gate.mask_error(QueryFailed(message), query) == (masked or message)


def test_an_error_that_echoes_restored_sql(gate):
    gate.mask_value("May", "name")
    gate.mask_value(7700, "pay")
    assert gate.mask_error(BadQuery("Near: 'May' AND 7700"), None) == "Near: 'Name_A' AND Pay_A"


def test_asking_scrubs_records_and_charges(gate, model):
    model.respond = lambda request: "OK"
    gate.mask_value("Sciarra", "name")
    prompt = Prompt([SystemMessage("Mail a@b.example"), HumanMessage("Who is Sciarra?")])
    assert gate.ask("write_sql", lambda tools: prompt).text == "OK"
    assert [message["content"] for message in model.requests[0]["messages"]] == ["Mail Email_A", "Who is Name_A?"]
    assert gate.sent == [
        {"model": "openai:m", "step": "write_sql", "messages": model.requests[0]["messages"], "tools": []}
    ]
    with pytest.raises(BudgetSpent):
        for _ in range(20):
            gate.ask("write_sql", lambda tools: prompt)
    assert len(model.requests) == 8
