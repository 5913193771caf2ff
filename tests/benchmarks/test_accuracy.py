"""The harness, on a scripted model. These tests say nothing about accuracy."""

import json

import pytest

from agent.evaluation.cases import Case, Expectation
from benchmarks import accuracy
from tests.support.letters import Letters
from tests.support.scripted_model import Failure, answer, tool
from tests.support.shop import create_shop

SQL = "SELECT budget FROM departments WHERE name = 'Finance'"
QUESTION = "What is the budget of Finance?"


@pytest.fixture
def run(tmp_path, model, monkeypatch, capsys):
    monkeypatch.setenv("ASKROW_EMBEDDINGS", "none")
    monkeypatch.setattr(accuracy, "open_embedder", lambda spec, home: Letters())
    (tmp_path / "databases").mkdir()
    create_shop(tmp_path / "databases" / "shop.sqlite")
    questions = [(QUESTION, SQL), ("How many orders are there?", "SELECT COUNT(*) FROM orders")]
    lines = [json.dumps({"db": "shop", "question": question, "sql": sql}) for question, sql in questions]
    (tmp_path / "dev.jsonl").write_text("\n".join(lines))

    def run(*options):
        accuracy.main([str(tmp_path), *options])
        return " ".join(capsys.readouterr().out.split())

    return run


def test_all_systems_get_the_same_question_and_a_second_run_resumes(run, model):
    model.say("OK", SQL, "SELECT COUNT(*) FROM orders")
    model.say(tool("search_proper_nouns", query="Finanse"), tool("sql_db_query_checker", query=SQL), SQL)
    model.say(tool("sql_db_query", query=f"{SQL} LIMIT 10"), "It is 50.")
    report = run("--experiments", "misspelled")
    assert "askrow 1/1" in report
    assert "askrow-unmasked 0/1" in report
    assert "langchain 1/1 100% (21%-100%) 5.00" in report
    assert "agent: tool calls" in report
    assert model.requests[4]["messages"][-1]["content"].startswith("Finance")
    assert QUESTION not in model.sent

    model.say("OK")
    assert run("--experiments", "misspelled") == report


def test_a_model_that_refuses_tools_gets_the_text_agent(run, model):
    model.say(Failure(400, "scripted does not support tools"), "Rambling.")
    model.say(f"Action: sql_db_query\nAction Input: {SQL}", "Final Answer: 50")
    report = run("--experiments", "named", "--systems", "langchain")
    assert "langchain 1/1 100% (21%-100%) 3.00" in report
    assert "text ReAct" in report
    assert "Observation: [(50,)]" in model.requests[-1]["messages"][-1]["content"]


def test_the_time_cap_ends_an_experiment(run, model):
    model.respond = lambda request: answer("SELECT 1 FROM orders")
    assert "askrow 0/1" in run("--experiments", "plain", "--systems", "askrow", "--minutes", "0")


def test_a_slip_is_seeded_and_changes_only_the_name():
    case = Case(turns=(Expectation(question=QUESTION, sql=SQL),))
    typed = {accuracy.misspelled(case, seed).turns[0].question for seed in range(30)}
    assert len(typed) > 10
    assert all(text.startswith("What is the budget of F") and text != QUESTION for text in typed)
    assert accuracy.misspelled(case, 1) == accuracy.misspelled(case, 1)
