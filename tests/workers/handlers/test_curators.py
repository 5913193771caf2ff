from dataclasses import replace

import pytest

from agent.core.answer import Answer, Draft, Part
from bot.demo.slack.reading import buttons_of, text_of
from workers.settings import TeachingSettings


@pytest.fixture
def reported(desk, slack):
    """Marks an answer wrong, and gives the message that the curators' channel got."""
    channel = slack.add_channel("curators")
    teaching = TeachingSettings(curators=("cy@example.com",), channels={"slack": channel})
    desk.services = replace(desk.services, teaching=teaching)

    def mark_wrong(message):
        slack.press(message, "Wrong")
        slack.submit("It counts returns")
        desk.drain()
        [report] = slack.messages(channel)
        return report

    return mark_wrong


def test_curators_get_the_question_the_reason_and_the_sql_but_no_rows(desk, slack, reported):
    text = text_of(reported(slack.replies(desk.ask("orders by city?"))[0]))
    assert all(words in text for words in ("orders by city?", "It counts returns", "FROM totals"))
    assert "City 0" not in text


def test_a_private_answer_is_shown_only_to_a_curator_who_asks(desk, slack, reported):
    desk.agent.gives(desk.agent.table("Pay.", private=True))
    desk.ask("pay by city?")
    report = reported(slack.messages(slack.direct())[0])
    assert "pay by city" not in str(report) and "totals" not in str(report)
    ben, cy = slack.add_user("Ben"), slack.add_user("Cy", email="cy@example.com")
    for user in (ben, cy):
        desk.press(report, "Show me", user=user)
    assert "Only curators" in text_of(slack.ephemerals(ben)[0])
    assert all(words in text_of(slack.ephemerals(cy)[0]) for words in ("FROM totals", "It counts returns"))


def test_an_answer_that_is_open_only_in_its_roles_channel_is_private_to_the_curators_channel(desk, slack, reported):
    desk.agent.respond = lambda question, _: desk.agent.table(
        "Pay.", private=question.audience.channel != slack.channel
    )
    report = str(reported(slack.replies(desk.ask("pay by city?"))[0]))
    assert "Show me" in report and "pay by city" not in report and "totals" not in report


def test_a_question_from_a_private_channel_stays_out_of_the_curators_channel(desk, slack, reported):
    asked = desk.ask("layoffs by city?", channel=slack.add_channel("board", private=True))
    assert "layoffs" not in str(reported(slack.replies(asked)[0]))


@pytest.mark.parametrize(
    ("lesson", "terms", "rules"),
    [
        ("GMV = sum of amount", {"gmv": "sum of amount"}, ()),
        ("status = 3 means shipped", {}, ("status = 3 means shipped",)),
    ],
)
def test_a_lesson_is_a_term_or_a_rule(desk, lesson, terms, rules):
    desk.services = replace(desk.services, teaching=TeachingSettings(curators=("ana@example.com",)))
    desk.ask(f"teach {lesson}")
    taught = desk.stores.lessons.read()
    assert (taught.terms, taught.rules) == (terms, rules)


def test_a_private_correction_says_that_it_is_one(desk, slack, reported):
    report, cy = reported(slack.replies(desk.ask("pay by city?"))[0]), slack.add_user("Cy", email="cy@example.com")
    desk.agent.gives(desk.agent.table("Pay.", private=True))
    slack.press(report, "Correct SQL", user=cy)
    slack.submit("SELECT city, pay FROM totals", user=cy)
    desk.drain()
    assert "has a correction from Cy" in text_of(slack.messages(slack.direct())[0])


@pytest.mark.parametrize("query", [None, Draft(sql="SELECT count(*) FROM orders")])
def test_a_reply_in_words_can_be_corrected_but_not_verified(desk, slack, reported, query):
    desk.agent.gives(Answer(status="answered", parts=(Part(text="I counted orders.", query=query),)))
    assert list(buttons_of(reported(slack.replies(desk.ask("how so?"))[0]))) == ["Correct SQL"]


def test_a_curators_question_is_not_taken_for_a_rule(desk):
    desk.services = replace(desk.services, teaching=TeachingSettings(curators=("ana@example.com",)))
    desk.ask("Teach hours by school?")
    assert not desk.stores.lessons.read().rules and len(desk.agent.questions) == 1
