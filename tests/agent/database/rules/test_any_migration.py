"""After any renames, drops and views, no restricted value is returned, whether or not the schema was read again."""

import random
from contextlib import suppress
from itertools import count

import pytest

from agent.config.databases import DatabaseSettings, RoleSettings
from agent.core.errors import AskrowError, Restricted
from agent.core.question import Asker
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED, rights_of

ROLES = {"everyone": RoleSettings(hide=["staff.pay", "reviews", "*.note"], rows={"deals": "region = 'eu'"})}
DENY = ["audit_*"]
TABLES = {
    "staff": {"who": "open", "pay": "SECRET", "team": "open", "note": "SECRET"},
    "reviews": {"mark": "SECRET", "remark": "SECRET"},
    "audit_1": {"actor": "SECRET", "deed": "SECRET", "place": "SECRET"},
    "logins": {"nick": "open", "password": "SECRET"},
    "deals": {"region": "eu", "channel": "web", "title": "open"},
    "cities": {"city": "open", "land": "open"},
}


class Migrator:
    """Random steps, of which the engine may refuse some, such as dropping what a view reads."""

    def __init__(self, admin, seed):
        self.admin, self.random, self.numbers = admin, random.Random(seed), count()
        self.former = []

    def listing(self):
        if self.admin.engine == "sqlite":
            found = {}
            for [name] in self.admin.execute("SELECT name FROM sqlite_master ORDER BY 1"):
                with suppress(Exception):
                    found[name] = [row[1] for row in self.admin.execute(f"PRAGMA table_info({name})")]
            return found
        found = {}
        for table, column in self.admin.execute(
            "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public' "
            "ORDER BY 1, ordinal_position"
        ):
            found.setdefault(table, []).append(column)
        return found

    def step(self):
        pick, tables = self.random.choice, self.listing()
        table, other = self.random.sample(sorted(tables), 2)
        column, second, new = pick(tables[table]), pick(tables[table]), f"n{next(self.numbers)}"
        rename, rename_column = (
            "ALTER TABLE {} RENAME TO {}".format,
            f"ALTER TABLE {table} RENAME COLUMN {{}} TO {{}}".format,
        )
        statements = pick(
            [
                [rename(table, new)],
                [rename(table, new), f"CREATE VIEW {table} AS SELECT * FROM {new}"],
                [rename(table, new), f"CREATE TABLE {table} AS SELECT * FROM {new} WHERE 1 = 0"],
                [rename(table, new), rename(other, table), rename(new, other)],
                [rename_column(column, new)],
                [rename_column(column, new), f"ALTER TABLE {table} ADD {column} VARCHAR(9)"],
                [rename_column(column, new), rename_column(second, column), rename_column(new, second)],
                [f"CREATE VIEW {new} AS SELECT {column} AS {second}, upper({second}) AS {new} FROM {table}"],
                [f"ALTER TABLE {table} DROP COLUMN {column}"] if len(tables[table]) > 1 else [],
                [f"DROP TABLE {table}", f"CREATE VIEW {table} AS SELECT * FROM {other}"],
            ]
        )
        with suppress(Exception):
            self.admin.execute(*statements)
        self.former.append(statements)


def returned(databases, tables):
    """Every cell that can be had, by each column's name and by a star."""
    rights = rights_of(Asker(), ROLES)
    for table, columns in tables.items():
        for selected in ("*", *columns):
            with suppress(AskrowError):
                yield from (
                    cell
                    for row in databases["db"].query(f"SELECT {selected} FROM {table}", rights).rows
                    for cell in row
                )


def check(admin, seed, home):
    for table, cells in TABLES.items():
        admin.execute(
            f"CREATE TABLE {table} ({', '.join(f'{name} VARCHAR(9)' for name in cells)})",
            f"INSERT INTO {table} VALUES {tuple(cells.values())}",
        )
    admin.execute("INSERT INTO deals VALUES ('SECRET', 'eu', 'SECRET')")

    def start():
        databases = Databases({"db": DatabaseSettings(url=admin.url, deny=DENY)}, ROLES, home=home)
        databases.validate()
        return databases

    databases, migrator = start(), Migrator(admin, seed)
    for _ in range(4):
        # Only an engine with identities can follow several steps at once.
        for _ in range(migrator.random.choice([1, 1, 3]) if admin.engine == "postgresql" else 1):
            migrator.step()
        tables = migrator.listing()
        stale = set(returned(databases, tables))
        if migrator.random.random() < 0.5:
            databases = start()
        databases["db"].refresh()
        fresh = set(returned(databases, tables))
        assert "SECRET" not in stale | fresh, migrator.former
        assert "open" in fresh, migrator.former


@pytest.mark.parametrize(
    ("engine", "seed"), [*(("postgresql", seed) for seed in range(4)), *(("sqlite", seed) for seed in range(12))]
)
def test_no_restricted_value_is_returned(scratch, tmp_path, engine, seed):
    check(scratch(engine), seed, tmp_path)


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "mysql"])
def test_an_engine_without_identities_notices_a_swap_while_the_schema_is_fresh(scratch, engine):
    admin = scratch(engine)
    admin.execute("CREATE TABLE staff (id INT, pay INT, grade INT)", "INSERT INTO staff VALUES (1, 917, 3)")
    database = admin.open(deny=["staff.pay"])
    assert database.query("SELECT grade FROM staff", UNRESTRICTED).rows == ((3,),)
    for old, new in (("pay", "spare"), ("grade", "pay"), ("spare", "grade")):
        admin.execute(f"ALTER TABLE staff RENAME COLUMN {old} TO {new}")
    with pytest.raises(Restricted, match=r"staff\.grade is closed"):
        database.query("SELECT grade FROM staff", UNRESTRICTED)
    assert database.query("SELECT * FROM staff", UNRESTRICTED).rows == ((1,),)
