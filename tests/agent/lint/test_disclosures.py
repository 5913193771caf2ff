from contextlib import closing
from datetime import date

import pytest

from agent.config.databases import DatabaseSettings, RoleSettings
from agent.core.errors import Unavailable
from agent.core.question import Asker
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED, rights_of
from agent.lint.disclosures import disclose
from tests.support.shop import STATEMENTS, create_shop, date_range

TODAY = date(2024, 8, 20)
STAFFED = "employees e JOIN departments d ON d.department_id = e.department_id"
TIE = "1 more row ties for the last of the 2 places, and is left out."
MAY = "The data covers only part of May 2024: the latest order date is 6 May 2024."
YEAR = MAY.replace("part of May", "part of")
LOST = "This covers 3 of 4 employees: 1 has no department and is left out."
EXCLUDED = "1 of 4 employees has no department and is left out."


def notes(database, sql, rights=UNRESTRICTED, today=TODAY):
    query = database.check(sql, rights)
    return list(disclose(query, database.run(query), database, date_range, today))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT last_name FROM employees ORDER BY salary DESC LIMIT 2", [TIE]),
        ("SELECT last_name, salary AS pay FROM employees ORDER BY pay DESC LIMIT 2", [TIE]),
        ("SELECT * FROM employees ORDER BY 3 DESC LIMIT 2", [TIE]),
        (
            "SELECT last_name FROM employees ORDER BY salary DESC LIMIT 1 OFFSET 1",
            ["1 more row ties with this one, and is left out."],
        ),
        (
            "SELECT employee_id FROM orders GROUP BY employee_id ORDER BY COUNT(*) LIMIT 1",
            ["1 more row ties with this one, and is left out."],
        ),
        (
            "WITH least AS (SELECT department_id FROM departments ORDER BY budget LIMIT 1) SELECT * FROM least",
            ["This rests on a ranking with a tie: 1 more row ties with the last one that was used."],
        ),
        (
            "SELECT name, budget FROM departments UNION SELECT region, amount FROM budgets ORDER BY budget LIMIT 2",
            [TIE],
        ),
        (
            "SELECT last_name FROM (SELECT last_name, ROW_NUMBER() OVER (PARTITION BY manager_id ORDER BY salary DESC) "
            "AS n FROM employees) ranked WHERE n = 1",
            ["This rests on a ranking with a tie: 1 more row ties with one that was used."],
        ),
        ("SELECT last_name FROM employees ORDER BY salary DESC LIMIT 3", []),
        ("SELECT last_name FROM employees ORDER BY salary DESC, hire_date LIMIT 2", []),
        ("SELECT salary FROM employees ORDER BY salary DESC LIMIT 2", []),
        (f"SELECT d.name, COUNT(*) FROM {STAFFED} GROUP BY d.name", [LOST]),
        ("SELECT name, last_name FROM departments JOIN employees USING (department_id)", [LOST]),
        ("SELECT name, last_name FROM employees NATURAL JOIN departments", [LOST]),
        ("SELECT COUNT(*) FROM employees WHERE department_id NOT IN (1)", [EXCLUDED]),
        ("SELECT COUNT(*) FROM employees WHERE department_id <> 1", [EXCLUDED]),
        (f"SELECT e.last_name FROM {STAFFED} WHERE e.salary < 6000", [LOST.replace("3 of 4", "2 of 3")]),
        (
            "SELECT m.last_name FROM employees e JOIN employees m ON e.manager_id = m.employee_id "
            "WHERE e.salary > 6000",
            ["The one matching employee has no manager, and is left out."],
        ),
        (f"SELECT e.last_name FROM {STAFFED} WHERE e.salary > 4500", []),
        (f"SELECT e.last_name FROM {STAFFED} WHERE d.name = 'Sales'", []),
        (f"SELECT DISTINCT d.name FROM {STAFFED}", []),
        (f"SELECT e.last_name, d.name FROM {STAFFED.replace('JOIN', 'LEFT JOIN')}", []),
        ("SELECT COUNT(*) FROM orders WHERE order_date >= '2024-05-01' AND order_date < '2024-06-01'", [MAY]),
        ("SELECT COUNT(*) FROM orders WHERE order_date BETWEEN '2024-01-01' AND '2024-12-31'", [YEAR]),
        ("SELECT COUNT(*) FROM orders WHERE order_date BETWEEN '2023-01-01' AND '2023-12-31'", []),
        (
            "SELECT COUNT(*) FROM orders WHERE order_date BETWEEN '2022-01-01' AND '2022-12-31'",
            ["The data has nothing for 2022: its order date runs from 2 January 2023 to 6 May 2024."],
        ),
        (
            "SELECT SUM(CASE WHEN order_date >= '2024-05-01' THEN freight END), SUM(freight) FROM orders "
            "WHERE order_date >= '2024-04-01' AND order_date < '2024-06-01'",
            [MAY],
        ),
    ],
)
def test_what_is_disclosed(any_shop, sql, expected):
    assert notes(any_shop, sql) == expected


def test_each_dialects_months_and_years_are_understood(any_shop):
    year, month, number, recently = {
        "sqlite": ("strftime('%Y', {})", "strftime('%Y-%m', {})", "strftime('%m', {})", "date('now', '-30 days')"),
        "postgres": (
            "EXTRACT(YEAR FROM {})",
            "to_char({}, 'YYYY-MM')",
            "date_part('month', {})",
            "now() - interval '30 days'",
        ),
        "duckdb": ("year({})", "date_trunc('month', {})", "month({})", "current_date - 30"),
        "mysql": ("YEAR({})", "DATE_FORMAT({}, '%Y-%m')", "MONTH({})", "DATE_SUB(CURDATE(), INTERVAL 30 DAY)"),
    }[any_shop.dialect]
    year, month, number = (text.format("order_date") for text in (year, month, number))
    for sql, expected in {
        f"SELECT {month} AS m, SUM(freight) FROM orders GROUP BY 1": [MAY],
        f"SELECT {year}, SUM(freight) FROM orders GROUP BY {year}": [YEAR],
        f"SELECT {year}, {number}, SUM(freight) FROM orders GROUP BY 1, 2": [MAY],
        f"SELECT m, COUNT(*) FROM (SELECT {month} AS m FROM orders) x GROUP BY m": [MAY],
        f"SELECT {month}, SUM(freight) FROM orders GROUP BY 1 ORDER BY 2 LIMIT 1": [],
        f"SELECT {month}, SUM(freight) FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 1": [MAY],
        f"SELECT {month}, SUM(freight) FROM orders WHERE {year} = '2023' GROUP BY 1": [],
        f"SELECT SUM(freight) FROM orders WHERE {year} = '2024' AND {number} = '05'": [MAY],
        f"SELECT SUM(freight) FROM orders WHERE {year} IN ('2023', '2024')": [YEAR],
        f"SELECT SUM(freight) FROM orders WHERE order_date >= {recently}": [
            "The data has nothing for 21 July 2024 onwards: its order date runs from 2 January 2023 to 6 May 2024."
        ],
    }.items():
        assert notes(any_shop, sql) == expected, sql


def test_extra_queries_see_only_the_askers_rows(tmp_path):
    roles = {"everyone": RoleSettings(rows={"employees": "employee_id < 3"})}
    databases = Databases({"shop": DatabaseSettings(url=create_shop(tmp_path / "shop.sqlite"))}, roles)
    sql = f"SELECT e.last_name FROM {STAFFED} ORDER BY e.salary DESC LIMIT 2"
    assert notes(databases["shop"], sql) == [TIE, LOST]
    assert notes(databases["shop"], sql, rights_of(Asker(), roles)) == []
    databases.close()


def test_an_outage_after_the_result_costs_only_the_notes(sqlite_shop, monkeypatch):
    query = sqlite_shop.check(
        f"SELECT e.last_name FROM {STAFFED} WHERE hire_date > '2019-01-01' ORDER BY salary LIMIT 1", UNRESTRICTED
    )
    table = sqlite_shop.run(query)

    def down(*arguments, **options):
        raise Unavailable("down")

    monkeypatch.setattr(sqlite_shop, "run", down)
    assert disclose(query, table, sqlite_shop, down, TODAY) == ()


def test_a_key_that_points_nowhere_loses_its_row_too(scratch):
    made = scratch("sqlite")
    made.execute(*STATEMENTS, "UPDATE employees SET department_id = 99 WHERE employee_id = 3")
    with closing(made.open()) as database:
        assert notes(database, f"SELECT e.last_name, d.name FROM {STAFFED}") == [
            "This covers 2 of 4 employees: 2 have no matching department and are left out."
        ]


def test_an_average_says_which_rows_it_skips(any_shop):
    assert notes(any_shop, "SELECT AVG(manager_id) FROM employees") == [
        "The average covers 3 of 4 employees: 1 has no value for “manager ID”."
    ]
    assert notes(any_shop, "SELECT AVG(COALESCE(manager_id, 0)) FROM employees") == []
    assert notes(any_shop, "SELECT AVG(budget) FROM departments") == []


def test_a_name_beside_a_maximum_may_be_one_of_several(sqlite_shop):
    assert notes(sqlite_shop, "SELECT name, MIN(budget) FROM departments") == [
        "1 more row ties with this one, and is left out."
    ]
    assert notes(sqlite_shop, "SELECT name, MAX(budget) FROM departments") == []
