import json

import pytest
from click.testing import CliRunner

from agent.core.errors import SetupError
from bot.cli.main import askrow
from tests.support.scripted_model import Failure, answer
from tests.support.shop import create_shop

ORDERS, STAFF = "SELECT COUNT(*) FROM orders", "SELECT COUNT(*) FROM departments"
TWO = f"question,sql\nHow many orders are there?,{ORDERS}\nHow many [red]departments are there?,{STAFF}\n"


def counted(sql):
    return answer(sql.replace("COUNT(*)", "COUNT(*) AS n"), "There are {n}.")


@pytest.fixture
def run(tmp_path, model, monkeypatch):
    monkeypatch.setenv("ASKROW_DATABASE_URL", create_shop(tmp_path / "shop.sqlite"))
    monkeypatch.setenv("ASKROW_EMBEDDINGS", "none")

    def run(text, *options, name="set.csv"):
        (tmp_path / name).write_text(text)
        return CliRunner().invoke(askrow, ["eval", name, *options])

    return run


def test_the_report_has_the_score_the_cost_and_each_failure(run, model):
    model.say(counted(ORDERS), counted(ORDERS))
    result = run(TWO)
    assert result.exit_code == 0
    assert "Accuracy: 50.0% (1 of 2" in result.stdout
    assert "1.00 model calls" in result.stdout
    assert "Line 3: How many [red]departments are there?\n  wrong:     different values" in result.stdout
    assert "[2/2] 1 of 2 right" in result.stderr


@pytest.mark.parametrize(("threshold", "code"), [("0.5", 0), ("50%", 0), ("51", 1), ("1", 1), ("much", 2)])
def test_a_threshold_fails_the_job(run, model, threshold, code):
    model.say(counted(ORDERS), counted(ORDERS))
    assert run(TWO, "--fail-under", threshold).exit_code == code


def test_an_interrupted_run_resumes_and_a_finished_one_starts_afresh(run, model):
    model.say(counted(ORDERS), Failure(401, "bad key"))
    stopped = run(TWO)
    assert isinstance(stopped.exception, SetupError)
    assert "Progress is saved" in stopped.stderr

    model.say(counted(STAFF))
    resumed = run(TWO, "--json")
    assert "Resuming after 1 of 2" in resumed.stderr
    report = json.loads(resumed.stdout)
    assert (report["right"], report["failures"], len(model.requests)) == (2, [], 3)

    model.say(counted(STAFF), counted(STAFF))
    assert json.loads(run(TWO, "--json").stdout)["right"] == 1


def test_a_follow_up_is_asked_in_its_conversation(run, model):
    large = f"{ORDERS} WHERE freight > 7"
    turns = [{"question": "How many orders?", "sql": ORDERS}, {"question": "And with freight over 7?", "sql": large}]
    model.say(counted(ORDERS), counted(large))
    report = json.loads(run(json.dumps({"turns": turns}), "--json", name="set.jsonl").stdout)
    assert (report["questions"], report["accuracy"]) == (2, 1)
    assert "How many orders?" in json.dumps(model.requests[1])


def test_broken_reference_sql_is_reported_before_any_model_call(run, model):
    result = run(TWO.replace("FROM departments", "FROM nowhere") + "Remove them,DELETE FROM orders\n")
    assert "line 3" in str(result.exception)
    assert "line 4" in str(result.exception)
    assert model.requests == []
