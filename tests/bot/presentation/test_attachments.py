import csv
import io
import struct
from datetime import datetime
from decimal import Decimal

import pytest

from agent.answers.charts import chart_for
from agent.core.answer import Chart, Part
from agent.core.table import Heading, ResultTable
from bot.presentation.attachments import NoAttachment, attachment
from bot.presentation.chart_spec import specification
from bot.presentation.spreadsheet import MAX_ROWS, to_csv


def table(names, *rows):
    return ResultTable(headings=tuple(Heading(name=name) for name in names), rows=rows)


def read(content, delimiter=","):
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), delimiter=delimiter))


@pytest.mark.parametrize(
    ("cell", "field"),
    [
        (Decimal("-12345678901234567890.10"), "-12345678901234567890.10"),
        (-1e-07, "-1e-07"),
        ("-5", "-5"),
        (None, ""),
        (datetime(2024, 3, 5, 10, 30), "2024-03-05 10:30:00"),
        ('東京, "Zürich"\nLima', '東京, "Zürich"\nLima'),
        ({"a": [1]}, '{"a": [1]}'),
    ],
)
def test_values_are_exact(cell, field):
    assert read(to_csv(table("ab", (cell, 1)))) == [["a", "b"], [field, "1"]]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " \n=1", "＝1", "\0=1", "a;=1"])
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_or_heading_becomes_a_formula(text, delimiter):
    for row in read(to_csv(table([text], (text,))), delimiter):
        assert all(field[0] in "'a" for field in row)


def test_a_file_past_the_cap_is_cut_and_says_so():
    file = attachment(Part(text="", table=table("n", *[(1,)] * (MAX_ROWS + 1)), tables=("shop.Order Lines",)), "csv")
    assert (file.filename, file.title) == ("order-lines.csv", "First 100,000 rows")
    assert len(read(file.content)) == MAX_ROWS + 1


@pytest.mark.parametrize("kind", ["bar", "line", "area", "pie", "scatter"])
def test_each_kind_is_drawn_within_what_teams_shows_whatever_the_names(kind):
    labels = ["東京", "</text><script>", "datum['x']", "x" * 500, None]
    result = table(["a.b['c']", "price\\", '"units"'], *((label, at + 1, 9 - at) for at, label in enumerate(labels)))
    png = attachment(Part(text="", table=result, chart=chart_for(result, kind)), "chart").content
    assert png.startswith(b"\x89PNG")
    assert all(300 < side <= 1024 for side in struct.unpack(">II", png[16:24]))


def test_a_chart_that_shows_only_some_categories_says_so_and_keeps_them_whole():
    result = table(["shop", "kind", "n"], *((f"shop {n}", kind, n) for kind in "ab" for n in range(40)))
    spec = specification(chart_for(result, "bar"), result)
    assert spec["title"]["subtitle"] == "Showing 30 of 80 rows"
    assert [mark["series"] for mark in spec["data"]["values"]] == ["a"] * 15 + ["b"] * 15


def test_periods_are_put_in_order_and_labels_that_are_cut_stay_apart():
    months = table(["month", "n"], (10, 1), (9, 1), (11, 1))
    assert [mark["label"] for mark in specification(chart_for(months), months)["data"]["values"]] == ["9", "10", "11"]
    names = table(["name", "n"], ("x" * 50 + "a", 1), ("x" * 50 + "b", 2))
    assert len({mark["label"] for mark in specification(chart_for(names), names)["data"]["values"]}) == 2


def test_a_description_that_does_not_fit_its_table_is_refused():
    part = Part(text="", table=table("ab", ("x", 1), ("y", 2)), chart=Chart(kind="bar", x="a", y=("missing",)))
    with pytest.raises(NoAttachment, match="does not suit"):
        attachment(part, "chart")
