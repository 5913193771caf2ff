import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.answers.slots import fill
from agent.core.table import Heading, ResultTable
from tests.support.scripted_model import answer

CHANGE = (
    "SELECT (sum(CASE WHEN order_date >= '2024-01-01' THEN amount END) "
    "/ sum(CASE WHEN order_date < '2024-01-01' THEN amount END) - 1) AS change FROM orders"
)
BOSS = "FROM employees e JOIN employees m ON m.employee_id = e.manager_id WHERE e.last_name = 'Sciarra'"
NANCY = "FROM employees WHERE last_name = 'Gruenberg'"


@pytest.mark.parametrize(
    ("sql", "says", "formats", "expected"),
    [
        ("SELECT sum(amount) AS revenue FROM orders", "We took {revenue}.", {}, "We took 583.80."),
        ("SELECT order_id FROM orders ORDER BY 1 LIMIT 1", "Order {order_id}.", {}, "Order 11008."),
        ("SELECT max(strftime('%Y', order_date) + 0) AS y FROM orders", "In {y}.", {}, "In 2024."),
        (f"SELECT bonus_pct {NANCY}", "She gets {bonus_pct}%.", {}, "She gets 15%."),
        (f"SELECT bonus_pct * 100 AS b {NANCY}", "She gets {b}.", {"b": "fraction"}, "She gets 15%."),
        (CHANGE, "Sales {change|sign:rose/fell} by {change}.", {"change": "percent"}, "Sales fell by 5.59%."),
        (CHANGE, "Sales rose by {change}%.", {}, "The change is -5.59%."),
        ("SELECT count(*) > 9 AS many FROM orders", "{many|if:Yes/No}.", {}, "No."),
        ("SELECT count(*) AS n FROM orders WHERE amount > 999", "Yes, there are {n}.", {}, "There are 0."),
        (f"SELECT count(*) AS n {NANCY}", "{n} people work here.", {}, "1 person works here."),
        (f"SELECT count(*) AS n {NANCY}", "{n} {n|plural:Person/Personen}.", {}, "1 Person."),
        ("SELECT count(*) AS n FROM orders", "Of 250 orders, {n} are open.", {}, "The number of orders is 4."),
        ("SELECT count(*) AS n FROM orders", "Twelve are open, of {n}.", {}, "The number of orders is 4."),
        ("SELECT count(*) AS n FROM orders", "There are {missing}.", {}, "The number of orders is 4."),
        ("SELECT count(*) AS n FROM orders", "Orders so far.", {}, "Orders so far: 4"),
        ("SELECT country FROM orders", "It is {country}.", {}, "Here are 4 orders."),
        ("SELECT avg(salary) FROM employees", "", {}, "The average salary is 120,600.00."),
        ("SELECT min(hire_date) FROM employees", "", {}, "The earliest hire date is 2015-09-07."),
        ("SELECT count(*) FROM orders WHERE amount > 150", "", {}, "The number of matching orders is 2."),
        (f"SELECT hire_date {NANCY}", "", {}, "The hire date of Nancy Gruenberg is 2022-03-21."),
        ("SELECT country, sum(amount) FROM orders GROUP BY 1", "", {}, "Here is the total amount by country."),
        ("SELECT count(*) AS orders FROM orders", "", {}, "The number of orders is 4."),
        ("SELECT sum(amount) AS sales FROM orders", "", {}, "Sales: 583.8."),
        ("SELECT sum(salary) AS total FROM employees", "", {}, "The total salary is 603,000.00."),
        ("SELECT max(salary) - min(salary) FROM employees", "", {}, "Highest salary − lowest salary: 192,700.00."),
        (
            "SELECT sum(salary > 99999) FROM employees",
            "",
            {},
            "Number of employees where salary is more than 99999: 2.",
        ),
        (
            "WITH t AS (SELECT country FROM orders GROUP BY 1) SELECT count(*) FROM t",
            "",
            {},
            "The number of countries is 2.",
        ),
        (
            "SELECT count(*) FROM orders WHERE country = 'France' OR amount < 90",
            "",
            {},
            "The number of matching orders is 3.",
        ),
        (
            f"SELECT count(*) FROM employees WHERE salary < (SELECT salary {NANCY})",
            "",
            {},
            "The number of matching employees is 3.",
        ),
        (f"SELECT m.first_name, m.last_name {BOSS}", "", {}, "The manager of Ismael Sciarra is Nancy Gruenberg."),
        (
            f"SELECT e.first_name, m.last_name {BOSS}",
            "",
            {},
            "For Ismael Sciarra, first name: Ismael; last name: Gruenberg.",
        ),
        ("SELECT DISTINCT country FROM orders", "", {}, "Here are 2 countries."),
        (
            "SELECT strftime('%Y', hire_date), count(*) FROM employees GROUP BY 1 LIMIT 2",
            "",
            {},
            "Here is the number of employees by year of hire date (the first 2).",
        ),
        (
            "SELECT bonus_pct, manager_id FROM employees WHERE employee_id = 1",
            "",
            {},
            "There is no bonus pct or manager ID on record where employee ID is 1.",
        ),
        (
            "WITH t AS (SELECT count(*) * 100.0 / 800 AS p FROM orders) SELECT round(p, 2) AS r FROM t",
            "{r}%",
            {},
            "0.5%",
        ),
        ("SELECT sum(amount) / (sum(amount) / 100) AS p FROM orders", "{p}%", {}, "100%"),
        ("SELECT -sum(amount) AS p FROM orders", "It is ${p}.", {}, "It is -$583.80."),
        ("SELECT count(*) AS n FROM orders", "We have {n}M orders.", {}, "The number of orders is 4."),
        ("SELECT count(*) AS n FROM orders", "No orders came in.", {}, "The number of orders is 4."),
        ("SELECT country FROM orders", "Sales fell in these.", {}, "Here are 4 orders."),
        ("SELECT country FROM orders", "Countries whose sales fell.", {}, "Countries whose sales fell."),
        (f"SELECT count(*) AS n {NANCY}", "There are {n} senior managers.", {}, "There is 1 senior manager."),
        ("SELECT country FROM orders", "France was higher than Ireland:", {}, "Here are 4 orders."),
        ("SELECT country FROM orders LIMIT 2 OFFSET 2", "", {}, "Here are 2 orders."),
        (f"SELECT bonus_pct AS b {NANCY}", "She gets {b} percent.", {}, "She gets 15 percent."),
        (f"SELECT bonus_pct {NANCY}", "Um {bonus_pct} Prozentpunkte.", {}, "Um 15 Prozentpunkte."),
        ("SELECT country FROM orders LIMIT 2", "", {}, "Here are the first 2 orders."),
        ("SELECT count(bonus_pct) / count(*) AS share FROM employees", "{share} do.", {}, "40% do."),
        ("SELECT 100.0 * count(bonus_pct) / count(*) AS x FROM employees", "{x} do.", {}, "40% do."),
        ("SELECT 100.0 * count(bonus_pct) / count(*) AS per_hundred FROM employees", "{per_hundred}", {}, "40"),
        ("SELECT sum(amount) / count(*) AS margin FROM orders", "{margin}", {}, "145.95"),
        ("SELECT sum(salary * quantity) AS x FROM employees CROSS JOIN order_lines", "{x}", {}, "4,824,000.00"),
        ("SELECT count(*) > 9 AS busy FROM orders", "", {}, "Busy: no."),
        (
            "SELECT sum(amount) AS sales FROM orders WHERE amount < 5",
            "",
            {},
            "There are no sales on record where amount is less than 5.",
        ),
        (
            "WITH t AS (SELECT country, count(*) AS volume FROM orders GROUP BY 1) SELECT country, volume FROM t",
            "",
            {},
            "Here is the volume by country.",
        ),
    ],
)
def test_the_result_writes_the_facts(converse, model, sql, says, formats, expected):
    model.say(answer(sql, says, formats=formats))
    assert converse().ask("Tell me").text == expected


def test_money_has_the_configured_currency(converse, model):
    model.say(answer("SELECT sum(amount) AS total FROM orders", "We took ${total}."))
    assert converse(answers={"currency": "EUR"}).ask("Tell me").text == "We took €583.80."


@pytest.mark.parametrize("selected", ["order_id", "sum(amount) AS total"])
def test_no_rows_says_so_and_shows_the_filter(converse, model, selected):
    model.say(answer(f"SELECT {selected} FROM orders WHERE amount > 999", "It is {total}."))
    text = converse().ask("Tell me").text
    assert text.startswith(("I found nothing where", "There is no total on record where"))
    assert "999" in text


def test_a_repaired_name_replaces_the_typed_one_that_holds_it(converse, model):
    model.say(answer("SELECT count(*) AS n FROM orders WHERE country = 'Irelandd'", "Irelandd has {n} orders."))
    assert converse().ask("How many orders from Irelandd?").text == "Ireland has 2 orders."


def test_a_cut_result_says_so(converse, model, shop_url):
    model.say(answer("SELECT order_id FROM orders"))
    [part] = converse(databases={"shop": {"url": shop_url, "max_rows": 3}}).ask("Tell me").parts
    assert part.table.truncated
    assert "first 3 rows" in part.notes[0]


@given(st.text(min_size=1, max_size=150).filter(lambda text: text.strip() and text != "1"))
def test_a_value_is_never_read_as_a_slot(value):
    table = ResultTable(headings=(Heading(name="a"), Heading(name="b")), rows=[(value + "{b}", "x")])
    assert fill("<{a}>", table) == (f"<{value}{{b}}>", {"a"})


@given(st.text("{}|:/ab$% sign", max_size=30), st.one_of(st.none(), st.floats(), st.integers(), st.text(max_size=3)))
def test_any_sentence_is_filled_or_turned_down(sentence, cell):
    filled = fill(sentence, ResultTable(headings=(Heading(name="a"),), rows=[(cell,)]))
    assert filled is None or filled[1] <= {"a"}
