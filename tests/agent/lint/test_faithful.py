"""A query is rewritten only where it has one cure, and never in silence."""

import random
from contextlib import closing
from datetime import date

import pytest

from agent.database.rights import UNRESTRICTED
from agent.lint.advice import advise
from tests.support.scripted_model import answer


def lint(database, sql, **parameters):
    query = database.check(sql, UNRESTRICTED, parameters)
    advice = advise(query, database)
    [(value, *_), *_] = database.query(advice.sql, UNRESTRICTED, parameters=parameters).rows
    return float(value), advice


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def club(request, scratch):
    made = scratch(request.param)
    made.execute(
        "CREATE TABLE bookings (id INTEGER PRIMARY KEY, slots INTEGER, seats INTEGER, made DATE, held DATE)",
        "INSERT INTO bookings VALUES (1, 40, 4, '2024-01-01', '2024-03-01'), (2, 7, 4, '2024-01-01', '2024-01-02')",
    )
    with closing(made.open()) as database:
        yield database


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        ("SELECT (sum(slots) + 10) / 20 * 10 FROM bookings", 20),
        ("SELECT 10 * ((sum(slots) + 10) / 20) FROM bookings", 20),
        ("SELECT (sum(slots) + 9) / 10 FROM bookings", 5),
        ("SELECT (slots + seats - 1) / seats FROM bookings WHERE id = 2", 2),
        ("SELECT (sum(slots) + sum(seats) / 2) / sum(seats) FROM bookings", 6),
        ("SELECT slots / seats * seats FROM bookings WHERE id = 2", 4),
        ("SELECT sum(slots) - sum(slots) / count(*) * count(*) FROM bookings", 1),
        ("SELECT tens * 10 FROM (SELECT sum(slots) / 10 AS tens FROM bookings) t", 40),
        ("SELECT slots / 10 FROM bookings WHERE id = 1", 4),
    ],
)
def test_whole_division_that_is_relied_on_or_exact_is_left_in_peace(club, sql, right):
    value, advice = lint(club, sql)
    assert (value, advice.sql, advice.mended, advice.faults) == (right, sql, (), ())


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        ("SELECT sum(slots) / 2 FROM bookings", 23),
        ("SELECT sum(slots) / 20 * 10 FROM bookings", 20),
        ("SELECT slots / seats FROM bookings WHERE id = 2", 1),
        ("SELECT avg(slots / 2) FROM bookings", 11.5),
        ("SELECT count(*) FROM bookings WHERE slots / 2 > 3", 1),
        ("SELECT sum(slots) / 2 FROM bookings GROUP BY id ORDER BY 1", 3),
        ("SELECT n / 2 FROM (SELECT sum(slots) AS n FROM bookings) t", 23),
    ],
)
def test_the_model_is_told_where_either_may_be_meant(club, sql, right):
    value, advice = lint(club, sql)
    assert (value, advice.sql) == (right, sql)
    assert [fault.for_reader for fault in advice.faults] == ["A division of whole numbers drops its remainder here."]


def test_no_arithmetic_changes_its_value_in_silence(club):
    chance = random.Random(8)

    def term(depth):
        if not depth:
            return chance.choice(["sum(slots)", "count(*)", "max(seats)", "10", "20", "100"])
        form = chance.choice(["({} + {})", "{} * {}", "({} + 1) / ({} + 1)", "round({}) + {}"])
        return form.format(term(depth - 1), term(depth - 1))

    changed = 0
    for _ in range(25):
        sql = f"SELECT {term(2)}, count(*) FROM bookings"
        value, advice = lint(club, sql)
        if value != float(club.query(sql, UNRESTRICTED).rows[0][0]):
            changed += 1
            assert advice.mended, sql
    assert changed


def test_a_difference_of_dates_is_in_days_and_says_so_if_it_was_not(club):
    value, advice = lint(club, "SELECT held - made FROM bookings WHERE id = 1")
    assert (value, len(advice.mended)) == (60, club.dialect == "sqlite")


def test_numbers_in_a_date_column_are_subtracted_as_numbers(scratch):
    made = scratch("sqlite")
    made.execute("CREATE TABLE t (a DATE, b DATE)", "INSERT INTO t VALUES (1700000060, 1700000000)")
    assert lint(made.open(), "SELECT a - b FROM t")[0] == 60


def test_an_end_that_may_be_the_next_periods_start_goes_to_the_model(scratch):
    made = scratch("postgresql")
    made.execute("CREATE TABLE t (at TIMESTAMP)", "INSERT INTO t VALUES ('2024-01-31 10:00'), ('2024-02-01 10:00')")
    told = ["The range ends as 1 February 2024 starts, so the rest of that day is left out."]
    for sql, parameters in (
        ("at BETWEEN '2024-01-01' AND '2024-02-01'", {}),
        ("at >= :first AND at <= :last", {"first": date(2024, 1, 25), "last": date(2024, 2, 1)}),
    ):
        value, advice = lint(made.open(), f"SELECT count(*) FROM t WHERE {sql}", **parameters)
        assert (value, [fault.for_reader for fault in advice.faults]) == (1, told)


def test_an_expression_in_not_in_is_repaired_aloud(any_shop):
    sql = "SELECT COUNT(*) FROM departments WHERE department_id NOT IN (SELECT department_id + 0 FROM employees)"
    value, advice = lint(any_shop, sql)
    assert (value, len(advice.mended)) == (1, 1)


def test_the_reader_is_told_of_a_repaired_division(converse, model):
    model.respond = lambda request: answer("SELECT COUNT(bonus_pct) / COUNT(*) AS share FROM employees", "{share}.")
    [part] = converse().ask("What share of employees get a bonus?").parts
    assert part.table.rows == ((0.4,),)
    assert "keeps its fraction" in part.notes[0]


@pytest.mark.parametrize(
    ("sql", "value", "note"),
    [
        (
            "SELECT CAST(count(*) AS NUMERIC) FROM employees WHERE department_name = 'Finance'",
            3,
            "I joined departments to employees by department ID, to find the department name.",
        ),
        (
            "SELECT CAST(hire_date AS DATE), city FROM employees WHERE employee_id = 1",
            2015,
            "I joined regions to departments by region ID, to find the city.",
        ),
        (
            "SELECT count(*) FROM orders WHERE item = 'Tent'",
            2,
            "I looked for the item in order lines, and kept the orders with any match there.",
        ),
        (
            "SELECT max(d.salary) FROM employees e JOIN departments d USING (department_id)",
            245000,
            "I took the salary from employees.",
        ),
        ("SELECT max(id) FROM orders", 11011, "I read “ID” as the order ID of orders."),
        (
            "SELECT count(*) FROM employees WHERE YEAR(hire_date) = 2022",
            1,
            "The model wrote the query for another kind of database, and I translated it.",
        ),
    ],
)
def test_what_is_changed_for_a_small_model_is_told(converse, model, sql, value, note):
    model.say(sql)
    [part] = converse(tools=False).ask("How many are there?").parts
    assert repr(part.table.rows[0][0]) == repr(value)
    assert note in part.notes
