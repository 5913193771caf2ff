import sqlite3
from contextlib import closing

import pytest

SHOP = """
CREATE TABLE regions (region_id INTEGER PRIMARY KEY, city TEXT);
CREATE TABLE departments (
    department_id INTEGER PRIMARY KEY, department_name TEXT, region_id INTEGER REFERENCES regions
);
CREATE TABLE employees (
    employee_id INTEGER PRIMARY KEY, first_name TEXT, last_name TEXT, email TEXT, salary INTEGER, bonus_pct REAL,
    hire_date DATE, manager_id INTEGER REFERENCES employees, department_id INTEGER REFERENCES departments
);
CREATE TABLE orders (
    order_id INTEGER PRIMARY KEY, employee_id INTEGER NOT NULL REFERENCES employees, country TEXT, amount REAL,
    order_date DATE
);
CREATE TABLE order_lines (order_id INTEGER NOT NULL REFERENCES orders, item TEXT, quantity INTEGER);
INSERT INTO regions VALUES (1, 'Seattle'), (2, 'Toronto');
INSERT INTO departments VALUES (1, 'Executive', 1), (2, 'Finance', 1), (3, 'Shipping', 2);
INSERT INTO employees VALUES
    (1, 'Margaret', 'Okafor', 'mo@example.com', 245000, NULL, '2015-09-07', NULL, 1),
    (2, 'Nancy', 'Gruenberg', 'ng@example.com', 140600, 0.15, '2022-03-21', 1, 2),
    (3, 'Ismael', 'Sciarra', 'is@example.com', 81400, 0.1, '2024-10-11', 2, 2),
    (4, 'Tomas', 'Vantongeren', 'tv1@example.com', 52300, NULL, '2023-01-09', 1, 3),
    (5, 'Tomas', 'Vantongeren', 'tv2@example.com', 83700, NULL, '2024-02-05', 2, 2);
INSERT INTO orders VALUES
    (11008, 2, 'Ireland', 100.10, '2023-01-01'), (11009, 2, 'France', 200.20, '2023-12-31'),
    (11010, 3, 'Ireland', 83.50, '2024-01-01'), (11011, 3, 'France', 200.00, '2024-12-31');
INSERT INTO order_lines VALUES (11008, 'Tent', 1), (11008, 'Stove', 2), (11009, 'Tent', 1), (11010, 'Lamp', 4);
"""


@pytest.fixture(scope="session")
def shop_url(tmp_path_factory):
    """A database small enough for a test to state every right value."""
    path = tmp_path_factory.mktemp("shop") / "shop.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SHOP)
    return f"sqlite:///{path}"


class Conversation:
    """One thread with an agent, kept as the workers keep it."""

    def __init__(self, agent):
        self.agent = agent
        self.history = ()

    def ask(self, text, user="U1", email="", channel="", overheard=False):
        from agent.core.question import SHOWN_ROWS, Asker, Audience, Question, Turn

        asker = Asker(id=user, email=email)
        answer = self.agent.answer(
            Question(
                text=text, asker=asker, audience=Audience(channel=channel), history=self.history, overheard=overheard
            )
        )
        stored = Turn(asker=asker, text=text, answer=answer.head(SHOWN_ROWS)).model_dump_json()
        self.history += () if answer.silent else (Turn.model_validate_json(stored),)
        return answer


@pytest.fixture
def converse(model, shop_url, tmp_path):
    """Starts a thread about the shop with the scripted model. Keywords are settings."""
    from agent.config.settings import AgentSettings
    from agent.service.agent import Agent

    agents = []

    def start(tools=True, url=shop_url, **settings):
        defaults = {
            "home": tmp_path / "home",
            "embeddings": "none",
            "databases": {"shop": {"url": url}},
            "models": {"scripted": {"model": "openai:scripted", "tools": tools}},
        }
        agents.append(Agent(AgentSettings.model_validate(defaults | settings)))
        return Conversation(agents[-1])

    yield start
    for agent in agents:
        agent.close()
