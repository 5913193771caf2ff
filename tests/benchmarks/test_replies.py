"""The harness, on scripted models. These tests say nothing about the quality of replies."""

import json
import re
import sqlite3
import threading
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import DamerauLevenshtein

from benchmarks.replies import askrow
from benchmarks.replies.__main__ import main
from benchmarks.typos import typos
from tests.support.letters import Letters
from tests.support.scripted_model import Failure, ScriptedModel, answer, tool
from tests.support.shop import create_shop

BUDGET = "SELECT budget FROM departments WHERE name = 'Finance'"
ORDERS = "SELECT COUNT(*) AS orders FROM orders"
PROSE = "I looked, and it is a lot."


def write_lines(path, *records):
    path.write_text("\n".join(map(json.dumps, records)))


def both_sides(request):
    """Askrow gets the right query. LangChain's agent counts orders whatever it is asked."""
    messages = request["messages"]
    if "sql_db_query" in json.dumps(request.get("tools")):
        return PROSE if messages[-1]["role"] == "tool" else tool("sql_db_query", query=ORDERS)
    return answer(BUDGET if "What is the budget" in json.dumps(messages) else ORDERS)


def against_the_prose(request):
    bad = re.search(rf"<reply (.)>\n{PROSE}", request["messages"][-1]["content"])[1]
    good = "b" if bad == "a" else "a"
    marks = {
        good: {"right": True, "silent_miss": False, "bad_lines": []},
        bad: {"right": False, "silent_miss": True, "bad_lines": [PROSE]},
    }
    return tool("verdict", reason="Vague.", prefers=good, **marks)


@pytest.fixture
def judge():
    with ScriptedModel(against_the_prose) as scripted:
        yield scripted


@pytest.fixture
def run(tmp_path, model, judge, monkeypatch):
    monkeypatch.setenv("ASKROW_EMBEDDINGS", "none")
    monkeypatch.setattr(askrow, "open_embedder", lambda spec, home: Letters())
    (tmp_path / "databases").mkdir()
    create_shop(tmp_path / "databases" / "shop.sqlite")
    write_lines(
        tmp_path / "dev.jsonl",
        {"db": "shop", "question": "What is the budget of Finance?", "sql": BUDGET},
        {"db": "shop", "question": "How many orders are there?", "sql": ORDERS},
    )
    (tmp_path / "askrow.toml").write_text('[databases.shop]\nurl = "databases/shop.sqlite"')
    model.respond = both_sides
    return lambda *options: main([*options, "--results", "out", "--model-url", model.url, "--judge-url", judge.url])


def test_each_verdict_goes_to_its_side_and_a_run_resumes(run, model, judge, tmp_path):
    assert run("spider", ".", "--questions", "2") == 0
    report = (tmp_path / "out" / "report.md").read_text()
    assert "| Right | 2/2 | 0/2 |" in report
    assert "| Preferred or even | 2/2 | 0/2 |" in report
    assert "| With a false or garbled line | 0/2 | 2/2 |" in report
    assert "| Execution match | 2/2 | 1/2 |" in report
    assert re.search(r"\| Calls a question \| \S+ \| 2.00 \|", report)
    assert "budget of Finance?" not in model.sent
    assert "askrow" not in judge.sent.lower() and "langchain" not in judge.sent.lower()
    assert {f"<reply a>\n{PROSE}" in request["messages"][-1]["content"] for request in judge.requests} == {True, False}

    model.requests.clear()
    assert run("spider", ".", "--questions", "2") == 0
    assert (len(model.requests), len(judge.requests)) == (0, 2)
    assert run("spider", ".", "--questions", "2", "--again", "--sides", "langchain", "--only", "plain") == 0
    assert (len(model.requests), len(judge.requests)) == (2, 2)


@pytest.mark.parametrize("side", ["askrow", "langchain"])
def test_questions_wait_together_and_a_rejected_key_is_not_scored(run, model, tmp_path, side):
    together = threading.Barrier(2)

    def reject(request):
        together.wait(60)
        return Failure(401)

    model.respond = reject
    assert run("spider", ".", "--questions", "2", "--sides", side) == 1
    assert len(model.requests) == 2 and not together.broken
    assert "| Replies | 0/2 | 0/2 |" in (tmp_path / "out" / "report.md").read_text()


def test_the_baseline_can_describe_a_date_column_that_holds_numbers(run, model, tmp_path):
    with closing(sqlite3.connect(tmp_path / "databases" / "shop.sqlite")) as connection:
        connection.executescript("CREATE TABLE births (day DATE); INSERT INTO births VALUES (19800930)")
    model.say(tool("sql_db_schema", table_names="births"))
    run("spider", ".", "--questions", "1", "--sides", "langchain")
    assert "19800930" in model.requests[1]["messages"][-1]["content"]


def test_a_conversation_is_one_thread_and_counts_as_its_worst_reply(run, model, judge, tmp_path, capsys):
    turns = [
        {"question": "How many orders are there?", "must_contain": "the count", "sql": "SELECT 4711 FROM orders"},
        {"question": "and counting them again?", "must_contain": "the same"},
        {"question": "thanks", "must_contain": "silence", "as": "bo", "addressed": False},
    ]
    write_lines(tmp_path / "talk.jsonl", {"id": "c1", "tags": ["team"], "turns": turns}, {"id": "c2", "turns": turns})
    grades = [{"grade": grade, "reason": "Because."} for grade in ("good", "acceptable", "good")]
    judge.say(tool("verdict", messages=grades[:2]), tool("verdict", messages=grades))
    command = ("conversations", "talk.jsonl", "--only", "team", "--as", "cy", "c1=ana")
    assert run(*command) == 1
    assert run(*command) == 0
    assert "| good | 2 | 0 |  |\n| acceptable | 1 | 1 | c1 |" in capsys.readouterr().out
    follow_up = next(sent for sent in map(json.dumps, model.requests) if "counting them again" in sent)
    assert "How many orders are there?" in follow_up
    assert "4711" in judge.sent and "4711" not in model.sent
    assert "Message 2, from ana" in judge.sent and "Message 3, from bo, without mentioning" in judge.sent

    assert run("conversations", "talk.jsonl", "--today", "2001-02-03") == 1
    assert "assume 2001-02-03" in capsys.readouterr().err


@given(st.integers())
def test_a_typo_is_one_seeded_slip_in_the_name(seed):
    [typo] = typos("Budget of Finance?", BUDGET, seed)
    assert typo.question == f"Budget of {typo.typed}?"
    assert DamerauLevenshtein.distance(typo.typed, "Finance") == 1
    assert [typo] == list(typos("Budget of Finance?", BUDGET, seed))
