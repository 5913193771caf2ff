"""Features two at a time, in Slack and in Teams, through real bot and worker processes."""

import json
import re
import sqlite3
import threading
from contextlib import closing
from datetime import timedelta

import pytest

from tests.end_to_end.chats import reply_to, shown
from tests.support.scripted_model import answer
from workers.schedules.store import Schedules

COUNT = answer("SELECT count(*) AS n FROM departments", "There are {n} departments.")
MANAGER = (
    "SELECT m.first_name || ' ' || m.last_name AS manager FROM employees e "
    "JOIN employees m ON m.employee_id = e.manager_id WHERE e.last_name = '{}'"
)


@pytest.fixture(autouse=True)
def _nothing_stays_taught_or_scheduled(chat):
    yield
    chat.settle()
    chat.redis.delete("askrow:lessons", "askrow:lessons:revision", "askrow:schedules", "askrow:schedules:due")


def schedule(chat, thread):
    """Confirms a report in this thread, and gives a function that makes it run."""
    chat.reply(thread, "send this every Monday at 9")
    shown(chat, lambda: [*chat.replies(thread), *chat.private()], "Shall I send")
    chat.reply(thread, "ok")
    reply_to(chat, thread, "Scheduled")
    [schedule_id] = chat.redis.zrange("askrow:schedules:due", 0, -1)
    moments = iter(range(1, 100))

    def run():
        for lookup in chat.redis.keys("askrow:lookup:*"):
            chat.redis.delete(lookup)
        chat.redis.zadd("askrow:schedules:due", {schedule_id: next(moments)})
        chat.wait_for(lambda: chat.redis.zscore("askrow:schedules:due", schedule_id) > 100)
        chat.settle()

    return run


def all_text(chat, messages):
    return "\n".join(map(chat.text_of, messages))


def test_a_saved_query_under_a_role(chat):
    reply_to(chat, chat.ask("What is the top pay in Finance?"), "restricted")
    chat.platform.user = chat.platform.add_user("Pat Roll", email="pay@example.com")
    thread = chat.ask("What is the top pay in Finanse?")
    assert "Verified query: pay" in chat.text_of(shown(chat, chat.private, "The top pay in Finance is"))
    chat.settle()
    assert "top pay" not in all_text(chat, chat.replies(thread))
    assert not chat.model.requests


def test_a_schedule_whose_owner_lost_rights(chat):
    user = chat.platform.user = chat.platform.add_user("Pat Roll", email="pay@example.com")
    run = schedule(chat, chat.ask("What is the top pay in Finance?"))
    run()
    assert "The top pay" in chat.text_of(shown(chat, chat.private, "gets this every Monday"))
    chat.change_address(user, "pat@example.com")
    run()
    run()
    told = all_text(chat, chat.private())
    assert (told.count("gets this"), told.count("could not run"), "restricted" in told) == (1, 1, True)
    assert "gets this" not in all_text(chat, chat.in_channel())


def test_a_schedule_whose_owner_left_goes_quiet(chat):
    chat.model.say(COUNT)
    run = schedule(chat, chat.ask("How many departments are there?"))
    posts, failed = len(chat.in_channel()), chat.run("failed", "--json")
    chat.leave(chat.platform.user)
    chat.may_refuse = True
    run()
    run()
    assert (len(chat.in_channel()), chat.run("failed", "--json")) == (posts, failed)
    assert len(chat.private()) <= 1


def test_a_report_of_last_week_a_week_later_and_a_follow_up_under_it(chat):
    def copy_the_bounds(request):
        bounds.extend(re.search(r"last week: >= '(.*)' AND < '(.*)'", request["messages"][-1]["content"]).groups())
        return answer(sql.format(*bounds), "There were {n} orders.")

    sql, bounds = "SELECT count(*) AS n FROM orders WHERE order_date >= '{}' AND order_date < '{}'", []
    chat.model.say(copy_the_bounds, COUNT)
    thread = chat.ask("How many orders were there last week?")
    run = schedule(chat, thread)
    assert "fixed dates" not in all_text(chat, chat.replies(thread))

    [made], week = Schedules(chat.redis).all(), timedelta(days=7)
    [draft] = made.drafts
    earlier = {name: day - week for name, day in draft.parameters.items()}
    assert len(earlier) == 2
    a_week_old = made.model_copy(
        update={"drafts": (draft.model_copy(update={"parameters": earlier, "today": draft.today - week}),)}
    )
    chat.redis.hset("askrow:schedules", made.id, a_week_old.model_dump_json())
    run()
    report = shown(chat, chat.in_channel, "gets this every Monday")
    assert all(bound in chat.text_of(report) for bound in bounds) and "There were" in chat.text_of(report)

    reply_to(chat, chat.ask_under(report, "and departments?"), "There are 8")
    assert "How many orders were there last week?" in str(chat.model.requests[-1])


def test_a_choice_between_people_with_masking_on(chat, company_url):
    with closing(sqlite3.connect(company_url.removeprefix("sqlite:///"))) as company:
        [first] = company.execute("SELECT first_name FROM employees GROUP BY 1 HAVING count(*) = 2").fetchone()

    def with_the_placeholder(request):
        name = re.search(r"Question: When was (.*) hired", request["messages"][-1]["content"])[1]
        return answer(f"SELECT hire_date FROM employees WHERE first_name = '{name}'")

    chat.model.say(with_the_placeholder, COUNT)
    thread = chat.ask(f"When was {first} hired?")
    chat.settle()
    [question] = chat.replies(thread)
    choices = [label for label in chat.buttons_of(question) if first in label]
    assert len(choices) == 2, chat.text_of(question)
    chat.press(question, choices[1])
    reply_to(chat, thread, "1 row")
    chat.reply(thread, "send this every Monday at 9")
    assert f"When was {first} hired?" in chat.text_of(reply_to(chat, thread, "Shall I send"))
    chat.reply(thread, "and how many departments are there?")
    reply_to(chat, thread, "There are 8")
    assert len(chat.model.requests) == 2 and first not in chat.model.sent


def test_a_verified_answer_that_holds_a_name(chat):
    def with_the_placeholder(request):
        name = re.search(r"manager of (\w+)", request["messages"][-1]["content"].rpartition("Question:")[2])[1]
        return answer(MANAGER.format(name), f"The manager of {name} is {{manager}}.")

    chat.platform.user = chat.platform.add_user("Cy Tran", email="cy@example.com")
    chat.model.say(with_the_placeholder, COUNT)
    question = "Who is the manager of Scyara?"
    chat.press(reply_to(chat, chat.ask(question), "Gruenberg"), "Good")
    chat.press(shown(chat, chat.private, "As a curator"), "Verify", text=question)
    shown(chat, chat.private, "Who is the manager of {last_name}?")
    assert "Ismael" not in chat.text_of(reply_to(chat, chat.ask("Who is the manager of Gruenberg?"), "Verified"))
    reply_to(chat, chat.ask("Who is the manager of most people?"), "There are")
    assert "Approved query" in json.dumps(chat.model.requests[-1])
    assert not re.search("(?i)scyara|sciarra|ismael", chat.model.sent)


@pytest.mark.parametrize("chat", ["teams"], indirect=True)
def test_teams_with_a_killed_worker(chat):
    killed = threading.Event()
    chat.model.say(lambda request: killed.wait(120) and COUNT, COUNT)
    thread = chat.ask("How many departments are there?")
    reply_to(chat, thread, "Working on it")
    chat.wait_for(lambda: chat.model.requests)
    [lane] = chat.redis.zrange("askrow:due", 0, -1)
    job = f"askrow:job:{chat.redis.lindex(f'askrow:lane:{lane}', 0)}"
    chat.wait_for(lambda: chat.redis.hexists(job, "reply placeholder"))
    chat.stack.kill(*chat.stack.workers)
    killed.set()
    chat.redis.zadd("askrow:due", {lane: 0})  # The lease runs out.
    chat.stack.start_worker()
    chat.settle()
    [reply] = chat.replies(thread)
    assert "There are 8 departments." in chat.text_of(reply)


@pytest.mark.parametrize("chat", ["teams"], indirect=True)
def test_teams_without_a_personal_chat_says_why_a_button_gave_nothing(chat):
    chat.platform.not_installed.add(chat.platform.user)
    chat.platform.fail("send_to_one", 403)
    chat.may_refuse = True
    thread = chat.ask("sql SELECT count(*) AS n FROM departments")
    chat.press(reply_to(chat, thread, "1 row"), "SQL")
    reply_to(chat, thread, "Add Askrow to your own apps")


@pytest.mark.parametrize("chat", ["teams"], indirect=True)
def test_in_teams_an_alert_mentions_its_owner(chat):
    thread = chat.ask("sql SELECT count(*) AS n FROM departments")
    reply_to(chat, thread, "1 row")
    chat.reply(thread, "tell me when this goes above 3")
    chat.press(reply_to(chat, thread, "Shall I"), "Yes")
    reply_to(chat, thread, "Scheduled")
    [alert] = [each for each in Schedules(chat.redis).all() if each.owner.id == chat.platform.user]
    Schedules(chat.redis).set_state(alert.id, "clear")
    chat.redis.zadd("askrow:schedules:due", {alert.id: 1})
    posted = shown(chat, chat.in_channel, "set an alert")
    chat.settle()
    [mention] = chat.platform.posts(f"{chat.platform.channel};messageid={posted['id']}")
    assert mention["text"] == "<at>Ana Lima</at>, there is news from your alert."
