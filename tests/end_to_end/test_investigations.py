"""An investigation on both platforms, through the real bot, Redis and workers."""

import threading

import pytest

from tests.end_to_end.chats import reply_to, shown
from tests.support.chaos import children_of
from tests.support.scripted_model import tool

STAFF = "SELECT count(*) AS people FROM employees"
FINANCE = f"{STAFF} JOIN departments USING (department_id) WHERE department_name = 'Finance'"
BEGIN = tool("investigate", plan="I will count the people.", queries=[STAFF])
REPORT = tool(
    "report",
    finding="We are short of people.",
    points=[{"text": "Finance has {people}.", "result": "r2"}],
    check={"sql": "SELECT count(*) AS n, count(*) < 999 AS holds FROM departments", "says": "There are {n} teams."},
    next_questions=["Who joined last?"],
)
FURTHER = tool("query", about="People in Finance", sql=FINANCE)


@pytest.fixture
def release():
    yield (event := threading.Event())
    event.set()


def test_its_progress_becomes_a_report_whose_points_open_to_their_queries(chat, release):
    chat.model.say(BEGIN, FURTHER, lambda request: release.wait(240) and REPORT)
    thread = chat.ask("Why are we slow?")
    assert "I will count the people." in chat.text_of(reply_to(chat, thread, "• People in Finance"))
    release.set()
    report = reply_to(chat, thread, "We are short of people.")
    chat.settle()
    assert len(chat.replies(thread)) == 1 and "SELECT" not in chat.text_of(report) and "edited" not in report
    assert "• Finance has" in chat.text_of(report) and "✓ There are" in chat.text_of(report)
    assert list(chat.buttons_of(report)) == ["Query", "Who joined last?", "Good", "Wrong", "All queries"]

    chat.press(report, "Query")
    opened = chat.text_of(shown(chat, chat.private, "FROM departments"))
    assert FINANCE not in opened
    chat.press(report, "All queries")
    shown(chat, chat.private, FINANCE)

    chat.model.say("Nobody did.")
    chat.press(report, "Who joined last?")
    reply_to(chat, thread, "Nobody did.")
    assert "JOIN departments USING (department_id)" in str(chat.model.requests[-1])


def test_only_its_asker_can_stop_it(chat, release):
    chat.model.say(BEGIN, lambda request: release.wait(240) and REPORT)
    thread = chat.ask("Why are we slow?")
    progress, ben = reply_to(chat, thread, "Investigating"), chat.platform.add_user("Ben", email="ben@example.com")
    chat.press(progress, "Stop", user=ben)
    shown(chat, lambda: chat.private(ben), "Only the person who asked")
    chat.press(progress, "Stop")
    reply_to(chat, thread, "Stopped.")
    chat.settle()
    assert [list(chat.buttons_of(reply)) for reply in chat.replies(thread)] == [[]]


@pytest.mark.parametrize("chat", ["slack"], indirect=True)
def test_a_killed_worker_resumes_from_the_stored_evidence(chat, release):
    chat.model.say(BEGIN, FURTHER, lambda request: release.wait(240) and REPORT, REPORT)
    thread = chat.ask("Why are we slow?")
    chat.wait_for(lambda: len(chat.model.requests) == 3)
    for child in children_of(chat.stack.workers[0]):
        child.kill()
    for lane in chat.redis.zrange("askrow:due", 0, -1):
        chat.redis.zadd("askrow:due", {lane: 0}, xx=True)
    reply_to(chat, thread, "• Finance has")
    chat.settle()
    assert len(chat.model.requests) == 4 and len(chat.replies(thread)) == 1
    assert chat.model.requests[3]["messages"][-1]["content"].count("<result name=") == 2
