from datetime import UTC, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workers.schedules.requests import request_in
from workers.schedules.timing import Timing


@pytest.mark.parametrize(
    ("text", "when", "threshold"),
    [
        ("send this every Monday at 9", "every Monday at 09:00", None),
        ("Can you send me that every weekday at 5:30pm please?", "every weekday at 17:30", None),
        ("post it here on Tuesdays and Thursdays at 12am", "every Tuesday and Thursday at 00:00", None),
        ("run this every Monday", "every Monday at 09:00", None),
        ("schedule this for every Friday at 8", "every Friday at 08:00", None),
        ("send this once a week", "every Monday at 09:00", None),
        ("send this every night at 2", "every day at 02:00", None),
        ("tell me if it goes over 7", "every hour", "above 7"),
        ("send this every night at 12", "every day at 00:00", None),
        ("send this every day at 12 midnight", "every day at 00:00", None),
        ("send this every evening at 12", "every day at 00:00", None),
        ("send this every night at 6", "every day at 18:00", None),
        ("send this every Friday afternoon at 3", "every Friday at 15:00", None),
        ("send this at 11 every weekday morning", "every weekday at 11:00", None),
        ("send this weekly on Mon, Wed and Fri at noon", "every Monday, Wednesday and Friday at 12:00", None),
        ("send this every 2nd of the month", "on day 2 of every month at 09:00", None),
        ("send this daily", "every day at 09:00", None),
        ("send this every evening at 7", "every day at 19:00", None),
        ("run this monthly on the last day at 18:00", "on the last day of every month at 18:00", None),
        ("send this on the 15th of every month", "on day 15 of every month at 09:00", None),
        ("tell me when this goes above 100", "every hour", "above 100"),
        ("Alert me if it falls below $1,250.50.", "every hour", "below 1,250.50"),
        ("let me know when that reaches 2k, check every morning", "every day at 09:00", "at least 2,000"),
        ("ping me when this drops to -5%", "every hour", "at most -5"),
    ],
)
def test_requests(text, when, threshold):
    request = request_in(text)
    assert (str(request.timing), request.threshold and str(request.threshold)) == (when, threshold)


@pytest.mark.parametrize(
    "text",
    [
        "send this every other Monday",
        "send this every 2 weeks",
        "send this tomorrow",
        "send this every 2nd month",
        "send this every day of the week",
        "send this every day of the month",
        "send this daily and on Mondays",
        "send this every at 9",
        "send this on the 15th of the month",
        "send this monthly on the 32nd",
        "send this every day at 25",
        "send this every Monday at 9 PST",
        "send this on Monday",
        "send this once on Monday",
        "send this once on Friday at 9",
        "send this every Mon-Fri",
        "send this every morning and evening",
        "send this every hour in the morning",
        "send this every weekday and Saturday",
        "send this monthly on the first Monday",
        "tell me when this goes above 1,5",
        "alert me when this changes by 5",
    ],
)
def test_what_is_not_understood_is_not_guessed(text):
    assert request_in(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "give me that monthly",
        "run that for each country",
        "run that for each month",
        "run this monthly",
        "give me that every month",
        "send me that for every week",
        "every month, how many orders came in?",
        "tell me if that is above 100",
        "Sales every Monday?",
        "tell me if that is more than in 2023",
    ],
)
def test_questions_are_not_requests(text):
    assert request_in(text) is None


@pytest.mark.parametrize(
    ("hour", "after", "runs"),
    [
        (9, "2027-03-13 00:00", ["03-13 14:30", "03-14 13:30"]),
        (2, "2027-03-13 00:00", ["03-13 07:30", "03-14 07:30", "03-15 06:30"]),
        (1, "2027-11-07 00:00", ["11-07 05:30", "11-08 06:30"]),
    ],
)
def test_daylight_saving_neither_skips_nor_doubles_a_run(hour, after, runs):
    moment, found = datetime.fromisoformat(after).replace(tzinfo=UTC), []
    for _ in runs:
        moment = next(Timing(every="day", hour=hour, minute=30).recurrence.runs(moment, ZoneInfo("America/New_York")))
        found.append(f"{moment:%m-%d %H:%M}")
    assert found == runs


@given(
    st.datetimes(datetime(2026, 1, 1), datetime(2030, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(["Australia/Lord_Howe", "America/Santiago", "Asia/Kathmandu", "Pacific/Kiritimati"]),
    st.integers(0, 22),
    st.integers(1, 31),
)
def test_a_monthly_run_comes_once_a_month(moment, zone, hour, day):
    timing = Timing(every="month", day=day, hour=hour)
    first, second = islice(timing.recurrence.runs(moment, ZoneInfo(zone)), 2)
    assert moment < first
    assert timedelta(days=27) < second - first < timedelta(days=32)
