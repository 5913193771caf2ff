"""Threads where people also talk to each other, and the setting that keeps their talk from the model."""

import time

import pytest

from agent.core.answer import Answer, Choice, Draft, ModelCall, Part
from bot.demo.slack.reading import buttons_of, text_of

CALLS = (ModelCall(model="scripted", step="write_sql", input_tokens=700, output_tokens=7, seconds=0.1),)
SILENCE = Answer.silence().model_copy(update={"calls": CALLS})
DOWN = Answer(status="failed", parts=(Part(text="It is down."),), retryable=True)
WHICH = Answer(
    status="clarify",
    parts=(Part(text="Which King?"),),
    choices=(Choice(label="Jan King", drafts=(Draft(sql="SELECT 1"),)), Choice(label="Another")),
)


@pytest.fixture
def ben(slack):
    return slack.add_user("Ben")


@pytest.fixture
def thread(desk, ben):
    """Ana has her answer, and Ben has joined in."""
    asked = desk.ask("orders by city?")
    desk.agent.gives(SILENCE)
    desk.say("interesting", thread=asked, user=ben)
    return asked


def stored(desk):
    read = {"string": desk.client.get, "hash": desk.client.hgetall, "set": desk.client.smembers}
    read |= {"list": lambda key: desk.client.lrange(key, 0, -1), "zset": lambda key: desk.client.zrange(key, 0, -1)}
    return str([read[kind](key) for key in desk.client.scan_iter() if (kind := desk.client.type(key)) in read])


def test_talk_outside_the_bots_threads_or_to_a_person_is_not_stored(desk, slack, ben):
    asked = desk.ask("orders by city?")
    slack.say("and you?", thread=slack.say("how many came to lunch?"), user=ben)
    slack.say(f"<@{ben}> how many do you think?", thread=asked)
    assert desk.inbox.backlog().waiting == 0


@pytest.mark.parametrize("how", ["writes", "is addressed", "is named"])
def test_once_another_person_is_there_only_a_mention_is_sure_of_a_reply(desk, ben, how):
    asked = desk.ask("orders by city?")
    desk.say("only in 2024", thread=asked)
    assert not desk.agent.questions[-1].overheard
    text = {"writes": "interesting", "is addressed": f"<@{ben}> look", "is named": f"and for <@{ben}>?"}[how]
    desk.say(text, thread=asked, user=ben if how == "writes" else "")
    desk.say("how many in Lyon?", thread=asked)
    desk.ask("and in Paris?", thread=asked)
    read = [question.overheard for question in desk.agent.questions[2:]]
    assert read == [True] * (1 if how == "is addressed" else 2) + [False]


def test_silence_leaves_nothing_but_its_cost(desk, slack, thread):
    assert len(slack.replies(thread)) == 1 and not slack.ephemerals()
    assert "interesting" not in stored(desk)
    assert [(entry.outcome, entry.question, entry.calls) for entry in desk.audit()[1:]] == [("silent", "", CALLS)]
    assert 'askrow_model_tokens_total{direction="input",model="scripted"} 790' in desk.intake.metrics().decode()
    desk.set(daily_tokens=807)
    assert desk.stores.tokens.used_up()


def test_an_overheard_message_gets_no_placeholder(desk, slack, thread):
    desk.set(placeholder_seconds=0, outage_seconds=200)
    answers = [DOWN, SILENCE]
    desk.agent.respond = lambda *_: time.sleep(0.2) or answers.pop(0)
    desk.say("let's talk on Monday", thread=thread)
    assert not answers and len(slack.replies(thread)) == 1


def trouble(desk, kind):
    desk.set(outage_seconds=0, **{"budget": {"daily_tokens": 1}, "limit": {"queue_depth": 0}}.get(kind, {}))
    desk.agent.gives({"crash": KeyError("a bug"), "deaths": desk.Died()}.get(kind, DOWN))
    return "and by status?" * (300 if kind == "length" else 1)


TROUBLES = {
    "outage": "It is down",
    "budget": "budget",
    "limit": "too many",
    "length": "4,000",
    "crash": "Sorry",
    "deaths": "Sorry",
}


@pytest.mark.parametrize("kind", TROUBLES)
def test_no_notice_butts_in_on_a_bystander(desk, slack, thread, ben, kind):
    desk.say(trouble(desk, kind), thread=thread, user=ben)
    assert len(slack.replies(thread)) == 1 and not slack.ephemerals(ben)
    assert [entry.question for entry in desk.audit()] == ["orders by city?", "", ""]
    assert len(desk.stores.threads.history(*threads(desk))) == 1


def threads(desk):
    return [key.removeprefix("askrow:thread:") for key in desk.client.keys("askrow:thread:*")]


@pytest.mark.parametrize(("kind", "words"), TROUBLES.items())
def test_the_asker_alone_hears_that_her_message_could_not_be_read(desk, slack, thread, kind, words):
    desk.say(trouble(desk, kind), thread=thread)
    [notice] = slack.ephemerals()
    assert words in text_of(notice) and len(slack.replies(thread)) == 1
    kept = [turn.text for turn in desk.stores.threads.history(*threads(desk))]
    assert kept[1:] == ([] if kind == "length" else ["and by status?"])


def test_a_failure_is_posted_once_the_model_has_taken_the_message_up(desk, slack, thread, ben):
    desk.set(outage_seconds=0)
    desk.agent.gives(DOWN.model_copy(update={"calls": CALLS}))
    desk.say("and by status?", thread=thread, user=ben)
    assert list(buttons_of(slack.replies(thread)[1])) == ["Try again"]


def test_what_was_overheard_is_replayed_as_overheard(desk, slack, thread):
    desk.say(trouble(desk, "outage"), thread=thread)
    desk.agent.gives(SILENCE)
    desk.stores.failures.replay(*desk.stores.failures.all(), desk.inbox)
    desk.drain()
    assert [question.overheard for question in desk.agent.questions[2:]] == [True, True]


def test_talk_does_not_use_up_a_persons_questions(desk, slack, thread, ben):
    desk.set(questions_per_minute=1)
    desk.say("more talk", thread=thread, user=ben)
    desk.agent.gives(desk.agent.table("His."))
    assert "His." in text_of(slack.replies(desk.ask("orders?", user=ben))[0])


def test_a_guests_talk_is_not_read_or_kept(desk, slack, thread):
    desk.say("my own business", thread=thread, user=slack.add_user("Gus", guest=True))
    assert len(desk.agent.questions) == 2 and len(slack.replies(thread)) == 1
    assert "my own business" not in stored(desk)


@pytest.mark.parametrize("text", ["help!", "teach them a lesson", "send this every Monday at 9"])
def test_a_bystanders_words_are_no_command(desk, slack, thread, ben, text):
    desk.say(text, thread=thread, user=ben)
    assert desk.agent.questions[-1].text == text and len(slack.replies(thread)) == 1


def test_the_askers_exact_forms_work_among_talk(desk, slack, thread):
    desk.say("send this every Monday at 9", thread=thread)
    assert "Shall I send" in text_of(slack.replies(thread)[-1])
    desk.agent.gives(WHICH)
    desk.ask("King's orders?", thread=thread)
    desk.say("another", thread=thread)
    assert (desk.agent.questions[-1].text, desk.agent.questions[-1].overheard) == ("another", False)


def test_where_a_mention_is_required_nothing_else_reaches_the_agent(desk, slack, ben):
    desk.allow(require_mention=True)
    desk.agent.gives(WHICH)
    asked = desk.ask("King's orders?")
    for text, user in [("the tall one", ""), ("x" * 5000, ""), ("Another", ""), ("Jan King", ben)]:
        desk.say(text, thread=asked, user=user)
    assert len(desk.agent.questions) == len(slack.replies(asked)) == len(desk.audit()) == 1
    assert [text_of(note) for note in slack.ephemerals()] == ["Press that choice, or mention me with it."]


def test_where_a_mention_is_required_what_needs_no_model_still_works(desk, slack):
    desk.allow(require_mention=True)
    desk.agent.gives(WHICH, desk.agent.table("Jan's."))
    asked = desk.ask("King's orders?")
    desk.say("1", thread=asked)
    desk.say("send this every Monday at 9", thread=asked)
    slack.ask("a slow one", thread=asked)
    desk.say("stop", thread=asked)
    said = [text_of(reply)[:6] for reply in slack.replies(asked)[1:]]
    assert said == ["Jan's.", "Shall ", "Stoppe"]
    desk.say("orders?", channel=slack.direct())
    assert desk.agent.questions[-1].text == "orders?"


def test_a_choice_of_other_rights_would_need_the_model_and_is_kept_from_it(desk):
    desk.allow(require_mention=True)
    desk.agent.gives(WHICH.model_copy(update={"rights": "finance"}))
    desk.say("1", thread=desk.ask("King's orders?"))
    assert len(desk.agent.questions) == 1


def test_where_a_mention_is_required_a_refused_command_does_not_reach_the_model_later(desk):
    desk.allow(require_mention=True)
    asked = desk.ask("orders?")
    desk.say("teach lunch means noon", thread=asked)
    desk.ask("by city?", thread=asked)
    assert [turn.text for turn in desk.agent.questions[-1].history] == ["orders?"]
