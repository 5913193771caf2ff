from dataclasses import replace

import pytest

from bot.playground.slack.reading import text_of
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
    assert "FROM totals" in text_of(slack.ephemerals(cy)[0])
