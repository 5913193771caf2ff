import random

import pytest

from agent.core.answer import Answer
from agent.core.errors import SetupError
from bot.demo.slack.reading import buttons_of, text_of
from workers.delivery import outbox
from workers.queue.claim import Claim, LeaseLost

DOWN = Answer.saying("failed", "The model is down.").model_copy(update={"retryable": True})


def only_reply(slack, thread):
    [reply] = slack.replies(thread)
    return text_of(reply)


FAULTS = [{"drop": "after"}, {"drop": "before"}, {"status": 500, "after": True}, {"error": "service_unavailable"}]


@pytest.mark.parametrize("fault", [*FAULTS, {"status": 429}, {"error": "invalid_auth"}], ids=str)
def test_a_failed_post_is_sent_once_and_the_model_is_paid_once(desk, slack, fault):
    slack.fail("chat.postMessage", **fault)
    assert "Answer to orders?" in only_reply(slack, desk.ask("orders?"))
    assert len(desk.agent.questions) == len(desk.audit()) == 1


def test_retry_after_parks_the_thread_and_frees_the_worker(desk, slack):
    slack.fail("chat.postMessage", status=429, retry_after=200)
    slack.ask("orders?")
    desk.step()
    [(_, due)] = desk.client.zrange("askrow:due", 0, -1, withscores=True)
    assert due - slack.called("chat.postMessage")[0].at >= 199
    assert desk.inbox.claim() is None


def test_a_platform_that_cannot_read_back_never_gets_the_answer_twice(desk, slack):
    desk.chat.reads_back = False
    desk.set(mention_seconds=200)
    slack.fail("chat.postMessage", drop="after")
    slack.fail("chat.update", drop="after")
    replies = [text_of(reply) for reply in slack.replies(desk.ask("orders?"))]
    assert sum("Answer to" in reply for reply in replies) == 1
    assert not slack.called("conversations.replies")


@pytest.mark.parametrize("fault", [{"delay": 0}, {"status": 429}, {"drop": "after"}], ids=str)
def test_there_a_slow_answer_is_followed_by_one_mention_that_is_never_tried_again(desk, slack, fault):
    desk.chat.reads_back = False
    desk.set(mention_seconds=200)
    assert len(slack.replies(desk.ask("a quick one"))) == 1
    desk.set(mention_seconds=0)
    desk.agent.gives(desk.agent.table("Many.", rows=30))
    slack.fail("chat.postMessage", when=lambda sent: "replied" in sent["text"], **fault)
    slack.fail("files.getUploadURLExternal", status=500)
    asked = desk.ask("a slow one")
    assert sum("replied" in call.arguments["text"] for call in slack.called("chat.postMessage")) == 1
    assert len(slack.files(asked)) == 1


def test_an_archived_channel_falls_back_to_a_direct_message(desk, slack):
    slack.fail("chat.postMessage", error="is_archived")
    desk.ask("orders?")
    [message] = slack.messages(slack.direct())
    assert "Answer to orders?" in text_of(message)


def test_a_reply_with_nowhere_to_go_is_listed(desk, slack):
    slack.fail("chat.postMessage", error="is_archived", times=2)
    desk.ask("orders?")
    [failure] = desk.stores.failures.all()
    assert "is_archived" in failure.reason


def test_a_short_outage_is_waited_out_in_order(desk, slack):
    desk.set(outage_seconds=200)
    desk.agent.gives(DOWN, DOWN, desk.agent.table("First."), desk.agent.table("Second."))
    asked = slack.ask("one")
    desk.say("two", thread=asked)
    assert [text_of(reply).split("\n")[0] for reply in slack.replies(asked)] == ["First.", "Second."]


def test_a_long_outage_is_named_and_can_be_tried_again(desk, slack):
    desk.set(outage_seconds=0)
    desk.agent.gives(DOWN, desk.agent.table("Back."))
    asked = desk.ask("orders?")
    [reply], [failure] = slack.replies(asked), desk.stores.failures.all()
    assert "The model is down." in text_of(reply) and failure.job.id in text_of(reply)
    assert list(buttons_of(reply)) == ["Try again"]
    desk.press(reply, "Try again")
    assert "Back." in text_of(slack.replies(asked)[1])
    desk.say("only Lyon", thread=asked)
    assert [[turn.answer.text for turn in each.history] for each in desk.agent.questions] == [[], [], ["Back."]]


@pytest.mark.parametrize("failure", [DOWN, SetupError("The key was rejected."), KeyError("a bug")])
def test_a_failure_stays_in_the_thread_for_a_typed_try_again(desk, failure):
    desk.set(outage_seconds=0)
    desk.agent.gives(failure, desk.agent.table("Back."))
    desk.say("try again", thread=desk.ask("orders?"))
    assert [(turn.text, turn.answer.status) for turn in desk.agent.questions[-1].history] == [("orders?", "failed")]


def test_a_setup_error_is_told_and_can_be_tried_again_until_it_is_mended(desk, slack):
    rejected = SetupError("The key was rejected.")
    desk.agent.gives(rejected, rejected, desk.agent.table("Mended."))
    asked = desk.ask("orders?")
    assert "The key was rejected." in only_reply(slack, asked)
    for _ in range(2):
        desk.press(slack.replies(asked)[0], "Try again")
    assert ["Mended." in text_of(reply) for reply in slack.replies(asked)] == [False, False, True]


@pytest.mark.parametrize("dies", [True, False])
def test_a_question_that_kills_or_crashes_gets_an_apology_and_can_be_replayed(desk, slack, dies):
    desk.agent.gives(desk.Died() if dies else KeyError("a stored value"))
    asked = desk.ask("orders?")
    [failure] = desk.stores.failures.all()
    apology = only_reply(slack, asked)
    assert "Sorry" in apology and failure.job.id in apology and "stored value" not in apology + failure.reason
    assert len(desk.agent.questions) == (5 if dies else 1)  # The first two deaths may be a neighbour's doing.

    desk.agent.gives(desk.agent.table("Mended."))
    desk.stores.failures.replay(failure, desk.inbox)
    desk.stores.failures.replay(failure, desk.inbox)
    desk.drain()
    [_, second] = slack.replies(asked)
    assert "Mended." in text_of(second) and not desk.stores.failures.all()
    assert desk.agent.questions[-1].history == ()


@pytest.mark.parametrize("kind", ["mention", "private", "command"])
def test_a_death_before_or_after_any_write_changes_nothing(desk, slack, monkeypatch, kind):
    save, countdown = Claim.save, [0]

    def tick():
        countdown[0] -= 1
        if countdown[0] == 0:
            raise desk.Died

    def mortal_save(*arguments):
        tick()
        save(*arguments)
        tick()

    monkeypatch.setattr(Claim, "save", mortal_save)
    desk.agent.gives(desk.agent.table("The answer.", private=kind == "private"))
    for moment in range(1, 100):
        slack.user, slack.channel = slack.add_user("Ana"), slack.add_channel(f"c{moment}")
        countdown[0] = moment
        slack.command("orders?") if kind == "command" else slack.ask("orders?")
        desk.drain()
        seen = slack.messages() + slack.messages(slack.direct())
        assert sum("The answer." in text_of(message) for message in seen) == 1
        assert len(seen) == (3 if kind == "private" else 2)
        assert len(desk.audit()) == moment
        if countdown[0] > 0:
            break
    assert 8 < moment < 99


def test_a_post_that_was_on_its_way_when_its_process_died_is_given_time_to_appear(desk, slack, monkeypatch):
    monkeypatch.setattr(outbox, "_IN_FLIGHT_SECONDS", 60)
    post, on_its_way = desk.chat.post, []

    def die(*arguments):
        on_its_way.append(arguments)
        raise desk.Died

    monkeypatch.setattr(desk.chat, "post", die)
    asked = slack.ask("orders?")
    desk.step()
    desk.step()
    [arguments] = on_its_way
    post(*arguments)
    monkeypatch.setattr(outbox, "_SETTLE_SECONDS", -60)
    desk.drain()
    assert "Answer to" in only_reply(slack, asked) and len(on_its_way) == 1


def test_a_worker_that_was_presumed_dead_can_write_nothing(desk, slack):
    asked = slack.ask("orders?")
    frozen = desk.inbox.claim()
    desk.drain()
    with pytest.raises(LeaseLost):
        frozen.save("reply in doubt", "1")
    assert desk.inbox.renew([frozen]) == [None]
    frozen.park(0)
    assert not desk.client.exists("askrow:due")
    assert "Answer to" in only_reply(slack, asked)


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_faults_keeps_each_thread_whole_and_in_order(desk, slack, seed):
    rng = random.Random(seed)
    for method in ("chat.postMessage", "conversations.replies", "users.info"):
        for fault in FAULTS:
            slack.fail(method, times=1000, when=lambda arguments: rng.random() < 0.1, **fault)
    threads = {slack.ask("q0"): 1 for _ in range(4)}
    for _ in range(12):
        thread = rng.choice(list(threads))
        slack.say(f"q{threads[thread]}", thread=thread)
        threads[thread] += 1
        if rng.random() < 0.5:
            desk.step()
    desk.drain()
    for thread, count in threads.items():
        leads = [text_of(reply).split("\n")[0] for reply in slack.replies(thread)]
        assert leads == [f"Answer to q{number}" for number in range(count)]
    assert not [key for key in desk.client.scan_iter() if key.split(":")[-2] in ("job", "lane", "lease")]
