import re
from datetime import date

import pytest

from agent.core.answer import Draft
from agent.core.question import Question
from agent.flows.context import RunContext
from agent.saved.rerun import as_of_today

MONDAY, WEDNESDAY_AFTER_NEXT = date(2024, 3, 4), date(2024, 3, 13)
COUNT = "SELECT count(*) AS n FROM orders WHERE "


@pytest.fixture
def later(converse):
    ctx = RunContext(Question(text="report"), converse().agent)
    ctx.today = WEDNESDAY_AFTER_NEXT
    return lambda **draft: as_of_today(Draft(today=MONDAY, **draft), ctx.asking, ctx.resources.databases)


@pytest.mark.parametrize(
    ("periods", "condition", "then", "now"),
    [
        (["last week"], "order_date >= '{}' AND order_date < '{}'", "02-26 03-04", "03-04 03-11"),
        (["last week"], "order_date BETWEEN '{}' AND '{} 23:59:59'", "02-26 03-03", "03-04 03-10"),
        (["last week"], "date('{}') <= order_date AND date('{}') > order_date", "02-26 03-04", "03-04 03-11"),
        (["this week"], "order_date >= '{}' AND order_date <= '{}'", "03-04 03-04", "03-11 03-13"),
        (["yesterday"], "order_date = '{}'", "03-03", "03-12"),
        (["last month"], "order_date >= '{}' AND order_date < '{}'", "02-01 03-01", "02-01 03-01"),
        ([], "order_date >= date('{}', '-30 days')", "03-04", "03-13"),
        (["this week"], "order_date >= date('{}', '-30 days')", "03-04", "03-04"),
        ([], "order_date >= '{}' AND order_date < '{}'", "01-01 03-04", "01-01 03-04"),
        (
            ["last week", "yesterday"],
            "(order_date >= '{}' AND order_date < '{}') OR (order_date >= '{}' AND order_date < '{}')",
            "02-26 03-04 03-03 03-04",
            "03-04 03-11 03-12 03-13",
        ),
    ],
)
def test_the_dates_that_the_first_release_wrote_out_move_where_that_is_certain(later, periods, condition, then, now):
    def sql(days):
        return COUNT + condition.format(*(f"2024-{day}" for day in days.split()))

    moved = later(sql=sql(then), blanks={f"period{at}": typed for at, typed in enumerate(periods)})
    assert re.sub(r":([a-z_]+)", lambda name: f"'{moved.parameters[name[1]]}'", moved.sql) == sql(now)


def test_a_sentence_about_the_first_dates_is_dropped(later):
    sql = COUNT + "order_date >= '2024-02-26' AND order_date < '2024-03-04'"
    assert later(sql=sql, blanks={"period1": "last week"}, says="{n} orders from 26 February.").says == ""


def test_a_saved_query_moves_its_period_and_nothing_else(later):
    sql = COUNT + "order_date >= :p_start AND order_date < :p_end AND order_date <> '2024-03-04'"
    moved = later(
        sql=sql, verified="it", blanks={"p": "last week"}, parameters={"p_start": date(2024, 2, 26), "p_end": MONDAY}
    )
    assert (moved.sql, moved.parameters) == (sql, {"p_start": MONDAY, "p_end": date(2024, 3, 11)})
