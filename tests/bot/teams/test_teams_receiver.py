"""Signed activities through the real Teams SDK."""

import time

import pytest

from agent.core.answer import Answer, Part
from agent.core.table import Heading, ResultTable
from bot.teams.chat import TeamsChat
from bot.teams.places import address_of
from bot.teams.receiver import TeamsReceiver
from bot.teams.settings import TeamsSettings
from tests.support.fake_teams import OTHER_TENANT, TENANT
from tests.support.serving import RecordingIntake, serving
from tests.support.teams_cards import FILE, text_of
from workers.chat import Button, Reply
from workers.delivery.rate_limits import RateLimits
from workers.settings import RedisSettings

TABLE = ResultTable(headings=(Heading(name="city"),), rows=[("Zürich",)])
ANSWER = Answer(status="answered", parts=(Part(text="One city.", table=TABLE),))


@pytest.fixture
def intake(teams, redis_url, monkeypatch):
    monkeypatch.setenv("DANGEROUSLY_ALLOW_UNAUTHENTICATED_REQUESTS", "true")
    intake = RecordingIntake()
    with serving(intake, TeamsReceiver(TeamsSettings(**teams.settings), intake, RedisSettings(url=redis_url))) as url:
        teams.connect(url)
        yield intake


@pytest.fixture
def chat(teams, redis_client, redis_url):
    return TeamsChat(TeamsSettings(**teams.settings), RateLimits(redis_client), RedisSettings(url=redis_url))


def test_a_channel_mention_keeps_its_thread_person_and_time_zone(teams, intake):
    ben = teams.add_user("Ben Okri")
    said = teams.say("is&nbsp;R&amp;D &gt; “Sales” &copy=1?", mention=True, others=[ben])
    [message] = intake.messages
    assert message.text == '@Ben Okri is R&D > "Sales" &copy=1?'
    assert (message.id, message.user, message.addressed, message.mentions_others) == (
        said["id"],
        teams.user,
        True,
        True,
    )
    place = message.place
    assert (place.workspace, place.channel, place.thread) == (TENANT, teams.channel, said["conversation"]["id"])
    assert address_of(place).timezone == "Europe/Lisbon"
    teams.delete(said)
    assert intake.withdrawn == [(place, said["id"])]


def test_a_personal_chat_needs_no_mention_and_a_group_chat_does(teams, intake):
    group = teams.add_group_chat(teams.user)
    teams.say("one", teams.direct())
    teams.say("two", group)
    teams.say("three", group, mention=True)
    assert [(one.text, one.place.direct, one.place.thread) for one in intake.messages] == [
        ("one", True, ""),
        ("three", False, ""),
    ]


def test_adding_the_app_for_oneself_brings_help_and_other_activities_are_ignored(teams, intake):
    for to in (teams.direct(), teams.channel):
        assert teams.deliver(teams.activity("installationUpdate", to, action="add")).status_code == 200
        assert teams.deliver(teams.activity("typing", to)).status_code == 200
    assert [(message.text, message.place.direct) for message in intake.messages] == [("help", True)]


def test_a_token_that_teams_did_not_issue_for_this_activity_is_refused(teams, intake):
    activity = teams.message("How many?", mention=True)
    flaws = [{"key": "forger"}, {"aud": OTHER_TENANT}, {"iss": "someone"}, {"exp": int(time.time()) - 900}]
    for flaw in [*flaws, {"serviceurl": f"{teams.url}/other/"}]:
        assert teams.deliver(activity, teams.token_for(activity, **flaw)).status_code == 401
    assert teams.bot.post("/api/messages", json=activity).status_code == 401
    assert teams.bot.post("/api/messages", content="[broken").status_code == 400
    assert not intake.messages


def test_another_tenant_service_host_or_channel_is_refused(teams, intake):
    activity = teams.message("How many?", mention=True)
    for change in [
        {"channelData": {"tenant": {"id": OTHER_TENANT}}},
        {"channelData": {}, "conversation": {"id": "a:1", "tenantId": OTHER_TENANT}},
        {"channelData": {}, "conversation": {"id": "a:1"}},
        {"serviceUrl": teams.service_url.replace("127.0.0.1", "localhost")},
        {"channelId": "webchat"},
    ]:
        assert teams.deliver(activity | change).status_code == 403
    assert not intake.messages


def test_presses_carry_their_own_text_box_and_nothing_unstored_is_acknowledged(teams, intake, chat):
    said = teams.say("How many?", mention=True)
    buttons = [Button(label=name, action=name.lower(), value="7", asks="Why?") for name in ("Wrong", "Teach")]
    chat.post(intake.messages[0].place, Reply(text="3", buttons=(Button(label="Good", action="good"), *buttons)), "")
    [card] = teams.posts(said["conversation"]["id"])
    assert teams.press(card, "Good").json()["statusCode"] == 200
    teams.press(card, "Teach", text="Like so")
    assert [(one.action, one.value, one.text, one.message) for one in intake.presses] == [
        ("good", "", "", card["id"]),
        ("teach", "7", "Like so", card["id"]),
    ]
    assert intake.presses[0].place == intake.messages[0].place
    intake.down = True
    assert "try again" in teams.press(card, "Good").json()["value"]
    assert teams.deliver(said).status_code == 500
    assert "try again" in teams.posts(said["conversation"]["id"])[-1]["text"]


@pytest.fixture
def offer(teams, intake, chat):
    teams.say("Which cities?", teams.direct())
    chat.attach(intake.messages[0].place, ANSWER, 0, "csv", teams.user)
    return teams.posts(teams.direct())[0]


def test_an_accepted_file_is_uploaded_once(teams, offer):
    assert [teams.accept(offer).status_code for _ in range(2)] == [200, 200]
    assert teams.uploads["result.csv"].decode("utf-8-sig") == "city\r\nZürich\r\n"
    [shown] = teams.posts(teams.direct())
    assert shown["attachments"][0]["contentType"] == FILE


def test_a_file_goes_only_to_its_owner_and_only_to_a_listed_host(teams, offer):
    teams.accept(offer, user=teams.add_user("Ben"))
    teams.accept(offer, url=teams.url.replace("127.0.0.1", "localhost") + "/upload/18/result.csv")
    assert "upload" not in teams.calls
    assert all("Press CSV" in text_of(note) for note in teams.posts(teams.direct()))
    assert len(teams.posts(teams.direct())) == 2
