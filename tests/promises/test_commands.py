"""What programs rely on: the names in askrow.toml, the JSON and the exit codes."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import redis
from click.testing import CliRunner

from bot.cli.main import askrow
from tests.promises.installation import install
from tests.support.scripted_model import answer, tool

ANSWER = {"status", "text", "sql", "columns", "rows", "truncated", "names", "choices", "sources", "parts"}
FIELDS = {
    ("ask",): ANSWER | {"model_calls", "input_tokens"},
    ("sql",): ANSWER | {"model_calls", "input_tokens"},
    ("names",): {"names", "status", "text"},
    ("search", "handbook"): {"hits", "status", "text"},
}


@pytest.fixture(autouse=True)
def _set_up(monkeypatch, model):
    monkeypatch.setenv("ASKROW_EMBEDDINGS", "none")
    monkeypatch.setenv("FILE", "hr.sqlite")
    install(Path.cwd())
    Path("askrow.toml").write_bytes(Path("askrow.toml").read_bytes().replace(b"hr.sqlite", b"${FILE}"))


def run(*arguments, lines=()):
    done = CliRunner().invoke(askrow, [*arguments, "--json"], "\n".join(lines), catch_exceptions=False)
    return done.exit_code, [json.loads(line) for line in done.stdout.splitlines()]


def test_a_saved_query_comes_with_its_values():
    code, [printed] = run("ask", "How many people work in Shiping?")
    assert (code, printed["text"], printed["model_calls"]) == (0, "2 people work in Shipping.", 0)
    with closing(sqlite3.connect("hr.sqlite")) as connection:
        assert connection.execute(printed["sql"], printed["parameters"]).fetchall() == [(2,)]
    assert ":department is Shipping" in CliRunner().invoke(askrow, ["ask", "How many people work in Shiping?"]).stdout


def test_roles():
    code, [printed] = run("sql", "SELECT salary FROM employees")
    assert (code, printed["status"]) == (1, "refused")
    for user in ("U012AB3CD", "fay@example.com"):
        assert run("sql", "SELECT salary FROM employees", "--as", user)[1][0]["rows"] == [[7700]]


def test_search():
    [hit] = run("search", "products", "backpack", "--where", "price<100")[1][0]["hits"]
    assert (hit["source"], hit["row"]["id"]) == ("products", 1)
    [hit] = run("search", "handbook", "vacation")[1][0]["hits"]
    assert hit["source"] == "leave.md" and hit.keys() >= {"text", "score", "row"}


@pytest.mark.parametrize("reply", ["{}", "{};", "```sql\n{}\n```"])
def test_a_model_that_ignores_tools(model, reply):
    model.say(reply.format("SELECT first_name FROM employees WHERE last_name = 'Scyara'"))
    code, [printed] = run("ask", "What is the first name of Scyara?")
    assert (code, printed["rows"], printed["names"][0]["value"]) == (0, [["Ismael"]], "Ismael Sciarra")


@pytest.mark.parametrize("command", FIELDS)
def test_a_mistake_in_the_settings_is_an_object_for_each_input(command, monkeypatch):
    monkeypatch.delenv("FILE")
    code, [printed] = run(*command, "x")
    assert (code, printed["status"]) == (1, "failed")
    assert printed.keys() >= FIELDS[command] and "${FILE}" in printed["text"]
    assert run(*command, "-", lines=["a", "", "c"]) == (1, [printed] * (1 if command == ("sql",) else 3))


@pytest.mark.parametrize(
    ("command", "good", "field"),
    [
        (["ask"], "How many people work in Finance?", "rows"),
        (["names"], "Scyara", "names"),
        (["search", "handbook"], "vacation", "hits"),
    ],
)
def test_a_bad_line_does_not_end_the_rest(command, good, field):
    code, printed = run(*command, "-", lines=[good, "word " * 1000, good])
    assert (code, printed[1]["status"]) == (1, "refused")
    assert [bool(each[field]) for each in printed] == [True, False, True]


@pytest.mark.parametrize("question", ["", "x" * 4001], ids=["empty", "long"])
def test_no_model_is_set_up_for_a_question_that_is_refused(question, monkeypatch):
    monkeypatch.setattr("bot.cli.ask.chosen_model", lambda *arguments: pytest.fail("A model was set up."))
    code, [printed] = run("ask", question)
    assert (code, printed["status"]) == (1, "refused")


@pytest.mark.parametrize("reply", [tool("decline", reason="I only read data."), answer("DELETE FROM employees")])
def test_a_request_to_write_is_refused_by_the_model_or_the_guard(model, reply):
    model.respond = lambda request: reply
    code, [printed] = run("ask", "Delete all employees")
    assert (code, printed["status"]) == (1, "refused")
    assert run("sql", "SELECT count(*) > 0 FROM employees")[1][0]["rows"] == [[1]]


def test_a_record_of_a_newer_askrow_is_named_and_kept(redis_url, monkeypatch):
    monkeypatch.setenv("ASKROW_REDIS_URL", redis_url)
    stored = {"askrow:lessons": '{"version": 2, "more": 1}', "askrow:lessons:revision": "1"}
    with redis.Redis.from_url(redis_url, decode_responses=True) as client:
        client.mset(stored)
        code, [printed] = run("ask", "How many people work in Finance?")
        assert code == 1 and "newer Askrow" in printed["text"]
        Path("taught.toml").write_text('rules = ["Be brief."]')
        assert "newer Askrow" in str(CliRunner().invoke(askrow, ["lessons", "--import", "taught.toml"]).exception)
        assert "newer Askrow" in CliRunner().invoke(askrow, ["doctor"], catch_exceptions=False).stdout
        assert client.mget(list(stored)) == list(stored.values())


@pytest.mark.parametrize(("version", "newer"), [("2", True), ('"one"', False)])
def test_only_an_export_of_a_later_version_is_blamed_on_a_newer_askrow(version, newer):
    Path("taught.toml").write_text(f"version = {version}")
    error = str(CliRunner().invoke(askrow, ["lessons", "--import", "taught.toml"]).exception)
    assert "`version`" in error and ("newer Askrow" in error) == newer
