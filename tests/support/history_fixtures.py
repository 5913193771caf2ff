import json
import sqlite3
from contextlib import closing

import pytest

SCHEMA = (
    "CREATE TABLE accounts (account_id INTEGER PRIMARY KEY, company VARCHAR(40), region VARCHAR(9), is_test BOOLEAN)",
    """CREATE TABLE invoices (invoice_id INTEGER PRIMARY KEY, payer INTEGER, sold_by INTEGER, amount INTEGER,
        status VARCHAR(9), issued DATE, account_id INTEGER)""",
    """CREATE TABLE staff (staff_id INTEGER PRIMARY KEY, full_name VARCHAR(40), email VARCHAR(40), salary INTEGER,
        region VARCHAR(9))""",
    "CREATE TABLE targets (region VARCHAR(9), goal INTEGER)",
    """INSERT INTO accounts VALUES (1, 'Initech', 'EMEA', false), (2, 'Globex', 'EMEA', false),
        (3, 'Hooli', 'APAC', false), (4, 'Sandbox', 'APAC', true)""",
    """INSERT INTO invoices VALUES (11, 1, 1, 100, 'paid', '2024-01-05', 1), (12, 1, 2, 20, 'void', '2024-02-05', 1),
        (13, 2, 2, 3, 'paid', '2024-02-06', 2), (14, 4, 1, 4000, 'paid', '2024-03-01', 4)""",
    """INSERT INTO staff VALUES (1, 'Maria Okafor', 'mo@example.com', 90000, 'EMEA'),
        (2, 'Tomas Brandt', 'tb@example.com', 80000, 'APAC')""",
    "INSERT INTO targets VALUES ('EMEA', 5), ('EMEA', 6), ('APAC', 7)",
)


@pytest.fixture
def billing_url(tmp_path):
    with closing(sqlite3.connect(tmp_path / "billing.sqlite")) as connection:
        connection.executescript(";".join(SCHEMA))
    return f"sqlite:///{tmp_path / 'billing.sqlite'}"


@pytest.fixture
def learn(billing_url, tmp_path):
    """Runs `askrow learn` and gives its JSON. `sql` goes into a file first, and `toml` into the settings."""
    from click.testing import CliRunner

    from bot.cli.main import askrow

    def run(*arguments, sql=None, file="past.sql", url=billing_url, toml="", as_json=True):
        (tmp_path / "askrow.toml").write_text(f'embeddings = "none"\n[databases.shop]\nurl = "{url}"\n{toml}')
        if sql is not None:
            (tmp_path / file).write_bytes(sql if isinstance(sql, bytes) else sql.encode())
        words = ["learn", *arguments, *[file] * (sql is not None), *["--json"] * as_json]
        output = CliRunner().invoke(askrow, words, catch_exceptions=False).stdout
        return json.loads(output) if as_json else output

    return run
