"""The sample company's folder, as the terminal and the demo use it."""

import json

import pytest
from click.testing import CliRunner

from agent.core.errors import SetupError
from bot.cli.main import askrow as commands
from bot.demo import sample
from bot.settings.loading import load_settings
from bot.settings.settings import Settings


def askrow(*arguments, input=None):
    return CliRunner().invoke(
        commands, [str(each) for each in arguments], input=input, env={"ASKROW_EMBEDDINGS": "none"}
    )


def test_the_terminal_finds_what_is_planted_with_no_model(tmp_path):
    folder = tmp_path / "50% #1?"
    assert askrow("demo", "--sample-to", folder).exit_code == 0
    why = json.loads(askrow("why", "revenue", "--during", "last month", "--config", folder, "--json").stdout)
    assert why["drivers"][0]["where"] == {"channel": "app", "country": "United States"}
    assert "test accounts" in " ".join(why["notes"])
    listed = askrow("metrics", "--config", folder).stdout
    assert all(name in listed for name in load_settings(folder).metrics)


def test_a_copy_keeps_what_a_person_changed_and_never_replaces_their_database(tmp_path):
    sample.write_copy(tmp_path)
    (tmp_path / "askrow.toml").write_text("# mine\n")
    assert sample.write_copy(tmp_path) == [tmp_path / "askrow.toml", tmp_path / "handbook"]
    assert (tmp_path / "askrow.toml").read_text() == "# mine\n"
    (tmp_path / "company.sqlite").write_text("theirs")
    with pytest.raises(SetupError, match="is not the sample company"):
        sample.write_copy(tmp_path)
    assert (tmp_path / "company.sqlite").read_text() == "theirs"


@pytest.mark.parametrize("part", ["databases", "documents", "metrics", "queries", "catalogues", "answers"])
def test_the_demo_and_its_file_agree(tmp_path, monkeypatch, part):
    monkeypatch.setattr("bot.demo.company.create", lambda path: path)
    sample.write_own_copy(tmp_path)
    assert getattr(sample.with_sample(Settings(), tmp_path), part) == getattr(load_settings(tmp_path), part)


def test_a_persons_definitions_come_before_the_samples(tmp_path):
    own = Settings(answers={"currency": "EUR"}, metrics={"revenue": {"sql": "SELECT sum(amount) FROM orders"}})
    merged = sample.with_sample(own, tmp_path)
    assert (merged.answers.currency, merged.answers.fiscal_year_start) == ("EUR", 2)
    assert merged.metrics["revenue"] == own.metrics["revenue"] and "tickets" in merged.metrics


def test_the_tour_is_answered_before_any_model_is_set_up(tmp_path, monkeypatch):
    monkeypatch.setattr("bot.cli.ask.chosen_model", lambda *arguments: pytest.fail("A model was set up."))
    sample.write_copy(tmp_path)
    printed = askrow("ask", "-", "--json", input="\n".join(sample.tour())).stdout
    name, metric, why, forecast, digest = answers = [json.loads(line) for line in printed.splitlines()]
    assert {(each["status"], each["model_calls"]) for each in answers} == {("answered", 0)}
    assert name["text"] == "The manager of Ismael Sciarra is Nancy Gruenberg."
    assert [row[0] for row in metric["rows"]] == ["app", "web", "store"]
    assert why["text"].startswith("Revenue fell")
    assert why["parts"][1]["text"].startswith("channel = app and country = United States")
    assert "80%" in forecast["text"]
    assert "topic = payment" in " ".join(part["text"] for part in digest["parts"])
