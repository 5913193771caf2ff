import json
from datetime import date
from decimal import Decimal

import pytest

from agent.answers.charts import chart_for, left_out, wants_chart
from agent.core.answer import Chart, Draft
from agent.core.table import Heading, ResultTable


def table(names, *rows):
    return ResultTable(headings=tuple(Heading(name=name) for name in names.split()), rows=rows)


BY_CITY = table("city orders", ("Oslo", 9), ("Lima", 7), ("Pune", 4), ("Kobe", None))
BY_MONTH = table("month revenue", *((f"2024-0{month}", Decimal(month)) for month in range(1, 7)))


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (BY_CITY, ("bar", "city", ("orders",), "")),
        (BY_MONTH, ("line", "month", ("revenue",), "")),
        (table("hire_year n", *((year, 3) for year in range(2019, 2024))), ("line", "hire_year", ("n",), "")),
        (table("year n", (2023, 1), (2024, 2)), ("bar", "year", ("n",), "")),
        (
            table("region day n", *((region, date(2024, 1, day), day) for region in "ab" for day in range(1, 5))),
            ("line", "day", ("n",), "region"),
        ),
        (table("employee_id name pay", (1, "Ana", 5), (2, "Ben", 4)), ("bar", "name", ("pay",), "")),
        (table("city won lost", ("a", 9, 1), ("b", 2, 5)), ("bar", "city", ("won", "lost"), "")),
        (table("city n pay", ("a", 2, 9000), ("b", 9, 8000), ("c", 4, 10)), ("bar", "city", ("pay",), "")),
        (table("rating films", (1, 30), (2, 50), (3, 20)), ("bar", "rating", ("films",), "")),
        (table("price units", (1, 30), (1, 50), (3, 20)), ("scatter", "price", ("units",), "")),
        (table("shop orders_per_day", ("a", 3), ("b", 4)), ("bar", "shop", ("orders_per_day",), "")),
    ],
)
def test_the_shape_decides_the_chart(result, expected):
    chart = chart_for(result)
    assert (chart.kind, chart.x, chart.y, chart.series) == expected


@pytest.mark.parametrize(
    ("result", "kind"),
    [
        (table("city orders", ("Oslo", 9)), None),
        (table("city country", ("Oslo", "Norway"), ("Lima", "Peru")), None),
        (table("name employee_id", ("Ana", 1), ("Ben", 2)), None),
        (table("city orders", ("Oslo", 9), ("Oslo", 7)), None),
        (table("n n", ("a", 1), ("b", 2)), None),
        (table("city orders", ("Oslo", float("nan")), ("Lima", None)), None),
        (table("city profit", ("Oslo", 9), ("Lima", -7)), "pie"),
        (table("city orders", *((f"city {n}", n) for n in range(9))), "pie"),
        (BY_CITY, "scatter"),
    ],
)
def test_a_chart_that_would_mislead_is_not_offered(result, kind):
    assert chart_for(result, kind) is None


def test_the_kind_asked_for_is_kept_and_titled():
    chart = chart_for(BY_MONTH, "pie")
    assert (chart.kind, chart.title) == ("pie", "Revenue by month")


def test_only_whole_trends_and_comparisons_are_drawn_unasked():
    assert wants_chart(BY_CITY)
    assert wants_chart(BY_MONTH)
    assert not wants_chart(BY_MONTH.head(5))
    assert not wants_chart(table("city orders", ("Oslo", 9), ("Lima", 7)))


def test_equal_bars_are_not_drawn_unasked():
    assert not wants_chart(table("title length", *((title, 185) for title in "abcd")))


BRIDGE = table("step arr", ("Opening", 100), ("New", 30), ("Churn", -10), ("Closing", 120))
COHORTS = table(
    "cohort size age kept",
    *((f"2024-0{at}", 50 + at, age, 50 - age) for at in range(1, 5) for age in range(5 - at)),
)
TWO_UNITS = table("month revenue orders", *((f"2024-0{at}", 9000 + at % 2, at) for at in range(1, 6)))
RANGED = table("month sales low high", *((f"2024-0{at}", at * at, at, 9) for at in range(1, 6)))


@pytest.mark.parametrize(
    ("result", "asked", "expected"),
    [
        (BRIDGE, None, ("waterfall", "step", ("arr",), "")),
        (table("opening new churn closing", (9, 3, -1, 11)), "waterfall", ("waterfall", "step", ("value",), "")),
        (table("stage n", ("Seen", 9), ("Tried", 4), ("Paid", 1)), None, ("funnel", "stage", ("n",), "")),
        (
            table("channel seen tried paid", ("Ads", 9, 4, 1), ("Mail", 7, 3, 2)),
            "funnel",
            ("bar", "channel", ("seen", "tried", "paid"), ""),
        ),
        (COHORTS, None, ("heatmap", "age", ("kept",), "cohort")),
        (TWO_UNITS, None, ("two_axes", "month", ("revenue", "orders"), "")),
        (RANGED, None, ("range", "month", ("sales",), "")),
        (table("city a b both", ("x", 1, 2, 3), ("y", 4, 1, 5)), "stacked", ("stacked", "city", ("a", "b"), "")),
    ],
)
def test_an_analysts_charts_find_their_columns(result, asked, expected):
    chart = chart_for(result, asked)
    assert (chart.kind, chart.x, chart.y, chart.series) == expected
    assert chart.kind == "heatmap" or not left_out(chart, result)


@pytest.mark.parametrize(
    ("result", "kind"),
    [
        (table("step arr", ("Opening", 100), ("New", 30), ("Churn", 10), ("Closing", 120)), "waterfall"),
        (table("stage n", ("Seen", 9), ("Tried", 4), ("Paid", 5)), "funnel"),
        (BY_CITY, "stacked"),
        (BY_CITY, "heatmap"),
        (BY_MONTH, "two_axes"),
        (TWO_UNITS, "range"),
    ],
)
def test_a_kind_that_the_result_does_not_fit_is_not_drawn(result, kind):
    assert chart_for(result, kind) is None


def test_a_newer_kind_is_stored_as_one_that_the_first_release_knows():
    chart, draft = chart_for(BRIDGE), Draft(sql="SELECT 1", chart="waterfall")
    assert json.loads(chart.model_dump_json())["kind"] == "bar"
    assert json.loads(draft.model_dump_json())["chart"] is None
    assert Chart.model_validate_json(chart.model_dump_json()) == chart
    assert Draft.model_validate_json(draft.model_dump_json()) == draft
    assert Chart.model_validate({"kind": "bar", "x": "a", "y": ["b"], "chart_variant": "sankey"}).kind == "bar"
