from datetime import date

import pytest

from agent.database.rights import UNRESTRICTED
from agent.lint.explanation import explain
from agent.lint.measure import filters, measured
from tests.support.shop import date_range

IN_2023 = (
    "FROM orders o JOIN order_lines l ON l.order_id = o.order_id "
    "WHERE o.order_date >= '2023-01-01' AND o.order_date < '2024-01-01'"
)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            f"SELECT SUM(l.price * l.quantity) AS revenue {IN_2023}",
            "Sum of price × quantity, over order lines, with order date in 2023.",
        ),
        (
            f"SELECT ROUND(SUM(l.price * l.quantity * (1 - l.discount)), 2) AS revenue {IN_2023}",
            "Sum of price × quantity × (1 − discount), over order lines, with order date in 2023.",
        ),
        (
            "SELECT city, AVG(freight) FROM orders GROUP BY city",
            "Average freight, by city, over orders, for all dates (order date 2 January 2023 to 6 May 2024).",
        ),
        ("SELECT COUNT(*) FROM employees", "Number of employees."),
        (
            "SELECT 100.0 * SUM(CASE WHEN salary > 4500 THEN 1 ELSE 0 END) / COUNT(*) FROM employees",
            "100.0 × number of employees where salary is more than 4500 ÷ number of employees.",
        ),
        (
            "WITH t AS (SELECT order_id, SUM(price) AS total FROM order_lines GROUP BY order_id) "
            "SELECT AVG(total) FROM t",
            "Average sum of price per order, over order lines.",
        ),
        (
            "WITH t AS (SELECT product, SUM(price * quantity) AS revenue FROM order_lines GROUP BY product) "
            "SELECT revenue, revenue - LAG(revenue) OVER (ORDER BY product) FROM t",
            "Revenue (sum of price × quantity per product) and revenue − previous revenue, over order lines.",
        ),
        (
            "SELECT COUNT(*) FROM departments d LEFT JOIN employees e USING (department_id) "
            "WHERE e.employee_id IS NULL",
            "Number of departments.",
        ),
        ("SELECT last_name, salary FROM employees WHERE employee_id = 1", ""),
    ],
)
def test_what_was_measured(any_shop, sql, expected):
    assert measured(any_shop.check(sql, UNRESTRICTED), any_shop, date_range) == expected


def test_relative_dates_are_spelled_out(sqlite_shop):
    sql = (
        "SELECT COUNT(*) FROM orders WHERE order_date >= date('now', 'start of month', '-1 month') "
        "AND order_date < date('now', 'start of month')"
    )
    told = measured(sqlite_shop.check(sql, UNRESTRICTED), sqlite_shop, date_range, date(2024, 3, 31))
    assert told == "Number of orders, with order date in February 2024."


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("d.name = 'Sales' AND e.salary >= 5000", ("department name is “Sales”", "salary is at least 5000")),
        ("e.last_name NOT LIKE 'B%'", ("last name does not start with “B”",)),
        ("e.manager_id IS NOT NULL", ("manager ID is not empty",)),
        ("(d.budget < 60 OR d.budget IN (1, 2))", ("either budget is less than 60 or budget is 1 or 2",)),
        ("e.hire_date BETWEEN '2020-04-01' AND '2020-06-30'", ("hire date is from April to June 2020",)),
        ("e.hire_date > '2020-04-01'", ("hire date is on or after 2 April 2020",)),
        (
            "e.hire_date > '2021-01-01' AND e.hire_date < '2020-01-01'",
            ("hire date is after 1 January 2021", "hire date is before 1 January 2020"),
        ),
        ("e.salary > (SELECT AVG(salary) FROM employees)", ("salary is more than the average salary of employees",)),
        (
            "NOT EXISTS (SELECT 1 FROM orders o WHERE o.employee_id = e.employee_id AND o.freight > 5)",
            ("there are no related orders where freight is more than 5",),
        ),
    ],
)
def test_filters_in_plain_words(any_shop, condition, expected):
    sql = f"SELECT 1 FROM employees e, departments d WHERE d.department_id = e.department_id AND {condition}"
    assert filters(any_shop.check(sql, UNRESTRICTED)) == expected


def test_an_explanation_follows_the_query(sqlite_shop, monkeypatch):
    query = sqlite_shop.check(
        f"SELECT o.city, SUM(l.quantity) AS n {IN_2023} GROUP BY o.city ORDER BY n DESC LIMIT 3", UNRESTRICTED
    )
    monkeypatch.delattr(type(sqlite_shop), "run")
    assert explain(query) == (
        "I read the orders and order lines tables, matched on order ID. I kept the rows where order date is in 2023. "
        "I worked out the sum of quantity, by city. Then I sorted by sum of quantity (highest first) and kept the "
        "first 3 rows."
    )


def test_a_table_joined_to_itself_is_told_apart(sqlite_shop):
    sql = (
        "SELECT m.last_name FROM employees e JOIN employees m ON m.employee_id = e.manager_id WHERE e.last_name = 'Ito'"
    )
    assert explain(sqlite_shop.check(sql, UNRESTRICTED)).endswith(
        "where last name is “Ito”. I took the manager's last name."
    )


def test_an_explanation_knows_what_a_join_counts(sqlite_shop):
    query = sqlite_shop.check("SELECT COUNT(*) FROM departments JOIN employees USING (department_id)", UNRESTRICTED)
    assert explain(query).endswith("I worked out the number of employees.")


@pytest.mark.parametrize(
    ("group", "unit"),
    [("(CAST(strftime('%m', hire_date) AS INT) + 2) / 3", "quarter"), ("strftime('%w', hire_date)", "weekday")],
)
def test_a_part_of_a_date_is_named(sqlite_shop, group, unit):
    query = sqlite_shop.check(f"SELECT {group}, COUNT(*) FROM employees GROUP BY 1", UNRESTRICTED)
    assert measured(query, sqlite_shop, date_range) == f"Number of employees, by {unit} of hire date."


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "SELECT e.last_name FROM employees e LEFT JOIN orders o ON o.employee_id = e.employee_id AND o.freight > 5 "
            "WHERE o.order_id IS NULL AND e.salary > 10",
            ("salary is more than 10", "there are no related orders where freight is more than 5"),
        ),
        (
            "SELECT city FROM orders WHERE freight = 5 EXCEPT SELECT city FROM orders WHERE freight = 10",
            ("the rows are the city of orders where freight is 5 but not the city of orders where freight is 10",),
        ),
        (
            "SELECT 1 FROM budgets b CROSS JOIN visits v WHERE b.region = 'north' AND v.region = 'south'",
            ("budget region is “north”", "visit region is “south”"),
        ),
    ],
)
def test_filters_do_not_read_as_a_contradiction(sqlite_shop, sql, expected):
    assert filters(sqlite_shop.check(sql, UNRESTRICTED)) == expected
