"""Slack's payloads through the real Bolt app."""

from contextlib import ExitStack

import httpx
import pytest

from agent.core.errors import SetupError
from bot.demo.slack.reading import text_of
from bot.slack import lookups
from bot.slack.chat import SlackChat
from bot.slack.checkup import problems
from bot.slack.markup import typed
from bot.slack.receiver import SlackReceiver
from bot.slack.settings import SlackSettings
from tests.support.serving import RecordingIntake, serving
from workers.chat import Button, Place, Reply
from workers.delivery.rate_limits import RateLimits


def settings_of(slack, **changes):
    given = {"bot_token": slack.bot_token, "signing_secret": slack.signing_secret, "api_url": slack.api_url}
    return SlackSettings(**given | changes)


@pytest.fixture
def intake(monkeypatch):
    monkeypatch.setattr(lookups, "SECONDS", 30)  # A loaded machine is not a slow Slack.
    return RecordingIntake()


@pytest.fixture
def start(slack, intake):
    with ExitStack() as running:

        def start(**changes):
            url = running.enter_context(serving(intake, SlackReceiver(settings_of(slack, **changes), intake)))
            slack.wait_for_socket() if "app_token" in changes else slack.connect(url)
            return url

        yield start


@pytest.fixture
def url(start):
    return start()


@pytest.fixture
def post(slack, redis_client):
    chat = SlackChat(settings_of(slack), RateLimits(redis_client))

    def post(*buttons, thread=""):
        place = Place(platform="slack", workspace=slack.team, channel=slack.channel, thread=thread)
        return chat.post(place, Reply(text="Pick", buttons=buttons), "marker")

    return post


def test_both_deliveries_of_a_mention_are_the_same_message(slack, intake, url):
    asked = slack.ask("Is R&D > “Sales”?")
    first, second = intake.messages
    assert first == second
    assert (first.id, first.text, first.addressed, first.user) == (asked, 'Is R&D > "Sales"?', True, slack.user)
    assert first.place == Place(platform="slack", workspace=slack.team, channel=slack.channel, thread=asked)


def test_a_colleague_who_is_mentioned_is_named_if_slack_can_say(slack, intake, url):
    ben = slack.add_user("Ben Okri")
    slack.fail("users.info", status=500)
    for _ in range(2):
        slack.say(f"Orders of <@{ben}>?", channel=slack.direct())
    assert [message.text for message in intake.messages] == [f"Orders of @{ben}?", "Orders of @Ben Okri?"]


def test_what_a_tool_posts_in_a_persons_name_is_heard_and_can_be_withdrawn(slack, intake, url):
    asked = slack.say("Orders?", channel=slack.direct(), bot_id="B0TOOL")
    assert [(message.user, message.text) for message in intake.messages] == [(slack.user, "Orders?")]
    slack.delete(asked)
    assert intake.withdrawn == [(intake.messages[0].place, asked)]


def test_slow_lookups_share_one_time_limit(slack, intake, url, monkeypatch):
    monkeypatch.setattr(lookups, "SECONDS", 0.2)
    slack.fail("conversations.open", delay=1)
    others = " ".join(f"<@{slack.add_user(name)}>" for name in ("Ben", "Cy", "Di"))
    assert not slack.command(f"Orders of {others}?", channel=slack.direct()).failure
    assert len(intake.messages) == 1 and not slack.called("users.info")


def test_slacks_check_of_the_address_is_answered(slack, url):
    assert slack.delivery.send("events_api", {"type": "url_verification", "challenge": "c"}).reply == {"challenge": "c"}


def test_a_direct_message_is_addressed_and_answered_in_the_open_conversation(slack, intake, url):
    slack.say("How many?", channel=slack.direct())
    [message] = intake.messages
    assert (message.addressed, message.place.direct, message.place.thread) == (True, True, "")


def test_talk_in_a_thread_is_passed_on_with_whom_it_names(slack, intake, url):
    parent = slack.say("Lunch?")
    slack.say("and in 2024?", thread=parent)
    slack.say("<@U0BEN> look", thread=parent, subtype="thread_broadcast")
    slack.say("<!here> look", thread=parent)
    heard = [(one.addressed, one.mentions_others, one.place.thread) for one in intake.messages]
    assert heard == [(False, False, parent), (False, True, parent), (False, True, parent)]


def test_bots_joins_edits_and_unknown_events_are_acknowledged_and_ignored(slack, intake, url):
    other = slack.add_user("Other app")
    slack.workspace.users[other].bot = True
    slack.say(f"<@{slack.bot_user}> hello", bot_id="B0OTHER", user=other)
    slack.say(f"<@{slack.bot_user}> hello", bot_id="B0FLOW", subtype="bot_message")
    slack.say("joined", channel=slack.direct(), subtype="channel_join")
    slack.edit(slack.say("Lunch?"), "Dinner?")
    slack.delivery.event({"type": "event_callback", "team_id": slack.team, "event": {"type": "app_home_opened"}})
    assert not intake.messages
    assert {attempt.status for attempt in slack.delivery.attempts} == {200}


@pytest.mark.parametrize("with_reply", [False, True])
def test_a_deleted_question_is_withdrawn(slack, intake, url, with_reply):
    asked = slack.ask("How many?")
    if with_reply:
        slack.say("hm", thread=asked)
    slack.delete(asked)
    assert intake.withdrawn == [(intake.messages[0].place, asked)]


def test_a_command_under_any_name_carries_its_response_url(slack, intake, url):
    assert slack.command("sql SELECT ‘a’ &lt; 2", name="/data").status == 200
    [message] = intake.messages
    assert (message.command, message.text, message.place.thread) == (True, "sql SELECT 'a' < 2", "")
    assert "/respond/" in message.place.address


def test_a_command_typed_to_a_colleague_is_answered_in_the_bots_own_conversation(slack, intake, url):
    slack.command("How many?", channel=slack.direct())
    assert not slack.ephemerals()
    slack.command("How many?", channel=slack.direct(slack.add_user("Ben")))
    assert [message.place.channel for message in intake.messages] == [slack.direct()] * 2
    assert "direct messages with me" in text_of(slack.ephemerals()[0])


def test_buttons_that_share_an_action_come_back_with_their_own_values(slack, intake, url, post):
    parent = slack.say("Lunch?")
    buttons = Button(label="A", action="pick:x", value="1"), Button(label="B", action="pick:x")
    message = post(*buttons, thread=parent)
    slack.press(message, "A")
    slack.press(message, "B")
    assert [(one.action, one.value, one.message) for one in intake.presses] == [
        ("pick:x", "1", message),
        ("pick:x", "", message),
    ]
    assert intake.presses[0].place.thread == parent
    assert intake.presses[0].id != intake.presses[1].id


def test_a_text_box_opens_first_and_keeps_what_was_typed_through_an_outage(slack, intake, url, post):
    slack.press(post(Button(label="Wrong", action="wrong", value="7", asks="Why?", prefill="Because")), "Wrong")
    assert not intake.presses
    assert slack.modal()["blocks"][0]["element"]["initial_value"] == "Because"
    intake.down = True
    assert "try again" in str(slack.submit("It counted returns").reply["errors"])
    intake.down = False
    slack.submit("It counted returns")
    [press] = intake.presses
    assert (press.action, press.value, press.text, press.user) == ("wrong", "7", "It counted returns", slack.user)


def test_what_is_not_stored_is_not_acknowledged(slack, intake, url):
    slack.delivery.retry_delays = ()
    intake.down = True
    asked = slack.ask("How many?")
    assert [attempt.status for attempt in slack.delivery.attempts] == [500, 500]
    slack.command("How many?")
    assert "try again" in text_of(slack.ephemerals()[0])
    assert [httpx.get(f"{url}/{probe}").status_code for probe in ("healthz", "readyz")] == [200, 503]
    intake.down = False
    slack.redeliver(asked)
    assert intake.messages[0].id == asked


def test_the_bot_starts_while_slack_is_down_and_loses_nothing(slack, intake, start):
    slack.delivery.retry_delays = ()
    slack.fail("auth.test", status=500, times=2)
    start()
    slack.ask("How many?")
    assert [attempt.status for attempt in slack.delivery.attempts] == [500, 200]


def test_socket_mode_acknowledges_only_what_is_stored_and_opens_no_route(slack, intake, start):
    url = start(app_token=slack.app_token, signing_secret=None)
    slack.ask("How many?")
    assert intake.messages[0].text == "How many?"
    assert httpx.post(f"{url}/slack/events", json={}).status_code == 404
    assert httpx.get(f"{url}/readyz").status_code == 200
    intake.down, slack.delivery.ack_seconds, slack.delivery.retry_delays = True, 0.3, ()
    slack.say("And now?", channel=slack.direct())
    assert slack.delivery.attempts[-1].status == 0


@pytest.mark.parametrize(
    ("timestamp", "body", "status"),
    [
        ("", b"{}", 401),
        ("soon", b"{}", 401),
        ("1", b'{"type": "url_verification", "challenge": "x"}', 401),
        ("1", b"{broken", 400),
        ("1", b"\xff\xfe", 400),
        ("1", b"x" * 1_000_001, 413),
    ],
    ids=["unsigned", "timestamp", "signature", "json", "encoding", "size"],
)
def test_a_request_that_is_not_slacks_is_refused(intake, url, timestamp, body, status):
    headers = {"x-slack-request-timestamp": timestamp, "x-slack-signature": "v0=0", "content-type": "application/json"}
    assert httpx.post(f"{url}/slack/events", content=body, headers=headers).status_code == status


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"bot_token": "xoxb-wrong"}, "SLACK_BOT_TOKEN"),
        ({"bot_token": "xoxb-“wrong”"}, "SLACK_BOT_TOKEN"),
        ({"app_token": "xapp-wrong"}, "SLACK_APP_TOKEN"),
        ({"signing_secret": None}, "SLACK_SIGNING_SECRET"),
    ],
)
def test_a_wrong_setting_is_named_at_start_and_by_the_checkup(slack, intake, changes, named):
    with pytest.raises(SetupError, match=named) as raised:
        SlackReceiver(settings_of(slack, **changes), intake)
    [problem] = problems(settings_of(slack, **changes))
    assert named in problem
    assert "wrong" not in f"{raised.value} {problem}"


def test_the_checkup_finds_missing_scopes_and_groups(slack):
    assert problems(settings_of(slack, app_token=slack.app_token)) == []
    slack.scopes.remove("files:write")
    scopes, groups = problems(settings_of(slack), ["@finance"])
    assert "files:write" in scopes
    assert "@finance" in groups


@pytest.mark.parametrize(
    ("wire", "text"),
    [
        ("<@UBOT>: hello", "hello"),
        ("hey <@UBOT|askrow> count <#C1|sales>", "hey count #sales"),
        ("<http://users.id|users.id> of <mailto:a@b.c|a@b.c>", "users.id of a@b.c"),
        ("<https://x.example/?a=1&amp;b=2>", "https://x.example/?a=1&b=2"),
        ("&amp;lt; and &lt;@U1&gt;", "&lt; and <@U1>"),
        ("a < 5 and b > 3, c <> 2, d <e and f> 1", "a < 5 and b > 3, c <> 2, d <e and f> 1"),
        ("<!subteam^S1|@finance> <!here>", "@finance @here"),
    ],
)
def test_markup_is_read_back_to_what_was_typed(wire, text):
    assert typed(wire, "UBOT", {}) == text
