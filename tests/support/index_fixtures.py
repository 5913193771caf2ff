"""Both kinds of index, and name matching over a database that a test makes."""

import os
import sqlite3
from contextlib import ExitStack, closing

import pytest

needs_weaviate = pytest.mark.skipif(
    not os.environ.get("ASKROW_TEST_WEAVIATE_URL"), reason="set ASKROW_TEST_WEAVIATE_URL to test against Weaviate"
)


def server_settings(**changes):
    from agent.config.search import WeaviateSettings

    given = {
        name: os.environ.get(f"ASKROW_TEST_WEAVIATE_{name.upper()}", "") for name in ("url", "grpc_url", "api_key")
    }
    return WeaviateSettings(**{"seconds": 30} | given | changes)


@pytest.fixture(params=["embedded", pytest.param("weaviate", marks=needs_weaviate)])
def weaviate_settings(request):
    """Runs the test once for each kind of index."""
    from agent.config.search import WeaviateSettings

    return server_settings() if request.param == "weaviate" else WeaviateSettings()


class Firm:
    """A SQLite database and the name matching over it."""

    def __init__(self, folder, script, *, weaviate=None, roles=None, home=None, database=None, **settings):
        from agent.config.databases import DatabaseSettings, RoleSettings
        from agent.config.names import NameSettings
        from agent.config.search import WeaviateSettings
        from agent.database.databases import Databases
        from agent.entities.names import Names
        from agent.pii.personal import PersonalColumns
        from agent.search.opening import open_index

        folder.mkdir(exist_ok=True)
        self.path, self.home = folder / "firm.sqlite", home or folder / "home"
        self.change(script)
        self.roles = {name: RoleSettings(members=[name], **role) for name, role in (roles or {}).items()}
        url = f"sqlite:///{self.path}"
        self.databases = Databases({"firm": DatabaseSettings(url=url, **(database or {}))}, self.roles)
        self.index = open_index(self.home, weaviate or WeaviateSettings())
        personal = PersonalColumns(self.databases)
        self.names = Names(self.databases, self.index, personal, NameSettings(**settings), self.home)

    def change(self, script):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(script)

    def rights(self, role=""):
        from agent.core.question import Asker
        from agent.database.rights import rights_of

        return rights_of(Asker(id=role), self.roles)

    def link(self, text, role="", embedder=None):
        return self.names.link(text, self.rights(role), embedder)

    def search(self, text, role="", embedder=None):
        return self.names.search(text, self.rights(role), embedder)

    def repair(self, sql, question="", role="", embedder=None, **meant):
        return self.names.repair(self.databases.check(sql, self.rights(role)), question, embedder, **meant)

    def rows(self, sql, role=""):
        return sorted(self.databases["firm"].query(sql, self.rights(role)).rows)

    def close(self):
        self.index.close()
        self.databases.close()


FIRM = """
CREATE TABLE teams (id INTEGER PRIMARY KEY, name TEXT);
INSERT INTO teams VALUES (1, 'Purchasing'), (2, 'IT Helpdesk'), (3, 'Shareholder Services'), (4, 'Sales');
CREATE TABLE employees (
    id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, email TEXT, office TEXT, team_id INTEGER REFERENCES teams
);
INSERT INTO employees VALUES
    (1, 'Ismael', 'Sciarra', 'is@example.com', 'Oslo', 1), (2, 'Nancy', 'Gruenberg', 'ng@example.com', 'Oslo', 1),
    (3, 'Steven', 'King', 'sk@example.com', 'Lima', 2), (4, 'Janette', 'King', 'jk@example.com', 'Oslo', 4),
    (5, 'Mary', 'Smith', 'ms@example.com', 'Lima', 2), (6, 'William', 'Gietz', 'wg@example.com', 'Lima', 3),
    (7, 'Omar', 'Haddad', 'o1@example.com', 'Oslo', 1), (8, 'Omar', 'Haddad', 'o2@example.com', 'Lima', 4),
    (9, 'Bjørn', 'O''Connell', 'bo@example.com', 'Oslo', 3), (10, 'Den', 'Li', 'dl@example.com', 'Lima', 3),
    (11, 'Ольга', 'Иванова', 'oi@example.com', 'Oslo', 4), (12, 'Dan', 'Harris', 'dh@example.com', 'Oslo', 4),
    (13, 'Karin', 'Lindqvist', 'k1@example.com', 'Oslo', 2), (14, 'Tomas', 'Lindqvest', 'k2@example.com', 'Lima', 2),
    (15, NULL, 'Suharto', 'su@example.com', 'Lima', 2), (16, 'Will', 'Long', 'wl@example.com', 'Lima', 1);
CREATE TABLE customers (id INTEGER PRIMARY KEY, full_name TEXT, country TEXT, city TEXT, status TEXT, code TEXT);
INSERT INTO customers VALUES
    (1, 'Aoife Brennan', 'Ireland', 'Dublin', 'active', 'AB-101'), (2, '王伟', 'China', '北京', 'active', 'AB-102'),
    (3, 'Luís Gonçalves', 'Brazil', 'São Paulo', 'paused', 'AB-103'),
    (4, 'Rita Okafor', 'Brazil', 'Sao Paulo ', 'active', 'AB-104'),
    (5, 'Hank Pruitt', 'USA', 'New York', 'paused', 'AB-105'),
    (6, 'Zoe Whitlock', 'Australia', 'Perth', 'active', NULL);
CREATE TABLE products (id INTEGER PRIMARY KEY, title TEXT, category TEXT, description TEXT, password TEXT);
INSERT INTO products (title, category) VALUES
    ('How To Dismantle An Atomic Bomb', 'Music'), ('AC/DC', 'Music'), ('Greatest Hits Disc 2', 'Music'),
    ('C++', 'Books'), ('Trail Runner', 'Shoes'), ('Green Day', 'Music'), ('The Who', 'Music'), ('U2', 'Music');
UPDATE products SET password = 'Swordfish',
    description = 'A long and rambling account of this marvellous thing, which nobody would type in as its name.';
CREATE VIEW staff AS SELECT id, first_name || ' ' || last_name AS person, office FROM employees;
"""


@pytest.fixture
def make_firm(tmp_path):
    with ExitStack() as stack:

        def make(script=FIRM, folder="firm", **options):
            return stack.enter_context(closing(Firm(tmp_path / folder, script, **options)))

        yield make


@pytest.fixture(scope="module")
def firm(tmp_path_factory):
    """Shared, so tests must not change it."""
    roles = {
        "oslo": {"rows": {"employees": "office = 'Oslo'"}},
        "outsider": {"hide": ["employees", "staff", "customers.city"]},
    }
    folder = tmp_path_factory.mktemp("firm")
    with closing(Firm(folder, FIRM, roles=roles, synonyms={"New York": ["NYC", "Big Apple"]})) as made:
        yield made
