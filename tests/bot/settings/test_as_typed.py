"""Settings, lessons and descriptions as people type and paste them."""

import json

import pytest

from agent.core.errors import SetupError
from agent.sql.pasted import with_plain_spaces
from agent.text.descriptions import condensed
from bot.cli.lessons import _read
from bot.settings.loading import load_settings

MEANINGS = {f"state_{n}": f"The order has reached step {n} of its way to the customer's door" for n in range(8)}
ROWS = [f"| {value:<20} | {meaning:<200} |" for value, meaning in MEANINGS.items()]
TABLE = ["| status | meaning |", f"|{'-' * 22}|:{'-' * 200}|", *ROWS]


def loaded(tmp_path, text):
    (tmp_path / "askrow.toml").write_text(text)
    return load_settings(tmp_path / "askrow.toml", "sqlite://")


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2009", "\u3000", " \u200b", " \u00a0"])
def test_a_saved_query_runs_whatever_spaces_it_was_pasted_with(converse, model, space):
    sql = "SELECT count(*) AS n FROM orders WHERE country = :country GROUP BY country".replace(" ", space)
    saved = {"asks": ["How many orders from {country}?".replace(" ", space)], "sql": sql}
    [part] = converse(queries={"orders": saved}).ask("How many orders from France?").parts
    assert (part.table.rows, part.query.verified, model.requests) == (((2,),), "orders", [])


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        ("SELECT~'a~b' AS \"c~d\" -- it's\nFROM~t", "SELECT 'a~b' AS \"c~d\" -- it's\nFROM t"),
        ("SELECT~'New~York'", "SELECT 'New York'"),
    ],
)
def test_a_no_break_space_in_quotes_is_data_unless_every_space_is_one(pasted, expected):
    assert with_plain_spaces(pasted.replace("~", "\u00a0"), "sqlite") == expected.replace("~", "\u00a0")


def test_a_saved_query_that_fails_is_named_and_no_model_is_blamed(converse):
    saved = {"asks": ["How odd?"], "sql": "SELECT json_extract(country, '$.a') FROM orders"}
    text = converse(queries={"odd": saved}).ask("How odd?").text
    assert text.startswith("The saved query odd does not work.")
    assert "model" not in text


def test_a_currency_and_a_weekday_may_be_in_any_case(tmp_path):
    answers = loaded(tmp_path, '[answers]\ncurrency = "eur "\nweek_start = "Sunday"').answers
    assert (answers.currency, answers.week_start) == ("EUR", "sunday")


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ('[answers]\ncurrency = "euro"', "answers.currency: write the currency's code of three letters"),
        ('[answers]\ncurrency = "$"', "such as EUR"),
        ('[answers]\nasker_column = "email"', "as in employees.email"),
        ('[catalogues.a]\ntable = "t"\ntext = ["n"]\nimage_url = "cdn.example.com"', "starts with https://"),
    ],
)
def test_a_value_of_the_wrong_form_is_refused_in_words(tmp_path, text, cure):
    with pytest.raises(SetupError, match=cure):
        loaded(tmp_path, text)


@pytest.mark.parametrize("version", ["1", '"1"', "1.0", '"1.0"'])
def test_lessons_of_this_version_are_read_however_it_is_written(tmp_path, version):
    (tmp_path / "lessons.toml").write_text(f'version = {version}\nrules = ["Be brief."]')
    assert _read(tmp_path / "lessons.toml").rules == ("Be brief.",)


@pytest.mark.parametrize(
    ("version", "cure"), [("2", "newer"), ('"2"', "newer"), ("0", "Write version = 1"), ('"one"', "Write version = 1")]
)
def test_only_a_higher_version_is_called_newer(tmp_path, version, cure):
    (tmp_path / "lessons.toml").write_text(f"version = {version}\nnovelty = 1")
    with pytest.raises(SetupError, match=cure):
        _read(tmp_path / "lessons.toml")


@pytest.mark.parametrize(
    "legend",
    [
        "\n".join(TABLE),
        " ".join(TABLE),
        "\r\n".join(row.strip("|") for row in TABLE),
        "\n".join(f"- `{value}`: {meaning}" for value, meaning in MEANINGS.items()),
    ],
    ids=["table", "folded", "no outer bars", "list"],
)
def test_the_model_is_shown_every_meaning_in_a_dbt_description(converse, model, shop_url, tmp_path, legend):
    columns = {"country": {"description": f"One of these:\n\n{legend}"}}
    node = {"resource_type": "model", "name": "orders", "columns": columns}
    (tmp_path / "manifest.json").write_text(json.dumps({"nodes": {"orders": node}}))
    model.say("SELECT count(*) FROM orders")
    converse(databases={"shop": {"url": shop_url, "dbt_manifest": tmp_path / "manifest.json"}}).ask("How many orders?")
    assert all(f"step {n} of its way" in model.sent and f"state_{n}" in model.sent for n in range(8))
    assert "-----" not in model.sent


def test_a_table_stays_on_one_line_and_prose_is_still_cut():
    assert condensed("Codes:\n| a | b |\n|---|---|\n| 1 | new |\n| 2 | old |", 10) == "Codes: a | b; 1 | new; 2 | old"
    assert condensed("Some long\nprose - of no use", 10) == "Some long…"
