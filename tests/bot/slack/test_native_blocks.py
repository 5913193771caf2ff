"""Slack's sortable tables and charts, and when the older forms serve better."""

from datetime import date

import pytest
from slack_sdk.models.blocks import DataTableBlock, DataVisualizationBlock

from agent.core.answer import Answer, Chart, Part
from agent.core.table import Heading, ResultTable
from bot.demo.slack.blocks import check_blocks
from bot.demo.slack.workspace import Refusal
from bot.slack.blocks import forms
from bot.slack.charts import native_chart
from workers.chat import Reply

MONTHS = [(date(2025, month, 1), month / 8) for month in range(1, 8)]
CITIES = [(f"City {number}", 1000 * number) for number in range(1, 202)]


def part(rows, kind=None, unit="plain", **more):
    names = ("key", "group", "figure") if len(rows[0]) == 3 else ("key", "figure")
    headings = tuple(Heading(name=name, format=unit if name == "figure" else "plain") for name in names)
    chart = kind and Chart(kind=kind, x="key", y=("figure",), series="group" * ("group" in names))
    return Part(text="Here.", table=ResultTable(headings=headings, rows=rows, **more), chart=chart)


def tables(*parts):
    """Of each form in turn."""
    every = list(forms(Reply(answer=Answer(status="answered", parts=parts))))
    for form in every:
        check_blocks(form["blocks"])
    return [block for form in every for block in form["blocks"] if "table" in block["type"]]


def test_a_whole_result_is_sorted_by_its_values_and_falls_back_to_its_first_rows():
    sortable, plain = tables(part(CITIES[:200], unit="money"))
    DataTableBlock(rows=sortable["rows"], caption=sortable["caption"], page_size=sortable["page_size"]).validate_json()
    assert (len(sortable["rows"]), len(plain["rows"])) == (201, 21)
    assert sortable["rows"][2][1] == {"type": "raw_number", "text": plain["rows"][2][1]["text"], "value": 2000}
    months = [row[0]["value"] for row in tables(part(MONTHS))[0]["rows"][1:]]
    assert months == sorted(set(months))


@pytest.mark.parametrize(
    "unsortable",
    [
        part(CITIES[:5]),
        part(CITIES),
        part(CITIES[:50], truncated=True),
        part([*CITIES[:9], ("Oslo", None)]),
        part([(name * 30, number) for name, number in CITIES[:200]]),
    ],
    ids=["short", "long", "cut", "gap", "large"],
)
def test_a_table_that_would_sort_wrongly_or_needlessly_cannot_be_sorted(unsortable):
    assert [table["type"] for table in tables(unsortable)] == ["table"]


@pytest.mark.parametrize("kind", ["bar", "line", "area", "pie"])
def test_a_chart_holds_the_figures_as_the_table_shows_them(kind):
    block = native_chart(part(MONTHS, kind, "fraction"))
    check_blocks([block])
    assert DataVisualizationBlock(title=block["title"], chart=block["chart"]).to_dict() == block
    points = block["chart"].get("segments") or block["chart"]["series"][0]["data"]
    assert [point["value"] for point in points[:2]] == [12.5, 25]


def test_each_group_is_a_series():
    rows = [(city, group, number) for number, city in enumerate("AB") for group in ("web", "shop")]
    assert [series["name"] for series in native_chart(part(rows, "bar"))["chart"]["series"]] == ["web", "shop"]
    assert native_chart(part(rows[1:], "bar")) is None


@pytest.mark.parametrize(
    "pictured",
    [
        part(CITIES[:5], "funnel"),
        part(CITIES[:21], "bar"),
        part(CITIES[:13], "pie"),
        part(CITIES[:5], "bar", truncated=True),
        part([*CITIES[:5], ("Oslo", None)], "bar"),
        part([*CITIES[:5], ("Oslo", -1)], "pie"),
        part([*CITIES[:5], ("Llanfairpwllgwyngyll North", 1)], "bar"),
        part(MONTHS[:2] + MONTHS[3:], "line"),
    ],
    ids=["kind", "points", "slices", "cut", "gap", "negative", "label", "missing month"],
)
def test_a_chart_that_slack_would_cut_or_bend_is_left_to_the_picture(pictured):
    assert native_chart(pictured) is None


@pytest.mark.parametrize(
    "spoil",
    [
        lambda block: [block] * 3,
        lambda block: block.update(title="x" * 51),
        lambda block: block["chart"].update(type="scatter"),
        lambda block: block["chart"]["series"].append(block["chart"]["series"][0]),
        lambda block: block["chart"]["series"][0].update(name="x" * 21),
        lambda block: block["chart"]["series"][0]["data"][0].update(value="1"),
        lambda block: block["chart"]["axis_config"]["categories"].append("One more"),
        lambda block: block["chart"].update(series=[block["chart"]["series"][0] | {"name": f"{n}"} for n in range(13)]),
    ],
)
def test_the_fake_refuses_a_chart_past_slacks_limits(spoil):
    block = native_chart(part(MONTHS, "line"))
    with pytest.raises(Refusal, match="invalid_blocks"):
        check_blocks(spoil(block) or [block])
