import json

import pytest
from click.testing import CliRunner

from bot.cli.main import askrow


@pytest.fixture
def run(make_firm, monkeypatch):
    monkeypatch.setenv("ASKROW_EMBEDDINGS", "none")
    url = f"sqlite:///{make_firm().path}"

    def invoke(*arguments, **options):
        done = CliRunner().invoke(askrow, [*arguments, "--database", url], catch_exceptions=False, **options)
        assert done.exit_code == 0, done.output
        return done.stdout

    return invoke


def test_names_prints_one_object_for_each_line(run):
    lines = run("names", "-", "--json", input="Who is the manager of Scyara?\n\nGeets\n").splitlines()
    question, blank, alone = (json.loads(line)["names"] for line in lines)
    expected = {"mention": "Scyara", "value": "Ismael Sciarra", "table": "employees", "sure": True}
    assert question[0].items() >= (expected | {"columns": ["first_name", "last_name"]}).items()
    assert (blank, alone[0]["value"]) == ([], "William Gietz")


def test_names_calls_no_repair_sure_that_would_not_be_made(run):
    asked = "Do we already have a customer called mary smyth?\nWhat does mary smyth earn?\nIs there a mary smith?\n"
    firsts = [json.loads(line)["names"][0] for line in run("names", "-", "--json", input=asked).splitlines()]
    assert [(one["value"], one["sure"]) for one in firsts] == [("Mary Smith", sure) for sure in (False, True, True)]


def test_names_prints_a_table(run):
    assert "Purchasing" in run("names", "who works in purchsing")


def test_index_says_what_it_wrote(run):
    first, second, anew = (json.loads(run("index", "--json", *more)) for more in ([], [], ["--rebuild"]))
    assert first["values"] == first["added"] == anew["added"] > second["added"] == 0
    assert "teams.name" in run("index")
