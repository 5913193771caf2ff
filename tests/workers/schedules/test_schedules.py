from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock

import pytest

from agent.core.answer import Answer, Choice, Draft, Part
from agent.core.work import question_id
from bot.demo.slack.reading import text_of
from workers.process import runner
from workers.queue.steps import Step


@pytest.fixture
def schedule(desk, slack):
    """Asks, confirms, and gives a function that lets a week pass and returns what the channel got."""
    now = datetime.now(UTC)

    def next_week():
        nonlocal now
        now += timedelta(days=7)
        before = len(slack.messages())
        with ThreadPoolExecutor(4) as workers:
            list(workers.map(lambda _: desk.stores.schedules.queue_due(desk.inbox, now), range(4)))
        desk.drain()
        return [text_of(message) for message in slack.messages()[before:]]

    def start(request):
        asked = desk.ask("orders by city?")
        desk.say(request, thread=asked)
        desk.say("ok", thread=asked)
        return next_week

    return start


def test_a_report_fires_once_however_many_workers_sweep(desk, schedule):
    next_week = schedule("send this every day at 9")
    assert [len(next_week()) for _ in range(2)] == [1, 1]
    assert desk.agent.questions[-1].drafts[0].sql == "SELECT city, orders FROM totals"


def test_an_alert_fires_when_its_state_changes(desk, schedule):
    next_week = schedule("tell me when this goes above 5")
    posts = []
    for rows in (4, 6, 7, 2, 2):
        desk.agent.gives(desk.agent.table("Orders.", rows=rows))
        posts.append(next_week())
    assert list(map(len, posts)) == [0, 1, 0, 1, 0]
    assert "now above 5" in posts[1][0]
    assert "no longer above 5" in posts[3][0]


def test_an_owner_who_lost_rights_is_told_once_and_in_private(desk, slack, schedule):
    next_week = schedule("send this every Monday at 9")
    desk.agent.gives(Answer.saying("refused", "totals is restricted."))
    assert next_week() == next_week() == []
    [told] = slack.messages(slack.direct())
    assert "totals is restricted" in text_of(told)


def test_a_private_report_goes_to_its_owner_alone(desk, slack, schedule):
    next_week = schedule("send this every Monday at 9")
    desk.agent.gives(desk.agent.table("Secret.", private=True))
    assert next_week() == []
    assert "Secret." in text_of(slack.messages(slack.direct())[0])


def test_nothing_runs_unless_its_owner_confirms(desk, slack):
    asked = desk.ask("orders by city?")
    desk.say("send this every Monday at 9", thread=asked)
    desk.press(slack.replies(asked)[-1], "Yes", user=slack.add_user("Ben"))
    assert desk.stores.schedules.all() == []


def test_there_must_be_an_answer_to_send(desk, slack):
    assert "Ask the question first" in text_of(slack.replies(desk.ask("send this every Monday at 9"))[0])


def test_themes_are_not_scheduled(desk, slack):
    [part] = desk.agent.table("Late parcels lead.").parts
    themes = part.model_copy(update={"query": Draft(sql="SELECT body FROM tickets", themes=True)})
    desk.agent.gives(Answer(status="answered", parts=(themes,)))
    asked = desk.ask("what do people write?")
    desk.say("send this every Monday at 9", thread=asked)
    assert "Themes cannot be scheduled" in text_of(slack.replies(asked)[-1])


def test_forgetting_a_person_ends_their_schedules(desk, slack, schedule):
    next_week = schedule("send this every Monday at 9")
    assert desk.stores.forget(slack.user, desk.inbox)["schedules"] == 1
    assert next_week() == []


def test_an_alert_goes_on_from_what_it_last_said_after_a_failure(desk, slack, schedule):
    next_week = schedule("tell me when this goes above 5")
    posts = []
    for rows in (6, None, 6, None, None, 2):
        desk.agent.gives(desk.agent.table("Orders.", rows=rows) if rows else Answer.saying("failed", "No table."))
        posts.append(len(next_week()))
    assert posts == [1, 0, 0, 0, 0, 1]
    assert len(slack.messages(slack.direct())) == 2


def test_a_deactivated_owner_is_not_taken_for_an_allowed_outsider(desk, slack, schedule):
    next_week = schedule("send this every Monday at 9")
    desk.allow(outsiders=True)
    slack.workspace.users[slack.user].deleted = True
    desk.client.delete(*desk.client.keys("askrow:lookup:*"))
    assert next_week() == []


def test_a_report_that_began_as_a_private_answer_stays_private(desk, slack, schedule):
    desk.agent.gives(desk.agent.table("Secret.", private=True), desk.agent.table("Open by its SQL."))
    assert schedule("send this every Monday at 9")() == []
    assert "Open by its SQL." in text_of(slack.messages(slack.direct())[-1])


@pytest.mark.parametrize(
    ("texts", "named"),
    [
        (["orders by city?", "only in 2024"], "orders by city? – only in 2024"),
        (["orders by city?", "open tickets?"], "open tickets?"),
    ],
)
def test_the_offer_names_the_question_that_would_be_sent(desk, slack, texts, named):
    for text in (*texts, "send this daily"):
        desk.say(text, channel=slack.direct())
    assert f"Shall I send “{named}” every day" in text_of(slack.messages(slack.direct())[-1])


def test_a_schedule_of_a_later_version_is_left_alone_and_stops_no_other(desk, schedule):
    next_week = schedule("send this every Monday at 9")
    client = desk.stores.client
    [record] = client.hvals("askrow:schedules")
    newer = record.replace('"version":1', '"version":3')
    client.hset("askrow:schedules", "newer", newer)
    client.zadd("askrow:schedules:due", {"newer": 1})
    assert len(next_week()) == 1
    assert (client.hget("askrow:schedules", "newer"), client.zscore("askrow:schedules:due", "newer")) == (newer, 1)


def test_a_schedule_is_of_the_last_result_and_not_of_words_or_failures_around_it(desk, slack):
    explained = Part(text="I summed them.", query=Draft(sql="SELECT 'explained'"))
    desk.agent.gives(
        Answer.saying("failed", "Down."),
        desk.agent.table("Orders."),
        Answer(status="answered", parts=(explained,)),
        Answer.saying("answered", "An order is a sale."),
    )
    for text in ("orders by city?", "try again", "how so?", "what is an order?", "send this daily"):
        desk.say(text, channel=slack.direct())
    offer = slack.messages(slack.direct())[-1]
    assert "Shall I send “orders by city? – try again” every day" in text_of(offer)
    desk.press(offer, "Yes")
    assert [draft.sql for draft in desk.stores.schedules.all()[0].drafts] == ["SELECT city, orders FROM totals"]


def test_an_alert_on_a_result_with_choices_says_what_it_leaves_out(desk, slack):
    parts = (*desk.agent.table("Orders.").parts, Part(text="Which Lyon?"))
    desk.agent.gives(Answer(status="clarify", parts=parts, choices=(Choice(label="Lyons"),)))
    asked = desk.ask("orders in these cities?")
    desk.say("tell me when this goes above 2", thread=asked)
    assert "above 2 already. It leaves out what I asked you about." in text_of(slack.replies(asked)[-1])


def test_stop_drops_an_offer_and_asks_before_it_ends_a_schedule_with_no_model(desk, slack):
    def say(*texts):
        for text in texts:
            desk.say(text, channel=slack.direct())
        return text_of(slack.messages(slack.direct())[-1])

    assert "I will not send it" in say("orders by city?", "send this daily", "never mind")
    desk.agent.reads_any_words = False
    assert "Shall I cancel this?" in say("send this daily", "ok", "stop")
    assert "Cancelled" in say("yes") and desk.stores.schedules.all() == [] and len(desk.agent.questions) == 1


def test_a_no_is_still_a_no_when_its_reply_takes_a_second_try(desk, slack, monkeypatch):
    asked = desk.ask("orders by city?")
    desk.say("send this daily", thread=asked)
    slack.say("no", thread=asked)
    with monkeypatch.context() as patch:
        patch.setattr(desk.chat, "post", Mock(side_effect=desk.Died))
        desk.step()
    desk.drain()
    assert "I will not send it" in text_of(slack.replies(asked)[-1]) and len(desk.agent.questions) == 1


def test_another_thread_of_a_direct_message_takes_no_lesson_and_no_title_from_the_last(desk, slack):
    def in_a_new_thread(text):
        thread = desk.say("thanks", channel=slack.direct())
        desk.say(text, thread=thread)
        return text_of(slack.replies(thread)[-1])

    assert "For the rest of this thread" in in_a_new_thread("teach big order means over 500")
    in_a_new_thread("orders by city?")
    assert [turn.answer.lessons for turn in desk.agent.questions[-1].history] == [()]
    in_a_new_thread("open tickets?")
    assert "Shall I send “open tickets?” every day" in in_a_new_thread("send this daily")


def test_an_alert_is_set_once_and_told_once_if_the_worker_dies_after_every_step(desk, slack, schedule, monkeypatch):
    save, died = Step.save, set()

    def save_and_die(step, *arguments):
        save(step, *arguments)
        if (mark := (question_id.get(), step._field)) not in died:
            died.add(mark)
            raise desk.Died

    monkeypatch.setattr(Step, "save", save_and_die)
    monkeypatch.setattr(runner, "MAX_DEATHS", 100)
    next_week = schedule("tell me when this goes above 5")
    desk.agent.gives(desk.agent.table("Orders.", rows=6))
    assert [len(next_week()), len(next_week()), len(desk.stores.schedules.all())] == [1, 0, 1]
    assert len(died) > 12 and [entry.outcome for entry in desk.audit()].count("scheduled") == 1
