import time
from datetime import date

import pytest

from agent.core.answer import Answer, Chart, Choice, Draft, Part
from bot.demo.slack.reading import buttons_of, charts_of, text_of

WHICH = Answer(status="clarify", parts=(Part(text="Which King?"),), choices=(Choice(label="Help"), Choice(label="Jan")))


def answered(desk, slack):
    asked = desk.ask("orders by city?")
    return asked, slack.replies(asked)[0]


def test_good_is_audited(desk, slack):
    _, reply = answered(desk, slack)
    assert list(buttons_of(reply)) == ["Good", "Wrong", "SQL", "CSV", "Chart"]
    desk.press(reply, "Good")
    desk.press(reply, "Good")
    assert desk.agent.verdicts == [True]
    entry = desk.audit()[-1]
    assert (entry.action, entry.question, entry.tokens) == ("good", "orders by city?", 0)


def test_wrong_asks_why_and_tries_again_from_that_answer(desk, slack):
    asked, reply = answered(desk, slack)
    desk.say("something else", thread=asked)
    slack.press(reply, "Wrong")
    slack.submit("It counted returns")
    desk.drain()
    again = desk.agent.questions[-1]
    assert "orders by city?" in again.text and "It counted returns" in again.text
    assert again.history[-1].text == "orders by city?"
    assert len(slack.replies(asked)) == 3
    assert [entry.note for entry in desk.audit() if entry.outcome == "wrong"] == ["It counted returns"]


def test_sql_is_shown_to_whoever_pressed(desk, slack):
    ben = slack.add_user("Ben")
    desk.press(answered(desk, slack)[1], "SQL", user=ben)
    assert "SELECT city, orders FROM totals" in text_of(slack.ephemerals(ben)[0])


def test_a_file_and_a_chart_come_from_the_kept_answer(desk, slack):
    asked, reply = answered(desk, slack)
    desk.press(reply, "CSV")
    desk.press(reply, "Chart")
    [file], [chart] = slack.files(asked), charts_of(slack.replies(asked)[1])
    assert file.content.startswith(b"\xef\xbb\xbfcity,orders") and len(desk.agent.questions) == 1
    assert chart["series"][0]["data"][2] == {"label": "City 2", "value": 3}


@pytest.mark.parametrize("label", ["Good", "SQL", "CSV", "Chart", "Jan", "And now?", "Try again"])
def test_a_double_click_counts_once_and_a_later_press_counts_again(desk, slack, label):
    answer = desk.agent.table("Orders.", choices=WHICH.choices, next_questions=("And now?",))
    desk.agent.gives(Answer.saying("failed", "No.") if label == "Try again" else answer)
    asked, reply = answered(desk, slack)

    def results():
        return len(slack.thread(asked)) + len(slack.ephemerals()) - 2

    slack.press(reply, label)
    slack.press(reply, label)
    desk.drain()
    assert results() == 1
    desk.press(reply, label)
    assert results() == 2


def test_a_press_is_not_repeated_just_after_it_is_done_or_while_its_question_waits(desk, slack):
    desk.agent.gives(WHICH)
    asked, reply = answered(desk, slack)
    slack.press(reply, "Jan")
    desk.step()
    [pressed] = [
        key
        for key in desk.client.keys("askrow:pressed:*")
        if not desk.client.exists(f"askrow:job:{desk.client.hget(key, 'job')}")
    ]
    desk.client.hset(pressed, "at", time.time() + 60)
    slack.press(reply, "Jan")
    assert desk.inbox.backlog().waiting == 1
    desk.press(reply, "Jan")
    assert len(slack.replies(asked)) == 2


@pytest.mark.parametrize(("rows", "files"), [(20, 0), (21, 1)])
def test_a_long_result_is_attached(desk, slack, rows, files):
    desk.agent.gives(desk.agent.table("Orders.", rows=rows))
    slack.fail("files.getUploadURLExternal", status=500)
    asked, _ = answered(desk, slack)
    assert [len(file.content.splitlines()) for file in slack.files(asked)] == [rows + 1] * files


@pytest.mark.parametrize("refused", [False, True])
def test_a_chart_is_in_its_answer_or_else_attached_once_as_a_picture(desk, slack, refused):
    desk.agent.gives(desk.agent.table("Orders.", rows=9, chart=Chart(kind="bar", x="city", y=("orders",))))
    slack.fail("chat.postMessage", error="invalid_blocks", times=99 * refused, when=lambda sent: "'data_" in str(sent))
    slack.fail("chat.postMessage", drop="after")
    slack.fail("files.completeUploadExternal", drop="after")
    asked, _ = answered(desk, slack)
    [reply] = slack.replies(asked)
    kinds = [block["type"] for block in reply["blocks"][1:-3]]
    assert kinds == (["table"] if refused else ["data_visualization", "data_table"])
    assert [file.content[:4] for file in slack.files(asked)] == [b"\x89PNG"] * refused
    assert "Chart" not in buttons_of(reply)


def test_a_huge_result_is_run_again_with_the_rights_of_whoever_pressed(desk, slack):
    desk.agent.gives(desk.agent.table("All.", rows=9000), desk.agent.table("His.", rows=30, private=True))
    asked, reply = answered(desk, slack)
    ben = slack.add_user("Ben")
    desk.press(reply, "CSV", user=ben)
    again = desk.agent.questions[-1]
    assert (again.asker.id, again.drafts) == (ben, (Draft(sql="SELECT city, orders FROM totals"),))
    assert [len(file.content.splitlines()) for file in slack.files(asked)] == [9001]
    assert sum("files" in message for message in slack.messages(slack.direct(ben))) == 1


def test_a_choice_is_the_askers_to_make_and_counts_once(desk, slack):
    desk.agent.gives(WHICH, desk.agent.table("Picked."))
    asked, reply = answered(desk, slack)
    ben = slack.add_user("Ben")
    desk.press(reply, "Jan", user=ben)
    assert "the person who asked" in text_of(slack.ephemerals(ben)[0])
    slack.press(reply, "Help")
    desk.press(reply, "Help")
    [_, picked] = desk.agent.questions
    assert (picked.text, [turn.answer for turn in picked.history]) == ("Help", [WHICH])
    assert "Picked." in text_of(slack.replies(asked)[1])


def test_an_expired_answer_says_so(desk, slack):
    _, reply = answered(desk, slack)
    desk.client.delete(*desk.client.keys("askrow:answer:*"))
    desk.press(reply, "CSV")
    assert "no longer have" in text_of(slack.ephemerals()[0])


def test_the_file_of_a_large_result_covers_the_days_that_its_answer_did(desk, slack):
    large = desk.agent.table("Last week's orders.", rows=9000)
    [part] = large.parts
    dated = part.model_copy(update={"query": part.query.model_copy(update={"today": date(2024, 3, 1)})})
    desk.agent.gives(large.model_copy(update={"parts": (dated,)}))
    desk.press(slack.replies(desk.ask("orders last week?"))[0], "CSV")
    assert [draft.today for draft in desk.agent.questions[-1].drafts] == [None]


@pytest.mark.parametrize("label", ["CSV", "Chart", "SQL"])
def test_a_small_answer_is_not_served_under_other_rights_than_it_was_answered_under(desk, slack, label):
    desk.agent.gives(desk.agent.table("Pay.", rights="finance"), Answer.saying("refused", "That is restricted."))
    asked, reply = answered(desk, slack)
    desk.agent.rights_digest = lambda asker: "everyone"
    desk.press(reply, label)
    assert [text_of(message) for message in slack.ephemerals()] == ["That is restricted."] and not slack.files(asked)


def test_a_choice_of_an_older_question_keeps_its_question_through_a_failure(desk, slack):
    desk.set(outage_seconds=0)
    down = Answer(status="failed", parts=(Part(text="Down."),), retryable=True)
    desk.agent.gives(WHICH, desk.agent.table("Other."), down, desk.agent.table("Picked."))
    asked, reply = answered(desk, slack)
    desk.say("something else", thread=asked)
    desk.press(reply, "Help")
    desk.press(slack.replies(asked)[-1], "Try again")
    pressed, again = desk.agent.questions[2:]
    assert pressed == again and (again.text, again.history[-1].answer) == ("Help", WHICH)


@pytest.mark.parametrize(
    ("part", "buttons"),
    [
        (Part(text="An active user has logged in."), ["Good", "Wrong"]),
        (Part(text="I counted the orders.", query=Draft(sql="SELECT count(*) FROM orders")), ["Good", "Wrong", "SQL"]),
    ],
)
def test_a_reply_in_words_has_only_the_buttons_that_can_work(desk, slack, part, buttons):
    desk.agent.gives(Answer(status="answered", parts=(part,)))
    assert list(buttons_of(answered(desk, slack)[1])) == buttons


def test_a_result_that_comes_with_choices_keeps_its_table_and_files(desk, slack):
    found = desk.agent.table("Three were found.").parts
    desk.agent.gives(WHICH.model_copy(update={"parts": (*found, *WHICH.parts)}))
    asked, reply = answered(desk, slack)
    assert "City 2" in text_of(reply) and list(buttons_of(reply)) == ["Help", "Jan", "SQL", "CSV", "Chart"]
    desk.press(reply, "CSV")
    desk.press(reply, "Chart")
    assert len(slack.files(asked)) == len(charts_of(slack.replies(asked)[1])) == 1


def test_each_result_under_one_reply_has_its_file(desk, slack):
    parts = (*desk.agent.table("Both rose.").parts, *desk.agent.table("5 rows.", rows=5).parts, Part(text="An aside."))
    desk.agent.gives(Answer(status="answered", parts=parts))
    asked, reply = answered(desk, slack)
    desk.press(reply, "CSV")
    assert [len(file.content.splitlines()) for file in slack.files(asked)] == [4, 6]
