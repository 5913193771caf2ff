import json

import pytest

from agent.core.answer import Choice
from bot.demo.slack.reading import buttons_of, text_of
from workers.chat import Place, Press


def test_a_private_answer_with_its_choices_and_files_goes_to_the_asker(desk, slack):
    desk.agent.gives(desk.agent.table("Secret.", rows=30, private=True, choices=(Choice(label="Secret pick"),)))
    asked = desk.ask("salaries?")
    [note] = slack.replies(asked)
    assert "direct message" in text_of(note) and not buttons_of(note)
    in_channel = json.dumps(slack.messages())
    assert not any(secret in in_channel for secret in ("Secret", "City", "SELECT", "files"))
    answer, file = slack.messages(slack.direct())
    assert "Secret." in text_of(answer) and "files" in file
    assert desk.agent.questions[0].audience.channel == slack.channel and desk.audit()[0].private

    desk.say("only Lyon", channel=slack.direct())
    assert [turn.text for turn in desk.agent.questions[1].history] == ["salaries?"]
    desk.press(answer, "SQL")
    assert "SELECT" in text_of(slack.ephemerals()[0])


def test_a_private_answer_is_never_posted_openly_as_a_fallback(desk, slack):
    desk.agent.gives(desk.agent.table("Secret.", private=True))
    slack.fail("conversations.open", error="messages_tab_disabled", times=9)
    [note] = slack.replies(desk.ask("salaries?"))
    assert "can't message you" in text_of(note) and "Secret" not in json.dumps(slack.messages())


@pytest.mark.parametrize("action", ["good", "wrong", "sql", "csv", "chart", "choose", "retry"])
@pytest.mark.parametrize(("private", "own"), [(True, False), (True, True), (False, False)])
def test_a_press_from_the_wrong_person_or_place_is_refused(desk, slack, action, private, own):
    desk.agent.gives(desk.agent.table("Secret.", private=private, choices=(Choice(label="Pick"),)))
    desk.ask("salaries?")
    user = slack.user if own else slack.add_user("Ben")
    channel = slack.channel if private else slack.add_channel("elsewhere")
    place = Place(platform="slack", workspace=slack.team, channel=channel)
    desk.intake.press(Press(id="1", place=place, user=user, message="", action=action, value=f"{desk.audit()[0].id}:0"))
    desk.drain()
    assert (desk.audit()[-1].outcome, len(desk.agent.questions), slack.files()) == ("refused", 1, [])
    assert "the person who asked" in text_of(slack.ephemerals(user)[0])


@pytest.mark.parametrize("setting", ["guests", "outsiders", "shared_channels"])
def test_strangers_get_nothing_unless_allowed(desk, slack, setting):
    user = slack.add_user("Gus", guest=setting == "guests", outsider=setting == "outsiders")
    channel = slack.add_channel("partners", shared=setting == "shared_channels")
    asked = desk.ask("orders?", user=user, channel=channel)
    desk.say("why not", user=user, thread=asked)
    [refusal] = slack.replies(asked)
    assert f"access.{setting}" in text_of(refusal) and not desk.agent.questions
    assert desk.audit()[0].outcome == "refused"
    desk.allow(**{setting: True})
    assert "Answer to" in text_of(slack.replies(desk.ask("orders?", user=user, channel=channel))[0])


def test_a_guest_cannot_press_or_get_suggestions(desk, slack):
    guest = slack.add_user("Gus", guest=True)
    desk.press(slack.replies(desk.ask("orders?"))[0], "CSV", user=guest)
    slack.command("help", user=guest)
    desk.drain()
    assert ["access.guests" in text_of(note) for note in slack.ephemerals(guest)] == [True, True]
    assert not slack.files()


@pytest.mark.parametrize("method", ["users.info", "conversations.info"])
@pytest.mark.parametrize("fault", [{"status": 500}, {"error": "missing_scope"}, {"error": "user_not_found"}], ids=str)
def test_a_failed_lookup_means_no(desk, slack, method, fault):
    desk.set(outage_seconds=0)
    slack.fail(method, times=99, **fault)
    [reply] = slack.replies(desk.ask("orders?"))
    assert "couldn't check" in text_of(reply) and not desk.agent.questions
