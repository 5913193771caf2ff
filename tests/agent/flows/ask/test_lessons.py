"""What is taught in a thread holds there."""

import json

import pytest

from agent.llm.router import Weight
from tests.support.scripted_model import answer, together, tool

ALL = "SELECT sum(amount) AS revenue FROM orders"
NET = f"{ALL} WHERE country <> 'France'"
RULE = "Revenue leaves out France"
CORRECTED = together(tool("correction", text=RULE, question="What is revenue?"), answer(NET, "Net, {revenue}."))
ROLES = {"pay": {"members": ["pay@example.com"]}, "everyone": {"hide": ["employees.salary"]}}


def prompt_for(thread, model, text="and now?", **who):
    model.say(answer(ALL, "It is {revenue}."))
    thread.ask(text, **who)
    return json.dumps(model.requests[-1]["messages"])


def test_a_correction_takes_one_call_and_outlasts_the_turns_that_the_model_is_shown(converse, model):
    thread = converse()
    prompt_for(thread, model, "What is revenue?")
    assert "correction" not in json.dumps(model.requests[0]["tools"])
    model.say(CORRECTED)
    corrected = thread.ask("nein, ohne Frankreich")
    assert (corrected.text, len(corrected.calls)) == ("Net, 183.60.", 1)
    assert corrected.parts[0].notes == (f"For the rest of this thread: {RULE}.",)
    thread.history += thread.history[:1] * 15
    sent = prompt_for(thread, model)
    assert RULE in sent and "Frankreich" not in sent
    thread.history = ()
    assert RULE not in prompt_for(thread, model)


def test_a_saved_question_goes_to_the_model_once_something_is_taught(converse, model):
    thread = converse(queries={"revenue": {"asks": ["What is revenue?"], "sql": ALL}})
    assert not thread.ask("What is revenue?").calls
    model.say(CORRECTED)
    thread.ask("no, without France")
    assert RULE in prompt_for(thread, model, "What is revenue?")


def test_two_terms_beside_a_reply_take_one_call(converse, model):
    terms = [tool("remember", term="big", text="over 500"), tool("remember", term="small", text="under 5")]
    model.say(together(*terms, tool("reply", text="Understood.")))
    taught = converse().ask("from now on big is over 500 and small under 5")
    assert [lesson.sentence for lesson in taught.lessons] == ["“big” means over 500.", "“small” means under 5."]
    assert (taught.text, len(taught.calls)) == ("Understood.", 1)


@pytest.mark.parametrize("text", ["over 700", "long " * 101])
def test_a_lesson_with_a_made_up_figure_or_too_many_words_goes_back(converse, model, text):
    model.say(*(together(tool("remember", text=each), tool("reply", text="Fine.")) for each in (text, "over 500")))
    assert [lesson.text for lesson in converse().ask("big is over 500").lessons] == ["over 500"]


@pytest.mark.parametrize(
    ("sql", "channel", "holds"),
    [(NET, "C1", True), (NET, "", False), ("SELECT sum(salary) AS revenue FROM employees", "C1", False)],
)
def test_a_colleague_with_other_rights_gets_only_what_was_taught_in_the_open(converse, model, sql, channel, holds):
    thread, teacher = converse(roles=ROLES), {"email": "pay@example.com", "channel": channel}
    model.say(together(tool("remember", text=RULE), answer(sql, "It is {revenue}.")))
    thread.ask("remember this", **teacher)
    assert (RULE in prompt_for(thread, model, user="U2", channel=channel)) == holds
    assert RULE in prompt_for(thread, model, **teacher)
    assert RULE not in prompt_for(thread, model, channel=channel)  # The teacher, who has lost her role.


def test_a_name_in_a_lesson_reaches_no_model(converse, model):
    thread = converse()
    model.say(together(tool("remember", text="Leave out Name_A"), tool("reply", text="Fine.")))
    assert thread.ask("always leave out Gruenberg").lessons[0].text == "Leave out Gruenberg"
    assert "Leave out Name_" in prompt_for(thread, model, user="U2")
    assert "Gruenberg" not in model.sent


def test_the_router_hears_faintly_of_a_query_that_ran_and_loudly_of_a_curator(converse, model, monkeypatch):
    thread, heard = converse(), []
    monkeypatch.setattr(thread.agent.models, "record", lambda call, *outcome: heard.append(outcome))
    model.say(answer("SELECT nothing FROM orders"), answer(ALL, "It is {revenue}."))
    thread.agent.judge(thread.ask("What is revenue?"), good=True, verified=True)
    assert heard == [(False, Weight.PLAIN), (True, Weight.RAN), (True, Weight.VERIFIED)]
