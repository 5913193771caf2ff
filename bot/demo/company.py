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

from bot.demo.company_facts import CITIES, DEPARTMENTS, FIRST_NAMES, LAST_NAMES, PRODUCTS, SEASON

_Row: TypeAlias = tuple[str | int | float | None, ...]

_VERSION = 1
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
    country TEXT NOT NULL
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
    status TEXT NOT NULL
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
    finally:
        draft.unlink(missing_ok=True)
    return path


def _stamp_of(path: Path) -> int | None:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            return int(database.execute("PRAGMA user_version").fetchone()[0])
    except sqlite3.Error:
        return None


def _tables(today: date) -> dict[str, list[_Row]]:
    chance = random.Random(_VERSION)
    surnames = chance.sample(LAST_NAMES, len(LAST_NAMES))
    staff = [(chance.choice(FIRST_NAMES), surname) for surname in surnames]
    shoppers = [(first, last) for first in FIRST_NAMES for last in LAST_NAMES if (first, last) not in staff]
    return {
        "departments": [(number, name, city, number) for number, (name, city, *_) in enumerate(DEPARTMENTS, 1)],
        "employees": [(number, *row) for number, row in enumerate(_employees(chance, staff, today), 1)],
        "customers": list(_customers(chance, chance.sample(shoppers, _CUSTOMERS))),
        "products": [
            (number, *product, 0 if number % 13 == 0 else chance.randint(4, 320))
            for number, product in enumerate(PRODUCTS, 1)
        ],
        "orders": [(number, *row) for number, row in enumerate(_orders(today), 1001)],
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


def _customers(chance: random.Random, names: list[tuple[str, str]]) -> Iterator[_Row]:
    for number, (first, last) in enumerate(names, 1):
        city, country, _ = chance.choices(CITIES, [share for *_, share in CITIES])[0]
        yield number, f"{first} {last}", _email(first, last, "example.net"), city, country


def _orders(today: date) -> Iterator[_Row]:
    """Two whole years and this one. Each day has its own seed, so yesterday's orders are the same tomorrow."""
    opening = date(today.year - 2, 1, 1)
    popularity = [price**-0.4 for _, _, price, _ in PRODUCTS]
    for elapsed in range((today - opening).days + 1):
        day = opening + timedelta(days=elapsed)
        chance = random.Random(day.toordinal())
        age = (today - day).days
        for _ in range(max(1, round(SEASON[day.month - 1] * (2.4 + elapsed / 600) * chance.uniform(0.5, 1.5)))):
            # A few customers order often, and the last few never have.
            customer = 1 + int((_CUSTOMERS - 8) * chance.random() ** 1.5)
            product = chance.choices(range(len(PRODUCTS)), popularity)[0]
            quantity = chance.choices((1, 2, 3, 4), (70, 20, 7, 3))[0]
            fate = chance.choices(("delivered", "returned", "cancelled"), (92, 5, 3))[0]
            status = "pending" if age < 2 else "shipped" if age < 7 else fate
            yield customer, product + 1, day.isoformat(), quantity, quantity * PRODUCTS[product][2], status


def _email(first: str, last: str, domain: str) -> str:
    return anyascii(f"{first}.{last}@{domain}").lower().replace("'", "")
