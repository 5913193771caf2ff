"""The sample database: a small company and its shop. The same day always gives the same rows."""

import random
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from typing import TypeAlias

from anyascii import anyascii

from bot.demo.company_facts import CITIES, DEPARTMENTS, FIRST_NAMES, LAST_NAMES, PRODUCTS, TEST_ACCOUNTS
from bot.demo.company_trade import Customer, trade

_Row: TypeAlias = tuple[str | int | float | None, ...]

_VERSION = 2
_SEED = 1
_CUSTOMERS = 240
_SCHEMA = """
CREATE TABLE departments (
    department_id INTEGER PRIMARY KEY,
    department_name TEXT NOT NULL UNIQUE,
    city TEXT NOT NULL,
    manager_id INTEGER REFERENCES employees (employee_id)
);
CREATE TABLE employees (
    employee_id INTEGER PRIMARY KEY,
    first_name TEXT NOT NULL,
    last_name TEXT NOT NULL,
    email TEXT NOT NULL UNIQUE,
    job_title TEXT NOT NULL,
    hire_date DATE NOT NULL,
    salary INTEGER NOT NULL,
    manager_id INTEGER REFERENCES employees (employee_id),
    department_id INTEGER NOT NULL REFERENCES departments (department_id)
);
CREATE TABLE customers (
    customer_id INTEGER PRIMARY KEY,
    customer_name TEXT NOT NULL,
    email TEXT NOT NULL UNIQUE,
    city TEXT NOT NULL,
    country TEXT NOT NULL,
    is_test BOOLEAN NOT NULL
);
CREATE TABLE products (
    product_id INTEGER PRIMARY KEY,
    product_name TEXT NOT NULL UNIQUE,
    category TEXT NOT NULL,
    price DECIMAL(10, 2) NOT NULL,
    description TEXT NOT NULL,
    stock INTEGER NOT NULL
);
CREATE TABLE orders (
    order_id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (customer_id),
    product_id INTEGER NOT NULL REFERENCES products (product_id),
    order_date DATE NOT NULL,
    quantity INTEGER NOT NULL,
    amount DECIMAL(10, 2) NOT NULL,
    status TEXT NOT NULL,
    channel TEXT NOT NULL
);
CREATE TABLE tickets (
    ticket_id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (customer_id),
    product_id INTEGER REFERENCES products (product_id),
    opened_on DATE NOT NULL,
    topic TEXT NOT NULL,
    status TEXT NOT NULL,
    rating INTEGER,
    message TEXT NOT NULL
);
"""


def create(path: Path, today: date | None = None) -> Path:
    """Write the database, unless the one at `path` was made for this day. Readers never see half a file."""
    path, today = Path(path), today or date.today()
    stamp = _VERSION * 1_000_000 + today.toordinal()
    if _stamp_of(path) == stamp:
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.sqlite")
    try:
        with closing(sqlite3.connect(draft)) as database, database:
            database.executescript(f"PRAGMA synchronous = OFF; PRAGMA user_version = {stamp}; {_SCHEMA}")
            for table, rows in _tables(today).items():
                database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
        draft.replace(path)
    except sqlite3.OperationalError as error:
        raise OSError(0, str(error)) from None
    finally:
        draft.unlink(missing_ok=True)
    return path


def is_sample(path: Path) -> bool:
    """Whether `create` wrote the file, on any day."""
    version, day = divmod(_stamp_of(path) or 0, 1_000_000)
    return 1 <= version <= _VERSION and day > date(2000, 1, 1).toordinal()


def _stamp_of(path: Path) -> int | None:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            return int(database.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.Error:
        return None


def _tables(today: date) -> dict[str, list[_Row]]:
    chance = random.Random(_SEED)
    surnames = chance.sample(LAST_NAMES, len(LAST_NAMES))
    staff = [(chance.choice(FIRST_NAMES), surname) for surname in surnames]
    shoppers = [(first, last) for first in FIRST_NAMES for last in LAST_NAMES if (first, last) not in staff]
    employees = list(_employees(chance, staff, today))
    customers = list(_customers(chance, chance.sample(shoppers, _CUSTOMERS)))
    orders, tickets = trade(customers, today)
    return {
        "departments": [(number, name, city, number) for number, (name, city, *_) in enumerate(DEPARTMENTS, 1)],
        "employees": [(number, *row) for number, row in enumerate(employees, 1)],
        "customers": [*customers],
        "products": [
            (number, *product, 0 if number % 13 == 0 else chance.randint(4, 320))
            for number, product in enumerate(PRODUCTS, 1)
        ],
        "orders": [(number, *row) for number, row in enumerate(orders, 1001)],
        "tickets": [(number, *row) for number, row in enumerate(tickets, 1)],
    }


def _employees(chance: random.Random, names: list[tuple[str, str]], today: date) -> Iterator[_Row]:
    """The heads come first, so that a department and its manager have the same number."""

    def employee(name: tuple[str, str], title: str, pay: float, years: float, boss: int | None, unit: int) -> _Row:
        hired = today - timedelta(days=round(years * 365))
        hired -= timedelta(days=hired.weekday())
        return *name, _email(*name, "example.com"), title, hired.isoformat(), int(round(pay, -2)), boss, unit

    for number, (_, _, head, title, team) in enumerate(DEPARTMENTS, 1):
        first, last = head.split()
        if number == 1:
            yield employee((first, last), title, 245_000, 11.3, None, number)
        else:
            pay = max(salary for _, _, salary in team) * chance.uniform(1.45, 1.65)
            yield employee((first, last), title, pay, chance.uniform(4, 10), 1, number)
    yield employee(("Ismael", "Sciarra"), "Accountant", 81_400, 5.2, 2, 2)
    for number, (*_, team) in enumerate(DEPARTMENTS, 1):
        for title, people, salary in team:
            for _ in range(people):
                years = chance.triangular(0.05, 9, 0.5)
                pay = salary * chance.uniform(0.88, 1.04) * (1 + years / 70)
                yield employee(names.pop(), title, pay, years, number, number)


def _customers(chance: random.Random, names: list[tuple[str, str]]) -> Iterator[Customer]:
    for number, (first, last) in enumerate(names, 1):
        city, country, _ = chance.choices(CITIES, [share for *_, share in CITIES])[0]
        yield Customer(number, f"{first} {last}", _email(first, last, "example.net"), city, country, is_test=False)
    for number, name in enumerate(TEST_ACCOUNTS, len(names) + 1):
        first, last = name.split()
        yield Customer(number, name, _email(first, last, "example.com"), "Seattle", "United States", is_test=True)


def _email(first: str, last: str, domain: str) -> str:
    return anyascii(f"{first}.{last}@{domain}").lower().replace("'", "")
