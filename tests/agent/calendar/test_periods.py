import random
from datetime import date, timedelta

import pytest

from agent.calendar.periods import Period
from agent.calendar.wording import period_name

MAY = date(1998, 5, 1)


@pytest.mark.parametrize(
    ("period", "name"),
    [
        (Period.around(MAY, "year"), "1998"),
        (Period.around(MAY, "quarter"), "April to June 1998"),
        (Period.around(MAY, "week"), "27 April to 3 May 1998"),
        (Period.around(MAY, "day"), "1 May 1998"),
        (Period(start=MAY), "1 May 1998 onwards"),
        (Period(end=MAY), "the time up to 30 April 1998"),
    ],
)
def test_a_period_in_words(period, name):
    assert period_name(period) == name


def test_an_overlap_holds_the_days_that_both_periods_hold():
    chance = random.Random(1)
    days = [MAY + timedelta(days=number) for number in range(10)]

    def held(period):
        return {day for day in days if period.start <= day <= period.last}

    for _ in range(200):
        one, other = (Period.through(*sorted(chance.sample([date.min, *days, date.max], 2))) for _ in range(2))
        both = one.overlap(other)
        assert (held(both) if both else set()) == held(one) & held(other)
