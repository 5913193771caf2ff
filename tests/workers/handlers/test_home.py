"""Slack's App Home."""

from agent.core.errors import Refused
from bot.demo.slack.reading import actions_of, buttons_of, text_of
from workers.chat import Button, Reply
from workers.handlers import home, routes


def opened(desk, **who):
    desk.slack.open_app(**who)
    desk.drain()
    return desk.slack.home(**who)


def test_it_shows_help_and_a_suggestion_is_answered_in_direct_messages(desk, slack):
    page = opened(desk)
    assert "plain words" in text_of(page)
    assert desk.audit() == []
    slack.press_at_home("How many orders are there?")
    desk.drain()
    assert "Answer to How many orders are there?" in text_of(slack.messages(slack.direct())[-1])
    assert not slack.refused


def test_someone_who_is_not_served_reads_why_on_the_page_alone(desk, slack):
    guest = slack.add_user("Gus", guest=True)
    page = opened(desk, user=guest)
    assert "access.guests" in text_of(page)
    assert not buttons_of(page)
    assert not slack.ephemerals(guest)


def test_the_page_is_drawn_anew_after_a_press_and_says_what_did_not_fit(desk, slack, monkeypatch):
    items = [f"item {number}" for number in range(40)]

    def panel(work):
        return [
            Reply(text=item, code="SELECT 1", buttons=(Button(label="Done", action="done", value=item),))
            for item in items
        ]

    monkeypatch.setattr(home, "PANELS", (panel,))
    monkeypatch.setitem(routes.BUTTONS, "done", lambda work, press: items.remove(press.value))
    page = opened(desk)
    assert text_of(page).endswith("15 more did not fit on this page.")
    second = list(actions_of(page))[1]
    slack.press_at_home(f"{second['block_id']}/{second['action_id']}")
    desk.drain()
    assert [action["value"] for action in actions_of(slack.home())][:2] == ["item 0", "item 2"]
    assert not slack.refused


def test_a_button_that_someone_else_got_to_first_leaves_the_page(desk, slack, monkeypatch):
    waiting = [Reply(text="An item", buttons=(Button(label="Done", action="done", value="1"),))]

    def gone(work, press):
        raise Refused("That has been dealt with.")

    monkeypatch.setattr(home, "PANELS", (lambda work: [Reply(text="Queue"), *waiting],))
    monkeypatch.setitem(routes.BUTTONS, "done", gone)
    assert buttons_of(opened(desk))
    waiting.clear()
    slack.press_at_home("Done")
    desk.drain()
    assert not buttons_of(slack.home())
    assert [text_of(note) for note in slack.ephemerals(slack.user)] == ["That has been dealt with."]
