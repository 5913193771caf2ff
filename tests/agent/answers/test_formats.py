"""How cells read in a sentence or a plain label: money, shares, identifiers and dates."""

import pytest

from agent.answers.parts import renamed
from agent.core.answer import NameMatch
from tests.support.scripted_model import answer

CHANGE = (
    "SELECT (sum(CASE WHEN order_date >= '2024-01-01' THEN amount END) "
    "/ sum(CASE WHEN order_date < '2024-01-01' THEN amount END) - 1) AS change FROM orders"
)
NANCY = "FROM employees WHERE last_name = 'Gruenberg'"
COUNT = "SELECT count(*) AS n FROM orders"


@pytest.fixture
def told(converse, model):
    """The reply's text, from a model that says the same however often it is asked."""

    def told(sql, says="", formats=None, question="Tell me", **settings):
        model.respond = lambda request: answer(sql, says, formats=formats)
        return converse(**settings).ask(question).text

    return told


@pytest.mark.parametrize(
    ("sql", "says", "formats", "expected"),
    [
        ("SELECT sum(amount) AS revenue FROM orders", "We took {revenue}.", {}, "We took 583.80."),
        ("SELECT -sum(amount) AS p FROM orders", "It {p|sign:gained/lost} ${p}.", {}, "It lost $583.80."),
        ("SELECT sum(salary * quantity) AS x FROM employees CROSS JOIN order_lines", "{x}", {}, "4,824,000.00"),
        ("SELECT sum(amount) / count(*) AS margin FROM orders", "{margin}", {}, "145.95"),
        ("SELECT order_id FROM orders ORDER BY 1 LIMIT 1", "Order {order_id}.", {}, "Order 11008."),
        ("SELECT max(strftime('%Y', order_date) + 0) AS y FROM orders", "In {y}.", {}, "In 2024."),
        (f"SELECT bonus_pct {NANCY}", "She gets {bonus_pct}%.", {}, "She gets 15%."),
        (f"SELECT bonus_pct * 100 AS b {NANCY}", "She gets {b}.", {"b": "fraction"}, "She gets 15%."),
        (f"SELECT bonus_pct AS b {NANCY}", "She gets {b} percent.", {}, "She gets 15 percent."),
        (f"SELECT bonus_pct {NANCY}", "Um {bonus_pct} Prozentpunkte.", {}, "Um 15 Prozentpunkte."),
        (CHANGE, "Sales {change|sign:rose/fell} by {change}.", {"change": "percent"}, "Sales fell by 5.59%."),
        (
            "WITH t AS (SELECT count(*) * 100.0 / 800 AS p FROM orders) SELECT round(p, 2) AS r FROM t",
            "{r}%",
            {},
            "0.5%",
        ),
        ("SELECT sum(amount) / (sum(amount) / 100) AS p FROM orders", "{p}%", {}, "100%"),
        ("SELECT count(bonus_pct) / count(*) AS share FROM employees", "{share} do.", {}, "40% do."),
        ("SELECT 100.0 * count(bonus_pct) / count(*) AS x FROM employees", "{x} do.", {}, "40% do."),
        ("SELECT 100.0 * count(bonus_pct) / count(*) AS per_hundred FROM employees", "{per_hundred}", {}, "40"),
        ("SELECT count(*) > 9 AS many, count(*) AS n FROM orders", "{many|if:Yes/No}.", {}, "No."),
        (f"SELECT count(*) AS n {NANCY}", "{n} {n|plural:Person/Personen}.", {}, "1 Person."),
    ],
)
def test_a_cell_reads_as_what_it_is(told, sql, says, formats, expected):
    assert told(sql, says, formats) == expected


@pytest.mark.parametrize(
    ("sql", "says", "expected"),
    [
        (CHANGE, "Sales rose by {change}%.", "Change: -5.59%."),
        (f"{COUNT} WHERE amount > 999", "Yes, there are {n}.", "N: 0."),
        (f"SELECT count(*) AS n {NANCY}", "{n} people work here.", "N: 1."),
        (COUNT, "Of 250 orders, {n} are open.", "N: 4."),
        (COUNT, "Twelve are open, of {n}.", "N: 4."),
        (COUNT, "There are {missing}.", "N: 4."),
        (COUNT, "We have {n}M orders.", "N: 4."),
        (COUNT, "No orders came in.", "N: 4."),
        ("SELECT country FROM orders", "It is {country}.", "4 rows of country."),
        ("SELECT country FROM orders", "France was higher than Ireland:", "4 rows of country."),
        ("SELECT order_id FROM orders WHERE amount > 999", "It is {order_id}.", "The query found no rows."),
        ("SELECT sum(amount) AS x FROM orders WHERE amount > 999", "It is {x}.", "The query found no value."),
    ],
)
def test_a_sentence_that_does_not_suit_its_result_gives_way_to_a_label(told, sql, says, expected):
    assert told(sql, says) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT avg(salary) FROM employees", "Average salary: 120,600.00."),
        ("SELECT min(hire_date) AS first_hire FROM employees", "First hire: 2015-09-07."),
        ("SELECT count(*) FROM orders WHERE amount > 150", "Count: 2."),
        ("SELECT sum(amount) AS sales FROM orders", "Sales: 583.8."),
        (f"SELECT first_name, last_name {NANCY}", "Name: Nancy Gruenberg."),
        ("SELECT country, sum(amount) FROM orders GROUP BY 1", "2 rows of country and total amount."),
    ],
)
def test_a_label_has_the_same_formats(told, sql, expected):
    assert told(sql) == expected


def test_money_has_the_configured_currency(told):
    sql = "SELECT sum(amount) AS total FROM orders"
    assert told(sql, "We took ${total}.", answers={"currency": "EUR"}) == "We took €583.80."


def test_a_loss_keeps_its_sign_before_the_currency(converse, model):
    model.say(answer("SELECT -sum(amount) AS p FROM orders", "It is ${p}."), "It is ${p}.")
    assert converse().ask("Tell me").text == "It is -$583.80."


def test_a_repaired_name_replaces_the_typed_one_that_holds_it(told):
    sql = f"{COUNT} WHERE country = 'Irelandd'"
    assert told(sql, "Irelandd has {n} orders.", question="Orders from Irelandd?") == "Ireland has 2 orders."


def test_a_cut_result_says_so(converse, model, shop_url):
    model.say("SELECT order_id FROM orders")
    [part] = converse(databases={"shop": {"url": shop_url, "max_rows": 3}}).ask("Tell me").parts
    assert (part.text, part.table.truncated) == ("The first 3 rows of order ID.", True)
    assert "first 3 rows" in part.notes[0]


def test_the_least_of_dates_is_the_earliest(converse, model):
    model.say("SELECT min(hire_date), max(salary) FROM employees")
    assert converse().ask("Tell me").text == "Earliest hire date: 2015-09-07; highest salary: 245,000.00."


@pytest.mark.parametrize(
    ("column", "answers", "expected"),
    [
        ("date('2024-02-09', 'start of month') AS month", {}, "February 2024"),
        ("'2024-02' AS order_month", {}, "February 2024"),
        ("'2024-04-01' AS quarter", {}, "Q2 2024"),
        ("'2024-04-01' AS quarter", {"fiscal_year_start": 4}, "Q1 FY2025"),
        ("'2024-04-01' AS quarter", {"fiscal_year_start": 4, "periods": "calendar"}, "Q2 2024"),
        ("'2024-04-01' AS fiscal_quarter", {"fiscal_year_start": 4, "periods": "calendar"}, "Q1 FY2025"),
        ("'2024-01-01' AS year", {"fiscal_year_start": 4}, "2024"),
        ("'2023-04-01' AS year", {"fiscal_year_start": 4, "periods": "calendar"}, "FY2024"),
        ("'2024-02-01' AS quarter", {}, "2024-02-01"),
        ("'2024-02-02' AS month", {}, "2024-02-02"),
        ("'2024-02-01' AS hired_on", {}, "2024-02-01"),
    ],
)
def test_the_first_day_of_a_period_goes_by_the_periods_name(told, column, answers, expected):
    sql, name = f"SELECT {column}, count(*) AS n FROM orders", column.split()[-1]
    assert told(sql, f"It was {{{name}}}.", answers=answers) == f"It was {expected}."


@pytest.mark.parametrize(("scale", "name"), [("100.0 * ", "large"), ("", "large_rate")])
def test_the_average_of_a_test_is_a_share(told, scale, name):
    sql = f"SELECT {scale}avg(CASE WHEN order_id = 11008 THEN 1 ELSE 0 END) AS {name} FROM orders"
    assert told(sql, f"It is {{{name}}}.") == "It is 25%."


def test_a_name_in_another_case_is_put_right_and_not_repeated():
    repair = NameMatch(
        mention="food service", value="Lakeshore Food Service LLC", table="t", columns=(), score=1, sure=True
    )
    assert renamed("lakeshore Food Service LLC paid.", [repair]) == "Lakeshore Food Service LLC paid."
    assert renamed("Food service paid.", [repair]) == "Lakeshore Food Service LLC paid."
