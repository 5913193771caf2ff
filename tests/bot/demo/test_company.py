import sqlite3
from contextlib import closing
from datetime import date

import pytest

from bot.demo.company import create


def rows(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


@pytest.mark.parametrize("today", [date(2027, 1, 1), date(2028, 2, 29), date(2031, 12, 31)])
def test_the_company_holds_together_on_any_day(tmp_path, today):
    path = create(tmp_path / "50% #1?.sqlite", today)
    assert rows(path, "PRAGMA foreign_key_check") == []
    assert rows(path, "SELECT max(order_date) FROM orders") == [(today.isoformat(),)]
    assert rows(path, f"SELECT * FROM employees WHERE hire_date > '{today}'") == []
    assert rows(path, "SELECT * FROM orders JOIN products USING (product_id) WHERE amount != quantity * price") == []
    chain = """SELECT e.first_name, m.first_name, m.last_name, top.last_name FROM employees e
        JOIN employees m ON m.employee_id = e.manager_id JOIN employees top ON top.employee_id = m.manager_id
        WHERE e.last_name = 'Sciarra'"""
    assert rows(path, chain) == [("Ismael", "Nancy", "Gruenberg", "Okafor")]


@pytest.mark.parametrize("today", [date(2027, 1, 1), date(2027, 4, 30), date(2028, 3, 1), date(2031, 7, 15)])
def test_what_is_planted_holds_on_any_day(tmp_path, today):
    path = create(tmp_path / "company.sqlite", today)
    real = "FROM orders JOIN customers USING (customer_id) JOIN products USING (product_id) WHERE NOT is_test"

    def monthly(value, source, column="order_date"):
        """For the month before last, and for last month."""
        months = (f"strftime('%Y-%m', '{today}', 'start of month', '-{back} month')" for back in (2, 1))
        return [rows(path, f"SELECT {value} {source} AND substr({column}, 1, 7) = {each}")[0][0] for each in months]

    before, after = monthly("sum(amount)", f"{real} AND status <> 'cancelled'")
    assert after < 0.9 * before
    before, after = monthly("count(*)", f"{real} AND channel = 'app' AND country = 'United States'")
    assert after < 0.25 * before
    before, after = monthly("count(*)", "FROM tickets WHERE message LIKE '%ZIP code%'", "opened_on")
    assert before == 0 and after > 5
    [worst, second] = rows(path, f"SELECT product_name, avg(status = 'returned') {real} GROUP BY 1 ORDER BY 2 DESC")[:2]
    assert worst[0] == "Swift Trail Runners" and worst[1] > 2.5 * second[1]
    year = f"order_date > date('{today}', '-1 year')"
    growth = f"SELECT category {real} AND order_date > date('{today}', '-2 year') GROUP BY 1 ORDER BY "
    assert rows(path, f"{growth} sum(CASE WHEN {year} THEN amount ELSE -amount END) DESC")[0] == ("Electronics",)
    assert rows(path, f"SELECT * FROM tickets WHERE opened_on > '{today}'") == []


def test_it_is_remade_only_when_the_day_changes_and_keeps_its_past(tmp_path):
    path = tmp_path / "company.sqlite"
    path.write_text("not a database")
    past = "SELECT order_id, customer_id, amount FROM orders WHERE order_date <= '2027-03-01'"
    before, made = rows(create(path, date(2027, 3, 1)), past), path.stat().st_ino
    assert create(path, date(2027, 3, 1)).stat().st_ino == made
    create(path, date(2027, 3, 2))
    assert rows(path, past) == before
    assert rows(path, "SELECT max(order_date) FROM orders") == [("2027-03-02",)]
    assert [file.name for file in tmp_path.iterdir()] == [path.name]
