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
    model.say(answer(sql))
    result = converse(roles=ROLES).ask("Tell me", user=user, channel=channel)
    assert (result.status, result.private) == ("answered", private)


def test_rows_that_depend_on_the_asker_are_private_even_under_everyone(converse, model):
    model.say(answer("SELECT salary FROM employees"))
    thread = converse(roles={"everyone": {"rows": {"employees": "email = :asker_email"}}})
    result = thread.ask("What is my salary?", email="ng@example.com", channel="C_ALL")
    assert (result.parts[0].table.rows, result.private) == (((140600,),), True)


def test_a_sentence_written_after_a_restricted_preview_is_private(converse, model):
    model.say(tool("preview", sql=PAY), answer(COUNT))
    assert converse(roles=ROLES).ask("Tell me", user="FIN", channel="C_ALL").private


def test_narrowed_rows_are_said_first(converse, model):
    model.say(answer(COUNT, "We have {n} employees."))
    result = converse(roles=ROLES).ask("How many employees?", user="SHIP")
    assert result.text == "Among the employees that your role may see, we have 1 employee."


@pytest.mark.parametrize("reply", [answer(PAY), tool("decline", kind="no_data", reason="No pay is stored.")])
def test_a_hidden_column_is_refused_by_name(converse, model, reply):
    model.say(reply)
    result = converse(roles=ROLES).ask("What are the highest salaries?")
    assert result.status == "refused"
    assert "salary" in result.text
    assert "#data-help" in result.text


def test_a_second_person_inherits_nothing(converse, model):
    model.say(answer(PAY), answer(COUNT))
    thread = converse(roles=ROLES, privacy={"masking": False})
    thread.ask("What is the top pay?", user="FIN")
    thread.ask("and the headcount?", user="ANY")
    second = str(model.requests[1])
    assert "245" not in second
    assert "top pay" not in second
    assert "salary" not in second


def test_a_follow_up_to_a_private_answer_is_private(converse, model):
    top = "SELECT last_name FROM employees ORDER BY salary DESC LIMIT 1"
    model.say(answer(top), answer("SELECT hire_date FROM employees WHERE last_name = 'Okafor'"))
    thread = converse(roles=ROLES)
    assert thread.ask("Who earns most?", user="FIN", channel="C_ALL").private
    assert thread.ask("When was she hired?", user="FIN", channel="C_ALL").private


@pytest.mark.parametrize("previews", [(), (tool("preview", sql=PAY),)])
def test_a_refusal_is_open_unless_it_follows_a_restricted_preview(converse, model, previews):
    model.say(*previews, tool("decline", kind="no_data", reason="No such pay is stored."))
    assert converse(roles=ROLES).ask("Tell me", user="FIN", channel="C_ALL").private == bool(previews)
