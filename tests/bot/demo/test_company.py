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
