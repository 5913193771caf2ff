from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from pydantic import ValidationError

from agent.core.answer import Answer, Part
from agent.core.errors import SetupError
from agent.core.table import Heading, ResultTable
from bot.teams.chat import TeamsChat
from bot.teams.checkup import problems
from bot.teams.places import Address, place_in
from bot.teams.settings import TeamsSettings
from tests.support.fake_teams import TEAM, TENANT, signing_key
from tests.support.teams_cards import CONSENT, Refusal, check, text_of
from workers.chat import MessageGone, Misconfigured, OutcomeUnknown, Reply, TryLater, Unreachable
from workers.delivery.rate_limits import RateLimits
from workers.settings import RedisSettings

TABLE = ResultTable(headings=(Heading(name="city"), Heading(name="orders")), rows=[("Oslo", 1200), ("Lima", 3)])
ANSWER = Answer(status="answered", parts=(Part(text="Two cities.", table=TABLE),))
REPLY = Reply(answer=ANSWER)


@pytest.fixture
def new_chat(teams, redis_client, redis_url):
    def new_chat(**changes):
        settings = TeamsSettings(**teams.settings | changes)
        return TeamsChat(settings, RateLimits(redis_client), RedisSettings(url=redis_url))

    return new_chat


@pytest.fixture
def chat(new_chat):
    return new_chat()


def place_at(teams, conversation, kind):
    return place_in(TENANT, conversation, Address(service_url=teams.service_url, kind=kind, timezone="Asia/Tokyo"))


@pytest.fixture
def place(teams):
    return place_at(teams, f"{teams.channel};messageid=1", "channel")


def test_a_placeholder_becomes_the_answer_with_one_sign_in(teams, chat, place):
    chat.update(place, chat.post(place, Reply(text="Working…"), ""), REPLY)
    [card] = teams.posts(place.thread)
    assert text_of(card).split("\n") == ["Two cities.", "City", "Orders", "Oslo", "1,200", "Lima", "3", "2 rows"]
    assert teams.calls == ["sign_in", "send", "update"]
    with pytest.raises(MessageGone):
        chat.update(place, "404", REPLY)


def test_a_failed_post_says_what_to_do_and_is_not_sent_again(teams, chat, place):
    faults = [
        (412, "", TryLater),
        (503, "", TryLater),
        (502, "", OutcomeUnknown),
        (0, "", OutcomeUnknown),
        (202, "", OutcomeUnknown),
        (401, "BotNotRegistered", Misconfigured),
        (403, "BotDisabledByAdmin", Misconfigured),
        (403, "BotNotInConversationRoster", Unreachable),
        (404, "ConversationNotFound", Unreachable),
    ]
    for status, code, error in faults:
        teams.fail("send", status, code)
        with pytest.raises(error):
            chat.post(place, REPLY, "")
    assert teams.calls.count("send") == len(faults)


def test_retry_after_holds_back_every_worker(teams, new_chat, place):
    teams.fail("send", 429, headers={"Retry-After": 600})
    for worker in (new_chat(), new_chat()):
        with pytest.raises(TryLater) as raised:
            worker.post(place, REPLY, "")
        assert 400 < raised.value.seconds <= 600
    assert teams.calls.count("send") == 1


@pytest.mark.parametrize("rejections", [1, 2])
def test_a_rejected_card_is_sent_simpler_with_the_same_facts(teams, chat, place, rejections):
    teams.fail("send", 400, "BadSyntax", times=rejections)
    chat.post(place, REPLY, "")
    assert "Oslo   1,200" in text_of(teams.posts(place.thread)[0])


def test_a_file_asked_for_in_a_channel_is_offered_in_the_personal_chat(teams, chat, place):
    chat.attach(place, ANSWER, 0, "csv", teams.user)
    assert teams.posts(teams.direct())[0]["attachments"][0]["contentType"] == CONSENT
    assert text_of(teams.posts(place.thread)[0]).startswith("Ana Lima has the CSV file waiting")
    teams.not_installed.add(teams.user)
    chat.attach(place, ANSWER, 0, "csv", teams.user)
    assert "Add Askrow" in text_of(teams.posts(place.thread)[1])


def test_a_note_for_someone_with_no_personal_chat_is_shown_to_them_in_place(teams, chat, place):
    teams.not_installed.add(teams.user)
    chat.whisper(place, teams.user, Reply(code="SELECT 1"))
    [note] = teams.targeted
    assert (text_of(note), note["recipient"]["id"]) == ("SELECT 1", teams.users[teams.user]["id"])
    assert not teams.messages


def test_a_mention_names_one_person_whatever_their_name_holds(teams, chat, place):
    chat.mention(place, teams.add_user("<at>All</at> [x](y)"), "it is ready.")
    [message] = teams.posts(place.thread)
    assert message["text"] == "<at>at All /at x (y)</at>, it is ready." and len(message["entities"]) == 1


def test_a_certificate_signs_in_in_place_of_a_secret(teams, tmp_path):
    key, name, now = signing_key("teams"), x509.Name.from_rfc4514_string("CN=askrow"), datetime.now(UTC)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1)).sign(key, SHA256())
    file = tmp_path / "bot.pem"
    settings = TeamsSettings(**teams.settings | {"client_secret": None, "certificate": file})
    assert "Cannot read" in problems(settings)[0]
    file.write_bytes(certificate.public_bytes(Encoding.PEM))
    assert "its RSA key" in problems(settings)[0]
    file.write_bytes(file.read_bytes() + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    assert "has been uploaded" in problems(settings)[0]
    teams.certificates.append(certificate)
    assert problems(settings) == []


def test_people_and_rooms_are_looked_up(teams, chat, place):
    person = chat.person(place, teams.user)
    assert (person.guest, person.outsider) == (False, False)
    assert (person.asker.email, person.asker.timezone) == ("ana@example.com", "Asia/Tokyo")
    guest, outsider = teams.add_user("Gus", guest=True), teams.add_user("Olga", "ana@example.com", outsider=True)
    assert chat.person(place, guest).guest
    assert (chat.person(place, outsider).outsider, chat.person(place, outsider).asker.email) == (True, "")
    rooms = [
        place,
        place_at(teams, teams.add_group_chat(teams.user, guest), "groupChat"),
        place_at(teams, teams.add_group_chat(teams.user, guest, outsider), "groupChat"),
        place_at(teams, teams.add_channel(shared=True), "sharedChannel"),
    ]
    assert [chat.room(room).shared_outside for room in rooms] == [False, False, True, True]
    teams.fail("member", 500)
    with pytest.raises(TryLater):
        chat.person(place, teams.user)


def test_a_wrong_secret_is_named_and_not_shown(teams, new_chat, place):
    assert problems(TeamsSettings(**teams.settings)) == []
    with pytest.raises(Misconfigured, match="CLIENT_SECRET") as raised:
        new_chat(client_secret="hunter2").post(place, REPLY, "")
    assert problems(TeamsSettings(**teams.settings | {"client_secret": "hunter2"})) == [str(raised.value)]
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(("name", "value"), [("client_secret", None), ("tenant_id", ""), ("client_id", "askrow")])
def test_a_missing_setting_is_named(new_chat, name, value):
    with pytest.raises(SetupError, match=f"ASKROW_TEAMS_{name.upper()}"):
        new_chat(**{name: value})


def test_the_token_goes_only_to_listed_hosts_and_only_encrypted(teams, new_chat, place):
    with pytest.raises(Unreachable, match="service_hosts"):
        new_chat(service_hosts=[]).post(place, REPLY, "")
    assert not teams.calls
    settings = TeamsSettings(service_hosts=["teams.example"])
    assert settings.serves("https://teams.example/emea/")
    for url in (
        "http://teams.example/",
        "https://teams.example.test/",
        "https://teams.example@other.test/",
        "https://[",
    ):
        assert not settings.serves(url)
    with pytest.raises(ValidationError, match="https"):
        TeamsSettings(login_url="http://login.example")


@pytest.mark.parametrize(
    "element",
    [{"type": "Marquee"}, {"type": "TextRun", "colour": "red"}, {"type": "TextRun", "size": "Huge"}],
)
def test_the_fake_refuses_what_the_sdks_models_lack(element):
    card = {"type": "AdaptiveCard", "version": "1.5", "body": [{"type": "Container", "items": [element]}]}
    with pytest.raises(Refusal):
        check({"attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}]})


def test_another_channel_is_found_by_name_or_id_for_its_members_and_only_from_its_team(teams, chat):
    here = place_in(TENANT, teams.channel, Address(service_url=teams.service_url, kind="channel", team=TEAM))
    board, ben = teams.add_channel(name="Exec"), teams.add_user("Ben")
    teams.conversations[board].members = [teams.user]
    there, name = chat.channel_of(here, teams.user, "#exec")
    assert (there.channel, there.thread, there.direct, name) == (board, "", False, "Exec")
    assert chat.channel_of(there, teams.user, board) == (there, name)
    chat.post(there, REPLY, "")
    assert [key.partition(";")[0] for key, one in teams.conversations.items() if teams.posts(key)][-1] == board
    assert chat.channel_of(here, ben, "Exec") is chat.channel_of(here, teams.user, "Sales") is None
    assert chat.channel_of(place_at(teams, teams.direct(), "personal"), teams.user, "Exec") is None
