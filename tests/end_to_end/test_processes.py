"""Questions that share a real worker's process with one that hangs, dies or grows."""

import json

import psutil
import pytest

from bot.demo.local.ports import free_port
from bot.demo.slack.reading import text_of
from tests.support.chaos import NO_LIMITS, question, ticket_answer
from tests.support.stack import Stack

NEIGHBOURS = 3


@pytest.fixture(scope="module")
def _running(tmp_path_factory, company_url, _no_real_accounts):
    env = NO_LIMITS | {"WITH_MISHAPS": "1", "ASKROW_WORKERS_LEASE_SECONDS": "4", "ASKROW_EMBEDDINGS": "local"}
    with Stack(tmp_path_factory.mktemp("mishaps"), company_url, env=env, workers=0, concurrency=8) as stack:
        stack.probe = free_port()
        stack.start_worker("--port", str(stack.probe))
        yield stack


@pytest.fixture
def stack(_running):
    for name in ("release", "happened"):
        (_running.folder / name).unlink(missing_ok=True)
    (_running.folder / "tries.jsonl").write_text("")
    yield _running
    finish(_running)
    if failed(_running):
        _running.run("failed", "--drop", "all")


def lines(stack, name):
    return [json.loads(line) for line in (stack.folder / name).read_text().split("\n")[:-1]]


def tries(stack, word):
    """The process of each try at a question that begins so."""
    return [pid for text, pid in lines(stack, "tries.jsonl") if text.startswith(word)]


def ask(stack, text):
    return stack.slack.ask(text, channel=stack.slack.add_channel(f"c{len(stack.slack.delivery.attempts)}"))


def neighbours(stack, count=NEIGHBOURS):
    asked = [ask(stack, f"wait {number}") for number in range(count)]
    stack.slack.wait_for(lambda: len(tries(stack, "wait")) == min(count, 8))
    return asked


def finish(stack):
    (stack.folder / "release").touch()
    stack.wait_until_idle()


def failed(stack):
    return stack.client.exists("askrow:failed") and stack.run("failed", "--json")


def assert_answered_once(stack, asked):
    said = [[text_of(reply).splitlines()[0] for reply in stack.slack.replies(thread)] for thread in asked]
    assert said == [[f"Done: wait {number}"] for number in range(len(asked))]


def replaced(stack, cause):
    return [line["child"] for line in stack.logs() if line["event"] == "process_replaced" and line["cause"] == cause]


def test_one_process_holds_many_questions_and_a_full_worker_takes_no_more(stack):
    asked = neighbours(stack, 10)
    stack.slack.wait_for(lambda: stack.client.llen("askrow:wake") >= 2)
    assert len(stack.client.keys("askrow:lease:*")) == 8 and len(set(tries(stack, "wait"))) == 1
    finish(stack)
    assert_answered_once(stack, asked)


def test_the_question_that_kills_is_found_and_its_neighbours_are_not_blamed(stack):
    asked = neighbours(stack)
    culprit = ask(stack, "segfault now")
    stack.slack.wait_for(lambda: len(tries(stack, "segfault")) > 1)
    finish(stack)
    assert_answered_once(stack, asked)
    [apology] = stack.slack.replies(culprit)
    assert "Sorry" in text_of(apology) and "segfault now" in failed(stack) and "wait" not in failed(stack)
    first, *_ = deaths = tries(stack, "segfault")
    assert tries(stack, "wait").count(first) == NEIGHBOURS and not set(deaths[-3:]) & set(tries(stack, "wait"))


@pytest.mark.parametrize("mishap", ["exhaust", "freeze"])
def test_a_process_that_is_killed_or_frozen_loses_nothing(stack, mishap):
    asked = neighbours(stack)
    culprit = ask(stack, f"{mishap} once")
    stack.slack.wait_for_reply(culprit, "Done")
    assert stack.get("/healthz", stack.probe) == ""
    finish(stack)
    assert_answered_once(stack, asked)
    assert not failed(stack) and not psutil.pid_exists(tries(stack, mishap)[0])


@pytest.mark.parametrize(("mishap", "cause"), [("block", "stuck"), ("grow", "memory")])
def test_a_stuck_or_large_process_finishes_its_other_questions_and_is_replaced(stack, mishap, cause):
    slack, asked = stack.slack, neighbours(stack)
    culprit = slack.ask(f"{mishap} now")
    [pid] = slack.wait_for(lambda: tries(stack, mishap))
    if mishap == "block":
        slack.say("stop", thread=culprit)
        slack.wait_for_reply(culprit, "Stopped.")
    slack.wait_for(lambda: pid in replaced(stack, cause))
    asked.append(ask(stack, f"wait {NEIGHBOURS}"))
    slack.wait_for(lambda: len(tries(stack, "wait")) > NEIGHBOURS)
    finish(stack)
    assert_answered_once(stack, asked)
    assert [each == pid for each in tries(stack, "wait")] == [True] * NEIGHBOURS + [False]
    slack.wait_for(lambda: not psutil.pid_exists(pid))


def test_only_the_supervisor_forks_and_it_has_used_no_client_or_thread(stack):
    stack.model.say(ticket_answer)
    stack.slack.wait_for_reply(stack.slack.ask(question(1)), "ticket 1")
    forks = lines(stack, "forks.jsonl")
    assert len(forks) >= 3 and forks == [[stack.workers[0].process.pid, 1, []]] * len(forks)
