from contextlib import closing

import pytest

from agent.config.settings import AgentSettings
from agent.core.errors import BadQuery
from agent.database.rights import UNRESTRICTED
from agent.flows.no_tools.repair.repair import check_repaired
from agent.service.agent import Agent


@pytest.fixture(scope="module")
def agent(shop_url, tmp_path_factory):
    settings = {"home": tmp_path_factory.mktemp("home"), "embeddings": "none", "databases": {"shop": {"url": shop_url}}}
    with closing(Agent(AgentSettings.model_validate(settings))) as opened:
        yield opened


@pytest.fixture
def check(agent):
    return lambda sql: check_repaired(sql, "", agent.databases, UNRESTRICTED, agent.row_name).query


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT manager_name FROM employees WHERE employee_id = 3", [("Nancy Gruenberg",)]),
        ("SELECT count(*) FROM employees e WHERE e.manager_name = 'Nancy Gruenberg'", [(2,)]),
        (
            "SELECT manager_name, count(*) FROM employees WHERE salary < 90000 GROUP BY manager_name ORDER BY 2",
            [("Margaret Okafor", 1), ("Nancy Gruenberg", 2)],
        ),
        ("SELECT count(*) FROM employees WHERE YEAR(hire_date) = 2024", [(2,)]),
        ("SELECT count(*) FROM employees WHERE EXTRACT(YEAR FROM hire_date) = 2024 AND MONTH(hire_date) = 2", [(1,)]),
        ("SELECT DATE_TRUNC('month', hire_date) FROM employees WHERE employee_id = 1", [("2015-09-01",)]),
        ("SELECT TOP 1 last_name FROM employees ORDER BY salary DESC", [("Okafor",)]),
        ("SELECT count(*) FROM employees WHERE department_name = 'Finance'", [(3,)]),
        ("SELECT city FROM employees WHERE employee_id = 4", [("Toronto",)]),
        (
            "SELECT count(*) FROM employees e JOIN regions r ON e.region_id = r.region_id WHERE r.city = 'Seattle'",
            [(4,)],
        ),
        ("SELECT count(*) FROM employees WHERE departments.department_name = 'Shipping'", [(1,)]),
        (
            "SELECT max(d.salary), department_id FROM employees e "
            "JOIN departments d ON e.department_id = d.department_id "
            "WHERE e.department_name = 'Finance'",
            [(140600, 2)],
        ),
        ("SELECT count(*) FROM orders WHERE order_date >= DATE '2024-01-07' - INTERVAL '1 week'", [(3,)]),
        ("SELECT count(*) FROM orders WHERE order_date >= DATE_SUB('2024-02-01', INTERVAL 1 MONTH)", [(2,)]),
        ("SELECT count(*) FROM orders WHERE order_date::date = '2024-01-01'", [(1,)]),
        ("SELECT max(TO_CHAR(order_date, 'YYYY-MM')) FROM orders", [("2024-12",)]),
        ("SELECT max(DATE_FORMAT(order_date, '%Y-%m')) FROM orders", [("2024-12",)]),
        ("SELECT min(DATEDIFF(order_date, '2022-12-25')) FROM orders", [(7,)]),
        ("SELECT min(DATEDIFF(day, '2022-12-25', order_date)) FROM orders", [(7,)]),
        ("SELECT amount * 2 AS salary FROM orders WHERE salary < 200 AND YEAR(order_date) = 2024", [(167,)]),
        ("SELECT * FROM departments WHERE city = 'Toronto'", [(3, "Shipping", 2)]),
    ],
)
def test_faults_with_one_cure(agent, check, sql, rows):
    assert list(agent.databases["shop"].run(check(sql)).rows) == rows


def test_a_query_that_passes_keeps_its_text(check):
    sql = "select CAST(salary AS NUMERIC)/2  from employees"
    assert check(sql).sql == sql


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT shoe_size FROM employees",
        "SELECT amount FROM employees",
        "SELECT email FROM orders",
        "SELECT TO_CHAR(order_date, 'Mon YYYY') FROM orders",
        "SELECT DATE_FORMAT(order_date, '%M %Y') FROM orders",
        "SELECT DATEDIFF(month, '2022-12-25', order_date) FROM orders",
    ],
)
def test_what_could_change_the_meaning_is_not_guessed(check, sql):
    with pytest.raises(BadQuery):
        check(sql)
