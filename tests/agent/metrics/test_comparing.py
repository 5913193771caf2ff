from datetime import date

import pytest

from agent.calendar.calendar import Calendar
from agent.database.rights import Rights
from agent.flows.comparing import Comparison
from agent.metrics.request import Slice

PAID = "CASE WHEN status = 'paid' THEN 1 ELSE 0 END"


def compared(open_shop, formula, during, against, *by, today="2026-03-15", name="it", **more):
    shop = open_shop(metrics={name: {"sql": f"SELECT {formula} FROM orders", "time": "placed_on", **more}})
    calendar = Calendar(date.fromisoformat(today))
    wanted = Slice(by, during=calendar.read(during))
    draft = Comparison(shop.metrics.figure(name, Rights()), wanted, calendar.read(against), calendar).as_wanted()
    return draft, shop.run(draft)


def dates(draft, day):
    return [str(Calendar(date.fromisoformat(day)).read(words).dates) for words in draft.blanks.values()]


@pytest.mark.parametrize(
    ("during", "against", "before", "after"),
    [
        ("month to date", "last month", "2025-04-01 to 2025-04-15", "2025-05-01 to 2025-05-15"),
        ("MTD", "the month before last", "2025-03-01 to 2025-03-15", "2025-05-01 to 2025-05-15"),
        ("this week so far", "last week", "2025-05-05 to 2025-05-08", "2025-05-12 to 2025-05-15"),
        ("QTD", "last quarter", "2025-01-01 to 2025-02-15", "2025-04-01 to 2025-05-15"),
        ("so far this year", "2024", "2024-01-01 to 2024-05-15", "2025-01-01 to 2025-05-15"),
        ("2025", "2024", "2024-01-01 to 2024-05-15", "2025-01-01 to 2025-05-15"),
        ("last month to date", "January 2025", "2025-01-01 to 2025-01-15", "2025-04-01 to 2025-04-15"),
        ("last month", "this month", "2025-05-01 to 2025-05-15", "2025-04-01 to 2025-04-15"),
        ("month to date", "2024", "2024-01-01 to 2024-12-31", "2025-05-01 to 2025-05-15"),
        ("last month", "", "2025-03-01 to 2025-03-31", "2025-04-01 to 2025-04-30"),
    ],
)
def test_a_part_of_a_period_is_set_against_the_same_part_of_its_like(open_shop, during, against, before, after):
    draft, _ = compared(open_shop, "sum(amount)", during, against, today="2025-05-15")
    assert dates(draft, "2025-05-15") == [before, after]


@pytest.mark.parametrize("asked", ["2025-03-15", "2025-03-31", "2025-04-30", "2025-05-15", "2025-12-31"])
@pytest.mark.parametrize(
    ("during", "against", "before", "after"),
    [
        ("this month", "last month", "2026-04-01 to 2026-04-10", "2026-05-01 to 2026-05-10"),
        ("this month", "", "2026-04-01 to 2026-04-10", "2026-05-01 to 2026-05-10"),
        ("month to date", "2024-06-01..2024-07-01", "2024-06-01 to 2024-06-10", "2026-05-01 to 2026-05-10"),
        ("this quarter", "last quarter", "2026-01-01 to 2026-02-10", "2026-04-01 to 2026-05-10"),
        ("this year", "last year", "2025-01-01 to 2025-05-10", "2026-01-01 to 2026-05-10"),
        ("this year", "2024", "2024-01-01 to 2024-05-10", "2026-01-01 to 2026-05-10"),
    ],
)
def test_a_running_period_is_compared_like_for_like_on_a_later_day(open_shop, asked, during, against, before, after):
    draft, _ = compared(open_shop, "sum(amount)", during, against, today=asked)
    assert dates(draft, "2026-05-10") == [before, after]
    assert all(Calendar(draft.today).read(words).moves for words in draft.blanks.values())


def test_on_its_last_day_a_short_month_is_set_against_the_whole_of_a_long_one(open_shop):
    draft, rows = compared(open_shop, "sum(amount)", "this month", "last month", today="2025-02-28")
    assert dates(draft, "2025-02-28") == ["2025-01-01 to 2025-01-31", "2025-02-01 to 2025-02-28"]
    assert rows == [(100, 80, -20, -20)]


@pytest.mark.parametrize(
    ("formula", "paid", "gone"),
    [
        ("sum(amount) - sum(id)", (48, 16), (27, 0)),
        ("round(-(sum(amount) + 2 * count(*)) / 2.0, 1)", (-26, -11), (-16, 0)),
        ("sum(amount) - sum(amount) FILTER (WHERE status = 'open')", (50, 20), (0, 0)),
        ("100 - sum(amount)", (50, 80), (70, None)),
        ("sum(amount) * count(*)", (50, 20), (30, None)),
        ("sum(amount) - max(id)", (48, 16), (27, None)),
    ],
)
def test_a_slice_that_is_gone_fell_to_nothing_if_its_formula_adds_up(open_shop, formula, paid, gone):
    _, rows = compared(open_shop, formula, "March 2025", "February 2025", "status")
    assert {row[0]: row[1:3] for row in rows} == {"paid": paid, "open": gone}


@pytest.mark.parametrize(
    ("name", "formula", "more", "changes", "is_noted"),
    [
        ("paid", f"100.0 * sum({PAID}) / count(*)", {}, (50,), False),
        ("paid_pct", f"1.0 * sum({PAID}) / count(*)", {}, (50,), False),
        ("paid_rate", f"avg({PAID})", {}, (0.5, 100), True),
        ("paid", f"100.0 * sum({PAID}) / count(*)", {"format": "plain"}, (50, 100), False),
        ("basket", "sum(amount) / count(*)", {}, (-20, -50), False),
    ],
)
def test_a_share_of_no_stated_format_changes_by_points_or_says_not(open_shop, name, formula, more, changes, is_noted):
    draft, [row] = compared(open_shop, formula, "March 2025", "February 2025", name=name, **more)
    assert row[2:] == changes
    assert ("change_in_points" in draft.formats) == (len(changes) == 1)
    assert any("not in percentage points" in note for note in draft.metrics.notes) == is_noted
