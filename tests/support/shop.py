"""A small shop whose rows are chosen so that each misleading query gives a wrong value."""

import sqlite3
from contextlib import closing
from datetime import date

STATEMENTS = [
    "CREATE TABLE departments (department_id INTEGER PRIMARY KEY, name VARCHAR(20) NOT NULL, budget INTEGER)",
    """CREATE TABLE employees (
        employee_id INTEGER PRIMARY KEY, last_name VARCHAR(20) NOT NULL, salary NUMERIC(8, 2) NOT NULL,
        hire_date DATE NOT NULL, manager_id INTEGER, department_id INTEGER,
        FOREIGN KEY (manager_id) REFERENCES employees (employee_id),
        FOREIGN KEY (department_id) REFERENCES departments (department_id))""",
    """CREATE TABLE orders (
        order_id INTEGER PRIMARY KEY, employee_id INTEGER NOT NULL, order_date TIMESTAMP NOT NULL,
        freight INTEGER NOT NULL, city VARCHAR(20),
        FOREIGN KEY (employee_id) REFERENCES employees (employee_id))""",
    """CREATE TABLE order_lines (
        order_id INTEGER NOT NULL, product VARCHAR(20) NOT NULL, price INTEGER NOT NULL, quantity INTEGER NOT NULL,
        discount NUMERIC(3, 2) NOT NULL, PRIMARY KEY (order_id, product),
        FOREIGN KEY (order_id) REFERENCES orders (order_id))""",
    "CREATE TABLE budgets (region VARCHAR(20), amount INTEGER)",
    "CREATE TABLE visits (region VARCHAR(20), seen VARCHAR(30))",
    "INSERT INTO departments VALUES (1, 'Sales', 100), (2, 'Finance', 50), (3, 'Legal', 50)",
    "INSERT INTO employees VALUES (1, 'Okafor', 9000, '2019-03-01', NULL, 1)",
    """INSERT INTO employees VALUES (2, 'Brandt', 5000, '2020-06-30', 1, 1), (3, 'Ito', 5000, '2021-01-15', 1, 2),
        (4, 'Silva', 4000, '2023-09-09', 1, NULL)""",
    """INSERT INTO orders VALUES
        (1, 2, '2023-01-02 09:00:00', 10, 'Zürich'), (2, 2, '2024-01-31 15:30:00', 10, 'Oslo '),
        (3, 3, '2024-02-01 00:00:00', 5, 'Oslo '), (4, 1, '2024-05-06 12:00:00', 20, 'Lima')""",
    """INSERT INTO order_lines VALUES (1, 'tea', 4, 2, 0), (1, 'jam', 6, 1, 0.5), (2, 'tea', 4, 1, 0),
        (2, 'jam', 6, 2, 0), (3, 'tea', 4, 5, 0), (4, 'rice', 2, 1, 0)""",
    "INSERT INTO budgets VALUES ('north', 70), ('south', 30)",
    """INSERT INTO visits VALUES ('north', '2024-01-30 08:00:00'), ('north', '2024-01-31 08:00:00'),
        ('south', '2024-02-01 08:00:00')""",
]


def create_shop(path):
    """Makes the shop in a SQLite file, and returns its URL."""
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(";".join(STATEMENTS))
    return f"sqlite:///{path}"


def date_range(column):
    return {
        "order_date": (date(2023, 1, 2), date(2024, 5, 6)),
        "hire_date": (date(2019, 3, 1), date(2023, 9, 9)),
    }.get(column.name)
