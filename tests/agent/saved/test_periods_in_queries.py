"""From a question to its query's parameters, and on to a rerun. The table has one sale of 1 a day."""

import random
from datetime import date, timedelta

import pytest

from agent.calendar.calendar import Calendar
from agent.core.answer import Draft
from agent.core.question import Question
from agent.flows.context import RunContext
from tests.support.scripted_model import answer

FRIDAY = date(2026, 12, 25)
SPAN = "SELECT min(sold_on) AS first, max(sold_on) AS last FROM sales WHERE "
FISCAL = {"fiscal_year_start": 2}
SAVED = {
    "span": {
        "asks": ["What were the sales in {period}?"],
        "sql": SPAN + "sold_on >= :period_start AND sold_on < :period_end",
        "says": "Sales in {period} ran from {first} to {last}.",
    }
}


def with_sales(database):
    days = (date(2025, 1, 1) + timedelta(days=number) for number in range(1100))
    database.execute(
        "CREATE TABLE sales (sold_on DATE, town VARCHAR(20))",
        "INSERT INTO sales VALUES " + ", ".join(f"('{day}', 'Leiden')" for day in days),
    )
    return database.url


@pytest.fixture(scope="module")
def sales_url(scratch):
    return with_sales(scratch("sqlite"))


@pytest.fixture(scope="module")
def any_sales_url(any_database):
    return with_sales(any_database)


@pytest.fixture
def set_day(monkeypatch):
    def set_day(day):
        monkeypatch.setattr(RunContext, "today", day)

    set_day(FRIDAY)
    return set_day


@pytest.fixture
def chat(converse, sales_url, set_day):
    return converse(url=sales_url, answers=FISCAL, queries=SAVED)


@pytest.fixture
def rerun(set_day):
    def rerun(chat, draft, day, text="report"):
        set_day(day)
        stored = Draft.model_validate_json(draft.model_dump_json())
        return chat.agent.answer(Question(text=text, drafts=(stored,))).parts[0]

    return rerun


def span(part):
    assert part.table, part.text
    return " ".join(str(cell) for row in part.table.rows for cell in row)


def says(sql):
    return answer(sql, "Here are the days.")


@pytest.mark.parametrize(
    ("period", "days", "note"),
    [
        ("this quarter", "2026-11-01 2027-01-31", "November 2026 to January 2027 (Q4 FY2027)"),
        ("Q3", "2026-08-01 2026-10-31", "August to October 2026 (Q3 FY2027)"),
        ("Q3 FY2027", "2026-08-01 2026-10-31", "August to October 2026 (Q3 FY2027)"),
        ("the second half of FY26", "2025-08-01 2026-01-31", "August 2025 to January 2026 (H2 FY2026)"),
        ("fiscal year to date", "2026-02-01 2026-12-25", "1 February to 25 December 2026"),
        ("calendar Q2 2025", "2025-04-01 2025-06-30", "April to June 2025"),
    ],
)
def test_a_saved_query_uses_the_fiscal_calendar_and_names_its_dates(chat, period, days, note):
    [part] = chat.ask(f"What were the sales in {period}?").parts
    assert (part.query.verified, span(part)) == ("span", days)
    assert f"Dates used: {note}." in part.notes


@pytest.mark.parametrize("tools", [True, False])
def test_a_model_is_given_fiscal_bounds_and_its_copy_of_them_moves(converse, sales_url, model, rerun, tools):
    sql = SPAN + "sold_on >= '2026-08-01' AND sold_on < '2026-11-01'"
    model.say(says(sql) if tools else sql)
    chat = converse(tools, url=sales_url, answers=FISCAL)
    [part] = chat.ask("how much did we sell last quarter").parts
    assert ">= '2026-08-01' AND" in model.sent and "< '2026-11-01'" in model.sent
    assert list(part.query.parameters.values()) == [date(2026, 8, 1), date(2026, 11, 1)]
    assert part.query.readable_sql == sql
    assert span(rerun(chat, part.query, date(2027, 2, 1))) == "2026-11-01 2027-01-31"


@pytest.mark.parametrize(
    "condition",
    [
        "sold_on >= ':last_week_start' AND sold_on <= ':last_week_last'",
        "sold_on BETWEEN '2026-12-14' AND '2026-12-20 23:59:59'",
        "sold_on >= DATE '2026-12-14' AND sold_on < :last_week_end",
    ],
)
def test_periods_and_name_repair_work_together_on_every_engine(converse, any_sales_url, model, rerun, condition):
    if any_sales_url.startswith("sqlite"):
        condition = condition.replace("DATE '", "'")
    model.say(says(f"{SPAN}town = 'Lieden' AND {condition}"))
    chat = converse(url=any_sales_url)
    [part] = chat.ask("Sales in Lieden last week").parts
    assert (span(part), part.repairs[0].value) == ("2026-12-14 2026-12-20", "Leiden")
    assert "Dates used: 14 to 20 December 2026." in part.notes
    assert span(rerun(chat, Draft(sql=part.query.readable_sql), FRIDAY)) == span(part)
    assert span(rerun(chat, part.query, date(2027, 1, 4))) == "2026-12-28 2027-01-03"


def test_a_model_names_a_period_that_code_cannot_read_in_the_question(chat, model, rerun):
    model.say(says(SPAN + "sold_on >= :month_to_date_a_year_ago_start AND sold_on < :month_to_date_a_year_ago_end"))
    [part] = chat.ask("Umsatz seit Monatsbeginn im Vorjahr?").parts
    assert span(part) == "2025-12-01 2025-12-25"
    assert span(rerun(chat, part.query, date(2027, 1, 4))) == "2026-01-01 2026-01-04"


def test_a_parameter_that_names_no_period_goes_back_to_the_model(chat, model):
    model.say(says(SPAN + "sold_on >= :easter_start"), says(SPAN + "sold_on = '2026-04-05'"))
    assert span(chat.ask("Sales at Easter").parts[0]) == "2026-04-05 2026-04-05"
    assert "no value for :easter_start" in model.sent


def test_last_month_still_moves_after_many_follow_ups(chat, model, rerun, monkeypatch):
    monkeypatch.setattr("agent.flows.drafts._MAX_TURNS", 2)
    for text in ("days sold last month", *(f"and once more, {word}" for word in "abcde")):
        model.say(says(SPAN + "sold_on >= '2026-11-01' AND sold_on < '2026-12-01'"))
        [part] = chat.ask(text).parts
    assert span(rerun(chat, part.query, date(2027, 1, 4))) == "2026-12-01 2026-12-31"


def test_a_month_that_a_later_message_names_stays(chat, model, rerun):
    for text in ("days sold last month", "I mean November 2026"):
        model.say(says(SPAN + "sold_on >= '2026-11-01' AND sold_on < '2026-12-01'"))
        [part] = chat.ask(text).parts
    assert span(rerun(chat, part.query, date(2027, 1, 4))) == "2026-11-01 2026-11-30"


TWO_WEEKS = (
    "SELECT min(sold_on), max(sold_on) FROM sales WHERE sold_on >= '2026-12-07' AND sold_on < '2026-12-21' "
    "GROUP BY CASE WHEN sold_on >= '2026-12-14' THEN 'b' ELSE 'a' END ORDER BY 1"
)
WRITTEN_OUT = [
    ("last week against the week before", TWO_WEEKS, "2026-12-21 2026-12-27 2026-12-28 2027-01-03"),
    ("last week, week over week", TWO_WEEKS, "2026-12-21 2026-12-27 2026-12-28 2027-01-03"),
    ("month to date", SPAN + "sold_on >= '2026-12-01' AND sold_on <= '2026-12-25'", "2027-01-01 2027-01-06"),
    ("month to date", SPAN + "sold_on >= '2026-12-01' AND sold_on < '2026-12-26'", "2027-01-01 2027-01-06"),
    ("this month", SPAN + "sold_on >= '2026-12-01' AND sold_on < '2026-12-25'", "2027-01-01 2027-01-05"),
    ("since 1 March 2026", SPAN + "sold_on BETWEEN '2026-03-01' AND '2026-12-25'", "2026-03-01 2027-01-06"),
    ("lately", SPAN + "sold_on BETWEEN date('2026-12-25', '-3 days') AND '2026-12-25'", "2027-01-03 2027-01-06"),
    ("on 25 December 2026", SPAN + "sold_on = '2026-12-25'", "2026-12-25 2026-12-25"),
    ("last quarter", SPAN + "sold_on >= '2026-07-01' AND sold_on < '2026-10-01'", "2026-10-01 2026-12-31"),
    ("seit Monatsbeginn", SPAN + "sold_on >= '2026-12-01' AND sold_on <= '2026-12-25'", "frozen"),
    ("last month", SPAN + "strftime('%Y-%m', sold_on) = '2026-11' OR sold_on = '2026-12-25'", "frozen"),
    ("last week", SPAN + "sold_on >= '2026-12-13' AND sold_on < '2026-12-21'", "frozen"),
]


@pytest.mark.parametrize("stored_by_first_release", [False, True])
@pytest.mark.parametrize(("text", "sql", "later"), WRITTEN_OUT)
def test_dates_that_were_written_out_all_move_or_none_does(
    chat, model, rerun, text, sql, later, stored_by_first_release
):
    model.say(says(sql))
    [part] = chat.ask(f"Days {text}").parts
    draft = Draft(sql=sql, today=FRIDAY) if stored_by_first_release else part.query
    again = rerun(chat, draft, date(2027, 1, 6), f"Days {text}")
    assert (again.query.periods == "frozen") == (later == "frozen")
    assert span(again) == (span(part) if later == "frozen" else later)


def test_a_parameter_beside_a_date_of_unknown_meaning_does_not_move_alone(chat, model, rerun):
    model.say(says(SPAN + "sold_on >= '2026-12-01' AND sold_on <= :today"))
    [part] = chat.ask("Umsatz seit Monatsbeginn").parts
    assert span(rerun(chat, part.query, date(2027, 1, 6))) == "2026-12-01 2026-12-25"


def test_a_saved_query_of_the_first_release_keeps_its_calendar_quarter(chat, rerun):
    parameters = {"period_start": date(2026, 7, 1), "period_end": date(2026, 10, 1)}
    draft = Draft(
        sql=SAVED["span"]["sql"],
        verified="span",
        today=FRIDAY,
        blanks={"period": "last quarter"},
        parameters=parameters,
    )
    again = rerun(chat, draft, date(2027, 1, 6))
    assert (span(again), again.query.blanks) == ("2026-10-01 2026-12-31", {"period": "last calendar quarter"})


def test_a_rerun_gives_what_asking_anew_would_or_else_is_frozen(converse, sales_url, rerun):
    chance, moved = random.Random(16), 0
    names = ["yesterday", "last week", "this week", "last month", "MTD", "last 7 days", "this quarter", "last half"]
    for start, week in ((1, "sunday"), (2, "monday"), (10, "saturday")):
        chat = converse(url=sales_url, answers={"fiscal_year_start": start, "week_start": week})
        for _ in range(15):
            day = date(2026, chance.randint(1, 12), chance.choice([1, 2, 7, chance.randint(1, 28)]))
            later, words = day + timedelta(days=chance.randint(1, 200)), chance.sample(names, 2)
            form = chance.choice(
                ["sold_on >= '{0.start}' AND sold_on < '{0.end}'", "sold_on BETWEEN '{0.start}' AND '{0.last}'"]
            )
            then, now = ([Calendar(on, start, week).read(each).dates for each in words] for on in (day, later))
            sql = " UNION ALL ".join(SPAN + form.format(period) for period in then)
            part = rerun(chat, Draft(sql=sql, today=day), later, " and ".join(words))
            moved += part.query.periods == "named"
            periods = now if part.query.periods == "named" else then
            assert span(part) == " ".join(f"{each.start} {each.last}" for each in periods), (day, words)
    assert moved >= 40
