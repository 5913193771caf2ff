import pytest

from agent.core.answer import Answer, Part
from agent.core.table import Heading, ResultTable
from bot.demo.local.ports import free_port
from bot.demo.slack.reading import notified_by, text_of
from bot.slack.chat import SlackChat
from bot.slack.settings import SlackSettings
from workers.chat import MessageGone, Misconfigured, OutcomeUnknown, Place, Reply, TryLater, Unreachable
from workers.delivery.rate_limits import RateLimits

TABLE = ResultTable(headings=(Heading(name="city"), Heading(name="orders")), rows=[("Oslo", 1200), ("Lima", 3)])
ANSWER = Answer(status="answered", parts=(Part(text="Two cities.", table=TABLE, tables=("orders",)),))
REPLY = Reply(answer=ANSWER)


@pytest.fixture
def new_chat(slack, redis_client):
    def new_chat(members=(), url=slack.api_url):
        return SlackChat(SlackSettings(bot_token=slack.bot_token, api_url=url), RateLimits(redis_client), members)

    return new_chat


@pytest.fixture
def chat(new_chat):
    return new_chat()


@pytest.fixture
def place(slack):
    thread = slack.say("Which cities?", wait=False)
    return Place(platform="slack", workspace=slack.team, channel=slack.channel, thread=thread)


def test_a_post_names_only_whom_it_is_about_and_unfurls_nothing(slack, chat, place):
    chat.post(place, Reply(about=slack.user, text="asked: <!channel> @here <https://x.example|bank>"), "m")
    [message] = slack.replies(place.thread)
    assert notified_by(message) == {slack.user}
    assert "<!channel> @here <https://x.example|bank>" in text_of(message)
    sent = slack.called("chat.postMessage")[0].arguments
    assert (sent["unfurl_links"], sent["unfurl_media"], sent["parse"]) == (False, False, "none")


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ({"error": "service_unavailable"}, TryLater),
        ({"error": "ratelimited"}, TryLater),
        ({"error": "internal_error"}, OutcomeUnknown),
        ({"status": 500}, OutcomeUnknown),
        ({"drop": "before"}, OutcomeUnknown),
        ({"error": "is_archived"}, Unreachable),
        ({"error": "restricted_action_thread_locked"}, Unreachable),
        ({"error": "token_revoked"}, Misconfigured),
        ({"error": "missing_scope"}, Misconfigured),
    ],
)
def test_a_failed_post_says_what_to_do_and_is_not_sent_again(slack, chat, place, fault, error):
    slack.fail("chat.postMessage", **fault)
    with pytest.raises(error):
        chat.post(place, REPLY, "m")
    assert len(slack.called("chat.postMessage")) == 1


def test_a_refused_connection_leaves_no_doubt(new_chat, place):
    with pytest.raises(TryLater):
        new_chat(url=f"http://127.0.0.1:{free_port()}/").post(place, REPLY, "m")


@pytest.mark.parametrize("threaded", [True, False])
def test_a_post_whose_answer_was_lost_is_found(slack, chat, place, threaded):
    place = place if threaded else place.model_copy(update={"thread": ""})
    chat.post(place, REPLY, "other")
    slack.fail("chat.postMessage", drop="after")
    with pytest.raises(OutcomeUnknown):
        chat.post(place, REPLY, "mine")
    posted = slack.messages()[-1]["ts"]
    with slack.workspace.lock:
        for _ in range(210):
            slack.workspace.add(slack.channel, slack.user, {"text": "chatter"}, place.thread)
    assert chat.find(place, "mine") == posted
    assert chat.find(place, "never sent") is None


def test_retry_after_holds_back_every_worker_in_that_channel_only(slack, new_chat, place):
    slack.fail("chat.postMessage", status=429, retry_after=600)
    for worker in (new_chat(), new_chat()):
        with pytest.raises(TryLater) as raised:
            worker.post(place, REPLY, "m")
        assert 400 < raised.value.seconds <= 600
        assert not worker.reserve_update(place)
    assert len(slack.called("chat.postMessage")) == 1
    assert new_chat().post(place.model_copy(update={"channel": slack.add_channel("other"), "thread": ""}), REPLY, "m")


def test_placeholders_are_rationed_across_workers_but_posts_are_not(new_chat, place):
    workers = new_chat(), new_chat()
    assert 10 <= sum(workers[turn % 2].reserve_update(place) for turn in range(100)) < 40
    workers[0].update(place, workers[1].post(place, Reply(text="Working…"), "m"), REPLY)


@pytest.mark.parametrize("rejections", [1, 2])
def test_a_rejected_update_is_sent_simpler_with_the_same_facts(slack, chat, place, rejections):
    message = chat.post(place, Reply(text="Working…"), "m")
    slack.fail("chat.update", error="invalid_blocks", times=rejections)
    chat.update(place, message, REPLY)
    [shown] = slack.replies(place.thread)
    table = "City  Orders\n----  ------\nOslo   1,200\nLima       3"
    assert text_of(shown) == f"Two cities.\n{table}\nFrom orders · 2 rows"


def test_rejected_metadata_costs_only_the_metadata(slack, chat, place):
    chat.post(place, REPLY, "m" * 5000)
    assert "table" in [block["type"] for block in slack.replies(place.thread)[0]["blocks"]]


def test_an_update_is_safe_to_repeat_unless_the_message_is_gone(slack, chat, place):
    message = chat.post(place, REPLY, "m")
    slack.fail("chat.update", drop="after")
    with pytest.raises(TryLater):
        chat.update(place, message, REPLY)
    with pytest.raises(MessageGone):
        chat.update(place, "1.000001", REPLY)


def test_a_csv_is_shared_in_the_thread_and_a_failed_upload_can_be_repeated(slack, chat, place):
    slack.fail("upload", status=500)
    with pytest.raises(TryLater):
        chat.attach(place, ANSWER, 0, "csv", slack.user)
    chat.attach(place, ANSWER, 0, "csv", slack.user)
    [file] = slack.files(place.thread)
    assert (file.name, file.content.decode("utf-8-sig")) == ("orders.csv", "city,orders\r\nOslo,1200\r\nLima,3\r\n")
    slack.fail("files.getUploadURLExternal", error="file_uploads_disabled")
    with pytest.raises(Unreachable, match="file_uploads_disabled"):
        chat.attach(place, ANSWER, 0, "csv", slack.user)


def test_a_whisper_outlives_its_response_url(slack, chat, place):
    chat.post(place, REPLY, "m")
    chat.whisper(place.model_copy(update={"address": f"{slack.url}/respond/expired"}), slack.user, Reply(code="SELECT"))
    assert [text_of(note) for note in slack.ephemerals()] == ["SELECT"]


def test_people_and_rooms_are_looked_up(slack, new_chat, place):
    ana = slack.add_user("Ana", email="ana@example.com", time_zone="Asia/Tokyo")
    finance, _, _ = (slack.add_group(*group) for group in [("finance", [ana]), ("hr", [ana]), ("sales", [])])
    chat = new_chat([finance, "@HR", "@sales", "ben@example.com", slack.user])
    person = chat.person(place, ana)
    assert (person.guest, person.outsider) == (False, False)
    assert (person.asker.email, person.asker.timezone) == ("ana@example.com", "Asia/Tokyo")
    assert person.asker.groups == (finance, "@HR")
    assert chat.person(place, slack.add_user("Gus", guest=True)).guest
    assert chat.person(place, slack.add_user("Olga", outsider=True)).outsider
    assert len(slack.called("usergroups.list")) == 1
    assert not chat.room(place).shared_outside
    assert chat.room(place.model_copy(update={"channel": slack.add_channel("partners", shared=True)})).shared_outside


@pytest.mark.parametrize("method", ["users.info", "usergroups.list"])
def test_a_failed_lookup_is_an_error_and_is_not_remembered(slack, new_chat, place, method):
    chat = new_chat([slack.add_group("contractors", [slack.user])])
    slack.fail(method, status=500)
    with pytest.raises(TryLater):
        chat.person(place, slack.user)
    assert chat.person(place, slack.user).asker.groups


def test_an_organisations_token_finds_people_groups_and_channels_in_its_workspaces(slack, new_chat, place):
    slack.workspace.organisation_wide = True
    slack.add_group("finance", [slack.user])
    chat = new_chat(["@finance"])
    person = chat.person(place, slack.user)
    assert (person.outsider, person.asker.groups) == (False, ("@finance",))
    assert chat.person(place, slack.add_user("Olga", outsider=True)).outsider
    assert chat.channel_of(place, slack.user, "#data")[0].channel == slack.channel
    slack.add_group("finance", [])
    with pytest.raises(Misconfigured, match="by its id"):
        new_chat(["@finance"]).person(place, slack.user)
