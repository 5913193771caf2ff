from concurrent.futures import ThreadPoolExecutor

import pytest

from agent.core.answer import Answer, Choice, Draft
from agent.core.errors import SetupError, Unavailable
from agent.core.question import SHOWN_ROWS, Asker, Turn
from bot.demo.local.ports import free_port
from bot.demo.slack.reading import text_of
from workers.chat import Message, Place
from workers.delivery.rate_limits import RateLimits
from workers.intake import Intake
from workers.redis.connection import connect
from workers.redis.durability import durability_warnings
from workers.settings import RedisSettings, WorkerSettings
from workers.store.threads import KEPT_TURNS

PLACE = Place(platform="slack", workspace="T", channel="C", thread="1")
MESSAGE = Message(id="1", place=PLACE, user="U", text="orders?", addressed=True)


def test_a_bucket_is_shared(redis_client):
    with ThreadPoolExecutor(8) as pool:
        waits = list(pool.map(lambda _: RateLimits(redis_client).take("k", 0.01, 10), range(20)))
    assert waits.count(0) == 10


def test_the_longer_pause_stands(redis_client):
    limits = RateLimits(redis_client)
    limits.pause("k", 900)
    limits.pause("k", 1)
    assert limits.take("k", 60, 10) > 600 and limits.wait("k") > 600
    assert limits.take("other", 60, 10) == limits.wait("other") == 0


@pytest.mark.parametrize(
    ("limit", "words"), [("questions_per_minute", "one person in a minute"), ("queue_depth", "too many questions")]
)
def test_a_refusal_goes_ahead_of_the_queue(desk, slack, limit, words):
    desk.set(**{limit: 2})
    threads = [slack.ask(f"question {number}") for number in range(3)]
    desk.step()
    assert words in text_of(slack.replies(threads[2])[0])
    desk.drain()
    desk.ask("another person's", user=slack.add_user("Ben"))
    assert [question.text for question in desk.agent.questions] == ["question 0", "question 1", "another person's"]


def test_the_daily_budget_stops_the_model_but_not_own_sql(desk, slack):
    desk.set(daily_tokens=150)
    replies = [text_of(slack.replies(desk.ask(text))[0]) for text in ("one", "two", "three", "sql SELECT 1")]
    assert ["budget" in reply for reply in replies] == [False, False, True, False]


def test_the_daily_budget_does_not_stop_a_choice_whose_query_is_ready(desk, slack):
    desk.set(daily_tokens=50)
    choices = (Choice(label="Jan", drafts=(Draft(sql="SELECT 1"),)),)
    desk.agent.gives(desk.agent.table("Which?", choices=choices), desk.agent.table("Picked."))
    asked = desk.ask("King's orders?")
    desk.press(slack.replies(asked)[0], "Jan")
    assert "Picked." in text_of(slack.replies(asked)[1])


def test_a_thread_has_one_worker_and_a_busy_thread_starves_no_other(desk, slack):
    busy = slack.ask("a1")
    slack.say("a2", thread=busy)
    slack.ask("b1")
    first, second = desk.inbox.claim(), desk.inbox.claim()
    assert desk.inbox.claim() is None
    second.park(0)
    first.finish()
    desk.drain()
    assert [question.text for question in desk.agent.questions] == ["b1", "a2"]


def test_threads_keep_their_last_turns_and_shown_rows_for_a_while(desk):
    threads = desk.stores.threads
    threads.append("k", Turn(asker=Asker(), text="old", answer=Answer.saying("failed", "")))
    for number in range(KEPT_TURNS):
        threads.append("k", Turn(asker=Asker(), text=str(number), answer=desk.agent.table("", rows=50)))
    history = threads.history("k")
    assert [turn.text for turn in history] == [str(number) for number in range(KEPT_TURNS)]
    assert len(history[0].answer.parts[0].table.rows) == SHOWN_ROWS
    assert 0 < desk.client.ttl("askrow:thread:k") <= 7 * 86_400


def test_intake_says_when_redis_is_down():
    intake = Intake(RedisSettings(url=f"redis://:hunter2@127.0.0.1:{free_port()}"), WorkerSettings())
    assert not intake.ready()
    with pytest.raises(Unavailable, match="ASKROW_REDIS_URL") as raised:
        intake.hear(MESSAGE)
    assert "hunter2" not in str(raised.value)


def test_a_wrong_url_or_password_is_named(redis_url):
    with pytest.raises(SetupError, match="not a Redis URL"):
        connect(RedisSettings(url="localhost:6379"))
    with pytest.raises(SetupError, match="password"):
        Intake(RedisSettings(url=redis_url.replace("@", "x@")), WorkerSettings()).hear(MESSAGE)


def test_a_full_redis_acknowledges_nothing(redis_url, redis_client):
    intake = Intake(RedisSettings(url=redis_url), WorkerSettings())
    redis_client.config_set("maxmemory", 1)
    try:
        assert not intake.ready()
        with pytest.raises(Unavailable, match="full"):
            intake.hear(MESSAGE)
    finally:
        redis_client.config_set("maxmemory", 0)
    assert redis_client.dbsize() == 0


def test_a_redis_that_forgets_on_restart_is_warned_of(redis_client):
    assert "appendonly yes" in durability_warnings(redis_client)[0]
