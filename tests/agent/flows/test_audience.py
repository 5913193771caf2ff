import json

import pytest

from tests.support.scripted_model import answer, tool

ROLES = {
    "finance": {"members": ["FIN"], "channels": ["C_FIN"]},
    "shipping": {"members": ["SHIP"], "rows": {"employees": "department_id = 3"}},
    "everyone": {"hide": ["employees.salary"], "contact": "#data-help"},
}
PAY = "SELECT max(salary) AS top FROM employees"
COUNT = "SELECT count(*) AS n FROM employees"


@pytest.mark.parametrize(
    ("user", "channel", "sql", "private"),
    [
        ("FIN", "C_ALL", PAY, True),
        ("FIN", "C_FIN", PAY, False),
        ("FIN", "", PAY, False),
        ("FIN", "C_ALL", COUNT, False),
        ("SHIP", "C_ALL", COUNT, True),
        ("ANY", "C_ALL", COUNT, False),
    ],
)
def test_who_may_read_an_answer(converse, model, user, channel, sql, private):
    model.say(sql)
    result = converse(roles=ROLES).ask("Tell me", user=user, channel=channel)
    assert (result.status, result.private) == ("answered", private)


def test_rows_that_depend_on_the_asker_are_private_even_under_everyone(converse, model):
    model.say("SELECT salary FROM employees")
    thread = converse(roles={"everyone": {"rows": {"employees": "email = :asker_email"}}})
    result = thread.ask("What is my salary?", email="ng@example.com", channel="C_ALL")
    assert (result.parts[0].table.rows, result.private) == (((140600,),), True)


def test_a_sentence_written_after_a_restricted_preview_is_private(converse, model):
    model.say(tool("preview", sql=PAY), COUNT)
    assert converse(roles=ROLES).ask("Tell me", user="FIN", channel="C_ALL").private


def test_narrowed_rows_are_said_first(converse, model):
    model.say(answer(COUNT, "We have {n} {n|plural:employee/employees}."))
    result = converse(roles=ROLES).ask("How many employees?", user="SHIP")
    assert result.text == "Among the employees that your role may see: We have 1 employee."


def test_a_hidden_column_is_refused_by_name(converse, model):
    model.say(answer(PAY))
    result = converse(roles=ROLES).ask("What are the highest salaries?")
    assert result.status == "refused"
    assert "salary" in result.text
    assert "#data-help" in result.text


def test_the_model_knows_that_something_is_restricted_and_whom_to_ask(converse, model):
    model.say(tool("decline", reason="Pay is restricted. Ask #data-help."))
    result = converse(roles=ROLES).ask("Who earns the most?", channel="C_ALL")
    assert (result.status, result.text, result.private) == ("refused", "Pay is restricted. Ask #data-help.", False)
    assert "some columns of employees" in model.sent and "#data-help" in model.sent
    assert "salary" not in model.sent and "245" not in model.sent


@pytest.mark.parametrize(
    ("role", "told", "untold"),
    [
        ({"hide": ["order_lines"]}, "some whole tables", "order_lines"),
        ({"rows": {"orders": "country = 'France'"}}, "some rows of orders", "Ireland"),
        ({}, "order_lines", "role hides"),
    ],
)
def test_it_is_told_the_kind_of_a_restriction_and_not_what_is_behind_it(converse, model, role, told, untold):
    model.say(COUNT)
    converse(roles={"everyone": role}).ask("Tell me")
    assert told in model.sent and untold not in model.sent


def test_a_second_person_inherits_nothing(converse, model):
    model.say(PAY, COUNT)
    thread = converse(roles=ROLES, privacy={"masking": False})
    thread.ask("What is the top pay?", user="FIN")
    thread.ask("and the headcount?", user="ANY")
    second = str(model.requests[1])
    assert "245" not in second
    assert "top pay" not in second
    assert "salary" not in second


def test_a_follow_up_to_a_private_answer_is_private(converse, model):
    top = "SELECT last_name FROM employees ORDER BY salary DESC LIMIT 1"
    model.say(top, "SELECT hire_date FROM employees WHERE last_name = 'Okafor'")
    thread = converse(roles=ROLES)
    assert thread.ask("Who earns most?", user="FIN", channel="C_ALL").private
    assert thread.ask("When was she hired?", user="FIN", channel="C_ALL").private


@pytest.mark.parametrize("previews", [(), (tool("preview", sql=PAY),)])
def test_a_refusal_is_open_unless_it_follows_a_restricted_preview(converse, model, previews):
    model.say(*previews, tool("decline", reason="No such pay is stored."))
    assert converse(roles=ROLES).ask("Tell me", user="FIN", channel="C_ALL").private == bool(previews)


def test_a_result_that_was_seen_and_discarded_counts(converse, model):
    model.say(answer(PAY), answer(COUNT, "We have {n} employees."))
    result = converse(roles=ROLES).ask("Tell me", user="FIN", channel="C_ALL")
    assert ([each.sql for each in result.queries], result.private) == ([COUNT], True)


def test_an_error_that_can_quote_a_restricted_value_counts(converse, model):
    model.say(answer("SELECT json_extract('[]', salary) AS x FROM employees"), COUNT)
    result = converse(roles=ROLES, privacy={"masking": False}).ask("Tell me", user="FIN", channel="C_ALL")
    assert "245000" in model.sent
    assert result.private


@pytest.mark.parametrize(("name", "private"), [("Stove", True), ("Toronto", False)])
def test_a_search_among_restricted_names_counts(converse, model, name, private):
    model.say(tool("search_proper_nouns", text=name), COUNT)
    roles = ROLES | {"everyone": {"hide": ["order_lines"]}}
    result = converse(roles=roles).ask("Tell me", user="FIN", channel="C_ALL")
    assert f"'{name}' in" in model.requests[1]["messages"][-1]["content"]
    assert result.private == private


@pytest.mark.parametrize(("sql", "private"), [(PAY, True), ("SELECT max(amount) AS top FROM orders", False)])
def test_words_about_earlier_rows_are_as_private_as_those_rows(converse, model, sql, private):
    model.say(sql, tool("reply", text="It was {r1.top}."))
    thread = converse(roles=ROLES)
    thread.ask("The highest?", user="FIN", channel="C_ALL")
    result = thread.ask("Say that again", user="FIN", channel="C_ALL")
    assert (result.text, result.private) == ("It was 245,000.00." if private else "It was 200.2.", private)


def test_words_about_narrowed_rows_say_so_first(converse, model):
    model.say(COUNT, tool("reply", text="The count was {r1.n}."))
    thread = converse(roles=ROLES)
    thread.ask("How many employees?", user="SHIP")
    assert thread.ask("Again?", user="SHIP").text == "Among the employees that your role may see: The count was 1."


def thread_in(request):
    return json.dumps(request["messages"][1:-1])


@pytest.mark.parametrize("channel", ["C_ALL", ""])
@pytest.mark.parametrize(
    ("first", "second", "rows", "count"),
    [
        ("ANY", "OTHER", True, 5),
        ("FIN", "ANY", True, 5),
        ("ANY", "FIN", True, 5),
        ("ANY", "SHIP", False, 1),
    ],
)
def test_a_colleague_builds_on_an_open_answer_with_their_own_rights(
    converse, model, channel, first, second, rows, count
):
    model.say(answer(COUNT, "We have {n} employees."), COUNT)
    thread = converse(roles=ROLES)
    thread.ask("What is the headcount?", user=first, channel=channel)
    result = thread.ask("and today?", user=second, channel=channel)
    seen = thread_in(model.requests[1])
    assert "(A colleague:) What is the headcount?" in seen and COUNT in seen
    assert ("<result" in seen, result.parts[0].table.rows) == (rows, ((count,),))


@pytest.mark.parametrize("second", ["ANY", "FIN"])
def test_a_colleague_sees_nothing_of_a_private_answer_in_a_channel(converse, model, second):
    model.say(COUNT, COUNT)
    thread = converse(roles=ROLES)
    assert thread.ask("What is the headcount?", user="SHIP", channel="C_ALL").private
    thread.ask("and today?", user=second, channel="C_ALL")
    assert thread_in(model.requests[1]) == "[]"


def test_outside_a_channel_what_builds_on_a_restricted_answer_is_kept_back_too(converse, model):
    top = "SELECT last_name FROM employees ORDER BY salary DESC LIMIT 1"
    model.say(top, "SELECT hire_date FROM employees WHERE last_name = 'Okafor'", COUNT)
    thread = converse(roles=ROLES)
    thread.ask("Who earns most?", user="FIN")
    thread.ask("When was she hired?", user="FIN")
    thread.ask("and the headcount?", user="ANY")
    assert thread_in(model.requests[2]) == "[]"


def test_outside_a_channel_words_that_follow_a_restricted_preview_stay_with_their_asker(converse, model):
    model.say(tool("preview", sql=PAY), answer(COUNT, "All {n} are paid far too much."), COUNT)
    thread = converse(roles=ROLES)
    thread.ask("What is the headcount?", user="FIN")
    thread.ask("and today?", user="ANY")
    assert COUNT in thread_in(model.requests[2]) and "too much" not in thread_in(model.requests[2])


def test_a_colleagues_joining_leaves_the_asker_their_thread(converse, model):
    model.say(PAY, COUNT, tool("reply", text="{r1.top}, among {r2.n}."))
    thread = converse(roles=ROLES)
    thread.ask("Top pay?", user="FIN", channel="C_ALL")
    thread.ask("Headcount?", user="ANY", channel="C_ALL")
    result = thread.ask("put those together", user="FIN", channel="C_ALL", overheard=True)
    assert (result.text, result.private) == ("245,000.00, among 5.", True)
