import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent.calendar.calendar import Calendar
from agent.calendar.mentions import periods_in
from agent.calendar.offsets import offsets
from agent.calendar.parameters import name_for

FISCAL = Calendar(date(2026, 12, 25), fiscal_year_start=2)
DAY = timedelta(days=1)
UNITS = ("day", "week", "month", "quarter", "half", "year")
NAMES = {
    "2026-11-01 to 2027-01-31": "this quarter|current fiscal quarter|Q4|Q4 FY27|the fourth quarter",
    "2026-08-01 to 2026-10-31": "last quarter|Q3|Q3 FY2027|FY27 Q3|q3fy27|3Q27|Q3 2027|Q3 '27|fiscal Q3|FQ3|2027-Q3"
    "|the third quarter of fiscal 2027|Q3 of this year|previous quarter|last full quarter|FY27-Q3|3rd quarter",
    "2025-08-01 to 2025-10-31": "Q3 last year|last quarter a year ago|Q3 of last fiscal year",
    "2025-08-01 to 2026-01-31": "H2 FY26|2H FY26|the second half of FY2026|H2 last year|second half of last year",
    "2026-02-01 to 2026-07-31": "last half|H1|the first half of the year|previous half-year",
    "2026-02-01 to 2026-12-25": "fiscal year to date|YTD|FYTD|year-to-date|this year so far|so far this year"
    "|fiscal YTD",
    "2026-01-01 to 2026-12-25": "calendar year to date|calendar YTD",
    "2025-02-01 to 2025-12-25": "last year to date|year to date a year ago|YTD last year",
    "2025-04-01 to 2025-06-30": "calendar Q2 2025|Q2 CY25|Q2 calendar 2025|Q2 of last calendar year",
    "2026-10-01 to 2026-12-31": "this calendar quarter|calendar Q4",
    "2025-02-01 to 2026-01-31": "last year|FY26|FY 2026|fiscal 2026|financial year 2026|last FY|FY2025/26|FY25-26",
    "2025-01-01 to 2025-12-31": "2025|calendar 2025|CY25|last calendar year|year_2025",
    "2026-12-01 to 2026-12-25": "month to date|MTD|this month so far",
    "2026-11-01 to 2026-11-25": "last month to date|period before month to date",
    "2026-12-07 to 2026-12-13": "the week before last|week_before_last_week|2 weeks ago|two weeks ago",
    "2025-12-15 to 2025-12-21": "last week a year ago",
    "2025-12-01 to 2025-12-31": "same month last year|December last year|Dec 2025|2025-12",
    "2026-06-01 to 2026-06-30": "June|June 2026|2026-06-01..2026-07-01",
    "2026-11-26 to 2026-12-25": "the last 30 days|trailing 30 days|rolling 30 days|past 30 days",
    "2026-09-01 to 2026-11-30": "last 3 complete months|the last three full months",
    "2026-12-23": "the day before yesterday|2 days ago|23 December|Dec 23rd, 2026",
    "2025-12-28": "28 December",
    "2026-12-24 08:00:00 to 2026-12-24 09:30:00": "2026-12-24T08:00..2026-12-24T18:30+09:00",
    "None": "|the|year|fiscal|Q5|H3 2026|calendar Q1 FY26|a year ago|the last quarter|last 0 days"
    "|2026-02-01..2026-01-01|last week of March|0000-01-01|last many days",
}


@pytest.mark.parametrize(("dates", "names"), NAMES.items())
def test_the_usual_names_of_periods(dates, names):
    read = {name: str((period := FISCAL.read(name)) and period.dates) for name in names.split("|")}
    assert read == dict.fromkeys(read, dates)


def test_a_company_may_mean_the_calendars_quarters_unless_it_says_fiscal():
    calendar = Calendar(FISCAL.today, 2, basis="calendar")
    for name in ("this year", "last quarter", "Q3", "Q2 2025", "H1 last year", "YTD", "next half"):
        assert calendar.read(name).dates == Calendar(FISCAL.today).read(name).dates
    for name in ("FY26", "Q3 FY2027", "FYTD", "last fiscal quarter", "fiscal Q3"):
        assert calendar.read(name) == FISCAL.read(name)
    assert calendar.read("last quarter").words == "last calendar quarter"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Orders last week against the week before", ["last week", "week before last week"]),
        ("MTD vs the same period last year?", ["MTD", "MTD a year ago"]),
        ("last 7 days and the previous period", ["last 7 days", "period before last 7 days"]),
        ("last month vs the prior year", ["last month", "last month a year ago"]),
        ("How did H2 FY26 compare with calendar Q2 2025?", ["H2 FY26", "calendar Q2 2025"]),
        ("in the last week of March 2024", ["March 2024"]),
        ("this month of all months", ["this month"]),
        ("and the same period last year?", []),
        ("may I see the first 3 orders", []),
    ],
)
def test_periods_in_a_question(text, words):
    assert [period.words for period in periods_in(text, FISCAL).values()] == words


def calendars(count):
    chance = random.Random(16)
    edges = [date(2024, 2, 29), date(2024, 3, 31), date(2025, 1, 1), date(2025, 2, 28), date(2023, 12, 31)]
    days = [*edges * 6, *(date(2019, 1, 1) + DAY * chance.randrange(4000) for _ in range(count))]
    return [Calendar(day, chance.randint(1, 12), chance.choice(["monday", "saturday", "sunday"])) for day in days]


def test_units_tile_time_and_start_where_the_company_says():
    for calendar in calendars(60):
        for unit, months in zip(UNITS, (0, 0, 1, 3, 6, 12), strict=True):
            last, this, following = (calendar.read(f"{which} {unit}") for which in ("last", "this", "next"))
            start, end = this.dates
            assert last.dates.end == start <= calendar.today < end == following.dates.start
            assert calendar.before(this).dates == last.dates == calendar.on(start - DAY).read(f"this {unit}").dates
            if months:
                assert start.day == end.day == 1 and (start.month - calendar.fiscal_year_start) % months == 0
                assert (end.year - start.year) * 12 + end.month - start.month == months
                assert (calendar.read(f"this calendar {unit}").dates.start.month - 1) % months == 0
        assert f"{calendar.read('this week').dates.start:%A}".lower() == calendar.week_start


def test_a_period_to_date_is_compared_with_the_same_stretch():
    for calendar in calendars(60):
        for unit in UNITS[1:]:
            so_far, last = calendar.read(f"{unit} to date"), calendar.read(f"last {unit}").dates
            assert so_far.dates == (calendar.read(f"this {unit}").dates.start, calendar.today + DAY)
            before, year_ago = calendar.before(so_far).dates, calendar.year_ago(so_far).dates
            assert last.start == before.start < before.end <= last.end and year_ago.start < year_ago.end
            if unit == "week":
                assert before.last.weekday() == year_ago.last.weekday() == calendar.today.weekday()
            elif calendar.today.day < 28:
                assert before.last.day == year_ago.last.day == calendar.today.day


def test_the_names_that_it_gives_are_read_back():
    for calendar in calendars(40):
        for words in ("last quarter", "this half", "last year", "3 weeks ago", "QTD a year ago", "last 7 days"):
            period = calendar.read(words)
            assert calendar.read(name_for(period)).dates == period.dates
            if "(" in (name := calendar.name(period.dates)):
                assert calendar.read(name.partition("(")[2][:-1]).dates == period.dates
        year = calendar.read("FY2025").dates
        assert year.last.year == 2025
        assert (calendar.read("Q1 FY25").dates.start, calendar.read("H2 FY25").dates.end) == year


def test_offsets_agree_with_the_zone_database_around_each_change():
    chance = random.Random(16)
    zones = [UTC, *map(ZoneInfo, ["America/New_York", "Europe/London", "Australia/Lord_Howe", "Asia/Kathmandu"])]
    for source, target in (chance.sample(zones, 2) for _ in range(8)):
        table = offsets(source, target)
        moments = [since + timedelta(minutes=near) for since, _ in table[:-1] for near in (-1, 0, 61)]
        for moment in (*moments, *(datetime(2000, 1, 1) + DAY * chance.uniform(0, 9000) for _ in range(50))):
            ahead = timedelta(minutes=next(minutes for since, minutes in table if moment >= since))
            assert moment + ahead == moment.replace(tzinfo=source).astimezone(target).replace(tzinfo=None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("January to March 2027", "2027-01-01..2027-04-01"),
        ("from Nov to Feb 2026", "2025-11-01..2026-03-01"),
        ("Q1 2025 through Q2 2025", "2025-01-01..2025-07-01"),
        ("month to date", "month to date"),
        ("March 2026 to January 2026", None),
        ("here to there", None),
    ],
)
def test_a_span_runs_from_one_period_through_another(text, words):
    found = Calendar(today=date(2026, 12, 31)).read_span(text)
    assert (found and found.words) == words
