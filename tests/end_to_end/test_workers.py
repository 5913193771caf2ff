"""The real bot, Redis, Celery workers and agent."""

import json
import signal
import threading

import pytest

from agent.core.errors import SetupError
from bot.demo.local.ports import free_port
from bot.demo.slack.reading import text_of
from tests.support.chaos import NO_LIMITS, question, run_chaos, ticket_answer
from tests.support.scripted_model import Failure, answer

MANAGER = (
    "SELECT e.first_name || ' ' || e.last_name AS employee, m.first_name || ' ' || m.last_name AS manager "
    "FROM employees e JOIN employees m ON m.employee_id = e.manager_id WHERE e.last_name = '{}'"
)
SAYS = "The manager of {employee} is {manager}."


def test_a_question_and_its_follow_up_are_answered_counted_and_logged(stack):
    slack, before = stack.slack, stack.metric("askrow_questions_total", outcome="answered")
    stack.model.say(answer(MANAGER.format("Scyara"), SAYS), answer(MANAGER.format("Gruenberg"), SAYS))
    asked = slack.ask("Who is the manager of Scyara?")
    slack.wait_for_reply(asked, "The manager of Ismael Sciarra is Nancy Gruenberg.")
    slack.say("and her manager?", thread=asked)
    slack.wait_for_reply(asked, "The manager of Nancy Gruenberg is")
    stack.wait_until_idle()
    assert len(slack.replies(asked)) == 2 and not slack.refused
    assert stack.metric("askrow_questions_total", outcome="answered") == before + 2
    assert stack.metric("askrow_workers") == 1 and stack.metric("askrow_reply_seconds_count") >= 2

    queued = [line["question"] for line in stack.logs() if line.get("channel") == slack.channel]
    assert len(queued) == 2
    slack.wait_for(lambda: set(queued) <= {line["question"] for line in stack.logs() if line["event"] == "finished"})
    for private in ("Scyara", "Gruenberg", slack.bot_token, "sk-test-key"):
        assert private not in json.dumps(stack.logs())


def test_a_rejected_key_is_named_with_no_secret(stack):
    stack.model.respond = lambda request: Failure(401, "Incorrect API key provided: sk-test-key")
    asked = stack.slack.ask("How many orders are there?")
    stack.wait_until_idle()
    [reply] = stack.slack.replies(asked)
    assert "key" in text_of(reply) and "Reference" in text_of(reply) and "sk-test-key" not in text_of(reply)


def test_stop_ends_a_running_query(stack):
    slack = stack.slack
    asked = slack.ask(
        "sql SELECT count(*) FROM orders a, orders b, orders c WHERE a.order_id + b.order_id > c.order_id"
    )
    slack.wait_for(lambda: stack.client.keys("askrow:lease:*"))
    slack.say("stop", thread=asked)
    stack.wait_until_idle()
    assert [text_of(reply) for reply in slack.replies(asked)] == ["Stopped."]


def held(stack, ticket):
    """Ask, and keep the question in the model until the returned event is set."""
    release, calls = threading.Event(), len(stack.model.requests)
    stack.model.say(lambda request: release.wait(240) and ticket_answer(request))
    asked = stack.slack.ask(question(ticket))
    stack.slack.wait_for(lambda: len(stack.model.requests) > calls)
    return asked, release


def test_running_work_outlasts_a_restart_of_redis_and_then_sigterm(start_stack):
    stack = start_stack(append_only=True, concurrency=1, env={"ASKROW_WORKERS_LEASE_SECONDS": "200"})
    slack, [worker] = stack.slack, stack.workers
    asked, release = held(stack, 1)
    stack.redis.kill()
    release.set()
    assert stack.get("/readyz") is None and stack.get("/healthz")
    slack.wait_for(lambda: "redis_down" in worker.log.read_text())
    stack.redis.start()
    slack.wait_for_reply(asked, "ticket 1")
    assert len(stack.model.requests) == 1

    running, release = held(stack, 2)
    waiting = slack.ask(question(3))
    worker.process.send_signal(signal.SIGTERM)
    slack.wait_for(lambda: "worker_stopping" in worker.log.read_text())
    release.set()
    assert worker.process.wait(120) == 0
    assert "ticket 2" in text_of(slack.replies(running)[0])
    assert not slack.replies(waiting) and stack.metric("askrow_queue_depth") == 1


def test_a_worker_starts_while_the_database_is_down_and_says_so(start_stack):
    down, port = f"postgresql://askrow:hunter2@127.0.0.1:{free_port()}/down", free_port()
    config = '[workers]\noutage_seconds = 0\n[roles.everyone]\nhide = ["employees.salary"]'
    stack = start_stack(down, workers=0, config=config)
    stack.start_worker("--port", str(port))
    stack.slack.wait_for(lambda: "database_down" in [line["event"] for line in stack.logs()])
    assert stack.get("/healthz", port) == ""
    reply = stack.slack.wait_for_reply(stack.slack.ask("How many orders are there?"), "Reference")
    assert "database" in text_of(reply) and "hunter2" not in json.dumps([reply, stack.logs()])


def test_a_rule_that_names_nothing_real_stops_the_worker(start_stack):
    worker = start_stack(config='[roles.everyone]\nhide = ["employees.salery"]', workers=0).start_worker(wait=False)
    with pytest.raises(SetupError, match=r"(?s)exit code 1.*salery"):
        worker.wait_until(lambda: False)


def test_nothing_is_lost_doubled_or_reordered_whatever_dies(start_stack):
    env = NO_LIMITS | {"ASKROW_WORKERS_LEASE_SECONDS": "5", "ASKROW_WORKERS_PLACEHOLDER_SECONDS": "0.2"}
    stack = start_stack(env=env, concurrency=3, append_only=True)
    tally = run_chaos(stack, threads=10, each=5, seed=1, fault_seconds=0.7, think_seconds=0.4)
    assert (tally.questions, tally.cases) == (50, [])
    assert set(+tally.faults) == {"child", "worker", "bot", "Redis", "Slack"}


def test_user_groups_give_roles_and_make_curators(start_stack):
    roles = '[roles.pay]\nmembers = ["@payroll"]\n[roles.everyone]\nhide = ["employees.salary"]\n'
    stack = start_stack(config=f'[teaching]\ncurators = ["@analysts"]\n{roles}')
    for handle in ("analysts", "payroll"):
        stack.slack.add_group(handle, [stack.slack.user])
    stack.slack.say("sql SELECT max(salary) - max(salary) + 4242 FROM employees", channel=stack.slack.direct())
    asked = stack.slack.ask("teach big order means an amount over 500")
    stack.wait_until_idle()
    assert "From now on" in str(stack.slack.replies(asked))
    assert "4,242" in str(stack.slack.messages(stack.slack.direct()))
