"""The same conversations in Slack and in Teams, through real bot and worker processes and the real SDKs."""

import json
import re
import threading

import pytest

from tests.end_to_end.chats import reply_to, shown
from tests.support.scripted_model import answer, tool

MANAGER = (
    "SELECT m.first_name || ' ' || m.last_name AS manager FROM employees e "
    "JOIN employees m ON m.employee_id = e.manager_id WHERE e.last_name = '{}'"
)
COUNT = answer("SELECT count(*) AS n FROM departments", "There are {n} departments.")


def manager_of_the_name(request):
    name = re.search(r"manager of (\w+)", request["messages"][-1]["content"])[1]
    return answer(MANAGER.format(name), f"The manager of {name} is {{manager}}.")


def test_a_mention_is_answered_once_with_the_repair_and_the_sql(chat):
    chat.model.say(manager_of_the_name)
    chat.limit_the_next_post()
    thread = chat.ask("Who is the manager of Scyara?")
    chat.redeliver(thread)
    text = chat.text_of(reply_to(chat, thread, "Gruenberg"))
    assert text.startswith("The manager of Ismael Sciarra is Nancy Gruenberg.")
    assert "Read “Scyara” as Ismael Sciarra" in text
    assert "last_name = 'Sciarra'" in text
    chat.settle()
    assert (len(chat.replies(thread)), len(chat.model.requests)) == (1, 1)


def test_a_dropped_connection_neither_loses_nor_doubles_the_answer(chat):
    chat.model.say(answer("SELECT count(*) AS n FROM departments", "Lost and found: {n}."))
    chat.lose_the_receipt_of_the_answer()
    thread = chat.ask("How many departments are there?")
    chat.settle()
    [reply] = chat.replies(thread)
    assert "Lost and found" in chat.text_of(reply)
    assert len(chat.model.requests) == 1


def test_a_deleted_question_gets_no_answer(chat):
    chat.may_refuse = True  # Its status has no thread to be in.
    deleted = threading.Event()
    chat.model.say(lambda request: deleted.wait(120) and COUNT)
    thread = chat.ask("How many departments are there?")
    chat.wait_for(lambda: chat.model.requests)
    chat.delete(thread)
    chat.settle()
    deleted.set()
    assert not re.search("There are|Working", str([*map(chat.text_of, chat.replies(thread))]))


def test_a_follow_up_needs_no_mention_and_thanks_need_no_model(chat):
    chat.model.say(COUNT, answer("SELECT count(*) AS n FROM products", "There are {n} products."))
    thread = chat.ask("How many departments are there?")
    reply_to(chat, thread, "departments.")
    chat.reply(thread, "and products?")
    reply_to(chat, thread, "products.")
    assert "How many departments" in str(chat.model.requests[1])
    thanks = chat.reply(thread, "thanks!")
    chat.wait_for(lambda: chat.reacted(thanks))
    chat.settle()
    assert len(chat.replies(thread)) == len(chat.model.requests) == 2


def test_a_direct_conversation_carries_on(chat):
    chat.model.say(COUNT, answer("SELECT count(*) AS n FROM products", "There are {n} products."))
    chat.write_directly("How many departments are there?")
    chat.write_directly("and products?")
    shown(chat, chat.private, "products.")
    assert "How many departments" in str(chat.model.requests[1])


def test_a_clarifying_choice_is_a_button(chat):
    chat.model.say(tool("ask_user", question="Count what?", choices=["Departments", "Products"]), COUNT)
    thread = chat.ask("How many are there?")
    chat.press(reply_to(chat, thread, "Count what?"), "Departments")
    assert "Departments" in chat.text_of(reply_to(chat, thread, "There are"))


def test_help_offers_questions_to_press(chat):
    thread = chat.ask("")
    offer = reply_to(chat, thread, "Try one of these")
    chat.model.say(COUNT)
    chat.press(offer, next(iter(chat.buttons_of(offer))))
    reply_to(chat, thread, "There are")


def test_a_long_result_shows_its_first_rows_and_comes_whole_as_csv(chat):
    thread = chat.ask("sql SELECT order_id, status FROM orders ORDER BY order_id LIMIT 150")
    assert "Order ID\nStatus" in chat.text_of(reply_to(chat, thread, "150 rows"))
    [file] = chat.wait_for(lambda: chat.csv(thread))
    assert len(file.decode("utf-8-sig").splitlines()) == 151


def test_a_chart_is_drawn_and_the_sql_is_a_click_away(chat):
    sql = "SELECT status, count(*) AS orders FROM orders GROUP BY status LIMIT 3"
    thread = chat.ask(f"sql {sql}")
    message = reply_to(chat, thread, "3 rows")
    chat.press(message, "Chart")
    chat.press(message, "SQL")
    assert len(chat.wait_for(lambda: chat.charts(thread))) == 1
    shown(chat, chat.private, "GROUP BY status")


def test_feedback_is_taken_and_a_wrong_answer_is_tried_again(chat):
    chat.model.say(COUNT, answer("SELECT count(DISTINCT city) AS n FROM departments", "They are in {n} cities."))
    thread = chat.ask("How many departments are there?")
    message = reply_to(chat, thread, "departments.")
    chat.press(message, "Good")
    shown(chat, chat.private, "noted")
    chat.press(message, "Wrong", text="I meant their cities")
    reply_to(chat, thread, "They are in")
    assert "I meant their cities" in str(chat.model.requests[-1])


def test_a_roles_answer_goes_to_the_asker_alone(chat):
    sql = "sql SELECT max(salary) - max(salary) + 4242 AS figure FROM employees"
    refused = chat.ask(sql)
    chat.settle()
    assert "salary" in chat.text_of(chat.replies(refused)[0])
    chat.platform.user = chat.platform.add_user("Pat Roll", email="pay@example.com")
    thread = chat.ask(sql)
    shown(chat, chat.private, "4,242")
    reply_to(chat, thread, "direct message")
    assert not re.search("4,?242", str([*map(chat.text_of, chat.replies(thread) + chat.replies(refused))]))


@pytest.mark.parametrize("who", ["guest", "outsider", "shared"])
def test_guests_outsiders_and_shared_channels_get_no_data(chat, who):
    if who != "shared":
        chat.platform.user = chat.platform.add_user("Gus Hale", **{who: True})
    thread = chat.ask("How many departments are there?", chat.shared_channel() if who == "shared" else "")
    reply_to(chat, thread, "I don't answer")
    assert not chat.model.requests


def test_a_report_is_confirmed_runs_with_no_model_and_is_cancelled(chat):
    chat.model.say(COUNT)
    thread = chat.ask("How many departments are there?")
    reply_to(chat, thread, "8 departments")
    chat.reply(thread, "send this every Monday at 9")
    chat.press(reply_to(chat, thread, "every Monday at 09:00"), "Yes")
    reply_to(chat, thread, "Scheduled")
    [schedule] = chat.redis.zrange("askrow:schedules:due", 0, -1)
    chat.redis.zadd("askrow:schedules:due", {schedule: 1})
    report = shown(chat, chat.in_channel, "gets this every Monday")
    assert "There are 8 departments." in chat.text_of(report)
    assert len(chat.model.requests) == 1
    chat.ask("schedules")
    chat.press(shown(chat, chat.private, "1. How many departments"), "Cancel 1")
    chat.wait_for(lambda: not chat.redis.exists("askrow:schedules", "askrow:schedules:due"))


def test_a_curator_corrects_and_verifies_and_others_get_that(chat, tmp_path):
    curator = chat.platform.add_user("Cy Tran", email="cy@example.com")
    chat.model.say(answer("SELECT count(*) AS n FROM customers", "Wrongly, {n}."))
    thread = chat.ask("How many buyers are in France?")
    chat.press(reply_to(chat, thread, "Wrongly"), "Wrong", user=curator, text="")
    right = "SELECT count(*) AS buyers FROM customers WHERE country = 'France'"
    chat.press(shown(chat, lambda: chat.private(curator), "As a curator"), "Correct SQL", curator, f"```{right}```")
    reply_to(chat, thread, "correction from Cy Tran")
    chat.press(
        shown(chat, lambda: chat.private(curator), "Verify it"), "Verify", curator, "How many buyers are in France?"
    )
    shown(chat, lambda: chat.private(curator), "How many buyers are in {country}?")
    assert "Canada" in chat.text_of(reply_to(chat, chat.ask("how many buyers are in cannada"), "erified"))
    assert len(chat.model.requests) == 1

    assert json.loads(chat.run("lessons", "--eval")) == {"question": "How many buyers are in France?", "sql": right}
    exported = tmp_path / "lessons.toml"
    exported.write_text(chat.run("lessons"))
    chat.redis.delete("askrow:lessons", "askrow:lessons:revision")
    chat.run("lessons", "--import", str(exported))
    assert chat.run("lessons") == exported.read_text()
    chat.redis.delete("askrow:lessons", "askrow:lessons:revision")


def test_a_proposed_term_waits_in_the_queue_until_a_curator_accepts_it(chat):
    chat.redis.delete("askrow:review:lesson", "askrow:review:wrong", "askrow:review:unanswered")
    reply_to(chat, chat.ask("teach tiny order means an amount under 5"), "Proposed to the curators")
    chat.platform.user = chat.platform.add_user("Cy Tran", email="cy@example.com")
    chat.ask("review")
    chat.press(shown(chat, chat.private, "“tiny order” means an amount under 5"), "Accept")
    shown(chat, chat.private, "From now on")
    reply_to(chat, chat.ask("unteach Tiny orders"), "forgotten")


def test_only_curators_teach(chat):
    reply_to(chat, chat.ask("teach big order means an amount over 500"), "Only curators")
    chat.platform.user = chat.platform.add_user("Cy Tran", email="cy@example.com")
    reply_to(chat, chat.ask("teach big order means an amount over 500"), "From now on")
    chat.model.say(COUNT)
    reply_to(chat, chat.ask("How many big orders?"), "There are")
    assert "an amount over 500" in chat.model.sent
    reply_to(chat, chat.ask("unteach big order"), "forgotten")
    [row] = json.loads(chat.run("usage", "--json"))["models"][-1:]
    assert (row["step"], row["input_tokens"] > 0) == ("write_sql", True)


def test_a_result_that_was_read_first_can_be_explained_scheduled_and_verified(chat):
    chat.platform.user = chat.platform.add_user("Cy Tran", email="cy@example.com")
    sql = "SELECT status, count(*) AS orders FROM orders GROUP BY status ORDER BY orders DESC"
    chat.model.say(
        answer(sql, measures="Every order, by its status."),
        tool("reply", text="Most orders are {status[1]}."),
        tool("reply", text="I grouped the orders by status.", explains=True),
    )
    thread = chat.ask("Where do the orders stand?")
    found = reply_to(chat, thread, "Most orders are")
    assert "Every order, by its status." in chat.text_of(found)
    chat.reply(thread, "how did you work that out?")
    assert list(chat.buttons_of(reply_to(chat, thread, "I grouped"))) == ["Good", "Wrong", "SQL"]

    chat.reply(thread, "send this every Monday at 9")
    chat.press(reply_to(chat, thread, "Shall I send “Where do the orders stand?”"), "Yes")
    reply_to(chat, thread, "Scheduled")
    [schedule] = chat.redis.zrange("askrow:schedules:due", 0, -1)
    chat.redis.zadd("askrow:schedules:due", {schedule: 1})
    report = chat.text_of(shown(chat, chat.in_channel, "gets this every Monday"))
    assert report.count("Every order, by its status.") == 1 and "Most orders" not in report

    chat.press(found, "Good")
    chat.press(shown(chat, chat.private, "As a curator"), "Verify", text="Where do the orders stand?")
    shown(chat, chat.private, "Saved.")
    assert "Most orders" not in chat.text_of(reply_to(chat, chat.ask("Where do the orders stand?"), "erified"))
    assert len(chat.model.requests) == 3
    chat.redis.delete("askrow:lessons", "askrow:lessons:revision", "askrow:schedules", "askrow:schedules:due")


def test_an_older_choice_can_be_pressed_but_its_typed_label_is_for_the_model(chat):
    chat.model.say(answer("SELECT hire_date FROM employees WHERE first_name = 'Hugo'", "Hired on {hire_date}."), COUNT)
    thread = chat.ask("When was Hugo hired?")
    chat.settle()
    [question] = chat.replies(thread)
    label = next(iter(chat.buttons_of(question)))
    chat.reply(thread, "How many departments are there?")
    reply_to(chat, thread, "8 departments")
    chat.model.say(tool("reply", text="What about them?"))
    chat.reply(thread, label)
    reply_to(chat, thread, "What about them?")
    chat.press(question, label)
    reply_to(chat, thread, "SELECT hire_date")
    assert len(chat.model.requests) == 3
