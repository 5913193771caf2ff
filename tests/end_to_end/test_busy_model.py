"""A real worker, and a model that limits or hangs."""

import json
import threading

import pytest

from bot.demo.slack.reading import buttons_of, text_of
from tests.support.scripted_model import Failure, answer

COUNT = answer("SELECT count(*) AS n FROM employees", "There are {n} of them.")


@pytest.fixture
def stack(start_stack):
    return start_stack(config="[workers]\noutage_seconds = 0\n", concurrency=1)


def paces(stack):
    return list(stack.client.scan_iter("askrow:pace:*"))


def test_a_rate_limit_slows_questions_and_fails_none(stack):
    slack, model = stack.slack, stack.model
    model.say(Failure(429, retry_after=600))
    first = slack.ask("How many employees are there?")
    slack.wait_for_reply(first, "waiting its turn")
    second = slack.ask("How many people work here?")
    waiting = slack.wait_for_reply(second, "waiting its turn")
    slack.wait_for_reply(slack.ask("help"), "plain words")  # Neither holds the worker's one slot.
    slack.press(waiting, "Stop")
    slack.wait_for_reply(second, "Stopped.")
    assert len(model.requests) == 1

    # Ten minutes later, the limit strikes again between a query and its repair.
    model.say(answer("SELECT count(nothing) AS n FROM employees"), Failure(429, retry_after=2.1), COUNT)
    stack.client.delete(*paces(stack))
    for lane in stack.client.zrange("askrow:due", 0, -1):
        stack.client.zadd("askrow:due", {lane: 0}, xx=True)
    slack.wait_for_reply(first, "of them.")
    stack.wait_until_idle()
    assert len(model.requests) == 4 and model.requests[2] == model.requests[3]
    assert [len(slack.replies(each)) for each in (first, second)] == [1, 1]
    assert stack.metric("askrow_waits_total", cause="rate_limit") >= 2
    assert stack.metric("askrow_failures_total") == 0


def test_a_model_that_hangs_is_an_outage(start_stack):
    stack, over = start_stack(config="[budget]\nseconds = 2\n[workers]\noutage_seconds = 0.1\n"), threading.Event()
    stack.model.respond = lambda request: over.wait(60) and COUNT
    try:
        for _ in range(10):  # On a busy machine, a cold worker may use up so short a budget before it calls.
            reply = stack.slack.wait_for_reply(stack.slack.ask("How many employees are there?"), "Reference")
            if stack.model.requests and "ran out of time" not in text_of(reply):
                break
    finally:
        over.set()
    assert "did not answer" in text_of(reply) and "Try again" in buttons_of(reply)
    assert "did not answer" in json.dumps(stack.run("failed", "--json"))
