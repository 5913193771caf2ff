from datetime import date

import pytest

from agent.database.rights import Rights
from agent.flows.comparing import Comparison
from agent.metrics.request import Slice


@pytest.mark.parametrize("day", [15, 30, 31])
def test_a_running_month_is_compared_like_for_like_on_a_later_day(open_shop, day):
    shop = open_shop(metrics={"sold": {"sql": "SELECT sum(amount) FROM orders", "time": "placed_on"}})
    calendar = shop.calendar.on(date(2026, 3, day))
    figure, wanted = shop.metrics.figure("sold", Rights()), Slice(during=calendar.read("this month"))
    draft = Comparison(figure, wanted, calendar.read("last month"), calendar).as_wanted()
    later = calendar.on(date(2026, 5, 10))
    assert [tuple(later.read(words).dates) for words in draft.blanks.values()] == [
        (date(2026, 4, 1), date(2026, 4, 11)),
        (date(2026, 5, 1), date(2026, 5, 11)),
    ]
