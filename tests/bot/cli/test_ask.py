import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bot.cli.main import askrow
from tests.support.scripted_model import answer


@pytest.fixture
def run(shop_url, monkeypatch):
    monkeypatch.setenv("ASKROW_EMBEDDINGS", "none")
    monkeypatch.setenv("ASKROW_DATABASE_URL", shop_url)
    return lambda *arguments: CliRunner().invoke(askrow, arguments, catch_exceptions=False)


def test_ask_as_json(run, model):
    model.say(answer("SELECT department_id AS id FROM departments WHERE department_name = 'Shiping'", "It is {id}."))
    result = run("ask", "Which id has Shiping?", "--json")
    printed = json.loads(result.stdout)
    assert result.exit_code == 0
    expected = {"status": "answered", "text": "It is 3.", "columns": ["id"], "rows": [[3]], "truncated": False}
    assert printed.items() >= (expected | {"choices": [], "sources": [], "model_calls": 1}).items()
    assert printed["names"][0]["value"] == "Shipping"
    assert printed["parts"][0]["sql"] == printed["sql"]
    assert printed["input_tokens"] > 0


def test_show_prompt_prints_what_the_model_received(run, model):
    model.say(answer("SELECT count(*) AS n FROM orders", "There are {n}."))
    result = run("ask", "How many orders has Nancy Gruenberg?", "--show-prompt")
    for message in model.requests[0]["messages"]:
        assert all(line in result.stderr for line in message["content"].splitlines())
    assert "search_proper_nouns" in result.stderr


def test_a_thread_is_kept_in_redis(run, model, redis_url, monkeypatch):
    monkeypatch.setenv("ASKROW_REDIS_URL", redis_url)
    model.say(
        answer("SELECT count(*) AS n FROM orders", "There are {n}."),
        answer("SELECT count(*) AS n FROM orders WHERE amount > 150", "There are {n}."),
    )
    run("ask", "How many orders?", "--thread", "t")
    assert run("ask", "only big ones", "--thread", "t").exit_code == 0
    assert "How many orders?" in str(model.requests[1])


def test_sql_repairs_nothing_and_needs_no_model(run):
    result = run("sql", "SELECT count(*) AS n FROM departments WHERE department_name = 'Shiping'", "--json")
    assert json.loads(result.stdout)["rows"] == [[0]]


def test_sql_refuses_a_write(run):
    result = run("sql", "DELETE FROM orders", "--json")
    assert (result.exit_code, json.loads(result.stdout)["status"]) == (1, "refused")


def test_values_are_not_markup_or_escapes(run):
    result = run("sql", "SELECT '[red]x' || char(27) || '[2J' AS v FROM orders")
    assert "[red]x" in result.stdout
    assert "\x1b" not in result.stdout


@pytest.mark.parametrize("command", ["ask", "sql"])
@pytest.mark.parametrize("url", ["sqlite:///missing.sqlite", "nonsense", "postgresql://me:hunter2@127.0.0.1:1/x"])
def test_a_wrong_url_is_a_failed_answer(run, command, url):
    result = run(command, "SELECT 1", "--database", url, "--json")
    assert (result.exit_code, json.loads(result.stdout)["status"]) == (1, "failed")
    assert "hunter2" not in result.output


def test_help_loads_nothing_heavy():
    script = (
        "import sys; from bot.cli.main import askrow; askrow(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1].split()
    assert "click" in loaded
    assert not {"pydantic", "sqlalchemy", "langchain_core", "redis"}.intersection(loaded)
