from datetime import date

import pytest

from agent.core.answer import Draft, Part
from agent.core.errors import Refused
from agent.core.question import Asker, Question

TODAY = date(2024, 3, 1)
COUNT = "SELECT count(*) AS n FROM orders WHERE "
IN_2023 = "order_date >= '2023-01-01' AND order_date < '2024-01-01'"
CASES = [
    (
        "Orders over $150 to France",
        COUNT + "amount > 150 AND country = 'France'",
        "Orders over {amount_asked} to {country}",
    ),
    ("Top five orders", "SELECT order_id FROM orders ORDER BY amount DESC LIMIT 5", "Top {limit_asked} orders"),
    ("Orders of 2023", COUNT + IN_2023, "Orders of {period}"),
    ("Orders after 5 June 2023?", COUNT + "order_date > '2023-06-05'", "Orders after {order_date}?"),
    ("Orders on 2023-12-31", COUNT + "order_date >= '2023-12-31' AND order_date < '2024-01-01'", "Orders on {period}"),
    ("Orders of employee 2", COUNT + "employee_id = 2", "Orders of employee {employee_id_asked}"),
    ("France's orders", COUNT + "country = 'France'", "{country}'s orders"),
    ("Orders since March 2024", COUNT + "order_date >= '2024-03-01'", None),
    ("Orders in the week from 2023-12-25", COUNT + "order_date >= '2023-12-25' AND order_date < '2024-01-02'", None),
    ("Orders in 2023 or the year before", COUNT + f"{IN_2023} OR order_date LIKE '2022%'", None),
    ("Orders in the 100 band", COUNT + "amount >= 100 AND amount < 200", None),
    ("Orders of our 2 leads", COUNT + "employee_id = 2", None),
    ("Which one is largest?", "SELECT order_id FROM orders ORDER BY amount DESC LIMIT 1", None),
    ("Top orders within 5 years", "SELECT order_id FROM orders ORDER BY amount DESC LIMIT 5", None),
    ("Orders to France", "SELECT count(*) AS france_orders FROM orders WHERE country = 'France'", None),
    ("Orders to non-France places", COUNT + "NOT country = 'France'", None),
]


def generalised(agent, question, sql, says=""):
    part = Part(text="", query=Draft(sql=sql, says=says, today=TODAY))
    return agent.generalise(Question(text=question), part, Asker(email="NG@example.com"))[0]


def test_only_what_the_question_names_is_a_blank_and_it_matches_its_own_question(converse):
    agent = converse().agent
    saved = [generalised(agent, question, sql) for question, sql, _ in CASES]
    assert [each.asks[0] for each in saved] == [ask or question for question, _, ask in CASES]
    assert not any(":today" in each.sql for each in saved)
    for each, (question, sql, _) in zip(saved, CASES, strict=True):
        [part] = converse(queries={"it": each}).ask(question).parts
        assert part.query.verified == "it", question
        assert part.table.rows == agent.answer(Question(text="sql", drafts=(Draft(sql=sql),))).parts[0].table.rows


@pytest.mark.parametrize(
    ("question", "sql", "cause"),
    [
        ("Orders last month", COUNT + "order_date BETWEEN '2024-02-01' AND '2024-02-29'", "fixed dates"),
        ("Orders this year", COUNT + "strftime('%Y', order_date) = '2024'", "fixed dates"),
    ],
)
def test_a_query_that_holds_only_for_now_is_not_saved(converse, question, sql, cause):
    with pytest.raises(Refused, match=cause):
        generalised(converse().agent, question, sql)


def test_a_query_is_its_askers_own_by_its_sql_and_not_by_its_words(converse):
    agent = converse(answers={"asker_column": "employees.email"}).agent
    joined = "SELECT count(*) AS n FROM orders JOIN employees USING (employee_id) WHERE "
    for sql in (joined + "lower(email) = 'ng@example.com'", COUNT + "employee_id = 2", COUNT + "employee_id IN (2, 3)"):
        with pytest.raises(Refused, match="whoever asked"):
            generalised(agent, "¿Cuántos pedidos tengo?", sql)
    for question, sql in (
        ("Just tell my boss how many went abroad", COUNT + "country = 'France'"),
        ("Orders of the house account", COUNT + "employee_id = 1"),
        ("Orders of a trifle", COUNT + "amount = 2"),
    ):
        assert generalised(agent, question, sql).sql == sql
    assert generalised(agent, "Orders of employee 2", COUNT + "employee_id = 2").blanks


@pytest.mark.parametrize("condition", [IN_2023, "order_date >= date('2024-03-01', 'start of year', '-1 year')"])
def test_a_sentence_that_names_the_first_dates_is_dropped(converse, condition):
    saved = generalised(converse().agent, "Orders last year", COUNT + condition, "{n} orders in 2023.")
    assert (saved.says, "'202" in saved.sql) == ("", False)
