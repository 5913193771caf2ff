"""Forecasts and unusual periods on the way of a question."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from agent.calendar.units import shifted
from agent.core.answer import Draft
from agent.core.question import Asker, Question
from bot.presentation.grid import for_reading
from tests.support.scripted_model import tool

HISTORY = "SELECT month, sum(amount) AS revenue FROM sales GROUP BY 1"


@pytest.fixture
def thread(converse, tmp_path):
    this_month = datetime.now(UTC).date().replace(day=1)
    rows = [(str(shifted(this_month, -at, "month")), 90_000.37 - 900 * at + 2500 * (at * 7 % 5)) for at in range(20)]
    with closing(sqlite3.connect(tmp_path / "sales.db")) as database, database:
        database.execute("CREATE TABLE sales (month DATE, amount REAL)")
        database.executemany("INSERT INTO sales VALUES (?, ?)", rows)
    metrics = {"revenue": {"sql": "SELECT sum(amount) FROM sales", "time": "month"}}
    metrics["to_date"] = metrics["revenue"] | {"over_time": "running"}
    return converse(url=f"sqlite:///{tmp_path / 'sales.db'}", answers={"currency": "USD"}, metrics=metrics)


def test_a_forecast_has_its_range_method_and_error_whatever_the_model_writes_and_runs_again(thread, model):
    asked = tool("forecast", sql=HISTORY, measure="flow", period="next quarter")
    model.say(asked, tool("reply", text="Expect about {total[1]}."))
    [part] = thread.ask("What will revenue be next quarter?").parts
    total, low, high = part.table.rows[0][-3:]
    assert low < total < high and 270_000 < total < 320_000 and total % 100 == 0
    assert part.text == f"Expect about ${total:,f}."
    notes = " ".join(part.notes)
    assert f"80% range of ${low:,f} to ${high:,f}" in notes and "trials on past data" in notes
    assert (part.chart.kind, part.chart.bounds, part.query.sql) == ("range", ("low", "high"), HISTORY)

    stored = Draft.model_validate_json(part.query.model_dump_json())
    [again] = thread.agent.answer(Question(text="Revenue?", asker=Asker(id="U1"), drafts=(stored,))).parts
    assert again.table == part.table and again.text.startswith("The forecast of revenue in total for")

    model.say(tool("reply", text="The low end is {total_low[1]}."))
    assert thread.ask("And at worst?").text == f"The low end is ${low:,f}."


def test_a_forecast_is_read_in_the_order_of_time_and_its_total_is_told_once(thread, model):
    asked = tool("forecast", sql=HISTORY, measure="flow", period="next quarter")
    model.say(asked, tool("reply", text="Expect {total[1]}, between {total_low[1]} and {total_high[1]}."))
    [part] = thread.ask("What will revenue be next quarter?").parts
    table = for_reading(part)
    assert table.names == ["month", "revenue", "forecast", "low", "high"] and table.headings[0].grain == "month"
    assert list(table.rows) == sorted(table.rows) and [row[2] for row in table.rows].count(None) == 3
    assert not any("80% range of" in note for note in part.notes)


def test_a_wrong_shape_is_repaired_and_too_little_history_is_a_plain_no(thread, model):
    model.say(
        tool("forecast", sql="SELECT sum(amount) AS revenue FROM sales", measure="flow"),
        tool("forecast", sql=f"{HISTORY} ORDER BY 1 DESC LIMIT 6", measure="flow"),
    )
    answer = thread.ask("Forecast revenue")
    assert "two columns" in json.dumps(model.requests[1])
    assert answer.status == "refused" and answer.text.startswith("There is too little history for a forecast")


def test_without_the_extra_forecasts_say_so_and_unusual_periods_are_still_found(thread, model, monkeypatch):
    monkeypatch.setattr("agent.analysis.series.methods.find_spec", lambda name: None)
    model.say(tool("forecast", sql=HISTORY, measure="flow"))
    assert "askrow[forecasts]" in thread.ask("Forecast revenue").text
    model.say(tool("forecast", sql="revenue", measure="flow", unusual=True), tool("reply", text="Nothing stands out."))
    [part] = thread.ask("Was any month unusual?").parts
    assert part.table.names == ["month", "revenue", "expected", "low", "high", "unusual"]
    assert any(note.startswith("No month is unusual for revenue") for note in part.notes)


def test_a_running_total_is_forecast_by_its_name(thread, model):
    model.say(tool("forecast", sql="to_date", measure="balance", period="next month"), "It keeps growing.")
    [part] = thread.ask("Where will it land?").parts
    forecast, latest = part.table.rows[0][2], next(row[1] for row in part.table.rows if row[1] is not None)
    assert latest < forecast < latest + 400_000 and "Defined metric: to_date." in part.notes


@pytest.mark.parametrize(("period", "is_shown"), [("this month", True), ("next month", False)])
def test_the_month_under_way_is_shown_only_if_asked_for_and_says_where_its_range_starts(
    thread, model, period, is_shown
):
    doubled = "sum(amount) * (1 + (month = (SELECT max(month) FROM sales)))"
    asked = tool(
        "forecast", sql=f"SELECT month, {doubled} AS revenue FROM sales GROUP BY 1", measure="flow", period=period
    )
    model.say(asked, tool("reply", text="About {forecast[1]}."))
    [part] = thread.ask("What will revenue be?").parts
    this_month = datetime.now(UTC).date().replace(day=1)
    assert (this_month in [row[0] for row in part.table.rows]) == is_shown
    assert (f"The low figure for {this_month:%B %Y} is its total so far." in part.notes) == is_shown
