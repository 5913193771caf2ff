"""Threads with several people in them, and failures there, through real bot and worker processes."""

import json
import time

import pytest

from tests.end_to_end.chats import reply_to, shown
from tests.support.scripted_model import Failure, answer, tool

MORE_SETTINGS = "outage_seconds = 0\n"
COUNT = answer("SELECT count(*) AS n FROM orders", "There are {n} orders.")
BY_STATUS = answer("SELECT count(DISTINCT status) AS n FROM orders", "They have {n} statuses.")


def offers_silence(request):
    return "stay_silent" in [each["function"]["name"] for each in request["tools"]]


@pytest.fixture
def thread(chat):
    chat.ben = chat.platform.add_user("Ben Okri")
    chat.model.say(COUNT)
    asked = chat.ask("How many orders are there?")
    reply_to(chat, asked, "orders.")
    return asked


def while_the_model_is_down(chat, act):
    """A rejected key is not tried again, and leaves the model free for the next question."""
    chat.model.say(Failure(401, "bad key"))
    acted = act()
    chat.settle()
    return acted


def test_talk_gets_silence_and_only_its_tokens_are_kept(chat, thread):
    def spent():
        usage = json.loads(chat.run("usage", "--json"))
        counted = sum(row["input_tokens"] + row["output_tokens"] for row in usage["models"])
        [budget] = chat.redis.mget(chat.redis.keys("askrow:tokens:*"))
        assert counted == int(budget) == chat.stack.metric("askrow_model_tokens_total")
        return counted

    chat.settle()
    before = spent()
    chat.model.say(lambda request: time.sleep(0.4) or tool("stay_silent"))
    chat.reply(thread, "shall we go over it at lunch?", user=chat.ben)
    chat.settle()
    assert len(chat.replies(thread)) == 1 and spent() > before
    assert "lunch" not in chat.run("audit", "--json")

    chat.model.say(BY_STATUS)
    chat.reply(thread, "and by status?")
    reply_to(chat, thread, "statuses.")
    assert list(map(offers_silence, chat.model.requests)) == [False, True, True]
    assert "lunch" not in str(chat.model.requests[2])


def test_a_colleagues_follow_up_builds_on_the_answer_with_their_own_rights(chat, thread):
    chat.model.say(BY_STATUS, answer("SELECT max(salary) - max(salary) + 4242 AS n FROM employees", "It is {n}."))
    chat.reply(thread, "and by status?", user=chat.ben)
    reply_to(chat, thread, "statuses.")
    assert "FROM orders" in str(chat.model.requests[1]["messages"][1:])
    pat = chat.platform.add_user("Pat Roll", email="pay@example.com")
    chat.reply(thread, "and the top pay?", user=pat)
    shown(chat, lambda: chat.private(pat), "4,242")
    chat.settle()
    assert "4,242" not in str([*map(chat.text_of, chat.replies(thread))])


def test_a_failure_reaches_the_asker_and_leaves_talk_alone(chat, thread):
    while_the_model_is_down(chat, lambda: chat.reply(thread, "that is a lot", user=chat.ben))
    while_the_model_is_down(chat, lambda: chat.reply(thread, "and by status?"))
    shown(chat, chat.private, "In case your last message")
    assert len(chat.replies(thread)) == 1 and not chat.private(chat.ben)
    chat.model.say(BY_STATUS)
    chat.reply(thread, "try again")
    reply_to(chat, thread, "statuses.")
    sent = str(chat.model.requests[-1])
    assert "and by status?" in sent and "that is a lot" not in sent


@pytest.mark.parametrize("how", ["typed", "pressed"])
def test_try_again(chat, how):
    thread = chat.ask("How many orders are there?")
    chat.settle()
    [failure] = chat.replies(thread)
    chat.model.say(COUNT, BY_STATUS)
    chat.reply(thread, "try again") if how == "typed" else chat.press(failure, "Try again")
    reply_to(chat, thread, "There are")
    chat.reply(thread, "and by status?")
    reply_to(chat, thread, "statuses.")
    for request in chat.model.requests[-2:]:
        sent = str(request["messages"][1:])
        assert (sent.count("How many orders are there?"), "That failed" in sent) == (1, how == "typed")
