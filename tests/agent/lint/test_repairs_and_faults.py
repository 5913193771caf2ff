from datetime import date

import pytest

from agent.core.errors import QueryTimeout
from agent.database.rights import UNRESTRICTED
from agent.lint.advice import advise

LINES = "orders o JOIN order_lines l ON l.order_id = o.order_id"
ORDERS = "SELECT COUNT(*) FROM orders WHERE "
UNSTAFFED = "SELECT COUNT(*) FROM departments WHERE "


def lint(database, sql, **parameters):
    return advise(database.check(sql, UNRESTRICTED, parameters), database)


def repaired_value(database, sql, **parameters):
    repaired = lint(database, sql, **parameters).sql
    again = lint(database, repaired, **parameters)
    assert (again.sql, again.mended) == (repaired, ())
    return float(database.query(repaired, UNRESTRICTED, parameters=parameters).rows[0][0])


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        ("SELECT COUNT(department_id) / COUNT(*) FROM employees", 0.75),
        ("SELECT SUM(freight)/COUNT(*) FROM orders", 11.25),
        ("SELECT 100 * SUM(CASE WHEN freight > 10 THEN 1 ELSE 0 END) / COUNT(*) FROM orders", 25),
        ("SELECT ROUND(COUNT(manager_id) / NULLIF(COUNT(*), 0) * 100, 1) FROM employees", 75),
        ("SELECT ROUND(salary / 16, 1) FROM employees WHERE employee_id = 1", 562.5),
        ("SELECT CAST(COUNT(manager_id) AS DECIMAL) / COUNT(*) FROM employees", 0.75),
        ("SELECT (SELECT COUNT(*) FROM departments) / (SELECT COUNT(*) FROM employees)", 0.75),
        ("WITH t AS (SELECT SUM(freight) AS total, COUNT(*) AS n FROM orders) SELECT total / n FROM t", 11.25),
        ("SELECT freight / SUM(freight) OVER () FROM orders WHERE order_id < 3", 0.5),
        ("SELECT COUNT(*) FROM orders WHERE CEIL(freight / 4) > 2 AND city <> 'a/b' /* a/b */", 3),
        (UNSTAFFED + "department_id NOT IN (SELECT department_id FROM employees)", 1),
        (UNSTAFFED + "NOT department_id IN (SELECT DISTINCT e.department_id AS d FROM employees e)", 1),
        (
            UNSTAFFED
            + "department_id NOT IN (SELECT department_id FROM employees WHERE salary < 4500 OR salary > 8000)",
            2,
        ),
        (UNSTAFFED + "department_id NOT IN (SELECT department_id FROM employees WHERE salary > 1 GROUP BY 1)", 1),
        (
            UNSTAFFED
            + "department_id NOT IN (SELECT department_id FROM employees UNION SELECT manager_id FROM employees)",
            1,
        ),
        (UNSTAFFED + "department_id NOT IN (SELECT MAX(department_id) FROM employees GROUP BY salary)", 1),
        (UNSTAFFED + "department_id NOT IN (SELECT department_id FROM employees ORDER BY salary LIMIT 3)", 1),
        (UNSTAFFED + "department_id NOT IN (SELECT d FROM (SELECT department_id AS d FROM employees) x)", 1),
        ("SELECT COUNT(*) FROM employees WHERE employee_id NOT IN (SELECT manager_id FROM employees -- bosses\n)", 3),
        (ORDERS + "order_date <= '2024-01-31'", 2),
        (ORDERS + "'2024-01-31' >= orders.order_date", 2),
        (ORDERS + "order_date = '2024-01-31'", 1),
        (ORDERS + "order_date BETWEEN '2024-01-01' AND '2024-01-31'", 1),
        (ORDERS + "order_date NOT BETWEEN '2024-01-01' AND '2024-01-31'", 3),
        (ORDERS + "NOT order_date BETWEEN '2024-01-01' AND '2024-01-31'", 3),
        (ORDERS + "freight = 20 OR order_date BETWEEN '2024-01-01' AND '2024-01-31' AND freight > 1", 2),
        ("SELECT SUM(CASE WHEN order_date <= '2024-01-31' THEN 1 ELSE 0 END) / COUNT(*) FROM orders", 0.5),
        ("SELECT COUNT(*) FROM (SELECT order_date AS t FROM orders) x WHERE t <= '2024-01-31'", 2),
    ],
)
def test_a_fault_with_one_cure_is_repaired(any_shop, sql, right):
    assert repaired_value(any_shop, sql) == pytest.approx(right)


def test_each_dialects_own_spelling_is_repaired(any_shop):
    typed = ORDERS + "order_date <= DATE '2024-01-31'", ORDERS + "order_date <= CAST('2024-01-31' AS DATE)"
    own = {
        "sqlite": [
            ORDERS + "order_date <= date('2024-02-01', '-1 day')",
            ORDERS + 'order_date <= "2024-01-31"',
            "SELECT COUNT(*) FROM visits WHERE seen <= '2024-01-31'",
            "SELECT COUNT(*) FROM (SELECT SUM(freight) AS a, COUNT(*) AS b FROM orders GROUP BY city HAVING a / b > 7.2"
            " AND a / b < 20)",
        ],
        "postgres": [
            *typed,
            ORDERS + "order_date <= '2024-01-31'::date",
            ORDERS + "order_date <= DATE '2024-02-01' - INTERVAL '1 day'",
            "SELECT COUNT(*) * 2 FROM departments WHERE department_id <> ALL (SELECT department_id FROM employees)",
        ],
        "duckdb": typed,
        "mysql": [*typed, ORDERS + "order_date <= LAST_DAY('2024-01-01')"],
    }[any_shop.dialect]
    assert [repaired_value(any_shop, sql) for sql in own] == [2] * len(own)


def test_parameters_are_kept(any_shop):
    assert repaired_value(any_shop, ORDERS + "order_date <= :last", last="2024-01-31") == 2
    assert repaired_value(any_shop, "SELECT ROUND(SUM(freight) / :parts, 1) FROM orders", parts=2) == 22.5


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT (freight / 10) * 10 FROM orders",
        "SELECT freight / 10 AS band, COUNT(*) FROM orders GROUP BY band",
        "SELECT band, COUNT(*) FROM (SELECT freight / 10 AS band FROM orders) GROUP BY band",
        "SELECT freight / 60, freight % 60 FROM orders",
        "SELECT (CAST(strftime('%m', order_date) AS INTEGER) + 2) / 3 FROM orders",
        "SELECT CAST(freight / 3 AS INTEGER) FROM orders",
        "SELECT freight FROM orders ORDER BY freight LIMIT 1 OFFSET (SELECT COUNT(*) / 2 FROM orders)",
        "SELECT SUM(freight) / 2.0, AVG(freight) / 2, CAST(SUM(freight) AS REAL) / 2 FROM orders",
        UNSTAFFED + "budget NOT IN (SELECT freight FROM orders)",
        UNSTAFFED + "department_id NOT IN (SELECT department_id FROM employees WHERE department_id IS NOT NULL)",
        UNSTAFFED + "department_id IN (SELECT department_id FROM employees)",
        ORDERS + "order_date < '2024-02-01' AND order_date >= '2024-01-01'",
        ORDERS + "date(order_date) <= '2024-01-31'",
        ORDERS + "order_date <= '2024-01-31 12:00:00'",
        "SELECT COUNT(*) FROM employees WHERE hire_date <= '2020-06-30'",
    ],
)
def test_what_is_meant_is_left_as_written(sqlite_shop, sql):
    linted = lint(sqlite_shop, sql)
    assert (linted.sql, linted.mended) == (sql, ())


def test_a_repair_touches_nothing_else_and_is_told(sqlite_shop):
    linted = lint(
        sqlite_shop, "select  CAST(city AS DATE), round(freight / 4, 1) from orders where order_date <= '2024-01-31'"
    )
    assert linted.sql == (
        "select  CAST(city AS DATE), round(freight * 1.0 / 4, 1) from orders "
        "where order_date < date('2024-01-31', '+1 day')"
    )
    assert len(linted.mended) == 2


def test_not_in_is_guarded_in_silence_while_there_is_no_null(sqlite_shop):
    linted = lint(sqlite_shop, "SELECT * FROM budgets WHERE region NOT IN (SELECT region FROM visits)")
    assert linted.sql.endswith("FROM visits WHERE region IS NOT NULL)")
    assert linted.mended == ()


@pytest.mark.parametrize(
    ("sql", "warning"),
    [
        (f"SELECT SUM(o.freight) FROM {LINES}", "each order is counted once for every matching order line"),
        (f"SELECT o.city, AVG(o.freight) FROM {LINES} GROUP BY o.city", "The average freight may be wrong"),
        (f"SELECT SUM(DISTINCT o.freight) FROM {LINES}", "orders with the same freight are counted as one"),
        (f"SELECT o.city, COUNT(o.order_id) FROM {LINES} GROUP BY o.city", "number of orders may be too high"),
        (f"SELECT SUM(CASE WHEN l.price > 1 THEN o.freight ELSE 0 END) FROM {LINES}", "total freight"),
        (f"WITH j AS (SELECT o.freight, l.price FROM {LINES}) SELECT SUM(freight) FROM j", "total freight"),
        ("SELECT SUM(freight) FROM orders LEFT JOIN order_lines USING (order_id)", "total freight"),
        ("SELECT SUM(freight) FROM orders o, order_lines l WHERE o.order_id = l.order_id", "total freight"),
        ("SELECT SUM(b.amount) FROM budgets b JOIN visits v ON v.region = b.region", "each budget is counted once"),
        (
            "SELECT SUM(t.n) FROM (SELECT order_id, SUM(quantity) AS n FROM order_lines GROUP BY order_id) t "
            "JOIN order_lines l ON l.order_id = t.order_id",
            "once for every matching order line",
        ),
        (
            "SELECT d.name FROM employees e JOIN departments d ON e.employee_id = d.department_id",
            "the employee ID of employees with the department ID of departments, which seem unrelated",
        ),
        ("SELECT d.name FROM orders o JOIN departments d ON o.employee_id = d.department_id", "seem unrelated"),
        ("SELECT d.name FROM employees e JOIN departments d ON e.department_id = d.budget", "seem unrelated"),
        ("SELECT name FROM departments WHERE department_id IN (SELECT manager_id FROM employees)", "seem unrelated"),
        (
            "SELECT e.last_name, d.name FROM employees e, departments d",
            "Every employee is paired with every department",
        ),
    ],
)
def test_a_fault_that_code_cannot_repair_is_reported(any_shop, sql, warning):
    [fault] = lint(any_shop, sql).faults
    assert warning in fault.for_reader


def test_the_model_is_told_the_cure(sqlite_shop):
    [join] = lint(sqlite_shop, "SELECT 1 FROM orders o JOIN departments d ON o.order_id = d.department_id").faults
    assert join.for_model.endswith(
        "orders.employee_id = employees.employee_id; employees.department_id = departments.department_id."
    )
    [fan_out] = lint(sqlite_shop, f"SELECT SUM(o.freight) FROM {LINES} WHERE o.city = 'Zürich'").faults
    assert "the join to order_lines repeats each row of orders" in fan_out.for_model
    assert "Zürich" not in fan_out.for_model


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT o.city, SUM(l.price * l.quantity), COUNT(*), COUNT(DISTINCT o.order_id) FROM {LINES} GROUP BY o.city",
        f"SELECT SUM(o.freight * l.quantity), MAX(o.freight) FROM {LINES}",
        f"SELECT SUM(o.freight) FROM {LINES} WHERE l.product = 'tea'",
        f"SELECT l.product, SUM(o.freight) FROM {LINES} GROUP BY l.product",
        f"SELECT o.order_id, COUNT(o.order_id) FROM {LINES} GROUP BY o.order_id",
        f"SELECT SUM(CASE WHEN o.city = 'Lima' THEN 1 ELSE 0 END) FROM {LINES}",
        "SELECT SUM(o.freight) FROM orders o JOIN (SELECT order_id, COUNT(*) AS n FROM order_lines GROUP BY order_id) "
        "l ON l.order_id = o.order_id",
        "SELECT e.last_name, m.last_name FROM employees e JOIN employees m ON e.manager_id = m.employee_id",
        "SELECT o.city FROM orders o JOIN employees e ON o.employee_id = e.manager_id",
        "SELECT e.last_name, d.name FROM employees e CROSS JOIN departments d",
        "SELECT SUM(e.salary) FROM employees e, (SELECT AVG(salary) AS mean FROM employees) a WHERE e.salary > a.mean",
    ],
)
def test_a_sound_query_passes_without_asking_the_database(sqlite_shop, monkeypatch, sql):
    asked = []
    monkeypatch.setattr(sqlite_shop, "run", lambda *query, **options: asked.append(query))
    assert (lint(sqlite_shop, sql).faults, asked) == ((), [])


def test_a_join_that_could_repeat_rows_but_does_not_passes(any_shop):
    assert lint(any_shop, f"SELECT SUM(o.freight) FROM {LINES} WHERE l.quantity > 4").faults == ()


def test_keys_decide_when_the_database_is_too_slow_to_confirm(sqlite_shop, monkeypatch):
    def too_slow(*query, **options):
        raise QueryTimeout("stopped")

    monkeypatch.setattr(sqlite_shop, "run", too_slow)
    assert len(lint(sqlite_shop, f"SELECT SUM(o.freight) FROM {LINES}").faults) == 1


def test_a_date_parameter_is_a_whole_day(sqlite_shop):
    assert repaired_value(sqlite_shop, ORDERS + "order_date <= :last", last=date(2024, 1, 31)) == 2


@pytest.mark.parametrize(
    ("sql", "warning"),
    [
        (
            "SELECT d.name, COUNT(*) FROM departments d LEFT JOIN employees e USING (department_id) GROUP BY d.name",
            "The count may be too high: where there are no employees, one is counted.",
        ),
        ("SELECT d.name, COUNT(*) FROM employees e LEFT JOIN departments d USING (department_id) GROUP BY d.name", ""),
        (
            f"SELECT COUNT(*) AS order_count FROM {LINES}",
            "The number of orders may be too high: some are counted more than once.",
        ),
        (f"SELECT l.product, COUNT(*) AS orders FROM {LINES} GROUP BY l.product", ""),
        (f"SELECT COUNT(*) AS orders FROM {LINES} WHERE l.price = 4", ""),
        (f"SELECT COUNT(*) AS order_lines FROM {LINES}", ""),
    ],
)
def test_a_count_of_other_things_than_it_seems(any_shop, sql, warning):
    assert " ".join(fault.for_reader for fault in lint(any_shop, sql).faults) == warning
