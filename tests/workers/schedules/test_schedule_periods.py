from datetime import UTC, date, datetime, timedelta

import pytest

from agent.core.answer import Draft
from bot.demo.slack.reading import text_of
from workers.schedules.periods import dates_in_words, for_any_release

TODAY = date(2026, 12, 25)


def named(*periods, sql="SELECT 1"):
    blanks = {words.replace(" ", "_"): words for words in periods}
    parameters = {f"{name}_{side}": TODAY for name in blanks for side in ("start", "end")}
    return Draft(sql=sql, today=TODAY, periods="named", blanks=blanks, parameters=parameters)


@pytest.mark.parametrize(
    ("draft", "said"),
    [
        (named(), ""),
        (named("last week", "MTD"), "The dates of “last week” and “MTD” move with each run."),
        (named("Q3 FY27"), "The query has fixed dates, which will be the same in every run."),
        (named(sql="SELECT '2026-11-01'"), "The query has fixed dates, which will be the same in every run."),
    ],
)
def test_the_confirmation_says_which_dates_move(draft, said):
    assert " ".join(dates_in_words([draft])) == said


@pytest.mark.parametrize(
    ("draft", "may_move"),
    [
        (named("last week", "last 30 days"), True),
        (named("last week", "week before last week"), False),
        (named("last fiscal quarter"), False),
        (named(sql="SELECT '2026-12-01', '2026-12-25'"), False),
    ],
)
def test_a_worker_of_the_first_release_moves_all_dates_or_none(draft, may_move):
    assert (for_any_release(draft).today is not None) == may_move


@pytest.mark.parametrize(
    ("migrated", "news"),
    [
        (named("last week"), ""),
        (named("last calendar quarter"), "goes on using calendar quarters"),
        (Draft(sql="SELECT '2026-12-01'", today=TODAY, periods="frozen"), "they are now fixed"),
    ],
)
def test_an_old_schedule_is_migrated_and_its_owner_told_once_if_need_be(desk, slack, migrated, news):
    def giving(draft):
        answer = desk.agent.table("Orders.")
        return answer.model_copy(update={"parts": (answer.parts[0].model_copy(update={"query": draft}),)})

    desk.agent.gives(giving(Draft(sql="SELECT '2026-12-01'", today=TODAY)))
    asked = desk.ask("orders by city?")
    desk.say("send this every day at 9", thread=asked)
    desk.press(slack.replies(asked)[-1], "Yes")
    for days in (7, 14):
        desk.agent.gives(giving(migrated))
        desk.stores.schedules.queue_due(desk.inbox, datetime.now(UTC) + timedelta(days=days))
        desk.drain()
    [schedule] = desk.stores.schedules.all()
    assert schedule.drafts == desk.agent.questions[-1].drafts == (for_any_release(migrated),)
    assert [news in text_of(message) for message in slack.messages(slack.direct())] == [True] * bool(news)
