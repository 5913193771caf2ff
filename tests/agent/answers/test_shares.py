import pytest

from tests.support.scripted_model import answer, tool


@pytest.fixture(scope="module")
def url(scratch):
    database = scratch("sqlite")
    database.execute(
        "CREATE TABLE loans (cents INTEGER, repaid INTEGER, apr_bps INTEGER, fee_bp INTEGER, yield REAL, late INTEGER)",
        "INSERT INTO loans VALUES (100, 50, 1000, 50, 10, 1), (300, 50, 1400, 50, 14, 0)",
    )
    return database.url


@pytest.mark.parametrize(
    ("formula", "shown"),
    [
        ("sum(apr_bps * cents) / sum(cents) / 100.0", "13%"),
        ("sum(apr_bps * cents) / sum(cents) / 10000.0", "13%"),
        ("avg(fee_bp) / 100", "0.5%"),
        ("sum(yield * cents) / nullif(sum(cents), 0)", "13%"),
        ("sum(yield) / count(*)", "12%"),
        ("(sum(repaid) / 100.0) / (sum(cents) / 100.0)", "25%"),
        ("100 * (sum(cents) / 100.0 - sum(repaid) / 100.0) / (sum(cents) / 100.0)", "75%"),
        ("sum(cents) * 1.0 / sum(repaid)", "400%"),
        ("sum(cents) * 1.0 / sum(repaid) - 1", "300%"),
        ("sum(cents) * 100.0 / sum(repaid) - 100", "300%"),
        ("sum(repaid) / (sum(cents) / 100.0)", "25%"),
        ("round(sum(late) * 100.0 / count(*), 1)", "50%"),
        ("sum(late) * 1.0 / count(*)", "50%"),
        ("100.0 * count(*) / 10", "20%"),
        ("100 * (sum(cents) / 100.0) / sum(yield)", "16.67%"),
        ("sum(cents) / 250.0", "160%"),
        ("sum(cents) * 1.0 / (SELECT sum(cents) FROM loans WHERE late = 1)", "400%"),
        ("sum(yield * repaid) / sum(cents)", "300%"),
        ("(sum(yield * repaid) - sum(repaid)) / sum(repaid)", "1,100%"),
        ("sum(repaid) / sum(cents * (1 - fee_bp / 100.0))", "50%"),
        ("avg(CASE WHEN cents > 100 THEN 100 ELSE 0 END)", "50%"),
        ("avg(CASE WHEN cents > 100 THEN 1 ELSE 0 END)", "50%"),
    ],
)
@pytest.mark.parametrize(
    "form", ["SELECT {} AS part FROM loans", "SELECT x AS part FROM (SELECT {} AS x FROM loans) t"]
)
def test_the_query_decides_the_scale_of_a_share(converse, model, url, form, formula, shown):
    model.say(answer(form.format(formula), "It is {part}%."), tool("reply", text="It is {part}%."))
    assert converse(url=url).ask("What part is it?").text == f"It is {shown}."


def test_an_average_is_not_scaled_as_a_share(converse, model, url):
    sql = "SELECT sum(yield * cents) / sum(cents) AS earned FROM loans"
    model.say(answer(sql), tool("reply", text="It is {earned}%."), tool("reply", text="It is {earned}."))
    assert converse(url=url).ask("What do loans earn?").text == "It is 13."


@pytest.mark.parametrize(
    ("formula", "shown"),
    [
        ("1000.0 * sum(late) / count(*)", "500"),
        ("sum(late) * 100000.0 / sum(cents)", "250"),
        ("sum(late) / (sum(cents) / 1000.0)", "2.5"),
        ("1000.0 * sum(late) / sum(apr_bps + 50)", "0.4"),
        ("100.0 * sum(late) / count(*)", "50%"),
        ("100 * sum(yield) / (sum(cents) / 100.0)", "600%"),
    ],
)
@pytest.mark.parametrize("name", ["late_rate", "late_share"])
def test_a_rate_for_each_thousand_is_no_percentage(converse, model, url, name, formula, shown):
    model.say(answer(f"SELECT {formula} AS {name} FROM loans", f"It is {{{name}}}."))
    assert converse(url=url).ask("How often are loans late?").text == f"It is {shown}."
