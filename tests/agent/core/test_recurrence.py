from datetime import UTC, date, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pydantic import ValidationError

from agent.core.recurrence import Recurrence
from workers.schedules.timing import Timing

NOW = datetime(2026, 12, 25, 12, tzinfo=UTC)  # A Friday.
BERLIN = ZoneInfo("Europe/Berlin")
WORKING = (0, 1, 2, 3, 4)


@pytest.mark.parametrize(
    ("fields", "words", "runs"),
    [
        ({"frequency": "week", "weekdays": WORKING}, "every weekday at 09:00", "12-28 09, 12-29 09, 12-30 09"),
        ({"frequency": "day", "times": ["00:00"]}, "every day at 00:00", "12-26 00, 12-27 00, 12-28 00"),
        ({"frequency": "once", "starts": "2027-01-01"}, "once, on Friday 1 January 2027 at 09:00", "01-01 09"),
        (
            {"frequency": "week", "interval": 2, "weekdays": [0]},
            "every 2 weeks on Monday at 09:00",
            "12-28 09, 01-11 09, 01-25 09",
        ),
        (
            {"frequency": "month", "weekdays": WORKING, "positions": [-1]},
            "on the last weekday of every month at 09:00",
            "12-31 09, 01-29 09, 02-26 09",
        ),
        (
            {"frequency": "month", "weekdays": [2], "positions": [1, 3]},
            "on the first and third Wednesday of every month at 09:00",
            "01-06 09, 01-20 09, 02-03 09",
        ),
        (
            {"frequency": "month", "weekdays": [0, 3], "positions": [1]},
            "on the first Monday or Thursday of every month at 09:00",
            "01-04 09, 02-01 09, 03-01 09",
        ),
        ({"frequency": "month", "days": [30]}, "on day 30 of every month at 09:00", "12-30 09, 01-30 09, 02-28 09"),
        (
            {"frequency": "month", "days": [1], "months": [2, 5, 8, 11]},
            "on day 1 in February, May, August and November at 09:00",
            "02-01 09, 05-01 09, 08-01 09",
        ),
        (
            {"frequency": "day", "times": ["09:00", "17:00"], "until": "2026-12-25"},
            "every day at 09:00 and 17:00, until 25 December 2026",
            "12-25 17",
        ),
        (
            {"frequency": "hour", "interval": 6, "times": ["00:00"], "weekdays": [4]},
            "every 6 hours on each Friday",
            "12-25 18, 01-01 00, 01-01 06",
        ),
        ({"frequency": "day", "zone": "America/New_York"}, "every day at 09:00", "12-25 15, 12-26 15, 12-27 15"),
    ],
)
def test_its_words_and_its_runs(fields, words, runs):
    rule = Recurrence.model_validate(fields).anchored(NOW, BERLIN)
    assert str(rule) == words
    assert ", ".join(f"{run.astimezone(BERLIN):%m-%d %H}" for run in islice(rule.runs(NOW, BERLIN), 3)) == runs


@pytest.mark.parametrize(("weekday", "first"), [(0, date(2027, 1, 4)), (5, date(2026, 12, 26))])
def test_another_day_stays_in_the_weeks_that_the_rule_had(weekday, first):
    before = Recurrence(frequency="week", interval=2, weekdays=(2,), starts=date(2026, 12, 23))
    rule = Recurrence(frequency="week", interval=2, weekdays=(weekday,)).in_step_with(before, NOW.date())
    assert next(rule.anchored(NOW, BERLIN).runs(NOW, BERLIN)).date() == first


def test_a_count_becomes_a_last_day():
    rule = Recurrence(frequency="week", weekdays=(0,)).anchored(NOW, BERLIN, count=3)
    assert (rule.until, len(list(rule.runs(NOW, BERLIN)))) == (date(2027, 1, 11), 3)


@given(
    st.fixed_dictionaries(
        {"frequency": st.sampled_from(["hour", "day", "week", "month"]), "interval": st.sampled_from([1, 1, 2, 3, 7])},
        optional={
            "weekdays": st.sets(st.integers(0, 6)).map(sorted),
            "days": st.sets(st.sampled_from([-2, -1, 1, 15, 29, 31]), max_size=2).map(sorted),
            "positions": st.sampled_from([[], [1], [2, 4], [-1]]),
            "months": st.sets(st.integers(1, 12), max_size=2).map(sorted),
        },
    )
)
def test_a_valid_rule_goes_on_the_same_from_wherever_it_is_picked_up(fields):
    try:
        rule = Recurrence.model_validate(fields).anchored(NOW, BERLIN)
    except ValidationError:
        assume(False)
    runs = list(islice(rule.runs(NOW, BERLIN), 4))
    assert len(runs) == 4 and runs[-1] < NOW + timedelta(days=5 * 366)
    assert all(next(rule.runs(one, BERLIN)) == following for one, following in pairwise(runs))
    if timing := Timing.of(rule):
        assert list(islice(timing.recurrence.runs(NOW, BERLIN), 4)) == runs
