import pytest

from agent.core.answer import Answer, Choice, Draft, Part
from agent.core.errors import Unavailable
from bot.demo.slack.reading import buttons_of, notified_by, text_of
from workers.phrases import is_stop, is_thanks

LIKE_THANKS = ["Nice", "excellent", "really helpful", ":-1:", "👎", "!!!", "ok 👎", "thanks?"]


def texts(slack, thread):
    return [text_of(reply) for reply in slack.replies(thread)]


def test_a_question_delivered_three_times_gets_one_direct_post(desk, slack):
    asked = slack.ask("orders by city?")
    slack.redeliver(asked)
    desk.drain()
    slack.redeliver(asked)
    desk.drain()
    [reply] = texts(slack, asked)
    assert "Answer to orders by city?" in reply
    assert not slack.called("chat.update") and not slack.refused


def test_a_follow_up_needs_no_mention_even_before_the_first_answer(desk, slack):
    asked = slack.ask("orders by city?")
    desk.say("only in 2024", thread=asked)
    assert [turn.text for turn in desk.agent.questions[1].history] == ["orders by city?"]
    assert len(slack.replies(asked)) == 2


def test_thanks_get_a_reaction_and_no_words(desk, slack):
    asked = desk.ask("orders by city")
    said = [desk.say(text, thread=asked) for text in ("Thanks a lot!", ":tada:", "ok")]
    assert all(slack.reactions(each) for each in said)
    assert len(slack.replies(asked)) == 1


def test_thanks_with_a_mention_get_words_where_a_reaction_fails(desk, slack):
    slack.fail("reactions.add", status=500)
    assert texts(slack, desk.ask("thanks")) == ["You're welcome."]


@pytest.mark.parametrize("status", ["clarify", "answered"])
def test_ok_is_a_reply_when_the_bot_has_asked_something(desk, status):
    desk.agent.gives(Answer.saying(status, "Shall I count returns too?"))
    desk.say("ok", thread=desk.ask("orders?"))
    assert desk.agent.questions[-1].text == "ok"


@pytest.mark.parametrize(
    "text", ["thanks", "Thank you so much :pray:", "👍🏽", ":+1::skin-tone-2:", "ok, that's perfect", "got it, thx!"]
)
def test_thanks(text):
    assert is_thanks(text)


@pytest.mark.parametrize(
    "text", ["thanks, and in 2024", "great?", "2", "yes", "no", "Great Britain", "", "东京", *LIKE_THANKS]
)
def test_not_thanks(text):
    assert not is_thanks(text)


def test_a_city_that_is_also_praise_answers_a_clarifying_question(desk):
    desk.agent.gives(Answer.saying("clarify", "Which city?"))
    desk.say("Nice", thread=desk.ask("orders there?"))
    assert desk.agent.questions[-1].text == "Nice"


def test_stop_is_the_whole_message():
    assert is_stop("Stop!") and is_stop("never mind") and is_stop("cancel that please")
    assert not is_stop("stop times by route") and not is_stop("cancelled orders")


@pytest.mark.parametrize("text", ["", "help", "Help me!", "?"])
def test_help_offers_questions_as_buttons(desk, slack, text):
    asked = desk.ask(text)
    [reply] = slack.replies(asked)
    slack.press(reply, "How many orders are there?")
    desk.press(reply, "How many orders are there?")
    [_, answer] = texts(slack, asked)
    assert "Answer to How many orders are there?" in answer


def test_open_help_suggests_only_what_everyone_may_see(desk, slack):
    desk.agent.suggest = lambda asker: ("Average salary?", "Orders?") if asker.id else ("Orders?",)
    assert list(buttons_of(slack.replies(desk.ask("help"))[0])) == ["Orders?"]
    slack.command("help")
    desk.drain()
    assert list(buttons_of(slack.ephemerals()[0])) == ["Average salary?", "Orders?"]


def test_help_works_while_the_database_is_down(desk, slack):
    def down(asker):
        raise Unavailable("down")

    desk.agent.suggest = down
    assert "plain words" in texts(slack, desk.ask("help"))[0]


@pytest.mark.parametrize(
    "text",
    [
        "help desk tickets by month",
        "help me find the largest order",
        "schedules by week",
        "SQL courses sold last year",
        "SQL with the most enrolments",
        "sql update for last week's figures",
        "sql table for orders?",
        "SQL (the course) by month",
        "teach me about our sales",
        "Teach hours by school",
        "stop times by route",
        "cancel rate by plan",
        "thanks, and in 2024",
        "every month, how many orders came in?",
        "send this every other Monday",
    ],
)
def test_a_question_may_start_with_a_command_word(desk, text):
    desk.ask(text)
    assert [(question.text, question.drafts) for question in desk.agent.questions] == [(text, ())]


def test_a_command_is_answered_under_a_parent_and_takes_follow_ups(desk, slack):
    slack.command("orders by city? &lt;!channel&gt;")
    desk.drain()
    parent = slack.messages()[0]
    assert "orders by city?" in text_of(parent) and notified_by(parent) == {slack.user}
    desk.say("only Lyon", thread=parent["ts"])
    assert len(slack.replies(parent["ts"])) == 2
    assert len(desk.agent.questions[1].history) == 1


def test_a_suggestion_from_a_commands_help_gets_a_thread(desk, slack):
    slack.command("")
    desk.drain()
    desk.press(slack.ephemerals()[0], "How many orders are there?")
    assert "Answer to How many" in texts(slack, slack.messages()[0]["ts"])[0]


def test_a_command_where_the_bot_cannot_go_is_answered_directly(desk, slack):
    slack.command("orders?", channel=slack.add_channel("secret", private=True, joined=False))
    desk.drain()
    assert "Answer to orders?" in text_of(slack.messages(slack.direct())[-1])


@pytest.mark.parametrize("typed", ["SELECT 1 FROM pay", "```sql\nSELECT 1 FROM pay\n```", "`SELECT 1 FROM pay`"])
def test_own_sql_runs_as_a_draft_and_is_not_posted(desk, slack, typed):
    slack.command(f"sql {typed}")
    desk.drain()
    assert desk.agent.questions[0].drafts == (Draft(sql="SELECT 1 FROM pay"),)
    assert "pay" not in text_of(slack.messages()[0])


def test_a_thread_in_a_direct_message_starts_from_its_conversation(desk, slack):
    asked = desk.say("orders by city?", channel=slack.direct())
    desk.say("only Lyon", thread=asked)
    assert [turn.text for turn in desk.agent.questions[1].history] == ["orders by city?"]
    assert desk.agent.questions[1].audience.channel == ""


def test_the_length_limit(desk, slack):
    assert "4,000 characters" in texts(slack, desk.ask("x" * 4001))[0]
    assert "4,000 characters" in texts(slack, desk.ask("x" * 4000 + " y"))[0]
    assert not desk.agent.questions
    desk.ask("x" * 4000)
    assert len(desk.agent.questions) == 1


def test_stop_cancels_only_the_speakers_questions_and_only_once(desk, slack):
    asked = slack.ask("mine")
    slack.ask("ben's", thread=asked, user=slack.add_user("Ben"))
    stop = slack.say("stop", thread=asked)
    slack.ask("mine again", thread=asked)
    slack.redeliver(stop)
    desk.drain()
    assert [text.split("\n")[0] for text in texts(slack, asked)] == [
        "Stopped.",
        "Answer to ben's",
        "Answer to mine again",
    ]


def test_a_deleted_question_that_is_waiting_is_never_asked(desk, slack):
    slack.delete(slack.ask("oops"))
    desk.drain()
    assert not desk.agent.questions and not slack.messages()


def test_stop_with_nothing_running_says_so(desk, slack):
    assert "Nothing of yours is running" in texts(slack, desk.ask("stop"))[0]


@pytest.mark.parametrize("text", ["SQL?", "?"])
def test_under_an_answer_a_bare_word_asks_about_that_answer(desk, text):
    desk.say(text, thread=desk.ask("orders?"))
    assert desk.agent.questions[-1].text == text


@pytest.mark.parametrize(
    "sql",
    ["with t(n) as (select 1) select n from t", "(SELECT 1)", "-- mine\nSELECT 1", "DELETE FROM pay", "select frm"],
)
def test_sql_in_a_message_goes_to_the_guard(desk, sql):
    desk.ask(f"sql {sql}")
    assert desk.agent.questions[0].drafts == (Draft(sql=sql),)


@pytest.mark.parametrize("label", ["Help", "Cancel", "Schedules", "Thanks", "Teach"])
def test_a_typed_choice_is_no_command(desk, label):
    desk.agent.gives(Answer(status="clarify", parts=(Part(text="Which tag?"),), choices=(Choice(label=label),)))
    desk.say(label, thread=desk.ask("tickets with that tag?"))
    assert desk.agent.questions[-1].text == label
