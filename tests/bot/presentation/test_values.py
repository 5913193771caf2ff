"""One value, as a reply, a table, a file, JSON and a model each get it."""

import json
import random
import sys
from datetime import timedelta
from decimal import Decimal

import duckdb
import pytest

from agent.answers.charts import chart_for
from agent.answers.parts import among_narrowed
from agent.core.table import Heading, ResultTable
from agent.masking.masker import _text
from agent.text.formats import plain, show, title
from bot.presentation.chart_spec import specification
from bot.presentation.spreadsheet import to_csv
from tests.support.scripted_model import answer

ANY = Heading(name="x")


def in_csv(cell):
    return to_csv(ResultTable(headings=(ANY,), rows=((cell,),))).decode("utf-8-sig").splitlines()[1]


@pytest.mark.parametrize(
    ("length", "read", "iso"),
    [
        (timedelta(minutes=-6), "-6 minutes", "-PT360S"),
        (timedelta(hours=-26), "-1 day 2 hours", "-PT93600S"),
        (timedelta(days=1200), "1,200 days", "PT103680000S"),
        (timedelta(seconds=3599.75), "1 hour", "PT3599.75S"),
        (timedelta(seconds=-0.05), "-0.05 seconds", "-PT0.05S"),
        (timedelta(seconds=1), "1 second", "PT1S"),
        (timedelta(), "0 seconds", "PT0S"),
    ],
)
def test_an_interval(length, read, iso):
    assert (show(length, ANY), _text(length), in_csv(length).lstrip("'"), plain(length)) == (read, read, iso, iso)


def test_a_time_of_day_that_came_as_an_interval_reads_as_a_clock():
    assert show(timedelta(hours=9, minutes=30), Heading(name="opens", format="date")) == "9:30:00"


@pytest.mark.parametrize(
    ("number", "written"),
    [
        (13244.459999999994, "13244.46"),
        (-(0.1 + 0.2), "-0.3"),
        (2.9999999999999996, "3.0"),
        (-0.0, "0.0"),
        (1234567890123456.0, "1234567890123456.0"),
        (sys.float_info.max, "1.7976931348623157e+308"),
    ],
)
def test_a_float_loses_its_noise_and_stays_a_number(number, written):
    assert in_csv(number) == json.dumps(plain(number)) == _text(number) == written
    assert json.dumps(plain({"a": [number]})) == f'{{"a": [{written}]}}'


def test_sums_of_cents_come_out_as_cents():
    draw = random.Random(5)
    for _ in range(300):
        cents = [draw.randrange(10**6) for _ in range(3)]
        assert Decimal(in_csv(sum(each / 100 for each in cents))) == Decimal(sum(cents)) / 100


def test_a_decimal_keeps_every_digit():
    digits = "12345678901234567890123456789.012345678900"
    assert in_csv(Decimal(digits)) == plain(Decimal(digits)) == _text(Decimal(digits)) == digits


@pytest.mark.parametrize(
    ("number", "currency", "expected"),
    [(-0.0, "", "0.00"), (Decimal("0E-50"), "USD", "$0.00"), (Decimal("1.234"), "KWD", "KWD1.234"), (2.5, "JPY", "¥3")],
)
def test_money_has_its_currencys_digits_and_zero_no_sign(number, currency, expected):
    assert show(number, Heading(name="x", format="money", currency=currency)) == expected


def test_values_from_a_database_read_rightly_in_a_reply(converse, model, tmp_path):
    with duckdb.connect(tmp_path / "runs.duckdb") as connection:
        connection.execute("CREATE TABLE runs AS SELECT INTERVAL '-6 minutes' AS late, 19.99::REAL AS mrr")
    model.say("SELECT late, mrr FROM runs")
    [part] = converse(url=f"duckdb:///{tmp_path / 'runs.duckdb'}").ask("Tell me").parts
    assert (part.text, part.table.rows[0][1]) == ("Late: -6 minutes; MRR: 19.99.", 19.99)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mrr", "MRR"),
        ("NET_NEW_ARR", "Net new ARR"),
        ("avg(ltv)", "Average LTV"),
        ("YoY_growth", "YoY growth"),
        ("b2b_gmv_q3_fy26", "B2B GMV Q3 FY26"),
        ("active_skus", "Active SKUs"),
        ("OTIF_rate", "OTIF rate"),
        ("UNIT_PRICE", "Unit price"),
        ("arrears", "Arrears"),
    ],
)
def test_a_heading_has_its_initials_in_capitals(name, expected):
    assert title(name) == expected


def test_initials_are_made_plural_once():
    assert among_narrowed(["skus"], "3").startswith("Among the SKUs that")


@pytest.mark.parametrize("kind", ["bar", "line", "pie"])
def test_a_figure_that_a_chart_leaves_out_is_named(converse, model, kind):
    sql = "SELECT country, sum(amount) AS revenue, count(*) AS orders FROM orders GROUP BY 1"
    model.respond = lambda request: answer(sql, "By country:", chart=kind)
    [part] = converse().ask("Chart revenue and orders by country").parts
    assert part.chart.y == ("revenue",)
    assert "The chart leaves out orders, which you can find in the table." in part.notes
    assert specification(part.chart, part.table)["title"]["subtitle"] == "Not drawn: orders"


def test_a_chart_of_every_figure_names_none():
    headings = tuple(Heading(name=name) for name in ("team", "team_id", "won", "lost"))
    table = ResultTable(headings=headings, rows=(("a", 1, 9, 1), ("b", 2, 2, 5)))
    assert "subtitle" not in specification(chart_for(table), table)["title"]
