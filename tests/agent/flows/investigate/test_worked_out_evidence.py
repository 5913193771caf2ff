"""Forecasts, themes and drivers as the evidence of an investigation, and the personal values around them."""

import json
import random
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from agent.core.question import Asker, Question, Scheduled
from tests.agent.flows.investigate.test_investigations import Journal, ask, last_told, together
from tests.support.scripted_model import answer, tool

TODAY = datetime.now(UTC).date()
DAILY = "SELECT sold_on, sum(amount) AS sales FROM sales GROUP BY 1"
CHECK = {"sql": "SELECT sum(amount) > 0 AS holds FROM sales", "says": "There were sales."}
BORN = "SELECT max(birth_date) AS born FROM people"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The north has sold nothing for a week."""
    folder, chance = tmp_path_factory.mktemp("evidence"), random.Random(0)
    sales = [
        (str(TODAY - timedelta(back)), region, chance.gauss(100, 3))
        for back in range(60)
        for region in ("North", "South", "West")[back < 8 :] * 5
    ]
    with closing(sqlite3.connect(folder / "data.db")) as database, database:
        database.execute("CREATE TABLE sales (sold_on DATE, region TEXT, amount REAL)")
        database.executemany("INSERT INTO sales VALUES (?, ?, ?)", sales)
        database.execute("CREATE TABLE tickets (body TEXT, queue TEXT)")
        tickets = [("It is late", "web")] * 60 + [("It broke", "oona@example.com")]
        database.executemany("INSERT INTO tickets VALUES (?, ?)", tickets)
        database.execute("CREATE TABLE people (last_name TEXT, birth_date DATE)")
        born = [(f"1990-{month:02}-{day:02}",) for month in (1, 3) for day in range(1, 18)]
        database.executemany("INSERT INTO people VALUES ('Quist', ?)", born)
    return folder


@pytest.fixture
def thread(converse, folder):
    database = {"url": f"sqlite:///{folder / 'data.db'}", "free_text": ["tickets.body"]}
    return converse(databases={"main": database}, home=folder / "home")


def why(during):
    return tool("why", figure="SELECT sum(amount) FROM sales", during=during)


def test_they_are_resumed_whole_and_drawn(thread, model):
    themes = {"themes": [{"id": "A", "name": "Late"}, {"id": "B", "name": "Broken"}], "labels": "1B 2A"}
    first = together(
        tool("forecast", sql=DAILY, measure="flow"),
        tool("forecast", sql=DAILY, measure="flow", unusual=True),
        tool("read_texts", sql="SELECT body FROM tickets", purpose="complaints"),
        why(f"{TODAY - timedelta(7)}T06:00..{TODAY}T06:00"),
    )
    report = tool("report", finding="Expect {r4.forecast[1]}.", chart="r4", check=CHECK)
    journal = Journal()
    model.say(first, json.dumps(themes), "", report, report)
    answers = [ask(thread, journal), ask(thread, journal)]
    assert answers[0].parts == answers[1].parts and len(answers[1].calls) == 4
    assert [part.table for part in answers[0].evidence] == [part.table for part in answers[1].evidence]
    assert answers[1].parts[0].chart.kind == "range" and "80% range" in " ".join(answers[1].parts[0].notes)
    assert [part.table.rows[0][:2] for part in answers[1].evidence if part.query.themes] == [("Late", 60)]


def test_a_report_that_cites_only_a_driver_still_tells_of_the_partial_period(thread, model):
    during = f"{TODAY - timedelta(7)}..{TODAY + timedelta(7)}"
    model.say(why(during), tool("report", finding="It is {r2.region}.", check=CHECK, chart="r2"))
    answer = thread.ask("Why are sales down?")
    [partial, *_] = answer.evidence[0].notes
    assert answer.text == "It is North." and partial in answer.parts[0].notes


def test_the_dates_of_a_personal_column_are_told_to_the_reader_alone(thread, model):
    sql = "SELECT birth_date, count(*) AS born FROM people GROUP BY 1"
    model.say(tool("forecast", sql=sql, measure="flow", unusual=True), "Nothing stands out.")
    assert "The history ends with 17 March 1990." in thread.ask("Was any day odd?").parts[0].notes
    assert "March" not in model.sent


def test_a_group_of_texts_is_not_named_after_an_address(thread, model):
    model.say(tool("read_texts", sql="SELECT body, queue FROM tickets", purpose="complaints"), "I cannot tell.")
    thread.ask("What do people write?")
    assert "second column is personal" in last_told(model) and "oona" not in model.sent


def test_a_next_question_holds_no_value_that_masking_would_miss(thread, model):
    questions = ["Who was born on Birth_A?", "What did Name_B buy?"]
    begin = tool("investigate", plan="", queries=["SELECT * FROM people LIMIT 1"])
    model.say(begin, tool("report", finding="It is odd.", check=CHECK, next_questions=questions))
    answer = thread.ask("What stands out?")
    assert answer.next_questions == ("What did Quist buy?",)


def test_a_schedule_shows_no_personal_value_in_another_thread(thread, model):
    def propose(title):
        figure = "SELECT sum(amount) FROM sales WHERE EXISTS (SELECT 1 FROM people WHERE birth_date = 'Birth_A')"
        figures = [{"label": "Sales", "figure": figure}]
        return tool("propose", title=title, kind="change", figures=figures, per="day", when={"frequency": "day"})

    question = Question(text="Tell me daily", asker=Asker(id="U1"))
    model.say(tool("schedule"), answer(BORN), propose("Born Birth_A"), propose("Sales"), tool("schedule"), "A report.")
    proposal = thread.agent.answer(question, schedules=list).proposal
    assert proposal.title == "Sales" and "1990-03-17" in proposal.watch.figures[0].figure
    thread.agent.answer(question, schedules=lambda: [Scheduled(id="1", proposal=proposal, description="daily")])
    assert "birth_date = " in last_told(model) and "1990-03-17" not in model.sent
